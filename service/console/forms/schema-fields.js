// Form fields from the OpenAPI schema, so that a new parameter needs no change here.
// A field starts blank, and a blank one is not sent. The server's default only shows as a hint.

import { words } from "../lib/format.js";
import { html } from "../lib/preact.js";
import { resolve, withValue } from "../lib/schema.js";
import { Fieldset, Input, Select } from "../ui/inputs.js";

const INPUT_TYPES = { integer: "number", number: "number", array: "lines", object: "json" };
const YES_OR_NO = [
  [true, "Yes"],
  [false, "No"],
];

function SchemaField({ spec, name, path, schema, labels, overrides, ...control }) {
  const { choices = schema.enum, Control, ...texts } = overrides[path] ?? {};
  const help = schema.description?.replaceAll("`", "");
  const props = { name: path, label: labels?.get(path) ?? words(name), help, ...control, ...texts };
  const hasDefault = schema.default != null && typeof schema.default !== "object" && schema.default !== "";
  // Where the description speaks of the default, that depends on other things, and the schema has only one of them.
  const isDefaultFixed = hasDefault && !/\bdefault\b/i.test(schema.description ?? "");
  const defaultText = new Map(YES_OR_NO).get(schema.default) ?? schema.default;
  const hint = isDefaultFixed ? `Default: ${defaultText}` : undefined;
  if (Control)
    return html`
      <${Control} choices=${choices} ...${props} />
    `;
  if (schema.properties) {
    return html`
      <${Fieldset} name=${path} label=${props.label}>
        <${SchemaFields}
          spec=${spec}
          schema=${schema}
          prefix="${path}."
          overrides=${overrides}
          values=${control.value ?? {}}
          onValues=${control.onValue}
        />
      <//>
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

/** `overrides` can give a field another `label`, `help`, `choices` or `Control`, by a path such as discretize.cuts. */
export function SchemaFields({
  spec,
  schema,
  names,
  prefix = "",
  required = [],
  labels,
  overrides = {},
  values,
  onValues,
}) {
  const field = (name) => html`
    <${SchemaField}
      key=${name}
      spec=${spec}
      name=${name}
      path=${prefix + name}
      schema=${resolve(spec, schema.properties[name])}
      labels=${labels}
      overrides=${overrides}
      required=${required.includes(name)}
      value=${values[name]}
      onValue=${(value) => onValues(withValue(values, name, value))}
    />
  `;
  return html`
    <div class="fields">${(names ?? Object.keys(schema.properties)).map(field)}</div>
  `;
}
