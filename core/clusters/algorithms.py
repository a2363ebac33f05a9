"""The clustering algorithms: the size of table that each takes, and how each chooses the number of clusters, k."""

from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np

from core.clusters.kmeans import KMeansResult, kmeans
from core.clusters.mixture import MixtureResult, density, em
from core.clusters.points import Points
from core.data.codes import recode
from core.errors import InvalidInput
from core.kernels import Array
from core.model import MAX_COUNT

Algorithm = Literal["kmeans", "em", "density", "hdbscan"]

MAX_CLUSTERS = 100

# Choosing k.
MAX_CHOSEN_K = 10
SAMPLE_ROWS = 2000
WEAK_SILHOUETTE = 0.25
MIN_EM_CLUSTER_SIZE = 3

# HDBSCAN's time grows with the square of the rows, and a mixture holds a number for each row and cluster.
MAX_HDBSCAN_ROWS = 20_000
MAX_HDBSCAN_DIMENSIONS = 1000
MAX_MIXTURE_CELLS = 200_000_000

# The algorithms that are told k. Each takes the points, k and a seed.
_ALGORITHMS_WITH_K: dict[Algorithm, Callable[[Points, int, int], KMeansResult | MixtureResult]] = {
    "kmeans": kmeans,
    "em": em,
    "density": density,
}


class Clustering(NamedTuple):
    labels: Array  # (n_points): each point's cluster, from 0, with no number unused; -1 is in no cluster
    k_choice: str  # a sentence that says how the number of clusters was chosen


def check_size(algorithm: Algorithm, k: int | None, n_rows: int, n_dimensions: int) -> None:
    """Refuse a table that is too large for the algorithm. A dimension is a numeric column or a category."""
    max_rows = _max_rows(algorithm, k)
    if n_rows > max_rows:
        limit = f"{max_rows:,} rows, not {n_rows:,}"
    elif algorithm == "hdbscan" and n_dimensions > MAX_HDBSCAN_DIMENSIONS:
        limit = f"{MAX_HDBSCAN_DIMENSIONS:,} numeric columns and categories, not {n_dimensions:,}"
    else:
        return
    raise InvalidInput(
        "too_large_for_algorithm", f"{algorithm} takes at most {limit}. Use kmeans, or a part of the table."
    )


def _max_rows(algorithm: Algorithm, k: int | None) -> int:
    if algorithm == "kmeans":
        return MAX_COUNT
    if algorithm == "hdbscan":
        return MAX_HDBSCAN_ROWS
    return MAX_MIXTURE_CELLS // (k or MAX_CHOSEN_K)


def cluster(points: Points, algorithm: Algorithm, k: int | None, seed: int) -> Clustering:
    """Cluster the points. If k is not given, it is chosen on a sample of them."""
    if algorithm == "hdbscan":
        labels, k_choice = _hdbscan(points)
    else:
        if k:
            k_choice = "k was given."
        elif algorithm == "em":
            k, k_choice = _choose_k_by_bic(points.sample(SAMPLE_ROWS, seed), seed)
        else:
            k, k_choice = _choose_k_by_silhouette(points.sample(SAMPLE_ROWS, seed), algorithm, seed)
        labels = _ALGORITHMS_WITH_K[algorithm](points, k, seed).labels
    return Clustering(_without_empty_clusters(labels), k_choice)


def _without_empty_clusters(labels: Array) -> Array:
    """Number the clusters afresh, so that every number has a point."""
    sizes = np.bincount(labels[labels >= 0])
    new_numbers = np.cumsum(sizes > 0) - 1
    return recode(labels, new_numbers)


def _hdbscan(points: Points) -> Clustering:
    """Find dense groups that each hold at least 2% of the points, and at least five. The other points are noise."""
    from sklearn.cluster import HDBSCAN  # scikit-learn is slow to import, and most jobs do not need it

    min_cluster_size = max(5, points.size // 50)
    k_choice = f"HDBSCAN kept the dense groups of at least {min_cluster_size} rows."
    if points.size < min_cluster_size:
        return Clustering(np.full(points.size, -1), k_choice)
    model = HDBSCAN(min_cluster_size=min_cluster_size, min_samples=min(min_cluster_size, 15), copy=False)
    return Clustering(model.fit_predict(points.to_vectors()), k_choice)


def _choose_k_by_bic(sample: Points, seed: int) -> tuple[int, str]:
    """Add clusters while that lowers the Bayesian information criterion. Return k, and how it was chosen."""
    k = 1
    best_bic = em(sample, k, seed).bic
    while k < MAX_CHOSEN_K:
        candidate = em(sample, k + 1, seed)
        sizes = np.bincount(candidate.labels, minlength=k + 1)
        # A cluster of one stray row has no spread, so its likelihood would win at any cost.
        if candidate.bic >= best_bic or sizes.min() < MIN_EM_CLUSTER_SIZE:
            break
        k += 1
        best_bic = candidate.bic
    return k, f"k was raised from 1, up to {MAX_CHOSEN_K}, while the BIC fell, on {sample.size:,} rows."


def _choose_k_by_silhouette(sample: Points, algorithm: Algorithm, seed: int) -> tuple[int, str]:
    """Try every k, and keep the one with the highest mean silhouette. Return k, and how it was chosen.

    A point's silhouette, from -1 to 1, says how much nearer it is to its own cluster than to the next nearest.
    """
    from sklearn.metrics import silhouette_score

    distances = sample.pairwise_distances()
    silhouettes: dict[int, float] = {}
    for k in range(2, MAX_CHOSEN_K + 1):
        labels = _ALGORITHMS_WITH_K[algorithm](sample, k, seed).labels
        n_clusters = len(np.unique(labels))
        if 1 < n_clusters < sample.size:  # otherwise the silhouette is undefined
            silhouettes[k] = silhouette_score(distances, labels, metric="precomputed")
    if not silhouettes:
        return 1, "There are too few different rows to compare values of k."

    best_k = max(silhouettes, key=lambda k: silhouettes[k])
    best_silhouette = silhouettes[best_k]
    k_choice = (
        f"Of 2 to {MAX_CHOSEN_K}, k = {best_k} had the best mean silhouette ({best_silhouette:.2f}) "
        f"on {sample.size:,} rows."
    )
    if best_silhouette < WEAK_SILHOUETTE:
        k_choice += " That is weak: the rows may have no real clusters."
    return best_k, k_choice
