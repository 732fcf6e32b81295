// Three samples' values overlaid, and the features that set them apart.

import { byId, fill, h } from "./dom.js";
import { number, percent, shortened } from "./format.js";
import { bar, mark, table } from "./parts.js";
import { asText, plot, token } from "./plot.js";

const ROLES = { sample: "Picked", nearest: "Near", farthest: "Far" };
const MOST_NAMED = 30;
const MOST_DOTTED = 120;

/** Each of `lines` is `{role, id, values}`; the first is the picked one, and the others have `contributions`. */
export function showProfiles(names, lines, model) {
  const [picked, ...others] = lines;
  const columnOf = new Map(names.map((name, column) => [name, column]));
  const { positions, axis } = featureAxis(names);
  const hovertext = names.map((name) => asText(shortened(name, 60)));
  const thickness = names.length > 1000 ? 0.6 : 1.3; // the near line is wider, to show under the picked one
  fill(byId("profiles-legend"), lines.map(({ role, id }) => h(`li.${role}`, { title: id }, mark("━"), `${ROLES[role]}: ${id}`)));
  fill(byId("differences"), others.map((other) => differences(picked, other, columnOf)));
  return plot(byId("profiles-plot"), () => ({
    traces: lines.toReversed().map(({ role, values }) => ({
      type: "scatter",
      mode: names.length > MOST_DOTTED ? "lines" : "lines+markers",
      x: positions,
      y: values,
      hovertext,
      hovertemplate: `%{hovertext}<br>${ROLES[role]}: %{y:.4~g}<extra></extra>`,
      line: { color: token(role), width: thickness * (role === "nearest" ? 1.8 : 1) },
      marker: { size: 4 },
      opacity: 0.85,
    })),
    x: { ...axis, showgrid: false },
    y: { title: model ? "Value, as preprocessed" : "Value" },
  }));
}

/** Names that are numbers in order, as wavelengths are, make the axis themselves. */
function featureAxis(names) {
  const numbers = names.map(parseNumber);
  const runs = (sign) => numbers.every((value, at) => at === 0 || sign * (value - numbers[at - 1]) > 0);
  if (names.length > 1 && (runs(1) || runs(-1))) {
    return { positions: numbers, axis: { title: "Feature", autorange: runs(1) || "reversed" } };
  }
  const positions = names.map((_, at) => at + 1);
  if (names.length > MOST_NAMED) return { positions, axis: { title: "Feature, in the dataset's order" } };
  return { positions, axis: { tickvals: positions, ticktext: names.map((name) => asText(shortened(name, 16))) } };
}

const parseNumber = (name) => (name.trim() ? Number(name) : NaN);

function differences(picked, other, columnOf) {
  const { role, id, contributions } = other;
  const valueIn = (line) => ({ title: ROLES[line.role], kind: "numeric", cell: ({ feature }) => number(line.values[columnOf.get(feature)]) });
  const columns = [
    { title: "Feature", cell: ({ feature }) => feature },
    valueIn(picked),
    valueIn(other),
    { title: "Share of distance", kind: "numeric", cell: ({ share }) => [percent(share), bar(share / contributions[0].share)] },
  ];
  const title = `Largest differences from ${id}`;
  return h(`section.${role}`, h("h3", mark("━"), title),
    contributions.length ? table(title, columns, contributions) : h("p.muted", "None: by this metric the two are the same."));
}
