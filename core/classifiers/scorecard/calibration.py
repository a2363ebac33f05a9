"""Calibrating a scorecard's probabilities to the real rows, by Platt scaling.

A scorecard may have been fitted with class weights or to soft labels, and either moves its probabilities.
"""

import numpy as np
import scipy

from core.classifiers.scorecard.logistic import LOG_EPSILON, one_hot, to_probabilities
from core.kernels import Array

SCALE_BOUNDS = (0.5, 2)
SCALE_PRIOR_STRENGTH = 10.0  # holds the scale near 1, because the rules look better on the training rows than they are


def calibrate(margins: Array, labels: Array, *, fit_scale: bool) -> tuple[float, Array]:
    """Return the scale, and the shift for each class, with which `scale * margins + shifts` has the least log loss.

    The mean probabilities are then the classes' shares of the rows. `margins` has the shape (n_classes, n_rows).
    Without `fit_scale`, the scale is 1.
    """
    n_classes = len(margins)
    targets = one_hot(labels, n_classes)

    def loss_and_gradient(parameters: Array) -> tuple[float, Array]:
        scale = parameters[0]
        shifts = parameters[1:]
        probabilities = to_probabilities(scale * margins + shifts[:, None])
        log_loss = -np.log(probabilities[targets] + LOG_EPSILON).sum()
        penalty = SCALE_PRIOR_STRENGTH * (scale - 1) ** 2
        residuals = probabilities - targets
        scale_gradient = (residuals * margins).sum() + 2 * SCALE_PRIOR_STRENGTH * (scale - 1)
        shift_gradient = residuals.sum(axis=1)
        return log_loss + penalty, np.append(scale_gradient, shift_gradient)

    start = np.append(1, np.log(targets.mean(axis=1)) - margins.mean(axis=1))
    scale_bounds = SCALE_BOUNDS if fit_scale else (1, 1)
    shift_bounds = [(None, None)] * n_classes
    solution = scipy.optimize.minimize(loss_and_gradient, start, jac=True, bounds=[scale_bounds, *shift_bounds])
    return solution.x[0], solution.x[1:]
