// Labelled form controls. Each takes a `value`, and calls `onValue` with the new one, which is undefined when blank.

import { html, useId, useRef, useState } from "../lib/preact.js";

/** The child is called with the attributes that tie a control to its label and help. */
export function Field({ label, help, children: control }) {
  const id = useId();
  const helpId = help ? `${id}-help` : null;
  return html`
    <div class="field">
      <label for=${id}>${label}</label>
      ${control({ id, "aria-describedby": helpId })}
      ${
        help &&
        html`
          <small id=${helpId}>${help}</small>
        `
      }
    </div>
  `;
}

/** Several controls under one label. */
export const Fieldset = ({ name, label, help, children }) => html`
  <fieldset name=${name}>
    <legend>${label}</legend>
    ${help && html`<small>${help}</small>`} ${children}
  </fieldset>
`;

function parseJson(text) {
  try {
    return JSON.parse(text);
  } catch {
    return text; // the server then says what it expected
  }
}

// How each type of value is typed in.
const TYPES = {
  text: { tag: "input", parse: String, format: String },
  number: { tag: "input", parse: Number, format: String, attributes: { type: "number", step: "any" } },
  // The exponent moves the point in decimal, so that 7% is exactly 0.07.
  percent: {
    tag: "input",
    parse: (text) => Number(`${Number(text).toFixed(12)}e-2`),
    format: (share) => String(Number((share * 100).toPrecision(12))),
    attributes: { type: "number", step: "any", min: 0, max: 100 },
  },
  lines: {
    tag: "textarea",
    parse: (text) => text.split("\n").filter(Boolean),
    format: (values) => [values].flat().join("\n"),
    attributes: { rows: 2, placeholder: "One on each line" },
  },
  json: { tag: "textarea", parse: parseJson, format: JSON.stringify, attributes: { rows: 2, placeholder: "JSON" } },
};

export function Input({ label, help, as = "text", value, onValue, ...attributes }) {
  const { tag, parse, format, attributes: ofType } = TYPES[as];
  // While the user types, their own text stays: "0.0" must not turn into "0" on the way to "0.05".
  const [draft, setDraft] = useState(null);
  function onInput({ target }) {
    setDraft(target.value);
    onValue(target.value === "" ? undefined : parse(target.value));
  }
  const text = draft ?? (value == null ? "" : format(value));
  const control = (ids) => html`
    <${tag} ...${ids} ...${ofType} ...${attributes} value=${text} onInput=${onInput} onBlur=${() => setDraft(null)} />
  `;
  return html`
    <${Field} label=${label} help=${help}>${control}<//>
  `;
}

/** A choice is a value, or [value, text]. `blank` is the text for no choice, or null if there must be one. */
export function Select({ label, help, choices, blank = "", value, onValue, ...attributes }) {
  const pairs = choices.map((choice) => (Array.isArray(choice) ? choice : [choice, choice]));
  // A value that came in a link is shown even if it is not on offer, since it will be sent.
  if (value != null && !pairs.some(([each]) => each === value)) pairs.push([value, String(value)]);
  if (blank !== null) pairs.unshift([undefined, blank]);
  const onChange = ({ target }) => onValue(pairs[target.selectedIndex][0]);
  const control = (ids) => html`
    <select ...${ids} ...${attributes} value=${String(value ?? "")} onChange=${onChange}>
      ${pairs.map(
        ([each, text]) => html`
          <option value=${String(each ?? "")}>${text}</option>
        `,
      )}
    </select>
  `;
  return html`
    <${Field} label=${label} help=${help}>${control}<//>
  `;
}

/** Any number of the choices. The value is a list. */
export function Checkboxes({ name, label, help, choices, value, onValue }) {
  const chosen = [value ?? []].flat();
  const toggle = (choice) =>
    onValue(chosen.includes(choice) ? chosen.filter((each) => each !== choice) : [...chosen, choice]);
  const checkbox = (choice) => html`
    <label key=${choice}>
      <input type="checkbox" checked=${chosen.includes(choice)} onChange=${() => toggle(choice)} /> ${choice}
    </label>
  `;
  const shown = new Set([...choices, ...chosen]); // as in a Select, a value that came in a link is shown too
  return html`
    <${Fieldset} name=${name} label=${label} help=${help}><div class="checkboxes">${[...shown].map(checkbox)}</div><//>
  `;
}

/** A text input that suggests some values, and takes any. */
export function SuggestingInput({ suggestions, ...props }) {
  const listId = useId();
  return html`
    <div>
      <${Input} list=${listId} autocomplete="off" ...${props} />
      <datalist id=${listId}>
        ${suggestions.map(
          (value) => html`
            <option value=${value} />
          `,
        )}
      </datalist>
    </div>
  `;
}

export function FileButton({ onFile, accept, children, ...attributes }) {
  const input = useRef();
  function onChange({ target }) {
    if (target.files[0]) onFile(target.files[0]);
    target.value = ""; // so that the same file can be chosen again
  }
  return html`
    <button type="button" ...${attributes} onClick=${() => input.current.click()}>${children}</button>
    <input ref=${input} type="file" accept=${accept} hidden onChange=${onChange} />
  `;
}
