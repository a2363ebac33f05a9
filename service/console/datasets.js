// Uploading a file, and seeing how it was read.

import { get, openapi, post, send } from "./api.js";
import { attempt, badge, card, deleteButton, failure, fill, h, heading, link, listing, number, stats, table, warnings, when, words } from "./dom.js";
import { arrange, fields } from "./forms.js";
import { jobForm } from "./job-form.js";
import { jobListing } from "./jobs.js";

const files = new Map(); // by data set, to read one again: the server does not keep the bytes
const MAIN_OPTIONS = ["basket_column", "item_column", "item_separator", "label_column", "quantity_column", "layout"];
const MAX_COLUMNS = 100;

async function waitUntilRead(dataset) {
  while (dataset.state === "reading") dataset = await get(`datasets/${dataset.id}`, { wait: 30 });
  return dataset;
}

// A fix's options are added to those that were sent, so a list is joined to the values that the option has.
function withFix(sent, added) {
  const join = (name, value) => (Array.isArray(value) ? [...new Set([sent[name] ?? [], value].flat())] : value);
  return { ...sent, ...Object.fromEntries(Object.entries(added).map(([name, value]) => [name, join(name, value)])) };
}

function fixButtons(file, sent, fixes, outcome) {
  if (!file || !fixes?.length) return null;
  const button = ({ label, options }) =>
    h("div", h("button", { onclick: attempt(outcome, () => upload(file, withFix(sent, options), outcome)) }, label));
  return h("div.stack", fixes.map(button));
}

// Goes to the new data set, or returns the refusal with its fixes.
async function upload(file, options, outcome) {
  fill(outcome, card(`Reading ${file.name}`, h("progress")));
  const dataset = await waitUntilRead(await post("datasets", file, { name: file.name, ...options }));
  if (dataset.error) {
    await send(`datasets/${dataset.id}`, { method: "DELETE" });
    return [failure(dataset.error.detail), fixButtons(file, options, dataset.error.fixes, outcome)];
  }
  files.set(dataset.id, file);
  location.hash = `#/datasets/${dataset.id}`;
}

async function optionsForm(file, dataset, outcome) {
  const spec = await openapi();
  const parameters = spec.paths["/v1/datasets"].post.parameters.filter((each) => each.in === "query" && each.name !== "wait");
  const properties = Object.fromEntries(parameters.map((each) => [each.name, each.schema]));
  const columns = dataset?.columns.length ? dataset.columns.map((column) => column.name) : undefined;
  const choices = Object.fromEntries(Object.keys(properties).filter((name) => name.endsWith("_column")).map((name) => [name, columns]));
  if (Array.isArray(dataset?.options.basket_column)) {
    // A menu could show only one of the columns.
    properties.basket_column = { type: "array", description: properties.basket_column.description };
    delete choices.basket_column;
  }
  const { nodes, read } = fields(spec, { properties }, dataset?.options, choices);
  const onsubmit = attempt(outcome, () => upload(file, read(), outcome));
  return h("form.stack", { onsubmit }, arrange(nodes, MAIN_OPTIONS), h("div", h("button", "Read it again")));
}

export async function datasetList() {
  const outcome = h("div.outcome");
  const retry = h("div.outcome");
  async function uploadFile(file) {
    if (!file) return;
    fill(retry);
    await attempt(outcome, () => upload(file, {}, outcome))();
    if (outcome.hasChildNodes()) fill(retry, card(`How should ${file.name} be read?`, await optionsForm(file, null, outcome)));
  }
  const highlight = (isOver) => drop.classList.toggle("over", isOver);
  function ondrop(event) {
    highlight(false);
    uploadFile(event.dataTransfer.files[0]);
  }
  function onchange(event) {
    uploadFile(event.target.files[0]);
    event.target.value = ""; // so that the same file can be chosen again
  }
  const drop = h(
    "label.drop",
    { ondragover: () => highlight(true), ondragleave: () => highlight(false), ondrop },
    h("b", "Drop a file here, or choose one"),
    h("span.muted", "Orders, baskets or a table, as CSV, Excel, JSON, Parquet or ARFF. There is no need to clean it first."),
    h("input", { type: "file", onchange }),
  );
  const columns = [
    { title: "Name", cell: (row) => link(`datasets/${row.id}`, row.name ?? row.id) },
    { title: "State", cell: (row) => badge(row.state) },
    { title: "Layout", cell: (row) => row.layout && words(row.layout) },
    { title: "Rows", cell: (row) => number(row.n_rows), isNumber: true },
    { title: "Items", cell: (row) => number(row.n_items), isNumber: true },
    { title: "Uploaded", cell: (row) => when(row.created_at), isNumber: true },
  ];
  return [heading("Data sets"), drop, outcome, retry, card(null, await listing("datasets", columns, "Nothing has been uploaded yet."))];
}

function preview({ layout, columns, preview: rows }) {
  if (layout !== "table") {
    const chips = (items) => [items.slice(0, 20).map((item) => h("span.item", item)), items.length > 20 && "…"];
    return card("The first baskets", table([{ title: "Items", cell: chips }], rows));
  }
  const shown = columns.slice(0, MAX_COLUMNS).map(({ name, type }, position) => ({
    title: name,
    cell: (row) => row[position] ?? h("span.muted", "–"),
    isNumber: type === "numeric",
  }));
  return card("The first rows", h("div.nowrap", table(shown, rows)));
}

function profile({ columns }) {
  const values = ({ min, max, commonest }) =>
    min == null ? commonest.slice(0, 4).map(({ value, count }) => h("span.item", value, h("small", ` ${number(count)}`))) : `${min} to ${max}`;
  const shown = [
    { title: "Column", cell: (column) => h("b", column.name) },
    { title: "Read as", cell: (column) => ({ nominal: "Categories", numeric: "Numbers", date: "Dates" })[column.type] },
    { title: "Distinct", cell: (column) => number(column.n_distinct), isNumber: true },
    { title: "Missing", cell: (column) => number(column.n_missing), isNumber: true },
    { title: "Values", cell: values },
  ];
  const title = columns.length > MAX_COLUMNS ? `The first ${MAX_COLUMNS} columns` : "Columns";
  return columns.length > 0 && card(title, table(shown, columns.slice(0, MAX_COLUMNS)));
}

async function readAgain(dataset) {
  if (!files.has(dataset.id)) return null;
  const outcome = h("div.outcome");
  const isTable = dataset.layout === "table";
  const question = isTable ? "Is each row a line of an order? Name its columns, or read the file another way" : "Read the file another way";
  const open = isTable && dataset.columns.some(({ name }) => /order|invoice|basket|transaction|receipt/i.test(name));
  return card(null, h("details", { open }, h("summary", question), h("div.stack", await optionsForm(files.get(dataset.id), dataset, outcome), outcome)));
}

export async function datasetView(id) {
  const dataset = await waitUntilRead(await get(`datasets/${id}`));
  const outcome = h("div.outcome");
  const remove = deleteButton("datasets", id, "Delete this data set? Its rule sets stay.", outcome);
  const top = [heading(dataset.name ?? id, `${id} · ${when(dataset.created_at)}`, remove), outcome];
  if (dataset.error) return [top, failure(dataset.error.detail)];
  const figures = {
    "read as": words(dataset.layout),
    [dataset.layout === "table" ? "rows" : "baskets"]: dataset.n_rows,
    items: dataset.n_items,
    columns: dataset.columns.length || null,
  };
  const [again, form, jobs] = await Promise.all([readAgain(dataset), jobForm(dataset), jobListing({ dataset_id: id })]);
  const withFixes = (warning) => [warnings([warning]), fixButtons(files.get(id), dataset.options, warning.fixes, outcome)];
  return [top, card(null, stats(figures)), dataset.warnings.map(withFixes), again, preview(dataset), form, profile(dataset), card("Its jobs", jobs)];
}
