"""Grouping more rows than fit in memory, by a hash."""

import math
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from core.data.formats.batches import new_file
from core.kernels import Array

MAX_ROWS_IN_MEMORY = 1_000_000
_BUCKET_BITS = 12


class HashPartitions:
    """Rows of integers with a uint64 `hash`. They come back in partitions, each with all the rows of its hashes.

    Each batch is written in the order of its hashes' first bits, so a partition takes one stretch of each batch.
    """

    def __init__(self, folder: Path) -> None:
        self._path = new_file(folder)
        self._dtype: np.dtype[Any] | None = None
        self._bucket_starts: list[Array] = []  # for each batch, (n_buckets + 1,): positions among the file's rows
        self._n_rows = 0

    def add(self, **columns: Array) -> None:
        buckets = (columns["hash"] >> (64 - _BUCKET_BITS)).astype(np.uint16)
        order = np.argsort(buckets, kind="stable")
        self._dtype = np.dtype([(name, values.dtype) for name, values in columns.items()])
        rows = np.empty(len(order), self._dtype)
        for name, values in columns.items():
            rows[name] = values[order]
        with self._path.open("ab") as file:
            file.write(rows.data)
        bucket_sizes = np.bincount(buckets, minlength=2**_BUCKET_BITS)
        self._bucket_starts.append(self._n_rows + np.append(0, np.cumsum(bucket_sizes)))
        self._n_rows += len(rows)

    def take_all(self) -> Iterator[pl.DataFrame]:
        """Yield the partitions, in each of which the batches keep their order, and then delete the file."""
        n_partitions = min(2**_BUCKET_BITS, math.ceil(self._n_rows / MAX_ROWS_IN_MEMORY))
        bounds = np.linspace(0, 2**_BUCKET_BITS, n_partitions + 1).astype(int)
        with self._path.open("rb") as file:
            for first_bucket, end_bucket in pairwise(bounds):
                assert self._dtype is not None
                stretches = []
                for starts in self._bucket_starts:
                    file.seek(starts[first_bucket] * self._dtype.itemsize)
                    stretches.append(file.read((starts[end_bucket] - starts[first_bucket]) * self._dtype.itemsize))
                rows = np.frombuffer(b"".join(stretches), self._dtype)
                yield pl.DataFrame({name: np.ascontiguousarray(rows[name]) for name in self._dtype.names or ()})
        self._path.unlink()
