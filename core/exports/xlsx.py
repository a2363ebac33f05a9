"""Rules as an Excel sheet. Text is written as text, so no item can become a formula or a link."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import polars as pl
import xlsxwriter

from core.errors import cannot_export
from core.exports.selection import Selection
from core.exports.tables import blocks_of, flatten
from core.rules.ruleset import RuleSet
from core.rules.views import json_number

MAX_RULES = (1 << 20) - 1  # a sheet's rows, less the header
_LONGEST_CELL = 32_767


def write(ruleset: RuleSet, selection: Selection) -> Iterator[bytes]:
    selection.check_at_most(ruleset, MAX_RULES, "xlsx")
    with TemporaryDirectory() as scratch:
        path = Path(scratch, "rules.xlsx")
        with xlsxwriter.Workbook(path, {"constant_memory": True, "tmpdir": scratch}) as workbook:
            sheet, n_rows = workbook.add_worksheet("rules"), 0
            for number, frame in enumerate(map(flatten, selection.frames(ruleset))):
                if number == 0:
                    _write_header(sheet, frame, workbook.add_format({"bold": True, "bottom": 1}))
                for row in _sides_as_text(frame).iter_rows():
                    n_rows += 1
                    _write_row(sheet, n_rows, row)
            sheet.autofilter(0, 0, n_rows, frame.width - 1)
        yield from blocks_of(path)


def _write_header(sheet: Any, frame: pl.DataFrame, style: Any) -> None:
    sheet.freeze_panes(1, 0)
    for position, (name, dtype) in enumerate(frame.schema.items()):
        sheet.set_column(position, position, 45 if dtype.is_nested() else max(12, len(name) + 4))
        sheet.write_string(0, position, name, style)


def _sides_as_text(frame: pl.DataFrame) -> pl.DataFrame:
    """Items between commas, quoted as in CSV where they must be. The library would take <r> for its own markup."""
    item = pl.element()
    quoted = pl.when(item.str.contains('[,"]|^<r>')).then('"' + item.str.replace_all('"', '""') + '"').otherwise(item)
    return frame.with_columns(pl.col(pl.List(pl.String)).list.eval(quoted).list.join(", "))


def _write_row(sheet: Any, number: int, row: tuple[Any, ...]) -> None:
    for position, value in enumerate(map(json_number, row)):
        if isinstance(value, str):
            if len(value) > _LONGEST_CELL:
                raise cannot_export("xlsx", f"takes {_LONGEST_CELL:,} characters a cell, and a rule has more", "csv")
            sheet.write_string(number, position, value)
        elif isinstance(value, bool):
            sheet.write_boolean(number, position, value)
        elif value is not None:
            sheet.write_number(number, position, value)
