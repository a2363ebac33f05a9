"""Order lines that were read as a table, and values that stand only on an order's first line.

Order lines have a key whose rows name different items, and the items recur from basket to basket. Each other column
describes the basket or the item, apart from a few such as the quantity. In an ordinary table that happens to have a
repeated id, the other columns vary freely.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from core.data.basket_dataset import BasketDataset
from core.data.diagnosis import column_traits
from core.data.diagnosis.basket_keys import candidate_keys
from core.data.diagnosis.grouping import Grouping, determines, n_distinct
from core.data.diagnosis.hints import role_of
from core.data.diagnosis.trials import Reading
from core.data.table import Column, default_name
from core.errors import quote, quote_list
from core.fixes import Fix, OptionValue, fix
from core.model import MAX_EXAMPLES, Notice

_MAX_COLUMNS = 120
_N_FIRST_LINES = 2000
_MAX_SHARE_MISSING = 0.25
_MAX_SHARE_OF_REPEATS = 0.15
_MAX_SHARE_OF_REPEATS_IF_NAMED = 0.4
_MIN_BASKETS = 3
_MANY_BASKETS = 30
_MIN_SCATTERED_BASKETS = 5
_MAX_SHARE_OF_NEW_ITEMS = 0.75
_FEW_LINES = 30  # in so few, the codes of the products may count up by chance
_MIN_MEAN_SIZE = 1.3
_MAX_DENSITY = 0.8  # a panel, such as each country in each year, fills its whole grid
_MIN_SHARE_OF_PURCHASES = 0.8
_MAX_COMMONEST_QUANTITY = 2
_MIN_SHARE_OF_CODES = 0.5


@dataclass(frozen=True)
class _Allowance:
    """How many columns may describe neither the basket nor the item."""

    n_text: int
    n_numeric: int


# By the weight of the other evidence: one each for the key's name, the item's name, and rows that stand together.
_ALLOWANCES = [_Allowance(0, 1), _Allowance(0, 3), _Allowance(3, 8), _Allowance(_MAX_COLUMNS, _MAX_COLUMNS)]


def check_order_lines(reading: Reading) -> Notice | None:
    """Warn of a table that has a row for each item of each basket."""
    columns = reading.dataset.table.columns
    if not reading.is_table_by_default or not 2 <= len(columns) <= _MAX_COLUMNS:
        return None
    for grouping in candidate_keys(columns):
        items = _find_items(grouping, columns)
        if items is not None and _are_order_lines(grouping, items, columns):
            key_names = [column.name for column in grouping.key]
            return Notice(
                code="order_lines_as_table",
                detail=(
                    f"The rows look like order lines: those with the same {quote_list(key_names)} have different "
                    f"values of {quote(items.name)}. As a table each row stands alone, so no rule will link two items."
                ),
                fixes=[_fix(reading, grouping, items)],
            )
    return None


def check_first_line_values(reading: Reading) -> Notice | None:
    """Warn of order lines with columns that are filled only on each basket's first line."""
    dataset = reading.dataset
    options = reading.options
    if not isinstance(dataset, BasketDataset) or dataset.layout != "order_lines":
        return None
    if options.fill_down or not options.basket_column:
        return None
    with_blanks = [column for column in dataset.table.columns if column.codes[:_N_FIRST_LINES].min() < 0]
    if not with_blanks:
        return None
    baskets = dataset.lines.baskets[:_N_FIRST_LINES]
    grouping = Grouping([], np.arange(len(baskets)), baskets, dataset.n_records)
    names = [column.name for column in with_blanks if grouping.is_on_first_lines_only(column)]
    if not names:
        return None
    return Notice(
        code="first_line_values",
        detail="Some columns are filled only on a basket's first line, so `where` on them would keep only that line.",
        count=len(names),
        examples=names[:MAX_EXAMPLES],
        fixes=[fix("Let the values on a basket's first line hold for all of its lines.", fill_down=True)],
    )


def _find_items(grouping: Grouping, columns: Sequence[Column]) -> Column | None:
    """The likeliest column of items: one that is named so, or else one of text, with the most different values."""
    candidates = [column for column in columns if _could_be_items(grouping, column)]
    return max(candidates, key=_likelihood_as_items, default=None)


def _likelihood_as_items(column: Column) -> tuple[bool, bool, bool, int]:
    recurs = not column_traits.is_unique(column)
    return recurs, role_of(column.name) == "item", column.type == "nominal", len(column.values)


def _could_be_items(grouping: Grouping, column: Column) -> bool:
    role = role_of(column.name)
    if column in grouping.key or len(column.values) < 2 or role not in ("item", "id", None):
        return False
    if column_traits.holds_dates(column) or (column.type != "nominal" and not column_traits.holds_codes(column)):
        return False
    if role != "item" and column_traits.is_unique(column):
        return False
    if (grouping.codes(column) < 0).mean() > _MAX_SHARE_MISSING:
        return False
    max_repeats = _MAX_SHARE_OF_REPEATS_IF_NAMED if role == "item" else _MAX_SHARE_OF_REPEATS
    if grouping.share_of_repeats(column) > max_repeats or grouping.is_constant(column):
        return False
    return not grouping.numbers_the_lines(column) or (role == "item" and len(grouping.rows) < _FEW_LINES)


def _are_order_lines(grouping: Grouping, items: Column, columns: Sequence[Column]) -> bool:
    key = grouping.key[0]
    key_is_named = role_of(key.name) in ("order", "customer")
    items_are_named = role_of(items.name) == "item"
    if not (key_is_named and items_are_named):
        density = grouping.mean_size / n_distinct(grouping.codes(items))
        if grouping.n_groups < _MIN_BASKETS or grouping.mean_size < _MIN_MEAN_SIZE or density > _MAX_DENSITY:
            return False
    # Words such as a city's name repeat in any table, and so do whole numbers such as an age.
    key_is_id = key_is_named or column_traits.holds_codes(key)
    has_id_runs = grouping.is_contiguous and (len(columns) == 2 or grouping.n_groups >= _MANY_BASKETS)
    if not key_is_id and not items_are_named and not has_id_runs:
        return False

    weight = key_is_named + items_are_named + grouping.is_contiguous
    if not items_are_named and items.type != "nominal" and len(grouping.key) == 1:
        weight -= 1
    if weight < 0 or (not key_is_named and not items_are_named and _may_be_chance(grouping, items, len(columns))):
        return False
    # A customer has orders, calls and visits, so that name does not make a table of them order lines.
    if not items_are_named and role_of(key.name) != "order":
        weight = min(weight, 1)
    free = [column for column in columns if _varies_freely(column, grouping, items)]
    n_text = sum(column.type != "numeric" for column in free)
    allowance = _ALLOWANCES[weight]
    return n_text <= allowance.n_text and len(free) - n_text <= allowance.n_numeric


def _may_be_chance(grouping: Grouping, items: Column, n_columns: int) -> bool:
    """Whether there is too little to go by: a few scattered groups, or items that hardly recur.

    Every column seems to describe an item that occurs once, such as a person's name in a table of households.
    """
    is_scattered = not grouping.is_contiguous and len(grouping.key) == 1
    if is_scattered and grouping.n_groups < _MIN_SCATTERED_BASKETS:
        return True
    return n_columns > 2 and len(items.values) > _MAX_SHARE_OF_NEW_ITEMS * len(items.codes)


def _varies_freely(column: Column, grouping: Grouping, items: Column) -> bool:
    if column is items or column in grouping.key or role_of(column.name) == "quantity":
        return False
    if column_traits.is_unique(column) and column_traits.holds_codes(column):
        return False  # the id of the line
    return not grouping.is_constant(column) and not determines(grouping.codes(items), grouping.codes(column))


def _items_and_labels(grouping: Grouping, items: Column, columns: Sequence[Column]) -> tuple[Column, Column | None]:
    """If one column has the products' codes and another has their descriptions, return them in that order."""
    for column in columns:
        if column is items or column in grouping.key or role_of(column.name) not in ("item", "id", None):
            continue
        codes = grouping.codes(column)
        item_codes = grouping.codes(items)
        if (codes < 0).mean() > _MAX_SHARE_MISSING or not (
            determines(codes, item_codes) and determines(item_codes, codes)
        ):
            continue
        if n_distinct(item_codes) == len(item_codes) and role_of(column.name) != "item":
            continue  # no item recurs in the sample, so the match may be chance
        if _is_description(column) and not _is_description(items):
            return items, column
        # Lines with no code would be left out, while their descriptions serve as items.
        has_code_for_each = (codes >= 0).sum() >= (item_codes >= 0).sum()
        is_named_or_text = role_of(column.name) is not None or column.type == "nominal"
        if _is_description(items) and not _is_description(column) and has_code_for_each and is_named_or_text:
            return column, items
    return items, None


def _is_description(column: Column) -> bool:
    if column.type != "nominal":
        return False
    values = column_traits.sample_of_values(column)
    return sum(map(column_traits.is_code, values)) < _MIN_SHARE_OF_CODES * len(values)


def _find_quantities(grouping: Grouping, columns: Sequence[Column]) -> Column | None:
    """The column that is named as the quantity, or else one of whole numbers that are mostly 1 or 2.

    Lines with a quantity of zero or less are left out, so a column with many of those is never chosen.
    """
    numeric = [column for column in columns if column.type == "numeric" and column not in grouping.key]
    numeric.sort(key=lambda column: role_of(column.name) != "quantity")
    for column in numeric:
        assert column.numbers is not None
        codes = grouping.codes(column)
        amounts = column.numbers[codes[codes >= 0]]
        if not len(amounts) or (amounts > 0).mean() < _MIN_SHARE_OF_PURCHASES:
            continue
        role = role_of(column.name)
        if role == "quantity":
            return column
        if role not in (None, "count") or not column_traits.holds_whole_numbers(column) or 0 in column.numbers:
            continue
        commonest = column.numbers[np.bincount(codes[codes >= 0]).argmax()]
        varies = not grouping.is_constant(column) and not grouping.numbers_the_lines(column)
        if varies and 0 < commonest <= _MAX_COMMONEST_QUANTITY:
            return column
    return None


def _fix(reading: Reading, grouping: Grouping, items: Column) -> Fix:
    columns = reading.dataset.table.columns
    options: dict[str, OptionValue] = {}
    name_of = {column: column.name for column in columns}
    has_no_header = column_traits.name_is_data(grouping.key[0]) or items.name in items.values
    if has_no_header and reading.grid is not None and reading.options.header_rows is None:
        options["header_rows"] = 0
        name_of = {column: default_name(position) for position, column in enumerate(columns)}

    items, labels = _items_and_labels(grouping, items, columns)
    key_names = [name_of[column] for column in columns if column in grouping.key]
    options["basket_column"] = key_names if len(key_names) > 1 else key_names[0]
    options["item_column"] = name_of[items]
    if labels is not None:
        options["label_column"] = name_of[labels]
    quantities = _find_quantities(grouping, [column for column in columns if column is not items])
    if quantities is not None:
        options["quantity_column"] = name_of[quantities]
    lacks_ids = grouping.codes(grouping.key[0]).min() < 0
    if lacks_ids or any(grouping.is_on_first_lines_only(column) for column in columns):
        options["fill_down"] = True
    label = f"Read the rows as order lines, with a basket of {quote(name_of[items])} for each {quote_list(key_names)}."
    return Fix(label=label, options=options)
