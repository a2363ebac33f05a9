// Conditions on columns, as `where` takes them: a value or a list, {"not": list}, or {"min", "max"}.

import { allOf } from "../lib/format.js";
import { html, useState } from "../lib/preact.js";
import { isBlank, withValue } from "../lib/schema.js";
import { Checkboxes, Input, Select } from "../ui/inputs.js";
import { ByColumn, rangeOf } from "./by-column.js";

const MISSING = "(missing)";
const OPERATORS = [
  ["in", "is one of"],
  ["not_in", "is none of"],
  ["range", "is in the range"],
  ["json", "passes a filter in JSON"],
];

const isObject = (value) => value?.constructor === Object;

/** A filter that has no controls of its own, such as one on weekdays, stays JSON so that none of it is lost. */
function operatorOf(filter) {
  if (filter == null) return undefined;
  if (!isObject(filter)) return "in";
  const keys = Object.keys(filter);
  if (keys.every((key) => key === "min" || key === "max")) return "range";
  return keys.length === 1 && keys[0] === "not" && !isObject(filter.not) ? "not_in" : "json";
}

export const commonestValues = (column) => column.commonest.map(({ value }) => value);

/** A data set's profile has only a column's commonest values, which may or may not be all of them. */
export const hasFewValues = (column) => column.type !== "date" && column.commonest.length === column.n_distinct;

export function RangeInputs({ column, filter, onFilter }) {
  const range = isObject(filter) ? filter : {};
  const type = column.type === "date" ? { type: "date" } : { as: "number" };
  // A date input would show nothing for a bound that has a time of day.
  const hasTime = (bound) => column.type === "date" && String(bound).length > "2024-12-31".length;
  const bound = (name, label) => html`
    <${Input}
      label=${label}
      ...${hasTime(range[name]) ? {} : type}
      value=${range[name]}
      onValue=${(value) => onFilter(withValue(range, name, value))}
    />
  `;
  return html`
    <div class="fields narrow">${bound("min", "From")}${bound("max", "Up to and including")}</div>
  `;
}

function Values({ column, filter, onFilter }) {
  const values = [filter ?? []].flat().map(String);
  const known = [...commonestValues(column), ...(column.n_missing > 0 ? [MISSING] : [])];
  if (hasFewValues(column))
    return html`
      <${Checkboxes} label="Values" choices=${known} value=${values} onValue=${onFilter} />
    `;
  const help = known.length > 0 && `For example: ${allOf(known)}`;
  return html`
    <${Input} label="Values" help=${help} as="lines" required value=${values} onValue=${onFilter} />
  `;
}

function Condition({ column, value: filter, onValue: onFilter }) {
  const isOrdered = column.type !== "nominal";
  const [chosen, setChosen] = useState(operatorOf(filter) ?? (isOrdered && !hasFewValues(column) ? "range" : "in"));
  // JSON passes through other shapes while it is typed. Otherwise the filter decides, as another field may set it.
  const operator = chosen === "json" ? chosen : (operatorOf(filter) ?? chosen);
  const negated = (values) => (isBlank(values) ? undefined : { not: values });

  function choose(newOperator) {
    setChosen(newOperator);
    if (operator === "in" && newOperator === "not_in") onFilter(negated(filter));
    else if (operator === "not_in" && newOperator === "in") onFilter(filter?.not);
    else if (newOperator !== "json") onFilter(undefined);
  }
  const controls = {
    in: html`<${Values} column=${column} filter=${filter} onFilter=${onFilter} />`,
    not_in: html`<${Values} column=${column} filter=${filter?.not} onFilter=${(values) => onFilter(negated(values))} />`,
    range: html`<${RangeInputs} column=${column} filter=${filter} onFilter=${onFilter} />`,
    json: html`
      <${Input}
        label="Filter"
        help=${'For parts of a date, such as {"weekday": ["Saturday", "Sunday"]} or {"hour": {"min": 18}}.'}
        as="json"
        value=${filter}
        onValue=${onFilter}
      />
    `,
  };
  const choices = OPERATORS.filter(([name]) => name !== "range" || isOrdered);
  return html`
    <${Select}
      label=${column.name}
      help=${rangeOf(column)}
      blank=${null}
      choices=${choices}
      value=${operator}
      onValue=${choose}
    />
    ${controls[operator]}
  `;
}

export const WhereField = (props) => html`
  <${ByColumn} ...${props} adding="Add a condition on" Row=${Condition} />
`;
