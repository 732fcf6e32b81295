// How a metadata field splits the map's samples into series, each with a color and a shape.

import { label } from "./format.js";

const COLORS = 10;
const PER_SHAPE = 7; // past the colors that everyone tells apart, the shape changes too
const SHAPES = [["circle", "●"], ["diamond", "◆"], ["square", "■"]];
const collator = new Intl.Collator("en", { numeric: true });

const series = (name, color, [symbol, glyph] = SHAPES[0]) => ({ name, color, symbol, glyph });

/** `{all, of}`: the series, and the one that a sample's value belongs to. */
export function seriesFor(values, continuous) {
  if (!values) {
    const only = series(undefined, "series-0");
    return { all: [only], of: () => only };
  }
  const blank = series("No value", "other", ["circle-open", "○"]);
  const blanks = values.includes(null) ? [blank] : [];
  if (continuous) {
    const scale = { ...series(), range: extent(values.filter((value) => value !== null)) };
    return { all: [...blanks, scale], of: (value) => (value === null ? blank : scale) };
  }
  const counts = Map.groupBy(values.filter((value) => value !== null), (value) => value);
  const commonest = [...counts.keys()].sort((a, b) => counts.get(b).length - counts.get(a).length);
  const named = new Map(commonest.slice(0, PER_SHAPE * SHAPES.length).sort(inOrder).map((value, at) =>
    [value, series(label(value), `series-${at % COLORS}`, SHAPES[Math.floor(at / PER_SHAPE)])]));
  const others = counts.size > named.size ? [series(`${counts.size - named.size} more`, "other")] : [];
  return {
    all: [...named.values(), ...others, ...blanks],
    of: (value) => (value === null ? blank : (named.get(value) ?? others[0])),
  };
}

const inOrder = (a, b) => (typeof a === "number" && typeof b === "number" ? a - b : collator.compare(a, b));

export const extent = (numbers) =>
  numbers.reduce(([low, high], value) => [Math.min(low, value), Math.max(high, value)], [Infinity, -Infinity]);
