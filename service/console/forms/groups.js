// Choosing the two groups of a comparison, which the API takes as `a` and `b`.

import { setQuery, useQuery } from "../lib/address.js";
import { html } from "../lib/preact.js";
import { groupingColumns } from "../lib/questions.js";
import { isBlank, withValue } from "../lib/schema.js";
import { Input, Select, SuggestingInput } from "../ui/inputs.js";

function RangeInputs({ column, filter, onFilter }) {
  const range = filter?.constructor === Object ? filter : {};
  const type = column.type === "date" ? { type: "date" } : { as: "number" };
  const bound = (name, label) => html`
    <${Input}
      label=${label}
      ...${type}
      value=${range[name]}
      onValue=${(value) => onFilter(withValue(range, name, value))}
    />
  `;
  return html`
    <div class="fields narrow">${bound("min", "From")}${bound("max", "Up to and including")}</div>
  `;
}

function Group({ title, help, column, selection, onSelection }) {
  const filter = selection?.[column.name];
  const onFilter = (value) => onSelection(isBlank(value) ? undefined : { ...selection, [column.name]: value });
  const values = column.commonest.map(({ value }) => value);
  const label = `${column.name} is`;
  let control = html`
    <${RangeInputs} column=${column} filter=${filter} onFilter=${onFilter} />
  `;
  if (column.type !== "date" && values.length === column.n_distinct) {
    control = html`
      <${Select} label=${label} choices=${values} value=${filter} onValue=${onFilter} />
    `;
  } else if (column.type === "nominal") {
    control = html`
      <${SuggestingInput} label=${label} suggestions=${values} value=${filter} onValue=${onFilter} />
    `;
  }
  return html`
    <fieldset>
      <legend>${title}</legend>
      ${control}
      <small>${help}</small>
    </fieldset>
  `;
}

export function GroupFields({ dataset, params, onParams }) {
  const columns = groupingColumns(dataset);
  const columnName = useQuery().get("column") ?? Object.keys(params.a ?? {})[0];
  const column = columns.find(({ name }) => name === columnName);
  function chooseColumn(name) {
    setQuery({ column: name });
    onParams({ ...params, a: undefined, b: undefined });
  }
  const group = (name, title, help) => html`
    <${Group}
      title=${title}
      help=${help}
      column=${column}
      selection=${params[name]}
      onSelection=${(selection) => onParams(withValue(params, name, selection))}
    />
  `;
  const range = column?.min != null ? `It runs from ${column.min} to ${column.max}.` : null;
  return html`
    <div class="fields">
      <${Select}
        label="Column to group by"
        help=${range}
        blank="Choose…"
        required
        choices=${columns.map(({ name }) => name)}
        value=${columnName}
        onValue=${chooseColumn}
      />
    </div>
    ${
      column &&
      html`
        <div class="halves">
          ${group("a", "Group a")} ${group("b", "Group b", "Leave it blank to compare with all the rest.")}
        </div>
      `
    }
  `;
}
