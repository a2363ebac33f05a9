// What people come to ask, and the kind of job that answers each.

import { goTo, href } from "./address.js";
import { post } from "./api.js";
import { valueText, words } from "./format.js";
import { changedParams } from "./schema.js";

const MAX_CLASSES = 50;

const isTable = (dataset) => dataset.layout === "table";
const hasBaskets = (dataset) => !isTable(dataset);
const isOrderLines = (dataset) => dataset.layout === "order_lines";

/** The columns that have one value for each row or basket, and more than one value in all. */
export const recordColumns = (dataset) =>
  dataset.columns.filter((column) => column.per_record && column.n_distinct > 1);

/** The columns by which records can be grouped. That includes a time, though an order's lines may differ in it. */
export function groupingColumns(dataset) {
  const isId = (column) => dataset.layout === "order_lines" && column.name === dataset.options.basket_column;
  const describesRecords = (column) => column.per_record || column.type === "date";
  return dataset.columns.filter((column) => describesRecords(column) && column.n_distinct > 1 && !isId(column));
}

/** The columns that can hold classes. A nominal one may have many, but not one for nearly every row. */
export function classColumns(dataset) {
  const hasManyClasses = (column) => column.type === "nominal" && column.n_distinct <= dataset.n_rows / 5;
  return recordColumns(dataset).filter((column) => column.n_distinct <= MAX_CLASSES || hasManyClasses(column));
}

const hasClasses = (dataset) => classColumns(dataset).length > 0;

function hasCustomersAndTimes(dataset) {
  const columns = groupingColumns(dataset);
  const canBeTime = (column) => column.type !== "nominal";
  return isOrderLines(dataset) && columns.length >= 2 && columns.some(canBeTime);
}

// `needs` are the parameters that only the user can give. `shows` are others that stand before "More".
export const QUESTIONS = [
  {
    kind: "findings",
    title: "What sells together?",
    about: "A short list of products that share a basket far more often than chance would have it.",
    suits: hasBaskets,
    shows: ["price_column"],
  },
  {
    kind: "recommender",
    title: "What should we recommend?",
    about: "What to offer for a cart, tested on your latest orders.",
    suits: hasBaskets,
    shows: ["time_column"],
  },
  {
    kind: "train",
    title: "What predicts a column?",
    about: "A scorecard: a few rules with points, which you can read, test and correct.",
    suits: hasClasses,
    needs: ["target"],
    shows: ["folds"],
  },
  {
    kind: "findings",
    title: "Where does an outcome stand out?",
    about: "The groups of rows in which a class, such as churn, is commonest.",
    suits: (dataset) => isTable(dataset) && hasClasses(dataset),
    needs: ["target"],
  },
  {
    kind: "compare",
    title: "What differs between two groups?",
    about: "Such as one country against the rest, or July against March.",
    suits: (dataset) => groupingColumns(dataset).length > 0,
    needs: ["a"],
  },
  {
    kind: "sequences",
    title: "What is bought next?",
    about: "What customers come back for, and how soon.",
    suits: hasCustomersAndTimes,
    needs: ["customer_column", "time_column"],
    shows: ["within_days"],
  },
  {
    kind: "describe_clusters",
    title: "What groups are there?",
    about: "Clusters of similar rows, each described in words.",
    suits: isTable,
    shows: ["k", "compare_with"],
  },
];

export const OTHER_JOBS = [
  {
    kind: "append",
    title: "Add newer data",
    about: "Make a new data set of this one and a later file.",
    needs: ["dataset_ids"],
    shows: ["keep_days", "time_column"],
  },
  {
    kind: "join",
    title: "Add a table of products",
    about: "Give each line its product's category, to ask about categories.",
    suits: isOrderLines,
    needs: ["table_id"],
    shows: ["key_column", "table_key_column"],
  },
  {
    kind: "apriori",
    title: "Association rules",
    about: "Every rule with enough support and confidence.",
    shows: ["min_support", "min_confidence"],
  },
  { kind: "significant", title: "Significant rules", about: "Rules that chance does not explain.", shows: ["target"] },
  { kind: "top_rules", title: "Top rules", about: "The best few, with no support to guess.", shows: ["k", "by"] },
  { kind: "itemsets", title: "Itemsets", about: "Items that often occur together.", shows: ["min_support", "keep"] },
  { kind: "weka_apriori", title: "Weka's Apriori", about: "From Weka's flags.", suits: isTable, shows: ["options"] },
  { kind: "predict", title: "Predictions", about: "Apply stored rules to this data.", needs: ["ruleset_id"] },
  {
    kind: "evaluate",
    title: "Check for drift",
    about: "See whether stored rules still hold in this data.",
    needs: ["ruleset_id"],
    shows: ["compare_with"],
  },
];

export const suits = (question, dataset) => question.suits?.(dataset) ?? true;

/** A kind that is not listed here still gets a form, under its own name. */
export function questionFor(kind, dataset) {
  const ofKind = [...QUESTIONS, ...OTHER_JOBS].filter((question) => question.kind === kind);
  return ofKind.find((question) => dataset && suits(question, dataset)) ?? ofKind[0] ?? { kind, title: words(kind) };
}

export const MAX_EDITABLE_RULES = 1000;

export const isEditable = ({ kind, classifier, n_rules: nRules }) =>
  kind !== "describe_clusters" &&
  ["scorecard", "significant"].includes(classifier?.method) &&
  nRules <= MAX_EDITABLE_RULES;

/** The name of a job or a rule set, or else the question that it answers. */
export function titleOf({ name, kind, params }) {
  if (name) return name;
  if (kind === "train") return `What predicts ${params.target ?? "the class"}?`;
  if (kind === "refit") return "Edited scorecard";
  if (kind === "findings" && params.target) return `Where does ${params.target} stand out?`;
  return questionFor(kind).title;
}

export const settingsText = (settings) =>
  Object.entries(settings)
    .map(([name, value]) => `${words(name)}: ${valueText(value)}`)
    .join(" · ");

/** The address of the form that made a job or a rule set, filled in as it was. `field` takes the focus. */
export function runAgainHref(spec, source, { changes, field } = {}) {
  // Each kind has its own default way of binning, which the schema does not show. So the way that was used is named.
  const { discretize } = source.params;
  const params = JSON.stringify({ ...changedParams(spec, source), ...(discretize && { discretize }), ...changes });
  if (source.kind === "refit") {
    return href(`rulesets/${source.params.ruleset_id}/edit`, { params, dataset: source.dataset_id });
  }
  return href(`datasets/${source.dataset_id}/ask/${source.kind}`, { params, field });
}

/** The id of the rule set that a job's result has to show. Clusters are worth showing even with no rule. */
export const answerIdOf = (result) => (result?.n_rules > 0 || result?.clusters ? result.ruleset_id : undefined);

export async function startJob(request) {
  const job = await post("jobs", request);
  goTo(`jobs/${job.id}/watch`);
}
