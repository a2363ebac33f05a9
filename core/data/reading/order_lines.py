"""The layout `order_lines`: a header, and then a row for each item of each basket, as shops export their orders."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import polars as pl

from core.data.basket_dataset import BasketDataset, Lines
from core.data.codes import recode
from core.data.dataset import Dataset
from core.data.formats.sheets import Declared, row_number_name
from core.data.notation import LOOKS_LIKE_DATE, PRINTED_LIST
from core.data.options import NAME_OF_DELIMITER, ReadLimits, ReadOptions
from core.data.reading.basket_keys import (
    are_on_first_lines_only,
    basket_keys,
    fill_keys_down,
    fill_order_fields,
    number_baskets,
)
from core.data.reading.cells import Cells
from core.data.reading.columns import ColumnTyper
from core.data.reading.dictionary import Dictionary, missing_markers
from core.data.reading.item_lists import split_cells
from core.data.reading.spellings import merge_same_values, resolve_case_variants
from core.data.table import WHITESPACE, Column, NameIndex, Table
from core.errors import InvalidInput, quote
from core.fixes import Fix, fix
from core.kernels import Array
from core.model import Notices

_MIN_SHARE_OF_LISTS = 0.3  # of the distinct items must hold a separator for it to be suggested


def read_order_lines(cells: Cells, options: ReadOptions, limits: ReadLimits, notices: Notices) -> Dataset:
    if not options.basket_column:
        cells = _with_row_numbers(cells, limits)
    key_positions = [cells.names.find(name, "basket_column") for name in options.basket_columns] or [0]
    item_position = cells.names.find(options.item_column or "", "item_column")
    if item_position in key_positions:
        raise InvalidInput("invalid_parameter", "basket_column and item_column are the same column. Name two.")
    label_position = cells.find(options.label_column, "label_column")
    weight_position = cells.find(options.weight_column, "weight_column")
    id_columns = {item_position, *_key_columns_of_ids(cells, key_positions)}
    if label_position is not None:
        id_columns.add(label_position)

    if options.fill_down:
        cells = _fill_down(cells, key_positions, options, notices)
    if options.item_separator:
        cells = _with_a_line_for_each_item(cells, item_position, options, limits)
    cells = _drop_blank_items(cells, item_position, options, notices)
    cells = _drop_blank_baskets(cells, key_positions, options, notices)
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
    # Typing has merged the spellings of an id. It may also have made a date such as "n/a" missing, hence the shift.
    keys = basket_keys([columns[position].codes + 1 for position in key_positions])
    baskets, first_lines = number_baskets(keys)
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
        notices.add("single_item_baskets", detail, lines.n_baskets, items.values, _separator_fixes(items.values))
    return BasketDataset(Table(columns, cells.n_rows), lines, layout="order_lines", weights=weights)


def _key_columns_of_ids(cells: Cells, key_positions: list[int]) -> list[int]:
    """The key columns that are categories. In a key such as a member and a day, the day stays a date, for `where`."""
    if len(key_positions) == 1:
        return key_positions
    id_positions = []
    for position in key_positions:
        some_code = int(cells.columns[position].max())
        if some_code < 0 or not cells.dictionary.texts.slice(some_code, 1).str.contains(LOOKS_LIKE_DATE).all():
            id_positions.append(position)
    return id_positions


def _with_more_texts(cells: Cells, texts: pl.Series, limits: ReadLimits) -> tuple[Cells, Array]:
    """Return the cells with a dictionary that also has these texts, and the code of each. `missing` plays no part."""
    n_old_texts = len(cells.dictionary.texts)
    dictionary = Dictionary(pl.concat([cells.dictionary.texts, texts]), ReadOptions(), limits)
    columns = [recode(codes, dictionary.codes[:n_old_texts]) for codes in cells.columns]
    return replace(cells, columns=columns, dictionary=dictionary), dictionary.codes[n_old_texts:]


def _with_row_numbers(cells: Cells, limits: ReadLimits) -> Cells:
    """Add a first column that numbers the records from 1, so that each is a basket."""
    numbers = pl.int_range(1, cells.n_rows + 1, eager=True).cast(pl.String)
    cells, codes = _with_more_texts(cells, numbers, limits)
    names = NameIndex([row_number_name(cells.names.names), *cells.names.names])
    return replace(cells, names=names, columns=[codes.copy(), *cells.columns], declared=[Declared(), *cells.declared])


def _fill_down(cells: Cells, key_positions: list[int], options: ReadOptions, notices: Notices) -> Cells:
    cells = fill_keys_down(cells, key_positions)
    cells = _drop_blank_baskets(cells, key_positions, options, notices)
    line_names = [options.item_column, options.label_column, options.quantity_column]
    line_columns = [position for position in map(cells.names.get, filter(None, line_names)) if position is not None]
    weight_position = cells.find(options.weight_column, "weight_column")
    keys = basket_keys([cells.columns[position] for position in key_positions])
    return fill_order_fields(cells, keys, line_columns, weight_position, notices)


def _with_a_line_for_each_item(cells: Cells, item_position: int, options: ReadOptions, limits: ReadLimits) -> Cells:
    """Repeat each row for each item in its list. A row that lists nothing keeps one line, with a blank item."""
    assert options.item_separator
    lists, texts = split_cells(cells.columns[item_position], cells.dictionary.texts, options.item_separator)
    limits.check_cells(len(lists.values), len(cells.columns))
    cells, code_of_item = _with_more_texts(cells, texts, limits)
    is_missing = texts.str.strip_chars(WHITESPACE).str.normalize("NFC").is_in(missing_markers(options)).to_numpy()
    items = recode(lists.values, np.where(is_missing, -1, code_of_item))

    rows = lists.row_ids
    has_items = np.bincount(rows[items >= 0], minlength=cells.n_rows) > 0
    is_kept = items >= 0
    is_kept[lists.offsets[:-1][~has_items]] = True
    rows = rows[is_kept]
    columns = [codes[rows] for codes in cells.columns]
    columns[item_position] = items[is_kept]
    return replace(cells, columns=columns, row_numbers=cells.row_numbers[rows])


def _separator_fixes(items: pl.Series) -> list[Fix]:
    """Offer to split the items at whatever stands in many of them."""
    if items.str.contains(PRINTED_LIST).all():
        return [fix("Read each cell of the items' column as a list of items.", item_separator="comma")]
    shares = {separator: items.str.contains(separator, literal=True).sum() / len(items) for separator in "|;,"}
    separator = max(shares, key=lambda candidate: shares[candidate])
    if shares[separator] < _MIN_SHARE_OF_LISTS:
        return []
    name = NAME_OF_DELIMITER[separator]
    return [fix(f"Split each cell of the items' column at every {name}.", item_separator=name)]


_DROP_DETAILS = {
    "empty_lists": "Records that list no item were left out.",
    "blank_cells": "Lines with a blank item were left out.",
    "blank_baskets": "Lines that name no basket were left out.",
    "returns_left_out": "Lines with a quantity of zero or less (returns) were left out.",
}


def _drop_lines(cells: Cells, is_dropped: Array, notices: Notices, code: str, fixes: Iterable[Fix] = ()) -> Cells:
    """Leave out the lines of a mask, with the warning that has this code."""
    if not is_dropped.any():
        return cells
    row_numbers = cells.row_numbers[is_dropped]
    notices.add(code, _DROP_DETAILS[code], len(row_numbers), (f"row {number}" for number in row_numbers), fixes)
    return cells.keep(~is_dropped)


def _drop_blank_items(cells: Cells, item_position: int, options: ReadOptions, notices: Notices) -> Cells:
    code = "empty_lists" if options.item_separator else "blank_cells"
    return _drop_lines(cells, cells.columns[item_position] < 0, notices, code)


def _drop_blank_baskets(cells: Cells, key_positions: list[int], options: ReadOptions, notices: Notices) -> Cells:
    key_columns = [cells.columns[position] for position in key_positions]
    is_blank = np.any([codes < 0 for codes in key_columns], axis=0)
    fixes = []
    if is_blank.any() and not options.fill_down and are_on_first_lines_only(basket_keys(key_columns)):
        fixes.append(fix("Count a line that names no order as part of the order above it.", fill_down=True))
    return _drop_lines(cells, is_blank, notices, "blank_baskets", fixes)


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
