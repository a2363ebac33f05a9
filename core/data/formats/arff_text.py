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

_ATTRIBUTE = re.compile(r"""@attribute\s+('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|[^\s{]+)\s*(.*)""", re.IGNORECASE)
_TYPES: dict[str, ColumnType] = {
    **dict.fromkeys(("numeric", "real", "integer"), "numeric"),
    "string": "nominal",
    "date": "date",
}


def is_arff(path: Path, options: ReadOptions) -> bool:
    with open_text(path, options.encoding) as file:
        lines = (line.strip() for line in iter(lambda: file.readline(1 << 16), ""))
        return bool(re.match(r"(?i)@relation\s", next((line for line in lines if line[:1] not in ("", "%")), "")))


class _Decoder(arff.ArffDecoder):  # type: ignore[misc]
    """The library truncates `integer` values and knows no `date`, so it is told that those are strings."""

    def __init__(self) -> None:
        super().__init__()
        self.declared: list[Declared] = []

    def _decode_relation(self, line: str) -> str:
        return line

    def _decode_attribute(self, line: str) -> tuple[str, str | list[str]]:
        if not (parts := _ATTRIBUTE.fullmatch(line)):
            raise arff.BadAttributeFormat
        name, kind = arff._unquote(parts[1]) or "?", parts[2]
        if kind.startswith("{") and "}" in kind:
            values = [value for value in arff._parse_values(kind[1 : kind.rindex("}")].strip() or "?") if value]
            self.declared.append(Declared("nominal", values))
            return name, values or "STRING"
        if (word := re.split(r"[\s%]", kind.lower())[0]) not in _TYPES:
            raise arff.BadAttributeType
        day, month = kind.find("dd", len(word)), kind.find("MM")
        order = "dmy" if 0 <= day < month else "mdy"
        self.declared.append(Declared(_TYPES[word], date_order=order))
        return name, "STRING"


def read(path: Path, options: ReadOptions, limits: ReadLimits) -> Records:
    decoder = _Decoder()
    with open_text(path, options.encoding) as file:
        try:
            content = decoder.decode((line.strip() for line in file), return_type=arff.DENSE_GEN)
            names, rows = [name for name, _ in content["attributes"]], content["data"]
            limits.check_columns(len(names))
            frame = frame_of(rows, len(names), limits)
        except UnicodeError:
            raise
        except (arff.ArffException, csv.Error, ValueError) as error:
            what = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", type(error).__name__).lower()
            raise InvalidInput(
                "unreadable_file",
                f"The ARFF file has a {what} in line {decoder._current_line}. Each row needs a declared value or ? for "
                "every attribute; relational attributes and weights of rows are not read.",
            ) from error
    return Records(names, frame, decimal=".", declared=decoder.declared)
