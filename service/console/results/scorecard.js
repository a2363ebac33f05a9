// A classifier's answer: how good it is, its threshold, its rules with their points, and what an edit changed.

import { allOf, counted, number, percent, signed, words } from "../lib/format.js";
import { useLoad } from "../lib/hooks.js";
import { html } from "../lib/preact.js";
import { isEditable, runAgainHref } from "../lib/questions.js";
import { loadSpec } from "../lib/schema.js";
import { classOf, pointsOf, readable, sideText, unitOf } from "../lib/wording.js";
import { Card } from "../ui/basics.js";
import { Statements } from "../ui/charts.js";
import { numberColumn, Table } from "../ui/table.js";
import { Accuracy, Threshold } from "./evaluation.js";
import { FirstRules } from "./statements.js";

function Points({ ruleset, rules }) {
  const positiveClass = ruleset.classifier.positive_class;
  function entry(rule) {
    const points = pointsOf(rule);
    const matching = counted(rule.antecedent_count, unitOf(ruleset));
    const tone = classOf(rule) === positiveClass ? "opposite" : "main";
    return {
      sentence: html`
        <b>If ${sideText(rule, "antecedent")}</b>
      `,
      note: `Of these ${matching}, ${percent(rule.measures.confidence)} have ${sideText(rule, "consequent")}.`,
      bars: [{ label: `For ${classOf(rule)}`, value: Math.max(points, 0), text: signed(points), tone }],
    };
  }
  const firstPoints = pointsOf(rules[0]);
  const about =
    "Each rule that holds for a row adds its points for a class. " +
    `The first rule's ${number(firstPoints)} points ` +
    `multiply the odds of ${sideText(rules[0], "consequent")} by ${number(Math.exp(firstPoints))}.`;
  return html`
    <${Card} title="The scorecard" about=${about}>
      <${Statements} entries=${rules.map(entry)} />
      ${
        rules.length < ruleset.n_rules &&
        html`
          <small>These are the first ${rules.length} of ${counted(ruleset.n_rules, "rule")}.</small>
        `
      }
    <//>
  `;
}

function Changes({ changes, result: { before, after, comparison } }) {
  const conditions = (version) => `${allOf(version.antecedent.map(readable))} → ${version.consequent}`;
  const columns = [
    { title: "Edit", cell: (change) => words(change.edit) },
    { title: "Rule", cell: (change) => conditions(change.after ?? change.before) },
    numberColumn("Points before", (change) => number(change.before?.weight)),
    numberColumn("Points after", (change) => number(change.after?.weight)),
  ];
  const effect =
    before &&
    `Accuracy went from ${percent(before.accuracy)} to ${percent(after.accuracy)}, ` +
      `and ROC AUC from ${number(before.roc_auc)} to ${number(after.roc_auc)}.`;
  return html`
    <${Card} title="What the edit changed">
      ${
        effect &&
        html`
          <p class="lead">${effect}</p>
          <p class="muted">${comparison}</p>
        `
      }
      <${Table} label="Changes" columns=${columns} rows=${changes} />
    <//>
  `;
}

export function ClassifierAnswer({ ruleset, source, dataset, rules, result, evaluation }) {
  const { classifier, details } = ruleset;
  const { value: spec } = useLoad(loadSpec);
  const canValidate = spec && dataset && evaluation?.basis === "training_rows";
  const validateLink =
    canValidate &&
    html`<p><a href=${runAgainHref(spec, source, { changes: { folds: 5 } })}>Test it five times on held-out rows</a></p>`;
  const editLink =
    isEditable(ruleset) && html`<p><a href="#/rulesets/${ruleset.id}/edit">Set another threshold</a></p>`;
  const hasPoints = classifier.procedure === "sum" && classifier.probabilities;
  return html`
    ${
      details.changes &&
      html`
        <${Changes} changes=${details.changes} result=${result} />
      `
    }
    <div class="halves">
      ${evaluation && html`<${Accuracy} evaluation=${evaluation}>${validateLink}<//>`}
      <${Threshold} classifier=${classifier} evaluation=${evaluation}>${editLink}<//>
    </div>
    <${hasPoints ? Points : FirstRules} ruleset=${ruleset} rules=${rules} />
  `;
}
