// Building elements. Strings only ever become text nodes, so users' markup stays text.

export const byId = (id) => document.getElementById(id);

const present = (children) => children.flat(Infinity).filter((child) => child || child === 0);

/** `h("p.muted", {title}, ...children)`; the properties are optional. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  if (children[0]?.constructor === Object) Object.assign(element, children.shift());
  element.append(...present(children));
  return element;
}

export function fill(element, ...children) {
  element.replaceChildren(...present(children));
}

/** Offer `[value, label]` pairs, with `chosen` selected if it is among them. */
export function offer(select, choices, chosen) {
  fill(select, choices.map(([value, label]) => new Option(label, value, false, value === chosen)));
}

/** Among `elements`, show only the one with this id. */
export function showOnly(elements, id) {
  for (const element of elements) element.hidden = element.id !== id;
}

export function announce(text) {
  byId("announcer").textContent = text;
}
