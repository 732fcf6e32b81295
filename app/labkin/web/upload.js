// From a dropped file to a stored dataset.

import { go } from "./address.js";
import { fileForm, key, post } from "./api.js";
import { announce, byId, fill } from "./dom.js";
import { counted } from "./format.js";
import { offerMetrics } from "./metrics.js";
import { notice } from "./parts.js";
import { orientations, preview } from "./preview.js";
import { buildOptions, chosenOptions, resetOptions, revealOptions, setOption, showInferred } from "./reading.js";
import { Region } from "./region.js";

const previewing = new Region(byId("preview"));
const storing = new Region(byId("store"));
const storeForm = byId("store");
const metadataInput = byId("metadata-file");
const invitation = byId("drop-title").textContent;
let file;
let dropped; // files that wait for this screen to open

export async function prepareUpload(complaint, signal) {
  await buildOptions(signal);
  complain(complaint);
  if (dropped) receive(dropped);
  dropped = undefined;
}

const complain = (text) => fill(byId("drop-error"), text && notice("warning", text));

const files = () => fileForm(file, metadataInput.files[0]);

function choose(chosen, metadata) {
  file = chosen;
  complain();
  storing.clear();
  storeForm.reset();
  resetOptions();
  fill(byId("preview-body"));
  byId("review").hidden = !file;
  byId("drop").classList.toggle("filled", Boolean(file));
  byId("drop-title").textContent = file?.name ?? invitation;
  if (!file) return;
  storeForm.elements.name.value = file.name.replace(/\.[a-z][a-z0-9]{0,6}(\.gz|\.zip)?$/i, "");
  if (metadata) attach(metadata);
  read();
}

function attach(metadata) {
  const transfer = new DataTransfer();
  transfer.items.add(metadata);
  metadataInput.files = transfer.files;
}

/** Of two files, the smaller is taken as the metadata. */
function receive(list) {
  if (list.length > 2) complain("Drop one table, or a table and its metadata. Zip files that belong together, such as a 10x folder.");
  else choose(...list.toSorted((a, b) => b.size - a.size));
}

function read() {
  byId("store-button").disabled = true;
  return previewing.load("Reading the file…", async (signal) => {
    try {
      showPreview(await post("datasets/preview", files(), chosenOptions(), signal));
    } catch (error) {
      revealOptions(error.message);
      if (!error.readings) throw error;
      fill(byId("preview-body"), orientations(error.readings, orient));
      announce("The table can be read in two ways. Choose one.");
    }
  });
}

function showPreview(found) {
  fill(byId("preview-body"), preview(found));
  showInferred(found.reading);
  revealOptions(JSON.stringify([found.warnings, found.reading.advice]));
  byId("store-button").disabled = false;
  announce(`Read ${counted(found.n_samples, "sample")} of ${counted(found.n_features, "feature")}.`);
}

async function orient(side) {
  setOption("samples_in", side);
  await read();
  storeForm.elements.name.focus();
}

offerMetrics(storeForm.elements.metric);

storeForm.onsubmit = (event) => {
  event.preventDefault();
  if (storeForm.ariaBusy === "true") return;
  storing.load("Storing…", async () => {
    const { name } = await post("datasets", files(), { ...chosenOptions(), ...Object.fromEntries(new FormData(storeForm)) });
    choose(undefined);
    go({ dataset: name });
  });
};

byId("reading").onsubmit = (event) => {
  event.preventDefault();
  read();
};
byId("reading").onchange = metadataInput.onchange = read;

byId("table-file").onchange = ({ target }) => {
  if (target.files.length) choose(target.files[0]);
  target.value = ""; // so that the same file can be chosen again, once it is mended
};

// A file may be dropped anywhere, except on the metadata field, which takes it itself.
const isOurs = ({ dataTransfer, target }) => dataTransfer.types.includes("Files") && target !== metadataInput;

document.ondragover = (event) => {
  if (!isOurs(event)) return;
  event.preventDefault();
  document.body.classList.add("dragging");
};
document.ondragleave = () => document.body.classList.remove("dragging");
document.ondrop = (event) => {
  document.body.classList.remove("dragging");
  if (!isOurs(event)) return;
  event.preventDefault();
  if (!key.get()) return;
  dropped = [...event.dataTransfer.files];
  go({ view: "upload" });
};
