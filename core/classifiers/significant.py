"""Classifying by significant rules, after Verhein and Chawla (2007).

Fisher's test finds the rules, the strength score ranks them, and each training row keeps its best few. Those then
vote. Rules overlap, and a plain vote counts the same evidence many times, so the votes' weights are fitted.
"""

from typing import Literal

import numpy as np
import scipy
from pydantic import Field

from core.classifiers.class_rules import SearchOptions, search_class_rules, why_stopped
from core.classifiers.covering import cover
from core.classifiers.training import FittedModel, Method, TrainingSet
from core.kernels import Array
from core.mining import significance
from core.mining.significance import Combine
from core.mining.significant_search import SignificanceTest, fisher_strategy
from core.rules.decision import quantise, softmax
from core.rules.measures import Counts
from core.rules.ruleset import Rules

RULES_PER_ROW = 5
L2_PENALTY = 1.0
LOG_EPSILON = 1e-300  # keeps the log of a probability finite
SOLVER_OPTIONS = {"maxiter": 150, "ftol": 1e-6}


class SignificantOptions(SearchOptions):
    alpha: float = Field(0.05, gt=0, lt=1)
    """The significance level that a rule must reach."""
    search: Literal["complete", "gated"] = "complete"
    """`gated` examines a rule only if all its immediate generalisations are significant. `complete` misses none."""
    combine: Combine = "max"
    """With `max`, every condition of a rule must be significant. With `min`, one is enough."""
    correction: Literal["none", "layered", "bonferroni"] = "none"
    """How the level is lowered to allow for the many rules that are tested."""


def train(training: TrainingSet, options: SignificantOptions) -> FittedModel:
    n_hypotheses = significance.count_hypotheses(
        training.encoded.vocabulary.items, training.allowed_items, options.max_antecedent_length
    )
    log_factors = significance.log_factors(options.correction, n_hypotheses)
    is_gated = options.search == "gated"
    strategy = fisher_strategy(SignificanceTest(options.alpha, log_factors, options.combine, is_gated))
    mined = search_class_rules(training, strategy, options)

    rules = _by_strength(mined.rules, log_factors, training.n_rows)
    rules = rules.take(cover(training, rules, rules_per_row=RULES_PER_ROW, only_correct=True).selected)
    votes, intercepts = _fit_votes(training, rules)
    rules = training.with_votes(rules, votes).take(np.flatnonzero(votes))
    return FittedModel(
        encoded=training.encoded,
        rules=rules,
        procedure="sum",
        default=training.default_prediction(training.uncovered_by(rules)),
        n_candidates=mined.n_candidates,
        n_mined=len(mined.rules),
        intercepts=intercepts,
        stopped_early=why_stopped(mined),
    )


def strength(counts: Counts, p_values: Array, smoothing: int = 1) -> Array:
    """Return (1 - p) x confidence x class correlation ratio, which is the true positive rate over the false one.

    Without smoothing, all the rules with no false positive would tie at infinity.

    >>> strength(Counts(np.array([6]), np.array([8]), np.array([8]), 20), np.array([0.0154402]), smoothing=0).round(4)
    array([3.3229])
    """
    n_other_rows = counts.total - counts.consequent
    true_positive_rate = (counts.both + smoothing) / (counts.consequent + 2 * smoothing)
    false_positive_rate = (counts.antecedent_only + smoothing) / (n_other_rows + 2 * smoothing)
    return (1 - p_values) * counts.both / counts.antecedent * true_positive_rate / false_positive_rate


def _by_strength(mined: Rules, log_factors: list[float], n_rows: int) -> Rules:
    """Add the p-values and `strength` as columns, and put the strongest rules first.

    `log_factors` holds the correction for multiple tests, for each length of antecedent from 1.
    """
    log_p = mined.columns["value"]
    strengths = strength(mined.counts(n_rows), np.exp(log_p))
    rules = significance.with_corrected_p_values(mined, log_factors).with_columns(strength=strengths)
    return rules.take(rules.order_by(-strengths, log_p))


def _fit_votes(training: TrainingSet, rules: Rules) -> tuple[Array, Array]:
    """Return a weight of zero or more for each rule's own class, and an intercept for each class.

    This is multinomial logistic regression with an L2 penalty. Its parameters are the weights and then the intercepts.
    """
    n_rules = len(rules)
    n_classes = training.n_classes
    design = _design_matrix(training, rules)
    design_transposed = design.T.tocsr()
    one_hot_labels = np.eye(n_classes)[training.labels]  # (n_rows, n_classes)

    def loss_and_gradient(parameters: Array) -> tuple[float, Array]:
        weights = parameters[:n_rules]
        intercepts = parameters[n_rules:]
        margins = (design @ weights).reshape(-1, n_classes) + intercepts
        probabilities = softmax(margins)
        log_loss = -np.log(probabilities[one_hot_labels > 0] + LOG_EPSILON).sum()
        penalty = L2_PENALTY / 2 * weights @ weights
        residuals = probabilities - one_hot_labels
        weight_gradient = design_transposed @ residuals.ravel() + L2_PENALTY * weights
        intercept_gradient = residuals.sum(axis=0)
        return log_loss + penalty, np.append(weight_gradient, intercept_gradient)

    start = np.append(np.zeros(n_rules), np.log(training.priors))
    weight_bounds = [(0, None)] * n_rules
    intercept_bounds = [(None, None)] * n_classes
    solution = scipy.optimize.minimize(
        loss_and_gradient,
        start,
        jac=True,
        method="L-BFGS-B",
        bounds=weight_bounds + intercept_bounds,
        options=SOLVER_OPTIONS,
    )
    return quantise(solution.x[:n_rules]), quantise(solution.x[n_rules:])


def _design_matrix(training: TrainingSet, rules: Rules) -> "scipy.sparse.csr_array":
    """Return a sparse matrix of shape (n_rows * n_classes, n_rules).

    Its entry [row * n_classes + label, rule] is 1 if the rule fires on the row and is about that class.
    """
    fired = training.matching_rules(rules)
    rule_ids = fired.values
    row_and_class = fired.row_ids.astype(np.int64) * training.n_classes + training.labels_of(rules)[rule_ids]
    ones = np.ones(len(rule_ids))
    shape = (training.n_rows * training.n_classes, len(rules))
    return scipy.sparse.csr_array((ones, (row_and_class, rule_ids)), shape=shape)


METHOD = Method("significant", SignificantOptions, train, has_objective=True)
