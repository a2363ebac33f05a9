// Trying a cart or a row, and seeing the rules behind the answer.

import { get, post } from "./api.js";
import { attempt, bar, card, empty, field, fill, h, number, percent, table } from "./dom.js";
import { itemsOf, ruleColumns, sideOf } from "./rules.js";

const unknownNotice = (names) => names.length > 0 && h("p.notice", `Not in the data that was mined: ${names.join(", ")}`);

function gapsNotice(gaps, { if_unknown: shares }) {
  const effect = "A rule that depends on such a value counts as it does on average.";
  return gaps.length > 0 && h("p.notice", { id: "gaps" }, `Not known: ${gaps.join(", ")}`, shares && h("small", effect));
}

function reasonsCard(reasons) {
  const columns = [
    { title: "Rule", cell: ({ rank }) => rank, isNumber: true },
    { title: "Reason", cell: ({ text }) => text },
    { title: "Points", cell: ({ points }) => number(points), isNumber: true },
  ];
  return reasons.length > 0 && card("Why", h("div", { id: "reasons" }, table(columns, reasons)));
}

function predictionView({ label, scores, rules, gaps, reasons, default_basis: basis, unknown: unknownItems }, ruleset) {
  const columns = [
    { title: "Class", cell: ([name]) => name },
    { title: "", cell: ([, score]) => bar(score) },
    { title: ruleset.classifier.probabilities ? "Probability" : "Score", cell: ([, score]) => percent(score), isNumber: true },
  ];
  const { threshold, positive_class: positive } = ruleset.classifier;
  const thresholdNote = threshold != null && h("small", `${positive} is answered from ${percent(threshold)} on.`);
  return [
    unknownNotice(unknownItems.map(({ column, value }) => (column ? `${column}=${value}` : value))),
    gapsNotice(gaps, ruleset.classifier),
    card(["Prediction: ", h("span.item.then", { id: "label" }, label)], table(columns, Object.entries(scores).sort((a, b) => b[1] - a[1])), thresholdNote),
    reasonsCard(reasons),
    card("The rules that counted", rules.length ? table(ruleColumns(rules[0]), rules.slice(0, 50)) : empty(`No rule fired, so the default decided: ${basis}`)),
  ];
}

function recommendationsView({ items, unknown: unknownItems }) {
  const columns = [
    { title: "Recommended", cell: ({ item, label }) => h("span.item.then", { title: item }, label ?? item) },
    { title: "Because of", cell: ({ rule, rules = [rule] }) => (rule ? rules.map((reason) => sideOf(reason, "antecedent")) : "A recent best seller") },
    { title: "Seen in", cell: ({ rule }) => rule && `${number(rule.count)} of ${number(rule.antecedent_count)}`, isNumber: true },
    { title: "Confidence", cell: ({ rule }) => rule && percent(rule.measures.confidence), isNumber: true },
    { title: "Lift", cell: ({ rule }) => rule && number(rule.measures.lift), isNumber: true },
  ];
  return [unknownNotice(unknownItems), card(null, items.length ? table(columns, items) : empty("No rule has its whole “If” side here. Add more items."))];
}

function cartForm(ruleset, rules, items, answer) {
  const cart = new Set(rules[0]?.antecedent);
  const labels = new Map(items.map(({ name, label }) => [name, label]));
  const chips = h("div");
  const input = h("input.grow", { list: "items", "aria-label": "Item", placeholder: "Type an item", required: true });
  function update() {
    const chip = (item) => h("button.item", { type: "button", title: "Remove", onclick: () => remove(item) }, labels.get(item) ?? item, " ×");
    fill(chips, [...cart].map(chip));
    return answer({ baskets: [[...cart]] });
  }
  function remove(item) {
    cart.delete(item);
    update();
  }
  function onsubmit(event) {
    event.preventDefault();
    cart.add(input.value.trim());
    input.value = "";
    update();
  }
  update();
  const choices = h("datalist", { id: "items" }, [...labels].map(([name, label]) => h("option", { value: name }, label)));
  return card(ruleset.takes_baskets ? "The cart" : "What is known of the row", h("form.stack", { onsubmit }, chips, h("div.row", input, h("button.primary", "Add")), choices));
}

// The values that a condition such as `job=clerk` or `job in {clerk, "driver, heavy"}` names for a column.
function valuesIn(condition, column) {
  const setStart = `${column} in {`;
  if (condition.startsWith(setStart)) {
    const members = condition.slice(setStart.length, -1).matchAll(/"((?:[^"]|"")*)"|[^, ][^,]*/g);
    return [...members].map(([plain, quoted]) => quoted?.replaceAll('""', '"') ?? plain);
  }
  const namesValue = condition.startsWith(`${column}=`) && !condition.startsWith(`${column}=(`);
  return namesValue ? [condition.slice(column.length + 1)] : [];
}

function rowForm(ruleset, dataset, items, answer) {
  const inputs = ruleset.columns.map((name, number) => {
    const position = dataset?.columns.findIndex((column) => column.name === name);
    const column = dataset?.columns[position];
    const inRules = items.flatMap((item) => valuesIn(item.name, name));
    const values = new Set([...(column?.type === "nominal" ? column.commonest.map(({ value }) => value) : []), ...inRules]);
    const input = h("input", { list: `values-${number}`, value: dataset?.preview[0][position], placeholder: "not known" });
    const choices = h("datalist", { id: `values-${number}` }, [...values].map((value) => h("option", { value })));
    return { name, input, node: field(name, [input, choices], column?.min != null && `${column.min} to ${column.max}`) };
  });
  function update(event) {
    event?.preventDefault();
    answer({ rows: [Object.fromEntries(inputs.map(({ name, input }) => [name, input.value || null]))] });
  }
  update();
  return card("The row", h("form.stack", { onsubmit: update, onchange: update }, h("div.fields", inputs.map(({ node }) => node)), h("div", h("button.primary", "Predict"))));
}

export async function trialView(ruleset, dataset) {
  const path = `rulesets/${ruleset.id}`;
  const { rules } = await get(`${path}/rules`, { limit: 1000, sort: "-count" });
  const items = rules.flatMap((rule) => itemsOf(rule, "antecedent"));
  const results = h("div");
  let latestContent;
  async function answer(body) {
    const content = h("div.stack");
    latestContent = content;
    await attempt(content, async () =>
      ruleset.classifier
        ? predictionView((await post(`${path}/predict`, body)).predictions[0], ruleset)
        : recommendationsView((await post(`${path}/recommend`, { ...body, limit: 10 })).results[0]))();
    if (content === latestContent) fill(results, content);
  }
  return [ruleset.classifier && !ruleset.takes_baskets ? rowForm(ruleset, dataset, items, answer) : cartForm(ruleset, rules, items, answer), results];
}
