// The lists of data sets, jobs, rule sets and aliases. Each entry shows its source, and what sets it apart.

import { goTo, setQuery, useQuery } from "../lib/address.js";
import { getEntries, getIfAny, post } from "../lib/api.js";
import { counted, when, words } from "../lib/format.js";
import { useAction, useLoad, usePolling } from "../lib/hooks.js";
import { matches } from "../lib/items.js";
import { html } from "../lib/preact.js";
import { answerIdOf, settingsText, titleOf } from "../lib/questions.js";
import { changedParams, loadSpec } from "../lib/schema.js";
import { driftSummary } from "../results/drift.js";
import { Badge, Card, Failure, Loaded, PageHeading } from "../ui/basics.js";
import { FileButton, Input } from "../ui/inputs.js";

const PAGE_SIZE = 30;
const MAX_SEARCHED = 2000;
const POLL_MILLISECONDS = 2000;

// Each of these loads up to `max` entries of {path, title, tags, facts, settings, state, time}.

async function datasetEntries(max) {
  const datasets = await getEntries("datasets", { max });
  const size = (dataset) => counted(dataset.n_rows, dataset.layout === "table" ? "row" : "basket");
  return datasets.map((dataset) => ({
    path: `datasets/${dataset.id}`,
    title: dataset.name ?? dataset.id,
    tags: dataset.tags,
    facts: dataset.layout ? [words(dataset.layout), size(dataset)] : [],
    settings: settingsText(dataset.options),
    state: dataset.state === "ready" ? null : dataset.state,
    time: dataset.created_at,
  }));
}

/** Return a function that says where a job or rule set came from. */
async function loadSources() {
  const datasets = await getEntries("datasets", { max: MAX_SEARCHED });
  const names = new Map(datasets.map(({ id, name }) => [id, name]));
  return ({ dataset_id: id }) => (id ? `From ${names.get(id) ?? id}` : "Imported");
}

function outcomeOf({ result, error }) {
  if (!result) return error && words(error.code);
  if (result.drift) return driftSummary(result.drift);
  const noun = ["itemset", "rule", "row"].find((each) => `n_${each}s` in result);
  return counted(result[`n_${noun}s`], noun);
}

export async function jobEntries(max, query, accepts = () => true) {
  const [jobs, spec, sourceOf] = await Promise.all([getEntries("jobs", { max, query }), loadSpec(), loadSources()]);
  return jobs.filter(accepts).map((job) => ({
    path: answerIdOf(job.result) ? `jobs/${job.id}/watch` : `jobs/${job.id}`,
    title: titleOf(job),
    tags: job.tags,
    facts: [sourceOf(job), outcomeOf(job)],
    settings: settingsText(changedParams(spec, job)) || "Default settings",
    state: job.state === "succeeded" ? null : job.state,
    time: job.timings.created_at,
  }));
}

async function rulesetEntries(max) {
  const loading = [getEntries("rulesets", { max }), getEntries("aliases"), loadSpec(), loadSources()];
  const [rulesets, aliases, spec, sourceOf] = await Promise.all(loading);
  const aliasesOf = ({ id }) => aliases.filter((alias) => alias.ruleset_id === id).map(({ name }) => `alias ${name}`);
  return rulesets.map((ruleset) => ({
    path: `rulesets/${ruleset.id}`,
    title: titleOf(ruleset),
    tags: [...aliasesOf(ruleset), ...ruleset.tags],
    facts: [sourceOf(ruleset), counted(ruleset.n_rules, "rule")],
    settings: settingsText(changedParams(spec, ruleset)) || "Default settings",
    time: ruleset.created_at,
  }));
}

async function aliasEntries(max) {
  const [aliases, rulesets, sourceOf] = await Promise.all([
    getEntries("aliases", { max }),
    getEntries("rulesets"),
    loadSources(),
  ]);
  async function entryOf(alias) {
    const served = rulesets.find(({ id }) => id === alias.ruleset_id) ?? (await getIfAny("rulesets", alias.ruleset_id));
    const facts = served ? [`Serves “${titleOf(served)}”`, sourceOf(served)] : [];
    return { path: `aliases/${alias.name}`, title: alias.name, tags: [], facts, time: alias.updated_at };
  }
  return Promise.all(aliases.map(entryOf));
}

const Entry = ({ entry }) => html`
  <li>
    <div>
      <a href="#/${entry.path}">${entry.title}</a>
      ${
        entry.state &&
        html`
          <${Badge} state=${entry.state} />
        `
      }
      ${entry.tags.map(
        (tag) => html`
          <span class="badge">${tag}</span>
        `,
      )}
      <p class="muted">${entry.facts.filter(Boolean).join(" · ")}</p>
      ${
        entry.settings &&
        html`
          <small>${entry.settings}</small>
        `
      }
    </div>
    <time class="muted" datetime=${entry.time}>${when(entry.time)}</time>
  </li>
`;

export const Entries = ({ entries }) => html`
  <ul class="entries">
    ${entries.map(
      (entry) => html`
        <${Entry} key=${entry.path} entry=${entry} />
      `,
    )}
  </ul>
`;

/** The server searches names only, and most jobs have none. So this searches all that an entry shows. */
function SearchableList({ load, empty }) {
  const query = useQuery();
  const search = query.get("search") ?? "";
  const nShown = Number(query.get("show")) || PAGE_SIZE;
  const max = search ? MAX_SEARCHED : nShown + 1; // one more tells whether there are more
  const loading = useLoad(() => load(max), [max]);
  const isChanging = loading.value?.some(({ state }) => ["queued", "running", "reading"].includes(state));
  usePolling(loading, isChanging, POLL_MILLISECONDS);

  function show(entries) {
    const textOf = ({ path, title, tags, facts, settings }) => [path, title, ...tags, ...facts, settings].join(" ");
    const found = entries.filter((entry) => matches(textOf(entry), search));
    return html`
      ${
        found.length === 0 &&
        html`
          <p class="muted" role="status">${search ? "Nothing matches that." : empty}</p>
        `
      }
      <${Entries} entries=${found.slice(0, nShown)} />
      ${
        found.length > nShown &&
        html`
          <div><button onClick=${() => setQuery({ show: nShown + PAGE_SIZE })}>Show more</button></div>
        `
      }
      ${
        entries.length === MAX_SEARCHED &&
        html`
          <small>Only the newest ${counted(MAX_SEARCHED, "entry", "entries")} were searched.</small>
        `
      }
    `;
  }
  return html`
    <${Card}>
      <${Input}
        label="Search"
        type="search"
        placeholder="A name, a source or a setting"
        value=${search}
        onValue=${(text) => setQuery({ search: text })}
      />
      <${Loaded} from=${loading}>${show}<//>
    <//>
  `;
}

export const DatasetList = () => html`
  <${PageHeading} title="Data sets" subtitle="The files that have been read.">
    <a class="button primary" href="#/">Add a file</a>
  <//>
  <${SearchableList} load=${datasetEntries} empty="No file has been added yet." />
`;

export const JobList = () => html`
  <${PageHeading} title="Jobs" subtitle="Each question that was asked of a data set." />
  <${SearchableList} load=${jobEntries} empty="No job yet. Open a data set, and choose a question." />
`;

export function RulesetList() {
  const importing = useAction(async (file) => {
    const ruleset = await post("rulesets", file, { name: file.name });
    goTo(`rulesets/${ruleset.id}`);
  });
  return html`
    <${PageHeading} title="Rule sets" subtitle="The stored answers. They stay when their data is deleted.">
      <${FileButton} accept=".rulemine" onFile=${importing.run}>Import a .rulemine file<//>
    <//>
    <${Failure} error=${importing.error} />
    <${SearchableList} load=${rulesetEntries} empty="No rules yet. Open a data set, and choose a question." />
  `;
}

export const AliasList = () => html`
  <${PageHeading}
    title="Aliases"
    subtitle="Names that apps call. Each serves one rule set, and can be moved to a newer one."
  />
  <${SearchableList} load=${aliasEntries} empty="No alias yet. Open a rule set, and go to “Use in an app”." />
`;

export function RecentRulesets() {
  const { value: entries } = useLoad(() => rulesetEntries(5));
  return (
    entries?.length > 0 &&
    html`
      <${Card} title="Recent answers"><${Entries} entries=${entries} /><//>
    `
  );
}
