"""The layout `one_hot`: a row for each basket and a column for each item. An amount above zero is a purchase."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from core.data.basket_dataset import BasketDataset, Lines
from core.data.dataset import Dataset
from core.data.formats.sheets import SparseColumns, SparseRecords, all_ignored_error
from core.data.notation import FALSE_WORDS, TRUE_WORDS
from core.data.options import ReadLimits, ReadOptions
from core.data.ragged import Ragged
from core.data.reading.cells import Cells, distinct_names, encode_columns
from core.data.reading.columns import ColumnTyper
from core.data.table import NameIndex, Table, normalise_text
from core.errors import InvalidInput, quote, quote_list
from core.fixes import Fix, fix
from core.kernels import Array
from core.model import Notices

_AMOUNT_OF_WORD = dict.fromkeys(TRUE_WORDS, 1.0) | dict.fromkeys(FALSE_WORDS, 0.0)
_REMEDY = "A one-hot table holds numbers, or true and false. Name a column of ids in basket_column."


def read_one_hot(cells: Cells, options: ReadOptions, notices: Notices) -> Dataset:
    """Read a one-hot table of which every cell is given."""
    basket_positions, weight_position = find_ids_and_weights(cells, options)
    typer = ColumnTyper(cells, options, notices)
    item_names = []
    entries = []
    for position, amounts in item_amounts(typer, [*basket_positions, weight_position]):
        rows = np.flatnonzero(np.abs(amounts) > 0)  # neither zero nor NaN
        item_names.append(cells.names.names[position])
        entries.append((rows, amounts[rows]))
    lines = _purchases(item_names, SparseColumns.of_entries(entries, cells.n_rows), notices)
    return _with_ids_and_weights(lines, typer, basket_positions, weight_position)


def find_ids_and_weights(cells: Cells, options: ReadOptions) -> tuple[list[int], int | None]:
    """The positions of the columns that are no items: those of the baskets' ids, and that of their weights."""
    basket_positions = [cells.names.find(name, "basket_column") for name in options.basket_columns]
    return basket_positions, cells.find(options.weight_column, "weight_column")


def item_amounts(typer: ColumnTyper, other_positions: Sequence[int | None]) -> Iterator[tuple[int, Array]]:
    """Yield the position of each item's column, and its amount in each row."""
    item_positions = _item_positions(typer.cells.names.names, other_positions)
    for position in item_positions:
        try:
            amounts = typer.numbers(position, _REMEDY, _AMOUNT_OF_WORD)
        except InvalidInput as error:
            if error.code == "not_a_number":
                error.fixes += _ignore_text_columns(typer, item_positions)
            raise
        yield position, amounts


def _ignore_text_columns(typer: ColumnTyper, item_positions: list[int]) -> list[Fix]:
    """Offer to leave out all the columns that hold words, if most columns are left."""
    text_positions = [position for position in item_positions if typer.other_words(position, _AMOUNT_OF_WORD)]
    if len(text_positions) > len(item_positions) / 2:
        return []
    names = [typer.cells.names.names[position] for position in sorted(text_positions)]
    return [fix(f"Leave out the columns that hold text: {quote_list(names)}.", ignore_columns=names)]


def read_sparse_one_hot(records: SparseRecords, options: ReadOptions, limits: ReadLimits, notices: Notices) -> Dataset:
    """Read a one-hot table from its entries other than zero, without ever making it dense."""
    names = distinct_names([normalise_text(name) for name in records.names], notices)
    # These two options change no amount, but a misspelt name is refused as it is for a file.
    index = NameIndex(names)
    index.find_all(options.categorical, "categorical")
    index.find_all(options.numeric, "numeric")

    item_positions = _item_positions(names, [*records.other_positions, *records.ignored_positions])
    if records.ignored_positions and not item_positions:
        raise all_ignored_error()
    offsets, rows, amounts, n_rows = records.entries
    entry_ids = Ragged.from_lengths(np.diff(offsets), np.arange(len(rows))).take(np.array(item_positions))
    entries = SparseColumns(entry_ids.offsets, rows[entry_ids.values], amounts[entry_ids.values], n_rows)
    item_names = [names[position] for position in item_positions]
    is_infinite = np.isinf(entries.amounts)
    if is_infinite.any():
        name = item_names[entry_ids.row_ids[np.argmax(is_infinite)]]
        raise InvalidInput("not_a_number", f"Column {quote(name)} holds an infinite amount. {_REMEDY}")
    lines = _purchases(item_names, entries, notices)

    others = records.others
    dictionary, columns = encode_columns(others, options, limits, notices)
    other_names = NameIndex(names[position] for position in records.other_positions)
    row_numbers = np.arange(n_rows) + others.first_row
    cells = Cells(other_names, columns, dictionary, row_numbers, others, list(others.declared))
    typer = ColumnTyper(cells, options.model_copy(update={"categorical": [], "numeric": []}), notices)
    basket_positions, weight_position = find_ids_and_weights(cells, options)
    return _with_ids_and_weights(lines, typer, basket_positions, weight_position)


def _item_positions(names: list[str], other_positions: Sequence[int | None]) -> list[int]:
    """The positions of the items' columns, in the order of their names."""
    positions = [position for position in range(len(names)) if position not in other_positions]
    return sorted(positions, key=lambda position: names[position])


def _purchases(item_names: list[str], entries: SparseColumns, notices: Notices) -> Lines:
    """A line for each amount above zero."""
    items = np.repeat(np.arange(len(item_names), dtype=np.int32), np.diff(entries.offsets))
    negative_items = items[entries.amounts < 0]
    notices.add(
        "negative_amounts",
        "Amounts below zero are no purchase, and were left out.",
        len(negative_items),
        (item_names[item] for item in np.unique(negative_items)),
    )
    is_purchase = entries.amounts > 0
    return Lines(
        baskets=entries.rows[is_purchase].astype(np.int32),
        items=items[is_purchase],
        names=pl.Series(item_names, dtype=pl.String),
        n_baskets=entries.n_rows,
    )


def _with_ids_and_weights(
    lines: Lines, typer: ColumnTyper, basket_positions: list[int], weight_position: int | None
) -> Dataset:
    cells = typer.cells
    line_columns = []
    for basket_position in basket_positions:
        ids = cells.dictionary.nominal(cells.names.names[basket_position], cells.columns[basket_position])
        line_columns.append(ids.take(lines.baskets))
    table = Table(line_columns, len(lines.items))
    return BasketDataset(table, lines, layout="one_hot", weights=typer.weights(weight_position))
