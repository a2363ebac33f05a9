// Rules as a table, and what its measures mean.

import { number, percent, signed } from "../lib/format.js";
import { html } from "../lib/preact.js";
import { labelsOf, measureMeanings, negationOf, pointsOf, pValueText, ruleSentence } from "../lib/wording.js";
import { Definitions } from "../ui/basics.js";
import { numberColumn, Table } from "../ui/table.js";

export function Side({ rule, side }) {
  if (rule[side].length === 0)
    return html`
      <span class="muted">anything</span>
    `;
  const negation = negationOf(rule, side);
  const chip = (label, position) => html`
    <span class="item ${side}" title=${rule[side][position]}>${label}</span>
  `;
  return html`
    ${
      negation &&
      html`
        <b class="not">${negation}</b>
      `
    }${labelsOf(rule, side).map(chip)}
  `;
}

/** With `onExplain`, each rule's number is a button. */
export function RuleTable({ rules, onExplain, ...sorting }) {
  const has = (name) => rules.some((rule) => rule[name] != null);
  const ifStored = (name, title) => has(name) && numberColumn(title, (rule) => number(rule[name]), `-${name}`);
  const rankButton = ({ rank }) => html`
    <button class="link" aria-label="Explain rule ${rank}" onClick=${() => onExplain(rank)}>${number(rank)}</button>
  `;
  const columns = [
    numberColumn("Rule", onExplain ? rankButton : (rule) => number(rule.rank), "rank"),
    {
      title: "If",
      cell: (rule) => html`
        <${Side} rule=${rule} side="antecedent" />
      `,
    },
    {
      title: "Then",
      cell: (rule) => html`
        <${Side} rule=${rule} side="consequent" />
      `,
    },
    has("weights") && numberColumn("Points", (rule) => signed(pointsOf(rule))),
    ifStored("weight", "Weight"),
    numberColumn("Count", (rule) => number(rule.count), "-count"),
    numberColumn("Support", (rule) => percent(rule.measures.support), "-support"),
    numberColumn("Confidence", (rule) => percent(rule.measures.confidence), "-confidence"),
    numberColumn("Lift", (rule) => number(rule.measures.lift), "-lift"),
    ifStored("median_gap_days", "Days between"),
    ifStored("amount", "Amount"),
    ifStored("opportunity", "Opportunity"),
    has("log10_adjusted_p")
      ? numberColumn("Adjusted p", pValueText, "adjusted_p_value")
      : has("log10_p") && numberColumn("p", pValueText, "p_value"),
  ];
  return html`
    <${Table} label="Rules" className="stacked" columns=${columns} rows=${rules} ...${sorting} />
  `;
}

export const RuleMeaning = ({ rule, ruleset }) => html`
  <div class="meaning stack tight">
    <p><b>How to read rule ${number(rule.rank)}.</b> ${ruleSentence(rule, ruleset)}</p>
    <${Definitions} entries=${measureMeanings(rule, ruleset)} />
  </div>
`;
