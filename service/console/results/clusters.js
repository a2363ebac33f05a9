// Clusters in words, and their table against known classes.

import { counted, number, percent } from "../lib/format.js";
import { html } from "../lib/preact.js";
import { Card } from "../ui/basics.js";
import { shareBar, Statements } from "../ui/charts.js";
import { Matrix } from "../ui/table.js";

function clusterEntry({ name, size, description, precision, coverage }, nRows) {
  const fit =
    `Its rules find ${percent(coverage)} of its rows, ` +
    `and ${percent(precision)} of the rows that they find are its own.`;
  return {
    sentence: html`<b>${name}, ${counted(size, "row")}.</b> ${description}`,
    note: precision != null && fit,
    bars: [shareBar("Of all rows", size / nRows)],
  };
}

function AgainstClasses({ clusters, column, result: { comparison, misassigned } }) {
  const { classes, counts, cluster_classes: clusterClasses } = comparison;
  const total = counts.flat().reduce((sum, count) => sum + count, 0);
  const about =
    `The clusters were found without “${column}”. Each is then matched with at most one class, in the marked cells. ` +
    `${number(misassigned)} of the ${counted(total, "row")} (${percent(misassigned / total)}) ` +
    `are outside their class's cluster.`;
  return html`
    <${Card} title="The clusters against the classes" about=${about}>
      <${Matrix}
        label="Classes and clusters"
        corner=${column}
        rowNames=${classes}
        columnNames=${clusters.map(({ name }) => name)}
        counts=${counts}
        agrees=${(row, cluster) => clusterClasses[cluster] === classes[row]}
      />
    <//>
  `;
}

export function Clusters({ ruleset, result }) {
  const { clusters } = ruleset.details;
  const about = `A cluster is a group of rows that resemble each other. ${result.k_choice ?? ""}`;
  return html`
    <${Card} title=${counted(clusters.length, "group")} about=${about}>
      <${Statements} entries=${clusters.map((cluster) => clusterEntry(cluster, ruleset.n_rows))} max=${1} />
      ${
        result.dataset_id &&
        html`
          <p><a href="#/datasets/${result.dataset_id}">Open the table with each row's cluster</a></p>
        `
      }
    <//>
    ${
      result.comparison &&
      html`
        <${AgainstClasses} clusters=${clusters} column=${ruleset.params.compare_with} result=${result} />
      `
    }
  `;
}
