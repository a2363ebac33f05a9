"""Rules as an Excel sheet. Text is written as text, so no item can become a formula or a link."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import polars as pl
import xlsxwriter

from core.errors import cannot_export
from core.exports.selection import Selection
from core.exports.tables import blocks_of, flatten
from core.rules.findings import Finding
from core.rules.ruleset import RuleSet, RuleSetInfo
from core.rules.views import json_number

MAX_RULES = (1 << 20) - 1  # a sheet's rows, less the header
_MAX_CELL_LENGTH = 32_767
_ROWS_PER_STEP = 1000

# The widths of columns, in characters.
_ITEMS_WIDTH = 45
_SENTENCE_WIDTH = 120
_MIN_WIDTH = 12
_FILTER_BUTTON_WIDTH = 4


def write(ruleset: RuleSet, selection: Selection) -> Iterator[bytes]:
    """Yield the workbook in blocks."""
    selection.check_at_most(ruleset, MAX_RULES, "xlsx")
    with TemporaryDirectory() as scratch:
        path = Path(scratch, "rules.xlsx")
        workbook = xlsxwriter.Workbook(path, {"constant_memory": True, "tmpdir": scratch})
        frames_by_sheet: dict[str, Iterable[pl.DataFrame]] = {"rules": map(flatten, selection.frames(ruleset))}
        frames_by_sheet |= _explaining_sheets(ruleset.info)
        with ExitStack() as open_files:
            for name, frames in frames_by_sheet.items():
                sheet = workbook.add_worksheet(name)
                open_files.enter_context(sheet.row_data_fh)  # XlsxWriter closes it only once the workbook is packed.
                yield from _write_sheet(workbook, sheet, frames)
            workbook.close()
        yield from blocks_of(path)


def _explaining_sheets(info: RuleSetInfo) -> dict[str, list[pl.DataFrame]]:
    """Return what a reader of the workbook alone needs, to know what the rules' `finding` or group stands for."""
    if info.findings:
        rows = [_finding_row(number, finding) for number, finding in enumerate(info.findings, start=1)]
        return {"findings": [pl.DataFrame(rows, infer_schema_length=None)]}
    if info.kind == "compare":
        filters = [info.params.get("a"), info.params.get("b")]
        texts = [json.dumps(each, ensure_ascii=False) if each else "all the rest" for each in filters]
        return {"groups": [pl.DataFrame({"group": ["a", "b"], "filter": texts})]}
    return {}


def _finding_row(number: int, finding: Finding) -> dict[str, Any]:
    """The counts are those that the sentence gives."""
    counted = finding.several or finding
    return {
        "finding": number,
        "sentence": re.sub("^<r>", " <r>", finding.sentence),  # XlsxWriter would take it for its own markup.
        "items": finding.labels,
        "count": counted.count,
        "expected_count": counted.expected_count,
        "amount": finding.amount,
    }


def _write_sheet(workbook: Any, sheet: Any, frames: Iterable[pl.DataFrame]) -> Iterator[bytes]:
    """This yields only empty blocks, at which the caller can stop it."""
    last_row = 0
    last_column = 0
    for number, frame in enumerate(frames):
        if number == 0:
            _write_header(sheet, frame, style=workbook.add_format({"bold": True, "bottom": 1}))
            last_column = frame.width - 1
        for values in _sides_as_text(frame).iter_rows():
            last_row += 1
            _write_row(sheet, last_row, values)
            if last_row % _ROWS_PER_STEP == 0:
                yield b""
    sheet.autofilter(0, 0, last_row, last_column)


def _write_header(sheet: Any, frame: pl.DataFrame, style: Any) -> None:
    sheet.freeze_panes(1, 0)  # The header stays in view.
    for column, (name, dtype) in enumerate(frame.schema.items()):
        width = max(_MIN_WIDTH, len(name) + _FILTER_BUTTON_WIDTH)
        if dtype.is_nested():
            width = _ITEMS_WIDTH
        if name == "sentence":
            width = _SENTENCE_WIDTH
        sheet.set_column(column, column, width)
        sheet.write_string(0, column, name, style)


def _sides_as_text(frame: pl.DataFrame) -> pl.DataFrame:
    """Turn each list into items between commas, quoted as in CSV where they must be."""
    item = pl.element()
    needs_quotes = item.str.contains('[,"]|^<r>')  # XlsxWriter would take a leading <r> for its own markup.
    quoted = '"' + item.str.replace_all('"', '""') + '"'
    item_text = pl.when(needs_quotes).then(quoted).otherwise(item)
    return frame.with_columns(pl.col(pl.List(pl.String)).list.eval(item_text).list.join(", "))


def _write_row(sheet: Any, row: int, values: tuple[Any, ...]) -> None:
    # Like JSON, a sheet has neither infinity nor NaN. The one becomes text, and the other an empty cell.
    for column, value in enumerate(map(json_number, values)):
        if isinstance(value, str):
            if len(value) > _MAX_CELL_LENGTH:
                why = f"takes {_MAX_CELL_LENGTH:,} characters a cell, and a rule has more"
                raise cannot_export("xlsx", why, instead="csv")
            sheet.write_string(row, column, value)
        elif isinstance(value, bool):
            sheet.write_boolean(row, column, value)
        elif value is not None:
            sheet.write_number(row, column, value)
