// The frame around every page, and the choice of page by the address.

import { QueryContext, useAddress } from "./lib/address.js";
import { forgetKey, storedKey } from "./lib/api.js";
import { html, render, useErrorBoundary, useRef } from "./lib/preact.js";
import { AliasPage } from "./pages/alias.js";
import { DatasetPage } from "./pages/dataset.js";
import { HomePage } from "./pages/home.js";
import { JobPage } from "./pages/job.js";
import { AliasList, DatasetList, JobList, RulesetList } from "./pages/lists.js";
import { RulesetPage } from "./pages/ruleset.js";
import { Failure } from "./ui/basics.js";
import { KeyDialog } from "./ui/dialogs.js";

const SECTIONS = new Map([
  ["datasets", { title: "Data sets", List: DatasetList, Page: DatasetPage }],
  ["jobs", { title: "Jobs", List: JobList, Page: JobPage }],
  ["rulesets", { title: "Rule sets", List: RulesetList, Page: RulesetPage }],
  ["aliases", { title: "Aliases", List: AliasList, Page: AliasPage }],
]);

function CurrentPage({ path: [sectionName, id, ...rest] }) {
  const [error] = useErrorBoundary(reportError);
  const section = SECTIONS.get(sectionName);
  if (error)
    return html`
      <${Failure} error=${new Error(`This page could not be shown: ${error.message}`)} />
    `;
  if (!section)
    return html`
      <${HomePage} />
    `;
  return id
    ? html`
        <${section.Page} id=${id} rest=${rest} />
      `
    : html`
        <${section.List} />
      `;
}

function App() {
  const { path, query } = useAddress();
  const main = useRef();
  const sectionLink = ([name, { title }]) => html`
    <a href="#/${name}" aria-current=${name === path[0] ? "page" : null}>${title}</a>
  `;
  return html`
    <header class="top">
      <button class="skip" onClick=${() => main.current.focus()}>Skip to the content</button>
      <a class="brand" href="#/">
        <img src="console/icon.svg" alt="" />
        rulemine
      </a>
      <nav aria-label="Sections">${[...SECTIONS].map(sectionLink)}</nav>
      ${
        storedKey() &&
        html`
          <button class="link" onClick=${forgetKey}>Change key</button>
        `
      }
      <a href="docs" target="_blank" rel="noopener">API</a>
    </header>
    <main ref=${main} tabindex="-1">
      <${QueryContext.Provider} value=${query}>
        <${CurrentPage} key=${path.slice(0, 2).join("/")} path=${path} />
      <//>
    </main>
    <${KeyDialog} />
  `;
}

// A file that is dropped beside its place would otherwise replace the page.
addEventListener("dragover", (event) => event.preventDefault());
addEventListener("drop", (event) => event.preventDefault());
render(
  html`
    <${App} />
  `,
  document.getElementById("app"),
);
