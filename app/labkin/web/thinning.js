// Which samples of a crowded map to draw.

import { extent } from "./series.js";

const EVEN_DRAW = 3000;
const GRID = 60;
const GOLDEN = (Math.sqrt(5) - 1) / 2; // its multiples spread evenly, and follow no plate's period

/**
 * `{rows, inView}`: an even draw from the samples in the ranges, which keeps their density, and
 * one sample from each cell of a grid that the draw left empty, which keeps the outliers.
 */
export function thin(x, y, [left, right] = extent(x), [bottom, top] = extent(y)) {
  const visible = [...x.keys()].filter((row) => x[row] >= left && x[row] <= right && y[row] >= bottom && y[row] <= top);
  const step = (value, low, high) => Math.floor((GRID * (value - low)) / (high - low || 1));
  const cell = (row) => step(x[row], left, right) * (GRID + 1) + step(y[row], bottom, top);
  const rows = visible.filter((row) => (row * GOLDEN) % 1 < EVEN_DRAW / visible.length);
  const taken = new Set(rows.map(cell));
  for (const row of visible) {
    if (taken.has(cell(row))) continue;
    taken.add(cell(row));
    rows.push(row);
  }
  return { rows, inView: visible.length };
}
