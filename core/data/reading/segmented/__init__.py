"""Reading a large file as segments, in bounded memory, with the result that reading it in one piece would have.

The file is parsed once, into batches of codes that wait on disk. Whatever must be decided for the whole file takes
one more pass over those batches, which collects a small summary of each:

- `cell_batches` finds the columns that are used, repeated headers and a row of totals.
- `witnesses` finds each column's type and notation.
- `respelling` finds the values that have several spellings.
- `regrouping` brings together the lines of each basket, if they are apart.

`baskets`, `order_lines` and `tables` order these passes for each layout. The work on a batch is done by the same
functions that read a small file.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from core.data.dataset import Dataset
from core.data.formats.batches import MAX_BATCH_BYTES, rows_per_segment
from core.data.formats.sheets import Grid, Records
from core.data.options import ReadLimits, ReadOptions
from core.data.reading.checks import DatasetChecks
from core.data.reading.pipeline import find_table, options_for_baskets, options_for_lines, options_for_records
from core.data.reading.records import read_records_in_batches
from core.data.reading.segmented.baskets import read_baskets
from core.data.reading.segmented.cell_batches import read_cells
from core.data.reading.segmented.order_lines import read_order_lines
from core.data.reading.segmented.tables import read_one_hot, read_table
from core.data.reading.segmented.workspace import MergedNotices, Workspace
from core.errors import RulemineError
from core.model import Notices

_SAMPLE_ROWS = 2000
_SAMPLE_CELLS = 20_000


class _Size(NamedTuple):
    """The size of a grid, as its first rows suggest it."""

    n_rows: int
    n_cells: int
    n_separators: int  # between the items in a cell


def is_large(source: Grid | Records, options: ReadOptions, limits: ReadLimits) -> bool:
    """Whether the source needs several segments, and can be read in bounded memory."""
    if isinstance(source, Records):
        return source.batches is not None
    # A line or an entry takes a byte at least.
    if source.n_bytes is None or source.n_bytes <= min(limits.segment_rows, MAX_BATCH_BYTES):
        return False
    if source.n_bytes > MAX_BATCH_BYTES:
        return True
    size = _estimate_size(source, options)
    if size.n_rows + size.n_separators > rows_per_segment(limits, size.n_cells // max(1, size.n_rows)):
        return True
    return size.n_cells + size.n_separators > limits.segment_rows and find_table(source, options, Notices()) is None


def _estimate_size(grid: Grid, options: ReadOptions) -> _Size:
    n_rows = n_cells = n_separators = n_characters = 0
    rows = grid.rows()
    is_whole_file = False
    # The reader reports a damaged row, after any fault in the options.
    with suppress(RulemineError):
        for row in islice(rows, _SAMPLE_ROWS):
            text = "\0".join(row)
            n_rows += 1
            n_cells += len(row)
            n_separators += text.count(options.item_separator) if options.item_separator else 0
            n_characters += len(text) + 1
            if n_cells > _SAMPLE_CELLS:
                break
        is_whole_file = next(rows, None) is None
    scale = 1 if is_whole_file else (grid.n_bytes or 0) / max(1, n_characters)
    return _Size(round(scale * n_rows), round(scale * n_cells), round(scale * n_separators))


def read_source(
    source: Grid | Records, options: ReadOptions, workspace: Workspace
) -> tuple[Iterator[Dataset], Notices]:
    """Return the segments, which are read as they are taken, and the warnings, which are complete after the last."""
    notices = MergedNotices(source.notices)

    def checked_segments() -> Iterator[Dataset]:
        if isinstance(source, Grid):
            segments = _read_grid(source, options, workspace, notices)
        else:
            segments = _read_records(source, options_for_records(source, options), workspace, notices)
        checks = DatasetChecks(workspace.limits)
        for segment in segments:
            segment = replace(segment, fold_case=options.fold_case)
            checks.add(segment)
            yield segment
        checks.finish(notices)

    return checked_segments(), notices


def _read_grid(grid: Grid, options: ReadOptions, workspace: Workspace, notices: Notices) -> Iterator[Dataset]:
    start = find_table(grid, options, notices)
    n_rows = _estimate_size(grid, options).n_rows
    if start is None:
        yield from read_baskets(grid, n_rows, options, workspace, notices)
        return
    records = read_records_in_batches(grid, start.header, start.options, workspace.limits, notices)
    with start.offering_other_headers():
        yield from _read_records(replace(records, n_rows=n_rows), start.options, workspace, notices)


def _read_records(records: Records, options: ReadOptions, workspace: Workspace, notices: Notices) -> Iterator[Dataset]:
    options = options_for_lines(records, options)
    layout = options.implied_layout or "table"
    if layout == "baskets":
        grid = records.as_baskets(options.ignore_columns)
        return read_baskets(grid, records.n_rows, options_for_baskets(options), workspace, notices)
    batches, options = read_cells(records, options, workspace, notices)
    read = {"order_lines": read_order_lines, "one_hot": read_one_hot, "table": read_table}[layout]
    return read(batches, options, workspace, notices)
