"""Weka's ARFF, dense or sparse. Declared types and the order of declared values are kept."""

import csv
import re
from pathlib import Path

import arff

from core.data.formats.delimited import open_text
from core.data.formats.sheets import Declared, Records, frame_of
from core.data.options import ReadLimits, ReadOptions
from core.data.table import ColumnType
from core.errors import InvalidInput

_SINGLE_QUOTED = r"'(?:[^'\\]|\\.)*'"
_DOUBLE_QUOTED = r'"(?:[^"\\]|\\.)*"'
_UNQUOTED = r"[^\s{]+"
_ATTRIBUTE = re.compile(
    rf"@attribute\s+(?P<name>{_SINGLE_QUOTED}|{_DOUBLE_QUOTED}|{_UNQUOTED})\s*(?P<type>.*)", re.IGNORECASE
)
_RELATION = re.compile(r"@relation\s", re.IGNORECASE)
_COLUMN_TYPES: dict[str, ColumnType] = {
    "numeric": "numeric",
    "real": "numeric",
    "integer": "numeric",
    "string": "nominal",
    "date": "date",
}
_MAX_LINE_SAMPLE = 2**16  # characters; a file of another format may be one huge line


def is_arff(path: Path, options: ReadOptions) -> bool:
    """Whether the first line that is neither blank nor a comment starts with @relation."""
    with open_text(path, options.encoding) as file:
        while line := file.readline(_MAX_LINE_SAMPLE):
            line = line.strip()
            if line and not line.startswith("%"):
                return _RELATION.match(line) is not None
    return False


class _Decoder(arff.ArffDecoder):  # type: ignore[misc]
    """A decoder that leaves every value as text, and collects the declared types in `declared`.

    The library would truncate `integer` values and knows no `date`, so it is told that such attributes are strings.
    """

    def __init__(self) -> None:
        super().__init__()
        self.declared: list[Declared] = []

    def _decode_relation(self, line: str) -> str:
        """Accept any name for the relation, since it is not used."""
        return line

    def _decode_attribute(self, line: str) -> tuple[str, str | list[str]]:
        """Return an attribute's name, and its nominal values or "STRING"."""
        attribute = _ATTRIBUTE.fullmatch(line)
        if not attribute:
            raise arff.BadAttributeFormat
        name = arff._unquote(attribute["name"]) or "?"  # the library takes the name ? for a missing value
        type_text = attribute["type"]
        if type_text.startswith("{") and "}" in type_text:
            values = _nominal_values(type_text)
            self.declared.append(Declared("nominal", values))
            return name, values or "STRING"
        keyword = re.split(r"[\s%]", type_text.lower())[0]
        if keyword not in _COLUMN_TYPES:
            raise arff.BadAttributeType
        date_format = type_text[len(keyword) :]
        self.declared.append(Declared(_COLUMN_TYPES[keyword], date_order=_date_order(date_format)))
        return name, "STRING"


def _nominal_values(type_text: str) -> list[str]:
    """The values of a type such as {red, 'dark blue'}."""
    listed = type_text[1 : type_text.rindex("}")].strip()
    if not listed:
        return []
    return [value for value in arff._parse_values(listed) if value]


def _date_order(date_format: str) -> str:
    """Whether the day or the month comes first in a Java date format such as dd/MM/yyyy."""
    day_position = date_format.find("dd")
    month_position = date_format.find("MM")
    return "dmy" if 0 <= day_position < month_position else "mdy"


def read(path: Path, options: ReadOptions, limits: ReadLimits) -> Records:
    decoder = _Decoder()
    with open_text(path, options.encoding) as file:
        try:
            content = decoder.decode((line.strip() for line in file), return_type=arff.DENSE_GEN)
            names = [name for name, _ in content["attributes"]]
            limits.check_columns(len(names))
            frame = frame_of(content["data"], len(names), limits)
        except UnicodeError:
            raise  # this is a ValueError too, but open_text has the better message for it
        except (arff.ArffException, csv.Error, ValueError) as error:
            # The class BadNominalValue gives the words "bad nominal value".
            fault = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", type(error).__name__).lower()
            raise InvalidInput(
                "unreadable_file",
                f"The ARFF file has a {fault} in line {decoder._current_line}. Each row needs a declared value or ? "
                "for every attribute; relational attributes and weights of rows are not read.",
            ) from error
    return Records(names, frame, decimal=".", declared=decoder.declared)
