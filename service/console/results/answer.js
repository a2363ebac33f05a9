// A rule set's first tab: the answer in sentences and pictures, with the table beneath.

import { get } from "../lib/api.js";
import { useLoad } from "../lib/hooks.js";
import { html } from "../lib/preact.js";
import { Card, Loaded } from "../ui/basics.js";
import { JobWarnings } from "../ui/messages.js";
import { Clusters } from "./clusters.js";
import { RecommenderQuality } from "./recommender.js";
import { RuleMeaning, RuleTable } from "./rule-table.js";
import { ClassifierAnswer } from "./scorecard.js";
import { Differences, Findings, FirstRules } from "./statements.js";

const MAX_RULES = 30;
const MAX_TABLE_RULES = 10;

function Summary(props) {
  const { ruleset, result, evaluation } = props;
  if (ruleset.details.clusters)
    return html`
      <${Clusters} ...${props} />
    `;
  if (ruleset.n_rules === 0)
    return html`
      <p class="notice">${result.empty_reason ?? "This rule set has no rules."}</p>
    `;
  if (ruleset.findings)
    return html`
      <${Findings} ...${props} />
    `;
  if (result.differences)
    return html`
      <${Differences} ...${props} />
    `;
  if (ruleset.classifier)
    return html`
      <${ClassifierAnswer} ...${props} />
    `;
  return html`
    ${
      evaluation &&
      html`
        <${RecommenderQuality} evaluation=${evaluation} />
      `
    }
    <${FirstRules} ...${props} />
  `;
}

export function Answer(props) {
  const { ruleset, result, source, dataset } = props;
  const loading = useLoad(() => get(`rulesets/${ruleset.id}/rules`, { limit: MAX_RULES }));
  const show = ({ rules }) => html`
    <${JobWarnings} warnings=${result.warnings} source=${source} dataset=${dataset} />
    <${Summary} ...${props} rules=${rules} />
    ${
      rules.length > 0 &&
      html`
        <${Card} title="The rules behind it">
          <${RuleMeaning} rule=${rules[0]} ruleset=${ruleset} />
          <${RuleTable} rules=${rules.slice(0, MAX_TABLE_RULES)} />
          <p>
            <a href="#/rulesets/${ruleset.id}/rules">
              Filter, sort and download the rules
            </a>
          </p>
        <//>
      `
    }
  `;
  return html`
    <${Loaded} from=${loading}>${show}<//>
  `;
}
