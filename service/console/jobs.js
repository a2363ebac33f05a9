// Following jobs, and what came of them.

import { download, firstLines, get, getIfAny, post } from "./api.js";
import { attempt, badge, card, deleteButton, empty, failure, fill, h, heading, link, listing, number, stats, table, warnings, when, words } from "./dom.js";
import { evaluationView } from "./evaluation.js";
import { kindTitle } from "./job-form.js";

const isActive = (job) => job.state === "queued" || job.state === "running";
const seconds = (value) => (value == null ? null : `${number(value)} s`);

function resultSummary({ error, result, progress }) {
  if (!result) return error ? words(error.code) : progress?.stage;
  const what = ["rules", "itemsets", "rows"].find((name) => `n_${name}` in result);
  const text = `${number(result[`n_${what}`])} ${what}`;
  return result.ruleset_id ? link(`rulesets/${result.ruleset_id}`, text) : text;
}

export function jobListing(query) {
  const columns = [
    { title: "Job", cell: (job) => link(`jobs/${job.id}`, kindTitle(job.kind)) },
    { title: "State", cell: (job) => badge(job.state) },
    { title: "Result", cell: resultSummary },
    { title: "Time", cell: (job) => seconds(job.timings.run_seconds), isNumber: true },
    { title: "Submitted", cell: (job) => when(job.timings.created_at), isNumber: true },
  ];
  return listing("jobs", columns, "No job yet. Jobs are started on a data set's page.", query);
}

export async function jobList() {
  const container = card(null, await jobListing());
  const timer = setInterval(async () => {
    if (!container.isConnected) clearInterval(timer);
    else if (container.querySelector(".queued, .running")) await attempt(container, () => jobListing())();
  }, 2000);
  return [heading("Jobs"), container];
}

// An inner object's fields become columns.
function flat(row, prefix = "") {
  return Object.entries(row).flatMap(([name, value]) => (value?.constructor === Object ? flat(value, `${name} `) : [[prefix + name, value]]));
}

async function output(job, outcome) {
  const rows = (await firstLines(`jobs/${job.id}/output`, 25)).map((row) => new Map(flat(row)));
  if (!rows.length) return null;
  function show(value) {
    if (Array.isArray(value)) return value.map((each) => h("span.item", show(each)));
    return typeof value === "number" ? number(value) : String(value ?? "–");
  }
  const columns = [...rows[0]].map(([name, value]) => ({ title: words(name), cell: (row) => show(row.get(name)), isNumber: typeof value === "number" }));
  const buttons = ["csv", "jsonl", "parquet"].map((format) =>
    h("button", { onclick: attempt(outcome, () => download(`jobs/${job.id}/output`, { format })) }, `Download ${format}`));
  return card("The output's first rows", h("div.stack", table(columns, rows), h("div.row", buttons)));
}

function progress(job, outcome) {
  const stage = h("span.grow");
  const meter = h("progress", { max: 1 });
  const update = ({ state, progress: now }) => {
    fill(stage, badge(state), " ", now ? words(now.stage) : state === "queued" && "Waiting for a worker");
    if (now?.fraction) meter.value = now.fraction;
    else meter.removeAttribute("value");
  };
  update(job);
  const cancel = attempt(outcome, async () => void (await post(`jobs/${job.id}/cancel`)));
  return [card(null, h("div.stack", h("div.row", stage, h("button", { onclick: cancel }, "Cancel")), meter)), update];
}

async function resultView(job, outcome) {
  const { result } = job;
  if (!result) return job.error ? failure(job.error.detail) : card(null, empty("The job was cancelled, and stored nothing."));
  const figures = { rules: result.n_rules, itemsets: result.n_itemsets, rows: result.n_rows, "to run": seconds(job.timings.run_seconds) };
  const open = result.ruleset_id && result.n_rules > 0 && h("a.button.primary", { href: `#/rulesets/${result.ruleset_id}` }, "Open the rules");
  return [
    card(null, h("div.row", h("div.grow", stats(figures)), open)),
    warnings(result.warnings),
    result.empty_reason && card(null, empty(result.empty_reason)),
    result.evaluation && evaluationView(result.evaluation),
    !result.ruleset_id && (await output(job, outcome)),
  ];
}

// With `watch`, the page goes on to the rules once they are there.
export async function jobView(id, watch) {
  let job = await get(`jobs/${id}`);
  const dataset = await getIfAny("datasets", job.dataset_id);
  const top = h("div");
  const container = h("div.stack");
  const outcome = h("div.outcome");
  const origin = () => [dataset && ["On ", link(`datasets/${dataset.id}`, dataset.name ?? dataset.id), " · "], id];
  async function finish() {
    if (watch && job.result?.n_rules && job.result.ruleset_id) return location.replace(`#/rulesets/${job.result.ruleset_id}`);
    fill(top, heading(kindTitle(job.kind), origin(), badge(job.state), deleteButton("jobs", id, "Delete this job and its output? Its rule set stays.", outcome)));
    const again = dataset && (!job.result || job.result.empty_reason) && h("div", h("a.button", { href: `#/datasets/${dataset.id}` }, "Try other settings"));
    fill(container, await resultView(job, outcome), again);
  }
  async function follow() {
    const [node, update] = progress(job, outcome);
    fill(top, heading(kindTitle(job.kind), origin()));
    fill(container, node);
    do {
      try {
        job = await get(`jobs/${id}`, { wait: 0.7 });
        update(job);
      } catch (error) {
        if (error.status < 500) throw error;
        await new Promise((resume) => setTimeout(resume, 2000)); // the job outlives an outage
      }
    } while (isActive(job) && container.isConnected);
    if (container.isConnected) await finish();
  }
  if (isActive(job)) attempt(outcome, follow)();
  else await finish();
  return [top, outcome, container, card(null, h("details", h("summary", "Parameters"), h("pre", JSON.stringify(job.params, null, 2))))];
}
