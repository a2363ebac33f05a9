"""Fitting the weights of given rules, each of which must go on favouring its own class.

The parameters are each rule's leads: how far its weight for its own class lies above that for each other class. A lead
may not be negative. With two classes a rule has one lead, which is its weight in log odds.

The model is multinomial logistic regression, with a ridge penalty that pulls the leads towards those of the original.
"""

from typing import NamedTuple

import numpy as np
import scipy

from core.classifiers.scorecard.logistic import LOG_EPSILON, one_hot, to_probabilities
from core.classifiers.scorecard.model import class_weights, memberships
from core.classifiers.training import TrainingSet
from core.data.items import Item
from core.kernels import Array

EDITED_RULE_RIDGE = 1.0
# A kept rule's weight holds what the original's rows showed, so a handful of new rows should not overturn it.
NEW_ROWS_RIDGE = 4.0
# Training shrank the weights because the rules were chosen on these rows. A loose fit to them again would undo that.
SAME_ROWS_RIDGE = 30.0
MIN_LEAD = 1e-12  # marks a rule's own class as that of its largest weight, and is 0 once weights are rounded
SOLVER_OPTIONS = {"maxiter": 500, "ftol": 1e-10}


class RulePrior(NamedTuple):
    """A rule, with what is believed of its weights before the rows are seen."""

    antecedent: list[Item]
    label: int
    weights: Array  # (n_classes,)
    ridge: float


def fit_weights(training: TrainingSet, rules: list[RulePrior]) -> Array:
    """Return the weights, (n_rules, n_classes). Each rule's are largest for its own class, and their mean is zero."""
    n_classes = training.n_classes
    dense_memberships = memberships(training, [rule.antecedent for rule in rules])
    by_rule = scipy.sparse.csr_array(dense_memberships).astype(float)  # (n_rules, n_rows)
    targets = one_hot(training.labels, n_classes)
    sample_weight = class_weights(training)[training.labels]

    # The leads are the entries of this mask, (n_rules, n_classes), and they are followed by the intercepts.
    is_other_class = np.array([np.arange(n_classes) != rule.label for rule in rules])
    n_leads = np.count_nonzero(is_other_class)
    prior_leads = np.array([rule.weights[rule.label] - rule.weights for rule in rules])[is_other_class]
    ridges = np.repeat([rule.ridge for rule in rules], n_classes - 1) / (n_classes - 1)

    # The solver works on parameters times these scales, so that a rare rule converges as fast as a common one.
    rule_sizes = np.repeat(by_rule @ sample_weight, n_classes - 1)
    scales = np.sqrt(np.append(rule_sizes + ridges, np.full(n_classes, sample_weight.sum())))

    def as_weights(leads: Array) -> Array:
        weights = np.zeros(is_other_class.shape)
        weights[is_other_class] = -leads
        return weights

    def loss_and_gradient(scaled_parameters: Array) -> tuple[float, Array]:
        training.budget.raise_if_stopped()
        leads, intercepts = np.split(scaled_parameters / scales, [n_leads])
        margins = np.ascontiguousarray((by_rule.T @ as_weights(leads)).T) + intercepts[:, None]
        probabilities = to_probabilities(margins)  # (n_classes, n_rows)
        true_probabilities = (probabilities * targets).sum(axis=0)
        log_loss = -(sample_weight * np.log(true_probabilities + LOG_EPSILON)).sum()
        deviations = leads - prior_leads
        penalty = (ridges * deviations**2).sum() / 2

        residuals = sample_weight * (probabilities - targets)
        weight_gradient = by_rule @ residuals.T  # (n_rules, n_classes)
        lead_gradient = ridges * deviations - weight_gradient[is_other_class]
        return log_loss + penalty, np.append(lead_gradient, residuals.sum(axis=1)) / scales

    start = np.append(prior_leads.clip(min=0), np.log(training.priors))
    bounds = [(0, None)] * n_leads + [(None, None)] * n_classes
    solution = scipy.optimize.minimize(
        loss_and_gradient, start * scales, jac=True, method="L-BFGS-B", bounds=bounds, options=SOLVER_OPTIONS
    )
    leads = (solution.x / scales)[:n_leads]
    weights = as_weights(leads.clip(min=MIN_LEAD))
    return weights - weights.mean(axis=1, keepdims=True)
