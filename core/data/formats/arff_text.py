"""Weka's ARFF, dense or sparse. Declared types and the order of declared values are kept."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple, TextIO

import polars as pl

from core.data.formats.arff_tokens import MISSING, ArffError, tokenize, tokenize_with_empty_fields, unquote
from core.data.formats.delimited import open_text
from core.data.formats.java_dates import DatePattern
from core.data.formats.sheets import Declared, Records, frame_of
from core.data.options import ReadLimits, ReadOptions
from core.data.table import NameIndex, listed_name_keys, name_key
from core.errors import InvalidInput, quote
from core.fixes import fix
from core.model import MAX_COUNT

_RELATION = re.compile(r"@relation\s", re.IGNORECASE)
_MAX_LINE_SAMPLE = 2**16  # characters; a file of another format may be one huge line
_NUMERIC_TYPES = ("numeric", "real", "integer")
_INDEX = re.compile(r"[0-9]{1,10}")
_WEIGHT_TOKENS = 3  # as in {2}
_CACHED_DATES = 4096


class _Attribute(NamedTuple):
    name: str
    declared: Declared
    read: Callable[[str], str]  # turns a token into the cell's text
    omitted: str | None  # what a sparse row has if it leaves the attribute out


class _DateError(ArffError):
    def __init__(self, fault: str, attribute_name: str) -> None:
        super().__init__(fault)
        self.attribute_name = attribute_name


def is_arff(path: Path, options: ReadOptions) -> bool:
    """Whether the first line that is neither blank nor a comment starts with @relation."""
    with open_text(path, options.encoding) as file:
        while line := file.readline(_MAX_LINE_SAMPLE):
            line = line.strip()
            if line and not line.startswith("%"):
                return _RELATION.match(line) is not None
    return False


def read(path: Path, options: ReadOptions, limits: ReadLimits) -> Records:
    with open_text(path, options.encoding) as file:
        reader = _Reader(file)
        try:
            attributes = reader.read_header(options, limits)
            frame = frame_of(reader.rows(attributes), len(attributes), limits)  # type: ignore[arg-type]
        except ArffError as error:
            fixes = []
            if isinstance(error, _DateError):
                label = f"Read {quote(error.attribute_name)} as categories."
                fixes.append(fix(label, categorical=[*options.categorical, error.attribute_name]))
            detail = f"In the ARFF file, line {reader.line_number} {error}."
            raise InvalidInput("unreadable_file", detail, fixes) from error
    names = [attribute.name for attribute in attributes]
    declared = [attribute.declared for attribute in attributes]
    records = Records(names, frame, decimal=".", declared=declared, keeps_empty_rows=True)  # as Weka counts them
    return _with_weights(records, frame, reader.weight_of_row) if reader.weight_of_row else records


def _with_weights(records: Records, frame: pl.DataFrame, weight_of_row: dict[int, int]) -> Records:
    """Add the rows' weights as a last column."""
    name = "weight"
    while NameIndex(records.names).get(name) is not None:
        name = f"row_{name}"
    weights = pl.Series(name, [str(weight_of_row.get(row, 1)) for row in range(len(frame))])
    declared = [*records.declared, Declared("numeric")]
    names = [*records.names, name]
    return replace(records, names=names, columns=frame.with_columns(weights), declared=declared, weight_column=name)


class _Reader:
    """Reads the header and then the rows, and notes the line that it is in and the weights other than 1."""

    def __init__(self, file: TextIO) -> None:
        self.line_number = 0
        self.weight_of_row: dict[int, int] = {}
        self._lines = self._filled_lines(file)

    def _filled_lines(self, file: TextIO) -> Iterator[tuple[str, list[str]]]:
        """Yield each line that has tokens, and those tokens."""
        for line in file:
            self.line_number += 1
            text = line.strip()
            tokens = tokenize(text)
            if tokens:
                yield text, tokens

    def read_header(self, options: ReadOptions, limits: ReadLimits) -> list[_Attribute]:
        attributes: list[_Attribute] = []
        for _, tokens in self._lines:
            keyword = tokens[0].lower()
            if keyword == "@attribute":
                attributes.append(_attribute(tokens[1:], options))
                limits.check_columns(len(attributes))
            elif keyword == "@data" and attributes and len(tokens) == 1:
                return attributes
            elif keyword != "@relation" or attributes:
                raise ArffError(f"starts with {quote(tokens[0])}, where @attribute belongs, or after those @data alone")
        raise ArffError("is the last, and there was no @data")

    def rows(self, attributes: list[_Attribute]) -> Iterator[list[str | None]]:
        omitted_cells = [attribute.omitted for attribute in attributes]
        for row, (line, tokens) in enumerate(self._lines):
            has_weight = len(tokens) > _WEIGHT_TOKENS and tokens[-_WEIGHT_TOKENS] == "{" and tokens[-1] == "}"
            if has_weight:
                weight = _weight(tokens[-2])
                if weight != 1:
                    self.weight_of_row[row] = weight
                tokens = tokens[:-_WEIGHT_TOKENS]
            if tokens[0] == "{":
                yield _sparse_row(tokens, attributes, omitted_cells)
            else:
                yield _dense_row(line, tokens, attributes)


def _attribute(tokens: list[str], options: ReadOptions) -> _Attribute:
    """Read what follows @attribute: a name, a type, and the type's values or format."""
    if len(tokens) < 2:
        raise ArffError("declares an attribute with no name or no type")
    name = unquote(tokens[0])
    keyword = tokens[1].lower()
    arguments = tokens[2:]
    if keyword == "{":
        if "}" not in arguments:
            raise ArffError(f"has no closing brace after the values of {quote(name)}. Quote a value that holds % or '")
        return _nominal_attribute(name, arguments[: arguments.index("}")])
    if keyword in _NUMERIC_TYPES:
        return _Attribute(name, Declared("numeric"), unquote, omitted="0")
    if keyword == "string" or (keyword == "date" and name_key(name) in listed_name_keys(options.categorical)):
        return _Attribute(name, Declared("nominal"), _category, omitted=None)
    if keyword == "date":
        return _date_attribute(name, DatePattern(unquote(arguments[0]) if arguments else ""))
    raise ArffError(
        f"gives {quote(name)} the type {quote(tokens[1])}. The types that can be read are numeric, string, date and "
        "a list of values in braces"
    )


def _category(token: str) -> str:
    """A category's text. A blank one is a value to Weka and not a missing one, so it keeps its quotation marks."""
    text = unquote(token)
    return text if text.strip() else f"'{text}'"


def _nominal_attribute(name: str, value_tokens: list[str]) -> _Attribute:
    values = [_category(token) for token in value_tokens]
    if not values:
        return _Attribute(name, Declared("nominal"), _category, omitted=None)
    declared_values = set(values)

    @cache
    def read_value(token: str) -> str:
        value = _category(token)
        if value not in declared_values:
            raise ArffError(f"has the value {quote(value)}, which is not declared for {quote(name)}")
        return value

    return _Attribute(name, Declared("nominal", values), read_value, omitted=values[0])


def _date_attribute(name: str, pattern: DatePattern) -> _Attribute:
    @lru_cache(_CACHED_DATES)
    def read_value(token: str) -> str:
        text = unquote(token)
        try:
            return pattern.to_iso(text)
        except (ValueError, OverflowError) as error:
            date_format = quote(pattern.pattern or "ISO 8601")
            fault = f"has {quote(text)} for {quote(name)}, which cannot be read as a date in the format {date_format}"
            raise _DateError(fault, name) from error

    return _Attribute(name, Declared("date", date_order=pattern.date_order), read_value, omitted="1970-01-01")


def _weight(token: str) -> int:
    try:
        weight = float(token)
    except ValueError:
        raise ArffError(f"has {quote(token)} in braces, where the row's weight belongs") from None
    if not (weight.is_integer() and 0 <= weight <= MAX_COUNT):
        raise ArffError(
            f"has the weight {quote(token)}. A weight counts equal rows, so it must be a whole number from 0 to "
            f"{MAX_COUNT:,}. Scale and round the weights, or remove them"
        )
    return int(weight)


def _dense_row(line: str, tokens: list[str], attributes: list[_Attribute]) -> list[str | None]:
    if len(tokens) < len(attributes):
        tokens = tokenize_with_empty_fields(line)
    has_brace = "{" in line or "}" in line  # searching the line is much faster than searching the tokens
    if has_brace and ("{" in tokens or "}" in tokens):
        raise ArffError("has a brace among its values. Quote a value that holds one, and write a missing value as ?")
    if len(tokens) != len(attributes):
        raise ArffError(
            f"has {len(tokens):,} values for {len(attributes):,} attributes. Quote a value that holds a space, "
            "a comma, % or ', and write a missing value as ?"
        )
    return [None if token == MISSING else attributes[i].read(token) for i, token in enumerate(tokens)]


def _sparse_row(tokens: list[str], attributes: list[_Attribute], omitted_cells: list[str | None]) -> list[str | None]:
    """Read a row such as {0 red, 3 1.5}, in which each value follows its attribute's index."""
    entries = tokens[1:-1]
    if tokens[-1] != "}" or len(entries) % 2 or "{" in entries or "}" in entries:
        raise ArffError("is no sparse row, which has pairs of an index and a value between braces")
    cells = omitted_cells.copy()
    for index_text, token in zip(entries[::2], entries[1::2], strict=True):
        if not _INDEX.fullmatch(index_text) or int(index_text) >= len(attributes):
            raise ArffError(f"has the index {quote(index_text)}, and those of the attributes end at {len(cells) - 1}")
        index = int(index_text)
        cells[index] = None if token == MISSING else attributes[index].read(token)
    return cells
