"""One-hot tables that were read as ordinary ones, and their columns of ids and totals that were taken for products."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from core.data.basket_dataset import BasketDataset
from core.data.diagnosis import column_traits
from core.data.diagnosis.hints import names_a_total, role_of
from core.data.diagnosis.trials import Reading
from core.data.formats.sheets import Records
from core.data.notation import TRUE_WORDS
from core.data.table import Column, default_name
from core.errors import quote_list
from core.fixes import Fix, OptionValue
from core.kernels import Array
from core.model import MAX_EXAMPLES, Notice

_N_ROWS = 1000
_MIN_PRODUCTS = 3
_MANY_PRODUCTS = 15
_MAX_OTHER_COLUMNS = 4
_MIN_ID_DIGITS = 3
# The share of cells that are purchases. Amounts need more zeros than flags do, since any table may hold counts.
_MAX_DENSITY_OF_FLAGS = 0.8
_MAX_DENSITY_OF_AMOUNTS = 0.6
_MIN_SHARE_WITH_ID = 0.95  # of the baskets; an index has one zero, and a total has one for each empty basket

# A one-hot table keeps to one way of writing its flags. A table with several is an ordinary one.
_NO_VALUE = {"?", "-", "na", "nan"}
_VOCABULARIES = [{"true", "false"}, {"t", "f"}, {"yes", "no"}, {"y", "n"}, {"x"}]
_MAX_FLAG_SPELLINGS = 3


@dataclass
class _Roles:
    """The names of a one-hot table's columns, by what they hold."""

    products: list[str] = field(default_factory=list)
    ids: list[str] = field(default_factory=list)
    counts: list[str] = field(default_factory=list)  # how many equal baskets a row stands for
    others: list[str] = field(default_factory=list)  # row numbers, dates and totals

    def options(self) -> dict[str, OptionValue]:
        options: dict[str, OptionValue] = {"layout": "one_hot"}
        if self.ids:
            options["basket_column"] = self.ids[0]
        if self.counts:
            options["weight_column"] = self.counts[0]
        ignored = self.ids[1:] + self.counts[1:] + self.others
        if ignored:
            options["ignore_columns"] = ignored
        return options


def check_one_hot_table(reading: Reading) -> Notice | None:
    """Warn of a table in which each column says whether a basket holds one product."""
    source = reading.trials.source
    # An ARFF file lists each column's categories, so its author has chosen to have them as such.
    declares_values = isinstance(source, Records) and any(declared.values for declared in source.declared)
    if not reading.is_table_by_default or declares_values:
        return None
    columns = reading.dataset.table.columns
    roles = _find_roles(columns)
    if roles is None or any(role_of(name) == "class" for name in roles.products):
        return None
    products = set(roles.products)
    has_order_ids = any(role_of(name) == "order" for name in roles.ids)
    if not _are_purchases([column for column in columns if column.name in products], has_order_ids):
        return None
    return Notice(
        code="one_hot_as_table",
        detail="The columns look like products that a row has or lacks. As a table, what it lacks is an item too.",
        count=len(roles.products),
        examples=roles.products[:MAX_EXAMPLES],
        fixes=[Fix(label="Read each row as a basket of the columns that are marked.", options=roles.options())],
    )


def check_ids_among_products(reading: Reading) -> Notice | None:
    """Warn of a one-hot table's ids, row numbers and totals, which become products that every basket holds."""
    dataset = reading.dataset
    if not isinstance(dataset, BasketDataset) or dataset.layout != "one_hot":
        return None
    n_filled = np.count_nonzero(dataset.baskets.items.lengths)
    counts = np.bincount(dataset.lines.items, minlength=len(dataset.lines.names))
    is_ubiquitous = counts >= min(n_filled - 1, _MIN_SHARE_WITH_ID * n_filled)
    if not is_ubiquitous.any():
        return None
    table = reading.trials.probe(reading.options, "table")
    roles = None if table is None else _find_roles(table.table.columns)
    if roles is None:
        return None
    suspects = set(dataset.lines.names.filter(is_ubiquitous))
    ids = [name for name in roles.ids if name in suspects]
    counts_of_rows = [name for name in roles.counts if name in suspects]
    others = [name for name in roles.others if name in suspects]
    names = ids + counts_of_rows + others
    if not names:
        return None
    if reading.options.basket_column:
        mistaken = _Roles(counts=counts_of_rows, others=ids + others)
    else:
        mistaken = _Roles(ids=ids, counts=counts_of_rows, others=others)
    return Notice(
        code="ids_as_products",
        detail="Some columns look like ids, row numbers or totals, but were read as products.",
        count=len(names),
        examples=names,
        fixes=[Fix(label=f"Do not read {quote_list(names)} as products.", options=mistaken.options())],
    )


def _find_roles(columns: Sequence[Column]) -> _Roles | None:
    """Sort the columns by what they hold, or return None if one has no place in a one-hot table."""
    roles = _Roles()
    amounts: dict[str, Array] = {}
    for position, column in enumerate(columns):
        if _holds_ids(column, position):
            is_row_number = column.name == default_name(position)
            (roles.others if is_row_number else roles.ids).append(column.name)
        elif column_traits.holds_dates(column) or _is_named_total(column):
            roles.others.append(column.name)
        else:
            column_amounts = _first_amounts(column)
            if column_amounts is None:
                return None
            amounts[column.name] = column_amounts
        if len(roles.ids) + len(roles.others) > _MAX_OTHER_COLUMNS:
            return None
    if len(amounts) < _MIN_PRODUCTS:
        return None

    complete_names = {column.name for column in columns if role_of(column.name) == "count" and column.codes.min() >= 0}
    for name in list(amounts):
        if name in complete_names and amounts[name].min() > 0 and not _is_total(name, amounts):
            roles.counts.append(name)
            del amounts[name]
    largest = max(amounts, key=lambda name: amounts[name].sum(), default=None)
    if largest is not None and _is_total(largest, amounts):
        roles.others.append(largest)
        del amounts[largest]
    roles.products = list(amounts)
    return roles if len(roles.products) >= _MIN_PRODUCTS else None


def _holds_ids(column: Column, position: int) -> bool:
    role = role_of(column.name)
    if role in ("order", "customer", "id") and len(column.values) > _MAX_FLAG_SPELLINGS:
        return column.type == "nominal" or column_traits.holds_codes(column)
    if role is not None or not column_traits.is_unique(column) or len(column.values) <= _MAX_FLAG_SPELLINGS:
        return False
    if column.type == "nominal":
        return position == 0 or column_traits.holds_codes(column)
    is_long = len(column.values[0]) >= _MIN_ID_DIGITS
    return column_traits.holds_codes(column) and (is_long or column_traits.ascends(column))


def _is_named_total(column: Column) -> bool:
    """Whether the column is a total by its name. It may be of money, and so no sum of the others."""
    return column.numbers is not None and column.numbers.max(initial=0) > 1 and names_a_total(column.name)


def _first_amounts(column: Column) -> Array | None:
    """The amount in each of the first rows, or None if some value in the column is neither an amount nor a flag."""
    if column.numbers is not None:
        if not column_traits.holds_codes(column):
            return None
        amount_of_value = column.numbers
    else:
        if len(column.values) > _MAX_FLAG_SPELLINGS:
            return None
        words = [value.lower() for value in column.values]
        if not any(set(words) <= vocabulary | _NO_VALUE for vocabulary in _VOCABULARIES):
            return None
        amount_of_value = np.array([word in TRUE_WORDS for word in words], float)
    return np.append(amount_of_value, 0.0)[column.codes[:_N_ROWS]]  # the code -1 takes the last entry


def _is_total(name: str, amounts: dict[str, Array]) -> bool:
    """Whether this column adds up the others, or counts those that are not zero."""
    others = np.array([column for other, column in amounts.items() if other != name])
    if len(others) < _MIN_PRODUCTS or amounts[name].max() <= 1:
        return False
    return np.array_equal(amounts[name], others.sum(axis=0)) or np.array_equal(amounts[name], (others > 0).sum(axis=0))


def _are_purchases(columns: list[Column], has_order_ids: bool) -> bool:
    """Whether the columns are all written in one way, and mostly say that a product is absent."""
    words = {value.lower() for column in columns if column.numbers is None for value in column.values} - _NO_VALUE
    has_numbers = any(column.numbers is not None for column in columns)
    if words and (has_numbers or not any(words <= vocabulary for vocabulary in _VOCABULARIES)):
        return False
    amounts = np.array([_first_amounts(column) for column in columns])  # (n_columns, n_rows)
    is_purchase = amounts > 0
    if amounts.max() <= 1:
        return bool(0 < is_purchase.mean() <= _MAX_DENSITY_OF_FLAGS)
    # A column with no zero, such as an age, is no product. A number of children beside some flags is none either.
    is_ever_absent = ~is_purchase.all(axis=1)
    has_amounts = amounts.max(axis=1) > 1
    are_alike = has_order_ids or has_amounts.mean() >= 1 / 2 or len(columns) >= _MANY_PRODUCTS
    return bool(is_ever_absent.all() and are_alike and is_purchase.mean() <= _MAX_DENSITY_OF_AMOUNTS)
