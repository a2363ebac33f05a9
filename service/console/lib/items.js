// The items that a user can choose from, by code or by name.

import { getEntries } from "./api.js";
import { labelsOf } from "./wording.js";

const MAX_ITEMS = 50_000;
const MAX_RULES_SEARCHED = 5000;

async function itemsInRules(ruleset) {
  const rules = await getEntries(`rulesets/${ruleset.id}/rules`, {
    query: { sort: "-count" },
    max: MAX_RULES_SEARCHED,
  });
  const labels = new Map();
  for (const rule of rules) {
    for (const side of ["antecedent", "consequent"]) {
      labelsOf(rule, side).forEach((label, position) => labels.set(rule[side][position], label));
    }
  }
  return [...labels].map(([item, label]) => ({ item, label }));
}

export async function loadProducts(dataset) {
  const items = await getEntries(`datasets/${dataset.id}/items`, { max: MAX_ITEMS });
  return items.map(({ item, label }) => ({ item, label: label ?? item }));
}

/** Return a list of {item, label}, commonest first. The data set has every product, but it may have been deleted. */
export async function loadItems(ruleset, dataset) {
  const hasItsProducts = dataset && ruleset.takes_baskets && ruleset.levels.length === 0;
  return hasItsProducts ? loadProducts(dataset) : itemsInRules(ruleset);
}

export const labelOf = (items, item) => items.find((each) => each.item === item)?.label ?? item;

const folded = (text) =>
  text
    .normalize("NFD")
    .replace(/\p{Mark}/gu, "")
    .toLowerCase();

/** Whether the text holds every word of the search, in any order, case and accents. */
export function matches(text, search) {
  const foldedText = folded(text);
  return folded(search)
    .split(" ")
    .every((word) => foldedText.includes(word));
}
