// An alias: what it serves, and its history.

import { replaceWith } from "../lib/address.js";
import { get, getEntries, getIfAny, post, remove } from "../lib/api.js";
import { counted, when } from "../lib/format.js";
import { useLoad } from "../lib/hooks.js";
import { html } from "../lib/preact.js";
import { titleOf } from "../lib/questions.js";
import { Card, Loaded, PageHeading } from "../ui/basics.js";
import { ConfirmButton } from "../ui/dialogs.js";
import { numberColumn, Table } from "../ui/table.js";

const MAX_MOVES = 50;

export const describeRuleset = (ruleset) =>
  `“${titleOf(ruleset)}” (${counted(ruleset.n_rules, "rule")}, made ${when(ruleset.created_at)})`;

async function loadAlias(name) {
  const alias = await get(`aliases/${name}`);
  const moves = await getEntries(`aliases/${name}/history`, { field: "moves", max: MAX_MOVES });
  const ids = [...new Set([alias, ...moves].map((each) => each.ruleset_id))];
  const rulesets = await Promise.all(ids.map((id) => getIfAny("rulesets", id)));
  return { alias, moves, rulesets: new Map(ids.map((id, position) => [id, rulesets[position]])) };
}

function Alias({ alias, moves, rulesets, reload }) {
  const path = `aliases/${alias.name}`;
  function rulesetLink({ ruleset_id: id }) {
    const ruleset = rulesets.get(id);
    return ruleset
      ? html`
          <a href="#/rulesets/${id}">${describeRuleset(ruleset)}</a>
        `
      : `${id}, which has been deleted`;
  }
  async function rollBack() {
    await post(`${path}/rollback`);
    reload();
  }
  async function deleteAlias() {
    await remove(path);
    replaceWith("aliases");
  }
  const columns = [
    numberColumn("Move", (move) => move.number),
    { title: "When", cell: (move) => when(move.moved_at) },
    { title: "How", cell: (move) => (move.action === "rollback" ? "Rolled back" : "Pointed") },
    { title: "To", cell: rulesetLink },
    moves.some((move) => move.key_name) && { title: "By the key", cell: (move) => move.key_name },
  ];
  return html`
    <${PageHeading} title=${alias.name} subtitle="An alias, which apps call in place of a rule set's id">
      ${
        moves.length > 1 &&
        html`
          <${ConfirmButton} label="Roll back" title="Roll this alias back?" verb="Roll it back" action=${rollBack}>
            Apps that call it will at once get answers from the rule set that it served before this one.
          <//>
        `
      }
      <${ConfirmButton} label="Delete" title="Delete this alias?" verb="Delete it" action=${deleteAlias}>
        Apps that call it will get no more answers. The rule set stays.
      <//>
    <//>
    <${Card} title="Now"><p class="lead">It serves ${rulesetLink(alias)}.</p><//>
    <${Card} title="History" about=${moves.length === MAX_MOVES && `The last ${MAX_MOVES} moves.`}>
      <${Table} label="History" className="stacked" columns=${columns} rows=${moves} />
    <//>
  `;
}

export function AliasPage({ id }) {
  const loading = useLoad(() => loadAlias(id));
  return html`
    <${Loaded} from=${loading}>
      ${(loaded) => html`
        <${Alias} ...${loaded} reload=${loading.reload} />
      `}
    <//>
  `;
}
