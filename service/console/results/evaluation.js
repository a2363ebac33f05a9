// How well a classifier predicts. An evaluation that an earlier version stored has no basis, intervals or gains.

import { counted, number, percent } from "../lib/format.js";
import { html } from "../lib/preact.js";
import { Card, Definitions } from "../ui/basics.js";
import { Bars, COLOURS, shareBar, SharePlot } from "../ui/charts.js";
import { Matrix, numberColumn, Table } from "../ui/table.js";
import { RecommenderFigures } from "./recommender.js";

// Where one class has this share of the rows, a useful classifier may be less accurate than always answering that class.
const DOMINANT_SHARE = 0.8;

function byAccuracy({ accuracy, baseline_accuracy: baseline, n_rows: nRows }) {
  const sentence =
    `It is right for ${percent(accuracy)} of ${counted(nRows, "row")}. ` +
    `Always answering the commonest class is right for ${percent(baseline)}.`;
  return { sentence, bars: [shareBar("These rules", accuracy), shareBar("No rules", baseline, "faint")] };
}

/** `classes` are the two classes with their figures, the rarer first. */
function byRareClass(classes, nRows) {
  const [rare, common] = classes;
  const falseAlarms = 1 - common.recall;
  const sentence =
    `Only ${percent(rare.n_rows / nRows)} of the ${counted(nRows, "row")} are “${rare.name}”. ` +
    `It catches ${percent(rare.recall)} of those, and wrongly flags ${percent(falseAlarms)} of the others.`;
  return { sentence, bars: [shareBar("Caught", rare.recall), shareBar("False alarms", falseAlarms, "faint")] };
}

function byBalancedAccuracy({ balanced_accuracy: balanced, baseline_accuracy: baseline }, nClasses) {
  const sentence =
    `One class has ${percent(baseline)} of the rows. With each class counting equally, ` +
    `it is right for ${percent(balanced)}, where a guess is right for ${percent(1 / nClasses)}.`;
  return { sentence, bars: [shareBar("These rules", balanced), shareBar("No rules", 1 / nClasses, "faint")] };
}

function headline(evaluation) {
  const classes = Object.entries(evaluation.per_class)
    .map(([name, figures]) => ({ name, ...figures }))
    .filter((figures) => figures.n_rows > 0)
    .sort((first, second) => first.n_rows - second.n_rows);
  if (evaluation.baseline_accuracy < DOMINANT_SHARE || classes.length < 2) return byAccuracy(evaluation);
  if (evaluation.classes.length === 2) return byRareClass(classes, evaluation.n_rows);
  return byBalancedAccuracy(evaluation, classes.length);
}

export function Accuracy({ evaluation, children }) {
  const { sentence, bars } = headline(evaluation);
  return html`
    <${Card} title="How well it predicts">
      <p class="lead">${sentence}</p>
      <${Bars} bars=${bars} max=${1} />
      ${
        evaluation.beats_chance === false &&
        html`
          <p class="notice">These predictions are no better than chance.</p>
        `
      }
      ${
        evaluation.basis === "training_rows"
          ? html`<p class="notice">These are rows that it has learnt from, so new rows will give worse figures.</p>`
          : html`<p class="muted">${evaluation.basis_detail}</p>`
      }
      ${children}
    <//>
  `;
}

export function Threshold({ classifier, evaluation, children }) {
  const chosen = evaluation?.threshold;
  const value = chosen?.value ?? classifier?.threshold;
  const positiveClass = evaluation?.positive_class ?? classifier?.positive_class;
  if (value == null) return null;
  const { precision, recall } = evaluation?.per_class[positiveClass] ?? {};
  const effect =
    `Of the rows that it flags, ${percent(precision)} are truly “${positiveClass}” (its precision). ` +
    `It catches ${percent(recall)} of all such rows (its recall).`;
  return html`
    <${Card} title="The threshold">
      <p class="lead">A row is flagged as “${positiveClass}” when its probability reaches ${percent(value)}.</p>
      ${
        precision != null &&
        html`
          <p>${effect}</p>
        `
      }
      ${
        chosen &&
        html`
          <p class="muted">It flags ${percent(chosen.flagged_share)} of the rows. ${chosen.detail}</p>`
      }
      ${children}
    <//>
  `;
}

function Figures({ evaluation }) {
  const { roc_auc: auc, intervals = {} } = evaluation;
  const baseline = `Always answering the commonest class gives ${percent(evaluation.baseline_accuracy)}.`;
  const figures = [
    ["accuracy", "Accuracy", percent, "The share of rows that get the right class."],
    ["balanced_accuracy", "Balanced accuracy", percent, "The same, with each class counting equally, however rare."],
    [
      "roc_auc",
      "ROC AUC",
      number,
      `A row of a class outscores a row of another ${percent(auc)} of the time. Chance gives 50%.`,
    ],
    [
      "average_precision",
      "Average precision",
      number,
      "The share of flagged rows that are right, averaged over all thresholds.",
    ],
  ];
  function entry([name, title, format, meaning]) {
    const interval = intervals[name];
    const range = interval ? `Its 95% interval is ${format(interval.low)} to ${format(interval.high)}.` : "";
    const remark = name === "accuracy" ? baseline : "";
    return [`${title} ${format(evaluation[name])}`, [meaning, range, remark].join(" ")];
  }
  return html`
    <${Definitions} entries=${figures.filter(([name]) => evaluation[name] != null).map(entry)} />
  `;
}

function Mistakes({ evaluation: { classes, confusion_matrix: counts, per_class: byClass } }) {
  const columns = [
    { title: "Class", cell: (name) => name },
    numberColumn("Rows", (name) => number(byClass[name]?.n_rows)),
    numberColumn("Precision", (name) => percent(byClass[name]?.precision)),
    numberColumn("Recall", (name) => percent(byClass[name]?.recall)),
  ];
  const about =
    `The marked cells are right: ${counted(counts[0][0], "row")} of the class “${classes[0]}” got that class. ` +
    "Precision is how often an answer is right, and recall is how much of a class is found.";
  return html`
    <${Card} title="Right and wrong answers" about=${about}>
      <${Matrix}
        label="Confusion matrix"
        corner="True ↓, predicted →"
        rowNames=${classes}
        columnNames=${classes}
        counts=${counts}
        agrees=${(row, column) => row === column}
      />
      <${Table} label="Figures by class" columns=${columns} rows=${classes} />
    <//>
  `;
}

function Curve({ curve, positiveClass }) {
  const describe = ({ threshold, precision, recall }) =>
    `At a threshold of ${percent(threshold)}, it catches ${percent(recall)} ` +
    `and ${percent(precision)} of its flags are right`;
  const data = curve.map((point) => ({ x: point.recall, y: point.precision, text: describe(point) }));
  const series = [{ data, showLine: true, borderColor: COLOURS.main, backgroundColor: COLOURS.main, pointRadius: 2 }];
  const about = `Each point is a threshold. ${describe(curve[Math.floor(curve.length / 2)])}.`;
  return html`
    <${Card} title="Precision and recall for “${positiveClass}”" about=${about}>
      <${SharePlot} label="Precision against recall" xTitle="Recall" yTitle="Precision" series=${series} />
    <//>
  `;
}

function Gains({ gains, positiveClass }) {
  const columns = [
    { title: "Rows", cell: (step) => `Top ${percent(step.share)}` },
    numberColumn("Lowest score", (step) => percent(step.min_score)),
    numberColumn("Precision", (step) => percent(step.precision)),
    numberColumn("Recall", (step) => percent(step.recall)),
    numberColumn("Lift", (step) => number(step.lift)),
  ];
  const example = gains.find((step) => step.share >= 0.1) ?? gains[0];
  const about =
    `If you review the ${percent(example.share)} of rows with the highest scores, ` +
    `you find ${percent(example.recall)} of all “${positiveClass}”.`;
  return html`
    <${Card} title="Gains" about=${about}><${Table} label="Gains" columns=${columns} rows=${gains} /><//>
  `;
}

function Calibration({ bins }) {
  const columns = [
    { title: "Scores", cell: (bin) => `${percent(bin.min_score)} to ${percent(bin.max_score)}` },
    numberColumn("Rows", (bin) => number(bin.n_rows)),
    numberColumn("Mean score", (bin) => percent(bin.mean_score)),
    numberColumn("Observed", (bin) => percent(bin.observed_rate)),
  ];
  const top = bins.reduce((highest, bin) => (bin.mean_score > highest.mean_score ? bin : highest));
  const about =
    "Scores are good probabilities if they come true as often as they say. " +
    `The highest said ${percent(top.mean_score)}, and came true for ${percent(top.observed_rate)}.`;
  return html`
    <${Card} title="Calibration" about=${about}><${Table} label="Calibration" columns=${columns} rows=${bins} /><//>
  `;
}

export function Evaluation({ evaluation }) {
  if (evaluation.best_sellers)
    return html`
      <${RecommenderFigures} evaluation=${evaluation} />
    `;
  const { precision_recall_curve: curve, gains = [], calibration = [], positive_class: positiveClass } = evaluation;
  return html`
    <${Accuracy} evaluation=${evaluation}><${Figures} evaluation=${evaluation} /><//>
    <${Threshold} evaluation=${evaluation} />
    <div class="halves">
      <${Mistakes} evaluation=${evaluation} />
      ${
        curve.length > 0 &&
        html`
          <${Curve} curve=${curve} positiveClass=${positiveClass} />
        `
      }
      ${
        gains.length > 0 &&
        html`
          <${Gains} gains=${gains} positiveClass=${positiveClass} />
        `
      }
      ${
        calibration.length > 0 &&
        html`
          <${Calibration} bins=${calibration} />
        `
      }
    </div>
  `;
}
