// Choosing the two groups of a comparison, which the API takes as `a` and `b`.

import { setQuery, useQuery } from "../lib/address.js";
import { html } from "../lib/preact.js";
import { groupingColumns } from "../lib/questions.js";
import { isBlank, withValue } from "../lib/schema.js";
import { Fieldset, Select, SuggestingInput } from "../ui/inputs.js";
import { rangeOf } from "./by-column.js";
import { commonestValues, hasFewValues, RangeInputs } from "./where.js";

function Group({ name, title, help, column, selection, onSelection }) {
  const filter = selection?.[column.name];
  const onFilter = (value) => onSelection(isBlank(value) ? undefined : { ...selection, [column.name]: value });
  const values = commonestValues(column);
  const label = `${column.name} is`;
  let control = html`
    <${RangeInputs} column=${column} filter=${filter} onFilter=${onFilter} />
  `;
  if (hasFewValues(column)) {
    control = html`
      <${Select} label=${label} choices=${values} value=${filter} onValue=${onFilter} />
    `;
  } else if (column.type === "nominal") {
    control = html`
      <${SuggestingInput} label=${label} suggestions=${values} value=${filter} onValue=${onFilter} />
    `;
  }
  return html`
    <${Fieldset} name=${name} label=${title}>${control}<small>${help}</small><//>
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
      name=${name}
      title=${title}
      help=${help}
      column=${column}
      selection=${params[name]}
      onSelection=${(selection) => onParams(withValue(params, name, selection))}
    />
  `;
  return html`
    <div class="fields">
      <${Select}
        label="Column to group by"
        help=${column && rangeOf(column)}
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
