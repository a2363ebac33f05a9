"""The scorecard: a few short rules, each with a weight for each class, summed into probabilities."""

from functools import partial

import numpy as np
import scipy
from pydantic import Field

from core.classifiers.scorecard.committee import Committee
from core.classifiers.scorecard.conditions import Axis, Coded, axes_of
from core.classifiers.scorecard.growing import Card, Penalties
from core.classifiers.scorecard.logistic import by_class, chances
from core.classifiers.training import Default, FittedModel, Method, TrainingSet
from core.kernels import Array
from core.model import InputModel
from core.rules.decision import best_class, quantise, softmax

# The committee pays on small tables only, and its cost grows faster with their width than that of the rules.
COMMITTEE_ROWS, COMMITTEE_COLUMNS, COMMITTEE_CLASSES = range(20, 12_000), 100, 30
MAX_ROWS = 250_000  # thirty rules learn nothing more from further ones
MAX_EMPHASIS = 4  # more would pass a few rare rows off as ample evidence
SCALE_FIRMNESS = 10.0  # the training rows flatter the rules, so their say in the scale is held back
REAL_SHARE = 0.3  # of the weight, beside the made-up rows
ON_LABELS = Penalties(ridge=1.0, condition=1.0)
ON_VERDICTS = Penalties(ridge=0.1, condition=0.05)


class ScorecardOptions(InputModel):
    max_rules: int = Field(30, ge=1, le=200)


def _is_small(training: TrainingSet) -> bool:
    return len(training.labels) in COMMITTEE_ROWS and len(training.classes) <= COMMITTEE_CLASSES


def _most_telling(axes: list[Axis], training: TrainingSet) -> list[Axis]:
    """The columns whose best single condition gains most."""
    n_rows = len(training.labels)
    gains = _on_labels(training, Coded.of(axes, n_rows), np.ones(n_rows)).search().by_column(())[0]
    return [axes[column] for column in np.sort(np.argsort(-gains, kind="stable")[:COMMITTEE_COLUMNS])]


def _fit(training: TrainingSet, axes: list[Axis], coded: Coded, options: ScorecardOptions) -> Card:
    labels, n_classes = training.labels, len(training.classes)
    # Whatever the objective: a rare class would otherwise get no rule.
    emphasis = np.ones(n_classes)
    if training.is_imbalanced:
        emphasis = min(1 / n_classes, MAX_EMPHASIS * training.priors.min()) / training.priors
    importance = emphasis[labels]
    card = None
    if axes and _is_small(training):
        training.budget.report("labelling made-up rows", 0.0)
        card = _on_verdicts(Committee(axes, coded, labels, importance, training.seed))
    card = card or _on_labels(training, coded, importance)
    return card.grow(options.max_rules, partial(training.budget.report, "adding rules")).polish()


def _on_verdicts(committee: Committee) -> Card | None:
    if (targets := committee.verdicts()) is None:
        return None
    real, n_made_up = committee.importance, len(committee.coded.codes) - len(committee.labels)
    importance = np.append(real * REAL_SHARE, np.full(n_made_up, (1 - REAL_SHARE) * real.sum() / n_made_up))
    return Card(committee.coded, targets, importance, ON_VERDICTS, len(real))


def _on_labels(training: TrainingSet, coded: Coded, importance: Array) -> Card:
    labels, n_classes = training.labels, len(training.classes)
    kept = np.minimum(1, MAX_ROWS / n_classes / np.bincount(labels))[labels]
    rows = np.flatnonzero(np.random.default_rng(training.seed).random(len(labels)) < kept)
    return Card(coded.take(rows), np.arange(n_classes)[:, None] == labels[rows], (importance / kept)[rows], ON_LABELS)


def _calibrate(margins: Array, training: TrainingSet, may_scale: bool) -> tuple[float, Array]:
    """A scale and shifts for the margins. With them, the mean probabilities are the classes' shares of the rows."""
    truth = np.arange(len(margins))[:, None] == training.labels

    def loss(values: Array) -> tuple[float, Array]:
        fitted = chances(values[0] * margins + values[1:, None])
        misfit = -np.log(fitted[truth] + 1e-300).sum() + SCALE_FIRMNESS * (values[0] - 1) ** 2
        errors = fitted - truth
        return misfit, np.append((errors * margins).sum() + 2 * SCALE_FIRMNESS * (values[0] - 1), errors.sum(axis=1))

    bounds = [(0.5, 2) if may_scale else (1, 1)] + [(None, None)] * len(margins)
    scale, *shifts = scipy.optimize.minimize(loss, np.append(1, np.zeros(len(margins))), jac=True, bounds=bounds).x
    return scale, np.array(shifts)


def train(training: TrainingSet, options: ScorecardOptions) -> FittedModel:
    axes = [axis for axis in axes_of(training) if axis.items]
    if _is_small(training) and len(axes) > COMMITTEE_COLUMNS:
        axes = _most_telling(axes, training)
    coded = Coded.of(axes, len(training.labels))
    card = _fit(training, axes, coded, options)
    order = np.argsort(-card.model.losses(), kind="stable")
    # Emphasis on a rare class blurs the high probabilities, which are the ones that matter at its real share.
    scale, shifts = _calibrate(by_class(card.margins(coded)), training, may_scale=training.is_imbalanced)
    weights = scale * by_class(card.model.weights)
    intercepts = weights[:, 0] + shifts - (weights[:, 0] + shifts).mean()
    antecedents = [[axes[column].items[test, code] for column, test, code in card.rules[i]] for i in order]
    weights = weights[:, 1:].T[order]
    training = training.with_conditions([axis.feature for axis in axes if axis.feature], antecedents)
    rules = training.rules_of(antecedents, weights.argmax(axis=1))
    if len(training.classes) == 2:  # only the difference counts, so it is shown on the side that the rule speaks for
        weights = weights - weights.min(axis=1, keepdims=True)
    intercepts = quantise(intercepts)
    label = best_class((intercepts + training.offsets)[None], training.preference)[0]
    default = Default(int(label), softmax(intercepts[None])[0], "the probabilities from the intercepts alone")
    return FittedModel(
        training.data,
        rules.with_columns(weights=quantise(weights)),
        "sum",
        default,
        card.n_candidates,
        len(rules),
        intercepts,
    )


METHOD = Method("scorecard", ScorecardOptions, train, has_objective=True)
