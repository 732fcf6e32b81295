// What the server made of a file.

import { h } from "./dom.js";
import { counted, label, number } from "./format.js";
import { figures, notice, table, warnings } from "./parts.js";

const FIELDS_SHOWN = 3;

export function preview(found) {
  const { reading } = found;
  const fields = [...new Set(found.metadata.flatMap(Object.keys))];
  const why = reading.orientation_from ? ` (judged by: ${reading.orientation_from})` : "";
  return [
    figures([
      ["Samples", number(found.n_samples)],
      ["Features", number(found.n_features)],
      ["Metadata fields", number(fields.length)],
      ["Missing values", number(reading.n_missing)],
      reading.n_censored && ["Beyond a limit", number(reading.n_censored)],
    ]),
    h("p", `Read as ${reading.format}, `, reading.layout === "long" ? "one result in each row." : `with samples in ${reading.samples_in}${why}.`),
    ...warnings(found.warnings),
    ...(reading.advice ?? []).map((advice) => notice("info", advice)),
    corner(found, fields.slice(0, FIELDS_SHOWN)),
    h("small", "The first samples and features.", fields.length > 0 && " Shaded columns are metadata, which distances ignore."),
  ];
}

function corner({ sample_ids, feature_names, metadata, values }, fields) {
  const measured = (value) => (typeof value === "number" ? number(value) : label(value));
  return table("Preview", [
    { title: "Sample", cell: (id) => id },
    ...fields.map((field) => ({ title: field, kind: "metadata", cell: (_, row) => label(metadata[row][field]) })),
    ...feature_names.map((title, column) => ({ title, kind: "numeric", cell: (_, row) => measured(values[row][column]) })),
  ], sample_ids);
}

/** Both ways to read a table that does not show where its samples are. */
export function orientations(readings, choose) {
  const some = (names, n) => (names.join(", ") || "unnamed") + (n > names.length ? ", …" : "");
  const choice = ({ samples_in, n_samples, n_features, sample_ids, feature_names }) =>
    h("button.choice", { onclick: () => choose(samples_in) },
      h("strong", `Samples are ${samples_in}`),
      h("span", `${counted(n_samples, "sample")}: ${some(sample_ids, n_samples)}`),
      h("span", `${counted(n_features, "feature")}: ${some(feature_names, n_features)}`));
  return [
    notice("info", "This table can be read in two ways. Which is right?"),
    h("div.columns", readings.map(choice)),
  ];
}
