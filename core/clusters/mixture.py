"""Clustering by a mixture model, as Weka's EM and MakeDensityBasedClusterer do it.

Each cluster is a component of the mixture. Within it the columns are independent: a numeric column is normally
distributed, and a nominal column has a probability for each category. A cluster's responsibility for a point is the
probability that the point came from it. The M step estimates the parameters from the responsibilities, and the E step
computes the responsibilities from the parameters. Each point is labelled with its most responsible cluster.
"""

import math
from typing import NamedTuple

import numpy as np
import scipy

from core.clusters.java_random import JavaRandom
from core.clusters.kmeans import kmeans
from core.clusters.points import Points
from core.kernels import Array

MAX_ITERATIONS = 100
MIN_LOG_LIKELIHOOD_GAIN = 1e-6
MIN_STD = 1e-6  # in a column's own units, as in Weka
N_KMEANS_RUNS = 10
_N_SKIPPED_DRAWS = 20  # Weka throws ten doubles away, and a double takes two draws
_MIN_DIVISOR = 1e-300  # keeps an empty cluster from causing a division by zero
# Bounds on MIN_STD once it is scaled. A smaller deviation is rounding error, and a larger one's square could overflow.
_LOWEST_SCALED_MIN_STD = 1e-13
_HIGHEST_SCALED_MIN_STD = 1e100


class Mixture(NamedTuple):
    """The parameters of a mixture, all float64."""

    log_priors: Array  # (n_clusters)
    means: Array  # (n_clusters, n_numeric)
    stds: Array  # (n_clusters, n_numeric)
    log_category_probabilities: Array  # (n_clusters, n_categories)


class MixtureResult(NamedTuple):
    labels: Array  # int64 (n_points): each point's most probable cluster
    log_likelihood: float  # the mean over the points, without the normal density's constant factor
    bic: float  # the Bayesian information criterion; lower is better


def em(points: Points, k: int, seed: int) -> MixtureResult:
    """Weka's EM: start from the best of several runs of k-means, and alternate the steps while the likelihood rises."""
    steps = _EMSteps(points)
    mixture = steps.m_step(_one_hot(_best_kmeans_labels(points, k, seed)), ddof=1)
    responsibilities, log_likelihood = steps.e_step(mixture)
    for _ in range(MAX_ITERATIONS):
        mixture = steps.m_step(responsibilities)
        new_responsibilities, new_log_likelihood = steps.e_step(mixture)
        gain = new_log_likelihood - log_likelihood
        if gain >= 0:
            responsibilities = new_responsibilities
            log_likelihood = new_log_likelihood
        if gain < MIN_LOG_LIKELIHOOD_GAIN:
            break
    return _result(points, responsibilities, log_likelihood)


def density(points: Points, k: int, seed: int) -> MixtureResult:
    """Weka's MakeDensityBasedClusterer: fit a mixture to the clusters of k-means, with one M step and one E step."""
    steps = _EMSteps(points)
    labels = kmeans(points, k, seed).labels
    mixture = steps.m_step(_one_hot(labels), prior_smoothing=1)
    responsibilities, log_likelihood = steps.e_step(mixture)
    return _result(points, responsibilities, log_likelihood)


def _best_kmeans_labels(points: Points, k: int, seed: int) -> Array:
    """The labels of the run with the lowest inertia. The runs' seeds are drawn as Weka draws them."""
    rng = JavaRandom(seed)
    for _ in range(_N_SKIPPED_DRAWS):
        rng.next_int()
    runs = (kmeans(points, k, seed=rng.next_int()) for _ in range(N_KMEANS_RUNS))
    return min(runs, key=lambda run: run.inertia).labels


def _one_hot(labels: Array) -> Array:
    """Responsibilities that give each point wholly to its own cluster."""
    return np.eye(labels.max() + 1)[labels]


def _result(points: Points, responsibilities: Array, log_likelihood: float) -> MixtureResult:
    # A cluster has a prior, a mean and a standard deviation for each numeric column, and a probability for each
    # category. One probability in each nominal column follows from the others.
    n_parameters_per_cluster = 1 + 2 * points.n_numeric + points.n_categories - points.n_nominal
    n_parameters = responsibilities.shape[1] * n_parameters_per_cluster
    bic = n_parameters * math.log(points.size) - 2 * points.size * log_likelihood
    return MixtureResult(responsibilities.argmax(axis=1), log_likelihood, bic)


class _EMSteps:
    """The two steps on one set of points. Responsibilities are float64 (n_points, n_clusters)."""

    def __init__(self, points: Points) -> None:
        self._numbers = points.numbers
        self._min_stds = np.clip(MIN_STD * points.unit_lengths, _LOWEST_SCALED_MIN_STD, _HIGHEST_SCALED_MIN_STD)
        overall_stds = points.numbers.std(axis=0, ddof=1 if points.size > 1 else 0)
        self._overall_stds = np.maximum(overall_stds, self._min_stds)

        # Sparse (n_points, n_categories), with a 1 where the point has the category.
        row_offsets = np.arange(points.size + 1) * points.n_nominal
        self._indicators = scipy.sparse.csr_array(
            (np.ones(points.codes.size), points.codes.ravel(), row_offsets), shape=(points.size, points.n_categories)
        )
        # For each category, the number of categories in its column.
        column_cardinalities = np.diff(points.code_offsets)
        self._cardinalities = np.repeat(column_cardinalities, column_cardinalities)

    def m_step(self, responsibilities: Array, *, prior_smoothing: int = 0, ddof: int = 0) -> Mixture:
        """Estimate the parameters.

        `prior_smoothing` is added to each cluster's size for its prior. `ddof` is subtracted from it for its variances.
        """
        sizes = np.maximum(responsibilities.sum(axis=0), _MIN_DIVISOR)[:, None]  # (n_clusters, 1)
        smoothed_sizes = sizes[:, 0] + prior_smoothing
        priors = smoothed_sizes / smoothed_sizes.sum()

        means = responsibilities.T @ self._numbers / sizes
        # The mean of the squares less the square of the mean would be quicker, but its error can exceed the floor.
        sums_of_squares = np.empty_like(means)
        for cluster, cluster_means in enumerate(means):
            sums_of_squares[cluster] = responsibilities[:, cluster] @ (self._numbers - cluster_means) ** 2
        stds = np.sqrt(sums_of_squares / (sizes - ddof).clip(min=_MIN_DIVISOR))
        # A cluster with no spread would have an infinite density, so it takes the spread of the whole column.
        stds = np.where(stds > self._min_stds, stds, self._overall_stds)
        # The sample deviation of a single point is undefined, and Weka puts the floor in its place.
        stds = np.where(sizes > ddof, stds, self._min_stds)

        category_counts = (self._indicators.T @ responsibilities).T
        category_probabilities = (category_counts + 1) / (sizes + self._cardinalities)  # Laplace smoothing
        return Mixture(np.log(priors), means, stds, np.log(category_probabilities))

    def e_step(self, mixture: Mixture) -> tuple[Array, float]:
        """Return the responsibilities, and the points' mean log-likelihood."""
        # The log of prior times density, for each point and cluster.
        log_joint = self._indicators @ mixture.log_category_probabilities.T
        log_joint += mixture.log_priors
        log_joint -= np.log(mixture.stds).sum(axis=1)
        for cluster, (means, stds) in enumerate(zip(mixture.means, mixture.stds, strict=True)):
            squared_deviations = (self._numbers - means) ** 2
            log_joint[:, cluster] -= squared_deviations @ (0.5 / stds**2)

        # Each point's largest term is factored out, so that its exponentials cannot all underflow to zero.
        log_largest = log_joint.max(axis=1, keepdims=True)
        scaled_joint = np.exp(log_joint - log_largest)
        scaled_likelihoods = scaled_joint.sum(axis=1, keepdims=True)
        log_likelihoods = log_largest + np.log(scaled_likelihoods)
        return scaled_joint / scaled_likelihoods, float(log_likelihoods.mean())
