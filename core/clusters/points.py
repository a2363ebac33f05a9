"""A table's rows as points, between which there is a distance.

The distance is Weka's Euclidean distance. A numeric column adds the squared difference of the two values, as a share of
the column's range. A nominal column adds 1 if the two categories differ, and 0 if they are the same.
"""

import math
from typing import NamedTuple

import numpy as np
import scipy

from core.data.table import Column
from core.kernels import Array


class Points(NamedTuple):
    """A point for each row. Missing values have been replaced by the column's mean or mode, as in Weka.

    The categories of all the nominal columns are numbered in one series, so that no two columns share a code.
    """

    numbers: Array  # float64 (n_points, n_numeric): each column scaled to run from 0 to 1
    codes: Array  # int32 (n_points, n_nominal)
    code_offsets: Array  # int64 (n_nominal + 1): column j has the codes from code_offsets[j] up to code_offsets[j + 1]
    unit_lengths: Array  # float64 (n_numeric): what a difference of 1 in each column's own units is once scaled

    @staticmethod
    def from_columns(numeric: list[Column], nominal: list[Column], n_rows: int) -> "Points":
        numbers = np.empty((n_rows, len(numeric)))
        unit_lengths = np.empty(len(numeric))
        for position, column in enumerate(numeric):
            scaled, unit_length = _min_max_scale(column.floats())
            unit_lengths[position] = unit_length
            numbers[:, position] = np.where(np.isnan(scaled), np.nanmean(scaled), scaled)

        n_categories = [len(column.values) for column in nominal]
        code_offsets = np.cumsum([0, *n_categories], dtype=np.int64)
        codes = np.empty((n_rows, len(nominal)), np.int32)
        for position, column in enumerate(nominal):
            mode = column.counts().argmax()
            imputed = np.where(column.codes < 0, mode, column.codes)
            codes[:, position] = imputed + code_offsets[position]
        return Points(numbers, codes, code_offsets, unit_lengths)

    @property
    def size(self) -> int:
        """The number of points."""
        return len(self.codes)

    @property
    def n_numeric(self) -> int:
        return self.numbers.shape[1]

    @property
    def n_nominal(self) -> int:
        return self.codes.shape[1]

    @property
    def n_categories(self) -> int:
        """The number of categories in all the nominal columns together."""
        return int(self.code_offsets[-1])

    def take(self, rows: Array) -> "Points":
        """The points at these positions, or those that a mask selects."""
        return Points(self.numbers[rows], self.codes[rows], self.code_offsets, self.unit_lengths)

    def sample(self, max_size: int, seed: int) -> "Points":
        """A random sample without replacement, or all the points if there are no more than `max_size`."""
        if self.size <= max_size:
            return self
        rng = np.random.default_rng(seed)
        return self.take(rng.choice(self.size, max_size, replace=False))

    def pairwise_distances(self) -> Array:
        """The distance between every two points, as float32 (n_points, n_points)."""
        squared_distances = np.zeros((self.size, self.size), np.float32)
        if self.numbers.size:
            squared_distances += scipy.spatial.distance.cdist(self.numbers, self.numbers, "sqeuclidean")
        if self.codes.size:
            # SciPy's Hamming distance is the share of the columns that differ, and we need their number.
            squared_distances += scipy.spatial.distance.cdist(self.codes, self.codes, "hamming") * self.n_nominal
        return np.sqrt(squared_distances)

    def to_vectors(self) -> Array:
        """Plain vectors with the same distances: a dimension for each numeric column and each category that occurs."""
        categories, dimensions = np.unique(self.codes, return_inverse=True)
        one_hot = np.zeros((self.size, len(categories)))
        # Two different categories differ in two dimensions, which together must add 1 to the squared distance.
        np.put_along_axis(one_hot, dimensions.reshape(self.codes.shape), math.sqrt(0.5), axis=1)
        return np.hstack([self.numbers, one_hot])


def _min_max_scale(values: Array) -> tuple[Array, float]:
    """Return the values scaled to run from 0 to 1, and the factor. NaN stays NaN, and equal values all become 0."""
    halves = values / 2  # the range of the values themselves could overflow
    low = np.nanmin(halves)
    half_range = float(np.nanmax(halves) - low) or 0.5
    return (halves - low) / half_range, 0.5 / half_range
