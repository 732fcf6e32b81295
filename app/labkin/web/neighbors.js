// The picked sample, and the lists of its nearest and farthest.

import { h } from "./dom.js";
import { label, number, percent, sentence } from "./format.js";
import { bar, csvButton, facts, notice, sampleLink, table, warnings } from "./parts.js";

const FIELDS_IN_SIGHT = 4;

/** `on` has the handlers `pick(id)`, `overlay(direction, rank)` and `save(direction)`. */
export function neighborLists(sample, replies, field, on) {
  const longest = replies.farthest.neighbors[0]?.distance;
  return [
    h("h2", { id: "picked", tabIndex: -1 }, sample.id),
    metadata(sample.metadata),
    replies.nearest.no_close_match && noCloseMatch(replies.nearest),
    warnings(replies.nearest.warnings),
    longest === undefined
      ? h("p.muted", "There is no other sample to compare it with.")
      : Object.entries(replies).map(([direction, { neighbors }]) => list(direction, neighbors, field, longest, on)),
  ];
}

function noCloseMatch({ neighbors, typical_distance }) {
  const [own, typical] = [neighbors[0].distance, typical_distance].map(number);
  return notice("warning", `No close match. Its nearest is ${own} away; for a typical sample that is ${typical}.`);
}

function metadata(record) {
  const pairs = Object.entries(record).filter(([, value]) => value !== null).map(([name, value]) => [name, label(value)]);
  if (pairs.length <= FIELDS_IN_SIGHT) return pairs.length > 0 && facts(pairs);
  return h("details", h("summary.muted", `${pairs.length} metadata fields`), facts(pairs));
}

function list(direction, neighbors, field, longest, on) {
  const radio = ({ id }, rank) => h("input", {
    type: "radio",
    name: direction,
    checked: rank === 0,
    ariaLabel: `Plot the profile of ${id}`,
    onchange: () => on.overlay(direction, rank),
  });
  const columns = [
    { title: "Plot", kind: "tight", cell: radio },
    { title: "Sample", cell: ({ id }) => sampleLink(id, on.pick) },
    field && { title: field, cell: (neighbor) => label(neighbor.metadata[field]) },
    neighbors.some(({ imputed }) => imputed) && { title: "Imputed", kind: "numeric", cell: ({ imputed }) => percent(imputed) },
    { title: "Distance", kind: "numeric", cell: ({ distance }) => [number(distance), bar(distance / longest)] },
  ];
  return h(`section.${direction}`,
    h("header", h("h3", sentence(direction)), csvButton(`the ${direction}`, () => on.save(direction))),
    table(sentence(direction), columns, neighbors));
}
