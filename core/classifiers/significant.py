"""Classifying by significant rules, after Verhein and Chawla (2007).

Fisher's test finds the rules, the strength score ranks them, and each training row keeps its best few. Those then
vote. Rules overlap, and a plain vote counts the same evidence many times, so the votes' weights are fitted.
"""

from typing import Literal

import numpy as np
import scipy
from pydantic import Field

from core.classifiers.class_rules import SearchOptions, search, why_stopped
from core.classifiers.covering import cover
from core.classifiers.training import FittedModel, Method, TrainingSet
from core.data.ragged import Ragged
from core.kernels import Array
from core.mining import significance
from core.mining.significance import Combine
from core.rules.decision import quantise, softmax
from core.rules.measures import Counts

RULES_PER_ROW = 5
PENALTY = 1.0


class SignificantOptions(SearchOptions):
    alpha: float = Field(0.05, gt=0, lt=1)
    search: Literal["complete", "gated"] = "complete"
    combine: Combine = "max"
    correction: Literal["none", "layered", "bonferroni"] = "none"


def strength(counts: Counts, p_values: Array, smoothing: int = 1) -> Array:
    """(1 - p) x confidence x class correlation ratio. Unsmoothed, every rule with no miss would tie at infinity.

    >>> strength(Counts(np.array([6]), np.array([8]), np.array([8]), 20), np.array([0.0154402]), 0).round(4)
    array([3.3229])
    """
    hit_rate = (counts.both + smoothing) / (counts.consequent + 2 * smoothing)
    miss_rate = (counts.antecedent_only + smoothing) / (counts.total - counts.consequent + 2 * smoothing)
    return (1 - p_values) * counts.both / counts.antecedent * hit_rate / miss_rate


def fit_votes(training: TrainingSet, fired: Ragged, classes: Array) -> tuple[Array, Array]:
    """A weight of zero or more for each rule's own class, and intercepts: logistic regression with an L2 penalty."""
    n_rules, n_classes, labels = len(classes), len(training.classes), training.labels
    cells = fired.row_ids.astype(np.int64) * n_classes + classes[fired.values]
    votes = scipy.sparse.csr_array(
        (np.ones(len(cells)), (cells, fired.values)), shape=(len(labels) * n_classes, n_rules)
    )
    transposed, truth = votes.T.tocsr(), np.eye(n_classes)[labels]

    def loss(values: Array) -> tuple[float, Array]:
        weights = values[:n_rules]
        chances = softmax((votes @ weights).reshape(-1, n_classes) + values[n_rules:])
        errors = chances - truth
        gradient = np.append(transposed @ errors.ravel() + PENALTY * weights, errors.sum(axis=0))
        return -np.log(chances[truth > 0] + 1e-300).sum() + PENALTY / 2 * weights @ weights, gradient

    start, bounds = (
        np.append(np.zeros(n_rules), np.log(training.priors)),
        [(0, None)] * n_rules + [(None, None)] * n_classes,
    )
    fitted = scipy.optimize.minimize(
        loss, start, jac=True, method="L-BFGS-B", bounds=bounds, options={"maxiter": 150, "ftol": 1e-6}
    ).x
    return quantise(fitted[:n_rules]), quantise(fitted[n_rules:])


def train(training: TrainingSet, options: SignificantOptions) -> FittedModel:
    n_hypotheses = significance.count_hypotheses(
        training.data.vocabulary.items, training.allowed_items, options.max_antecedent_length
    )
    factors = significance.log_factors(options.correction, n_hypotheses)
    strategy = significance.significance_strategy(options.alpha, factors, options.combine, options.search == "gated")
    found = search(training, strategy, options)
    log_p = found.rules.columns["value"]
    rules = significance.with_p_values(found.rules, log_p + np.array(factors)[found.rules.antecedents.lengths - 1])
    rules = rules.with_columns(strength=strength(rules.counts(len(training.labels)), np.exp(log_p)))
    rules = rules.take(rules.order_by(-rules.columns["strength"], log_p))
    rules = rules.take(cover(training, rules, RULES_PER_ROW, only_right=True)[0])
    classes = training.classes_of(rules)
    weights, intercepts = fit_votes(training, training.fired(rules), classes)
    rules = training.voting(rules, weights).take(np.flatnonzero(weights))
    default = training.default(training.fired(rules).lengths == 0)
    return FittedModel(
        training.data, rules, "sum", default, found.n_candidates, len(found.rules), intercepts, why_stopped(found)
    )


METHOD = Method("significant", SignificantOptions, train, has_objective=True)
