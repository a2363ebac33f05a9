"""Choosing the probability from which the positive class is predicted, and storing it in a classifier."""

import math
from typing import Literal, NamedTuple, Self

import numpy as np
from pydantic import Field, model_validator

from core.classifiers.predictions import Predictions
from core.errors import InvalidInput
from core.kernels import Array
from core.model import InputModel
from core.rules.decision import GRID, Classifier
from core.rules.evaluation import ChosenThreshold

MIN_ROWS_FOR_A_PRECISION = 10  # among fewer flagged rows, a high precision may well be luck
MAX_COST = 1e15
_MIN_PROBABILITY = 1e-9  # keeps the log odds finite
_MIN_LOG_ODDS_GAP = 16 / GRID  # scores that are closer may differ by rounding alone


class ThresholdGoal(InputModel):
    """What to choose a threshold by: a budget, a precision, or the two costs."""

    budget: float | None = Field(None, gt=0, lt=1)
    """Flag at most this share of the rows."""
    precision: float | None = Field(None, gt=0, le=1)
    """Flag as many rows as possible, while at least this share of them are of the positive class."""
    false_positive_cost: float | None = Field(None, gt=0, le=MAX_COST)
    """The cost of flagging a row wrongly."""
    false_negative_cost: float | None = Field(None, gt=0, le=MAX_COST)
    """The cost of missing a row of the positive class."""

    @model_validator(mode="after")
    def _check_is_one_goal(self) -> Self:
        given = set(self.model_dump(exclude_none=True))
        if given not in ({"budget"}, {"precision"}, {"false_positive_cost", "false_negative_cost"}):
            raise ValueError("Give either budget, or precision, or both false_positive_cost and false_negative_cost")
        return self


class _Flagged(NamedTuple):
    """What each of some thresholds flags among the same rows."""

    n_flagged: Array  # (n_thresholds,)
    n_true_positives: Array  # (n_thresholds,)
    n_rows: int
    n_positive: int

    @staticmethod
    def of(predictions: Predictions, positive: int, thresholds: Array) -> "_Flagged":
        scores = np.sort(predictions.scores[:, positive])
        positive_scores = np.sort(predictions.scores[predictions.truth == positive, positive])
        return _Flagged(
            n_flagged=len(scores) - np.searchsorted(scores, thresholds),
            n_true_positives=len(positive_scores) - np.searchsorted(positive_scores, thresholds),
            n_rows=len(scores),
            n_positive=len(positive_scores),
        )

    @property
    def shares(self) -> Array:
        return self.n_flagged / self.n_rows

    @property
    def precisions(self) -> Array:
        """It is zero where nothing is flagged."""
        return self.n_true_positives / np.maximum(self.n_flagged, 1)

    def costs_per_row(self, false_positive_cost: float, false_negative_cost: float) -> Array:
        n_false_positives = self.n_flagged - self.n_true_positives
        n_false_negatives = self.n_positive - self.n_true_positives
        return (false_positive_cost * n_false_positives + false_negative_cost * n_false_negatives) / self.n_rows


def choose_threshold(
    goal: float | ThresholdGoal, evaluated: Predictions, fitted: Predictions, positive: int
) -> ChosenThreshold:
    """Return the threshold that serves the goal best on the `evaluated` rows, which should be held out.

    `fitted` holds the stored classifier's predictions for its training rows. Its scores are not those of the folds'
    classifiers, and many rows may share one, so a budget or a precision must hold there too.
    """
    is_given = not isinstance(goal, ThresholdGoal)
    all_scores = np.append(evaluated.scores[:, positive], fitted.scores[:, positive])
    thresholds = np.array([goal]) if is_given else _thresholds_between(all_scores)
    flagged = _Flagged.of(evaluated, positive, thresholds)
    flagged_in_training = _Flagged.of(fitted, positive, thresholds)

    chosen_by: Literal["value", "budget", "precision", "costs"]
    cost_per_row = None
    if not isinstance(goal, ThresholdGoal):
        best = 0
        chosen_by = "value"
        detail = "The threshold was given as a number."
    elif goal.budget:
        best = _lowest_within_budget(goal.budget, flagged, flagged_in_training)
        chosen_by = "budget"
        detail = f"It is the lowest that flags at most {_percent(goal.budget)} of the held-out and the training rows."
    elif goal.precision:
        best = _lowest_with_precision(goal.precision, flagged, flagged_in_training)
        chosen_by = "precision"
        detail = f"It is the lowest with a precision of {_percent(goal.precision)} on held-out and training rows."
    else:
        assert goal.false_positive_cost and goal.false_negative_cost
        costs = flagged.costs_per_row(goal.false_positive_cost, goal.false_negative_cost)
        # Exact probabilities would cost least at this threshold, so it settles a tie.
        break_even = goal.false_positive_cost / (goal.false_positive_cost + goal.false_negative_cost)
        best = int(np.lexsort((np.abs(thresholds - break_even), costs))[0])
        cost_per_row = costs[best]
        chosen_by = "costs"
        detail = (
            f"It has the lowest cost on the held-out rows, at {goal.false_positive_cost:g} for a false positive and "
            f"{goal.false_negative_cost:g} for a false negative."
        )
    return ChosenThreshold(
        value=thresholds[best],
        chosen_by=chosen_by,
        detail=detail,
        flagged_share=flagged.shares[best],
        precision=flagged.precisions[best] if flagged.n_flagged[best] else None,
        recall=flagged.n_true_positives[best] / flagged.n_positive if flagged.n_positive else None,
        cost_per_row=cost_per_row,
        training_flagged_share=flagged_in_training.shares[best],
    )


def _thresholds_between(scores: Array) -> Array:
    """Return ascending thresholds: one below all the scores, one between each two neighbours, and one above all.

    The last is above every score only if none is 1, which no threshold can exceed.
    """
    probabilities = np.unique(scores).clip(_MIN_PROBABILITY, 1 - _MIN_PROBABILITY)
    log_odds = np.log(probabilities / (1 - probabilities))
    midpoints = (log_odds[:-1] + log_odds[1:]) / 2
    is_clear_of_scores = np.diff(log_odds) > _MIN_LOG_ODDS_GAP
    cuts = np.concatenate([[log_odds[0] - 1], midpoints[is_clear_of_scores], [log_odds[-1] + 1]])
    return 1 / (1 + np.exp(-cuts))


def _lowest_within_budget(budget: float, held_out: _Flagged, in_training: _Flagged) -> int:
    """Return the position of the lowest threshold that keeps to the budget in both sets of rows."""
    shares = np.maximum(held_out.shares, in_training.shares)
    within = np.flatnonzero(shares <= budget)
    if not len(within):
        raise InvalidInput(
            "unreachable_budget",
            f"threshold: {shares.min():.1%} of the rows have a probability of 1, so no threshold keeps to a budget of "
            f"{_percent(budget)}. Raise the budget, or check positive_class.",
        )
    return int(within[0])


def _lowest_with_precision(precision: float, held_out: _Flagged, in_training: _Flagged) -> int:
    """Return the position of the lowest threshold that reaches the precision in both sets of rows."""
    precisions = np.minimum(held_out.precisions, in_training.precisions)
    precisions[held_out.n_flagged < MIN_ROWS_FOR_A_PRECISION] = 0
    reaching = np.flatnonzero(precisions >= precision)
    if not len(reaching):
        highest = math.floor(precisions.max() * 1000) / 1000
        raise InvalidInput(
            "unreachable_precision",
            f"threshold: no threshold reaches a precision of {precision:g}. The highest, with at least "
            f"{MIN_ROWS_FOR_A_PRECISION} held-out rows flagged, is {highest:g}. Ask for less, or give a budget.",
        )
    return int(reaching[0])


def _percent(share: float) -> str:
    return f"{100 * share:g}%"


def with_threshold(classifier: Classifier, classes: list[str], threshold: float) -> Classifier:
    """Return a classifier of two classes that predicts the positive one from this probability on.

    The offsets decide where some rule fires, and the default class where none does.
    """
    assert classifier.positive_class is not None
    positive = classes.index(classifier.positive_class)
    negative = 1 - positive
    min_steps = math.ceil(math.log(threshold / (1 - threshold)) * GRID)  # the lowest log odds that are flagged
    wins_ties = np.argmax(classifier.priors) == positive
    offsets = [0.0, 0.0]
    offsets[negative] = (min_steps if wins_ties else min_steps - 1) / GRID
    default_label = positive if classifier.default_scores[positive] >= threshold else negative
    return classifier.model_copy(
        update={"threshold": threshold, "offsets": offsets, "default_class": classes[default_label]}
    )
