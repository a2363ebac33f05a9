"""The quality of a scorecard before and after a refit, measured so that the two can be compared."""

from typing import NamedTuple

import numpy as np

from core.classifiers.evaluation import evaluate_predictions
from core.classifiers.predictions import Predictions
from core.classifiers.training import TrainingSet
from core.jobs.training_rows import has_same_counts
from core.jobs.validation import ValidationParams, split_rows
from core.rules.evaluation import Basis, Evaluation
from core.rules.ruleset import RuleSet

SELECTION_BIAS = (
    "Rules that were chosen on these same rows, by training or by hand, look better than they are even when the "
    "weights are cross-validated, since each fold starts from all the rules and from the original's weights."
)
_BOTH_ON_TRAINING_ROWS = (
    "The original was fitted to these same rows, so before and after both come from training rows. They can be "
    "compared with each other, but new rows will give worse figures."
)
_BOTH_HELD_OUT = (
    "Before is the original as it stands, and after has weights that were fitted without the rows they were tested on. "
    "Both come from the same rows. If the original was trained on some of those, before looks better than it is."
)
_ONLY_AFTER_ON_TRAINING_ROWS = (
    "Before is the original as it stands, but after was fitted to the rows it was tested on, which favours it. Give "
    "folds for a fair comparison."
)


class Comparison(NamedTuple):
    before: Evaluation
    after: Evaluation
    detail: str


def was_fitted_to(original: RuleSet, training: TrainingSet) -> bool:
    """Whether these are the original's own training rows, to judge by their number and by every rule's counts."""
    if original.info.n_rows != training.n_rows:
        return False
    return has_same_counts(original.all_rules(), original.vocabulary.encode(training.dataset), training.budget)


def compare(
    original: RuleSet, refitted: RuleSet, training: TrainingSet, params: ValidationParams, has_same_rows: bool
) -> Comparison:
    """Evaluate both on the same rows, each at its own threshold.

    The original cannot be made to forget its own training rows. On those, held-out figures for the new scorecard alone
    would show a loss that is not there.
    """
    if has_same_rows:
        before = _on_all_rows(original, training, "training_rows")
        after = _on_all_rows(refitted, training, "training_rows")
        detail = _BOTH_ON_TRAINING_ROWS
    elif params.folds:
        assert isinstance(refitted.info.evaluation, Evaluation)
        before = _evaluate(_on_test_rows(original, training, params), training, "other_data")
        after = refitted.info.evaluation
        detail = _BOTH_HELD_OUT
    else:
        before = _on_all_rows(original, training, "other_data")
        after = _on_all_rows(refitted, training, "training_rows")
        detail = _ONLY_AFTER_ON_TRAINING_ROWS
    return Comparison(before, after, f"{detail} {SELECTION_BIAS}")


def _on_all_rows(ruleset: RuleSet, training: TrainingSet, basis: Basis) -> Evaluation:
    return _evaluate(Predictions.of(ruleset, training), training, basis)


def _on_test_rows(ruleset: RuleSet, training: TrainingSet, params: ValidationParams) -> Predictions:
    """Predict the rows that some fold tests on. With a `time_column`, those are not all the rows."""
    is_tested = np.zeros(training.n_rows, bool)
    for fold in range(params.folds or 0):
        is_tested |= split_rows(training, params, fold).is_test
    return Predictions.of(ruleset, training, is_tested)


def _evaluate(predictions: Predictions, training: TrainingSet, basis: Basis) -> Evaluation:
    evaluation = evaluate_predictions(training.classes, training.positive_class, predictions)
    evaluation.basis = basis
    if basis == "training_rows":
        evaluation.basis_detail = "These figures come from the rows that the weights were fitted to."
        evaluation.beats_chance = None  # training rows cannot show that
    else:
        evaluation.basis_detail = "These figures come from applying the original, as it stands, to this data set."
    return evaluation
