// Applying a rule set to newer data: to see what has drifted, or to get an answer for every record.

import { DatasetPicker, RulesetPicker } from "../forms/pickers.js";
import { href, setQuery, useQuery } from "../lib/address.js";
import { useLoad } from "../lib/hooks.js";
import { html } from "../lib/preact.js";
import { startJob } from "../lib/questions.js";
import { Entries, jobEntries } from "../pages/lists.js";
import { Card, Form } from "../ui/basics.js";

const MAX_JOBS_SEARCHED = 200;

export function MonitorTab({ ruleset, dataset }) {
  const query = useQuery();
  const datasetId = query.get("dataset") ?? undefined;
  const rivalId = query.get("compare_with") ?? undefined;
  const usedThese = (job) => job.params.ruleset_id === ruleset.id;
  const { value: earlier } = useLoad(() => jobEntries(MAX_JOBS_SEARCHED, { kind: "evaluate" }, usedThese));
  const fitsRules = (other) => (other.layout !== "table") === ruleset.takes_baskets;
  const isRival = (other) => other.classifier && other.target === ruleset.target && other.id !== ruleset.id;
  const evaluate = () =>
    startJob({ kind: "evaluate", dataset_id: datasetId, params: { ruleset_id: ruleset.id, compare_with: rivalId } });
  const predictForm = href(`datasets/${datasetId}/ask/predict`, { params: JSON.stringify({ ruleset_id: ruleset.id }) });
  const about = "Give it newer data, to see how well the rules do there and what has changed since they were found.";
  return html`
    <${Card} title="Do the rules still hold?" about=${about}>
      <${Form} action=${evaluate} submit="Check for drift">
        <${DatasetPicker}
          label="Newer data"
          required
          readOptions=${dataset?.options}
          accepts=${fitsRules}
          value=${datasetId}
          onValue=${(id) => setQuery({ dataset: id })}
        />
        ${
          ruleset.classifier &&
          html`
            <div class="fields">
              <${RulesetPicker}
                label="Another classifier to compare with"
                accepts=${isRival}
                value=${rivalId}
                onValue=${(id) => setQuery({ compare_with: id })}
              />
            </div>
          `
        }
      <//>
      ${
        datasetId &&
        html`
          <p><a href=${predictForm}>Or get an answer for each of its records</a></p>
        `
      }
    <//>
    ${
      earlier?.length > 0 &&
      html`
        <${Card} title="Earlier checks"><${Entries} entries=${earlier} /><//>
      `
    }
  `;
}
