"""How a classifier's rules decide. Methods differ in how they find rules, and share these few procedures."""

from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np

from core.data.ragged import Ragged
from core.kernels import Array
from core.model import Record

Procedure = Literal["first_match", "sum"]
Objective = Literal["accuracy", "balanced"]


class Classifier(Record):
    """Lists go with the rule set's `classes`."""

    method: str
    procedure: Procedure
    """`first_match`: the first rule that fires decides. `sum`: the weights of those that fire are added."""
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
    default_class: str
    default_scores: list[float]
    default_basis: str
    """What the scores are when no rule fires."""
    stopped_early: str | None = None
    """Set if the search stopped at a budget, so that better rules may exist."""


class Decided(NamedTuple):
    labels: Array  # class numbers
    scores: Array  # a row a basket
    rules: Ragged  # those that decided, by rank; none means the default


class Inputs(NamedTuple):
    """What a procedure reads."""

    classifier: Classifier
    columns: dict[str, Array]  # of the rules
    classes: Array  # of the rules' consequents
    preference: Array  # the classes in the order that wins a tie


def exact(weights: Array) -> Array:
    """Weights on a binary grid add up to the same in any order, so that SQL agrees with the service even on ties."""
    return np.round(np.asarray(weights, float) * 2**24) / 2**24 + 0.0


def choose(merits: Array, preference: Array) -> Array:
    return preference[merits[:, preference].argmax(axis=1)]


def softmax(margins: Array) -> Array:
    odds = np.exp(margins - margins.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)


def add_up(fired: Ragged, weights: Array) -> Array:
    """For each basket, the sum of its rules' rows of `weights`."""
    sums = np.zeros((fired.size, weights.shape[1]))
    some = fired.lengths > 0
    if len(fired.values):
        sums[some] = np.add.reduceat(weights[fired.values], fired.offsets[:-1][some])
    return sums


def _first_match(inputs: Inputs, fired: Ragged) -> Decided:
    some = fired.lengths > 0
    first = fired.values[fired.offsets[:-1][some]]
    labels, scores = np.zeros(fired.size, np.int64), np.zeros((fired.size, len(inputs.preference)))
    labels[some], scores[some] = inputs.classes[first], inputs.columns["class_shares"][first]
    return Decided(labels, scores, Ragged.from_lengths(some, first))


def _sum(inputs: Inputs, fired: Ragged) -> Decided:
    classifier = inputs.classifier
    sums = add_up(fired, inputs.columns["weights"]) + (classifier.intercepts or 0.0)
    labels = choose(sums + (classifier.offsets or 0.0), inputs.preference)
    scores = softmax(sums) if classifier.probabilities else sums / np.maximum(sums.sum(axis=1, keepdims=True), 1e-300)
    return Decided(labels, scores, fired)


# Each is given the rules that fired, by rank. What it answers where none did is replaced by the default.
PROCEDURES: dict[Procedure, Callable[[Inputs, Ragged], Decided]] = {"first_match": _first_match, "sum": _sum}
