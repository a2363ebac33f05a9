// Answers that are a list of sentences: findings, differences, and the first of any other rules.

import { download } from "../lib/api.js";
import { allOf, counted, number, valueText } from "../lib/format.js";
import { html } from "../lib/preact.js";
import { ruleSentence, unitOf } from "../lib/wording.js";
import { ActionButton, Card } from "../ui/basics.js";
import { shareBar, Statements } from "../ui/charts.js";

const MAX_SENTENCES = 8;

/** As the sentence rounds it. */
const roughly = (count) => (count >= 10 ? Math.round(count) : Number(count.toPrecision(2)));

function findingEntry(finding) {
  const { sentence, count, expected_count: expected, group_count: groupCount } = finding;
  if (groupCount != null) {
    return {
      sentence,
      bars: [shareBar("This group", count / groupCount), shareBar("By chance", expected / groupCount, "faint")],
    };
  }
  // The sentence about a family counts the baskets that have several of its products.
  const counts = finding.several ?? finding;
  const bars = [
    { label: "Together", value: counts.count, text: number(counts.count) },
    {
      label: "By chance",
      value: counts.expected_count,
      text: number(roughly(counts.expected_count)),
      tone: "faint",
    },
  ];
  return { sentence, bars };
}

export function Findings({ ruleset }) {
  const about = ruleset.target
    ? "The green bar is the outcome's rate in the group, and the grey one its rate if the group made no difference."
    : "The green bar counts the baskets that have the products together. The grey one is what chance alone would give.";
  const downloadReport = () => download(`rulesets/${ruleset.id}/export`, { format: "html" });
  return html`
    <${Card} title=${counted(ruleset.findings.length, "finding")} about=${about}>
      <${Statements} entries=${ruleset.findings.map(findingEntry)} />
      <div class="row">
        <${ActionButton} action=${downloadReport}>Download the report<//>
        <small>One page, to print or to mail.</small>
      </div>
    <//>
  `;
}

export function Differences({ ruleset, result }) {
  const { a, b } = ruleset.params;
  const unit = unitOf(ruleset);
  const first = `Group a is ${valueText(a)} (${counted(result.n_rows_a, unit)}).`;
  const second = `Group b is ${b ? valueText(b) : "all the rest"} (${counted(result.n_rows_b, unit)}).`;
  const entries = result.differences.map((difference) => ({
    sentence: difference.sentence,
    note: difference.similar.length > 0 && `Much the same: ${difference.similar.map(allOf).join("; ")}`,
    bars: [shareBar("Group a", difference.share_a), shareBar("Group b", difference.share_b, "opposite")],
  }));
  return html`
    <${Card} title=${counted(entries.length, "difference")} about="${first} ${second} The bars show the share of each.">
      <${Statements} entries=${entries} />
    <//>
  `;
}

export function FirstRules({ ruleset, rules }) {
  const isSequence = ruleset.kind === "sequences";
  const units = `${unitOf(ruleset)}s`;
  const baseline = (rule) =>
    isSequence
      ? shareBar("By chance", rule.expected_count / rule.antecedent_count, "faint")
      : shareBar(`All ${units}`, rule.consequent_count / ruleset.n_rows, "faint");
  const entries = rules.slice(0, MAX_SENTENCES).map((rule) => ({
    sentence: ruleSentence(rule, ruleset),
    bars: [shareBar("By this rule", rule.measures.confidence), baseline(rule)],
  }));
  const about =
    "The green bar is how often the rule is right. The grey one is how often that would be so anyway." +
    (isSequence ? " These rules are not tested for significance, so a small gap may be chance." : "");
  return html`
    <${Card} title="The first rules" about=${about}><${Statements} entries=${entries} /><//>
  `;
}
