// How well a classifier predicts, and what clusters are.

import { precisionRecall } from "./charts.js";
import { bar, card, h, link, number, percent, stats, table } from "./dom.js";

function matrix(corner, rowNames, columnNames, counts, isRight) {
  const rows = counts.map((row, i) => {
    const total = row.reduce((a, b) => a + b, 0) || 1;
    const cells = row.map((count, j) => {
      const cell = h("td", number(count));
      cell.style.background = `rgb(${isRight(i, j) ? "47 167 155" : "220 80 60"} / ${(0.55 * count) / total})`;
      return cell;
    });
    return h("tr", h("td", rowNames[i]), cells);
  });
  return h("div.scroll", h("table.matrix", h("thead", h("tr", h("th", corner), columnNames.map((name) => h("th", name)))), h("tbody", rows)));
}

export function evaluationView(evaluation, title) {
  const { classes, per_class: byClass, precision_recall_curve: curve } = evaluation;
  const figures = {
    accuracy: percent(evaluation.accuracy),
    "by always the commonest class": percent(evaluation.baseline_accuracy),
    "balanced accuracy": percent(evaluation.balanced_accuracy),
    "ROC AUC": evaluation.roc_auc,
    "average precision": evaluation.average_precision,
    "of rows meet no rule": percent(evaluation.uncovered_share),
  };
  const columns = [
    { title: "Class", cell: (name) => name },
    { title: "Rows", cell: (name) => number(byClass[name]?.n_rows), isNumber: true },
    ...["Precision", "Recall", "F1"].map((title) => ({ title, cell: (name) => percent(byClass[name]?.[title.toLowerCase()]), isNumber: true })),
  ];
  const confusion = matrix("True ↓, predicted →", classes, classes, evaluation.confusion_matrix, (i, j) => i === j);
  return [
    card(title, stats(figures)),
    h(
      "div.halves",
      card("Confusion matrix", h("div.stack", confusion, table(columns, classes))),
      curve.length > 0 && card(`Precision and recall for ${evaluation.positive_class}`, precisionRecall(curve), h("small", "Point at the curve to read the threshold that gives it.")),
    ),
  ];
}

export function clustersView(clusters, nRows, { k_choice: choice, misassigned, dataset_id: clustered }) {
  const cards = clusters.map(({ name, size, description, well_described: isWellDescribed, precision, coverage }) =>
    card(name, h("div.stack", bar(size / nRows), h(isWellDescribed ? "p" : "p.notice", description), stats({ rows: size, precision: percent(precision), covered: percent(coverage) }))));
  const notes = [choice, misassigned != null && ` ${number(misassigned)} rows are not in their class's cluster.`, clustered && [" ", link(`datasets/${clustered}`, "Mine the clustered table")]];
  return [h("p.muted", notes), h("div.halves", cards)];
}
