"""The counts of a column's values over many segments, in bounded memory.

All values are counted while they are few. Past a limit, only those whose hash is small are kept, besides the
commonest. That is a uniform sample of the distinct values, from which their number is estimated (Gibbons, 2001).
Because a value is in the sample for all segments or for none, a segment's counts can also be taken out again.
"""

import zlib

import numpy as np
import polars as pl

from core.data.shared_values import value_counts
from core.data.table import Column
from core.kernels import Array, kernel

ALL_HASHES = 1 << 32
N_COMMONEST_KEPT = 100
SCHEMA = {"value": pl.String, "number": pl.Float64, "count": pl.Int64, "n_rows": pl.Int64}
_SLACK = 3  # Counts wait until there are this many times `max_values`, so that they are seldom merged.
_ALL_ONES = ALL_HASHES - 1  # CRC-32 inverts its remainder before and after
_CRC_OF_BYTE = np.array([zlib.crc32(bytes([byte]), _ALL_ONES) ^ _ALL_ONES for byte in range(256)], np.int64)


class ValueSample:
    """`counts` has the columns of `value_counts`, and `n_rows`, which is the count with the rows' weights."""

    def __init__(self, max_values: int, counts: pl.DataFrame | None = None, hash_limit: int = ALL_HASHES) -> None:
        self._max_values = max_values
        self._parts = [pl.DataFrame(schema=SCHEMA) if counts is None else counts]
        self._hash_limit = hash_limit

    def add(self, column: Column, weights: Array | None, sign: int = 1) -> None:
        """Count a segment's column. With the sign -1, take out rows that were counted before."""
        counts = value_counts(column).with_columns(n_rows=column.counts(weights)).filter(pl.col("count") > 0)
        if sign > 0:
            counts = self._sampled(counts)
        self._parts.append(counts.with_columns(pl.col("count", "n_rows") * sign))
        if sum(map(len, self._parts)) > _SLACK * self._max_values:
            self._merge()

    @property
    def counts(self) -> pl.DataFrame:
        self._merge()
        return self._parts[0]

    @property
    def hash_limit(self) -> int:
        """The values whose hash is below this have exact counts."""
        self._merge()
        return self._hash_limit

    @property
    def is_complete(self) -> bool:
        """Whether every value is counted, since there have never been too many."""
        return self.hash_limit == ALL_HASHES

    def estimate_distinct(self) -> int:
        n_sampled = np.count_nonzero(_hashes(self.counts) < self._hash_limit)
        return round(n_sampled * ALL_HASHES / self._hash_limit)

    def _merge(self) -> None:
        if len(self._parts) == 1:
            return
        totals = pl.concat(self._parts).group_by("value", "number").sum()
        counts = totals.filter(pl.col("count") > 0)
        if len(counts) > self._max_values:
            lower_limit = np.partition(_hashes(counts), self._max_values)[self._max_values]
            self._hash_limit = min(self._hash_limit, int(lower_limit))
        self._parts = [self._sampled(counts)]

    def _sampled(self, counts: pl.DataFrame) -> pl.DataFrame:
        if self._hash_limit == ALL_HASHES:
            return counts
        is_kept = _hashes(counts) < self._hash_limit
        commonest = counts.with_row_index().top_k(N_COMMONEST_KEPT, by=["count", "value"], reverse=[False, True])
        is_kept[commonest["index"].to_numpy()] = True
        return counts.filter(is_kept)


def _hashes(counts: pl.DataFrame) -> Array:
    """Samples are stored, so this is not polars' hash, which may change with its version."""
    texts = counts["value"]
    all_bytes = np.frombuffer(bytearray(texts.str.join("").cast(pl.Binary).item()), np.uint8)
    return _crc32_of_each(all_bytes, texts.str.len_bytes().to_numpy(writable=True), _CRC_OF_BYTE)


@kernel
def _crc32_of_each(all_bytes: Array, lengths: Array, crc_of_byte: Array) -> Array:
    """What `zlib.crc32` gives, as int64, for texts of these `lengths` that stand end to end in `all_bytes`."""
    checksums = np.empty(len(lengths), np.int64)
    start = 0
    for text in range(len(lengths)):
        remainder = _ALL_ONES
        for position in range(start, start + lengths[text]):
            remainder = crc_of_byte[(remainder ^ all_bytes[position]) & 0xFF] ^ (remainder >> 8)
        checksums[text] = remainder ^ _ALL_ONES
        start += lengths[text]
    return checksums
