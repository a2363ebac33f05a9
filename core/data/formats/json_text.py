"""JSON and JSON Lines: arrays are baskets, objects are rows. Numbers keep their spelling."""

import json
import re
from pathlib import Path
from typing import Any

import polars as pl

from core.data.formats.delimited import open_text
from core.data.formats.sheets import Grid, Records
from core.data.options import ReadLimits, ReadOptions
from core.errors import InvalidInput, TooLarge, quote

_NOT_SPACE = re.compile(r"\S")
# Numbers stay text, and NaN and Infinity become missing values.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda name: None)
_SHAPES = 'Send an array of arrays, such as [["tea", "jam"]], or of objects, such as [{"age": 30}].'
_MAX_DEPTH = 20
_SAMPLE_CHARACTERS = 4096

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
    if path.stat().st_size > limits.max_json_file_bytes:
        raise TooLarge(
            "json_too_large",
            f"A JSON file may have {limits.max_json_file_bytes:,} bytes (max_json_file_bytes). Send CSV instead.",
        )
    with open_text(path, options.encoding) as file:
        rows = _rows(_documents(file.read()))
    if all(isinstance(row, list) for row in rows):
        cells = [[_text(cell, number) or "" for cell in row] for number, row in enumerate(rows, 1)]
        return Grid(lambda: iter(cells), layout="baskets", exact=True, decimal=".")
    if not all(isinstance(row, dict) for row in rows):
        raise InvalidInput("unreadable_file", f"The JSON holds neither baskets nor rows. {_SHAPES}")
    return _records([flatten_object(row) for row in rows], limits)


def _documents(text: str) -> list[Any]:
    """Parse the JSON values that follow one another in the text: one in JSON, and one a line in JSON Lines."""
    documents = []
    position = 0
    try:
        while next_character := _NOT_SPACE.search(text, position):
            document, position = _DECODER.raw_decode(text, next_character.start())
            documents.append(document)
    except json.JSONDecodeError as error:
        raise InvalidInput(
            "invalid_json",
            f"The JSON is broken in line {error.lineno}, column {error.colno}: {error.msg}. "
            "If the file is delimited text, give `delimiter`.",
        ) from error
    except RecursionError as error:
        raise InvalidInput("too_deep", f"The JSON is nested too deeply. {_SHAPES}") from error
    return documents


def _rows(documents: list[Any]) -> list[Any]:
    """Find the rows: the lines of JSON Lines, or the elements of an array, which may be inside {"data": [...]}."""
    if len(documents) != 1:
        return documents
    document = documents[0]
    if isinstance(document, list):
        return [row for row in document if row is not None]
    if isinstance(document, dict):
        arrays = [value for value in document.values() if isinstance(value, list)]
        if len(arrays) == 1 and all(isinstance(row, list | dict) for row in arrays[0]):
            return arrays[0]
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
        raise InvalidInput("too_deep", f"Row {row_number} has {quote(value)} where a single value belongs. {_SHAPES}")
    return str(value).lower() if isinstance(value, bool) else value


def _records(rows: list[dict[str, Any]], limits: ReadLimits) -> Records:
    names = list({name: None for row in rows for name in row})  # in order of first appearance
    limits.check_columns(len(names))
    columns = {str(position): _column([row.get(name) for row in rows]) for position, name in enumerate(names)}
    return Records.of_values(names, pl.DataFrame(columns))


def _column(cells: list[Any]) -> pl.Series:
    """Return a column of texts, or of lists of texts."""
    holds_lists = all(isinstance(cell, list | None) for cell in cells) and any(cells)
    if holds_lists:
        lists = [[_text(item, number) for item in cell or []] for number, cell in enumerate(cells, 1)]
        return pl.Series(values=lists, dtype=pl.List(pl.String))
    texts = [_text(cell, number) for number, cell in enumerate(cells, 1)]
    return pl.Series(values=texts, dtype=pl.String)
