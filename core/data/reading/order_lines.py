"""The layout `order_lines`: a header, and then a row for each item of each basket, as shops export their orders."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from core.data.basket_dataset import BasketDataset, Lines
from core.data.codes import recode
from core.data.dataset import Dataset
from core.data.formats.sheets import Declared, row_number_name
from core.data.notation import LOOKS_LIKE_DATE, PRINTED_LIST
from core.data.options import NAME_OF_DELIMITER, ReadLimits, ReadOptions
from core.data.reading.basket_keys import (
    OrderFields,
    are_on_first_lines_only,
    basket_keys,
    fill_keys_down,
    number_baskets,
)
from core.data.reading.cells import Cells
from core.data.reading.columns import ColumnTyper
from core.data.reading.dictionary import Dictionary, missing_markers
from core.data.reading.item_lists import split_cells
from core.data.reading.spellings import merge_same_values, resolve_case_variants
from core.data.shared_values import commonest_labels
from core.data.table import WHITESPACE, Column, NameIndex, Table
from core.errors import InvalidInput, quote
from core.fixes import Fix, fix
from core.kernels import Array
from core.model import Notices

_MIN_SHARE_OF_LISTS = 0.3  # of the distinct items must hold a separator for it to be suggested

QUANTITY_REMEDY = "quantity_column needs numbers; name other spellings in `missing`."


class Roles(NamedTuple):
    """The positions of the columns that the options name."""

    keys: list[int]
    item: int
    label: int | None
    weight: int | None
    ids: set[int]  # the columns that are categories whatever they hold
    of_lines: set[int]  # those that are known to describe single lines

    def checks_case(self, position: int, options: ReadOptions) -> bool:
        """Whether a column of categories is searched for values that differ only in case."""
        return position == self.item or options.fold_case


def read_order_lines(cells: Cells, options: ReadOptions, limits: ReadLimits, notices: Notices) -> Dataset:
    if not options.basket_column:
        cells = with_row_numbers(cells, limits)
    roles = find_roles(cells, [cells], options)
    if options.fill_down:
        cells = _fill_down(cells, roles, options, notices)
    cells = with_one_item_a_line(cells, roles, options, limits, notices)
    quantity_position = cells.find(options.quantity_column, "quantity_column")
    if quantity_position is not None:
        cells = drop_returns(ColumnTyper(cells, options, notices, roles.ids), quantity_position, notices)
    if not cells.n_rows:
        raise no_lines_error()

    typer = ColumnTyper(cells, options, notices, roles.ids)
    # A job may never use the other columns, so an ambiguous one is no reason to refuse the file.
    columns = [typer.column(position, essential=False) for position in range(len(cells.columns))]
    for position, column in enumerate(columns):
        if column.type == "nominal" and roles.checks_case(position, options):
            columns[position] = resolve_case_variants(column, options.fold_case, notices)
        elif column.type == "nominal" and position not in roles.ids:
            columns[position] = merge_same_values(column, notices)

    labels = None
    if roles.label is not None:
        items = columns[roles.item]
        labels = commonest_labels(items.values, count_labels(items, columns[roles.label]))
    dataset = group_lines(columns, labels, typer, roles, options)
    if dataset.n_records == cells.n_rows:
        warn_of_single_items(dataset.n_records, dataset.lines.names, notices)
    return dataset


def find_roles(cells: Cells, all_batches: Iterable[Cells], options: ReadOptions) -> Roles:
    """`cells` gives the names. `all_batches` are gone through once for each column of a key that has several."""
    keys = [cells.names.find(name, "basket_column") for name in options.basket_columns] or [0]
    item = cells.names.find(options.item_column or "", "item_column")
    if item in keys:
        raise InvalidInput("invalid_parameter", "basket_column and item_column are the same column. Name two.")
    label = cells.find(options.label_column, "label_column")
    weight = cells.find(options.weight_column, "weight_column")
    # In a key such as a member and a day, the day stays a date, for `where`.
    ids = {item, *(key for key in keys if len(keys) == 1 or not _may_hold_dates(all_batches, key))}
    if label is not None:
        ids.add(label)
    line_names = filter(None, [options.item_column, options.label_column, options.quantity_column])
    of_lines = {position for position in map(cells.names.get, line_names) if position is not None}
    return Roles(keys, item, label, weight, ids, of_lines)


def _may_hold_dates(batches: Iterable[Cells], position: int) -> bool:
    """Whether the text that sorts last in a column looks like a date."""
    last_text = ""
    for cells in batches:
        last_code = int(cells.columns[position].max())
        if last_code >= 0:
            last_text = max(last_text, cells.dictionary.texts[last_code])
    return pl.Series([last_text]).str.contains(LOOKS_LIKE_DATE).all()


def no_lines_error() -> InvalidInput:
    return InvalidInput(
        "empty_file", "No line has a basket, an item and a quantity above zero. Check the columns named."
    )


def with_one_item_a_line(
    cells: Cells, roles: Roles, options: ReadOptions, limits: ReadLimits, notices: Notices
) -> Cells:
    """Split any lists of items, and leave out the lines that lack an item or a basket."""
    if options.item_separator:
        cells = _with_a_line_for_each_item(cells, roles.item, options, limits)
    cells = _drop_blank_items(cells, roles.item, options, notices)
    return drop_blank_baskets(cells, roles.keys, options, notices)


def number_typed_baskets(key_columns: Sequence[Column]) -> tuple[Array, Array]:
    """Return each line's basket, and each basket's first line."""
    # Typing has merged the spellings of an id. It may also have made a date such as "n/a" missing, hence the shift.
    return number_baskets(basket_keys([column.codes + 1 for column in key_columns]))


def group_lines(
    columns: list[Column], labels: pl.Series | None, typer: ColumnTyper, roles: Roles, options: ReadOptions
) -> BasketDataset:
    """Make baskets of the typed columns. `labels` has one for each of the items."""
    items = columns[roles.item]
    baskets, first_lines = number_typed_baskets([columns[position] for position in roles.keys])
    lines = Lines(baskets=baskets, items=items.codes, names=items.values, n_baskets=len(first_lines), labels=labels)
    weights = None
    line_weights = typer.weights(roles.weight)
    if line_weights is not None:
        weights = line_weights[first_lines]
        _check_weights_agree(line_weights == weights[baskets], typer.cells, options)
    return BasketDataset(Table(columns, len(baskets)), lines, layout="order_lines", weights=weights)


def warn_of_single_items(n_baskets: int, items: pl.Series, notices: Notices) -> None:
    if n_baskets > 1:
        detail = "Every basket has one line, so there can be no rule. Check basket_column, and the items' separator."
        notices.add("single_item_baskets", detail, n_baskets, items, _separator_fixes(items))


def _with_more_texts(cells: Cells, texts: pl.Series, limits: ReadLimits) -> tuple[Cells, Array]:
    """Return the cells with a dictionary that also has these texts, and the code of each. `missing` plays no part."""
    n_old_texts = len(cells.dictionary.texts)
    dictionary = Dictionary(pl.concat([cells.dictionary.texts, texts]), ReadOptions(), limits)
    columns = [recode(codes, dictionary.codes[:n_old_texts]) for codes in cells.columns]
    return replace(cells, columns=columns, dictionary=dictionary), dictionary.codes[n_old_texts:]


def with_row_numbers(cells: Cells, limits: ReadLimits, first_number: int = 1) -> Cells:
    """Add a first column that numbers the records, so that each is a basket."""
    numbers = pl.int_range(first_number, first_number + cells.n_rows, eager=True).cast(pl.String)
    cells, codes = _with_more_texts(cells, numbers, limits)
    names = NameIndex([row_number_name(cells.names.names), *cells.names.names])
    return replace(cells, names=names, columns=[codes.copy(), *cells.columns], declared=[Declared(), *cells.declared])


def _fill_down(cells: Cells, roles: Roles, options: ReadOptions, notices: Notices) -> Cells:
    cells = drop_blank_baskets(fill_keys_down(cells, roles.keys), roles.keys, options, notices)
    fields = OrderFields(roles.keys, len(cells.columns))
    fields.add(cells)
    return fields.fill(cells, fields.choose(cells.names.names, roles.of_lines, roles.weight, notices))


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


def drop_blank_baskets(cells: Cells, key_positions: list[int], options: ReadOptions, notices: Notices) -> Cells:
    key_columns = [cells.columns[position] for position in key_positions]
    is_blank = np.any([codes < 0 for codes in key_columns], axis=0)
    fixes = []
    if is_blank.any() and not options.fill_down and are_on_first_lines_only(basket_keys(key_columns)):
        fixes.append(fix("Count a line that names no order as part of the order above it.", fill_down=True))
    return _drop_lines(cells, is_blank, notices, "blank_baskets", fixes)


def drop_returns(typer: ColumnTyper, quantity_position: int, notices: Notices) -> Cells:
    """Return the typer's cells without the lines whose quantity is zero or less."""
    quantities = typer.numbers(quantity_position, QUANTITY_REMEDY)
    purchases = _drop_lines(typer.cells, quantities <= 0, notices, "returns_left_out")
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


def count_labels(items: Column, labels: Column) -> pl.DataFrame:
    """Return the `count` of the lines that have each `item` and `label`."""
    lines = pl.DataFrame({"item": items.codes, "label": labels.codes}).filter(pl.col("label") >= 0)
    pairs = lines.group_by("item", "label").agg(count=pl.len().cast(pl.Int64))
    return pairs.with_columns(item=items.values.gather(pairs["item"]), label=labels.values.gather(pairs["label"]))
