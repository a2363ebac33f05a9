"""Bringing together the lines of each basket, when they are far apart in a large file.

Baskets keep the order of their first lines:

1. Each basket's first row and size are found, by grouping the hashes of all batches' keys.
2. The file's rows are cut into ranges, so that the baskets which start in each have a segment's worth of lines.
3. Each batch is dealt out to the segments on disk, and each segment is then put together.

Two baskets with one hash only land in the same segment, where their keys keep them apart.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import polars as pl

from core.data.codes import count_codes, recode
from core.data.formats.batches import Spill, prefetched, rows_per_segment
from core.data.options import ReadLimits, ReadOptions
from core.data.reading.cells import Cells
from core.data.reading.dictionary import Dictionary
from core.data.reading.order_lines import number_typed_baskets
from core.data.reading.segmented.hash_partitions import HashPartitions
from core.data.reading.segmented.workspace import Batches, Workspace
from core.data.reading.text_codes import factorize
from core.data.table import Column
from core.kernels import Array

# Small segments share a file, since each batch writes a piece to each file.
MIN_LINES_PER_FILE = 100_000
_N_ROW_RANGES = 2**20  # the most places at which a segment may start
_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)  # any large odd number

KeyColumns = Callable[[Cells], list[Column]]


class Piece(NamedTuple):
    """Some rows of a batch, with only the texts that they have."""

    texts: pl.Series
    codes: Array  # int32, (n_columns, n_rows)
    row_numbers: Array

    @staticmethod
    def of(cells: Cells, rows: Array) -> "Piece":
        local = cells.dictionary.local_codes(np.concatenate([codes[rows] for codes in cells.columns]))
        texts = cells.dictionary.texts.gather(local.text_ids)
        return Piece(texts, local.codes.reshape(len(cells.columns), -1), cells.row_numbers[rows])


_File = Spill[tuple[Piece, Array]]  # the lines of a few segments, and the segment of each line


def joined(pieces: Sequence[Piece], like: Cells, limits: ReadLimits) -> Cells:
    """The rows of the pieces, one after another, with the names and declarations of `like`."""
    raw_codes, raw_texts = factorize(pl.concat(piece.texts for piece in pieces))
    dictionary = Dictionary(raw_texts, ReadOptions(), limits)
    piece_ends = np.cumsum([len(piece.texts) for piece in pieces])
    new_codes = np.split(recode(raw_codes, dictionary.codes), piece_ends[:-1])
    columns = [
        np.concatenate([recode(piece.codes[position], codes) for piece, codes in zip(pieces, new_codes, strict=True)])
        for position in range(len(like.declared))
    ]
    row_numbers = np.concatenate([piece.row_numbers for piece in pieces])
    return replace(like, columns=columns, dictionary=dictionary, row_numbers=row_numbers)


def with_whole_baskets(batches: Batches, key_columns: KeyColumns) -> Batches:
    """Return batches that each hold whole baskets. They are the same batches if no basket is in two of them."""
    baskets_of_lines: Spill[Array] = Spill(batches.workspace.folder)
    starts = _find_starts(batches, key_columns, baskets_of_lines)
    if starts.needs_regrouping:
        header = batches.header()
        files = _dealt_out(batches, baskets_of_lines, starts)
        batches.spill.delete()
        batches = Batches.save(_segments(files, header, batches.workspace), batches.workspace)
    baskets_of_lines.delete()
    return batches


def _find_starts(batches: Batches, key_columns: KeyColumns, baskets_of_lines: Spill[Array]) -> "_BasketStarts":
    """This also appends to `baskets_of_lines`, for each batch, the basket of each line."""
    partitions = HashPartitions(batches.workspace.folder)
    last_row = 0
    last_start = 0
    are_in_order = True
    for number, cells in enumerate(batches.in_stage("grouping")):
        keys = key_columns(cells)
        baskets, first_lines = number_typed_baskets(keys)
        first_rows = cells.row_numbers[first_lines]
        partitions.add(
            hash=_hashes(keys, first_lines),
            batch=np.full(len(first_lines), number, np.int32),
            basket=np.arange(len(first_lines), dtype=np.int32),
            first_row=first_rows,
            n_lines=count_codes(baskets, len(first_lines)).astype(np.int32),
        )
        baskets_of_lines.append(baskets)
        are_in_order &= bool(first_rows[0] > last_start)  # they may not be, if they were regrouped before
        last_start = first_rows[-1]
        last_row = max(last_row, int(cells.row_numbers[-1]))

    starts = _BasketStarts(batches, len(baskets_of_lines), last_row)
    starts.needs_regrouping = not are_in_order
    for baskets_of_partition in prefetched(partitions.take_all()):
        starts.add(baskets_of_partition)
    return starts


def _hashes(keys: list[Column], lines: Array) -> Array:
    """The hash of the key in each of these lines. It goes by the values, since each batch has codes of its own."""
    hashes = np.zeros(len(lines), np.uint64)
    for column in keys:
        values = column.values if column.numbers is None else pl.Series(column.numbers)
        value_hashes = np.append(values.hash().to_numpy(), np.uint64(0))  # the code -1 takes the last
        hashes = hashes * _HASH_MULTIPLIER + value_hashes[column.codes[lines]]
    return hashes


class _BasketStarts:
    """Where in the file each batch's baskets start. A place is the number of a short range of rows."""

    def __init__(self, batches: Batches, n_batches: int, last_row: int) -> None:
        self._rows_per_place = last_row // _N_ROW_RANGES + 1
        self._by_batch: list[Spill[Array]] = [Spill(batches.workspace.folder) for _ in range(n_batches)]
        self._n_lines = np.zeros(last_row // self._rows_per_place + 1)  # of the baskets that start at each place
        self.needs_regrouping = False

    def add(self, baskets: pl.DataFrame) -> None:
        """Take a partition, which has a row for each basket in each batch."""
        first_rows = baskets.select(pl.min("first_row").over("hash")).to_series().to_numpy()
        self.needs_regrouping |= bool((first_rows != baskets["first_row"].to_numpy()).any())
        places = first_rows // self._rows_per_place
        self._n_lines += np.bincount(places, baskets["n_lines"].to_numpy(), len(self._n_lines))
        baskets_and_places = np.stack([baskets["basket"].to_numpy(), places])
        bounds = np.searchsorted(baskets["batch"].to_numpy(), np.arange(len(self._by_batch) + 1))
        for spill, (start, end) in zip(self._by_batch, pairwise(bounds), strict=True):
            spill.append(baskets_and_places[:, start:end].copy())

    def segment_of_place(self, lines_per_segment: int) -> Array:
        lines_before = np.cumsum(self._n_lines) - self._n_lines
        return (lines_before // lines_per_segment).astype(np.int32)

    def take_places(self, batch_number: int) -> Array:
        """The place of each of a batch's baskets."""
        spill = self._by_batch[batch_number]
        baskets, places = np.concatenate(list(spill), axis=1)
        spill.delete()
        by_basket = np.empty(len(baskets), np.int32)
        by_basket[baskets] = places
        return by_basket


def _dealt_out(batches: Batches, baskets_of_lines: Spill[Array], starts: _BasketStarts) -> list[_File]:
    limits = batches.workspace.limits
    segment_of_place = starts.segment_of_place(rows_per_segment(limits, len(batches.header().columns)))
    segments_per_file = max(1, MIN_LINES_PER_FILE // limits.segment_rows)
    n_files = segment_of_place[-1] // segments_per_file + 1
    files: list[_File] = [Spill(batches.workspace.folder) for _ in range(n_files)]
    for number, cells in enumerate(batches.in_stage("grouping")):
        segments = segment_of_place[starts.take_places(number)][baskets_of_lines[number]]
        for file_number, rows in _rows_by_group(segments // segments_per_file):
            files[file_number].append((Piece.of(cells, rows), segments[rows]))
    return files


def _segments(files: list[_File], header: Cells, workspace: Workspace) -> Iterator[Cells]:
    for number, file in enumerate(files):
        workspace.report("grouping", number / len(files))
        if len(file):
            yield from _in_segments(*_load(file, header, workspace.limits), workspace.limits)
        file.delete()


def _load(file: _File, header: Cells, limits: ReadLimits) -> tuple[Cells, Array]:
    """Return the file's lines, and the segment of each."""
    pieces, segments = zip(*file, strict=True)
    return joined(pieces, header, limits), np.concatenate(segments)


def _in_segments(cells: Cells, segments: Array, limits: ReadLimits) -> Iterator[Cells]:
    """Split the rows by their segments, and sort each segment's by their numbers."""
    is_sorted = (np.diff(cells.row_numbers) >= 0).all()
    if is_sorted and segments.min() == segments.max():
        yield cells
        return
    for _, rows in _rows_by_group(segments):
        in_file_order = rows[np.argsort(cells.row_numbers[rows], kind="stable")]
        yield joined([Piece.of(cells, in_file_order)], cells, limits)


def _rows_by_group(groups: Array) -> Iterator[tuple[int, Array]]:
    """Yield each group that occurs, and its rows in ascending order."""
    # NumPy sorts integers of up to 16 bits by radix, which is much faster.
    order = np.argsort(groups.astype(np.min_scalar_type(groups.max())), kind="stable")
    bounds = np.append(0, np.cumsum(np.bincount(groups)))
    for group in np.flatnonzero(np.diff(bounds)):
        yield int(group), order[bounds[group] : bounds[group + 1]]
