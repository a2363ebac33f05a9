// The public API. Addresses are relative, so the console also works under a proxy's prefix.

const dialog = document.querySelector("#key-dialog");
const forget = document.querySelector("#forget-key");
let pendingPrompt = null;

forget.hidden = !sessionStorage.apiKey;
forget.onclick = () => {
  delete sessionStorage.apiKey;
  location.reload();
};
dialog.oncancel = (event) => event.preventDefault();

function askForKey() {
  pendingPrompt ??= new Promise((resolve) => {
    const input = dialog.querySelector("input");
    dialog.querySelector(".error").hidden = !sessionStorage.apiKey;
    dialog.onclose = () => {
      sessionStorage.apiKey = input.value.trim();
      input.value = "";
      forget.hidden = false;
      pendingPrompt = null;
      resolve();
    };
    dialog.showModal();
  });
  return pendingPrompt;
}

export async function send(path, { method = "GET", query = {}, body } = {}) {
  const pairs = Object.entries(query).flatMap(([name, value]) => [value].flat().map((each) => [name, each]));
  const search = new URLSearchParams(pairs.filter(([, value]) => value != null && value !== ""));
  const isJson = body && !(body instanceof Blob);
  for (;;) {
    const key = sessionStorage.apiKey;
    const response = await fetch(`v1/${path}?${search}`, {
      method,
      body: isJson ? JSON.stringify(body) : body,
      headers: key ? { Authorization: `Bearer ${key}` } : {},
    }).catch(() => {
      throw new Error("The server cannot be reached. Is it running?");
    });
    if (response.ok) return response;
    if (response.status !== 401) {
      const problem = await response.json().catch(() => ({ detail: `The server answered ${response.status}.` }));
      throw Object.assign(new Error(problem.detail), { status: response.status });
    }
    if (key === sessionStorage.apiKey) await askForKey();
  }
}

export const get = async (path, query) => (await send(path, { query })).json();
export const post = async (path, body, query) => (await send(path, { method: "POST", body, query })).json();

// For what may have been deleted, such as a rule set's job.
export const getIfAny = (resource, id) =>
  id && get(`${resource}/${id}`).catch((error) => (error.status === 404 ? null : Promise.reject(error)));

// A plain link could not carry the key, or show a refusal.
export async function download(path, query) {
  const response = await send(path, { query });
  const name = response.headers.get("Content-Disposition").match(/filename="(.*)"/)[1];
  const href = URL.createObjectURL(await response.blob());
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

// The start of a JSON Lines answer, without fetching the rest.
export async function firstLines(path, count) {
  const reader = (await send(path)).body.pipeThrough(new TextDecoderStream()).getReader();
  let text = "";
  while (text.split("\n", count + 1).length <= count) {
    const { done, value } = await reader.read();
    if (done) break;
    text += value;
  }
  reader.cancel();
  return text.split("\n", count).filter(Boolean).map((line) => JSON.parse(line));
}

let cachedSpec;
export async function openapi() {
  cachedSpec ??= await (await fetch("openapi.json")).json();
  return cachedSpec;
}
