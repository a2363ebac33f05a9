// Stored rule sets: their list, and the tabs of one.

import { download, get, getIfAny, post, send } from "./api.js";
import { attempt, card, deleteButton, empty, field, h, heading, link, listing, number, stats, warnings, when } from "./dom.js";
import { clustersView, evaluationView } from "./evaluation.js";
import { rulesetTitle } from "./job-form.js";
import { rulesView } from "./rules.js";
import { trialView } from "./trial.js";

const FORMATS = {
  xlsx: "An Excel sheet, a rule a row",
  csv: "The same, as text",
  parquet: "For data frames, at any size",
  jsonl: "A rule a line, as the API gives it",
  pmml: "For other scoring engines",
  sql: "A query that scores a table in your own database",
  weka: "Weka's report",
  rulemine: "All of it, for another server or for Python",
};

async function aliasesOf() {
  const { aliases } = await get("aliases", { limit: 1000 });
  return (id) => aliases.filter((alias) => alias.ruleset_id === id).map((alias) => h("span.item.then", alias.name));
}

export async function rulesetList() {
  const [aliases, { datasets }] = await Promise.all([aliasesOf(), get("datasets", { limit: 1000 })]);
  const columns = [
    { title: "Rule set", cell: (row) => link(`rulesets/${row.id}`, rulesetTitle(row)) },
    { title: "From", cell: (row) => datasets.find(({ id }) => id === row.dataset_id)?.name },
    { title: "Alias", cell: (row) => aliases(row.id) },
    { title: "Rules", cell: (row) => number(row.n_rules), isNumber: true },
    { title: "Stored", cell: (row) => when(row.created_at), isNumber: true },
  ];
  const outcome = h("div.outcome");
  const onchange = attempt(outcome, async () => {
    const imported = await post("rulesets", input.files[0]);
    location.hash = `#/rulesets/${imported.id}`;
  });
  const input = h("input", { type: "file", accept: ".rulemine", hidden: true, onchange });
  const list = await listing("rulesets", columns, "No rules yet. Upload a data set, and start a job on it.");
  return [heading("Rule sets", null, input, h("button", { onclick: () => input.click() }, "Import")), outcome, card(null, list)];
}

function exportView(ruleset) {
  const downloadOutcome = h("div.outcome");
  const aliasOutcome = h("div.outcome");
  const offered = { sql: ruleset.classifier && !ruleset.takes_baskets, weka: ruleset.kind === "weka_apriori" };
  const buttons = Object.entries(FORMATS)
    .filter(([format]) => !(format in offered) || offered[format])
    .map(([format, about]) => h("div.field", h("button", { onclick: attempt(downloadOutcome, () => download(`rulesets/${ruleset.id}/export`, { format })) }, format), h("small", about)));
  const name = h("input", { required: true, placeholder: "churn" });
  const onsubmit = attempt(aliasOutcome, async () => {
    await send(`aliases/${encodeURIComponent(name.value)}`, { method: "PUT", body: { ruleset_id: ruleset.id } });
    return h("p.notice.good", `/v1/rulesets/${name.value}/${ruleset.classifier ? "predict" : "recommend"} now answers from these rules.`);
  });
  const help = "Your app calls the alias. Point it at a new rule set at any time, and no request fails.";
  return [
    card("Download", h("div.stack", h("div.fields", buttons), downloadOutcome)),
    card("Call it from an app", h("form.stack", { onsubmit }, h("div.fields", field("Alias", name)), h("small", help), h("div", h("button", "Point the alias here")), aliasOutcome)),
    card(null, h("details", h("summary", "Parameters"), h("pre", JSON.stringify(ruleset.params, null, 2)))),
  ];
}

export async function rulesetView(key, requestedTab) {
  const ruleset = await get(`rulesets/${key}`);
  const { id, classifier, details } = ruleset;
  const [job, dataset, aliases] = await Promise.all([getIfAny("jobs", ruleset.job_id), getIfAny("datasets", ruleset.dataset_id), aliasesOf()]);
  const result = job?.result ?? {};
  const evaluation = ruleset.evaluation ?? result.evaluation; // Only its job has that of a rule set in format 1.
  const tabs = [
    details.clusters && ["clusters", "Clusters", () => clustersView(details.clusters, ruleset.n_rows, result)],
    ["rules", "Rules", () => (ruleset.n_rules ? rulesView(ruleset) : card(null, empty(result.empty_reason ?? "This rule set has no rules.")))],
    evaluation && ["evaluation", "Evaluation", () => evaluationView(evaluation, "On held-out rows")],
    ["try", ruleset.takes_baskets ? "Try a cart" : "Try a row", () => trialView(ruleset, dataset)],
    ["export", "Export", () => exportView(ruleset)],
  ].filter(Boolean);
  const [current, , view] = tabs.find(([name]) => name === requestedTab) ?? tabs[0];
  const figures = {
    rules: ruleset.n_rules,
    [ruleset.takes_baskets ? "baskets" : "rows"]: ruleset.n_rows,
    "when no rule fires": classifier?.default_class,
  };
  const outcome = h("div.outcome");
  const origin = [dataset && ["From ", link(`datasets/${dataset.id}`, dataset.name ?? dataset.id), " · "], id, " ", aliases(id)];
  return [
    heading(rulesetTitle(ruleset), origin, stats(figures), deleteButton("rulesets", id, "Delete this rule set?", outcome)),
    outcome,
    warnings(result.warnings),
    h("nav.tabs", tabs.map(([name, title]) => h("a", { href: `#/rulesets/${id}/${name}`, "aria-current": name === current && "page" }, title))),
    await view(),
  ];
}
