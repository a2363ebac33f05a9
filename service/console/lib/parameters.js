// What the forms call an upload's options and a job's parameters. The server's messages are put in the same words.

import { words } from "./format.js";
import { jobKinds, paramsSchema, requestSchema, resolve, uploadSchema } from "./schema.js";

export const MAIN_UPLOAD_OPTIONS = {
  layout: "Shape of the file",
  basket_column: "Column of orders",
  item_column: "Column of products",
  label_column: "Column of descriptions",
  quantity_column: "Column of quantities",
  item_separator: "Mark between a cell's items",
};

const LABELS = {
  target: "Column of the outcome",
  folds: "Tests on held-out rows",
  customer_column: "Column of customers",
  time_column: "Column of times",
  price_column: "Column of prices",
  ruleset_id: "Rule set",
  table_id: "Table of products",
  dataset_ids: "Newer data",
};

const LABELS_BY_KIND = new Map([
  ["train", { target: "Column to predict" }],
  ["compare", { a: "Group a", b: "Group b" }],
  ["describe_clusters", { k: "Number of groups", compare_with: "Known classes, if any" }],
]);

/** Return a Map from the path of each field of a job's form, such as options.max_rules, to its label. */
export function fieldLabels(spec, { kind, params }) {
  const labels = new Map();
  if (!jobKinds(spec).includes(kind)) return labels;
  const plainLabels = { ...LABELS, ...LABELS_BY_KIND.get(kind) };
  const { limits } = requestSchema(spec, kind).properties;
  for (const [name, schema] of Object.entries({ ...paramsSchema(spec, kind, params).properties, limits })) {
    labels.set(name, plainLabels[name] ?? words(name));
    for (const inner of Object.keys(resolve(spec, schema).properties ?? {})) {
      labels.set(`${name}.${inner}`, words(inner));
    }
  }
  return labels;
}

/** The same for the messages about an upload, which may also advise a job's parameter. */
export function uploadLabels(spec) {
  const ofJobs = jobKinds(spec).flatMap((kind) => [...fieldLabels(spec, { kind, params: {} })]);
  const options = Object.keys(uploadSchema(spec).properties);
  return new Map([...ofJobs, ...options.map((name) => [name, MAIN_UPLOAD_OPTIONS[name] ?? words(name)])]);
}
