"""Cells that hold a whole basket, such as "tea, jam" or ['tea', 'jam']."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from core.data.basket_dataset import BasketDataset
from core.data.diagnosis import column_traits
from core.data.diagnosis.examples import as_examples
from core.data.diagnosis.hints import names_a_list, role_of
from core.data.diagnosis.item_places import recurring_values_wander, share_first_and_later
from core.data.diagnosis.trials import Reading
from core.data.table import Column, default_name, even_sample
from core.errors import quote
from core.fixes import Fix, OptionValue, fix
from core.model import Notice

_N_SAMPLED_CELLS = 300
_MAX_SEARCHED_COLUMNS = 60
_MAX_EXAMPLES = 3

_SEPARATORS = ["|", ";", ",", "\t", "\n"]
# These are common in ordinary text, so they count only in a table that has little else.
_WEAK_SEPARATORS = [" / ", " + ", "/", "+", " "]
_MAX_COLUMNS_FOR_WEAK_SEPARATORS = 3
_SEPARATOR_NAMES = {"\t": "tab", " ": "space"}
_BRACKETS = ("[]", "{}", "()")

_MIN_SHARE_OF_LISTS = 0.2  # of the distinct cells
# An item stands first in one list and later in another, while a surname or a street stays in its place.
_MIN_SHARE_OF_MOVING_ITEMS = 0.15
_MIN_SHARE_OF_MOVING_WORDS = 0.5
_MIN_LONGEST_LIST_OF_WORDS = 3
_MIN_USES_OF_WORD = 2
_MAX_WORDS_IN_ITEM = 16
_MIN_LENGTHS_IF_NAMED = 3
_MIN_ID_DIGITS = 3


def check_lists_in_table(reading: Reading) -> Notice | None:
    """Warn of a table's column, or of the items of order lines, in which each cell is a list."""
    options = reading.options
    columns = reading.dataset.table.columns
    if reading.dataset.layout == "order_lines" and options.item_column and not options.item_separator:
        return _check_item_column(reading.dataset.table.column(options.item_column, "item_column"))
    if not reading.is_table_by_default:
        return None
    positions = [position for position, column in enumerate(columns) if column.type == "nominal"]
    positions.sort(key=lambda position: role_of(columns[position].name) != "item")
    for position in positions[:_MAX_SEARCHED_COLUMNS]:
        column = columns[position]
        cells = column_traits.sample_of_values(column, _N_SAMPLED_CELLS)
        separator = _find_separator(cells, allow_weak=_has_little_else(columns, column))
        if separator is None and names_a_list(column.name) and _has_little_else(columns, column):
            separator = _separator_of_varying_lengths(cells)
        if separator is not None and not column_traits.holds_dates(column):
            detail = f"The cells of column {quote(column.name)} look like lists, but each was read as one value."
            return _warning(detail, cells, separator, _fixes_for_table(reading, position, separator, cells))
    return None


def check_lists_in_baskets(reading: Reading) -> Notice | None:
    """Warn of baskets whose items are lists, or are the pieces of a printed list with its brackets and quotes."""
    dataset = reading.dataset
    if not isinstance(dataset, BasketDataset) or dataset.layout != "baskets" or reading.options.item_separator:
        return None
    grid = reading.grid
    rows = [row.cells for row in reading.trials.head]
    if grid is not None and grid.delimiter and any(len(cells) > 1 for cells in rows):
        lines = [grid.delimiter.join(cells) for cells in rows]
        if _are_printed_lists(lines):
            detail = "Each line is a printed list, so items were read with its brackets and quotation marks."
            label = "Read each line as a list of items."
            separator = _as_option(grid.delimiter)
            return _warning(detail, lines, grid.delimiter, [fix(label, layout="baskets", item_separator=separator)])
    if len(dataset.lines.items) > dataset.n_records:
        return None
    items = even_sample(dataset.lines.names, _N_SAMPLED_CELLS).to_list()
    found = _find_separator(items, allow_weak=True)
    if found is None:
        return None
    detail = "Each basket has one item, and the items look like lists."
    split = fix(_split_label(found), layout="baskets", item_separator=_as_option(found))
    return _warning(detail, items, found, [split])


def _has_little_else(columns: Sequence[Column], lists: Column) -> bool:
    """Whether a table could be just lists with their ids, or with their counts. Order lines repeat ids and items."""
    if len(columns) > _MAX_COLUMNS_FOR_WEAK_SEPARATORS:
        return False
    others = [column for column in columns if column is not lists]
    return not others or any(map(column_traits.is_unique, columns))


def _check_item_column(items: Column) -> Notice | None:
    cells = column_traits.sample_of_values(items, _N_SAMPLED_CELLS)
    separator = _find_separator(cells, allow_weak=False)
    if separator is None:
        return None
    detail = f"The cells of column {quote(items.name)} look like lists, but each was read as one item."
    split = fix(_split_label(separator), item_separator=_as_option(separator))
    return _warning(detail, cells, separator, [split])


def _as_option(separator: str) -> str:
    """The separator as a user would give it. White space goes by its name."""
    return _SEPARATOR_NAMES.get(separator, separator)


def _split_label(separator: str) -> str:
    return f"Split the items at {quote(separator)}."


def _warning(detail: str, cells: list[str], separator: str, fixes: list[Fix]) -> Notice:
    lists = [cell for cell in cells if separator in cell] or cells
    return Notice(code="lists_in_cells", detail=detail, examples=as_examples(lists, _MAX_EXAMPLES), fixes=fixes)


def _are_printed_lists(cells: list[str]) -> bool:
    """Whether all cells, but for a header, are in brackets. Pairs of numbers are coordinates or intervals."""
    in_brackets = [cell for cell in cells if cell[0] + cell[-1] in _BRACKETS and "':" not in cell and '":' not in cell]
    if len(in_brackets) < max(2, len(cells) - 1):
        return False
    lengths = {sum(map(cell.count, _SEPARATORS)) + 1 for cell in in_brackets}
    has_quotes = any(cell[1] in "'\"" for cell in in_brackets)
    return has_quotes or len(lengths) > 1


def _find_separator(cells: list[str], allow_weak: bool) -> str | None:
    """The separator that makes lists of items out of these distinct cells, if there is one."""
    if _are_printed_lists(cells):
        return ","
    all_text = "".join(cells)
    separators = _SEPARATORS + _WEAK_SEPARATORS if allow_weak else _SEPARATORS
    for separator in separators:
        if separator in all_text and _are_lists(cells, separator):
            return separator
    return None


def _separator_of_varying_lengths(cells: list[str]) -> str | None:
    """The first separator that some cells hold more often than others, which is enough in a column named as lists."""
    for separator in _SEPARATORS:
        if len({cell.count(separator) for cell in cells}) >= _MIN_LENGTHS_IF_NAMED:
            return separator
    return None


def _split(cell: str, separator: str) -> list[str]:
    return [item.strip() for item in cell.split(separator) if item.strip()]


def _are_lists(cells: list[str], separator: str) -> bool:
    with_separator = [cell for cell in cells if separator in cell]
    if len(with_separator) < _MIN_SHARE_OF_LISTS * len(cells):
        return False
    if len(with_separator) == 1:
        return separator in _SEPARATORS and set(_split(with_separator[0], separator)) <= set(cells)
    lists = [items for cell in cells if (items := _split(cell, separator))]
    counts = Counter(item for items in lists for item in items)
    if not counts or max(item.count(" ") for item in counts) >= _MAX_WORDS_IN_ITEM:
        return False
    share_moving = share_first_and_later(lists)
    lengths_vary = len({len(items) for items in lists}) > 1
    # Words wander in any prose, so among spaces only codes count.
    could_be_prose = separator == " " and not all(map(column_traits.is_code, counts))
    if lengths_vary and not could_be_prose and recurring_values_wander(lists):
        return True
    if separator in _WEAK_SEPARATORS:
        # The words of names such as "whole milk" seldom come in threes, and few of them recur.
        are_long = max(map(len, lists)) >= _MIN_LONGEST_LIST_OF_WORDS
        words_recur = counts.total() >= _MIN_USES_OF_WORD * len(counts)
        return lengths_vary and are_long and words_recur and share_moving >= _MIN_SHARE_OF_MOVING_WORDS
    return share_moving >= (_MIN_SHARE_OF_MOVING_ITEMS if lengths_vary else _MIN_SHARE_OF_MOVING_WORDS)


def _fixes_for_table(reading: Reading, position: int, separator: str, cells: list[str]) -> list[Fix]:
    columns = reading.dataset.table.columns
    lists = columns[position]
    options: dict[str, OptionValue] = {"item_separator": _as_option(separator)}
    names = [column.name for column in columns]
    if reading.grid is not None and _name_is_list(lists.name, separator, cells):
        options["header_rows"] = 0
        names = [default_name(i) for i in range(len(columns))]
    options["item_column"] = names[position]
    label = f"Read each row as a basket of the items in {quote(names[position])}"

    id_position = _find_order_ids(columns, lists)
    if id_position is not None:
        options["basket_column"] = names[id_position]
    unweighted = Fix(label=f"{label}.", options=options)
    count_position = _find_counts(columns, lists, separator)
    if count_position is None or id_position is not None:
        return [unweighted]
    weighted = Fix(
        label=f"{label}, which occurs as often as {quote(names[count_position])} says.",
        options=options | {"weight_column": names[count_position]},
    )
    is_named_as_count = role_of(columns[count_position].name) == "count"
    return [weighted] if is_named_as_count else [weighted, unweighted]


def _name_is_list(name: str, separator: str, cells: list[str]) -> bool:
    """Whether the column's name is itself a list of the items below it, as in a file with no header."""
    items = {item for cell in cells for item in _split(cell, separator)}
    is_printed = name[0] + name[-1] in _BRACKETS
    return is_printed or not items.isdisjoint(_split(name, separator))


def _find_order_ids(columns: Sequence[Column], lists: Column) -> int | None:
    for position, column in enumerate(columns):
        if column is lists or role_of(column.name) != "order":
            continue
        if column_traits.holds_codes(column) and column.codes.min() >= 0:
            return position
    return None


def _find_counts(columns: Sequence[Column], lists: Column, separator: str) -> int | None:
    """The column that says how often each basket occurs. Only a table that lists each basket once has one."""
    for position, column in enumerate(columns):
        if not column_traits.holds_codes(column) or column.numbers is None or column.codes.min() < 0:
            continue
        role = role_of(column.name)
        could_be_counts = role in (None, "quantity") and len(columns) == 2 and column_traits.is_unique(lists)
        if role != "count" and (not could_be_counts or _are_ids(column)):
            continue
        lengths = [len(_split(cell, separator)) for cell in column_traits.first_texts(lists, _N_SAMPLED_CELLS)]
        if not np.array_equal(column.floats()[: len(lengths)], lengths):
            return position
    return None


def _are_ids(column: Column) -> bool:
    """Whether whole numbers rise from row to row, or are all different and of one length."""
    lengths = {len(column.values[0]), len(column.values[-1])}
    has_one_length = len(lengths) == 1 and min(lengths) >= _MIN_ID_DIGITS
    return column_traits.is_unique(column) and (column_traits.ascends(column) or has_one_length)
