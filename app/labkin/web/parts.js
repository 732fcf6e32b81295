// The pieces that views are made of.

import { h } from "./dom.js";

/** `kind` is "info", "warning" or "error". The server's `quoted names` are set as code. */
export function notice(kind, text, ...after) {
  const pieces = text.split(/`(\w+)`/).map((piece, at) => (at % 2 ? h("code", piece) : piece));
  return h(`p.notice.${kind}`, { role: kind === "error" ? "alert" : null }, pieces, after);
}

export const warnings = (list = []) => list.map(({ detail }) => notice("warning", detail));

/** Each column is `{title, cell, kind}`, where `cell(row, at)` gives text or elements; or false. */
export function table(name, optionalColumns, rows) {
  const columns = optionalColumns.filter(Boolean);
  const cell = (tag, kind, content) =>
    h(kind ? `${tag}.${kind}` : tag, { title: typeof content === "string" ? content : "" }, content);
  const head = h("tr", columns.map(({ title, kind }) => cell("th", kind, title)));
  const body = rows.map((row, at) => h("tr", columns.map((column) => cell("td", column.kind, column.cell(row, at)))));
  return h("div.scroll", h("table", { ariaLabel: name }, h("thead", head), h("tbody", body)));
}

export function bar(share) {
  const length = h("span");
  length.style.width = `${100 * Math.max(0, share || 0)}%`;
  return h("span.bar", { ariaHidden: true }, length);
}

export function mark(glyph, color = "") {
  const element = h("span.mark", { ariaHidden: true }, glyph);
  element.style.color = color;
  return element;
}

/** Large numbers, from `[title, value, note]`. */
export const figures = (items) =>
  h("dl.figures", items.filter(Boolean).map(([title, value, note]) =>
    h("div", h("dt", title), h("dd", h("strong", value), note && h("small", note)))));

export const facts = (pairs) =>
  h("dl.facts", pairs.map(([title, value]) => h("div", h("dt", title), h("dd", value))));

export const card = (title, action, ...content) =>
  h("section.card.stack", h("header", h("h2", title), action), content);

export const empty = (title, text) => h("div.card.empty", h("h2", title), h("p", text));

export const sampleLink = (id, pick) => h("button.link", { title: id, onclick: () => pick(id) }, id);

export const csvButton = (what, onclick) =>
  h("button.small", { ariaLabel: `Download ${what} as CSV`, onclick }, "CSV");
