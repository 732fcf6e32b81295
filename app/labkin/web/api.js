// Calls to the service, with this tab's key. Paths are relative, so a proxy's prefix is kept.

const KEY = "labkin-key";

export const key = {
  get: () => sessionStorage.getItem(KEY),
  set: (secret) => sessionStorage.setItem(KEY, secret),
  forget: () => sessionStorage.removeItem(KEY),
};

export const datasetPath = (name) => `datasets/${encodeURIComponent(name)}`;

/** A failure is an Error with the members of the problem document. */
export async function request(method, path, { query = {}, body, signal } = {}) {
  const pairs = Object.entries(query).flatMap(([name, given]) =>
    [given ?? []].flat().map((value) => [name, value]));
  const headers = { Authorization: `Bearer ${key.get()}` };
  const sent = body?.constructor === Object ? JSON.stringify(body) : body;
  const response = await fetch(`${path}?${new URLSearchParams(pairs)}`, { method, headers, body: sent, signal })
    .catch((cause) => {
      const hint = body instanceof FormData ? " If the file changed, choose it again." : "";
      throw new Error(`The labkin server does not answer. Check that it is running.${hint}`, { cause });
    });
  if (response.ok) return response;
  if (response.status === 401) dispatchEvent(new Event("keyrefused"));
  const problem = await response.json().catch(() => ({ detail: `The server answered ${response.status}.` }));
  throw Object.assign(new Error(problem.detail), problem);
}

export const get = async (path, query, signal) => (await request("GET", path, { query, signal })).json();

export const post = async (path, body, query, signal) => (await request("POST", path, { body, query, signal })).json();

/** The items on every page of a list. */
export async function everything(path, query, signal) {
  const { items, next } = await get(path, { ...query, limit: 1000 }, signal);
  return next ? [...items, ...(await everything(path, { ...query, cursor: next }, signal))] : items;
}

export function fileForm(file, metadata) {
  const form = new FormData();
  form.append("file", file);
  if (metadata) form.append("metadata", metadata);
  return form;
}
