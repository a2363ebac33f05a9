// Browsing rules: filters, charts and a table, all of the same query.

import { get } from "./api.js";
import { scatter } from "./charts.js";
import { attempt, card, empty, field, fill, h, number, percent, table } from "./dom.js";
import { itemGraph } from "./graph.js";

const PAGE_SIZE = 50;
const MAX_CHARTED_RULES = 1000;

export const itemsOf = (rule, side) => rule[side].map((name, position) => ({ name, label: rule[`${side}_labels`]?.[position] ?? name }));

export function sideOf(rule, side) {
  const chips = itemsOf(rule, side).map(({ name, label }) => h(side === "consequent" ? "span.item.then" : "span.item", { title: name }, label));
  return [rule[`${side}_negated`] && h("b", chips.length > 1 ? "not all of " : "not "), chips.length ? chips : h("span.muted", "always")];
}

// What a rule adds to its class, beyond what it adds to the best of the others.
function weightOf({ weights, consequent }) {
  const classes = Object.keys(weights);
  const matching = classes.filter((name) => consequent[0].endsWith(`=${name}`));
  const ownClass = matching.sort((a, b) => b.length - a.length)[0];
  const otherWeights = classes.filter((name) => name !== ownClass).map((name) => weights[name]);
  const margin = weights[ownClass] - Math.max(...otherWeights);
  return (margin > 0 ? "+" : "") + number(margin);
}

// From the log, since a p-value can be too small for a float.
function pValue(log) {
  return log > -300 ? number(10 ** log) : `${(10 ** (log - Math.floor(log))).toFixed(1)}e${Math.floor(log)}`;
}

// `sort` is what the API calls a column.
export function ruleColumns(example) {
  return [
    { title: "#", sort: "rank", cell: (rule) => h("span.muted", number(rule.rank)), isNumber: true },
    { title: "If", cell: (rule) => sideOf(rule, "antecedent") },
    { title: "Then", cell: (rule) => sideOf(rule, "consequent") },
    example.weights && { title: "Weight", cell: (rule) => h("b", weightOf(rule)), isNumber: true },
    "weight" in example && { title: "Weight", sort: "-weight", cell: (rule) => h("b", number(rule.weight)), isNumber: true },
    { title: "Count", sort: "-count", cell: (rule) => number(rule.count), isNumber: true },
    { title: "Support", sort: "-support", cell: (rule) => percent(rule.measures.support), isNumber: true },
    { title: "Confidence", sort: "-confidence", cell: (rule) => percent(rule.measures.confidence), isNumber: true },
    { title: "Lift", sort: "-lift", cell: (rule) => number(rule.measures.lift), isNumber: true },
    "log10_adjusted_p" in example
      ? { title: "Adjusted p", sort: "adjusted_p_value", cell: (rule) => pValue(rule.log10_adjusted_p), isNumber: true }
      : "log10_p" in example && { title: "p", sort: "p_value", cell: (rule) => pValue(rule.log10_p), isNumber: true },
  ].filter(Boolean);
}

async function toChart(path, query, { rules, total }) {
  if (total <= MAX_CHARTED_RULES) return [rules, `All ${number(total)} rules. Point at one to read it.`];
  const sample = await get(path, { ...query, sort: null, sample: true });
  return [sample.rules, `An even sample of ${number(MAX_CHARTED_RULES)} of the ${number(total)} rules. Point at one to read it.`];
}

export async function rulesView(ruleset) {
  const path = `rulesets/${ruleset.id}/rules`;
  const results = h("div.stack");
  const suggestions = h("datalist", { id: "items" });
  const text = () => h("input", { type: "search", list: "items", placeholder: "any" });
  const minimum = () => h("input", { type: "number", step: "any", min: 0 });
  const inputs = { item: text(), antecedent: text(), consequent: text(), min_count: minimum(), min_confidence: minimum(), min_lift: minimum() };
  const labels = ["Item, on either side", "In “If”", "In “Then”", "Least count", "Least confidence, %", "Least lift"];
  let sort = "rank";
  let latestContent;

  function filterBy(item) {
    inputs.item.value = item;
    refresh();
  }

  function sortable(column) {
    if (!column.sort) return column;
    const isCurrent = sort.replace("-", "") === column.sort.replace("-", "");
    const onclick = () => {
      const reversed = sort.startsWith("-") ? sort.slice(1) : `-${sort}`;
      sort = isCurrent ? reversed : column.sort;
      refresh();
    };
    const sorted = isCurrent && (sort.startsWith("-") ? "descending" : "ascending");
    return { ...column, sorted, title: h("button.plain", { onclick }, column.title, sorted && (sorted === "descending" ? " ↓" : " ↑")) };
  }

  function pagedTable(query, page) {
    const node = h("div.stack");
    const outcome = h("div.outcome");
    const rules = [...page.rules];
    async function show(count) {
      if (count > rules.length && page.next_cursor) {
        page = await get(path, { ...query, cursor: page.next_cursor });
        rules.push(...page.rules);
      }
      const more = count < page.total && h("button", { onclick: attempt(outcome, () => show(count + PAGE_SIZE)) }, "Show more");
      const shown = h("span.muted", `${number(Math.min(count, page.total))} of ${number(page.total)} rules`);
      fill(node, table(ruleColumns(rules[0]).map(sortable), rules.slice(0, count)), h("div.row", more, shown), outcome);
    }
    show(PAGE_SIZE);
    return card(null, node);
  }

  async function load() {
    const query = { ...Object.fromEntries(Object.entries(inputs).map(([name, input]) => [name, input.value])), sort, limit: MAX_CHARTED_RULES };
    query.min_confidence &&= `${query.min_confidence}e-2`; // in decimal, so that the bound stays exact
    const page = await get(path, query);
    if (!page.total) return card(null, empty("No rule passes these filters. An item must be spelled in full; a column's name stands for all its items."));
    const items = new Map(page.rules.flatMap((rule) => [...itemsOf(rule, "antecedent"), ...itemsOf(rule, "consequent")]).map(({ name, label }) => [name, label]));
    if (!suggestions.hasChildNodes()) fill(suggestions, [...items].map(([name, label]) => h("option", { value: name }, label)));
    const [charted, caption] = await toChart(path, query, page);
    const charts = h("div.halves", card("Support, confidence and lift", scatter(charted), h("small", caption)), card("Item graph", itemGraph(page.rules, filterBy)));
    return ruleset.classifier ? [pagedTable(query, page), charts] : [charts, pagedTable(query, page)];
  }

  async function refresh(event) {
    event?.preventDefault();
    const content = h("div.stack");
    latestContent = content;
    results.classList.add("busy");
    await attempt(content, load)();
    if (content !== latestContent) return;
    fill(results, content);
    results.classList.remove("busy");
  }

  await refresh();
  const filters = Object.values(inputs).map((input, position) => field(labels[position], input));
  return [card(null, h("form.fields.narrow", { onchange: refresh, onsubmit: refresh }, filters, h("button", { hidden: true }), suggestions)), results];
}
