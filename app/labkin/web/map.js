// The map of samples, with the picked sample and its neighbors marked.

import { byId, fill, h } from "./dom.js";
import { label, number, percent, shortened } from "./format.js";
import { mark } from "./parts.js";
import { asText, plot, token } from "./plot.js";
import { seriesFor } from "./series.js";
import { thin } from "./thinning.js";

const element = byId("map-plot");
const MARKS = {
  farthest: { name: "Farthest", symbol: "square-open", glyph: "□", size: 13 },
  nearest: { name: "Nearest", symbol: "circle-open", glyph: "○", size: 13 },
  sample: { name: "Picked", symbol: "star", glyph: "★", size: 13 },
};
let map; // the server's reply, with `series`, `rowOf` and `pick`
let isStale = true; // another map is on its way, so this one is not worth drawing again
let marked = {}; // sample ids under each name in MARKS
let zoom = {}; // the ranges `x` and `y`, while zoomed in

/** With `blank`, the present map is hidden meanwhile, as that of another dataset should be. */
export function expectMap({ blank }) {
  isStale = true;
  if (blank) element.parentElement.classList.add("blank");
}

export async function showMap(found, { continuous, keepZoom, pick }) {
  const rowOf = new Map(found.sample_ids.map((id, row) => [id, row]));
  const isFirst = !map;
  map = { ...found, rowOf, pick, series: seriesFor(found.values, continuous) };
  isStale = false;
  element.parentElement.classList.remove("blank");
  if (!keepZoom) zoom = {};
  await draw();
  if (!isFirst) return;
  element.on("plotly_click", ({ points }) => map.pick(map.sample_ids[points[0].customdata]));
  element.on("plotly_relayout", followZoom);
}

export function markOnMap(ids) {
  marked = ids;
  if (!isStale) draw();
}

function followZoom(change) {
  if (!Object.keys(change).some((name) => name.includes("range"))) return;
  const range = (axis) => (axis.autorange ? undefined : [...axis.range]);
  zoom = { x: range(element.layout.xaxis), y: range(element.layout.yaxis) };
  draw();
}

function draw() {
  const { rows, inView } = thin(map.x, map.y, zoom.x, zoom.y);
  const members = Map.groupBy(rows, (row) => map.series.of(map.values?.[row]));
  const largestFirst = [...members].sort(([, a], [, b]) => b.length - a.length);
  const size = rows.length > 2000 ? 4.5 : rows.length > 300 ? 6 : 8;
  const axis = (at, range) => ({ title: `Component ${at + 1} (${percent(map.explained[at])} of variance)`, range, autorange: !range });
  byId("map-note").textContent = note(rows.length, inView);
  byId("reset-zoom").hidden = !zoom.x && !zoom.y;
  return plot(element, () => {
    fill(byId("map-legend"), legend());
    return {
      traces: [...largestFirst.map(([series, own]) => points(own, marker(series, own, size))), ...marks()],
      x: axis(0, zoom.x),
      y: axis(1, zoom.y),
    };
  });
}

function points(rows, style) {
  const hover = (row) => [map.sample_ids[row], ...(map.values ? [label(map.values[row])] : [])];
  return {
    type: "scatter",
    mode: "markers",
    x: rows.map((row) => map.x[row]),
    y: rows.map((row) => map.y[row]),
    customdata: rows,
    hovertext: rows.map((row) => hover(row).map((line) => asText(shortened(line, 60))).join("<br>")),
    hoverinfo: "text",
    marker: style,
  };
}

function marker({ color, symbol, range }, rows, size) {
  if (!range) return { size, symbol, color: token(color), opacity: 0.85 };
  const colorbar = { thickness: 10, outlinewidth: 0, len: 0.7 };
  return { size, color: rows.map((row) => map.values[row]), colorscale: "Viridis", cmin: range[0], cmax: range[1], colorbar };
}

function marks() {
  return Object.entries(MARKS).flatMap(([role, { symbol, size }]) => {
    const rows = (marked[role] ?? []).map((id) => map.rowOf.get(id)).filter((row) => row !== undefined);
    const stroke = (color, width) => points(rows, { symbol, size, color: token(color), line: { width, color: token(color) } });
    return [stroke("card", 5), stroke("ink", 1.5)]; // the halo sets a mark off from a crowd
  });
}

function legend() {
  const named = map.series.all.filter(({ name }) => name !== undefined);
  return named.map(({ name, glyph, color }) => h("li", { title: name }, mark(glyph, token(color)), name));
}

function note(drawn, inView) {
  const unmapped = map.n_samples > map.x.length ? ` The map holds ${number(map.x.length)} of ${number(map.n_samples)}.` : "";
  const crowded = drawn < inView ? ` Showing ${number(drawn)} of ${number(inView)} at this zoom.` : "";
  return `Click to pick; drag to zoom in.${crowded}${unmapped}`;
}

fill(byId("map-marks"), Object.values(MARKS).reverse().map(({ name, glyph }) => h("li.sample", mark(glyph), name)));

byId("reset-zoom").onclick = () => {
  zoom = {};
  draw();
};
