// The address after # chooses a view: #/RESOURCE, #/RESOURCE/ID or #/RESOURCE/ID/TAB.

import { datasetList, datasetView } from "./datasets.js";
import { failure, fill } from "./dom.js";
import { jobList, jobView } from "./jobs.js";
import { rulesetList, rulesetView } from "./rulesets.js";

const VIEWS = new Map([
  ["datasets", [datasetList, datasetView]],
  ["jobs", [jobList, jobView]],
  ["rulesets", [rulesetList, rulesetView]],
]);
const main = document.querySelector("main");
let latestRequest;

async function show() {
  const [requested, id, tab] = location.hash.slice(2).split("/");
  const resource = VIEWS.has(requested) ? requested : "datasets";
  const request = {}; // a slow view must not replace one that was asked for after it
  latestRequest = request;
  for (const link of document.querySelectorAll("header nav a")) {
    link.ariaCurrent = link.hash === `#/${resource}` ? "page" : null;
  }
  main.classList.add("busy");
  const view = VIEWS.get(resource)[id ? 1 : 0];
  const content = await view(encodeURIComponent(id), tab).catch((error) => failure(error.message));
  if (request !== latestRequest) return;
  fill(main, content);
  main.classList.remove("busy");
  scrollTo(0, 0);
}

addEventListener("hashchange", show);
// A file that is dropped beside its place would replace the page.
for (const name of ["dragover", "drop"]) addEventListener(name, (event) => event.preventDefault());
show();
