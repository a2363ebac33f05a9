// The result of a job that has succeeded.

import { download, firstLines } from "../lib/api.js";
import { allOf, counted, number, words } from "../lib/format.js";
import { useLoad } from "../lib/hooks.js";
import { html } from "../lib/preact.js";
import { answerIdOf } from "../lib/questions.js";
import { ActionButton, Card, Loaded } from "../ui/basics.js";
import { JobMessage } from "../ui/messages.js";
import { Table } from "../ui/table.js";
import { Drift } from "./drift.js";
import { Evaluation } from "./evaluation.js";

const MAX_OUTPUT_ROWS = 20;
const OUTPUT_FORMATS = { csv: "CSV", jsonl: "JSON Lines", parquet: "Parquet" };

/** An inner object's fields become columns of their own. */
function flattened(row, prefix = "") {
  return Object.entries(row).flatMap(([name, value]) =>
    value?.constructor === Object ? flattened(value, `${prefix}${name} `) : [[prefix + name, value]],
  );
}

function cellOf(value) {
  if (Array.isArray(value))
    return value.map(
      (each) => html`
        <span class="item">${cellOf(each)}</span>
      `,
    );
  if (value?.constructor === Object) return value.text ?? value.label ?? value.item ?? JSON.stringify(value);
  return typeof value === "number" ? number(value) : String(value ?? "–");
}

function Output({ job }) {
  const path = `jobs/${job.id}/output`;
  const loading = useLoad(() => firstLines(path, MAX_OUTPUT_ROWS));
  const button = ([format, title]) => html`
    <${ActionButton} action=${() => download(path, { format })}>${title}<//>
  `;
  function show(lines) {
    if (lines.length === 0) return null;
    const rows = lines.map((line) => new Map(flattened(line)));
    // A later row may have a field that the first lacks.
    const fields = new Map(rows.flatMap((row) => [...row]));
    const columns = [...fields].map(([name, value]) => ({
      title: words(name),
      cell: (row) => cellOf(row.get(name)),
      isNumber: typeof value === "number",
    }));
    return html`
      <${Card} title="The first rows of the output">
        <${Table} label="Output" className="output" columns=${columns} rows=${rows} />
        <div class="row">Download all of it as ${Object.entries(OUTPUT_FORMATS).map(button)}</div>
      <//>
    `;
  }
  return html`
    <${Loaded} from=${loading}>${show}<//>
  `;
}

function summaryOf({ kind, result }) {
  if (kind === "append") {
    const changes = allOf([
      `${number(result.n_added)} added`,
      `${number(result.n_replaced)} replaced`,
      `${number(result.n_dropped)} dropped as too old`,
    ]);
    return `The new data set has ${counted(result.n_rows, "record")}: ${changes}.`;
  }
  if (kind === "join") {
    const matched = `${counted(result.n_matched_lines, "line")} got ${allOf(result.columns)}.`;
    return `${matched} ${counted(result.n_unmatched_lines, "line")} had no row in the table.`;
  }
  if (kind === "itemsets") {
    return `It found ${counted(result.n_itemsets, "itemset")} with a count of ${number(result.min_count)} or more.`;
  }
  if (result.ruleset_id) return `It found ${counted(result.n_rules, "rule")}.`;
  return `The rules were applied to ${counted(result.n_rows, "record")}.`;
}

export function JobResult({ job, dataset }) {
  const { result } = job;
  const whyEmpty =
    result.empty_reason && html`<${JobMessage} text=${result.empty_reason} source=${job} dataset=${dataset} />`;
  const rulesetId = answerIdOf(result);
  return html`
    <${Card}>
      <p class="lead">${whyEmpty ?? summaryOf(job)}</p>
      ${
        result.comparison?.description &&
        html`
          <p class="lead">${result.comparison.description}</p>
        `
      }
      <div class="row">
        ${
          rulesetId &&
          html`
            <a class="button primary" href="#/rulesets/${rulesetId}">Open the answer</a>
          `
        }
        ${
          result.dataset_id &&
          html`
            <a class="button primary" href="#/datasets/${result.dataset_id}">Open the new data set</a>
          `
        }
        ${
          job.params.ruleset_id &&
          html`
            <a href="#/rulesets/${job.params.ruleset_id}">The rule set that it used</a>
          `
        }
      </div>
    <//>
    ${
      result.drift &&
      html`
        <${Drift} drift=${result.drift} />
      `
    }
    ${
      job.kind === "evaluate" &&
      result.evaluation &&
      html`
        <${Evaluation} evaluation=${result.evaluation} />
      `
    }
    ${
      !result.ruleset_id &&
      job.kind !== "append" &&
      html`
        <${Output} job=${job} />
      `
    }
  `;
}
