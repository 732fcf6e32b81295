// Saving a reply as CSV. A plain link could not carry the key.

import { request } from "./api.js";
import { byId, h } from "./dom.js";
import { Region } from "./region.js";

export const actions = new Region(byId("dataset-actions"));

export function download(name, path, query) {
  return actions.load("Preparing the file…", async () => {
    const response = await request("GET", path, { query: { ...query, format: "csv" } });
    const href = URL.createObjectURL(await response.blob());
    h("a", { href, download: `${name}.csv` }).click();
    URL.revokeObjectURL(href);
  });
}
