"""k-means for numbers and categories, step for step as Weka's SimpleKMeans, so that a seed gives Weka's clusters.

The first centroids are k distinct rows, chosen at random. Each iteration assigns every point to its nearest centroid,
and then moves each centroid to the middle of its points: to the mean of a numeric column, and to the mode of a nominal
one. The iterations end when no point changes its cluster.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from core.clusters.java_random import JavaRandom
from core.clusters.points import Points
from core.kernels import Array, kernel

MAX_ITERATIONS = 500


class KMeansResult(NamedTuple):
    labels: Array  # int64 (n_points): each point's cluster, from 0, with no number unused
    inertia: float  # the sum of the squared distances from the points to their centroids


def kmeans(points: Points, k: int, seed: int) -> KMeansResult:
    """Find at most k clusters. A cluster that becomes empty is dropped."""
    centroids = _initial_centroids(points, k, seed)
    labels = np.zeros(points.size, np.int64)
    for _ in range(MAX_ITERATIONS):
        n_moved, inertia, sums, category_counts = _assign(points, centroids, labels)
        sizes = np.bincount(labels, minlength=centroids.size)
        centroids = _new_centroids(sizes, sums, category_counts, points)
        if n_moved == 0:
            break
    _, consecutive_labels = np.unique(labels, return_inverse=True)
    return KMeansResult(consecutive_labels, inertia)


def _initial_centroids(points: Points, k: int, seed: int) -> Points:
    """Draw rows without replacement until k of them are distinct, by a Fisher-Yates shuffle from the end."""
    rng = JavaRandom(seed)
    remaining_rows = np.arange(points.size)
    row_by_values: dict[bytes, int] = {}
    for last in range(points.size - 1, -1, -1):
        position = rng.next_int_below(last + 1)
        row = int(remaining_rows[position])
        remaining_rows[position] = remaining_rows[last]
        values = points.numbers[row].tobytes() + points.codes[row].tobytes()
        row_by_values.setdefault(values, row)
        if len(row_by_values) == k:
            break
    return points.take(np.array(list(row_by_values.values())))


def _new_centroids(sizes: Array, sums: Array, category_counts: Array, points: Points) -> Points:
    """The means and modes of the clusters that are not empty, from the totals that `_assign` returns."""
    means = sums / sizes.clip(min=1)[:, None]
    modes = np.empty((len(sizes), points.n_nominal), np.int32)
    for column, (start, stop) in enumerate(pairwise(points.code_offsets)):
        modes[:, column] = start + category_counts[:, start:stop].argmax(axis=1)
    return Points(means, modes, points.code_offsets, points.unit_lengths).take(sizes > 0)


@kernel
def _assign(points: Points, centroids: Points, labels: Array) -> tuple[int, float, Array, Array]:
    """Assign each point to its nearest centroid, or to the first of them on a tie.

    Writes `labels`, int64 (n_points). Returns:

    - the number of points whose label changed;
    - the inertia;
    - each cluster's sum of each numeric column, float64 (n_clusters, n_numeric);
    - each cluster's count of each category, int32 (n_clusters, n_categories).
    """
    numbers, codes, code_offsets, _ = points
    means, modes, _, _ = centroids
    n_clusters = len(means)
    sums = np.zeros(means.shape)
    category_counts = np.zeros((n_clusters, code_offsets[-1]), np.int32)
    n_moved = 0
    inertia = 0.0
    for row in range(len(labels)):
        nearest = 0
        min_squared_distance = np.inf
        for cluster in range(n_clusters):
            n_mismatches = 0
            for column in range(codes.shape[1]):
                n_mismatches += codes[row, column] != modes[cluster, column]
            squared_distance = float(n_mismatches)
            for column in range(numbers.shape[1]):
                squared_distance += (numbers[row, column] - means[cluster, column]) ** 2
            if squared_distance < min_squared_distance:
                nearest = cluster
                min_squared_distance = squared_distance

        n_moved += labels[row] != nearest
        labels[row] = nearest
        inertia += min_squared_distance
        for column in range(numbers.shape[1]):
            sums[nearest, column] += numbers[row, column]
        for column in range(codes.shape[1]):
            category_counts[nearest, codes[row, column]] += 1
    return n_moved, inertia, sums, category_counts
