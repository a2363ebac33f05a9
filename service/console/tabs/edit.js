// Correcting a scorecard. The edits are the parameters of a `refit` job, which makes a new rule set.

import { DatasetPicker } from "../forms/pickers.js";
import { ThresholdField } from "../forms/threshold.js";
import { setQuery, useFormInAddress, useQuery } from "../lib/address.js";
import { getEntries } from "../lib/api.js";
import { signed } from "../lib/format.js";
import { useLoad } from "../lib/hooks.js";
import { html } from "../lib/preact.js";
import { MAX_EDITABLE_RULES, startJob } from "../lib/questions.js";
import { withValue } from "../lib/schema.js";
import { pointsOf, sideText } from "../lib/wording.js";
import { Card, Form, Loaded } from "../ui/basics.js";
import { Input, Select } from "../ui/inputs.js";

function ExistingRule({ rule, params, onParams }) {
  const { rank } = rule;
  const { drop = [], change = [] } = params;
  const isDropped = drop.includes(rank);
  const otherChanges = change.filter((each) => each.rank !== rank);
  const conditions = change.find((each) => each.rank === rank)?.antecedent ?? rule.antecedent;
  function toggleDrop() {
    const dropped = isDropped ? drop.filter((each) => each !== rank) : [...drop, rank];
    onParams(withValue(withValue(params, "drop", dropped), "change", otherChanges));
  }
  function setConditions(antecedent = []) {
    const isAsBefore = antecedent.join("\n") === rule.antecedent.join("\n");
    onParams(withValue(params, "change", isAsBefore ? otherChanges : [...otherChanges, { rank, antecedent }]));
  }
  return html`
    <li class=${isDropped ? "dropped" : null}>
      <${Input}
        label="Rule ${rank}: if"
        as="lines"
        rows=${Math.max(conditions.length, 1)}
        required
        disabled=${isDropped}
        value=${conditions}
        onValue=${setConditions}
      />
      <span>then ${sideText(rule, "consequent")} <b>${signed(pointsOf(rule))}</b></span>
      <label>
        <input type="checkbox" aria-label="Drop rule ${rank}" checked=${isDropped} onChange=${toggleDrop} /> Drop
      </label>
    </li>
  `;
}

function AddedRules({ classes, added, onAdded }) {
  function row(rule, position) {
    const set = (name) => (value) => onAdded(added.with(position, withValue(rule, name, value)));
    return html`
      <li>
        <${Input}
          label="New rule ${position + 1}: if"
          as="lines"
          required
          value=${rule.antecedent}
          onValue=${set("antecedent")}
        />
        <${Select}
          label="then"
          choices=${classes}
          blank="The likeliest class"
          value=${rule.consequent}
          onValue=${set("consequent")}
        />
        <button type="button" onClick=${() => onAdded(added.toSpliced(position, 1))}>Remove</button>
      </li>
    `;
  }
  return html`
    ${
      added.length > 0 &&
      html`
        <ul class="edits">
          ${added.map(row)}
        </ul>
      `
    }
    <div><button type="button" onClick=${() => onAdded([...added, {}])}>Add a rule</button></div>
  `;
}

export function EditTab({ ruleset, dataset }) {
  const loading = useLoad(() => getEntries(`rulesets/${ruleset.id}/rules`, { max: MAX_EDITABLE_RULES }));
  const [params, setParams] = useFormInAddress("params");
  const datasetId = useQuery().get("dataset") ?? dataset?.id;
  const set = (name) => (value) => setParams(withValue(params, name, value));
  const refit = () => startJob({ kind: "refit", dataset_id: datasetId, params: { ...params, ruleset_id: ruleset.id } });
  const about =
    "Drop, change or add rules, and all the points are fitted again. " +
    "That makes a new rule set, and this one stays as it is. " +
    "Write one condition on each line, such as age>=25 or job in {clerk, cook}.";
  const show = (rules) => html`
    <${Form} action=${refit} submit="Fit the points again">
      <ul class="edits">
        ${rules.map(
          (rule) => html`
            <${ExistingRule} rule=${rule} params=${params} onParams=${setParams} />
          `,
        )}
      </ul>
      <${AddedRules} classes=${ruleset.classes} added=${params.add ?? []} onAdded=${set("add")} />
      ${
        ruleset.classes.length === 2 &&
        html`
          <${ThresholdField} blank="As before" value=${params.threshold} onValue=${set("threshold")} />
        `
      }
      <${DatasetPicker}
        label="Data to fit them to"
        required
        readOptions=${dataset?.options}
        value=${datasetId}
        onValue=${(id) => setQuery({ dataset: id })}
      />
    <//>
  `;
  return html`
    <${Card} title="Correct the scorecard" about=${about}><${Loaded} from=${loading}>${show}<//><//>
  `;
}
