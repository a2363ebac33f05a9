// Using a rule set elsewhere: the request that an app would make, its aliases, and its exports.

import { setQuery, useQuery } from "../lib/address.js";
import { download, get, getEntries, getIfAny, send, storedKey } from "../lib/api.js";
import { allOf, counted } from "../lib/format.js";
import { useLoad } from "../lib/hooks.js";
import { html, useState } from "../lib/preact.js";
import { describeRuleset } from "../pages/alias.js";
import { ActionButton, Card, Code, Form, Loaded, More } from "../ui/basics.js";
import { Confirm } from "../ui/dialogs.js";
import { Input } from "../ui/inputs.js";
import { exampleRow, routeOf, takesRows } from "./try.js";

const EXPORTS = [
  { format: "rulemine", title: "rulemine", about: "For another server, or for Python with no server." },
  { format: "sql", title: "SQL", about: "A query that scores a table in your database.", suits: takesRows },
  { format: "pmml", title: "PMML", about: "For other scoring engines.", suits: ({ kind }) => kind !== "recommender" },
  { format: "weka", title: "Weka", about: "Weka's report.", suits: ({ kind }) => kind === "weka_apriori" },
];

/** Items come from users' files, so the shell must take every character of them literally. */
const shellQuoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;

function curlCommand(ruleset, name, body) {
  const url = new URL(`v1/rulesets/${name}/${routeOf(ruleset)}`, document.baseURI);
  const lines = [
    `curl ${shellQuoted(url.href)}`,
    storedKey() && '-H "Authorization: Bearer $RULEMINE_API_KEY"',
    "-H 'Content-Type: application/json'",
    `-d ${shellQuoted(JSON.stringify(body))}`,
  ];
  return lines.filter(Boolean).join(" \\\n  ");
}

async function loadUsage(ruleset, dataset) {
  const [aliases, { rules }] = await Promise.all([
    getEntries("aliases"),
    get(`rulesets/${ruleset.id}/rules`, { limit: 1 }),
  ]);
  return {
    names: aliases.filter((alias) => alias.ruleset_id === ruleset.id).map(({ name }) => name),
    body: takesRows(ruleset) ? { rows: [exampleRow(ruleset, dataset)] } : { baskets: [rules[0]?.antecedent ?? []] },
  };
}

function AliasForm({ ruleset, names, onMoved }) {
  const name = useQuery().get("alias") ?? "";
  const [served, setServed] = useState(null); // the rule set that the name serves now, while the user decides
  async function move() {
    await send(`aliases/${encodeURIComponent(name)}`, { method: "PUT", body: { ruleset_id: ruleset.id } });
    setQuery({ alias: null });
    onMoved();
  }
  async function submit() {
    const alias = await getIfAny("aliases", name);
    if (alias && alias.ruleset_id !== ruleset.id) setServed(await get(`rulesets/${alias.ruleset_id}`));
    else await move();
  }
  const historyLink = (each) => html`
    <a href="#/aliases/${each}">History of ${each}</a>
  `;
  const about =
    "An alias is a name that your app calls. Move it to a newer rule set later, and the app need not change.";
  return html`
    <${Card} title="Give it a name that stays" about=${about}>
      ${
        names.length > 0 &&
        html`
          <p class="notice good" role="status">These rules are served as ${allOf(names)}.</p>
          <div class="row">${names.map(historyLink)}</div>
        `
      }
      <${Form} action=${submit} submit="Point the alias here">
        <div class="fields">
          <${Input} label="Alias" required value=${name} onValue=${(text) => setQuery({ alias: text })} />
        </div>
      <//>
      ${
        served &&
        html`
          <${Confirm} title="“${name}” is in use" verb="Move it" action=${move} onClose=${() => setServed(null)}>
            It now serves ${describeRuleset(served)}. If you move it, every app that calls it gets these rules at once.
          <//>
        `
      }
    <//>
  `;
}

function Exports({ ruleset }) {
  const offered = EXPORTS.filter(({ suits }) => suits?.(ruleset) ?? true);
  const entry = ({ format, title, about }) => html`
    <div class="row">
      <${ActionButton} action=${() => download(`rulesets/${ruleset.id}/export`, { format })}>${title}<//>
      <small>${about}</small>
    </div>
  `;
  const about = `Each holds the whole set of ${counted(ruleset.n_rules, "rule")}. Spreadsheets are under “Rules”.`;
  return html`
    <${Card} title="Take it with you" about=${about}>${offered.map(entry)}<//>
  `;
}

export function AppTab({ ruleset, dataset }) {
  const loading = useLoad(() => loadUsage(ruleset, dataset));
  const show = ({ names, body }) => html`
    <${Card}
      title="The request"
      about="Your app sends this, and gets the answer as JSON. You can paste it into a terminal."
    >
      <${Code}>${curlCommand(ruleset, names[0] ?? ruleset.id, body)}<//>
    <//>
    <div class="halves">
      <${AliasForm} ruleset=${ruleset} names=${names} onMoved=${loading.reload} />
      <${Exports} ruleset=${ruleset} />
    </div>
    <${More} title="The parameters of ${ruleset.id}"><${Code}>${JSON.stringify(ruleset.params, null, 2)}<//><//>
  `;
  return html`
    <${Loaded} from=${loading}>${show}<//>
  `;
}
