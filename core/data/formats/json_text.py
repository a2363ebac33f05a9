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

_SPACE = re.compile(r"\s*")
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda name: None)
_SHAPES = 'Send an array of arrays, such as [["tea", "jam"]], or of objects, such as [{"age": 30}].'


def is_json(path: Path, options: ReadOptions) -> bool:
    with open_text(path, options.encoding) as file:
        start = file.read(4096)
    # A header such as [Order],[Item] is no JSON.
    return options.delimiter is None and bool(
        re.match(r'\s*(\[\s*([\[\]{"]|[-\d][\d.,\s-]*\]\s*($|\[))|\{\s*["}])', start)
    )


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
    """One JSON value, or one a line."""
    documents, position = [], 0
    try:
        while (position := _SPACE.match(text, position).end()) < len(text):  # type: ignore[union-attr]
            document, position = _DECODER.raw_decode(text, position)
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
    if len(documents) == 1 and isinstance(documents[0], dict):
        lists = [value for value in documents[0].values() if isinstance(value, list)]
        if len(lists) == 1 and all(isinstance(row, list | dict) for row in lists[0]):
            return lists[0]  # an envelope, such as {"data": [...]}
    if len(documents) == 1 and isinstance(documents[0], list):
        return [row for row in documents[0] if row is not None]
    return documents


def flatten_object(row: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """Name an inner object's fields outer.inner."""
    if dict not in map(type, row.values()) and not prefix:
        return row
    if prefix.count(".") > 20:
        raise InvalidInput("too_deep", f"The JSON nests objects more than 20 deep. {_SHAPES}")
    flat = {}
    for key, value in row.items():
        flat.update(flatten_object(value, f"{prefix}{key}.") if isinstance(value, dict) else {prefix + key: value})
    return flat


def _text(value: Any, row: int) -> str | None:
    if isinstance(value, list | dict):
        raise InvalidInput("too_deep", f"Row {row} has {quote(value)} where a single value belongs. {_SHAPES}")
    return str(value).lower() if isinstance(value, bool) else value


def _records(rows: list[dict[str, Any]], limits: ReadLimits) -> Records:
    names = list({name: None for row in rows for name in row})
    limits.check_columns(len(names))
    columns = []
    for position, name in enumerate(names):
        cells = [row.get(name) for row in rows]
        if all(isinstance(cell, list | None) for cell in cells) and any(cells):
            lists = [[_text(item, number) for item in cell or []] for number, cell in enumerate(cells, 1)]
            columns.append(pl.Series(str(position), lists, pl.List(pl.String)))
        else:
            texts = [_text(cell, number) for number, cell in enumerate(cells, 1)]
            columns.append(pl.Series(str(position), texts, pl.String))
    return Records.of_values(names, pl.DataFrame(columns))
