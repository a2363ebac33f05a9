"""From a large file's records to batches of `Cells`, without the rows and columns that are no data."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from core.data.formats.batches import rows_per_batch, rows_per_segment
from core.data.formats.sheets import Records
from core.data.options import ReadLimits, ReadOptions
from core.data.reading.cells import (
    Cells,
    column_names,
    encode_filled_rows,
    find_repeated_header,
    find_totals,
    no_rows_error,
    used_positions,
    warn_of_repeated_header,
    without_headers,
    without_ignored,
    without_types_of_ignored,
)
from core.data.reading.segmented.workspace import Batches, Workspace
from core.data.table import NameIndex, with_default_names
from core.kernels import Array
from core.model import Notices

_MAX_LINES_TO_CARRY = 50_000  # from the end of a batch to the next one


def read_cells(
    records: Records, options: ReadOptions, workspace: Workspace, notices: Notices
) -> tuple[Batches, ReadOptions]:
    """Return the batches, and the options without those about ignored columns."""
    used: set[int] = set()
    repeated_headers: list[Array | None] = []

    def encoded_batches() -> Iterator[Cells]:
        first_row = records.first_row
        for frame in _frames(records, options, workspace.limits):
            workspace.report("reading", min(1.0, (first_row - records.first_row) / max(1, records.n_rows)))
            batch = replace(records, columns=frame, first_row=first_row, batches=None)
            cells = encode_filled_rows(batch, options, workspace.limits, notices)
            first_row += frame.height
            used.update(used_positions(cells))
            repeated_headers.append(find_repeated_header(cells, options))
            yield replace(cells, source=replace(batch, columns=[]))
            del frame, batch, cells  # or they would stay in memory while the next batch is made

    batches = Batches.save(encoded_batches(), workspace)
    first = batches.first()
    if first is None:
        raise no_rows_error(records, options)
    positions = sorted(used)
    names = column_names(first, positions, options, notices)
    batches = batches.then(lambda cells: cells.select(positions, names))
    batches = _without_repeated_headers(batches, repeated_headers, options, notices)

    last = batches.last()
    assert last is not None
    totals_number = find_totals(last, batches, notices)  # before the column with the word "Total" is ignored
    if totals_number is not None:
        batches = batches.then(lambda cells: cells.keep(cells.row_numbers < totals_number))
    kept_names = without_ignored(last, options).names
    batches = batches.then(lambda cells: without_ignored(cells, options))
    return batches, without_types_of_ignored(options, names, kept_names)


def _without_repeated_headers(
    batches: Batches, repeated_headers: list[Array | None], options: ReadOptions, notices: Notices
) -> Batches:
    """`repeated_headers` is what `find_repeated_header` has said of each batch."""
    found = [numbers for numbers in repeated_headers if numbers is not None]
    if len(found) < len(repeated_headers) or not any(map(len, found)):
        return batches
    header_numbers = np.concatenate(found)
    body = batches.then(lambda cells: without_headers(cells, header_numbers, options))
    if body.first() is None:
        return batches
    warn_of_repeated_header(header_numbers, notices)
    return body


def _frames(records: Records, options: ReadOptions, limits: ReadLimits) -> Iterator[pl.DataFrame]:
    """Yield the rows in frames of a segment's size. A short run of lines of one basket stays in one frame."""
    assert records.batches
    names = NameIndex(with_default_names(records.names))
    is_grouped = options.implied_layout == "order_lines"
    keys = [position for position in map(names.get, options.basket_columns) if position is not None and is_grouped]
    item_position = names.get(options.item_column or "")

    waiting: list[pl.DataFrame] = []
    n_rows = 0
    for frame in filter(len, records.batches()):
        lines_per_row = 1.0
        if options.item_separator and item_position is not None:
            n_separators = frame[:, item_position].str.count_matches(options.item_separator, literal=True).sum()
            lines_per_row += int(n_separators) / frame.height
        bytes_per_row = frame.estimated_size() / frame.height
        max_rows = min(rows_per_segment(limits, frame.width, lines_per_row), rows_per_batch(bytes_per_row))
        waiting.append(frame)
        n_rows += frame.height
        while n_rows > max_rows:
            rows = pl.concat(waiting, rechunk=False)
            end = _start_of_last_run(rows.head(max_rows + 1), keys) or max_rows
            waiting = [rows.slice(end)]
            n_rows -= end
            yield rows.head(end)
            del rows  # or it would stay in memory beside the next batch
    if n_rows:
        yield pl.concat(waiting, rechunk=False)


def _start_of_last_run(rows: pl.DataFrame, keys: Iterable[int]) -> int | None:
    """The last row whose key differs from that of the row above. A blank key goes on with the basket above."""
    key_columns = [pl.nth(position) for position in keys]
    if not key_columns:
        return None
    last_rows = rows.tail(_MAX_LINES_TO_CARRY)
    starts_run = pl.any_horizontal(key != key.forward_fill().shift() for key in key_columns)
    starts = last_rows.select(starts_run.arg_true()).to_series()
    return rows.height - last_rows.height + starts[-1] if len(starts) else None
