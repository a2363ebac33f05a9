"""The layouts that have a header: tables, order lines and one-hot tables."""

from collections.abc import Callable

import numpy as np
import polars as pl

from core.data.basket_dataset import BasketDataset, Lines
from core.data.dataset import Dataset
from core.data.options import Layout, ReadOptions
from core.data.reading.cells import Cells, settle_case
from core.data.reading.columns import ColumnTyper
from core.data.table import Column, Table
from core.data.table_dataset import TableDataset
from core.errors import InvalidInput, quote
from core.kernels import Array
from core.model import MAX_COUNT, Notices


def _position(cells: Cells, options: ReadOptions, option: str) -> int | None:
    name = getattr(options, option)
    return None if name is None else cells.names.find(name, option)


def read_weights(typer: ColumnTyper, position: int | None) -> Array | None:
    if position is None:
        return None
    role = "weight_column counts equal baskets or rows, so it needs whole numbers of 0 or more, and never money."
    weights = typer.numbers(position, role)
    wrong = ~((weights >= 0) & (weights <= MAX_COUNT) & (weights == np.floor(weights)))
    if wrong.any():
        row = np.argmax(wrong)
        found = "no weight" if np.isnan(weights[row]) else f"the weight {weights[row]:g}"
        raise InvalidInput("invalid_weight", f"Row {typer.cells.row_numbers[row]} has {found}. {role}")
    return weights.astype(np.int32)


def read_table(cells: Cells, options: ReadOptions, notices: Notices) -> Dataset:
    typer = ColumnTyper(cells, options, notices)
    weight = _position(cells, options, "weight_column")
    columns = [typer.column(position) for position in range(len(cells.columns)) if position != weight]
    columns = [settle_case(c, options.fold_case, notices) if c.type == "nominal" else c for c in columns]
    empty = [column.name for column in columns if not len(column.values)]
    notices.add("empty_columns", "These columns have no value, so they give no item.", len(empty), empty)
    constant = [column.name for column in columns if len(column.values) == 1]
    notices.add("constant_columns", "These columns have one value, so they tell little.", len(constant), constant)
    return TableDataset(Table(columns, len(cells.row_numbers)), weights=read_weights(typer, weight))


def read_order_lines(cells: Cells, options: ReadOptions, notices: Notices) -> Dataset:
    basket = cells.names.find(options.basket_column or "", "basket_column")
    item = cells.names.find(options.item_column or "", "item_column")
    if basket == item:
        raise InvalidInput("invalid_parameter", "basket_column and item_column are the same column. Name two.")
    label, weight = _position(cells, options, "label_column"), _position(cells, options, "weight_column")
    text_columns = {basket, item} if label is None else {basket, item, label}
    cells = _purchases(cells, options, basket, item, text_columns, notices)
    typer = ColumnTyper(cells, options, notices, text_columns)
    columns = [typer.column(position, essential=False) for position in range(len(cells.columns))]
    for position, column in enumerate(columns):
        if position == item or (options.fold_case and column.type == "nominal"):
            columns[position] = settle_case(column, options.fold_case, notices)

    # Baskets are numbered as they come, so that what is predicted for them is in the file's order.
    first_lines = np.empty(len(columns[basket].values), np.int64)
    first_lines[columns[basket].codes[::-1]] = np.arange(len(cells.row_numbers))[::-1]
    baskets = np.argsort(np.argsort(first_lines)).astype(np.int32)[columns[basket].codes]
    labels = None if label is None else _commonest_labels(columns[item], columns[label])
    lines = Lines(baskets, columns[item].codes, columns[item].values, len(first_lines), labels)
    weights = read_weights(typer, weight)
    if weights is not None:
        line_weights, weights = weights, weights[np.sort(first_lines)]
        if (differs := line_weights != weights[baskets]).any():
            raise InvalidInput(
                "invalid_weight",
                f"Row {cells.row_numbers[np.argmax(differs)]} has another weight than the first line of its basket. "
                f"{quote(options.weight_column)} must count equal baskets; for amounts, use quantity_column.",
            )
    if len(first_lines) == len(baskets) > 1:
        detail = "Every basket has one line, so there can be no rule. Check basket_column, and the items' separator."
        notices.add("single_item_baskets", detail, len(baskets), columns[item].values)
    return BasketDataset(Table(columns, len(baskets)), lines, layout="order_lines", weights=weights)


def _purchases(
    cells: Cells, options: ReadOptions, basket: int, item: int, text_columns: set[int], notices: Notices
) -> Cells:
    """The lines that name a basket and an item, and are no return."""
    kept = np.ones(len(cells.row_numbers), bool)

    def drop(lines: Array, code: str, detail: str) -> None:
        rows = cells.row_numbers[lines & kept]
        notices.add(code, detail, len(rows), (f"row {row}" for row in rows))
        kept[lines] = False

    drop(cells.columns[item] < 0, "blank_cells", "Lines with a blank item were left out.")
    drop(cells.columns[basket] < 0, "blank_baskets", "Lines that name no basket were left out.")
    if (quantity := _position(cells, options, "quantity_column")) is not None:
        typer = ColumnTyper(cells.keep(kept), options, notices, text_columns)
        quantities = np.ones(len(kept))
        quantities[kept] = typer.numbers(quantity, "quantity_column needs numbers; name other spellings in `missing`.")
        drop(quantities <= 0, "returns_left_out", "Lines with a quantity of zero or less (returns) were left out.")
        notices.add("blank_quantities", "Lines with no quantity were kept as purchases.", np.isnan(quantities).sum())
    if not kept.any():
        raise InvalidInput(
            "empty_file", "No line has a basket, an item and a quantity above zero. Check the columns named."
        )
    return cells.keep(kept)


def _commonest_labels(items: Column, labels: Column) -> pl.Series:
    described = labels.codes >= 0
    pairs, counts = np.unique(
        items.codes[described].astype(np.int64) << 32 | labels.codes[described], return_counts=True
    )
    pairs = pairs[np.argsort(-counts, kind="stable")][::-1]  # the commonest is written last
    codes = np.full(len(items.values), -1, np.int32)
    codes[pairs >> 32] = pairs.astype(np.int32)
    return Column("label", "nominal", codes, labels.values).texts()


LAYOUTS: dict[Layout, Callable[[Cells, ReadOptions, Notices], Dataset]] = {
    "table": read_table,
    "order_lines": read_order_lines,
}
