// Rules as lines from their "if" to their "then". A whole side is one node, with its "not" if it has one:
// a line from each item would claim that the item leads to the consequent by itself.

import { html } from "../lib/preact.js";
import { isRarerThanUsual, ruleText, sideText } from "../lib/wording.js";

export const MAX_GRAPH_RULES = 10;

/** Two products may have one label, so nodes are told apart by their items. */
const nodeKey = (rule, side) => JSON.stringify([rule[side], Boolean(rule[`${side}_negated`])]);

function nodesOf(rules, side) {
  const ruleByKey = new Map(rules.map((rule) => [nodeKey(rule, side), rule]));
  const keys = [...ruleByKey.keys()];
  const node = (rule) => {
    const tone = rule[`${side}_negated`] ? "negated" : side;
    return html`
      <div><span class="item ${tone}">${sideText(rule, side)}</span></div>
    `;
  };
  return {
    column: html`
      <div class="nodes ${side}">${[...ruleByKey.values()].map(node)}</div>
    `,
    // The nodes share the column's height equally. This is the middle of one, in percent.
    heightOf: (rule) => (100 * (keys.indexOf(nodeKey(rule, side)) + 0.5)) / keys.length,
  };
}

export function RuleGraph({ rules }) {
  const shown = rules.slice(0, MAX_GRAPH_RULES);
  const antecedents = nodesOf(shown, "antecedent");
  const consequents = nodesOf(shown, "consequent");
  function line(rule) {
    const start = antecedents.heightOf(rule);
    const end = consequents.heightOf(rule);
    return html`
      <path
        d="M0 ${start} C50 ${start} 50 ${end} 100 ${end}"
        class=${isRarerThanUsual(rule) ? "rarer" : null}
        stroke-width=${1 + 5 * rule.measures.confidence}
      />
    `;
  }
  return html`
    <div class="graph" role="img" aria-label=${shown.map(ruleText).join("; ")}>
      ${antecedents.column}
      <div class="lines"><svg viewBox="0 0 100 100" preserveAspectRatio="none">${shown.map(line)}</svg></div>
      ${consequents.column}
    </div>
  `;
}
