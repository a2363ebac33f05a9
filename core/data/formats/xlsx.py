"""Excel workbooks. A cell is read by its value, not as its format shows it."""

import re
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from core.data.formats.sheets import Grid
from core.data.options import ReadLimits, ReadOptions
from core.data.table import NameIndex
from core.errors import InvalidInput, TooLarge, quote, quote_list
from core.model import Notices

_FAR_COLUMN = re.compile(rb' r="([A-Z]{2,3})\d+"[^>/]*>')  # of a cell that is not empty, beyond Z
_ROW = re.compile(rb'row r="(\d{1,10})"')


def read(path: Path, options: ReadOptions, limits: ReadLimits) -> Grid:
    notices = Notices()
    try:
        _check_size(path, limits)
        with path.open("rb") as file:
            sheet = _choose_sheet(CalamineWorkbook.from_filelike(file), options, notices)
    except (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError) as error:
        raise InvalidInput(
            "unreadable_file",
            f"The file is a zip archive, but no sound xlsx workbook ({quote(error)}). Save it again, or unpack it.",
        ) from error
    return Grid(lambda: _rows(sheet), decimal=".", notices=notices)


def _check_size(path: Path, limits: ReadLimits) -> None:
    """The library holds a sheet's whole rectangle in memory, so one cell in a far corner would exhaust it."""
    with zipfile.ZipFile(path) as packed:
        limits.check_decompressed(sum(entry.file_size for entry in packed.infolist()))
        for entry in packed.infolist():
            columns, height, tail = {b"Z"}, 0, b""
            with packed.open(entry) as part:
                while block := part.read(1 << 22):
                    columns.update(_FAR_COLUMN.findall(text := tail + block))
                    height, tail = max([height, *map(int, _ROW.findall(text))]), block[-200:]
            width = max(sum((letter - 64) * 26**power for power, letter in enumerate(name[::-1])) for name in columns)
            if width * height > limits.max_cells // 10:
                raise TooLarge(
                    "too_many_cells",
                    f"A sheet spans {height:,} rows and {width:,} columns, and may have {limits.max_cells // 10:,} "
                    "cells (a tenth of max_cells). Delete stray cells far from the data, or save it as CSV.",
                )


def _choose_sheet(workbook: CalamineWorkbook, options: ReadOptions, notices: Notices) -> CalamineSheet:
    sheets = [sheet for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    if options.sheet:
        names = [sheet.name for sheet in sheets]
        position = NameIndex(names).get(options.sheet)
        if position is None and options.sheet.isdecimal() and 0 < int(options.sheet) <= len(names):
            position = int(options.sheet) - 1
        if position is None:
            raise InvalidInput(
                "unknown_sheet",
                f"sheet: there is no sheet {quote(options.sheet)}. Choose from: {quote_list(names, 30)}.",
            )
        return workbook.get_sheet_by_name(names[position])
    names = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
    chosen = None
    for sheet in map(workbook.get_sheet_by_name, names):
        if _holds_data(sheet, options):
            chosen = sheet
            break
        if chosen is None or sheet.width * sheet.height > chosen.width * chosen.height:
            chosen = sheet
    if chosen is None:
        raise InvalidInput("empty_file", "The workbook shows no sheet. Name a hidden one in `sheet`.")
    others = [name for name in names if name != chosen.name]
    detail = f"Only the sheet {quote(chosen.name)} was read. To read another, name it in `sheet`."
    notices.add("other_sheets", detail, len(others), others)
    return chosen


def _holds_data(sheet: CalamineSheet, options: ReadOptions) -> bool:
    """As opposed to a cover or a few notes."""
    if options.item_column:
        return any(NameIndex(map(_text, row)).get(options.item_column) is not None for row in sheet.to_python(nrows=30))
    return sheet.width > 2 or (sheet.width == 2 and sheet.height > 10)


def _rows(sheet: CalamineSheet) -> Iterator[list[str]]:
    if not sheet.start:
        return
    # A cell that is merged down, as an order's number often is, holds for each of its rows.
    repeated = defaultdict(list)
    for (top, left), (bottom, right) in sheet.merged_cell_ranges or ():
        if left == right and 0 <= left - sheet.start[1] < sheet.width:
            for number in range(top + 1, min(bottom + 1, sheet.start[0] + sheet.height)):
                repeated[number].append(left - sheet.start[1])
    above = [""] * sheet.width
    for number, values in enumerate(sheet.iter_rows()):
        cells = [value if type(value) is str else _text(value) for value in values]
        for position in repeated.get(number, ()):
            cells[position] = above[position]
        yield (above := cells)


def _text(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.0f}" if value.is_integer() and abs(value) < 2**53 else f"{value:.15g}"  # Excel's own digits
    return str(value).upper() if isinstance(value, bool) else str(value)
