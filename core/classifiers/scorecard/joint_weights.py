"""Fitting the weights of many rules for many classes: multinomial logistic regression, by L-BFGS.

`RidgeLogistic` takes a Newton step for each class in turn, so its work grows with the square of the classes, and with
the square of the rules. Here it grows with their product.
"""

from typing import NamedTuple

import numpy as np
import scipy

from core.budget import Budget
from core.classifiers.scorecard.logistic import MAX_LOG_ODDS
from core.kernels import Array

RIDGE = 1.0
# A class has few rows in each bin, so a bin's weight is pulled towards its neighbours' rather than towards zero.
BIN_RIDGE = 0.1
SMOOTHING = 5.0  # the ridge on the difference between neighbouring bins
MAX_SPARSE_DENSITY = 0.08  # above this share of non-zero memberships, dense products are faster
SOLVER_OPTIONS = {"maxiter": 40, "maxfun": 50, "maxcor": 5, "ftol": 1e-4}


class JointFit(NamedTuple):
    weights: Array  # (n_rules, n_classes)
    intercepts: Array  # (n_classes,)
    probabilities: Array  # float32, (n_rows, n_classes)


def fit_jointly(
    memberships: Array, labels: Array, sample_weight: Array, adjacent: list[tuple[int, int]], budget: Budget
) -> JointFit:
    """Return the weights with the least penalised log loss. Every class must have a row.

    memberships: float32, (n_rules, n_rows).
    adjacent: pairs of rules whose weights should be alike.
    """
    n_rules, n_rows = memberships.shape
    class_totals = np.bincount(labels, weights=sample_weight)
    priors = class_totals / class_totals.sum()
    row_weights = sample_weight.astype(np.float32)
    is_sparse = np.count_nonzero(memberships) <= MAX_SPARSE_DENSITY * memberships.size
    design = scipy.sparse.csr_array(memberships.T) if is_sparse else memberships.T  # (n_rows, n_rules)
    coverage = (memberships @ row_weights).astype(float) / class_totals.sum()
    penalty_matrix = _penalty_matrix(n_rules, adjacent)
    own_cells = (np.arange(n_rows), labels)

    # The solver converges sooner on centred rules, and on parameters that are scaled to a like curvature. Its
    # parameters are a row for each rule, and a last one for the intercepts.
    curvatures = np.outer(coverage * (1 - coverage), class_totals) + penalty_matrix.diagonal()[:, None]
    scales = np.sqrt(np.vstack([curvatures, class_totals]))

    def unpack(parameters: Array) -> JointFit:
        unscaled = parameters.reshape(scales.shape) / scales
        weights = unscaled[:-1]
        intercepts = unscaled[-1] - coverage @ weights
        margins = design @ weights.astype(np.float32) + intercepts.astype(np.float32)
        return JointFit(weights, intercepts, _softmax_in_place(margins))

    def loss_and_gradient(parameters: Array) -> tuple[float, Array]:
        budget.raise_if_stopped()
        weights, _, residuals = unpack(parameters)
        log_loss = -sample_weight @ np.log(residuals[own_cells], dtype=float)
        residuals[own_cells] -= 1
        residuals *= row_weights[:, None]
        penalty_gradient = penalty_matrix @ weights
        intercept_gradient = residuals.sum(axis=0, dtype=float)
        weight_gradient = design.T @ residuals - np.outer(coverage, intercept_gradient) + penalty_gradient
        gradient = np.vstack([weight_gradient, intercept_gradient]) / scales
        return log_loss + (weights * penalty_gradient).sum() / 2, gradient.ravel()

    start = np.zeros(scales.shape)
    start[-1] = np.log(priors)
    solution = scipy.optimize.minimize(
        loss_and_gradient, (start * scales).ravel(), jac=True, method="L-BFGS-B", options=SOLVER_OPTIONS
    )
    return unpack(solution.x)


def _penalty_matrix(n_rules: int, adjacent: list[tuple[int, int]]) -> "scipy.sparse.csr_array":
    """Return the matrix P, (n_rules, n_rules), for which a class's weights w cost w P w / 2."""
    identity = scipy.sparse.csr_array(scipy.sparse.identity(n_rules))
    first, second = np.array(adjacent, int).reshape(-1, 2).T
    differences = identity[first] - identity[second]
    ridges = np.full(n_rules, RIDGE)
    ridges[np.append(first, second)] = BIN_RIDGE
    return identity * ridges + SMOOTHING * differences.T @ differences


def _softmax_in_place(margins: Array) -> Array:
    """Turn margins, float32 (n_rows, n_classes), into probabilities. None is zero, so each has a logarithm."""
    margins -= margins.max(axis=1, keepdims=True)
    np.maximum(margins, -MAX_LOG_ODDS, out=margins)
    np.exp(margins, out=margins)
    margins /= margins.sum(axis=1, keepdims=True)
    return margins
