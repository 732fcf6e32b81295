// Finding a sample by a part of its id.

import { byId, fill } from "./dom.js";

const MOST_OFFERED = 20;
const form = byId("picker");
const input = form.elements.sample;

export function offerSamples(ids, pick) {
  const matches = () => {
    const part = input.value.toLowerCase();
    return ids.filter((id) => id.toLowerCase().includes(part)).slice(0, MOST_OFFERED);
  };
  const suggest = () => fill(byId("matches"), matches().map((id) => new Option("", id)));
  const submit = () => {
    const typed = input.value;
    // An id that matches nothing goes to the server, which names the closest spellings.
    if (typed) pick(ids.includes(typed) ? typed : (matches()[0] ?? typed));
    input.value = "";
    suggest();
  };
  input.oninput = ({ inputType }) => {
    const isFromList = (inputType ?? "insertReplacementText") === "insertReplacementText";
    if (isFromList && ids.includes(input.value)) submit();
    else suggest();
  };
  form.onsubmit = (event) => {
    event.preventDefault();
    submit();
  };
  suggest();
}
