// Rules in words. Every sentence, table and picture takes a rule's sides from here, so none can lose a "not".

import { allOf, counted, number, percent } from "./format.js";

const BOUND = /^([^=<>{]+)(<=|>=|<|>)(-?\d[\d.e+-]*)$/;
const INTERVAL = /^([^=<>{]+)=\((-inf|-?\d[\d.e+-]*), (?:(-?\d[\d.e+-]*)\]|inf\))$/;
const SIGNS = { "<=": "≤", ">=": "≥" };

/** `age=(30, 45]` becomes "30 < age ≤ 45". Anything but a bound or a bin of numbers or days stays as it is. */
export function readable(item) {
  const bound = item.match(BOUND);
  if (bound) {
    const [, column, sign, value] = bound;
    return `${column} ${SIGNS[sign] ?? sign} ${value}`;
  }
  const interval = item.match(INTERVAL);
  if (!interval) return item;
  const [, column, low, high] = interval;
  if (high === undefined) return `${column} > ${low}`;
  return low === "-inf" ? `${column} ≤ ${high}` : `${low} < ${column} ≤ ${high}`;
}

export const labelsOf = (rule, side) =>
  rule[side].map((item, position) => rule[`${side}_labels`]?.[position] ?? readable(item));

/** A sequence's lift is set against everyone who ever bought the product, so it is often under 1 for a true link. */
export const isRarerThanUsual = (rule) =>
  "median_gap_days" in rule ? rule.count < rule.expected_count : rule.measures.lift < 1;

export function negationOf(rule, side) {
  if (!rule[`${side}_negated`]) return "";
  return rule[side].length > 1 ? "not all of " : "not ";
}

export function sideText(rule, side) {
  if (rule[side].length === 0) return "anything";
  return negationOf(rule, side) + allOf(labelsOf(rule, side));
}

export const ruleText = (rule) => `${sideText(rule, "antecedent")} → ${sideText(rule, "consequent")}`;

/** What the rule set's counts are counts of. */
export function unitOf(ruleset) {
  if (ruleset.kind === "sequences") return "customer";
  return ruleset.takes_baskets ? "basket" : "row";
}

export function ruleSentence(rule, ruleset) {
  const antecedent = sideText(rule, "antecedent");
  const consequent = sideText(rule, "consequent");
  const matching = counted(rule.antecedent_count, unitOf(ruleset));
  const hits = `${number(rule.count)} (${percent(rule.measures.confidence)})`;
  if (ruleset.kind === "sequences") {
    const gap = rule.median_gap_days == null ? "" : `, typically after ${counted(rule.median_gap_days, "day")}`;
    return `Of the ${matching} who bought ${antecedent}, ${hits} later bought ${consequent}${gap}.`;
  }
  if (rule.antecedent.length === 0) return `Of all ${matching}, ${hits} have ${consequent}.`;
  return `Of the ${matching} with ${antecedent}, ${hits} have ${consequent}.`;
}

/** What each measure means, in the rule's own numbers. */
export function measureMeanings(rule, ruleset) {
  const { support, confidence, lift } = rule.measures;
  const units = `${unitOf(ruleset)}s`;
  const count = number(rule.count);
  const usual = percent(rule.consequent_count / ruleset.n_rows);
  const aboutLift =
    ruleset.kind === "sequences"
      ? "Those include earlier purchases, so even a true link can have a lift under 1."
      : "A lift of 1 means no link.";
  const meanings = [
    [
      `Support ${percent(support)}`,
      `How common it is: it holds for ${count} of all ${number(ruleset.n_rows)} ${units} (its count).`,
    ],
    [
      `Confidence ${percent(confidence)}`,
      `How often it is right: in ${count} of the ${number(rule.antecedent_count)} ${units} that meet its “if”.`,
    ],
    [
      `Lift ${number(lift)}`,
      `That ${percent(confidence)} divided by the ${usual} of all ${units} that meet its “then”. ${aboutLift}`,
    ],
  ];
  if ("log10_p" in rule || "log10_adjusted_p" in rule) {
    meanings.push([`p-value ${pValueText(rule)}`, "How easily chance alone would give such counts. Smaller is surer."]);
  }
  if (rule.amount != null) {
    meanings.push([`Amount ${number(rule.amount)}`, `What was paid for its items, in those ${count} ${units}.`]);
  }
  if (rule.opportunity != null) {
    const others = number(rule.antecedent_count - rule.count);
    meanings.push([`Opportunity ${number(rule.opportunity)}`, `An estimate of what the other ${others} could add.`]);
  }
  if (rule.weight != null) {
    meanings.push([`Weight ${number(rule.weight)}`, "What the rule adds to its product's score in a recommendation."]);
  }
  return meanings;
}

/** From the log, since a p-value can be too small for a float. */
export function pValueText(rule) {
  const log = rule.log10_adjusted_p ?? rule.log10_p;
  return log > -300 ? number(10 ** log) : "<1e-300";
}

/** The class that a classifier's rule is about. Its consequent is "column=class", and either may hold an "=". */
export function classOf(rule) {
  const candidates = Object.keys(rule.weights).filter((name) => rule.consequent[0].endsWith(`=${name}`));
  return candidates.sort((a, b) => b.length - a.length)[0];
}

/** What a rule adds for its "then" side, beyond what it adds to the best of the other classes. */
export function pointsOf(rule) {
  const { [classOf(rule)]: own, ...others } = rule.weights;
  const margin = own - Math.max(...Object.values(others));
  return rule.consequent_negated ? -margin : margin;
}
