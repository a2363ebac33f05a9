// What the server's OpenAPI schema says of options and parameters. The console keeps no copy of them or their defaults.

let loadingSpec;

export function loadSpec() {
  loadingSpec ??= fetch("openapi.json")
    .then((response) => response.json())
    .catch(() => {
      loadingSpec = undefined;
      throw new Error("The server cannot be reached. Is it running?");
    });
  return loadingSpec;
}

/** Follow references. Of several types, take a list if that is allowed, then text, then the first. */
export function resolve(spec, schema) {
  const { $ref, anyOf, ...own } = schema;
  if ($ref) return { ...resolve(spec, spec.components.schemas[$ref.split("/").pop()]), ...own };
  if (!anyOf) return schema;
  const ofType = (type) => anyOf.find((each) => each.type === type);
  return { ...resolve(spec, ofType("array") ?? ofType("string") ?? anyOf[0]), ...own };
}

const jobRequests = (spec) =>
  spec.paths["/v1/jobs"].post.requestBody.content["application/json"].schema.discriminator.mapping;

export const jobKinds = (spec) => Object.keys(jobRequests(spec));

export const requestSchema = (spec, kind) => resolve(spec, { $ref: jobRequests(spec)[kind] });

/** The parameters of a kind of job. Those of `train` have the options of the method that `params` names. */
export function paramsSchema(spec, kind, params) {
  const schema = resolve(spec, requestSchema(spec, kind).properties.params);
  const { method, options } = schema.properties;
  if (!method) return schema;
  const position = method.enum.indexOf(params.method ?? method.default); // the options are in the methods' order
  return { ...schema, properties: { ...schema.properties, options: options.anyOf[Math.max(position, 0)] } };
}

export function uploadSchema(spec) {
  const isOption = (parameter) => parameter.in === "query" && !["wait", "name", "tag"].includes(parameter.name);
  const options = spec.paths["/v1/datasets"].post.parameters.filter(isOption);
  return { properties: Object.fromEntries(options.map(({ name, schema }) => [name, schema])) };
}

export const isBlank = (value) =>
  value == null || value === "" || (typeof value === "object" && Object.keys(value).length === 0);

/** A copy of `values` with one of them changed. A blank one is left out, so that the server's default holds. */
export function withValue(values, name, value) {
  const changed = { ...values, [name]: value };
  if (isBlank(value)) delete changed[name];
  return changed;
}

function withoutDefaults(spec, schema, values) {
  let kept = {};
  for (const [name, value] of Object.entries(values)) {
    const field = resolve(spec, schema.properties[name] ?? {});
    if (value === null && field.default != null)
      kept[name] = null; // it lifts a limit that the default sets
    else if (field.properties && value) kept = withValue(kept, name, withoutDefaults(spec, field, value));
    else if (value?.constructor === Object) kept = withValue(kept, name, withoutNulls(value));
    else if (value !== field.default) kept = withValue(kept, name, value);
  }
  return kept;
}

const withoutNulls = (object) => JSON.parse(JSON.stringify(object, (name, value) => value ?? undefined));

/** The parameters of a job or rule set that differ from the defaults. */
export function changedParams(spec, { kind, params }) {
  if (!jobKinds(spec).includes(kind)) return {};
  return withoutDefaults(spec, paramsSchema(spec, kind, params), params);
}
