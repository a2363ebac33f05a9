// Building blocks. Text only ever becomes a text node or an attribute, never markup.

import { get, send } from "./api.js";

const SVG = new Set(["svg", "g", "line", "circle", "text", "title", "marker", "path"]);
const present = (children) => children.flat(9).filter((child) => child != null && child !== false && child !== "");

// h("p.muted", {title: "..."}, children). The attributes may be left out.
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = SVG.has(tag) ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  node.classList.add(...classes);
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node[name] = value;
    else if (value != null && value !== false) node.setAttribute(name, value === true ? "" : value);
  }
  node.append(...present(children));
  return node;
}

export const fill = (node, ...children) => node.replaceChildren(...present(children));

export function number(value) {
  if (typeof value !== "number") return { Infinity: "∞", "-Infinity": "−∞" }[value] ?? value ?? "–";
  if (value && Math.abs(value) < 1e-4) return value.toExponential(1);
  return value.toLocaleString("en", Math.abs(value) < 100 ? { maximumSignificantDigits: 3 } : { maximumFractionDigits: 0 });
}

export function percent(share) {
  if (typeof share !== "number") return "–";
  // A share that is under one must not be rounded up to 100%.
  const percentage = share < 1 ? Math.min(99.9, 100 * share) : 100 * share;
  return `${number(percentage)}%`;
}

export const words = (name) => name[0].toUpperCase() + name.slice(1).replaceAll("_", " ");
export const when = (time) => new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
export const link = (path, text) => h("a", { href: `#/${path}` }, text);
export const badge = (state) => h(`span.badge.${state}`, state);
export const empty = (...text) => h("div.empty", text);
export const failure = (text) => h("p.notice.error", { role: "alert" }, text);
export const card = (title, ...children) => h("section.card", title && h("h2", title), children);
export const heading = (title, subtitle, ...actions) =>
  h("div.row", h("div.grow", h("h1", title), h("div.muted", subtitle)), actions);
export const field = (label, input, help) => h("label.field", h("span", label), input, help && h("small", help));

export function bar(share) {
  const filled = h("div");
  filled.style.width = percent(share);
  return h("div.bar", filled);
}

export function stats(figures) {
  const known = Object.entries(figures).filter(([, value]) => value != null);
  return h("div.stats", known.map(([label, value]) => h("div", h("b", number(value)), h("span.muted", label))));
}

export const warnings = (list = []) =>
  list.map(({ detail, count, examples }) =>
    h("p.notice", detail, count > 1 && ` (${number(count)})`, examples.length > 0 && h("small", examples.join(" · "))));

// A column is {title, cell(row), isNumber}.
export function table(columns, rows) {
  const kind = (column) => (column.isNumber ? ".number" : "");
  const header = h("tr", columns.map((column) => h(`th${kind(column)}`, { "aria-sort": column.sorted }, column.title)));
  const body = rows.map((row) => h("tr", columns.map((column) => h(`td${kind(column)}`, column.cell(row)))));
  return h("div.scroll", h("table", h("thead", header), h("tbody", body)));
}

// An event handler that shows in `outcome` what the work returns, or why it failed.
export const attempt = (outcome, work) => async (event) => {
  event?.preventDefault();
  const button = event?.submitter ?? event?.currentTarget ?? {};
  button.disabled = true;
  try {
    fill(outcome, await work(event));
  } catch (error) {
    fill(outcome, failure(error.message));
  }
  button.disabled = false;
};

export function deleteButton(resource, id, question, outcome) {
  const remove = async () => {
    if (!confirm(question)) return;
    await send(`${resource}/${id}`, { method: "DELETE" });
    location.hash = `#/${resource}`;
  };
  return h("button", { onclick: attempt(outcome, remove) }, "Delete");
}

// A resource's list, which grows by a page at a time.
export async function listing(resource, columns, whenEmpty, query = {}) {
  const node = h("div.stack");
  const rows = [];
  async function more(cursor) {
    const page = await get(resource, { ...query, limit: 50, cursor });
    rows.push(...page[resource]);
    const outcome = h("div.outcome");
    const next = page.next_cursor && h("div", h("button", { onclick: attempt(outcome, () => more(page.next_cursor)) }, "Show more"));
    fill(node, rows.length ? table(columns, rows) : empty(whenEmpty), next, outcome);
  }
  await more();
  return node;
}
