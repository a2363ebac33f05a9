"""Where the rows are in a file that is one JSON object: in an envelope, under ids, or as pandas' to_json puts them."""

import re
from collections.abc import Collection, Iterable
from datetime import datetime, timedelta
from itertools import islice
from typing import Any, NamedTuple

from core.data.options import ReadOptions
from core.data.table import NameIndex
from core.errors import InvalidInput, quote
from core.fixes import fix
from core.model import Notices

_DIGIT = re.compile(r"\d")
_INTEGER = re.compile(r"-?[0-9]+")
_NUMBER = re.compile(r"-?[0-9][0-9.eE+-]*")
_EPOCH_MILLISECONDS = re.compile(r"-?[0-9]{1,13}")
_UNNAMED_INDEX = re.compile(r"index|level_\d+")
_MAX_ENVELOPES = 5
SAMPLE_SIZE = 100
_MIN_TABLE_ROWS = 5  # fewer baskets may look like a table by chance


class Columns(NamedTuple):
    """Named columns of JSON values, all of one length. Names may repeat."""

    names: list[str]
    cells: list[list[Any]]


def find_rows(document: dict[str, Any], options: ReadOptions, notices: Notices, depth: int = 0) -> list[Any] | Columns:
    """Return the object's rows or columns. An object of no known shape is itself the only row."""
    values = list(document.values())
    if _is_pandas_split(document):
        return _split_columns(document)
    if _is_pandas_table(document):
        return _table_rows(document)
    if _all_are(values, dict) and _is_frame(document):
        return _frame_rows(document, notices)
    if _all_are(values, list | None) and len(values) > 1:
        lists = {key: value or [] for key, value in document.items()}
        if not any(_holds_rows(entries) for entries in lists.values()):
            return _plain_lists(lists, options, notices)
        if _are_numbered(lists):
            return _baskets_by_id(lists)

    arrays = _arrays_of_rows(document, depth)
    if arrays and not _is_one_order(document):
        return _longest_array(arrays, notices)
    if [value for value in values if isinstance(value, list)] == [[]]:
        return []  # an envelope with no rows
    objects = [value for value in values if isinstance(value, dict) and _all_are(value.values(), list | dict)]
    if len(objects) == 1 and len(objects[0]) > 1 and depth < _MAX_ENVELOPES:
        return find_rows(objects[0], options, notices, depth + 1)
    return [document]


def merge_lines_of_ids(documents: list[Any]) -> list[Any]:
    """Turn lines such as {"1001": ["tea"]}, each with an id of its own, into one object. Leave others as they are."""
    if not all(isinstance(document, dict) and len(document) == 1 for document in documents):
        return documents
    merged = {key: value for document in documents for key, value in document.items()}
    return [merged] if len(merged) == len(documents) and _all_are(merged.values(), list) else documents


def warn_if_arrays_are_rows(first_rows: list[list[str]], n_rows: int, notices: Notices) -> None:
    """Warn if arrays of one length, which are read as baskets, look like a table of pandas' orient="values"."""
    if n_rows < _MIN_TABLE_ROWS or len(first_rows[0]) < 2:
        return
    sample = first_rows[:SAMPLE_SIZE]
    columns = [set(column) - {""} for column in zip(*sample, strict=True)]
    number_flags = [{bool(_NUMBER.fullmatch(cell)) for cell in column} for column in columns]
    has_numbers_beside_text = {True} in number_flags and {False} in number_flags
    n_distinct_in_each = sum(map(len, columns))
    shares_values = len(set().union(*columns)) < n_distinct_in_each
    has_repeats = n_distinct_in_each < len(sample) * len(columns)
    if has_numbers_beside_text or (has_repeats and not shares_values):
        detail = "Each array was read as a basket. They have one length, and each place has values of its own."
        fixes = [fix("Read the arrays as the rows of a table that has no header.", layout="table", header_rows=0)]
        notices.add("arrays_as_baskets", detail, n_rows, fixes=fixes)


def _all_are(values: Collection[Any], kind: Any) -> bool:
    return len(values) > 0 and all(isinstance(value, kind) for value in values)


def _holds_rows(value: Any) -> bool:
    """Whether a value is an array of arrays or objects, among which may be nulls."""
    return isinstance(value, list) and _all_are([row for row in value if row is not None], list | dict)


def _are_integers(keys: Iterable[str]) -> bool:
    return all(map(_INTEGER.fullmatch, keys))


def _are_numbered(keys: Iterable[str]) -> bool:
    """Whether each key has a digit, as ids and dates have, and as few names of columns do."""
    return all(map(_DIGIT.search, keys))


def _arrays_of_rows(document: dict[str, Any], depth: int) -> dict[str, list[Any]]:
    """The arrays of arrays or objects by their names. Inner objects are searched only if this one has none."""
    arrays = {key: value for key, value in document.items() if _holds_rows(value)}
    if arrays or depth >= _MAX_ENVELOPES:
        return arrays
    for key, value in document.items():
        if isinstance(value, dict) and not (_are_numbered(value) or _is_pandas_split(value)):
            arrays.update({f"{key}.{name}": rows for name, rows in _arrays_of_rows(value, depth + 1).items()})
    return arrays


def _is_one_order(document: dict[str, Any]) -> bool:
    """Whether the object is a record with several lists, and not an envelope. An envelope has no id."""
    return "id" in document and sum(isinstance(value, list) for value in document.values()) > 1


def _longest_array(arrays: dict[str, list[Any]], notices: Notices) -> list[Any]:
    """Choose the array named `orders` or `data`, or else the longest."""
    name = max(arrays, key=lambda name: (name.lower() in ("orders", "data"), len(arrays[name])))
    other_names = [other for other in arrays if other != name]
    detail = f"Only the array {quote(name)} was read. To read another, send it alone."
    notices.add("other_arrays", detail, len(other_names), other_names)
    return [row for row in arrays[name] if row is not None]


def _baskets_by_id(lists: dict[str, list[Any]]) -> Columns:
    return Columns(["id", "items"], [list(lists), list(lists.values())])


def _plain_lists(lists: dict[str, list[Any]], options: ReadOptions, notices: Notices) -> Columns:
    """Read {"1001": ["tea", "jam"]} as baskets, and {"order": [1, 1], "item": ["tea", "jam"]} as columns."""
    columns = Columns(list(lists), list(lists.values()))
    if len(set(map(len, lists.values()))) > 1 or options.layout == "baskets":
        return _baskets_by_id(lists)
    if options.item_column:
        return columns if NameIndex(lists).get(options.item_column) is not None else _baskets_by_id(lists)
    if options.implied_layout is not None:
        return columns
    if _are_integers(lists):
        return _baskets_by_id(lists)

    # A basket seldom repeats an item, and columns seldom share values.
    samples = [list(map(str, entries[:SAMPLE_SIZE])) for entries in islice(lists.values(), SAMPLE_SIZE)]
    n_distinct_in_each = sum(len(set(sample)) for sample in samples)
    has_repeats = n_distinct_in_each < sum(map(len, samples))
    shares_values = len(set().union(*samples)) < n_distinct_in_each
    if not has_repeats and (shares_values or _are_numbered(lists)):
        detail = "Each list was read as a basket. The lists have one length, so they may be columns."
        notices.add("lists_as_baskets", detail, fixes=[fix("Read each list as a column.", layout="table")])
        return _baskets_by_id(lists)
    if shares_values or not has_repeats:
        detail = "Each list was read as a column, since they have one length. They may be baskets."
        notices.add("lists_as_columns", detail, fixes=[fix("Read each list as a basket.", layout="baskets")])
    return columns


def _is_pandas_split(document: dict[str, Any]) -> bool:
    names = document.get("columns")
    rows = document.get("data")
    if not isinstance(names, list) or not isinstance(rows, list):
        return False
    return _all_are(names, str | list) and all(isinstance(row, list) for row in rows)


def _split_columns(document: dict[str, Any]) -> Columns:
    """Read {"columns": [...], "index": [...], "data": [[...]]}. The levels of a name are joined as outer.inner."""
    names = [name if isinstance(name, str) else ".".join(map(str, filter(None, name))) for name in document["columns"]]
    rows = document["data"]
    for number, row in enumerate(rows, 1):
        if len(row) != len(names):
            raise InvalidInput(
                "ragged_rows", f"Row {number} of `data` has {len(row)} values, but `columns` has {len(names)} names."
            )
    return Columns(names, [[row[position] for row in rows] for position in range(len(names))])


def _is_pandas_table(document: dict[str, Any]) -> bool:
    schema = document.get("schema")
    if not isinstance(schema, dict) or not isinstance(schema.get("fields"), list):
        return False
    rows = document.get("data")
    return _all_are(schema["fields"], dict) and isinstance(rows, list) and _all_are(rows, dict)


def _table_rows(document: dict[str, Any]) -> list[dict[str, Any]]:
    """Read {"schema": {...}, "data": [...]}. As in a frame, an index is a column only if it has a name of its own."""
    schema = document["schema"]
    index_names = schema.get("primaryKey")
    if not isinstance(index_names, list):
        index_names = []
    rows: list[dict[str, Any]] = document["data"]
    for field in schema["fields"]:
        name = str(field.get("name"))
        if name in index_names and _UNNAMED_INDEX.fullmatch(name):
            for row in rows:
                row.pop(name, None)
        elif field.get("type") == "datetime":
            for row in rows:
                row[name] = _iso_date(row.get(name))
    return rows


def _iso_date(value: Any) -> Any:
    """Turn milliseconds from 1970 into a date. Leave any other value as it is."""
    if not isinstance(value, str) or not _EPOCH_MILLISECONDS.fullmatch(value):
        return value
    return (datetime(1970, 1, 1) + timedelta(milliseconds=int(value))).isoformat(" ")


def _is_frame(document: dict[str, dict[str, Any]]) -> bool:
    """Whether an object of objects is {column: {row: value}} or {row: {column: value}}."""
    first = next(iter(document.values()))
    if _are_numbered(document):
        return True
    if len(document) == 1:
        # {"orders": {"1001": {...}}} is an envelope, and {"item": {"0": "tea"}} is a frame of one column.
        is_nested = any(isinstance(value, list | dict) for value in first.values())
        return _are_numbered(first) and not is_nested
    return _have_same_keys(document)


def _have_same_keys(document: dict[str, dict[str, Any]]) -> bool:
    first = next(iter(document.values()))
    return all(inner.keys() == first.keys() for inner in document.values())


def _frame_rows(document: dict[str, dict[str, Any]], notices: Notices) -> list[dict[str, Any]]:
    if not _have_same_keys(document) or not _outer_keys_are_columns(document, notices):
        return list(document.values())
    row_keys = next(iter(document.values()))
    return [{name: column[row_key] for name, column in document.items()} for row_key in row_keys]


def _outer_keys_are_columns(document: dict[str, dict[str, Any]], notices: Notices) -> bool:
    """Tell pandas' orient="columns" from orient="index", by the first sign that differs between them."""
    outer_keys = list(document)
    inner_keys = list(document[outer_keys[0]])
    if _are_integers(outer_keys) != _are_integers(inner_keys):
        return _are_integers(inner_keys)

    outer_sample = outer_keys[:SAMPLE_SIZE]
    inner_sample = inner_keys[:SAMPLE_SIZE]
    outer_are_typed = all(_has_one_type(document[outer][inner] for inner in inner_sample) for outer in outer_sample)
    inner_are_typed = all(_has_one_type(document[outer][inner] for outer in outer_sample) for inner in inner_sample)
    if outer_are_typed != inner_are_typed:
        return outer_are_typed
    are_columns = len(outer_keys) <= len(inner_keys)
    detail = (
        "The JSON does not show which keys name rows and which name columns, so the fewer were taken as the columns. "
        "If that is wrong, save it with orient='records'."
    )
    notices.add("orient_guessed", detail, examples=outer_keys if are_columns else inner_keys)
    return are_columns


def _has_one_type(values: Iterable[Any]) -> bool:
    """Whether the values could be a column. Numbers are text here, so they are known by their spelling."""
    types = {float if _NUMBER.fullmatch(str(value)) else type(value) for value in values if value is not None}
    return len(types) <= 1
