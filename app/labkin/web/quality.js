// The Quality view: the form that runs the checks, beside their report.

import { go } from "./address.js";
import { get, post } from "./api.js";
import { byId, fill } from "./dom.js";
import { pickIn } from "./explore.js";
import { chosenGroups, offerGroups } from "./fields.js";
import { JobForm } from "./jobs.js";
import { empty } from "./parts.js";
import { Region } from "./region.js";
import { report } from "./report.js";

const form = byId("check");
const body = byId("report-body");
const region = new Region(byId("report"));
const job = new JobForm(form, { kind: "check", doing: "Checking", submit, done: showLatest });
let context;

export function showQuality(changed) {
  if (changed.dataset.id !== context?.dataset.id) {
    form.reset();
    fill(body);
  }
  context = changed;
  offerGroups(form, context);
  showLatest();
}

function showLatest() {
  region.load("Loading the report…", async (signal) => {
    const latest = (await job.resume(context.dataset, signal)).find(({ status }) => status === "succeeded");
    fill(body, latest
      ? report(await get(`jobs/${latest.id}`, {}, signal), context, inspect)
      : empty("Not checked yet", "Run the checks to learn whether a sample was duplicated, swapped, or is unlike all others."));
  });
}

function inspect(sample) {
  pickIn(context.dataset, sample);
  go({ dataset: context.dataset.name, view: "explore" });
}

function submit() {
  const { dataset, model, metric } = context;
  return post("checks", { dataset: dataset.name, model, metric, ...chosenGroups(form) });
}
