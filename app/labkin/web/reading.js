// The form that corrects how a file is read. Its options come from the API's own description.

import { get } from "./api.js";
import { byId, fill, h, offer } from "./dom.js";
import { sentence } from "./format.js";

const form = byId("reading");
const NOT_ASKED = ["name", "metric", "filename"];
const USUAL = ["samples_in", "id_column"];
const controls = new Map();

export async function buildOptions(signal) {
  if (controls.size) return;
  const { paths } = await get("openapi.json", {}, signal);
  const options = paths["/datasets/preview"].post.parameters.filter(({ name }) => !NOT_ASKED.includes(name));
  fill(byId("reading-options"), options.map(field));
}

function field({ name, description, schema }) {
  const { enum: choices, type } = schema.anyOf[0];
  const control = h(choices ? "select" : type === "array" ? "textarea" : "input", { name });
  if (choices) offer(control, [["", "Automatic"], ...choices.map((choice) => [choice, choice])]);
  controls.set(name, control);
  const help = description.replaceAll("`", "").replace("; empty for none", "");
  const hint = type === "array" ? " One on each line." : name.endsWith("_column") ? " Give its name or number." : "";
  return h("label.field", { hidden: !USUAL.includes(name) }, sentence(name), control, h("small", help + hint));
}

export function resetOptions() {
  form.reset();
  byId("all-options").hidden = false;
  for (const [name, control] of controls) control.parentElement.hidden = !USUAL.includes(name);
  showInferred({});
}

/** Bring out the options that a message from the server names. */
export function revealOptions(message) {
  for (const [name, control] of controls) {
    if (new RegExp(name.includes("_") ? `\\b${name}\\b` : `\\b${name}[\`=]`).test(message)) {
      control.parentElement.hidden = false;
    }
  }
}

/** Show what the server inferred, in each option that is left to it. */
export function showInferred(reading) {
  for (const [name, control] of controls) {
    const inferred = typeof reading[name] === "object" ? "" : String(reading[name] ?? "").replace("\t", "tab");
    const text = inferred ? `Automatic: ${inferred}` : "Automatic";
    if (control.options) control.options[0].text = text;
    else control.placeholder = text;
  }
}

export function setOption(name, value) {
  controls.get(name).value = value;
}

export function chosenOptions() {
  const given = [...controls].filter(([, { value }]) => value).map(([name, { type, value }]) =>
    [name, type === "textarea" ? value.split("\n").filter(Boolean) : value]);
  return { ...Object.fromEntries(given), ...(byId("no-ids").checked && { id_column: "" }) };
}

byId("all-options").onclick = ({ target }) => {
  for (const control of controls.values()) control.parentElement.hidden = false;
  target.hidden = true;
  controls.values().next().value.focus();
};
