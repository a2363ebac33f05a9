"""Records that hold lists, such as orders with their line items. Each entry of one list becomes an order line."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from core.data.formats.sheets import Records, row_number_name
from core.data.options import ReadLimits, ReadOptions
from core.data.table import listed_name_keys, name_key
from core.errors import InvalidInput, quote, quote_list
from core.fixes import Fix, fix
from core.kernels import Array
from core.model import Notices

# Names are compared in lower case, and by their letters alone.
_LIST_OF_ITEMS = re.compile(
    r"(order|line|cart|basket|purchased)*(items?|products?|lines|articles|positions|skus|details)?"
)
_ITEM_FIELDS = [  # the likeliest first
    *("product", "item", "article", "productname", "itemname", "producttitle", "itemtitle", "title", "name"),
    *("sku", "productid", "itemid", "productcode", "itemcode", "stockcode", "variantid", "asin", "ean", "upc"),
    *("gtin", "barcode", "code", "description", "id"),
]
_AMOUNT_FIELD = re.compile(r"quantity|qty|price|amount|total|count$|cost|tax|rate$|weight")
_MAX_FIXES = 4


class ListField(NamedTuple):
    """A field that holds a list in each record."""

    name: str
    # int64, (n_records,). An empty or missing list has one blank entry, so that its record is reported when it is left
    # out.
    lengths: Array
    # The entries of all the lists, end to end, as text. Plain values give one column that is named as the field is,
    # and objects give a column outer.inner for each of their fields. There is none if the entries cannot be read.
    columns: list[pl.Series]
    nested_names: Sequence[str] = ()  # the fields of its objects that are lists again, and are left out
    is_mixed: bool = False  # whether the entries cannot be read because they are of several kinds


Field = pl.Series | ListField


class ColumnSummary(NamedTuple):
    """What is needed of a column of a list, to tell whether it names the items."""

    name: str
    n_filled: int
    values: pl.Series  # all of them, or the first ones of a large file


class ListSummary(NamedTuple):
    """What is needed of a `ListField`, to tell whether it holds the items."""

    name: str
    n_entries: int
    columns: list[ColumnSummary]
    nested_names: Sequence[str]
    is_mixed: bool


class LinesChoice(NamedTuple):
    position: int  # of the field whose entries are the lines
    basket_name: str  # of the added column that numbers the records
    item_name: str


def records_of(fields: Sequence[Field], options: ReadOptions, limits: ReadLimits, notices: Notices) -> Records:
    """Join named columns of text. If there are lists, each record is a basket, with a row for each entry of one."""
    fields = without_ignored_lists(fields, options)
    choice = choose_lines(list(map(summarise, fields)), options, notices)
    return replace(records_with_lines(fields, choice, limits), notices=notices)


def without_ignored_lists(fields: Sequence[Field], options: ReadOptions) -> list[Field]:
    ignored_keys = listed_name_keys(options.ignore_columns)
    return [_emptied(field) if name_key(field.name) in ignored_keys else field for field in fields]


def summarise(field: Field) -> str | ListSummary:
    """Of a plain column, only the name is needed."""
    if isinstance(field, pl.Series):
        return field.name
    columns = [ColumnSummary(column.name, int((column != "").sum()), column) for column in field.columns]
    return ListSummary(field.name, int(field.lengths.sum()), columns, field.nested_names, field.is_mixed)


def choose_lines(fields: Sequence[str | ListSummary], options: ReadOptions, notices: Notices) -> LinesChoice | None:
    """Choose the list whose entries are the lines, or return None if the records themselves are the rows."""
    lists = [field for field in fields if isinstance(field, ListSummary) and _has_entries(field)]
    plain_names = [field for field in fields if isinstance(field, str)]
    candidates = sorted((field for field in lists if field.columns), key=_rank_of_list)
    chosen = _choose_list(candidates, plain_names, options)
    if chosen is None:
        if lists and not plain_names:
            names = quote_list(field.name for field in lists)
            raise InvalidInput("too_deep", f"The lists in {names} hold neither plain items nor objects alone.")
        _warn_of_other_lists([field.name for field in lists], notices, fixes=[])
        return None

    basket_name = row_number_name([*plain_names, *(column.name for column in chosen.columns)])
    item_names = _likely_item_columns(chosen)
    list_fixes = []
    if not options.item_column:
        _warn_of_other_item_columns(item_names, basket_name, notices)
        rivals = [field for field in candidates[1:] if _is_named_for_items(field) == _is_named_for_items(chosen)]
        list_fixes = [_item_fix(_likely_item_columns(field)[0], basket_name) for field in rivals[:_MAX_FIXES]]
    other_names = [field.name for field in lists if field is not chosen]
    _warn_of_other_lists([*other_names, *chosen.nested_names], notices, list_fixes)
    position = next(position for position, field in enumerate(fields) if field is chosen)
    return LinesChoice(position, basket_name, item_names[0])


def records_with_lines(
    fields: Sequence[Field], choice: LinesChoice | None, limits: ReadLimits, first_record: int = 1
) -> Records:
    """The plain fields, with a row for each entry of the chosen list if there is one."""
    plain_columns = [field for field in fields if isinstance(field, pl.Series)]
    if choice is None:
        return _records(plain_columns)
    chosen = fields[choice.position]
    assert isinstance(chosen, ListField)
    record_of_line = np.repeat(np.arange(len(chosen.lengths)), chosen.lengths)
    limits.check_columns(len(plain_columns) + len(chosen.columns))
    limits.check_cells(len(record_of_line), len(plain_columns) + len(chosen.columns))
    columns = [pl.Series(choice.basket_name, record_of_line + first_record).cast(pl.String)]
    for field in fields:
        if field is chosen:
            columns.extend(chosen.columns)
        elif isinstance(field, pl.Series):
            columns.append(field.gather(record_of_line))
    return _records(columns, lines=(choice.basket_name, choice.item_name))


def _records(columns: list[pl.Series], lines: tuple[str, str] | None = None) -> Records:
    frame = pl.DataFrame({str(position): column for position, column in enumerate(columns)})
    return Records([column.name for column in columns], frame, decimal=".", lines=lines)


def null_texts(name: str, length: int) -> pl.Series:
    """A column of text in which every value is missing."""
    return pl.Series(name, dtype=pl.String).extend_constant(None, length)


def _emptied(field: Field) -> pl.Series:
    """A list that the user ignores, as an empty column. `ignore_columns` must still find its name."""
    if isinstance(field, pl.Series):
        return field
    return null_texts(field.name, len(field.lengths))


def _has_entries(field: ListSummary) -> bool:
    return not field.columns or any(column.n_filled for column in field.columns)


def _letters(name: str) -> str:
    return re.sub("[^a-z]", "", name.lower())


def _is_named_for_items(field: ListSummary) -> bool:
    words = filter(None, map(_letters, field.name.split(".")))
    return any(_LIST_OF_ITEMS.fullmatch(word) for word in words)


def _rank_of_list(field: ListSummary) -> tuple[bool, int]:
    """Lists with a name such as line_items sort first, and then those with more entries."""
    return not _is_named_for_items(field), -field.n_entries


def _choose_list(candidates: list[ListSummary], plain_names: list[str], options: ReadOptions) -> ListSummary | None:
    """Return the list whose entries are the lines, or None if the records themselves are the rows."""
    named_keys = [name_key(name) for name in (options.item_column, *options.basket_columns) if name]
    for key in named_keys:
        for field in candidates:
            if any(name_key(column.name) == key for column in field.columns):
                return field
    if options.item_column and any(name_key(name) == named_keys[0] for name in plain_names):
        return None
    return candidates[0] if candidates else None


def _likely_item_columns(field: ListSummary) -> list[str]:
    """The names of the columns that may name the item, the likeliest first. There is at least one."""
    filled = [column for column in field.columns if column.n_filled] or field.columns
    ranks = {column.name: _rank_of_name(column.name.removeprefix(f"{field.name}.")) for column in filled}
    named = [column for column in filled if ranks[column.name] is not None and not _is_line_id(column)]
    if named:
        # A line with no item is lost, so a field that some lines lack comes after one that all have.
        named.sort(key=lambda column: (-column.n_filled, ranks[column.name]))
        return [column.name for column in named]
    others = [column for column in filled if not _AMOUNT_FIELD.search(_letters(column.name.rpartition(".")[2]))]
    by_likelihood = sorted(
        others or filled, key=lambda column: (_holds_numbers(column.values), -column.values.n_unique())
    )
    return [column.name for column in by_likelihood]


def _rank_of_name(inner_name: str) -> int | None:
    """How likely a field is to name the item, with 0 the likeliest. variant.sku comes after all plain names."""
    whole_name = _letters(inner_name)
    if whole_name in _ITEM_FIELDS:
        return _ITEM_FIELDS.index(whole_name)
    last_name = _letters(inner_name.rpartition(".")[2])
    if last_name in _ITEM_FIELDS:
        return len(_ITEM_FIELDS) + _ITEM_FIELDS.index(last_name)
    return None


def _is_line_id(column: ColumnSummary) -> bool:
    """Whether a column is a bare `id` that never repeats, and so numbers the lines and not the products."""
    return _letters(column.name.rpartition(".")[2]) == "id" and column.values.drop_nulls().is_unique().all()


def _holds_numbers(column: pl.Series) -> bool:
    return column.cast(pl.Float64, strict=False).null_count() == column.null_count()


def _item_fix(item_name: str, basket_name: str) -> Fix:
    return fix(f"Take the items from {quote(item_name)}.", basket_column=basket_name, item_column=item_name)


def _warn_of_other_item_columns(item_names: list[str], basket_name: str, notices: Notices) -> None:
    other_names = item_names[1:]
    detail = f"The items were taken from {quote(item_names[0])}, but other fields may name them too."
    fixes = [_item_fix(name, basket_name) for name in other_names[:_MAX_FIXES]]
    notices.add("item_field_guessed", detail, len(other_names), other_names, fixes)


def _warn_of_other_lists(names: list[str], notices: Notices, fixes: list[Fix]) -> None:
    detail = "These fields hold lists, and were left out. Only the list that has the items is read."
    notices.add("other_lists", detail, len(names), names, fixes)
