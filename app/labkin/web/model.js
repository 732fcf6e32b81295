// A model: how well its features do, and their scores.

import { linkTo } from "./address.js";
import { fill, h } from "./dom.js";
import { download } from "./download.js";
import { counted, number, percent, shortened } from "./format.js";
import { bar, card, csvButton, figures, table, warnings } from "./parts.js";
import { asText, plot, token } from "./plot.js";

const MOST_LISTED = 1000;

export function showModel(element, model, dataset) {
  const chart = h("div.plot", { id: "scores-plot", role: "img", ariaLabel: "Scores by rank, as in the table below" });
  const explore = h("a.button", { href: linkTo({ dataset: dataset.name, view: "explore" }) }, "See neighbors");
  const save = csvButton("the selected features", () => download(`${dataset.name}-features`, `models/${model.id}`));
  fill(element,
    card(`${number(model.n_features)} of ${counted(dataset.n_features, "feature")} selected`, explore,
      origin(model), summary(model.evaluation), warnings(model.warnings), classes(model.evaluation.label)),
    card("Scores", save, chart, scores(model.features)));
  return plot(chart, () => scoresByRank(model.features));
}

function origin({ method, n_samples, preprocess, id }) {
  const steps = preprocess.map(({ step }) => step).join(", ");
  return h("p.muted", `Selected by ${method} from ${counted(n_samples, "sample")}. Preprocessing: ${steps}. Model `, h("code", id));
}

function summary({ neighbors_kept: kept, clusters, batch }) {
  return figures([
    ["Neighbors kept", percent(kept.selected), `of each sample's ${kept.k} nearest; random features keep ${percent(kept.random)}`],
    ["Clusters found", number(clusters.sizes.length), clusters.silhouette !== null && `silhouette ${clusters.silhouette.toFixed(2)}, where 1 is far apart and 0 is overlapping`],
    batch && [`Neighbors in the same ${batch.field}`, percent(batch.same_batch_neighbors), `${percent(batch.same_batch_by_chance)} by chance`],
  ]);
}

function classes(evaluation) {
  if (!evaluation) return undefined;
  const share = (title, name) => ({ title, kind: "numeric", cell: ([set]) => [percent(evaluation[set][name]), bar(evaluation[set][name])] });
  return table("Evaluation", [
    { title: `Against ${evaluation.field}`, cell: ([, title]) => title },
    share("Nearest has the same class", "one_nn"),
    share("Clustering accuracy", "acc"),
    share("Mutual information (NMI)", "nmi"),
  ], [["selected", "Selected features"], ["all", "All features"], ["random", "As many at random"]]);
}

function scores(features) {
  const listed = table("Selected features", [
    { title: "Rank", kind: "tight", cell: (_, at) => at + 1 },
    { title: "Feature", cell: ({ name }) => name },
    { title: "Score", kind: "numeric", cell: ({ score }) => number(score) },
  ], features.slice(0, MOST_LISTED));
  return [listed, features.length > MOST_LISTED && h("small", `The best ${number(MOST_LISTED)}; the CSV has them all.`)];
}

function scoresByRank(features) {
  return {
    traces: [{
      ...(features.length > MOST_LISTED ? { type: "scatter", fill: "tozeroy" } : { type: "bar" }),
      x: features.map((_, at) => at + 1),
      y: features.map(({ score }) => score),
      hovertext: features.map(({ name }) => asText(shortened(name, 60))),
      hovertemplate: "%{hovertext}<br>%{y:.4~g}<extra></extra>",
      marker: { color: token("series-0") },
    }],
    x: { title: "Rank", showgrid: false, fixedrange: true, range: [0.4, Math.max(features.length, 20) + 0.6] },
    y: { title: "Score", fixedrange: true },
  };
}
