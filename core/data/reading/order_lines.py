"""The layout `order_lines`: a header, and then a row for each item of each basket, as shops export their orders."""

import numpy as np
import polars as pl

from core.data.basket_dataset import BasketDataset, Lines
from core.data.codes import number_by_first_appearance
from core.data.dataset import Dataset
from core.data.options import ReadOptions
from core.data.reading.cells import Cells
from core.data.reading.columns import ColumnTyper
from core.data.reading.spellings import merge_same_values, resolve_case_variants
from core.data.table import Column, Table
from core.errors import InvalidInput, quote
from core.kernels import Array
from core.model import Notices


def read_order_lines(cells: Cells, options: ReadOptions, notices: Notices) -> Dataset:
    basket_position = cells.names.find(options.basket_column or "", "basket_column")
    item_position = cells.names.find(options.item_column or "", "item_column")
    if basket_position == item_position:
        raise InvalidInput("invalid_parameter", "basket_column and item_column are the same column. Name two.")
    label_position = cells.find(options.label_column, "label_column")
    weight_position = cells.find(options.weight_column, "weight_column")
    id_columns = {basket_position, item_position}
    if label_position is not None:
        id_columns.add(label_position)

    cells = _drop_lines(cells, cells.columns[item_position] < 0, notices, "blank_cells")
    cells = _drop_lines(cells, cells.columns[basket_position] < 0, notices, "blank_baskets")
    cells = _drop_returns(cells, options, id_columns, notices)
    if not cells.n_rows:
        raise InvalidInput(
            "empty_file", "No line has a basket, an item and a quantity above zero. Check the columns named."
        )

    typer = ColumnTyper(cells, options, notices, id_columns)
    # A job may never use the other columns, so an ambiguous one is no reason to refuse the file.
    columns = [typer.column(position, essential=False) for position in range(len(cells.columns))]
    for position, column in enumerate(columns):
        if position == item_position or (options.fold_case and column.type == "nominal"):
            columns[position] = resolve_case_variants(column, options.fold_case, notices)
        elif column.type == "nominal" and position not in id_columns:
            columns[position] = merge_same_values(column, notices)

    items = columns[item_position]
    basket_ids = columns[basket_position]
    # Baskets are numbered as they come, so that what is predicted for them is in the order of the user's data.
    baskets, first_lines = number_by_first_appearance(basket_ids.codes, len(basket_ids.values))
    lines = Lines(
        baskets=baskets,
        items=items.codes,
        names=items.values,
        n_baskets=len(first_lines),
        labels=None if label_position is None else _commonest_labels(items, columns[label_position]),
    )
    weights = None
    line_weights = typer.weights(weight_position)
    if line_weights is not None:
        weights = line_weights[first_lines]
        _check_weights_agree(line_weights == weights[baskets], cells, options)
    if lines.n_baskets == cells.n_rows and cells.n_rows > 1:
        detail = "Every basket has one line, so there can be no rule. Check basket_column, and the items' separator."
        notices.add("single_item_baskets", detail, lines.n_baskets, items.values)
    return BasketDataset(Table(columns, cells.n_rows), lines, layout="order_lines", weights=weights)


_DROP_DETAILS = {
    "blank_cells": "Lines with a blank item were left out.",
    "blank_baskets": "Lines that name no basket were left out.",
    "returns_left_out": "Lines with a quantity of zero or less (returns) were left out.",
}


def _drop_lines(cells: Cells, is_dropped: Array, notices: Notices, code: str) -> Cells:
    """Leave out the lines of a mask, with the warning that has this code."""
    if not is_dropped.any():
        return cells
    row_numbers = cells.row_numbers[is_dropped]
    notices.add(code, _DROP_DETAILS[code], len(row_numbers), (f"row {number}" for number in row_numbers))
    return cells.keep(~is_dropped)


def _drop_returns(cells: Cells, options: ReadOptions, id_columns: set[int], notices: Notices) -> Cells:
    quantity_position = cells.find(options.quantity_column, "quantity_column")
    if quantity_position is None:
        return cells
    typer = ColumnTyper(cells, options, notices, id_columns)
    quantities = typer.numbers(quantity_position, "quantity_column needs numbers; name other spellings in `missing`.")
    purchases = _drop_lines(cells, quantities <= 0, notices, "returns_left_out")
    notices.add("blank_quantities", "Lines with no quantity were kept as purchases.", np.isnan(quantities).sum())
    return purchases


def _check_weights_agree(has_weight_of_basket: Array, cells: Cells, options: ReadOptions) -> None:
    if not has_weight_of_basket.all():
        row_number = cells.row_numbers[np.argmin(has_weight_of_basket)]
        raise InvalidInput(
            "invalid_weight",
            f"Row {row_number} has another weight than the first line of its basket. "
            f"{quote(options.weight_column)} must count equal baskets; for amounts, use quantity_column.",
        )


def _commonest_labels(items: Column, labels: Column) -> pl.Series:
    """For each item, the label that most of its lines have. A tie goes to the label that sorts first."""
    has_label = labels.codes >= 0
    # One int64 holds a pair: the item in its high half, and the label in its low half.
    line_pairs = (items.codes[has_label].astype(np.int64) << 32) | labels.codes[has_label]
    pairs, counts = np.unique(line_pairs, return_counts=True)
    commonest_last = pairs[np.argsort(-counts, kind="stable")][::-1]
    label_of_item = np.full(len(items.values), -1, np.int32)
    label_of_item[commonest_last >> 32] = commonest_last.astype(np.int32)  # the last write to an item stays
    return Column("label", "nominal", label_of_item, labels.values).texts()
