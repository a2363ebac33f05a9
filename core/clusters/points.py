"""A table's rows as points. Numbers count by their share of the column's range, and categories as alike or not."""

import math
from typing import NamedTuple

import numpy as np
import scipy

from core.data.table import Column
from core.kernels import Array


class Points(NamedTuple):
    """A row a point. Missing values have been replaced by the column's mean or mode, as in Weka."""

    numbers: Array  # scaled to run from 0 to 1
    codes: Array  # int32; no two columns share one
    starts: Array  # the codes of column j are starts[j]:starts[j + 1]

    @staticmethod
    def of(numeric: list[Column], nominal: list[Column], n_rows: int) -> "Points":
        numbers, codes = np.empty((n_rows, len(numeric))), np.empty((n_rows, len(nominal)), np.int32)
        for position, column in enumerate(numeric):
            halves = column.floats() / 2  # the range of whole values could overflow
            scaled = (halves - np.nanmin(halves)) / ((np.nanmax(halves) - np.nanmin(halves)) or 1)
            numbers[:, position] = np.where(np.isnan(scaled), np.nanmean(scaled), scaled)
        starts = np.cumsum([0, *(len(column.values) for column in nominal)], dtype=np.int64)
        for position, column in enumerate(nominal):
            codes[:, position] = np.where(column.codes < 0, column.counts().argmax(), column.codes) + starts[position]
        return Points(numbers, codes, starts)

    @property
    def size(self) -> int:
        return len(self.codes)

    def take(self, rows: Array) -> "Points":
        return Points(self.numbers[rows], self.codes[rows], self.starts)

    def sample(self, most: int, seed: int) -> "Points":
        return self if self.size <= most else self.take(np.random.default_rng(seed).choice(self.size, most, False))

    def distances(self) -> Array:
        """Between every two points."""
        squares = np.zeros((self.size, self.size), np.float32)
        if self.numbers.size:
            squares += scipy.spatial.distance.cdist(self.numbers, self.numbers, "sqeuclidean")
        if self.codes.size:
            squares += scipy.spatial.distance.cdist(self.codes, self.codes, "hamming") * self.codes.shape[1]
        return np.sqrt(squares)

    def coordinates(self) -> Array:
        """Vectors with the same distances: an axis for each number and for each category that occurs."""
        distinct, axes = np.unique(self.codes, return_inverse=True)
        flags = np.zeros((self.size, len(distinct)))
        np.put_along_axis(flags, axes.reshape(self.codes.shape), math.sqrt(0.5), axis=1)
        return np.hstack([self.numbers, flags])
