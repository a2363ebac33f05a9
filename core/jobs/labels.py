"""A data set's labels, as the classes of a stored rule set, and what classifiers predict for the labelled rows."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from core.classifiers.predictions import Predictions
from core.data.dataset import Dataset
from core.data.partitions import Partitions
from core.data.table import Column
from core.data.totals import Tally
from core.errors import InvalidInput, quote, quote_list
from core.kernels import Array
from core.rules.predict import Predictor
from core.rules.ruleset import RuleSet


def find_labels(ruleset: RuleSet, records: Partitions[Dataset]) -> pl.DataFrame:
    """Return each `value` of the target in order, with the rule set's name for that `class`, or null if it has none."""

    def count_labels(dataset: Dataset) -> Tally:
        column = dataset.record_column(ruleset.info.target or "", "target")
        known = _known_classes(ruleset, column)
        codes = np.array(list(known), np.int64)
        labels = {
            "value": column.values.gather(codes),
            "number": np.zeros(len(codes)) if column.numbers is None else column.numbers[codes],
            "class": pl.Series(list(known.values()), dtype=pl.String),
            "count": column.counts()[codes],
        }
        return Tally(pl.DataFrame(labels))

    return records.total("reading labels", count_labels).frame.sort("number", "value")


def check_some_class_is_known(ruleset: RuleSet, labels: pl.DataFrame) -> None:
    if not labels["class"].count():
        raise InvalidInput(
            "unknown_classes",
            f"No label in column {quote(ruleset.info.target)} is one of the rule set's classes. The labels are "
            f"{quote_list(labels['value'])}, and the classes are {quote_list(ruleset.info.classes or ())}. Spell the "
            "labels as in the training data.",
        )


def predict_labelled(
    predictors: Sequence[Predictor], labelled: Partitions[Dataset], labels: pl.DataFrame
) -> tuple[list[str], list[Predictions]]:
    """Return the first classifier's classes, followed by any that it never saw, and each classifier's predictions.

    The rows are in one order for all the classifiers. Those with the same truth and predictions are counted together.
    """
    first = predictors[0]
    classes = [*first.classes, *labels.filter(pl.col("class").is_null())["value"]]

    def count_outcomes(dataset: Dataset) -> Tally:
        columns = {"truth": _true_labels(first.ruleset, dataset, classes)}
        for number, predictor in enumerate(predictors):
            decisions = predictor.decide_dataset(dataset)
            columns[f"{number} label"] = decisions.labels.astype(np.int64)
            columns[f"{number} uncovered"] = decisions.rules.lengths == 0
            columns |= {f"{number} score {label}": scores for label, scores in enumerate(decisions.scores.T)}
        outcomes = pl.DataFrame(columns | {"n_rows": dataset.record_weights.astype(np.int64)})
        return Tally(outcomes.group_by(list(columns)).sum())

    outcomes = labelled.total("predicting", count_outcomes).frame
    outcomes = outcomes.sort(outcomes.columns)

    def predictions_of(number: int) -> Predictions:
        scores = outcomes.select(f"^{number} score .*$").to_numpy(order="c")
        return Predictions(
            truth=outcomes["truth"].to_numpy(),
            labels=outcomes[f"{number} label"].to_numpy(),
            scores=np.pad(scores, ((0, 0), (0, len(classes) - scores.shape[1]))),
            uncovered=outcomes[f"{number} uncovered"].to_numpy(),
            weights=outcomes["n_rows"].to_numpy(),
        )

    return classes, [predictions_of(number) for number in range(len(predictors))]


def _known_classes(ruleset: RuleSet, column: Column) -> dict[int, str | None]:
    """For each code that occurs in the target column, the rule set's name for that class, if it has one."""
    vocabulary = ruleset.vocabulary
    encoder = next(encoder for encoder in vocabulary.encoders if encoder.feature.name == ruleset.info.target)
    states = encoder.states(column)
    known = {}
    for code in np.flatnonzero(column.counts()).tolist():
        class_items = encoder.items[states[code]]
        known[code] = vocabulary.items[class_items[0]].class_name if class_items else None
    return known


def _true_labels(ruleset: RuleSet, dataset: Dataset, classes: list[str]) -> Array:
    """The position of each record's class among the classes."""
    column = dataset.record_column(ruleset.info.target or "", "target")
    label_by_name = {name: label for label, name in enumerate(classes)}
    label_by_code = np.zeros(len(column.values), np.int64)
    for code, class_name in _known_classes(ruleset, column).items():
        label_by_code[code] = label_by_name[class_name or column.values[code]]
    return label_by_code[column.codes]
