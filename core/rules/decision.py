"""How a classifier's rules decide. Methods differ in how they find rules, and share these few procedures.

A rule matches a basket that holds all the items of its antecedent. It fires if it matches or, where its antecedent is
negated, if it does not. Lists of such rules hold their positions, in rank order, with one list for each basket.
"""

from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np

from core.data.ragged import Ragged
from core.kernels import Array, kernel
from core.model import OutputModel

Procedure = Literal["first_match", "sum", "stand_by", "mean"]
Objective = Literal["accuracy", "balanced"]

GRID = 2**24  # Weights are whole multiples of 1 / GRID.
_ROUNDING_TOLERANCE = 2 / GRID  # for comparing two weights that were both rounded to the grid
_MIN_TOTAL_WEIGHT = 1e-300  # avoids 0 / 0 where the rules that fire have no weight
_MIN_SCORE = 1e-9  # does the same where every class has the lowest mean, -1


class Classifier(OutputModel):
    """Lists go with the rule set's `classes`."""

    method: str
    """The method that trained it."""
    procedure: Procedure
    """`first_match`: the first rule that fires decides. `sum`: the weights of those that fire are added.

    `stand_by`: likewise, of the first `tier` in which any fires. `mean`: each class gets the mean weight of the rules
    about it that fire, and are within `margin` of the most confident.
    """
    probabilities: bool
    """Whether the scores are probabilities."""
    objective: Objective = "accuracy"
    """Whether each row counts alike (`accuracy`), or each class (`balanced`)."""
    positive_class: str | None = None
    """Of two classes, the one of interest."""
    threshold: float | None = None
    """With two classes and probabilities: the positive class is chosen from this probability on."""
    priors: list[float]
    """The classes' shares of the training rows."""
    intercepts: list[float] | None = None
    """What each class starts with, before the weights of the rules are added."""
    offsets: list[float] | None = None
    """Added to the summed weights to choose the label, but not to make the probabilities."""
    if_unknown: list[dict[str, float]] | None = None
    """For each rule, by column: the share of its weights that counts when that column's value is unknown.

    If this is null, an unknown value meets no condition.
    """
    margin: float | None = None
    """For the procedure `mean`: how far below the highest confidence a rule still counts."""
    default_class: str
    """The answer for a row on which no rule fires."""
    default_scores: list[float]
    """The scores of such a row."""
    default_basis: str
    """What the scores are when no rule fires."""
    stopped_early: str | None = None
    """Set if the search stopped at a budget, so that better rules may exist."""


class Decisions(NamedTuple):
    """A classifier's answers for some baskets."""

    labels: Array  # int64, n_baskets: the number of the class
    scores: Array  # float64, n_baskets x n_classes
    rules: Ragged  # the rules that decided; an empty list means that the default class was taken
    shares: Array | None = None  # float64, for each of `rules.values`: how much of it counted. None if all did in full.

    def shares_or_ones(self) -> Array:
        """Return `shares`, with 1 for each rule if all counted in full."""
        return np.ones(len(self.rules.values)) if self.shares is None else self.shares


class DecisionInputs(NamedTuple):
    """What a procedure reads."""

    classifier: Classifier
    columns: dict[str, Array]  # the rules' columns
    classes: Array  # n_rules: the number of the class in each rule's consequent
    preference: Array  # n_classes: the classes' numbers; the earlier one wins a tie


def quantise(weights: Array) -> Array:
    """Round weights to a binary grid.

    They then add up to the same in any order, so that SQL agrees with the service even on ties.
    """
    rounded = np.round(np.asarray(weights, float) * GRID) / GRID
    return rounded + 0.0  # turns -0.0 into 0.0


def best_class(scores: Array, preference: Array) -> Array:
    """Return the class with the highest score in each row. Of equal ones, it is the first in `preference`."""
    scores_by_preference = scores.take(preference, axis=1)
    return preference[scores_by_preference.argmax(axis=1)]


@kernel
def softmax(margins: Array) -> Array:
    """Turn each row of `margins` (float64, n_rows x n_classes) into probabilities, in a new array."""
    n_rows, n_classes = margins.shape
    probabilities = np.empty((n_rows, n_classes))
    for row in range(n_rows):
        highest = margins[row].max()  # subtracted, so that exp cannot overflow
        total = 0.0
        for label in range(n_classes):
            probabilities[row, label] = np.exp(margins[row, label] - highest)
            total += probabilities[row, label]
        for label in range(n_classes):
            probabilities[row, label] /= total
    return probabilities


def add_up(fired: Ragged, weights: Array) -> Array:
    """Return, for each basket, the sum of its rules' rows of `weights` (n_rules x n_classes)."""
    return _add_up(fired.offsets, fired.values, np.ascontiguousarray(weights, float))


@kernel
def _add_up(offsets: Array, rules: Array, weights: Array) -> Array:
    """Return the sums (float64, n_baskets x n_classes), in a new array.

    `offsets` (int64, n_baskets + 1) bounds each basket's `rules` (int32), which are rows of `weights` (float64).
    """
    n_baskets = len(offsets) - 1
    n_classes = weights.shape[1]
    sums = np.zeros((n_baskets, n_classes))
    for basket in range(n_baskets):
        for rule in rules[offsets[basket] : offsets[basket + 1]]:
            for label in range(n_classes):
                sums[basket, label] += weights[rule, label]
    return sums


def _first_match(inputs: DecisionInputs, fired: Ragged) -> Decisions:
    """The first rule that fires gives the label and the scores."""
    is_covered = fired.lengths > 0
    starts = fired.offsets[:-1]
    first_rules = fired.values[starts[is_covered]]

    labels = np.zeros(fired.size, np.int64)
    labels[is_covered] = inputs.classes[first_rules]
    scores = np.zeros((fired.size, len(inputs.preference)))
    scores[is_covered] = inputs.columns["class_shares"][first_rules]
    return Decisions(labels, scores, Ragged.from_lengths(lengths=is_covered, values=first_rules))


def _sum(inputs: DecisionInputs, fired: Ragged) -> Decisions:
    """The rules that fire add their weights, and the class with the highest sum wins."""
    return _decide_by_sums(inputs, fired, add_up(fired, inputs.columns["weights"]))


def sum_shares(inputs: DecisionInputs, matched: Ragged, shares: Array) -> Decisions:
    """The procedure `sum`, where each entry of `matched.values` adds only its share of the rule's weights."""
    does_count = shares > 0
    counted = _keep_entries(matched, does_count)
    shares = shares[does_count]

    weights = inputs.columns["weights"]
    n_classes = weights.shape[1]
    row_ids = counted.row_ids
    weight_sums = np.empty((counted.size, n_classes))
    for label in range(n_classes):
        contributions = quantise(weights[counted.values, label] * shares)
        weight_sums[:, label] = np.bincount(row_ids, contributions, minlength=counted.size)
    return _decide_by_sums(inputs, counted, weight_sums)._replace(shares=shares)


def _decide_by_sums(inputs: DecisionInputs, fired: Ragged, weight_sums: Array) -> Decisions:
    """Return the decisions, given the sums of the fired rules' weights (n_baskets x n_classes)."""
    classifier = inputs.classifier
    sums = weight_sums + (classifier.intercepts or 0.0)
    labels = best_class(sums + (classifier.offsets or 0.0), inputs.preference)
    if classifier.probabilities:
        return Decisions(labels, softmax(sums), fired)
    totals = np.maximum(sums.sum(axis=1, keepdims=True), _MIN_TOTAL_WEIGHT)
    return Decisions(labels, sums / totals, fired)


def _stand_by(inputs: DecisionInputs, fired: Ragged) -> Decisions:
    """Only the rules of the first tier in which any rule fires add their weights."""
    tiers = inputs.columns["tier"]
    is_in_first_tier = tiers[fired.values] == tiers[_first_rule_of_basket(fired)]
    return _sum(inputs, _keep_entries(fired, is_in_first_tier))


def _mean(inputs: DecisionInputs, matched: Ragged) -> Decisions:
    """Each class gets the mean weight of its rules that fire and are nearly as confident as the first that does."""
    weights = inputs.columns["weights"]
    fired = _apply_negations(matched, inputs.columns["antecedent_negated"])

    # A rule has a weight for one class only: its confidence, which is negative if the consequent is negated.
    confidences = np.abs(weights).max(axis=1)
    margin = inputs.classifier.margin or 0.0
    min_confidences = confidences[_first_rule_of_basket(fired)] - margin - _ROUNDING_TOLERANCE
    voters = _keep_entries(fired, confidences[fired.values] >= min_confidences)

    n_votes = add_up(voters, (weights != 0).astype(float))
    means = add_up(voters, weights) / np.maximum(n_votes, 1)
    positive_means = 1 + means + _MIN_SCORE
    scores = positive_means / positive_means.sum(axis=1, keepdims=True)
    return Decisions(best_class(means, inputs.preference), scores, voters)


def _apply_negations(matched: Ragged, is_negated: Array) -> Ragged:
    """Return the rules that fire, given those that match."""
    fires = np.tile(is_negated, (matched.size, 1))  # n_baskets x n_rules, as it would be if no rule matched
    fires[matched.row_ids, matched.values] ^= True
    _, rules = fires.nonzero()
    return Ragged.from_lengths(fires.sum(axis=1), rules)


def _first_rule_of_basket(fired: Ragged) -> Array:
    """Return, for each entry of `fired.values`, the first rule that fired for the same basket."""
    return fired.values[fired.offsets[fired.row_ids]]


def _keep_entries(fired: Ragged, is_kept: Array) -> Ragged:
    """Return the lists with only the entries that a mask over `fired.values` selects."""
    lengths = np.bincount(fired.row_ids[is_kept], minlength=fired.size)
    return Ragged.from_lengths(lengths, fired.values[is_kept])


# Each is given the rules that match. Where no rule decides, its caller replaces the answer by the default.
PROCEDURES: dict[Procedure, Callable[[DecisionInputs, Ragged], Decisions]] = {
    "first_match": _first_match,
    "sum": _sum,
    "stand_by": _stand_by,
    "mean": _mean,
}
