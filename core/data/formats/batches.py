"""A file that is too large for one segment is read in batches, which wait on disk between the passes over them."""

import os
import pickle
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path
from tempfile import mkstemp
from typing import Generic, TypeVar

import polars as pl

from core.data.options import ReadLimits

Batch = TypeVar("Batch")

MAX_BATCH_BYTES = 128 * 2**20  # of text, which bounds a batch of rows that have long cells
_CELLS_PER_SEGMENT_ROW = 8


def rows_per_segment(limits: ReadLimits, n_columns: int, lines_per_row: float = 1) -> int:
    """How many of a file's rows make a segment. A row that lists several items gives a line for each.

    >>> [rows_per_segment(ReadLimits(segment_rows=1000), n_columns) for n_columns in (2, 8, 80)]
    [1000, 1000, 100]
    """
    n_lines = limits.segment_rows * _CELLS_PER_SEGMENT_ROW / max(n_columns, _CELLS_PER_SEGMENT_ROW)
    return max(1, int(n_lines / max(1, lines_per_row)))


def rows_per_batch(bytes_per_row: float) -> int:
    """The most rows of this size that are held in memory as text."""
    return max(1, int(MAX_BATCH_BYTES / max(1, bytes_per_row)))


def prefetched(batches: Iterable[Batch]) -> Iterator[Batch]:
    """Yield the batches, and make each next one on a thread while the caller works on the last."""
    if pl.thread_pool_size() == 1:
        yield from batches
        return
    remaining = iter(batches)

    def take_one() -> list[Batch]:
        return list(islice(remaining, 1))

    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(take_one)
        while taken := coming.result():
            coming = pool.submit(take_one)
            yield taken.pop()


def new_file(folder: Path) -> Path:
    descriptor, name = mkstemp(dir=folder)
    os.close(descriptor)
    return Path(name)


class Spill(Generic[Batch]):
    """A list in a temporary file, which can be gone through many times.

    The entries are pickled, which is safe because the folder is private and only this process reads them.
    """

    def __init__(self, folder: Path) -> None:
        self._path = new_file(folder)
        self._offsets: list[int] = []

    def append(self, batch: Batch) -> None:
        # The file is not kept open, since there may be more spills than a process may have open files.
        with self._path.open("ab") as file:
            self._offsets.append(file.tell())
            pickle.dump(batch, file, pickle.HIGHEST_PROTOCOL)

    def __len__(self) -> int:
        return len(self._offsets)

    def __getitem__(self, position: int) -> Batch:
        with self._path.open("rb") as file:
            file.seek(self._offsets[position])
            batch: Batch = pickle.load(file)
        return batch

    def __iter__(self) -> Iterator[Batch]:
        return map(self.__getitem__, range(len(self)))

    def delete(self) -> None:
        """Free the disk before the folder is removed."""
        self._path.unlink()
