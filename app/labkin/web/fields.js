// Which metadata fields are worth offering.

import { offer } from "./dom.js";

const FEW_VALUES = 12;

/** A field that puts samples in groups: neither the same for all, nor different for each. */
const groups = (field, dataset) => field.n_values > 1 && field.n_values < dataset.n_samples;

export const isContinuous = (field) => field.numeric && field.n_values > FEW_VALUES;

/** Offer the fields that pass `test` and "None", keeping the choice if it is still there. */
function offerFields(select, fields, test, otherwise) {
  const names = fields.filter(test).map(({ name }) => name);
  const chosen = names.includes(select.value) ? select.value : otherwise;
  offer(select, [["", names.length ? "None" : "No suitable metadata"], ...names.map((name) => [name, name])], chosen);
  select.disabled = !names.length;
}

/** Fill a form's `label` and `batch`. */
export function offerGroups(form, { dataset, fields }) {
  for (const name of ["label", "batch"]) offerFields(form.elements[name], fields, (field) => groups(field, dataset));
}

export const chosenGroups = ({ elements }) => ({
  label: elements.label.value || undefined,
  batch: elements.batch.value || undefined,
});

/** A field with a handful of groups makes the clearest first picture. */
export function offerColors(select, { dataset, fields }) {
  const colors = (field) => groups(field, dataset) || isContinuous(field);
  const usable = fields.filter(colors);
  const first = usable.find((field) => field.n_values <= FEW_VALUES) ?? usable[0];
  offerFields(select, fields, colors, first?.name);
}
