// The Features view: the form that selects features, beside the model in use.

import { refresh } from "./address.js";
import { get, post } from "./api.js";
import { byId, fill, offer } from "./dom.js";
import { chosenGroups, offerGroups } from "./fields.js";
import { JobForm } from "./jobs.js";
import { showModel } from "./model.js";
import { empty } from "./parts.js";
import { Region } from "./region.js";

const PREPROCESSING = [
  ["", "None"],
  ["standardize", "Standardize (mixed units)"],
  ["log", "Log (intensities)"],
  ["log median", "Log, median (proteomics)"],
  ["total_sum log", "Total sum, log (counts)"],
  ["log pareto", "Log, Pareto (metabolomics)"],
  ["snv", "SNV (spectra)"],
  ["snv savgol", "SNV, derivative (spectra)"],
];
const form = byId("selection");
const { n_features: count, auto, preprocess, drop_missing: dropMissing } = form.elements;
const region = new Region(byId("model"));
const job = new JobForm(form, { kind: "select", doing: "Selecting features", submit, done: refresh });
let context;

export function showFeatures(changed) {
  if (changed.dataset.id !== context?.dataset.id) {
    form.reset();
    fill(byId("model-body"));
  }
  context = changed;
  const { dataset, model, models } = context;
  count.max = dataset.n_features;
  count.disabled = auto.checked;
  offerGroups(form, context);
  region.load("Loading the model…", async (signal) => {
    await job.resume(dataset, signal);
    if (model) return showModel(byId("model-body"), await get(`models/${model}`, {}, signal), dataset);
    fill(byId("model-body"), models.length
      ? empty("All features are in use", "Choose an earlier selection under “Compare on” to see its scores, or select again.")
      : empty("No features selected yet", "Select features to see which ones matter, and to compare samples on those alone. The defaults suit most data."));
  });
}

function submit() {
  return post("select", {
    dataset: context.dataset.name,
    metric: context.metric,
    n_features: auto.checked ? "auto" : count.valueAsNumber || undefined,
    preprocess: [dropMissing.checked && "drop_missing", ...preprocess.value.split(" ")].filter(Boolean).map((step) => ({ step })),
    ...chosenGroups(form),
  });
}

offer(preprocess, PREPROCESSING);
auto.onchange = () => (count.disabled = auto.checked);
