// Shows the screen that the address and the key call for.

import { address, go, rewrite } from "./address.js";
import { everything, key } from "./api.js";
import { byId, fill, offer, showOnly } from "./dom.js";
import { notice } from "./parts.js";
import { Region } from "./region.js";
import { prepareUpload } from "./upload.js";
import { openWorkspace } from "./workspace.js";

const app = new Region(byId("app"));
const signInForm = byId("sign-in").querySelector("form");

function showScreen(id, title) {
  const left = document.querySelector(".screen:not([hidden])");
  showOnly(document.querySelectorAll(".screen"), id);
  if (left?.hidden && !document.activeElement.closest(".masthead")) byId(id).querySelector("h1").focus();
  for (const element of document.querySelectorAll(".signed-in")) element.hidden = id === "sign-in";
  document.title = title ? `${title} · labkin` : "labkin";
}

function askForKey(complaint) {
  app.clear();
  showScreen("sign-in");
  fill(byId("sign-in-error"), complaint && notice("error", complaint));
  signInForm.elements.key.focus();
}

function route() {
  const { key: secret, ...place } = address();
  if (secret !== undefined) {
    key.set(secret);
    rewrite(place);
  }
  if (key.get()) app.load("Loading…", (signal) => open(place, signal));
  else askForKey();
}

async function open({ dataset: name, view }, signal) {
  const datasets = await everything("datasets", {}, signal);
  const dataset = view !== "upload" && datasets.find((one) => one.name === (name ?? one.name));
  const choices = datasets.map((one) => [one.name, one.name]);
  const prompt = ["", datasets.length ? "Open a dataset…" : "No datasets yet"];
  offer(byId("datasets"), dataset ? choices : [prompt, ...choices], dataset?.name);
  if (dataset) {
    await openWorkspace(dataset, view, signal, () => showScreen("workspace", dataset.name));
  } else {
    await prepareUpload(name && `There is no dataset named “${name}”. Open another, or add it here.`, signal);
    showScreen("upload", "Add a dataset");
  }
}

signInForm.onsubmit = (event) => {
  event.preventDefault();
  key.set(signInForm.elements.key.value.trim());
  signInForm.reset();
  route();
};

byId("sign-out").onclick = () => {
  key.forget();
  location.replace(location.pathname);
};

byId("datasets").onchange = ({ target }) => target.value && go({ dataset: target.value });

addEventListener("keyrefused", () => {
  key.forget();
  askForKey("The server does not accept this key. It may be mistyped or revoked.");
});
addEventListener("hashchange", route);
route();
