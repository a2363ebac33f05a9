// Trying a cart or a row, and seeing the reasons for the answer.

import { setQuery, useFormInAddress, useQuery } from "../lib/address.js";
import { post } from "../lib/api.js";
import { useLoad } from "../lib/hooks.js";
import { loadItems } from "../lib/items.js";
import { html } from "../lib/preact.js";
import { withValue } from "../lib/schema.js";
import { Prediction, Recommendations } from "../results/served.js";
import { Card, Loaded } from "../ui/basics.js";
import { SuggestingInput } from "../ui/inputs.js";
import { ItemPicker } from "../ui/item-picker.js";

export const routeOf = (ruleset) => (ruleset.classifier ? "predict" : "recommend");

export const takesRows = (ruleset) => Boolean(ruleset.classifier) && !ruleset.takes_baskets;

/** The data set's first row, in the columns that the rules read. */
export function exampleRow(ruleset, dataset) {
  const valueOf = (name) => dataset?.preview[0]?.[dataset.columns.findIndex((column) => column.name === name)];
  return Object.fromEntries(ruleset.columns.map((name) => [name, valueOf(name) ?? null]));
}

/** The values that a condition such as `job=clerk` or `job in {clerk, "driver, heavy"}` names for a column. */
function valuesIn(condition, column) {
  const setStart = `${column} in {`;
  if (condition.startsWith(setStart)) {
    const members = condition.slice(setStart.length, -1).matchAll(/"((?:[^"]|"")*)"|[^, ][^,]*/g);
    return [...members].map(([plain, quoted]) => quoted?.replaceAll('""', '"') ?? plain);
  }
  const namesValue = condition.startsWith(`${column}=`) && !condition.startsWith(`${column}=(`);
  return namesValue ? [condition.slice(column.length + 1)] : [];
}

function Reply({ ruleset, body }) {
  const loading = useLoad(() => post(`rulesets/${ruleset.id}/${routeOf(ruleset)}`, body), [body]);
  const show = ({ predictions, results }) =>
    predictions
      ? html`
          <${Prediction} prediction=${predictions[0]} ruleset=${ruleset} />
        `
      : html`
          <${Recommendations} result=${results[0]} ruleset=${ruleset} />
        `;
  return html`
    <div aria-live="polite"><${Loaded} from=${loading}>${show}<//></div>
  `;
}

function CartTrial({ ruleset, items }) {
  const cart = useQuery().getAll("cart");
  return html`
    <${Card} title=${ruleset.takes_baskets ? "The cart" : "What is known of the row"}>
      <${ItemPicker}
        label=${ruleset.takes_baskets ? "Add a product" : "Add a condition"}
        items=${items}
        chosen=${cart}
        onChosen=${(chosen) => setQuery({ cart: chosen })}
      />
    <//>
    <${Reply} ruleset=${ruleset} body=${{ baskets: [cart] }} />
  `;
}

function RowTrial({ ruleset, dataset, items }) {
  const [row, setRow] = useFormInAddress("row", exampleRow(ruleset, dataset));
  function input(name) {
    const profile = dataset?.columns.find((column) => column.name === name);
    const inData = profile?.type === "nominal" ? profile.commonest.map(({ value }) => value) : [];
    const inRules = items.flatMap(({ item }) => valuesIn(item, name));
    return html`
      <${SuggestingInput}
        label=${name}
        help=${profile?.min != null && `${profile.min} to ${profile.max}`}
        placeholder="Not known"
        suggestions=${[...new Set([...inData, ...inRules])]}
        value=${row[name]}
        onValue=${(value) => setRow(withValue(row, name, value))}
      />
    `;
  }
  const fullRow = Object.fromEntries(ruleset.columns.map((name) => [name, row[name] ?? null]));
  return html`
    <${Card} title="The row" about="Change a value, and the prediction follows.">
      <div class="fields medium">${ruleset.columns.map(input)}</div>
    <//>
    <${Reply} ruleset=${ruleset} body=${{ rows: [fullRow] }} />
  `;
}

export function TryTab({ ruleset, dataset }) {
  const { value: items = [] } = useLoad(() => loadItems(ruleset, dataset));
  const Trial = takesRows(ruleset) ? RowTrial : CartTrial;
  return html`
    <div class="halves top"><${Trial} ruleset=${ruleset} dataset=${dataset} items=${items} /></div>
  `;
}
