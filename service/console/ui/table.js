// Tables. A column is {title, cell(row), isNumber, sort}, where `sort` is the API's value for its first click.

import { number } from "../lib/format.js";
import { html } from "../lib/preact.js";

export const numberColumn = (title, cell, sort) => ({ title, cell, sort, isNumber: true });

const reversed = (sort) => (sort.startsWith("-") ? sort.slice(1) : `-${sort}`);

function HeaderCell({ column, sort, onSort }) {
  const alignment = column.isNumber ? "number" : null;
  if (!onSort || !column.sort)
    return html`
      <th scope="col" class=${alignment}>${column.title}</th>
    `;
  const isCurrent = sort === column.sort || sort === reversed(column.sort);
  const direction = sort.startsWith("-") ? "descending" : "ascending";
  return html`
    <th scope="col" class=${alignment} aria-sort=${isCurrent ? direction : null}>
      <button class="link" onClick=${() => onSort(isCurrent ? reversed(sort) : column.sort)}>${column.title}</button>
    </th>
  `;
}

/** A wide table scrolls inside its own box, which takes the focus so that the arrow keys can scroll it. */
const Scroller = ({ label, children }) => html`
  <div class="scroller" role="group" aria-label=${label} tabindex="0">${children}</div>
`;

export function Table({ label, columns, rows, sort, onSort, className }) {
  const shown = columns.filter(Boolean);
  const cell = (column, row) => html`
    <td class=${column.isNumber ? "number" : null} data-title=${column.title}>${column.cell(row)}</td>
  `;
  return html`
    <${Scroller} label=${label}>
      <table class=${className}>
        <thead>
          <tr>
            ${shown.map(
              (column) => html`
                <${HeaderCell} column=${column} sort=${sort} onSort=${onSort} />
              `,
            )}
          </tr>
        </thead>
        <tbody>
          ${rows.map(
            (row) => html`
              <tr>${shown.map((column) => cell(column, row))}</tr>
            `,
          )}
        </tbody>
      </table>
    <//>
  `;
}

/** Counts by two categories. The cells for which `agrees(row, column)` holds are marked. */
export function Matrix({ label, corner, rowNames, columnNames, counts, agrees }) {
  const cells = (row) =>
    counts[row].map(
      (count, column) => html`
        <td class="number ${agrees(row, column) ? "agrees" : ""}">${number(count)}</td>
      `,
    );
  return html`
    <${Scroller} label=${label}>
      <table class="matrix">
        <thead>
          <tr>
            <th scope="col">${corner}</th>
            ${columnNames.map(
              (name) => html`
                <th scope="col" class="number">${name}</th>
              `,
            )}
          </tr>
        </thead>
        <tbody>
          ${rowNames.map(
            (name, row) => html`
              <tr>
                <th scope="row">${name}</th>
                ${cells(row)}
              </tr>
            `,
          )}
        </tbody>
      </table>
    <//>
  `;
}
