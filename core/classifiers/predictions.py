"""Predictions for labelled rows, which are what an evaluation is computed from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from core.classifiers.training import TrainingSet
from core.data.storage import to_parquet
from core.kernels import Array
from core.rules.predict import Predictor
from core.rules.ruleset import RuleSet


@dataclass(frozen=True)
class Predictions:
    """Each array has an entry for each row. A class is given by its label."""

    truth: Array  # (n_rows,): the true class
    labels: Array  # (n_rows,): the predicted class
    scores: Array  # float64, (n_rows, n_classes)
    uncovered: Array  # bool, (n_rows,): whether no rule fired
    folds: Array | None = None  # (n_rows,): which classifier predicted the row, if there were several
    groups: Array | None = None  # (n_rows,): rows with the same number, from 0 up, are not independent
    weights: Array | None = None  # int64, (n_rows,): how many equal and independent rows each stands for

    @property
    def row_weights(self) -> Array:
        """The `weights`, or else 1 for each row."""
        return np.ones(len(self.truth), np.int64) if self.weights is None else self.weights

    @staticmethod
    def of(ruleset: RuleSet, training: TrainingSet, is_predicted: Array | None = None) -> "Predictions":
        """Predict the rows of the mask, or all rows. The labels are those of `training`."""
        if is_predicted is None:
            is_predicted = np.ones(training.n_rows, bool)
        predictor = Predictor(ruleset)
        decisions = predictor.decide_dataset(training.dataset.keep_records(is_predicted))
        # The classifier may never have seen a rare class, so it may number the classes differently.
        class_numbers = np.array([training.classes.index(name) for name in predictor.classes])
        scores = np.zeros((len(decisions.labels), training.n_classes))
        scores[:, class_numbers] = decisions.scores
        return Predictions(
            truth=training.labels[is_predicted],
            labels=class_numbers[decisions.labels],
            scores=scores,
            uncovered=decisions.rules.lengths == 0,
        )

    @staticmethod
    def constant(label: int, training: TrainingSet, is_predicted: Array) -> "Predictions":
        """Give one class to all the rows of the mask, by no rule."""
        truth = training.labels[is_predicted]
        labels = np.full(len(truth), label, np.int64)
        scores = np.eye(training.n_classes)[labels]
        return Predictions(truth, labels, scores, uncovered=np.ones(len(truth), bool))

    @staticmethod
    def pool(folds: Sequence["Predictions"]) -> "Predictions":
        """Join the predictions of several folds, and note which fold each row is from."""
        groups = [fold.groups for fold in folds if fold.groups is not None]
        return Predictions(
            truth=np.concatenate([fold.truth for fold in folds]),
            labels=np.concatenate([fold.labels for fold in folds]),
            scores=np.concatenate([fold.scores for fold in folds]),
            uncovered=np.concatenate([fold.uncovered for fold in folds]),
            folds=np.repeat(np.arange(len(folds)), [len(fold.truth) for fold in folds]),
            groups=np.concatenate(groups) if groups else None,
        )

    def at_threshold(self, threshold: float, positive: int) -> "Predictions":
        """Return the same scores of two classes, with the positive class predicted from this score on."""
        negative = 1 - positive
        return replace(self, labels=np.where(self.scores[:, positive] >= threshold, positive, negative))

    def to_parquet(self) -> bytes:
        """Return one fold's predictions as a shard hands them over."""
        columns = {"truth": self.truth, "label": self.labels, "scores": self.scores, "uncovered": self.uncovered}
        if self.groups is not None:
            columns["group"] = self.groups
        return to_parquet(pl.DataFrame(columns))

    @staticmethod
    def from_parquet(content: bytes) -> "Predictions":
        frame = pl.read_parquet(content)
        return Predictions(
            truth=frame["truth"].to_numpy(),
            labels=frame["label"].to_numpy(),
            scores=frame["scores"].to_numpy(),
            uncovered=frame["uncovered"].to_numpy(),
            groups=frame["group"].to_numpy() if "group" in frame.columns else None,
        )


def midranks(values: Array, weights: Array) -> Array:
    """Return each value's rank, from 1 for the lowest. Equal values, like the copies of one, share their mean rank.

    >>> midranks(np.array([0.7, 0.2, 0.7]), weights=np.array([1, 3, 1])).tolist()
    [4.5, 2.0, 4.5]
    """
    value_ids = pl.Series(values).rank("dense").to_numpy()
    n_equal = np.bincount(value_ids, weights)
    return (n_equal.cumsum() - (n_equal - 1) / 2)[value_ids]
