// Uploading a file, and keeping it in the browser so that it can be read again. The server does not keep the bytes.

import * as store from "../vendor/idb-keyval.js";
import { get, post } from "./api.js";

const MAX_STORED_FILES = 3;
const MAX_STORED_BYTES = 200e6;
const filesInMemory = new Map(); // by data set; these include the files that are too large to store

/** A browser may refuse storage, as in a private window. The file is then kept only until a reload. */
const updateStored = (change) => store.update("files", (entries = []) => change(entries)).catch(() => {});

async function keepFile(datasetId, file) {
  filesInMemory.set(datasetId, file);
  if (file.size > MAX_STORED_BYTES) return;
  await updateStored((entries) => [{ datasetId, file }, ...entries].slice(0, MAX_STORED_FILES));
}

export async function keptFile(datasetId) {
  const entries = (await store.get("files").catch(() => null)) ?? [];
  return filesInMemory.get(datasetId) ?? entries.find((entry) => entry.datasetId === datasetId)?.file;
}

export async function forgetFile(datasetId) {
  filesInMemory.delete(datasetId);
  await updateStored((entries) => entries.filter((entry) => entry.datasetId !== datasetId));
}

/** Return the data set, which is still being read. */
export async function upload(file, options = {}) {
  const dataset = await post("datasets", file, { name: file.name, ...options });
  await keepFile(dataset.id, file);
  return dataset;
}

export async function waitUntilRead(datasetId) {
  for (;;) {
    const dataset = await get(`datasets/${datasetId}`, { wait: 30 });
    if (dataset.state !== "reading") return dataset;
  }
}

/** A fix's options are added to those that were sent, so a list is joined to the values that the option has. */
export function withFix(sent, fix) {
  const options = { ...sent };
  for (const [name, value] of Object.entries(fix.options)) {
    options[name] = Array.isArray(value) ? [...new Set([sent[name] ?? [], value].flat())] : value;
  }
  return options;
}
