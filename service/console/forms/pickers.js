// Choosing a stored data set or rule set.

import { getEntries } from "../lib/api.js";
import { counted, when } from "../lib/format.js";
import { useAction, useLoad } from "../lib/hooks.js";
import { html } from "../lib/preact.js";
import { titleOf } from "../lib/questions.js";
import { upload, waitUntilRead } from "../lib/uploads.js";
import { Failure, Waiting } from "../ui/basics.js";
import { FileButton, Select } from "../ui/inputs.js";
import { UploadWarnings } from "../ui/messages.js";

/** A new file is read with `readOptions`, such as those of the data set that it will be added to. */
export function DatasetPicker({ readOptions, accepts = () => true, onValue, value, ...select }) {
  const datasets = useLoad(() => getEntries("datasets"));
  const chosen = useLoad(async () => (value ? waitUntilRead(encodeURIComponent(value)) : null), [value]);
  const uploading = useAction(async (file) => {
    const { id } = await upload(file, readOptions);
    await waitUntilRead(id);
    datasets.reload();
    onValue(id);
  });
  const choices = (datasets.value ?? [])
    .filter((dataset) => dataset.id === value || (dataset.state === "ready" && accepts(dataset)))
    .map((dataset) => [dataset.id, `${dataset.name ?? dataset.id}, ${when(dataset.created_at)}`]);
  const refusal = chosen.value?.error;
  return html`
    <div class="stack tight wide">
      <div class="row bottom">
        <${Select} ...${select} choices=${choices} blank="Choose…" value=${value} onValue=${onValue} help=${null} />
        <${FileButton} onFile=${uploading.run}>Upload a file<//>
      </div>
      ${
        uploading.isBusy &&
        html`
          <${Waiting}>Reading the file…<//>
        `
      }
      <${Failure} error=${uploading.error ?? datasets.error} />
      ${
        refusal &&
        html`
          <p class="notice error" role="alert">
            ${refusal.detail} <a href="#/datasets/${value}">Read it another way</a>
          </p>
        `
      }
      <${UploadWarnings} warnings=${chosen.value?.warnings} />
    </div>
  `;
}

export function RulesetPicker({ accepts, ...select }) {
  const rulesets = useLoad(() => getEntries("rulesets"));
  const describe = (ruleset) => `${titleOf(ruleset)} ${counted(ruleset.n_rules, "rule")}, ${when(ruleset.created_at)}`;
  const choices = (rulesets.value ?? []).filter(accepts).map((ruleset) => [ruleset.id, describe(ruleset)]);
  return html`
    <${Select} ...${select} choices=${choices} blank=${select.required ? "Choose…" : "None"} />
  `;
}
