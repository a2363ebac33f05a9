// Browsing rules. The pictures, the table and the downloads all follow the filters in the address.

import { setQuery, useQuery } from "../lib/address.js";
import { download, get, getEntries } from "../lib/api.js";
import { counted, number } from "../lib/format.js";
import { useLoad } from "../lib/hooks.js";
import { loadItems } from "../lib/items.js";
import { html } from "../lib/preact.js";
import { ruleText } from "../lib/wording.js";
import { MAX_GRAPH_RULES, RuleGraph } from "../results/rule-graph.js";
import { RuleMeaning, RuleTable } from "../results/rule-table.js";
import { ActionButton, Card, Loaded } from "../ui/basics.js";
import { COLOURS, SharePlot } from "../ui/charts.js";
import { Input } from "../ui/inputs.js";
import { ItemPicker } from "../ui/item-picker.js";

const PAGE_SIZE = 50;
const MAX_PLOTTED_RULES = 500;
const ITEM_FILTERS = { item: "On either side", antecedent: "In “if”", consequent: "In “then”" };
const BOUNDS = {
  min_count: { label: "Min count", as: "number" },
  min_confidence: { label: "Min confidence %", as: "percent" },
  min_lift: { label: "Min lift", as: "number" },
};
const FILTER_NAMES = [...Object.keys(ITEM_FILTERS), ...Object.keys(BOUNDS)];
const FORMATS = { xlsx: "Excel", csv: "CSV", jsonl: "JSON Lines", parquet: "Parquet" };

function Filters({ ruleset, dataset, filters }) {
  const { value: items = [] } = useLoad(() => loadItems(ruleset, dataset));
  const picker = ([name, label]) => html`
    <${ItemPicker}
      label=${label}
      items=${items}
      chosen=${filters[name]}
      onChosen=${(chosen) => setQuery({ [name]: chosen })}
    />
  `;
  const bound = ([name, input]) => html`
    <${Input} ...${input} min="0" value=${filters[name][0]} onValue=${(value) => setQuery({ [name]: value })} />
  `;
  const isFiltered = Object.values(filters).flat().length > 0;
  const clear = () => setQuery(Object.fromEntries(FILTER_NAMES.map((name) => [name, null])));
  return html`
    <${Card}>
      <div class="fields narrow">${Object.entries(ITEM_FILTERS).map(picker)}${Object.entries(BOUNDS).map(bound)}</div>
      ${
        isFiltered &&
        html`
          <div><button class="link" onClick=${clear}>Clear the filters</button></div>
        `
      }
    <//>
  `;
}

function Scatter({ rules, total }) {
  const series = (label, colour, accepts) => ({
    label,
    backgroundColor: `${colour}b0`,
    data: rules
      .filter((rule) => accepts(Number(rule.measures.lift)))
      .map((rule) => ({ x: rule.measures.support, y: rule.measures.confidence, text: ruleText(rule) })),
  });
  const allSeries = [
    series("Lift of 2 or more", COLOURS.main, (lift) => lift >= 2),
    series("Lift from 1 to 2", COLOURS.faint, (lift) => lift >= 1 && lift < 2),
    series("Lift under 1", COLOURS.opposite, (lift) => lift < 1),
  ];
  const sample = rules.length < total ? ` This is an even sample of ${number(rules.length)}.` : "";
  const about = `Each dot is a rule. Those further right are commoner, and higher ones are more often right.${sample}`;
  return html`
    <${Card} title="How common, and how reliable" about=${about}>
      <${SharePlot}
        label="The rules' confidence against their support"
        xTitle="Support"
        yTitle="Confidence"
        series=${allSeries}
      />
    <//>
  `;
}

/** The rules come with the filters that gave them, so that a download can never hold others than are shown. */
async function loadRules(ruleset, filters, sort, nShown) {
  const path = `rulesets/${ruleset.id}/rules`;
  const [rules, sample] = await Promise.all([
    getEntries(path, { query: { ...filters, sort }, max: nShown }),
    get(path, { ...filters, sample: true, limit: MAX_PLOTTED_RULES }),
  ]);
  return { rules, sample: sample.rules, total: sample.total, filters, sort };
}

function Matches({ ruleset, rules, sample, total, filters, sort }) {
  const explainedRank = Number(useQuery().get("explain"));
  if (total === 0)
    return html`
      <p class="notice" role="status">No rule passes these filters.</p>
    `;
  const explained = rules.find(({ rank }) => rank === explainedRank) ?? rules[0];
  const title =
    total < ruleset.n_rules ? `${number(total)} of ${counted(ruleset.n_rules, "rule")}` : counted(total, "rule");
  const downloadButton = ([format, name]) => html`
    <${ActionButton} action=${() => download(`rulesets/${ruleset.id}/export`, { ...filters, format })}>${name}<//>
  `;
  const aboutGraph =
    `The table's first ${counted(Math.min(total, MAX_GRAPH_RULES), "rule")}, ` +
    "from “if” on the left to “then” on the right. " +
    "A thicker line is more often right. A dashed one makes its “then” rarer than usual.";
  function explain(rank) {
    setQuery({ explain: rank });
    document.querySelector(".meaning").scrollIntoView({ block: "nearest" });
  }
  return html`
    <div class="halves">
      <${Card} title="What leads to what" about=${aboutGraph}><${RuleGraph} rules=${rules} /><//>
      <${Scatter} rules=${sample} total=${total} />
    </div>
    <${Card} title=${title}>
      <div class="row">
        <span role="status">Download ${total === 1 ? "this rule" : `these ${number(total)} rules`} as</span>
        ${Object.entries(FORMATS).map(downloadButton)}
        ${
          sort !== "rank" &&
          html`
            <small>A file lists them by rule number.</small>
          `
        }
      </div>
      <div aria-live="polite"><${RuleMeaning} rule=${explained} ruleset=${ruleset} /></div>
      <${RuleTable}
        rules=${rules}
        sort=${sort}
        onSort=${(newSort) => setQuery({ sort: newSort })}
        onExplain=${explain}
      />
      ${
        rules.length < total &&
        html`
          <div class="row">
            <button onClick=${() => setQuery({ show: rules.length + PAGE_SIZE })}>Show more</button>
            <small>The table has the first ${number(rules.length)}.</small>
          </div>
        `
      }
    <//>
  `;
}

export function RulesTab({ ruleset, dataset }) {
  const query = useQuery();
  const filters = Object.fromEntries(FILTER_NAMES.map((name) => [name, query.getAll(name)]));
  const sort = query.get("sort") ?? "rank";
  const nShown = Number(query.get("show")) || PAGE_SIZE;
  const loading = useLoad(() => loadRules(ruleset, filters, sort, nShown), [filters, sort, nShown]);
  return html`
    <${Filters} ruleset=${ruleset} dataset=${dataset} filters=${filters} />
    <${Loaded} from=${loading}>
      ${(loaded) => html`
        <${Matches} ruleset=${ruleset} ...${loaded} />
      `}
    <//>
  `;
}
