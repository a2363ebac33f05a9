// What has changed between the data that rules were found in and newer data.

import { allOf, counted, number } from "../lib/format.js";
import { html } from "../lib/preact.js";
import { Card } from "../ui/basics.js";
import { shareBar, Statements } from "../ui/charts.js";

const beforeAndNow = (change) => [shareBar("Before", change.old, "faint"), shareBar("Now", change.new)];

const columnEntry = ({ description, psi, used }) => ({
  sentence: description,
  note: used ? "The rules use this column." : "No rule uses this column.",
  bars: [{ label: "Shift (PSI)", value: psi, text: number(psi), tone: "opposite" }],
});

const itemEntry = ({ description, support }) => ({ sentence: description, bars: beforeAndNow(support) });

const flaggedEntry = ({ description, share }) => ({ sentence: description, bars: beforeAndNow(share) });

const ruleEntry = ({ description, hit_rate: hitRate, fire_rate: fireRate }) => ({
  sentence: description,
  note: hitRate ? "The bars show how often it is right." : "The bars show how often it applies.",
  bars: beforeAndNow(hitRate ?? fireRate),
});

export function driftSummary(drift) {
  const totals = { column: drift.n_columns_moved, product: drift.n_items_changed, rule: drift.n_rules_changed };
  const changed = Object.entries(totals).filter(([, count]) => count > 0);
  const parts = changed.map(([noun, count]) => counted(count, noun));
  if (drift.flagged) parts.push("the share of flagged rows");
  return parts.length ? `The data has drifted: ${allOf(parts)} changed.` : "Nothing has drifted.";
}

export function Drift({ drift }) {
  const section = (title, entries, about) =>
    entries.length > 0 &&
    html`
      <h3>${title}</h3>
      ${
        about &&
        html`
          <p class="muted">${about}</p>
        `
      }
      <${Statements} entries=${entries} />
    `;
  const aboutPsi =
    "The population stability index (PSI) is 0 for no shift. From 0.25, a shift is usually called large.";
  return html`
    <${Card} title="Drift" about="A change is listed only if it is more than chance, and large enough to matter.">
      <p class="lead">${driftSummary(drift)}</p>
      ${section("Flagged rows", drift.flagged ? [flaggedEntry(drift.flagged)] : [])}
      ${section("Columns", drift.columns.map(columnEntry), aboutPsi)} ${section("Products", drift.items.map(itemEntry))}
      ${section("Rules", drift.rules.map(ruleEntry))}
    <//>
  `;
}
