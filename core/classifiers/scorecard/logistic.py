"""Logistic regression with a ridge penalty, to which features can be added and from which they can be dropped.

A margin is a raw score, before the softmax. A model has one output for each class, except that with two classes it
has a single output: the log odds of the second. The data's rows lie along the last axis of every array.
"""

import numpy as np

from core.kernels import Array

MAX_STEP = 2.0  # in log odds; a full Newton step overshoots where the classes are nearly separable
MAX_LOG_ODDS = 40  # keeps the exponential from overflowing
INTERCEPT_RIDGE = 1e-3  # just enough to keep the Hessian invertible
HESSIAN_EPSILON = 1e-6  # keeps a row's second derivative above zero
STEP_EPSILON = 1e-12  # keeps a step of zero from being a divisor
LOG_EPSILON = 1e-300  # keeps the log of a probability finite


def one_hot(labels: Array, n_classes: int) -> Array:
    """Return whether each row is of each class: bool, (n_classes, n_rows)."""
    return np.arange(n_classes)[:, None] == labels


def to_probabilities(margins: Array) -> Array:
    """Return the sigmoid of a single output, or the softmax of several. The shape is (n_outputs, n_rows)."""
    if len(margins) == 1:
        return 1 / (1 + np.exp(-margins.clip(-MAX_LOG_ODDS, MAX_LOG_ODDS)))
    odds = np.exp(margins - margins.max(axis=0))
    return odds / odds.sum(axis=0)


def with_every_class(by_output: Array) -> Array:
    """Turn margins or weights by output into those by class. The first of two classes gets zeros."""
    if len(by_output) == 1:
        return np.vstack([np.zeros_like(by_output), by_output])
    return by_output


class RidgeLogistic:
    """A model that is fitted by Newton's method, one output at a time. Its terms are the intercept and the features.

    features: (n_features, n_rows).
    targets: (n_classes, n_rows): one-hot or soft labels.
    sample_weight: (n_rows,).
    """

    def __init__(self, features: Array, targets: Array, sample_weight: Array, ridge: float) -> None:
        if len(targets) == 2:
            targets = targets[1:]
        self._targets = targets.astype(np.float32)  # (n_outputs, n_rows)
        self._sample_weight = sample_weight.astype(np.float32)
        self._ridge = ridge
        intercept = np.ones(len(sample_weight), np.float32)
        self._terms = np.vstack([intercept, features], dtype=np.float32)  # (n_terms, n_rows)

        n_outputs = len(self._targets)
        n_terms = len(self._terms)
        self.weights = np.zeros((n_outputs, n_terms))
        self.margins = np.zeros_like(self._targets)
        self._inverse_hessians = np.zeros((n_outputs, n_terms, n_terms))

    def derivatives(self, outputs: slice = slice(None)) -> tuple[Array, Array]:
        """Return the first and second derivatives of the loss in each margin, for these outputs or for all."""
        probabilities = to_probabilities(self.margins)[outputs]
        gradients = self._sample_weight * (probabilities - self._targets[outputs])
        hessians = self._sample_weight * (probabilities * (1 - probabilities) + HESSIAN_EPSILON)
        return gradients, hessians

    def fit(self, max_iterations: int, tolerance: float = 0.02) -> None:
        """Improve the weights until an iteration is expected to lower the loss by less than `tolerance`."""
        n_outputs, n_terms = self.weights.shape
        ridges = np.append(INTERCEPT_RIDGE, np.full(n_terms - 1, self._ridge))
        self._inverse_hessians = np.empty((n_outputs, n_terms, n_terms))
        self.margins = self.weights.astype(np.float32) @ self._terms
        for _ in range(max_iterations):
            decrease = 0.0
            for output in range(n_outputs):
                decrease += self._newton_step(output, ridges)
            if n_outputs > 1:  # adding the same to every class changes nothing but the penalty
                self.weights -= self.weights.mean(axis=0)
                self.margins -= self.margins.mean(axis=0)
            if decrease < tolerance:
                break

    def _newton_step(self, output: int, ridges: Array) -> float:
        """Update one output's weights, margins and inverse Hessian. Return what a full step would save in loss."""
        row_gradients, row_hessians = self.derivatives(slice(output, output + 1))
        scaled_terms = self._terms * np.sqrt(row_hessians[0])
        hessian = scaled_terms @ scaled_terms.T + np.diag(ridges)
        gradient = self._terms @ row_gradients[0] + ridges * self.weights[output]
        self._inverse_hessians[output] = np.linalg.inv(hessian)

        step = self._inverse_hessians[output] @ gradient
        damping = min(1, MAX_STEP / (np.abs(step).max() + STEP_EPSILON))
        self.weights[output] -= step * damping
        self.margins[output] = self.weights[output].astype(np.float32) @ self._terms
        return step @ gradient / 2

    def try_features(self, candidates: Array) -> tuple[Array, Array]:
        """Estimate what would happen if each candidate, of the shape (n_candidates, n_rows), were added alone.

        Return how far the loss would fall once all weights were refitted, which is the score test's statistic, and the
        weights that the candidates would get, (n_outputs, n_candidates).
        """
        decreases = np.zeros(len(candidates))
        new_weights = np.zeros((len(self.weights), len(candidates)))
        row_gradients, row_hessians = self.derivatives()
        for output, weights in enumerate(self.weights):
            # The model's own terms can do part of a candidate's work. Regress it on them, and count only the rest.
            cross_hessian = (candidates * row_hessians[output]) @ self._terms.T  # (n_candidates, n_terms)
            coefficients = cross_hessian @ self._inverse_hessians[output]
            penalty_gradient = np.append(0, self._ridge * weights[1:])
            term_gradient = self._terms @ row_gradients[output] + penalty_gradient  # zero if the fit has converged
            gradient = candidates @ row_gradients[output] - coefficients @ term_gradient
            hessian = candidates**2 @ row_hessians[output] - (coefficients * cross_hessian).sum(axis=1)
            new_weights[output] = -gradient / (np.maximum(hessian, 0) + self._ridge)
            decreases -= new_weights[output] * gradient / 2
        return decreases, new_weights

    def loss_increases(self) -> Array:
        """Estimate how far the loss would rise if each feature were dropped. This is the Wald test's statistic."""
        variances = np.diagonal(self._inverse_hessians, axis1=1, axis2=2)  # (n_outputs, n_terms)
        by_term = (self.weights**2 / variances).sum(axis=0) / 2
        return by_term[1:]

    def add_feature(self, feature: Array) -> None:
        """Add a last feature, with weights of zero. Call `fit` next."""
        self._terms = np.vstack([self._terms, feature])
        self.weights = np.pad(self.weights, ((0, 0), (0, 1)))

    def drop_feature(self, position: int) -> None:
        """Drop a feature, and move the other weights so that they take over what they can. Call `fit` next."""
        term = position + 1
        covariances = self._inverse_hessians[:, term]  # of this term with each term: (n_outputs, n_terms)
        step_sizes = self.weights[:, term] / covariances[:, term]
        moved_weights = self.weights - covariances * step_sizes[:, None]
        self.weights = np.delete(moved_weights, term, axis=1)
        self._terms = np.delete(self._terms, term, axis=0)
