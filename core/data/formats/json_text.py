"""JSON and JSON Lines: arrays are baskets, objects are rows. Numbers keep their spelling."""

import json
import re
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from types import NoneType
from typing import Any

import numpy as np
import polars as pl

from core.data.formats.delimited import open_text
from core.data.formats.json_shapes import Columns, find_rows, merge_lines_of_ids, warn_if_arrays_are_rows
from core.data.formats.line_items import Field, ListField, records_of
from core.data.formats.sheets import Grid, Records
from core.data.options import ReadLimits, ReadOptions
from core.errors import InvalidInput, TooLarge, quote
from core.fixes import Fix, fix
from core.model import Notices

_NOT_SPACE = re.compile(r"\S")
# Numbers stay text, and NaN and Infinity become missing values.
JSON_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda name: None)
_SHAPES = 'Send an array of arrays, such as [["tea", "jam"]], or of objects, such as [{"age": 30}].'
_MAX_DEPTH = 20
_SAMPLE_CHARACTERS = 4096
_MAX_FIRST_LINE_CHARACTERS = 2**22  # a longer line is taken for a whole file of JSON
_DELIMITERS = {"tab": "\t", "semicolon": ";", "pipe": "|", "comma": ","}

# A first bracket is not enough, since a CSV file may have a header such as [Order],[Item].
_JSON_START = re.compile(
    r"""
    \s* (
        \[ \s* [\[\]{"]                            # an array that is empty, or of arrays, objects or strings
      | \[ \s* [-\d] [\d.,\s-]* \] \s* ($|\[)      # an array of numbers, alone or followed by another
      | \{ \s* ["}]                                # an object
    )
    """,
    re.VERBOSE,
)


def is_json(path: Path, options: ReadOptions) -> bool:
    """Whether the file starts as JSON does. A user who gives `delimiter` says that it is not."""
    with open_text(path, options.encoding) as file:
        start = file.read(_SAMPLE_CHARACTERS)
    return options.delimiter is None and _JSON_START.match(start) is not None


def read(path: Path, options: ReadOptions, limits: ReadLimits) -> Grid | Records:
    n_bytes = path.stat().st_size
    if n_bytes > limits.max_json_file_bytes and not has_a_row_a_line(path, options):
        raise _too_large_error(limits)
    notices = Notices()
    with open_text(path, options.encoding) as file:
        rows = _rows(parse_documents(file.read()), options, notices)
    if isinstance(rows, Columns):
        limits.check_columns(len(rows.names))
        fields = [
            field for name, cells in zip(rows.names, rows.cells, strict=True) for field in _fields(name, cells, limits)
        ]
    elif all(isinstance(row, list) for row in rows):
        cells = cells_of_arrays(rows)
        if options.implied_layout is None and len(set(map(len, cells))) == 1:
            warn_if_arrays_are_rows(cells, len(cells), notices)
        return Grid(lambda: iter(cells), layout="baskets", exact=True, decimal=".", notices=notices)
    else:
        fields = fields_of_objects(rows, limits)
    return records_of(fields, options, limits, notices)


def check_size(n_characters: int, limits: ReadLimits) -> None:
    """Refuse a single JSON value that is too large."""
    if n_characters > limits.max_json_file_bytes:
        raise _too_large_error(limits)


def _too_large_error(limits: ReadLimits) -> TooLarge:
    return TooLarge(
        "json_too_large",
        f"A JSON file may have {limits.max_json_file_bytes:,} bytes (max_json_file_bytes). "
        "Send CSV instead, or JSON Lines with a row or a basket in each line.",
    )


def has_a_row_a_line(path: Path, options: ReadOptions) -> bool:
    """Whether the file starts as JSON Lines. Lines such as {"1001": ["tea"]} do not count: they make up one object."""
    with open_text(path, options.encoding) as file:
        lines = iter(partial(file.readline, _MAX_FIRST_LINE_CHARACTERS), "")
        first_lines = list(islice(filter(str.strip, lines), 2))
    if len(first_lines) < 2 or len(first_lines[0]) == _MAX_FIRST_LINE_CHARACTERS:
        return False
    try:
        documents = [JSON_DECODER.decode(line) for line in first_lines]
    except (json.JSONDecodeError, RecursionError):
        return False
    return len(merge_lines_of_ids(documents)) == 2


def cells_of_arrays(rows: list[Any], first_row: int = 1) -> list[list[str]]:
    _check_rows(rows, list)
    return [[_text(cell, number) or "" for cell in row] for number, row in enumerate(rows, first_row)]


def fields_of_objects(rows: list[Any], limits: ReadLimits, first_row: int = 1) -> list[Field]:
    _check_rows(rows, dict)
    return [_field(name, cells, limits, first_row) for name, cells in _columns(rows, limits)]


def _check_rows(rows: list[Any], row_type: type) -> None:
    if not all(isinstance(row, row_type) for row in rows):
        raise InvalidInput("unreadable_file", f"The JSON holds neither baskets nor rows. {_SHAPES}")


class CutShort(Exception):
    """The text ends within a value, of which the file has more."""


def parse_documents(text: str, first_line: int = 1, may_go_on: bool = False) -> list[Any]:
    """Parse the JSON values that follow one another in the text: one in JSON, and one a line in JSON Lines."""
    documents = []
    position = 0
    try:
        while next_character := _NOT_SPACE.search(text, position):
            document, position = JSON_DECODER.raw_decode(text, next_character.start())
            documents.append(document)
    except json.JSONDecodeError as error:
        if may_go_on and (error.pos == len(text) or not text.endswith(("\n", "\r"))):
            raise CutShort from error
        raise InvalidInput(
            "invalid_json",
            f"The JSON is broken in line {first_line - 1 + error.lineno}, column {error.colno}: {error.msg}. "
            "If the file is delimited text, give `delimiter`.",
            _delimiter_fixes(text) if first_line == 1 else [],
        ) from error
    except RecursionError as error:
        raise InvalidInput("too_deep", f"The JSON is nested too deeply. {_SHAPES}") from error
    return documents


def _delimiter_fixes(text: str) -> list[Fix]:
    """Offer a delimiter if the text may be a table whose header starts with a bracket."""
    lines = text[:_SAMPLE_CHARACTERS].splitlines()
    if len(lines) < 2 or lines[1].lstrip().startswith(("[", "]", "{", "}", '"')):
        return []
    fixes = []
    for name, delimiter in _DELIMITERS.items():
        if 0 < lines[0].count(delimiter) == lines[1].count(delimiter):
            fixes.append(fix(f"Read the file as text with a {name} between its cells.", delimiter=name))
    return fixes


def _rows(documents: list[Any], options: ReadOptions, notices: Notices) -> list[Any] | Columns:
    """Find the rows: the lines of JSON Lines, the elements of an array, or what `find_rows` finds in an object."""
    documents = merge_lines_of_ids(documents)
    if len(documents) != 1:
        return documents
    document = documents[0]
    if isinstance(document, list):
        return [row for row in document if row is not None]
    if isinstance(document, dict):
        return find_rows(document, options, notices)
    return documents


def flatten_object(row: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """Lift the fields of inner objects to the top.

    >>> flatten_object({"id": 1, "home": {"city": "Ulm"}})
    {'id': 1, 'home.city': 'Ulm'}
    """
    if not prefix and dict not in map(type, row.values()):
        return row
    if prefix.count(".") > _MAX_DEPTH:
        raise InvalidInput("too_deep", f"The JSON nests objects more than {_MAX_DEPTH} deep. {_SHAPES}")
    flat = {}
    for key, value in row.items():
        if isinstance(value, dict):
            flat.update(flatten_object(value, prefix=f"{prefix}{key}."))
        else:
            flat[f"{prefix}{key}"] = value
    return flat


def _text(value: Any, row_number: int) -> str | None:
    """Return a single value as text, or None for a null."""
    if isinstance(value, list | dict):
        raise not_single_error(value, row_number)
    return str(value).lower() if isinstance(value, bool) else value


def not_single_error(value: Any, row_number: int) -> InvalidInput:
    return InvalidInput("too_deep", f"Row {row_number} has {quote(value)} where a single value belongs. {_SHAPES}")


def _columns(objects: list[dict[str, Any]], limits: ReadLimits) -> Iterator[tuple[str, list[Any]]]:
    """Yield the name and the cells of each field that any object has, in order of first appearance."""
    rows = [flatten_object(row) for row in objects]
    names = {name: None for row in rows for name in row}
    limits.check_columns(len(names))
    limits.check_cells(len(rows), len(names))
    for name in names:
        yield name, [row.get(name) for row in rows]


def _fields(name: str, cells: list[Any], limits: ReadLimits) -> list[Field]:
    """Read a column, which gives several fields if it holds objects."""
    objects = [{name: cell} for cell in cells]
    return [_field(inner_name, inner_cells, limits) for inner_name, inner_cells in _columns(objects, limits)]


def _field(name: str, cells: list[Any], limits: ReadLimits, first_row: int = 1) -> Field:
    """Read cells that are all single values, or all lists."""
    if set(map(type, cells)) - {NoneType} != {list}:
        return _texts(name, cells, first_row)
    lists = [cell or [None] for cell in cells]
    entry_types = {type(entry) for entries in lists for entry in entries} - {NoneType}
    if entry_types == {dict}:
        return _list_of_objects(name, lists, limits)
    lengths = np.array([len(entries) for entries in lists], np.int64)
    if entry_types & {list, dict}:
        return ListField(name, lengths, columns=[], is_mixed=True)
    return ListField(name, lengths, [_texts(name, [entry for entries in lists for entry in entries])])


def _list_of_objects(name: str, lists: list[list[Any]], limits: ReadLimits) -> ListField:
    objects = [{name: entry or {}} for entries in lists for entry in entries]
    columns = []
    nested_names = []
    for inner_name, cells in _columns(objects, limits):
        if list not in map(type, cells):
            columns.append(_texts(inner_name, cells))
        elif any(cells):
            nested_names.append(inner_name)
    return ListField(name, np.array([len(entries) for entries in lists], np.int64), columns, nested_names)


def _texts(name: str, cells: list[Any], first_row: int = 1) -> pl.Series:
    if not set(map(type, cells)) <= {str, NoneType}:
        cells = [_text(cell, number) for number, cell in enumerate(cells, first_row)]
    return pl.Series(name, cells, dtype=pl.String)
