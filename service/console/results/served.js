// What an app would be answered: a prediction or a list of recommendations, with the reasons.

import { allOf, percent, signed } from "../lib/format.js";
import { html } from "../lib/preact.js";
import { ruleSentence } from "../lib/wording.js";
import { Card } from "../ui/basics.js";
import { Bars, shareBar } from "../ui/charts.js";

const MAX_CLASSES_SHOWN = 8;

const Unknown = ({ names }) =>
  names.length > 0 &&
  html`
    <p class="notice">The data did not have ${allOf(names)}.</p>
  `;

export function Prediction({ prediction, ruleset: { classifier, target } }) {
  const { label, scores, gaps, reasons, unknown } = prediction;
  const bars = Object.entries(scores)
    .sort((a, b) => b[1] - a[1])
    .slice(0, MAX_CLASSES_SHOWN)
    .map(([name, score]) => shareBar(name, score, name === label ? "main" : "faint"));
  const aboutBars = classifier.probabilities
    ? "The bars are probabilities."
    : "The bars are scores, not probabilities.";
  const aboutThreshold =
    classifier.threshold != null &&
    ` “${classifier.positive_class}” is answered from ${percent(classifier.threshold)} on.`;
  const aboutGaps =
    classifier.if_unknown &&
    html`
      <small>A rule that depends on such a value counts as it does on average.</small>
    `;
  const reason = ({ text, points }) => html`<li><b>${signed(points)}</b> ${text}</li>`;
  return html`
    <${Card} title="Prediction">
      <p class="lead">${target ?? "The class"} is <b class="label">${label}</b></p>
      <${Bars} bars=${bars} max=${1} />
      <small>${aboutBars}${aboutThreshold}</small>
      <${Unknown} names=${unknown.map(({ column, value }) => (column ? `${column}=${value}` : value))} />
      ${
        gaps.length > 0 &&
        html`
          <p class="notice">Not known: ${gaps.join(", ")}${aboutGaps}</p>
        `
      }
      ${
        reasons.length > 0 &&
        html`
          <h3>Why</h3>
          <small>
            Points above zero speak for “${classifier.positive_class ?? label}”, and those below zero against it.
          </small>
          <ul class="reasons">
            ${reasons.map(reason)}
          </ul>
        `
      }
      ${
        prediction.default &&
        html`
          <p class="muted">No rule holds, so the default decided: ${prediction.default_basis}</p>
        `
      }
    <//>
  `;
}

export function Recommendations({ result: { items, unknown }, ruleset }) {
  const entry = ({ item, label, rule }) => html`
    <li>
      <b>${label ?? item}</b>
      <small>${rule ? ruleSentence(rule, ruleset) : "A recent best seller."}</small>
    </li>
  `;
  return html`
    <${Card} title="Recommended">
      <${Unknown} names=${unknown} />
      ${
        items.length > 0
          ? html`
              <ol class="reasons">
                ${items.map(entry)}
              </ol>
            `
          : html`
              <p class="muted">No rule has all of its “if” here yet. Add more items.</p>
            `
      }
    <//>
  `;
}
