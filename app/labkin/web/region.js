// A part of the page that waits for the server, and shows that it waits or that it failed.

import { h } from "./dom.js";
import { notice } from "./parts.js";

export class Region {
  #element;
  #running;
  #status;

  constructor(element) {
    this.#element = element;
  }

  /** Run `work(signal)` in place of any earlier work, so that a late reply is never shown. */
  async load(doing, work) {
    this.clear();
    const { signal } = (this.#running = new AbortController());
    this.#show(h("p.loading", { role: "status" }, doing), "busy");
    try {
      await work(signal);
      if (!signal.aborted) this.#show();
    } catch (error) {
      if (signal.aborted) return;
      const mayPass = !(error.status < 500) || error.status === 429;
      const retry = mayPass && h("button.small", { type: "button", onclick: () => this.load(doing, work) }, "Try again");
      this.#show(notice("error", error.message, retry), "failed");
    }
  }

  clear() {
    this.#running?.abort();
    this.#show();
  }

  #show(status, state) {
    this.#status?.remove();
    this.#status = status;
    if (status) this.#element.append(status);
    this.#element.ariaBusy = state === "busy";
    this.#element.classList.toggle("failed", state === "failed");
  }
}
