// One dataset: its heading, the features and metric in use, and the view that is open.

import { go, linkTo, refresh, rewrite } from "./address.js";
import { datasetPath, everything, fileForm, get, post, request } from "./api.js";
import { byId, fill, offer, showOnly } from "./dom.js";
import { actions, download } from "./download.js";
import { showExplore } from "./explore.js";
import { showFeatures } from "./features.js";
import { counted, moment, number } from "./format.js";
import { offerMetrics } from "./metrics.js";
import { notice, warnings } from "./parts.js";
import { showQuality } from "./quality.js";

const VIEWS = { explore: showExplore, features: showFeatures, quality: showQuality };
const shown = new Map(); // for each view, the context that it last drew
let context; // {dataset, fields, models, model, metric}; a change makes a new object
let view;

/** `reveal` is called once there is something to show, and before plots measure their room. */
export async function openWorkspace(dataset, wanted, signal, reveal) {
  if (stamp(dataset) !== stamp(context?.dataset)) context = await load(dataset, signal);
  view = Object.hasOwn(VIEWS, wanted) ? wanted : "explore";
  rewrite({ dataset: dataset.name, view });
  reveal();
  render();
}

const stamp = (dataset) => String([dataset?.id, dataset?.version, dataset?.latest_model]);

async function load(dataset, signal) {
  const [fields, models] = await Promise.all([
    get(`${datasetPath(dataset.name)}/fields`, {}, signal),
    everything("models", { dataset: dataset.name }, signal),
  ]);
  const earlier = context?.dataset.id === dataset.id && context;
  if (!earlier) {
    actions.clear();
    fill(byId("dataset-notes"));
  }
  const loaded = { dataset, fields: fields.items, models };
  return earlier && earlier.dataset.latest_model === dataset.latest_model
    ? { ...earlier, ...loaded }
    : withModel(loaded, dataset.latest_model);
}

function withModel(base, id, metric = base.dataset.metric) {
  const model = base.models.find((one) => one.id === id);
  return { ...base, model: model?.id, metric: model?.metric ?? metric };
}

function render() {
  const { dataset, fields, models, model, metric } = context;
  byId("dataset-name").textContent = dataset.name;
  byId("dataset-size").textContent = [
    counted(dataset.n_samples, "sample"),
    counted(dataset.n_features, "feature"),
    counted(fields.length, "metadata field"),
  ].join(" · ");
  offer(byId("space"), [
    ["", `All ${counted(dataset.n_features, "feature")}`],
    ...models.map(({ id, n_features, created_at }) => [id, `${number(n_features)} selected · ${moment(created_at)}`]),
  ], model);
  offerMetrics(byId("metric"), metric);
  for (const link of document.querySelectorAll("nav a")) {
    link.href = linkTo({ dataset: dataset.name, view: link.dataset.view });
    link.ariaCurrent = link.dataset.view === view;
  }
  showOnly(document.querySelectorAll(".view"), view);
  if (shown.get(view) !== context) VIEWS[view](context);
  shown.set(view, context);
}

function change(changed) {
  context = changed;
  render();
}

byId("space").onchange = ({ target }) => change(withModel(context, target.value, context.metric));
byId("metric").onchange = ({ target }) => change({ ...context, metric: target.value });

byId("download-dataset").onclick = () => download(context.dataset.name, `${datasetPath(context.dataset.name)}/samples`);

byId("delete-dataset").onclick = () => {
  const { name } = context.dataset;
  if (!confirm(`Delete “${name}” with its models? This cannot be undone.`)) return;
  actions.load("Deleting…", async () => {
    await request("DELETE", datasetPath(name));
    go({});
  });
};

byId("join-file").onchange = ({ target }) => {
  const [file] = target.files;
  const { name } = context.dataset;
  target.value = "";
  fill(byId("dataset-notes"));
  actions.load("Adding metadata…", async (signal) => {
    const reply = await post(`${datasetPath(name)}/metadata`, fileForm(file), {}, signal);
    fill(byId("dataset-notes"), notice("info", `Added the metadata in ${file.name}.`), warnings(reply.warnings));
    refresh();
  });
};
