// Form fields from the OpenAPI schema, so that a new parameter needs no change here.

import { field, h, words } from "./dom.js";

export function resolve(spec, schema) {
  const inner = schema.$ref ? spec.components.schemas[schema.$ref.split("/").pop()] : schema.anyOf?.find((each) => each.type !== "null");
  if (!inner) return schema;
  const { $ref, anyOf, ...own } = schema;
  return { ...resolve(spec, inner), ...own, ...(anyOf?.some((each) => each.type === "string") && { type: "string" }) };
}

// A choice is a value, or [value, text].
export function select(choices, value, blank) {
  const pairs = [...(blank == null ? [] : [["", blank]]), ...choices.map((each) => (Array.isArray(each) ? each : [each, each]))];
  return h("select", pairs.map(([key, text]) => h("option", { value: key, selected: key === value }, text)));
}

function parse(name, text) {
  try {
    return JSON.parse(text);
  } catch {
    throw new Error(`${words(name)} must be JSON, such as {"Country": ["France", "Spain"]}.`);
  }
}

// The control, and how its text becomes a value.
function control(name, schema, value, choices, required) {
  const fallback = schema.default == null ? "" : String(schema.default);
  choices ??= schema.enum;
  if (choices) return [select(choices, value, required ? null : fallback && `default (${fallback})`), String];
  switch (schema.type) {
    case "boolean":
      return [select([["true", "yes"], ["false", "no"]], String(value), "default"), JSON.parse];
    case "integer":
    case "number":
      return [h("input", { type: "number", step: schema.type === "number" ? "any" : 1, value, placeholder: fallback }), Number];
    case "array":
      return [h("textarea", { rows: 1, placeholder: "one a line" }, value?.join("\n")), (text) => text.split("\n").filter(Boolean)];
    case "object":
      return [h("textarea", { rows: 1, placeholder: "JSON" }), (text) => parse(name, text)];
    default:
      return [h("input", { value, placeholder: fallback, required }), String];
  }
}

// {nodes by name, read()}. A field that is left blank is not sent, so the server's default holds.
export function fields(spec, { properties, required = [] }, values = {}, choices = {}) {
  const nodes = {};
  const readers = {};
  for (const [name, described] of Object.entries(properties)) {
    const schema = resolve(spec, described);
    if (schema.properties) {
      const inner = fields(spec, schema);
      nodes[name] = h("fieldset", h("legend", words(name)), h("div.fields", Object.values(inner.nodes)));
      readers[name] = () => (Object.keys(inner.read()).length ? inner.read() : undefined);
    } else {
      const [input, convert] = control(name, schema, values[name], choices[name], required.includes(name));
      input.name = name;
      nodes[name] = field(words(name), input, schema.description?.replaceAll("`", ""));
      readers[name] = () => (input.value === "" ? undefined : convert(input.value));
    }
  }
  function read() {
    const entries = Object.entries(readers).map(([name, reader]) => [name, reader()]);
    return Object.fromEntries(entries.filter(([, value]) => value !== undefined));
  }
  return { nodes, read };
}

// The main fields, and the others folded away.
export function arrange(nodes, main, ...more) {
  const others = Object.keys(nodes).filter((name) => !main.includes(name));
  return [
    h("div.fields", main.map((name) => nodes[name])),
    h("details", h("summary", "More options"), h("div.fields", others.map((name) => nodes[name]), more)),
  ];
}
