// A form that submits a job, and shows its progress with a way to cancel it.

import { everything, get, post } from "./api.js";
import { announce, fill, h } from "./dom.js";
import { notice } from "./parts.js";

const POLL_SECONDS = 0.3;
const isActive = ({ status }) => status === "queued" || status === "running";

export class JobForm {
  #button;
  #panel = h("div.job", { hidden: true });
  #options;
  #watching;

  /** `submit()` queues a job of this `kind`, and `done(job)` hears of its success. */
  constructor(form, options) {
    this.#options = options;
    this.#button = form.querySelector("button.primary");
    form.append(this.#panel);
    form.onsubmit = (event) => {
      event.preventDefault();
      if (this.#button.ariaDisabled !== "true") this.#watch(options.submit);
    };
  }

  /** The dataset's jobs of this kind, newest first. One that is under way is shown again. */
  async resume(dataset, signal) {
    this.#watching?.abort();
    this.#show(false);
    const all = await everything("jobs", { dataset: dataset.name }, signal);
    const jobs = all.filter(({ kind, created_at }) => kind === this.#options.kind && created_at >= dataset.created_at);
    const active = jobs.find(isActive);
    if (active) this.#watch(() => active);
    return jobs;
  }

  async #watch(start) {
    const { signal } = (this.#watching = new AbortController());
    const { doing, done } = this.#options;
    const progress = h("progress", { ariaLabel: doing });
    const state = h("small", "Submitting…");
    const cancel = h("button.small", { type: "button", disabled: true }, "Cancel");
    this.#show(true, h("div.row", progress, cancel), state);
    announce(`${doing}…`);
    try {
      let job = await start();
      cancel.disabled = false;
      cancel.onclick = () => post(`jobs/${job.id}/cancel`).catch((error) => this.#panel.append(notice("error", error.message)));
      while (isActive(job)) {
        if (job.status === "running") progress.value = job.progress;
        state.textContent = job.status === "queued" ? "Waiting for a worker…" : `${doing}… ${Math.round(100 * job.progress)}%`;
        await new Promise((resolve) => setTimeout(resolve, 1000 * POLL_SECONDS));
        job = await get(`jobs/${job.id}`, {}, signal);
      }
      if (job.status === "failed") throw new Error(job.error);
      this.#show(false, job.status === "cancelled" && notice("info", "Cancelled."));
      announce(`${doing}: ${job.status}.`);
      if (job.status === "succeeded") done(job);
    } catch (error) {
      if (!signal.aborted) this.#show(false, notice("error", error.message));
    }
  }

  #show(busy, ...content) {
    if (this.#panel.contains(document.activeElement)) this.#button.focus();
    this.#button.ariaDisabled = busy; // unlike `disabled`, this keeps the keyboard's place
    fill(this.#panel, content);
    this.#panel.hidden = !this.#panel.hasChildNodes();
  }
}
