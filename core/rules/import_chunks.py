"""The types of the Parquet chunks in a file from elsewhere, which are checked before any object is made from them.

`max_bytes` bounds what a chunk may take in memory beyond its pages. A text that is stored once can be used many times.
"""

from collections.abc import Collection

import polars as pl

from core.data.conditions import Equals, HasProduct, InInterval, InSet, IsMissing, NotEquals
from core.model import MAX_COUNT
from core.rules.import_info import require
from core.rules.parquet_size import BYTES_PER_VALUE
from core.rules.ruleset import RuleSetInfo, chunk_rows
from core.rules.storage import FEATURE_SCHEMA, ITEM_SCHEMA, ITEM_SCHEMA_WITH_SETS

_SIDES = ("antecedent", "consequent")
_INTEGERS = (pl.Int8, pl.Int16, pl.Int32, pl.Int64, pl.UInt8, pl.UInt16, pl.UInt32, pl.UInt64)
_NUMBERS = (*_INTEGERS, pl.Float32, pl.Float64)
_MAX_RULE_COLUMNS = 1000
_BYTES_PER_TEXT = 64  # a rough size of a Python string, without its characters

# For each column of `items` that holds a part of a condition, the operators that have it.
_OPERATORS_BY_COLUMN = {
    "column": [Equals.operator, NotEquals.operator, InSet.operator, InInterval.operator, IsMissing.operator],
    "value": [Equals.operator, NotEquals.operator],
    "number": [Equals.operator, NotEquals.operator],
    "low": [InInterval.operator],
    "high": [InInterval.operator],
    "values": [InSet.operator],
}
_OPERATORS = [HasProduct.operator, *_OPERATORS_BY_COLUMN["column"]]


def check_items_chunk(chunk: bytes, max_bytes: int) -> None:
    """Raise an error unless each row of `items` has just the fields of its operator, with the right types."""
    has_sets = "values" in pl.read_parquet_schema(chunk)
    schema = ITEM_SCHEMA_WITH_SETS if has_sets else ITEM_SCHEMA
    items = _read_section(chunk, schema, required=["name", "operator", "n_rows"], max_bytes=max_bytes)
    if not has_sets:
        items = items.with_columns(values=None)
    require(items["operator"].is_in(_OPERATORS).all(), "an item has an unknown operator")
    require(items["n_rows"].is_between(0, MAX_COUNT).all(), "an item's n_rows is out of range")
    for name, operators in _OPERATORS_BY_COLUMN.items():
        is_expected = items["operator"].is_in(operators)
        is_given = items[name].is_not_null()
        require(not (is_given & ~is_expected).any(), f"an item's {name} does not suit its operator")
        if name != "number":  # A category has none.
            require(not (is_expected & ~is_given).any(), f"an item has no {name}")


def check_features_chunk(chunk: bytes, max_bytes: int) -> None:
    """Raise an error unless the columns of `features` have the right types."""
    _read_section(chunk, FEATURE_SCHEMA, required=["name", "type", "notation"], max_bytes=max_bytes)


def _read_section(chunk: bytes, schema: pl.Schema, required: Collection[str], max_bytes: int) -> pl.DataFrame:
    """Return a chunk that has this schema. No column in `required`, and no list, may hold a null."""
    found = pl.read_parquet_schema(chunk)
    for name, dtype in schema.items():
        require(name in found, f"it has no column {name}")
        require(found[name] == dtype, f"the column {name} has the wrong type")
    require(len(found) == len(schema), "its items or features have an unknown column")

    frame = pl.read_parquet(chunk)
    n_text_bytes = 0
    for column in frame:
        is_list = column.dtype == pl.List
        values = _list_values(column) if is_list else column
        if is_list or column.name in required:
            require(not values.has_nulls(), f"the column {column.name} has a null")
        if values.dtype == pl.String:
            n_text_bytes += int(values.str.len_bytes().cast(pl.Int64).sum()) + _BYTES_PER_TEXT * values.count()
            require(n_text_bytes <= max_bytes, "it expands too far")
            require(not values.str.contains("\0", literal=True).any(), f"the column {column.name} has a NUL")
    return frame


def _list_values(lists: pl.Series) -> pl.Series:
    return lists.explode(empty_as_null=False, keep_nulls=False)


def check_rules_chunk(chunk: bytes, info: RuleSetInfo, number: int, max_bytes: int) -> None:
    """Raise an error unless a chunk of `rules` has two lists of known item ids, and otherwise numbers, but no null."""
    n_rules = len(chunk_rows(number, info.n_rules))
    require(pl.scan_parquet(chunk).select(pl.len()).collect().item() == n_rules, "rules are missing")
    _check_rules_schema(pl.read_parquet_schema(chunk), n_rules, len(info.classes or ()), max_bytes)

    for column in pl.read_parquet(chunk):
        values = _list_values(column) if column.dtype.is_nested() else column
        require(not column.has_nulls() and not values.has_nulls(), f"{column.name} has a null")
        if column.name in _SIDES:
            ids = values.to_numpy()
            require(((ids >= 0) & (ids < info.n_items)).all(), "a rule has an unknown item")


def _check_rules_schema(schema: dict[str, pl.DataType], n_rules: int, n_classes: int, max_bytes: int) -> None:
    require(len(schema) <= _MAX_RULE_COLUMNS, "its rules have too many columns")
    for name in _SIDES:
        require(name in schema, f"it has no {name}")
    n_array_values = 0
    for name, dtype in schema.items():
        if name in _SIDES:
            require(isinstance(dtype, pl.List) and dtype.inner in _INTEGERS, f"{name} is no list of item ids")
        elif isinstance(dtype, pl.Array):
            require(dtype.inner in _NUMBERS, "a column holds no numbers")
            require(n_classes and dtype.size == n_classes, "weights do not suit the classes")
            n_array_values += n_rules * n_classes
        else:
            require(dtype in (*_NUMBERS, pl.Boolean), "a column holds no numbers")
    # An array that is null takes one value in the file, but its whole width in memory.
    require(n_array_values * BYTES_PER_VALUE <= max_bytes, "it expands too far")
