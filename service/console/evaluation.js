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

const BASIS_TITLES = {
  training_rows: "On the training rows",
  cross_validation: "On held-out rows, by cross-validation",
  forward_chaining: "On held-out rows, from a later time",
};

const range = (low, high, format) => `${format(low)} to ${format(high)}`;
const numberColumn = (title, cell) => ({ title, cell, isNumber: true });

function thresholdCard(threshold, positiveClass) {
  const figures = {
    threshold: threshold.value,
    "of rows are flagged": percent(threshold.flagged_share),
    precision: percent(threshold.precision),
    recall: percent(threshold.recall),
    "cost per row": threshold.cost_per_row,
  };
  return card(`The threshold for ${positiveClass}`, h("div.stack", stats(figures), h("small", threshold.detail)));
}

function calibrationCard(bins) {
  const columns = [
    { title: "Scores", cell: (bin) => range(bin.min_score, bin.max_score, percent) },
    numberColumn("Rows", (bin) => number(bin.n_rows)),
    numberColumn("Mean score", (bin) => percent(bin.mean_score)),
    numberColumn("Observed", (bin) => percent(bin.observed_rate)),
    numberColumn("95% interval", (bin) => range(bin.interval.low, bin.interval.high, percent)),
  ];
  return card("Calibration", table(columns, bins), h("small", "If the scores are good probabilities, the observed rate is near the mean score."));
}

function gainsCard(steps, positiveClass) {
  const columns = [
    { title: "Rows", cell: (step) => `Top ${percent(step.share)}` },
    numberColumn("Lowest score", (step) => percent(step.min_score)),
    numberColumn("Precision", (step) => percent(step.precision)),
    numberColumn("Recall", (step) => percent(step.recall)),
    numberColumn("Lift", (step) => number(step.lift)),
  ];
  return card(`Gains for ${positiveClass}`, table(columns, steps));
}

function recommendationsCard(evaluation) {
  const figures = [
    ["The hidden item is in the top 5", "hit_rate_at_5", percent],
    ["The hidden item is in the top 10", "hit_rate_at_10", percent],
    ["Mean reciprocal rank", "mean_reciprocal_rank", number],
    ["Share of the catalogue that is recommended", "coverage", percent],
  ];
  const columns = [
    { title: "", cell: ([label]) => label },
    numberColumn("These rules", ([, name, format]) => format(evaluation[name])),
    numberColumn("Best sellers", ([, name, format]) => format(evaluation.best_sellers[name])),
  ];
  const warning = evaluation.beats_best_sellers === false && h("p.notice", "These rules recommend no better than best sellers.");
  return card("How well it recommends", h("div.stack", table(columns, figures), warning, h("small", evaluation.basis_detail)));
}

// An evaluation that an earlier version stored has no basis, intervals, calibration or gains.
export function evaluationView(evaluation, titleWithoutBasis) {
  if (evaluation.best_sellers) return recommendationsCard(evaluation);
  const { classes, per_class: byClass, precision_recall_curve: curve, intervals = {}, calibration = [], gains = [] } = evaluation;
  function withInterval(label, name, format) {
    const interval = intervals[name];
    const fullLabel = interval ? `${label} (${range(interval.low, interval.high, format)})` : label;
    return { [fullLabel]: evaluation[name] == null ? null : format(evaluation[name]) };
  }
  const figures = {
    ...withInterval("accuracy", "accuracy", percent),
    "by always the commonest class": percent(evaluation.baseline_accuracy),
    ...withInterval("balanced accuracy", "balanced_accuracy", percent),
    ...withInterval("ROC AUC", "roc_auc", number),
    ...withInterval("average precision", "average_precision", number),
    "of rows meet no rule": percent(evaluation.uncovered_share),
  };
  const columns = [
    { title: "Class", cell: (name) => name },
    { title: "Rows", cell: (name) => number(byClass[name]?.n_rows), isNumber: true },
    ...["Precision", "Recall", "F1"].map((title) => ({ title, cell: (name) => percent(byClass[name]?.[title.toLowerCase()]), isNumber: true })),
  ];
  const confusion = matrix("True ↓, predicted →", classes, classes, evaluation.confusion_matrix, (i, j) => i === j);
  const notes = [
    evaluation.basis_detail && h(evaluation.basis === "training_rows" ? "p.notice" : "small", evaluation.basis_detail),
    evaluation.beats_chance === false && h("p.notice", "These predictions are no better than chance."),
    Object.keys(intervals).length > 0 && h("small", "The ranges in brackets are 95% confidence intervals."),
  ];
  return [
    card(BASIS_TITLES[evaluation.basis] ?? titleWithoutBasis, h("div.stack", stats(figures), notes)),
    evaluation.threshold && thresholdCard(evaluation.threshold, evaluation.positive_class),
    h(
      "div.halves",
      card("Confusion matrix", h("div.stack", confusion, table(columns, classes))),
      curve.length > 0 && card(`Precision and recall for ${evaluation.positive_class}`, precisionRecall(curve), h("small", "Point at the curve to read the threshold that gives it.")),
      calibration.length > 0 && calibrationCard(calibration),
      gains.length > 0 && gainsCard(gains, evaluation.positive_class),
    ),
  ];
}

export function clustersView(clusters, nRows, { k_choice: choice, misassigned, dataset_id: clustered }) {
  const cards = clusters.map(({ name, size, description, well_described: isWellDescribed, precision, coverage }) =>
    card(name, h("div.stack", bar(size / nRows), h(isWellDescribed ? "p" : "p.notice", description), stats({ rows: size, precision: percent(precision), covered: percent(coverage) }))));
  const notes = [choice, misassigned != null && ` ${number(misassigned)} rows are not in their class's cluster.`, clustered && [" ", link(`datasets/${clustered}`, "Mine the clustered table")]];
  return [h("p.muted", notes), h("div.halves", cards)];
}
