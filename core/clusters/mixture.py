"""Mixtures in which, within a cluster, each number is normal and each category independent: Weka's EM and its kin."""

import math
from typing import NamedTuple

import numpy as np
import scipy

from core.clusters.kmeans import JavaRandom, kmeans
from core.clusters.points import Points
from core.kernels import Array

MAX_ITERATIONS = 100
TOLERANCE = 1e-6  # for the gain in log-likelihood, and for a deviation


class Mixture(NamedTuple):
    """A row a cluster."""

    log_priors: Array
    means: Array
    deviations: Array
    log_chances: Array  # of each code


class _Fitter:
    def __init__(self, points: Points) -> None:
        self.points = points
        starts = np.arange(points.size + 1) * points.codes.shape[1]
        entries = (np.ones(points.codes.size), points.codes.ravel(), starts)
        self._flags = scipy.sparse.csr_array(entries, shape=(points.size, points.starts[-1]))
        self._n_values = np.repeat(np.diff(points.starts), np.diff(points.starts))
        self._spread = np.maximum(points.numbers.std(axis=0, ddof=min(1, points.size - 1)), TOLERANCE)
        self._squares = points.numbers**2

    def fit(self, memberships: Array, *, smoothing: int = 0, ddof: int = 0) -> Mixture:
        """`memberships` has a row a point and a column a cluster."""
        sizes = np.maximum(memberships.sum(axis=0), 1e-300)[:, None]
        means = memberships.T @ self.points.numbers / sizes
        variances = (memberships.T @ self._squares / sizes - means**2).clip(0) * sizes / (sizes - ddof).clip(1e-300)
        deviations = np.where((variances > TOLERANCE**2) & (sizes > ddof), np.sqrt(variances), self._spread)
        chances = ((self._flags.T @ memberships).T + 1) / (sizes + self._n_values)
        priors = sizes[:, 0] + smoothing
        return Mixture(np.log(priors / priors.sum()), means, deviations, np.log(chances))

    def expect(self, mixture: Mixture) -> tuple[Array, float]:
        """The memberships, and the mean log-likelihood."""
        logs = self._flags @ mixture.log_chances.T + mixture.log_priors - np.log(mixture.deviations).sum(axis=1)
        for cluster, (mean, deviation) in enumerate(zip(mixture.means, mixture.deviations, strict=True)):
            logs[:, cluster] -= (self.points.numbers - mean) ** 2 @ (0.5 / deviation**2)
        top = logs.max(axis=1, keepdims=True)
        odds = np.exp(logs - top)
        total = odds.sum(axis=1, keepdims=True)
        return odds / total, float((top + np.log(total)).mean())


def _one_hot(labels: Array) -> Array:
    return np.eye(labels.max() + 1)[labels]


def em(points: Points, k: int, seed: int) -> tuple[Array, float]:
    """Each point's likeliest cluster, and the Bayesian information criterion."""
    rng, fitter = JavaRandom(seed), _Fitter(points)
    seeds = [rng.signed() for _ in range(30)][20:]  # Weka throws ten doubles away
    start, _ = min((kmeans(points, k, seed) for seed in seeds), key=lambda run: run[1])
    memberships, likelihood = fitter.expect(fitter.fit(_one_hot(start), ddof=1))
    for _ in range(MAX_ITERATIONS):
        newer, new_likelihood = fitter.expect(fitter.fit(memberships))
        if (gain := new_likelihood - likelihood) >= 0:
            memberships, likelihood = newer, new_likelihood
        if gain < TOLERANCE:
            break
    n_parameters = memberships.shape[1] * (1 + 2 * points.numbers.shape[1] + points.starts[-1] - points.codes.shape[1])
    return memberships.argmax(axis=1), n_parameters * math.log(points.size) - 2 * points.size * likelihood


def density(points: Points, k: int, seed: int) -> tuple[Array, float]:
    """Weka's MakeDensityBasedClusterer: one mixture, fitted to the clusters of k-means. Also its log-likelihood."""
    fitter = _Fitter(points)
    memberships, likelihood = fitter.expect(fitter.fit(_one_hot(kmeans(points, k, seed)[0]), smoothing=1))
    return memberships.argmax(axis=1), likelihood
