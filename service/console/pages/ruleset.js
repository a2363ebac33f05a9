// A rule set, with a tab for each thing that one can do with it.

import { get, getIfAny } from "../lib/api.js";
import { counted, when } from "../lib/format.js";
import { useLoad } from "../lib/hooks.js";
import { html } from "../lib/preact.js";
import { isEditable, runAgainHref, titleOf } from "../lib/questions.js";
import { loadSpec } from "../lib/schema.js";
import { unitOf } from "../lib/wording.js";
import { Answer } from "../results/answer.js";
import { Evaluation } from "../results/evaluation.js";
import { AppTab } from "../tabs/app.js";
import { EditTab } from "../tabs/edit.js";
import { MonitorTab } from "../tabs/monitor.js";
import { RulesTab } from "../tabs/rules.js";
import { TryTab } from "../tabs/try.js";
import { DatasetLink, Loaded, PageHeading } from "../ui/basics.js";
import { Manage } from "../ui/manage.js";

const QualityTab = ({ evaluation }) => html`
  <${Evaluation} evaluation=${evaluation} />
`;

async function loadRuleset(idOrAlias) {
  const ruleset = await get(`rulesets/${idOrAlias}`);
  const [job, dataset] = await Promise.all([
    getIfAny("jobs", ruleset.job_id),
    getIfAny("datasets", ruleset.dataset_id),
  ]);
  const result = job?.result ?? {};
  const evaluation = ruleset.evaluation ?? result.evaluation; // in format 1, only the job has it
  // A rule set's parameters include what its job chose while it ran, so the job's own are the ones to run again.
  return { ruleset, dataset, result, evaluation, source: job ?? ruleset };
}

function tabsFor({ ruleset, evaluation }) {
  const tabs = [
    { name: "answer", title: "Answer", Tab: Answer },
    { name: "rules", title: "Rules", Tab: RulesTab },
    evaluation && { name: "quality", title: "Quality", Tab: QualityTab },
    { name: "try", title: ruleset.takes_baskets ? "Try a cart" : "Try a row", Tab: TryTab },
    isEditable(ruleset) && { name: "edit", title: "Edit", Tab: EditTab },
    { name: "monitor", title: "New data", Tab: MonitorTab },
    { name: "app", title: "Use in an app", Tab: AppTab },
  ];
  return tabs.filter(Boolean);
}

function Ruleset({ loaded, tabName, reload }) {
  const { ruleset, dataset, source } = loaded;
  const { value: spec } = useLoad(loadSpec);
  const tabs = tabsFor(loaded);
  const current = tabs.find(({ name }) => name === tabName) ?? tabs[0];
  const tabLink = (tab) => html`
    <a href="#/rulesets/${ruleset.id}/${tab.name}" aria-current=${tab === current ? "page" : null}>${tab.title}</a>
  `;
  const subtitle = [
    `${counted(ruleset.n_rules, "rule")} from ${counted(ruleset.n_rows, unitOf(ruleset))}`,
    dataset && html` of <${DatasetLink} dataset=${dataset} />`,
    ` · ${when(ruleset.created_at)}`,
  ];
  return html`
    <${PageHeading} title=${titleOf(ruleset)} subtitle=${subtitle}>
      ${
        dataset &&
        spec &&
        html`
          <a class="button" href=${runAgainHref(spec, source)}>Run again with changes</a>
        `
      }
      <${Manage} resource="rulesets" entry=${ruleset} onRenamed=${reload} />
    <//>
    <nav class="tabs" aria-label="This rule set">${tabs.map(tabLink)}</nav>
    <${current.Tab} ...${loaded} />
  `;
}

export function RulesetPage({ id, rest: [tabName] }) {
  const loading = useLoad(() => loadRuleset(id));
  const show = (loaded) => html`
    <${Ruleset} loaded=${loaded} tabName=${tabName} reload=${loading.reload} />
  `;
  return html`
    <${Loaded} from=${loading}>${show}<//>
  `;
}
