"""The layout `order_lines` in segments. The steps are those of `reading.order_lines`, each as a pass."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from core.data.dataset import Dataset
from core.data.options import ReadLimits, ReadOptions
from core.data.reading.basket_keys import OrderFields, are_named_once, fill_keys_down
from core.data.reading.cells import Cells
from core.data.reading.columns import ColumnTyper
from core.data.reading.order_lines import (
    QUANTITY_REMEDY,
    Roles,
    count_labels,
    drop_blank_baskets,
    drop_returns,
    find_roles,
    group_lines,
    no_lines_error,
    warn_of_single_items,
    with_one_item_a_line,
    with_row_numbers,
)
from core.data.reading.segmented.regrouping import Piece, joined, with_whole_baskets
from core.data.reading.segmented.respelling import find_respelling
from core.data.reading.segmented.settled_columns import SettledColumns, weight_marks, with_decimal_marks
from core.data.reading.segmented.witnesses import Witnesses
from core.data.reading.segmented.workspace import Batches, Workspace
from core.data.shared_values import commonest_labels
from core.data.table import Column
from core.model import Notices


def read_order_lines(
    batches: Batches, options: ReadOptions, workspace: Workspace, notices: Notices
) -> Iterator[Dataset]:
    if not options.basket_column:
        batches = batches.replaced_by(_with_row_numbers(batches, workspace.limits))
    header = batches.header()
    roles = find_roles(header, batches, options)
    quantity_position = header.find(options.quantity_column, "quantity_column")
    if options.fill_down:
        batches = _filled_down(batches, roles, options, notices)
    batches, typer = _purchases(batches, roles, quantity_position, options, notices)

    # A job may never use the other columns, so an ambiguous one is no reason to refuse the file.
    witnesses = {position: typer.column(position, essential=False) for position in range(len(typer.cells.columns))}
    checks_case = {
        position: roles.checks_case(position, options)
        for position, column in witnesses.items()
        if column.type == "nominal" and (roles.checks_case(position, options) or position not in roles.ids)
    }
    respelling = find_respelling(batches, checks_case, options, notices)
    settled = SettledColumns(witnesses, respelling, weight_marks(typer, roles.weight), options, roles.ids)
    if options.basket_column:
        batches = with_whole_baskets(batches, lambda cells: settled.columns(settled.typer(cells), roles.keys))
    yield from _segments(batches, settled, roles, options, notices)


def _with_row_numbers(batches: Batches, limits: ReadLimits) -> Iterator[Cells]:
    first_number = 1
    for cells in batches:
        yield with_row_numbers(cells, limits, first_number)
        first_number += cells.n_rows


def _filled_down(batches: Batches, roles: Roles, options: ReadOptions, notices: Notices) -> Batches:
    with_keys = (fill_keys_down(cells, roles.keys) for cells in _starting_with_keys(batches, roles))
    batches = batches.replaced_by(drop_blank_baskets(cells, roles.keys, options, notices) for cells in with_keys)
    if not len(batches.spill):
        raise no_lines_error()
    names = batches.header().names.names

    def key_texts(cells: Cells) -> list[Column]:
        return [cells.dictionary.nominal("", cells.columns[position]) for position in roles.keys]

    batches = with_whole_baskets(batches, key_texts)
    fields = OrderFields(roles.keys, len(names))
    for cells in batches:
        fields.add(cells)
    positions = fields.choose(names, roles.of_lines, roles.weight, notices)
    return batches.then(lambda cells: fields.fill(cells, positions))


def _starting_with_keys(batches: Batches, roles: Roles) -> Iterator[Cells]:
    """Yield batches that start with a line whose key is complete. The lines above such a line join the batch before."""
    limits = batches.workspace.limits
    earlier = None
    for cells in batches:
        has_key = np.all([cells.columns[position] >= 0 for position in roles.keys], axis=0)
        n_leading = int(np.argmax(has_key)) if has_key.any() else cells.n_rows
        if earlier is not None and n_leading:
            pieces = [Piece.of(earlier, np.arange(earlier.n_rows)), Piece.of(cells, np.arange(n_leading))]
            earlier = joined(pieces, cells, limits)
            cells = cells.keep(np.arange(cells.n_rows) >= n_leading)
        if cells.n_rows:
            if earlier is not None:
                yield earlier
            earlier = cells
    if earlier is not None:
        yield earlier


def _purchases(
    batches: Batches, roles: Roles, quantity_position: int | None, options: ReadOptions, notices: Notices
) -> tuple[Batches, ColumnTyper]:
    """Return the lines that are purchases of one item, and a typer of their witnesses."""
    limits = batches.workspace.limits
    witnesses = Witnesses(options, limits, roles.ids)
    lines = (with_one_item_a_line(cells, roles, options, limits, notices) for cells in batches)
    batches = batches.replaced_by(map(witnesses.add, lines))
    if quantity_position is not None and len(batches.spill):
        typer = witnesses.typer(notices)
        typer.numbers(quantity_position, QUANTITY_REMEDY)
        marks = {quantity_position: typer.decimal_mark(quantity_position)}

        def without_returns(cells: Cells) -> Cells:
            typer = ColumnTyper(with_decimal_marks(cells, marks), options, notices, roles.ids)
            return replace(drop_returns(typer, quantity_position, notices), declared=cells.declared)

        # The types are those of the lines that are left.
        witnesses = Witnesses(options, limits, roles.ids)
        batches = batches.replaced_by(map(witnesses.add, map(without_returns, batches)))
    if not len(batches.spill):
        raise no_lines_error()
    return batches, witnesses.typer(notices)


def _segments(
    batches: Batches, settled: SettledColumns, roles: Roles, options: ReadOptions, notices: Notices
) -> Iterator[Dataset]:
    label_counts = None if roles.label is None else _count_labels(batches, settled, roles.item, roles.label)
    n_baskets = 0
    n_lines = 0
    single_items = pl.Series(dtype=pl.String)
    for cells in batches.in_stage("storing"):
        typer = settled.typer(cells)
        columns = settled.columns(typer, range(len(cells.columns)))
        items = columns[roles.item].values
        labels = None if label_counts is None else commonest_labels(items, label_counts)
        segment = group_lines(columns, labels, typer, roles, options)
        n_baskets += segment.n_records
        n_lines += cells.n_rows
        if n_baskets == n_lines:
            single_items = pl.concat([single_items, items]).unique()
        yield segment
    if n_baskets == n_lines:
        warn_of_single_items(n_baskets, single_items.sort(), notices)
    if not are_named_once(n_baskets, n_lines):
        # In one batch of scattered lines, each basket may have seemed to be named once. Then `fill_down` was offered.
        for notice in notices:
            if notice.code == "blank_baskets":
                notice.fixes = []


def _count_labels(batches: Batches, settled: SettledColumns, item_position: int, label_position: int) -> pl.DataFrame:
    totals: list[pl.DataFrame] = []
    for cells in batches:
        items, labels = settled.columns(settled.typer(cells), [item_position, label_position])
        totals = [pl.concat([*totals, count_labels(items, labels)]).group_by("item", "label").sum()]
    return totals[0]
