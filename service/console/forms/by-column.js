// Parameters that hold something for each of some columns, such as `cuts`, which the API takes as an object.

import { html, useRef, useState } from "../lib/preact.js";
import { withValue } from "../lib/schema.js";
import { Fieldset, Input, Select } from "../ui/inputs.js";

const DIRECTIONS = [
  ["increasing", "May only rise"],
  ["decreasing", "May only fall"],
];

/** A row for each chosen column, in which `Row` edits that column's value. */
export function ByColumn({ name, label, help, adding, columns, Row, value, onValue }) {
  const values = value ?? {};
  const [chosenNames, setChosenNames] = useState(Object.keys(values)); // a row stays while it is blank
  const menu = useRef();
  const shownNames = [...new Set([...chosenNames, ...Object.keys(values)])];
  function remove(columnName) {
    setChosenNames(shownNames.filter((each) => each !== columnName));
    onValue(withValue(values, columnName, undefined));
    menu.current.querySelector("select").focus(); // the button that had the focus is gone
  }
  function row(columnName) {
    // A link may name a column that this data lacks. It is shown, since it will be sent.
    const column = columns.find((each) => each.name === columnName) ?? { name: columnName, commonest: [] };
    return html`
      <div key=${columnName} class="column-row" role="group" aria-label=${columnName}>
        <${Row}
          column=${column}
          value=${values[columnName]}
          onValue=${(changed) => onValue(withValue(values, columnName, changed))}
        />
        <button type="button" aria-label="Remove ${columnName}" onClick=${() => remove(columnName)}>Remove</button>
      </div>
    `;
  }
  const unusedNames = columns.map((column) => column.name).filter((each) => !shownNames.includes(each));
  const add = (columnName) => columnName && setChosenNames([...shownNames, columnName]);
  return html`
    <${Fieldset} name=${name} label=${label} help=${help}>
      <div class="fields" ref=${menu}>
        <${Select} label=${adding} blank="Choose…" choices=${unusedNames} onValue=${add} />
      </div>
      ${shownNames.map(row)}
    <//>
  `;
}

export const rangeOf = (column) => (column.min == null ? null : `It runs from ${column.min} to ${column.max}.`);

function Cuts({ column, value, onValue }) {
  // Text that is no number is sent as it is. It is a date, or else the server says what is wrong with it.
  const parse = (text) => (Number.isFinite(Number(text)) ? Number(text) : text);
  const onLines = (lines = []) => onValue(lines.filter((line) => line.trim()).map(parse));
  return html`
    <${Input} label="Cut ${column.name} at" help=${rangeOf(column)} as="lines" required value=${value} onValue=${onLines} />
  `;
}

export const CutsField = (props) => html`
  <${ByColumn}
    ...${props}
    help="The edges of your own bins. For an age, 18 and 65 give the young, the middle-aged and the old."
    adding="Cut a column"
    Row=${Cuts}
  />
`;

const Direction = ({ column, ...control }) => html`
  <${Select} label="As ${column.name} rises, the score" blank="Choose…" required choices=${DIRECTIONS} ...${control} />
`;

export const MonotonicField = (props) => html`
  <${ByColumn}
    ...${props}
    help="Let the positive class's score move only one way with a column. For example, more debt never lowers the risk."
    adding="Constrain a column"
    Row=${Direction}
  />
`;
