// Form fields from the OpenAPI schema, so that a new parameter needs no change here.
// A field starts blank, and a blank one is not sent. The server's default only shows as a hint.

import { words } from "../lib/format.js";
import { html } from "../lib/preact.js";
import { resolve, withValue } from "../lib/schema.js";
import { Input, Select } from "../ui/inputs.js";

const INPUT_TYPES = { integer: "number", number: "number", array: "lines", object: "json" };
const YES_OR_NO = [
  [true, "Yes"],
  [false, "No"],
];

function SchemaField({ spec, name, schema, override = {}, ...control }) {
  const { choices = schema.enum, Control, ...texts } = override;
  const props = { name, label: words(name), help: schema.description?.replaceAll("`", ""), ...control, ...texts };
  const hasDefault = schema.default != null && typeof schema.default !== "object" && schema.default !== "";
  // Where the description speaks of the default, that depends on other things, and the schema has only one of them.
  const isDefaultFixed = hasDefault && !/\bdefault\b/i.test(schema.description ?? "");
  const hint = isDefaultFixed ? `Default: ${schema.default}` : undefined;
  if (Control)
    return html`
      <${Control} ...${props} />
    `;
  if (schema.properties) {
    return html`
      <fieldset>
        <legend>${props.label}</legend>
        <${SchemaFields} spec=${spec} schema=${schema} values=${control.value ?? {}} onValues=${control.onValue} />
      </fieldset>
    `;
  }
  if (choices || schema.type === "boolean") {
    const blank = control.required ? "Choose…" : (hint ?? "Not set");
    return html`
      <${Select} choices=${choices ?? YES_OR_NO} blank=${blank} ...${props} />
    `;
  }
  return html`
    <${Input} as=${INPUT_TYPES[schema.type]} ...${hint && { placeholder: hint }} ...${props} />
  `;
}

/** `overrides` can give a field, by its name, another `label`, `help`, `choices` or `Control`. */
export function SchemaFields({ spec, schema, names, required = [], overrides = {}, values, onValues }) {
  const field = (name) => html`
    <${SchemaField}
      key=${name}
      spec=${spec}
      name=${name}
      schema=${resolve(spec, schema.properties[name])}
      override=${overrides[name]}
      required=${required.includes(name)}
      value=${values[name]}
      onValue=${(value) => onValues(withValue(values, name, value))}
    />
  `;
  return html`
    <div class="fields">${(names ?? Object.keys(schema.properties)).map(field)}</div>
  `;
}
