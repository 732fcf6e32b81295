// The Neighbors view: keeps the map, the picked sample's neighbors and their profiles in step.

import { datasetPath, get } from "./api.js";
import { announce, byId, fill } from "./dom.js";
import { download } from "./download.js";
import { isContinuous, offerColors } from "./fields.js";
import { expectMap, markOnMap, showMap } from "./map.js";
import { neighborLists } from "./neighbors.js";
import { offerSamples } from "./picker.js";
import { showProfiles } from "./profiles.js";
import { Region } from "./region.js";

const DIRECTIONS = ["nearest", "farthest"];
const regions = Object.fromEntries(["map", "neighbors", "profiles"].map((id) => [id, new Region(byId(id))]));
const colorBy = byId("color-by");
let context;
let picked = {}; // {dataset, sample}

export function showExplore(changed) {
  const isOther = changed.dataset.id !== context?.dataset.id;
  expectMap({ blank: isOther });
  if (isOther) {
    fill(byId("neighbors-body"));
    byId("profiles").hidden = true;
    colorBy.value = "";
  }
  context = changed;
  offerColors(colorBy, context);
  offerSamples([], pick);
  loadMap(false);
  markOnMap({});
  loadNeighbors();
}

/** Pick a sample from another view, before going to this one. */
export function pickIn(dataset, sample) {
  picked = { dataset: dataset.id, sample };
  if (dataset.id === context?.dataset.id) loadNeighbors();
}

const pick = (sample) => pickIn(context.dataset, sample);

const pathTo = (part) => `${datasetPath(context.dataset.name)}/${part}`;

const mapQuery = () => ({ model: context.model, metric: context.metric, field: colorBy.value || undefined });

function loadMap(keepZoom) {
  regions.map.load("Drawing the map…", async (signal) => {
    const found = await get(pathTo("map"), mapQuery(), signal);
    const field = context.fields.find(({ name }) => name === colorBy.value);
    offerSamples(found.sample_ids, pick);
    await showMap(found, { continuous: field && isContinuous(field), keepZoom, pick });
  });
}

/** The picked sample with its metadata; at first, the dataset's first. */
async function pickedSample(signal) {
  const sample = picked.dataset === context.dataset.id ? picked.sample : undefined;
  return (await get(pathTo("samples"), { sample, values: false, limit: 1 }, signal)).items[0];
}

function loadNeighbors() {
  const { dataset, model, metric } = context;
  const hadFocus = byId("neighbors-body").contains(document.activeElement);
  regions.profiles.clear();
  regions.neighbors.load("Searching…", async (signal) => {
    try {
      const sample = await pickedSample(signal);
      const query = { dataset: dataset.name, model, metric, sample: sample.id, k: byId("k").value };
      const [nearest, farthest] = await Promise.all(DIRECTIONS.map((direction) =>
        get("neighbors", { ...query, direction, explain: true }, signal)));
      showNeighbors(sample, { nearest, farthest }, query);
      if (hadFocus) byId("picked").focus();
    } catch (error) {
      if (!signal.aborted) {
        byId("profiles").hidden = true;
        markOnMap({});
      }
      throw error;
    }
  });
}

function showNeighbors(sample, replies, query) {
  const ids = (direction) => replies[direction].neighbors.map(({ id }) => id);
  const overlaid = { nearest: 0, farthest: 0 };
  const overlay = (direction, rank) => {
    overlaid[direction] = rank;
    loadProfiles(sample, replies, overlaid);
  };
  const save = (direction) => download(`${query.dataset}-${direction}`, "neighbors", { ...query, direction });
  fill(byId("neighbors-body"), neighborLists(sample, replies, colorBy.value, { pick, overlay, save }));
  markOnMap({ sample: [sample.id], nearest: ids("nearest"), farthest: ids("farthest") });
  byId("profiles").hidden = !ids("nearest").length;
  if (byId("profiles").hidden) return;
  announce(`Nearest to ${sample.id} is ${ids("nearest")[0]}.${replies.nearest.no_close_match ? " It is no close match." : ""}`);
  loadProfiles(sample, replies, overlaid);
}

function loadProfiles(sample, replies, overlaid) {
  const others = DIRECTIONS.map((role) => ({
    role,
    id: replies[role].neighbors[overlaid[role]].id,
    contributions: replies[role].explain.contributions[overlaid[role]],
  }));
  const lines = [{ role: "sample", id: sample.id }, ...others];
  regions.profiles.load("Loading profiles…", async (signal) => {
    const found = await get(pathTo("profiles"), { model: context.model, sample: lines.map(({ id }) => id) }, signal);
    await showProfiles(found.feature_names, lines.map((line, at) => ({ ...line, values: found.values[at] })), context.model);
  });
}

colorBy.onchange = () => {
  loadMap(true);
  loadNeighbors();
};
byId("k").onchange = loadNeighbors;
byId("download-map").onclick = () => download(`${context.dataset.name}-map`, pathTo("map"), mapQuery());
