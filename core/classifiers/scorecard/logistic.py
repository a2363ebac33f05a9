"""Logistic regression with a ridge, by Newton's method, a class at a time."""

import numpy as np

from core.kernels import Array

LONGEST_STEP = 2.0  # in log odds; a full step overshoots where the classes are nearly apart


def chances(margins: Array) -> Array:
    """Margins have a row a class. With two classes there is one row: the log odds of the second."""
    if len(margins) == 1:
        return 1 / (1 + np.exp(-margins.clip(-40, 40)))
    odds = np.exp(margins - margins.max(axis=0))
    return odds / odds.sum(axis=0)


def by_class(margins: Array) -> Array:
    """With a row for the first of two classes too."""
    return np.vstack([np.zeros_like(margins), margins]) if len(margins) == 1 else margins


class Logistic:
    """`inputs` has a row a term, of which the first is the intercept; `targets` has each class's chances."""

    def __init__(self, inputs: Array, targets: Array, importance: Array, ridge: float) -> None:
        self.inputs = np.vstack([np.ones(len(importance), np.float32), inputs], dtype=np.float32)
        self.targets = (targets[1:] if len(targets) == 2 else targets).astype(np.float32)
        self.importance, self.ridge = importance.astype(np.float32), ridge
        self.weights = np.zeros((len(self.targets), len(self.inputs)))
        self.inverses = np.zeros((len(self.targets), len(self.inputs), len(self.inputs)))  # of each class's Hessian
        self.margins = np.zeros_like(self.targets)

    def slopes(self, part: slice = slice(None)) -> tuple[Array, Array]:
        """The loss's gradient and curvature in the margins."""
        fitted = chances(self.margins)[part]
        return self.importance * (fitted - self.targets[part]), self.importance * (fitted * (1 - fitted) + 1e-6)

    def fit(self, most_sweeps: int, tolerance: float = 0.02) -> None:
        ridges = np.append(1e-3, np.full(len(self.inputs) - 1, self.ridge))
        self.inverses = np.empty((len(self.targets), len(ridges), len(ridges)))
        self.margins = self.weights.astype(np.float32) @ self.inputs
        for _ in range(most_sweeps):
            gain = 0.0
            for number, weights in enumerate(self.weights):
                (gradient,), (curvature,) = self.slopes(slice(number, number + 1))
                scaled = self.inputs * np.sqrt(curvature)
                self.inverses[number] = np.linalg.inv(scaled @ scaled.T + np.diag(ridges))
                slope = self.inputs @ gradient + ridges * weights
                step = self.inverses[number] @ slope
                gain += step @ slope / 2
                weights -= step * min(1, LONGEST_STEP / (np.abs(step).max() + 1e-12))
                self.margins[number] = weights.astype(np.float32) @ self.inputs
            if len(self.weights) > 1:  # adding the same to every class changes nothing but the penalty
                self.weights -= self.weights.mean(axis=0)
                self.margins -= self.margins.mean(axis=0)
            if gain < tolerance:
                break

    def gains(self, candidates: Array) -> Array:
        """What the loss would fall by with each of these terms, once the others have made room for it."""
        total = np.zeros(len(candidates))
        for inverse, weights, gradient, curvature in zip(self.inverses, self.weights, *self.slopes(), strict=True):
            shared = (candidates * curvature) @ self.inputs.T
            solved = shared @ inverse
            unsettled = self.inputs @ gradient + np.append(0, self.ridge * weights[1:])
            own = np.maximum(candidates @ curvature - (solved * shared).sum(axis=1), 0)
            total += (candidates @ gradient - solved @ unsettled) ** 2 / (own + self.ridge) / 2
        return total

    def losses(self) -> Array:
        """What the loss would rise by without each term but the intercept."""
        return (self.weights**2 / np.diagonal(self.inverses, axis1=1, axis2=2)).sum(axis=0)[1:] / 2

    def add(self, term: Array) -> None:
        self.inputs = np.vstack([self.inputs, term])
        self.weights = np.pad(self.weights, ((0, 0), (0, 1)))

    def drop(self, term: int) -> None:
        """The other weights take over what they can."""
        column = self.inverses[:, term + 1]
        moved = self.weights - column * (self.weights[:, term + 1] / column[:, term + 1])[:, None]
        self.inputs, self.weights = np.delete(self.inputs, term + 1, axis=0), np.delete(moved, term + 1, axis=1)
