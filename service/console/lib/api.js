// The public API. Addresses are relative, so the console also works under a proxy's prefix.

import { queryString } from "./address.js";

const MAX_PAGE_SIZE = 1000;
let pendingKey = null;

export const storedKey = () => sessionStorage.getItem("apiKey");

export function forgetKey() {
  sessionStorage.removeItem("apiKey");
  location.reload();
}

/** All the requests that were refused wait for one answer from the key dialog. */
async function askForKey() {
  pendingKey ??= new Promise((resolve) => dispatchEvent(new CustomEvent("keyneeded", { detail: { resolve } })));
  sessionStorage.setItem("apiKey", await pendingKey);
  pendingKey = null;
  dispatchEvent(new HashChangeEvent("hashchange")); // so that the header offers to change the key
}

export async function send(path, { method = "GET", query = {}, body } = {}) {
  const key = storedKey();
  const response = await fetch(`v1/${path}${queryString(query)}`, {
    method,
    body: body instanceof Blob ? body : JSON.stringify(body),
    headers: key ? { Authorization: `Bearer ${key}` } : {},
  }).catch(() => {
    throw new Error("The server cannot be reached. Is it running?");
  });
  if (response.ok) return response;
  if (response.status === 401) {
    if (key === storedKey()) await askForKey();
    return send(path, { method, query, body });
  }
  const problem = await response.json().catch(() => ({ detail: `The server answered ${response.status}.` }));
  throw Object.assign(new Error(problem.detail), { status: response.status });
}

export const get = async (path, query) => (await send(path, { query })).json();
export const post = async (path, body, query) => (await send(path, { method: "POST", body, query })).json();
export const remove = (path) => send(path, { method: "DELETE" });

/** Return null for what is not there, such as a rule set's job that has been deleted. */
export async function getIfAny(resource, id) {
  if (!id) return null;
  try {
    return await get(`${resource}/${encodeURIComponent(id)}`);
  } catch (error) {
    if (error.status === 404) return null;
    throw error;
  }
}

/** Follow a list's pages until there are `max` entries. `field` is where a page has them. */
export async function getEntries(path, { query = {}, max = MAX_PAGE_SIZE, field = path.split("/").pop() } = {}) {
  const entries = [];
  let cursor;
  do {
    const page = await get(path, { ...query, cursor, limit: Math.min(max - entries.length, MAX_PAGE_SIZE) });
    entries.push(...page[field]);
    cursor = page.next_cursor;
  } while (cursor && entries.length < max);
  return entries;
}

/** A plain link could not carry the key, or show a refusal. */
export async function download(path, query) {
  const response = await send(path, { query });
  const link = document.createElement("a");
  link.download = response.headers.get("Content-Disposition").match(/filename="(.*)"/)[1];
  link.href = URL.createObjectURL(await response.blob());
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

/** Read the start of a JSON Lines answer, without fetching the rest. */
export async function firstLines(path, count) {
  const response = await send(path);
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let text = "";
  while (text.split("\n", count + 1).length <= count) {
    const { done, value } = await reader.read();
    if (done) break;
    text += value;
  }
  reader.cancel();
  const lines = text.split("\n", count).filter(Boolean);
  return lines.map((line) => JSON.parse(line));
}
