"""How a classifier's rules decide. Methods differ in how they find rules, and share these few procedures."""

from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np

from core.data.ragged import Ragged
from core.kernels import Array, kernel
from core.model import OutputModel

Procedure = Literal["first_match", "sum", "stand_by", "mean"]
Objective = Literal["accuracy", "balanced"]
GRID = 2**24  # weights are whole numbers of 1 / GRID


class Classifier(OutputModel):
    """Lists go with the rule set's `classes`."""

    method: str
    procedure: Procedure
    """`first_match`: the first rule that fires decides. `sum`: the weights of those that fire are added.

    `stand_by`: likewise, of the first `tier` in which any fires. `mean`: each class gets the mean weight of the rules
    about it that fire, and are within `margin` of the most confident.
    """
    probabilities: bool
    """Whether the scores are probabilities."""
    objective: Objective = "accuracy"
    positive_class: str | None = None
    threshold: float | None = None
    """With two classes and probabilities: the positive class is chosen from this probability on."""
    priors: list[float]
    """The classes' shares of the training rows."""
    intercepts: list[float] | None = None
    offsets: list[float] | None = None
    """Added to the summed weights to choose the label, but not to make the probabilities."""
    margin: float | None = None
    default_class: str
    default_scores: list[float]
    default_basis: str
    """What the scores are when no rule fires."""
    stopped_early: str | None = None
    """Set if the search stopped at a budget, so that better rules may exist."""


class Decisions(NamedTuple):
    labels: Array  # class numbers
    scores: Array  # a row a basket
    rules: Ragged  # those that decided, by rank; none means the default


class Inputs(NamedTuple):
    """What a procedure reads."""

    classifier: Classifier
    columns: dict[str, Array]  # of the rules
    classes: Array  # of the rules' consequents
    preference: Array  # the classes in the order that wins a tie


def quantise(weights: Array) -> Array:
    """Weights on a binary grid add up to the same in any order, so that SQL agrees with the service even on ties."""
    return np.round(np.asarray(weights, float) * GRID) / GRID + 0.0


def best_class(merits: Array, preference: Array) -> Array:
    return preference[merits.take(preference, axis=1).argmax(axis=1)]


@kernel
def softmax(margins: Array) -> Array:
    shares = np.empty(margins.shape)
    for row in range(len(margins)):
        most, total = margins[row].max(), 0.0
        for label in range(margins.shape[1]):
            shares[row, label] = np.exp(margins[row, label] - most)
            total += shares[row, label]
        for label in range(margins.shape[1]):
            shares[row, label] /= total
    return shares


def add_up(fired: Ragged, weights: Array) -> Array:
    """For each basket, the sum of its rules' rows of `weights`."""
    return _add_up(*fired, np.ascontiguousarray(weights, float))


@kernel
def _add_up(offsets: Array, rules: Array, weights: Array) -> Array:
    sums = np.zeros((len(offsets) - 1, weights.shape[1]))
    for basket in range(len(sums)):
        for rule in rules[offsets[basket] : offsets[basket + 1]]:
            for label in range(weights.shape[1]):
                sums[basket, label] += weights[rule, label]
    return sums


def _first_match(inputs: Inputs, fired: Ragged) -> Decisions:
    some = fired.lengths > 0
    first = fired.values[fired.offsets[:-1][some]]
    labels, scores = np.zeros(fired.size, np.int64), np.zeros((fired.size, len(inputs.preference)))
    labels[some], scores[some] = inputs.classes[first], inputs.columns["class_shares"][first]
    return Decisions(labels, scores, Ragged.from_lengths(some, first))


def _sum(inputs: Inputs, fired: Ragged) -> Decisions:
    classifier = inputs.classifier
    sums = add_up(fired, inputs.columns["weights"]) + (classifier.intercepts or 0.0)
    labels = best_class(sums + (classifier.offsets or 0.0), inputs.preference)
    scores = softmax(sums) if classifier.probabilities else sums / np.maximum(sums.sum(axis=1, keepdims=True), 1e-300)
    return Decisions(labels, scores, fired)


def _only(fired: Ragged, kept: Array) -> Ragged:
    return Ragged.from_lengths(np.bincount(fired.row_ids[kept], minlength=fired.size), fired.values[kept])


def _beside_first(fired: Ragged, values: Array) -> tuple[Array, Array]:
    """For each rule that fired: its value, and that of its basket's first."""
    return values[fired.values], values[fired.values[fired.offsets[fired.row_ids]]]


def _stand_by(inputs: Inputs, fired: Ragged) -> Decisions:
    return _sum(inputs, _only(fired, np.equal(*_beside_first(fired, inputs.columns["tier"]))))


def _mean(inputs: Inputs, matched: Ragged) -> Decisions:
    weights = inputs.columns["weights"]
    applies = np.tile(inputs.columns["antecedent_negated"], (matched.size, 1))
    applies[matched.row_ids, matched.values] ^= True
    fired = Ragged.from_lengths(applies.sum(axis=1), applies.nonzero()[1])
    confidence, best = _beside_first(fired, np.abs(weights).max(axis=1))
    fired = _only(fired, confidence >= best - (inputs.classifier.margin or 0.0) - 2**-23)  # weights are rounded
    means = add_up(fired, weights) / np.maximum(add_up(fired, (weights != 0).astype(float)), 1)
    scores = 1 + means + 1e-9
    return Decisions(best_class(means, inputs.preference), scores / scores.sum(axis=1, keepdims=True), fired)


# Each is given the rules whose items are all there, by rank. What it answers where none did is replaced by the default.
PROCEDURES: dict[Procedure, Callable[[Inputs, Ragged], Decisions]] = {
    "first_match": _first_match,
    "sum": _sum,
    "stand_by": _stand_by,
    "mean": _mean,
}
