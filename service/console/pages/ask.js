// The form of one question. It sends only what the user has set, and keeps that in the address.

import { CutsField, MonotonicField } from "../forms/by-column.js";
import { GroupFields } from "../forms/groups.js";
import { DatasetPicker, RulesetPicker } from "../forms/pickers.js";
import { SchemaFields } from "../forms/schema-fields.js";
import { ThresholdField } from "../forms/threshold.js";
import { WhereField } from "../forms/where.js";
import { useFormInAddress, useQuery } from "../lib/address.js";
import { useLoad } from "../lib/hooks.js";
import { fieldLabels } from "../lib/parameters.js";
import { html, useEffect, useState } from "../lib/preact.js";
import { classColumns, questionFor, recordColumns, startJob } from "../lib/questions.js";
import { jobKinds, loadSpec, paramsSchema, requestSchema } from "../lib/schema.js";
import { Card, DatasetLink, Failure, Form, Loaded, More, PageHeading } from "../ui/basics.js";
import { Checkboxes } from "../ui/inputs.js";
import { focusField, Refusal } from "../ui/messages.js";

const MAX_CHECKBOXES = 100;
const ONLY_FOR_TABLES = ["ignore_columns", "missing_as_value", "discretize"];
const ONLY_FOR_ORDER_LINES = ["levels", "amount_column", "price_column", "quantity_column"];

function appliesTo(dataset, name) {
  if (ONLY_FOR_TABLES.includes(name)) return dataset.layout === "table";
  if (ONLY_FOR_ORDER_LINES.includes(name)) return dataset.layout === "order_lines";
  if (name === "max_basket_size") return dataset.layout !== "table";
  const namesColumns = name.endsWith("_column") || name === "target" || name === "where";
  return !namesColumns || dataset.columns.length > 0;
}

const LaterDataPicker = ({ value, onValue, ...props }) => html`
  <${DatasetPicker} ...${props} value=${value?.[0]} onValue=${(id) => onValue(id && [id])} />
`;

/** Menus of what this data set offers, and controls for what the API takes as objects. */
function overridesFor(kind, dataset) {
  const names = (columns) => columns.map(({ name }) => name);
  const perRecord = names(recordColumns(dataset));
  const numeric = names(dataset.columns.filter(({ type }) => type === "numeric"));
  const ordered = dataset.columns.filter(({ type }) => type !== "nominal");
  const conditions = { Control: WhereField, columns: dataset.columns, help: null };
  const classes = names(classColumns(dataset));
  const fitsData = (ruleset) => ruleset.takes_baskets === (dataset.layout !== "table");
  return {
    where: { ...conditions, help: "Use only the rows that meet all these conditions." },
    "discretize.cuts": { Control: CutsField, columns: ordered },
    "options.monotonic": { Control: MonotonicField, columns: ordered },
    target: { choices: classes, help: null },
    folds: { help: "The number of folds, such as 5. Without any, its figures flatter it." },
    customer_column: { choices: perRecord, help: null },
    time_column: { choices: names(ordered) },
    price_column: { choices: numeric },
    amount_column: { choices: numeric },
    quantity_column: { choices: numeric },
    group_column: { choices: perRecord },
    cluster_column: { choices: classes },
    key_column: { choices: names(dataset.columns) },
    ruleset_id: { help: null, Control: RulesetPicker, accepts: fitsData },
    table_id: {
      Control: DatasetPicker,
      readOptions: { layout: "table" },
      accepts: (other) => other.layout === "table",
    },
    dataset_ids: {
      Control: LaterDataPicker,
      readOptions: dataset.options,
      accepts: (other) => other.layout === dataset.layout && other.id !== dataset.id,
    },
    ...(dataset.columns.length <= MAX_CHECKBOXES && {
      ignore_columns: { Control: Checkboxes, choices: names(dataset.columns), help: "No rule will use these." },
    }),
    ...(kind === "compare" && {
      a: { ...conditions, label: "All conditions of the first group" },
      b: { ...conditions, label: "All conditions of the second group" },
    }),
    ...(kind === "train" && { threshold: { Control: ThresholdField } }),
    ...(kind === "evaluate" && { compare_with: { Control: RulesetPicker, accepts: fitsData } }),
    ...(kind === "describe_clusters" && {
      compare_with: { choices: classes },
    }),
  };
}

/** A method's options and a target's positive class make no sense for another. */
function withoutStale(params, previous) {
  const kept = { ...params };
  if (params.method !== previous.method) delete kept.options;
  if (params.target !== previous.target) delete kept.positive_class;
  return kept;
}

function QuestionForm({ spec, dataset, question: { kind, needs = [], shows = [] } }) {
  const [params, setParams] = useFormInAddress("params");
  const [request, setRequest] = useFormInAddress("job");
  const onParams = (changed) => setParams(withoutStale(changed, params));
  const schema = paramsSchema(spec, kind, params);
  const isComparison = kind === "compare";

  // Whatever is set is shown, so that nothing is sent unseen.
  const offered = Object.keys(schema.properties).filter((name) => name in params || appliesTo(dataset, name));
  const main = isComparison ? [] : [...needs, ...shows].filter((name) => offered.includes(name));
  const others = offered.filter((name) => !main.includes(name));
  const isSetBehindMore = (name) => name in params && !(isComparison && ["a", "b"].includes(name));
  const [startsOpen] = useState(useQuery().has("job") || others.some(isSetBehindMore));

  const labels = fieldLabels(spec, { kind, params });
  const explain = (text) => html`<${Refusal} text=${text} kind=${kind} labels=${labels} />`;
  const fieldInAddress = useQuery().get("field");
  useEffect(() => {
    if (fieldInAddress) focusField(fieldInAddress);
  }, [fieldInAddress]);

  const fields = (names) => html`
    <${SchemaFields}
      spec=${spec}
      schema=${schema}
      names=${names}
      required=${isComparison ? [] : needs}
      labels=${labels}
      overrides=${overridesFor(kind, dataset)}
      values=${params}
      onValues=${onParams}
    />
  `;
  const submit = () => startJob({ name: request.name, limits: request.limits, kind, dataset_id: dataset.id, params });
  return html`
    <${Form} action=${submit} submit="Run" explain=${explain}>
      ${
        isComparison &&
        html`
          <${GroupFields} dataset=${dataset} params=${params} onParams=${onParams} />
        `
      }
      ${main.length > 0 && fields(main)}
      <${More} title="More" open=${startsOpen}>
        <p class="muted">What you leave blank is left to the server.</p>
        ${fields(others)}
        <${SchemaFields}
          spec=${spec}
          schema=${requestSchema(spec, kind)}
          names=${["name", "limits"]}
          values=${request}
          onValues=${setRequest}
        />
      <//>
    <//>
  `;
}

export function AskPage({ dataset, kind }) {
  const loading = useLoad(loadSpec);
  const question = questionFor(kind, dataset);
  const show = (spec) =>
    jobKinds(spec).includes(kind)
      ? html`
          <${QuestionForm} spec=${spec} dataset=${dataset} question=${question} />
        `
      : html`
          <${Failure} error=${new Error("This server has no such kind of job.")} />
        `;
  const source = html`On <${DatasetLink} dataset=${dataset} />`;
  return html`
    <${PageHeading} title=${question.title} subtitle=${source} />
    <${Card} about=${question.about}><${Loaded} from=${loading}>${show}<//><//>
  `;
}
