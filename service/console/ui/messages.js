// The server's messages, with each parameter named as its form names it. A job's lead to their fields.

import { splitAtFields, withLabels, withoutRequestPaths } from "../lib/advice.js";
import { useLoad } from "../lib/hooks.js";
import { fieldLabels, uploadLabels } from "../lib/parameters.js";
import { html } from "../lib/preact.js";
import { runAgainHref } from "../lib/questions.js";
import { loadSpec } from "../lib/schema.js";
import { Examples } from "./basics.js";

/** Move the focus to a field, and unfold whatever hides it. A part with no field of its own leads to the whole. */
export function focusField(path) {
  const named = (name) => document.querySelector(`form [name="${CSS.escape(name)}"]`);
  const field = named(path) ?? named(path.split(".")[0]);
  if (!field) return;
  field.closest("details")?.setAttribute("open", "");
  const control = field.querySelector("input, select, textarea") ?? field;
  control.focus({ preventScroll: true });
  control.scrollIntoView({ block: "center" });
}

/** Why a form's job was refused. `labels` are those of the fields on the page. */
export function Refusal({ text, kind, labels }) {
  const fieldButton = ({ path, label }) => html`
    <button type="button" class="link" onClick=${() => focusField(path)}>${label}</button>
  `;
  return splitAtFields(withoutRequestPaths(text, kind), labels).map((part) => (part.path ? fieldButton(part) : part));
}

/** A message about a job that has ended, or its rule set. While its data set exists, it can be run again. */
export function JobMessage({ text, source, dataset }) {
  const { value: spec } = useLoad(loadSpec);
  if (!spec) return text;
  const fieldLink = ({ path, label }) =>
    dataset ? html`<a href=${runAgainHref(spec, source, { field: path })}>${label}</a>` : label;
  return splitAtFields(text, fieldLabels(spec, source)).map((part) => (part.path ? fieldLink(part) : part));
}

export const JobWarnings = ({ warnings = [], source, dataset }) =>
  warnings.map(
    ({ detail, examples }) => html`
      <p class="notice">
        <${JobMessage} text=${detail} source=${source} dataset=${dataset} /><${Examples} examples=${examples} />
      </p>
    `,
  );

export function UploadWarnings({ warnings = [] }) {
  const { value: spec } = useLoad(loadSpec);
  const labels = spec ? uploadLabels(spec) : new Map();
  const notice = ({ detail, examples }) => html`
    <p class="notice">${withLabels(detail, labels)}<${Examples} examples=${examples} /></p>
  `;
  return warnings.map(notice);
}
