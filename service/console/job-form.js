// Starting a job on a data set.

import { get, openapi, post } from "./api.js";
import { attempt, card, fill, h, when, words } from "./dom.js";
import { arrange, fields, resolve } from "./forms.js";

// A kind that is not here is offered too, under its own name.
const KINDS = {
  apriori: { title: "Association rules", about: "Every rule with enough support and confidence", main: ["min_support", "min_confidence", "max_length", "target"] },
  significant: { title: "Significant rules", about: "Only rules that chance does not explain", main: ["target", "alpha"] },
  top_rules: { title: "Top rules", about: "The best few, with no support to guess", main: ["k", "by", "min_count", "target"] },
  itemsets: { title: "Itemsets", about: "Items that often occur together", main: ["min_support", "keep", "max_length"] },
  findings: { title: "Findings", about: "A few distinct things that stand out, with no settings", main: ["target", "k"] },
  recommender: { title: "Recommender", about: "What to offer for a cart, tested on later orders", main: ["time_column"], needsBaskets: true },
  sequences: { title: "Sequences", about: "What customers buy later", main: ["customer_column", "time_column", "within_days"], needsLines: true },
  train: { title: "Classifier", about: "A few rules that predict a column", main: ["target", "method", "folds"], needsColumns: true },
  describe_clusters: { title: "Clusters", about: "Groups of rows, described in words", main: ["algorithm", "k", "compare_with"], needsTable: true },
  weka_apriori: { title: "Weka's Apriori", about: "Weka's rules, from Weka's flags", main: ["options"], needsTable: true },
  predict: { title: "Predictions", about: "Apply stored rules to every row", main: ["ruleset_id", "id_column"] },
  evaluate: { title: "Evaluation", about: "See whether stored rules hold here", main: ["ruleset_id"] },
};

const API_ONLY = ["refit", "compare", "join"]; // a form has no field for their edits, selections and second data set

export const kindTitle = (kind) => KINDS[kind]?.title ?? words(kind);

export function rulesetTitle({ kind, classifier, target }) {
  const title = kind === "train" ? `${words(classifier.method)} classifier` : kindTitle(kind);
  return target && kind !== "describe_clusters" ? `${title} for ${target}` : title;
}

const classColumns = (dataset) => dataset.columns.filter((column) => column.per_record && column.n_distinct > 1 && column.n_distinct <= 50);

// First values that end quickly, and give something to look at.
function suggested(kind, dataset) {
  const isTable = dataset.layout === "table";
  const min_support = Math.min(1, Number(Math.max(isTable ? 0.1 : 0.01, 5.5 / dataset.n_rows).toPrecision(2)));
  const classes = classColumns(dataset);
  const target = classes.findLast(({ name }) => /^(class|target|label|outcome)$/i.test(name)) ?? classes.at(-1);
  return {
    apriori: { min_support, min_confidence: isTable ? 0.8 : 0.3, max_length: isTable ? 3 : 4 },
    itemsets: { min_support, max_length: isTable ? 3 : 4 },
    significant: { target: isTable ? target?.name : undefined },
    findings: { target: isTable ? target?.name : undefined },
    train: { target: target?.name, folds: target?.commonest[0].count >= 5 ? 5 : undefined },
  }[kind];
}

function kindFields(spec, kind, request, dataset, choices) {
  const schema = resolve(spec, request.properties.params);
  const hiddenFields = dataset.layout === "table" ? ["max_basket_size", "levels", "amount_column", "price_column", "quantity_column"] : ["ignore_columns", "missing_as_value", "discretize"];
  if (!dataset.columns.length) hiddenFields.push("target", "where", "id_column");
  const { options, method } = schema.properties;
  if (method) hiddenFields.push("options");
  const properties = Object.fromEntries(Object.entries(schema.properties).filter(([name]) => !hiddenFields.includes(name)));
  const params = fields(spec, { ...schema, properties }, suggested(kind, dataset), choices);
  const limits = fields(spec, { properties: { limits: request.properties.limits } });

  // Each method of training has options of its own, which the schema lists in the methods' order.
  const container = h("fieldset");
  let methodOptions;
  function showOptions() {
    const position = method.enum.indexOf(params.read().method ?? method.default);
    methodOptions = fields(spec, resolve(spec, options.anyOf[position]));
    fill(container, h("legend", "Options of the method"), h("div.fields", Object.values(methodOptions.nodes)));
  }
  if (method) {
    params.nodes.method.onchange = showOptions;
    showOptions();
  }

  return {
    nodes: arrange(params.nodes, KINDS[kind]?.main ?? schema.required ?? [], method && container, limits.nodes.limits),
    read: () => ({ kind, dataset_id: dataset.id, params: { ...params.read(), ...(methodOptions && { options: methodOptions.read() }) }, ...limits.read() }),
  };
}

export async function jobForm(dataset) {
  const [spec, { rulesets }] = await Promise.all([openapi(), get("rulesets")]);
  const requests = spec.paths["/v1/jobs"].post.requestBody.content["application/json"].schema.discriminator.mapping;
  const isTable = dataset.layout === "table";
  const columns = dataset.columns.filter((column) => column.per_record).map((column) => column.name);
  const usableRulesets = rulesets.filter((ruleset) => ruleset.takes_baskets !== isTable);
  const choices = {
    ...Object.fromEntries(["target", "cluster_column", "compare_with", "id_column", "group_column", "customer_column"].map((name) => [name, columns])),
    ...Object.fromEntries(["time_column", "amount_column", "price_column", "quantity_column"].map((name) => [name, dataset.columns.map((column) => column.name)])),
    ruleset_id: usableRulesets.map((ruleset) => [ruleset.id, `${rulesetTitle(ruleset)}, ${when(ruleset.created_at)}`]),
  };
  const isPossible = ({ needsTable, needsBaskets, needsLines, needsColumns, main = [] } = {}) =>
    (isTable ? !needsBaskets : !needsTable) && (dataset.layout === "order_lines" || !needsLines) && (classColumns(dataset).length > 0 || !needsColumns) && (usableRulesets.length > 0 || !main.includes("ruleset_id"));
  const kinds = Object.keys({ ...KINDS, ...requests }).filter((kind) => isPossible(KINDS[kind]) && !API_ONLY.includes(kind));

  const container = h("div.stack");
  const outcome = h("div.outcome");
  let chosen;
  function choose(kind) {
    // An evaluation compares with a rule set, and clusters with a column.
    const kindChoices = kind === "evaluate" ? { ...choices, compare_with: choices.ruleset_id } : choices;
    chosen = kindFields(spec, kind, resolve(spec, { $ref: requests[kind] }), dataset, kindChoices);
    fill(container, chosen.nodes);
    fill(outcome);
  }
  const first = isTable && kinds.includes("train") ? "train" : "apriori";
  choose(first);
  const picker = kinds.map((kind) =>
    h("label.choice", h("input", { type: "radio", name: "kind", checked: kind === first, onchange: () => choose(kind) }), h("b", kindTitle(kind)), h("small", KINDS[kind]?.about)));
  const onsubmit = attempt(outcome, async () => {
    const job = await post("jobs", chosen.read());
    location.hash = `#/jobs/${job.id}/watch`;
  });
  return card("What do you want to find?", h("form.stack", { onsubmit }, h("div.fields", picker), container, outcome, h("div", h("button.primary", "Start the job"))));
}
