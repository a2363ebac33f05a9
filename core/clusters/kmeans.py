"""k-means for numbers and categories, step for step as Weka's SimpleKMeans, so that a seed gives Weka's clusters."""

from itertools import pairwise

import numpy as np

from core.clusters.points import Points
from core.kernels import Array, kernel

MAX_ITERATIONS = 500


class JavaRandom:
    """java.util.Random, a 48-bit linear congruential generator.

    >>> rng = JavaRandom(10)
    >>> [rng.below(bound) for bound in (150, 149, 148)]
    [63, 97, 141]
    """

    def __init__(self, seed: int) -> None:
        self._state = (seed ^ 0x5DEECE66D) % 2**48

    def bits(self, n_bits: int) -> int:
        self._state = (self._state * 0x5DEECE66D + 11) % 2**48
        return self._state >> (48 - n_bits)

    def signed(self) -> int:
        return (self.bits(32) ^ 2**31) - 2**31

    def below(self, bound: int) -> int:
        while True:
            drawn = self.bits(31)
            if bound & (bound - 1) == 0:
                return bound * drawn >> 31
            if drawn - drawn % bound + bound - 1 < 2**31:
                return drawn % bound


def _first_centres(points: Points, k: int, seed: int) -> Points:
    """Distinct rows, by a shuffle from the end that stops once it has k."""
    rng, rows, taken = JavaRandom(seed), np.arange(points.size), dict[bytes, int]()
    for last in range(points.size - 1, -1, -1):
        drawn = rng.below(last + 1)
        row, rows[drawn] = int(rows[drawn]), rows[last]
        taken.setdefault(points.numbers[row].tobytes() + points.codes[row].tobytes(), row)
        if len(taken) == k:
            break
    return points.take(np.array(list(taken.values())))


def kmeans(points: Points, k: int, seed: int) -> tuple[Array, float]:
    """Each point's cluster, and the squared error. A cluster that falls empty is dropped."""
    centres, labels = _first_centres(points, k, seed), np.zeros(points.size, np.int64)
    for _ in range(MAX_ITERATIONS):
        n_moved, error, sums, counts = _assign(points, centres, labels)
        sizes = np.bincount(labels, minlength=centres.size)
        modes = np.empty_like(centres.codes)
        for column, (start, stop) in enumerate(pairwise(points.starts)):
            modes[:, column] = counts[:, start:stop].argmax(axis=1) + start
        centres = Points(sums / sizes.clip(1)[:, None], modes, points.starts).take(sizes > 0)
        if not n_moved:
            break
    return np.unique(labels, return_inverse=True)[1], error


@kernel
def _assign(points: Points, centres: Points, labels: Array) -> tuple[int, float, Array, Array]:
    """Move each point to its nearest centre, the first on a tie. Also sum each cluster's numbers and categories."""
    numbers, codes, starts = points
    means, modes, _ = centres
    sums, counts = np.zeros(means.shape), np.zeros((len(means), starts[-1]), np.int32)
    n_moved, error = 0, 0.0
    for row in range(len(labels)):
        nearest, least = 0, np.inf
        for cluster in range(len(means)):
            n_different = 0
            for column in range(codes.shape[1]):
                n_different += codes[row, column] != modes[cluster, column]
            square = float(n_different)
            for column in range(numbers.shape[1]):
                square += (numbers[row, column] - means[cluster, column]) ** 2
            if square < least:
                nearest, least = cluster, square
        n_moved += labels[row] != nearest
        labels[row], error = nearest, error + least
        for column in range(numbers.shape[1]):
            sums[nearest, column] += numbers[row, column]
        for column in range(codes.shape[1]):
            counts[nearest, codes[row, column]] += 1
    return n_moved, error, sums, counts
