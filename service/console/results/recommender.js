// How well a rule set recommends, beside simply offering the best sellers.

import { number, percent } from "../lib/format.js";
import { html } from "../lib/preact.js";
import { Card } from "../ui/basics.js";
import { Bars, shareBar } from "../ui/charts.js";
import { numberColumn, Table } from "../ui/table.js";

const FIGURES = [
  { name: "hit_rate_at_5", title: "Hit rate at 5", meaning: "The hidden product is in the top five", format: percent },
  { name: "hit_rate_at_10", title: "Hit rate at 10", meaning: "It is in the top ten", format: percent },
  {
    name: "mean_reciprocal_rank",
    title: "Mean reciprocal rank",
    meaning: "1 if it always comes first, 0.5 if second",
    format: number,
  },
  { name: "coverage", title: "Coverage", meaning: "The share of all products that is ever offered", format: percent },
];

export function RecommenderQuality({ evaluation, children }) {
  const { hit_rate_at_5: hitRate, best_sellers: bestSellers } = evaluation;
  const sentence =
    `With one product of a basket hidden, these rules put it in their top five ${percent(hitRate)} of the time. ` +
    `Offering the best sellers does so ${percent(bestSellers.hit_rate_at_5)} of the time.`;
  const bars = [shareBar("These rules", hitRate), shareBar("Best sellers", bestSellers.hit_rate_at_5, "faint")];
  return html`
    <${Card} title="How well it recommends">
      <p class="lead">${sentence}</p>
      <${Bars} bars=${bars} max=${1} />
      ${
        evaluation.beats_best_sellers === false &&
        html`
          <p class="notice">That is not clearly better than the best sellers.</p>
        `
      }
      <p class="muted">${evaluation.basis_detail}</p>
      ${children}
    <//>
  `;
}

export function RecommenderFigures({ evaluation }) {
  const columns = [
    {
      title: "Figure",
      cell: ({ title, meaning }) => html`
        ${title}
        <small>${meaning}</small>
      `,
    },
    numberColumn("These rules", ({ name, format }) => format(evaluation[name])),
    numberColumn("Best sellers", ({ name, format }) => format(evaluation.best_sellers[name])),
  ];
  return html`
    <${RecommenderQuality} evaluation=${evaluation}><${Table} label="Figures" columns=${columns} rows=${FIGURES} /><//>
  `;
}
