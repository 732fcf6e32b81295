// A quality report: what was found, gravest first, with its evidence.

import { h } from "./dom.js";
import { download } from "./download.js";
import { counted, label, moment, number, percent, sentence } from "./format.js";
import { card, csvButton, figures, notice, sampleLink, table, warnings } from "./parts.js";

/** `inspect(id)` shows a sample's neighbors. */
export function report({ id, result, finished_at }, context, inspect) {
  const { labels, batch_effect: batches } = result;
  const save = csvButton("the findings", () => download(`${result.dataset}-findings`, `checks/${id}/findings`));
  const features = counted(result.n_features, result.model ? "selected feature" : "feature");
  return [
    card("Quality report", save,
      h("p.muted", `${counted(result.n_samples, "sample")} on ${features}, by ${result.metric} distance · ${moment(finished_at)}`),
      staleness(result, context),
      summary(result),
      warnings(result.warnings),
      labels && notice(labels.follow_data ? "info" : "warning", labels.detail),
      batches && notice(batches.level === "none" ? "info" : "warning", batches.detail)),
    Object.entries(lists(result, inspect)).map(([name, list]) => findings(name, list, result)),
    result.identity && identity(result.identity, labels.field),
  ];
}

function staleness(result, { dataset, model, metric }) {
  if (result.version !== dataset.version) return notice("warning", "The dataset has changed since. Run the checks again.");
  const isOther = (result.model ?? undefined) !== model || result.metric !== metric;
  return isOther && notice("warning", "This report used other features or another metric than those chosen above.");
}

function summary({ counts, labels, batch_effect: batches, outlier_threshold }) {
  return figures([
    ["Duplicate pairs", number(counts.duplicates)],
    outlier_threshold === null ? ["Outliers", "–", "too few samples"] : ["Outliers", number(counts.outliers)],
    labels?.follow_data
      ? ["Label conflicts", number(counts.label_conflicts), `in ${labels.field}`]
      : ["Label conflicts", "–", labels ? `${labels.field} does not follow the data` : "choose a label to check"],
    batches ? ["Batch effect", sentence(batches.level), `of ${batches.field}`] : ["Batch effect", "–", "choose a batch to check"],
  ]);
}

/** For each of the report's lists, what it means and its columns. */
function lists({ typical_distance, duplicates, outliers }, inspect) {
  const sample = (title, idOf) => ({ title, cell: (row) => sampleLink(idOf(row), inspect) });
  const figure = (title, cell) => ({ title, kind: "numeric", cell });
  const own = sample("Sample", ({ id }) => id);
  const distance = figure("Distance", (row) => number(row.distance));
  const imputed = (rows) => rows.some((row) => row.imputed) && figure("Missing values", (row) => percent(row.imputed));
  const typical = typical_distance === null ? "" : `, which are typically ${number(typical_distance)} apart`;
  return {
    duplicates: [`Pairs far closer than ordinary neighbors${typical}.`, [
      sample("Sample", ({ ids }) => ids[0]),
      sample("Its twin", ({ ids }) => ids[1]),
      distance,
      figure("Of the typical", ({ exact, ratio }) => (exact ? "identical" : percent(ratio))),
      imputed(duplicates),
    ]],
    outliers: ["Samples unlike the rest. The score is the distance over the largest that is usual.", [
      own,
      { title: "Why", cell: ({ reason }) => sentence(reason) },
      sample("Measured to", ({ neighbor }) => neighbor),
      distance,
      figure("Score", ({ score }) => score.toFixed(2)),
      imputed(outliers),
    ]],
    label_conflicts: ["Samples whose neighbors have another label.", [
      own,
      { title: "Label", cell: (row) => label(row.label) },
      { title: "Neighbors say", cell: ({ suggested }) => label(suggested) },
      figure("Share of votes", ({ share }) => percent(share)),
    ]],
    left_out: ["Samples that could not be compared.", [own, { title: "Why", kind: "prose", cell: ({ detail }) => detail }]],
  };
}

function findings(name, [meaning, columns], result) {
  const rows = result[name];
  const cut = rows.length < result.counts[name] && ` These are the first ${number(rows.length)}.`;
  return rows.length > 0 && card(sentence(name), undefined, h("p.muted", meaning, cut), table(sentence(name), columns, rows));
}

function identity({ n_samples, true_claims, false_claims }, field) {
  const share = (outcome) => ({
    title: sentence(outcome),
    kind: "numeric",
    cell: ([, claims]) => (claims.total ? percent(claims[outcome] / claims.total) : "–"),
  });
  return card("Identity test", undefined,
    h("p.muted", `${counted(n_samples, "sample")} were left out in turn, and claimed as each value of ${field}.`),
    table("Identity test", [
      { title: "Claims", cell: ([title, claims]) => `${number(claims.total)} ${title}` },
      ...["passed", "inconclusive", "failed"].map(share),
    ], [["true", true_claims], ["false", false_claims]]));
}
