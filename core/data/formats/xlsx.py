"""Excel workbooks. A cell is read by its value, not as its format shows it."""

import re
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from core.data.formats.sheets import MAX_EXACT_INTEGER, Grid
from core.data.options import ReadLimits, ReadOptions
from core.data.table import NameIndex
from core.errors import InvalidInput, TooLarge, quote, quote_list
from core.fixes import fix
from core.model import Notices

_ZIP_SIGNATURE = b"PK\x03\x04"

# In a sheet's XML: the column of a cell beyond column Z that is not empty, and the number of a row.
_FAR_COLUMN = re.compile(rb' r="([A-Z]{2,3})\d+"[^>/]*>')
_ROW_NUMBER = re.compile(rb'row r="(\d{1,10})"')
_BLOCK_BYTES = 4 * 2**20
_OVERLAP_BYTES = 200  # so that a tag which straddles two blocks is found
_CELL_COST = 10  # a sheet's cell counts this many times towards max_cells

_HEADER_SEARCH_ROWS = 30
_MAX_NOTES_ROWS = 10
_MAX_SHEETS_OFFERED = 5
_MAX_CELLS_TO_LOOK_FURTHER = 100_000  # beside a larger sheet, loading the others could take long


def is_zip(path: Path, options: ReadOptions) -> bool:
    """Whether the file is a zip archive, as every workbook is."""
    with path.open("rb") as file:
        return file.read(len(_ZIP_SIGNATURE)) == _ZIP_SIGNATURE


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
    """Refuse a sheet that spans too many cells, before it is loaded.

    The library holds a sheet's whole rectangle in memory, so one cell in a far corner would exhaust it.
    """
    max_sheet_cells = limits.max_cells // _CELL_COST
    with zipfile.ZipFile(path) as archive:
        limits.check_decompressed(sum(entry.file_size for entry in archive.infolist()))
        for entry in archive.infolist():
            with archive.open(entry) as xml:
                height, width = _sheet_span(xml)
            if width * height > max_sheet_cells:
                raise TooLarge(
                    "too_many_cells",
                    f"A sheet spans {height:,} rows and {width:,} columns, and may have {max_sheet_cells:,} "
                    "cells (a tenth of max_cells). Delete stray cells far from the data, or save it as CSV.",
                )


def _sheet_span(xml: IO[bytes]) -> tuple[int, int]:
    """Return the numbers of a sheet's last row and last column. Every sheet is taken to reach column Z."""
    column_names = {b"Z"}
    height = 0
    overlap = b""
    while block := xml.read(_BLOCK_BYTES):
        text = overlap + block
        column_names.update(_FAR_COLUMN.findall(text))
        last_row = max(map(int, _ROW_NUMBER.findall(text)), default=0)
        height = max(height, last_row)
        overlap = block[-_OVERLAP_BYTES:]
    return height, max(map(_column_number, column_names))


def _column_number(name: bytes) -> int:
    """The number of a column with this name.

    >>> _column_number(b"A"), _column_number(b"AB")
    (1, 28)
    """
    number = 0
    for letter in name:
        number = 26 * number + letter - ord("A") + 1
    return number


def _choose_sheet(workbook: CalamineWorkbook, options: ReadOptions, notices: Notices) -> CalamineSheet:
    """Return the sheet that the user names, or else the first visible one that holds data, or else the largest."""
    worksheets = [sheet for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    if options.sheet:
        name = _find_sheet(options.sheet, [sheet.name for sheet in worksheets])
        return workbook.get_sheet_by_name(name)

    visible_names = [sheet.name for sheet in worksheets if sheet.visible == SheetVisibleEnum.Visible]
    chosen = None
    for name in visible_names:
        sheet = workbook.get_sheet_by_name(name)
        if _holds_data(sheet, options):
            chosen = sheet
            break
        if chosen is None or sheet.width * sheet.height > chosen.width * chosen.height:
            chosen = sheet
    if chosen is None:
        hidden = [fix(f"Read the hidden sheet {quote(sheet.name)}.", sheet=sheet.name) for sheet in worksheets]
        detail = "The workbook shows no sheet. Name a hidden one in `sheet`."
        raise InvalidInput("empty_file", detail, hidden[:_MAX_SHEETS_OFFERED])
    other_names = [name for name in visible_names if name != chosen.name]
    detail = f"Only the sheet {quote(chosen.name)} was read. To read another, name it in `sheet`."
    offered_names = other_names[:_MAX_SHEETS_OFFERED]
    if chosen.width * chosen.height <= _MAX_CELLS_TO_LOOK_FURTHER:
        offered_names = [name for name in offered_names if _is_worth_reading(workbook, name, options)]
    fixes = [fix(f"Read the sheet {quote(name)} instead.", sheet=name) for name in offered_names]
    notices.add("other_sheets", detail, len(other_names), other_names, fixes)
    return chosen


def _is_worth_reading(workbook: CalamineWorkbook, name: str, options: ReadOptions) -> bool:
    sheet = workbook.get_sheet_by_name(name)
    return sheet.height > _MAX_NOTES_ROWS or (sheet.height > 1 and _holds_data(sheet, options))


def _find_sheet(name_or_number: str, names: list[str]) -> str:
    position = NameIndex(names).get(name_or_number)
    if position is not None:
        return names[position]
    if name_or_number.isdecimal() and 1 <= int(name_or_number) <= len(names):
        return names[int(name_or_number) - 1]
    raise InvalidInput(
        "unknown_sheet", f"sheet: there is no sheet {quote(name_or_number)}. Choose from: {quote_list(names, 30)}."
    )


def _holds_data(sheet: CalamineSheet, options: ReadOptions) -> bool:
    """Whether a sheet is more than a cover, which has one column, or a few notes such as "Author | Sales team"."""
    if options.item_column:
        first_rows = sheet.to_python(nrows=_HEADER_SEARCH_ROWS)
        return any(NameIndex(map(_text, row)).get(options.item_column) is not None for row in first_rows)
    return sheet.width > 2 or (sheet.width == 2 and sheet.height > _MAX_NOTES_ROWS)


def _rows(sheet: CalamineSheet) -> Iterator[list[str]]:
    """Yield the rows as text. A cell that is merged down, as an order's number often is, holds for each of its rows."""
    if not sheet.start:
        return
    merged_with_above = _cells_merged_with_above(sheet, first_row=sheet.start[0], first_column=sheet.start[1])
    row_above = [""] * sheet.width
    for row, values in enumerate(sheet.iter_rows()):
        cells = [value if type(value) is str else _text(value) for value in values]
        for position in merged_with_above.get(row, ()):
            cells[position] = row_above[position]
        yield cells
        row_above = cells


def _cells_merged_with_above(sheet: CalamineSheet, first_row: int, first_column: int) -> dict[int, list[int]]:
    """For each row, the positions of the cells that continue a merged range which is one column wide.

    The library gives rows from the top of the sheet, but cells only from the first column that is used.
    """
    positions_by_row = defaultdict(list)
    last_row = first_row + sheet.height - 1
    for (top, left), (bottom, right) in sheet.merged_cell_ranges or ():
        position = left - first_column
        if left == right and 0 <= position < sheet.width:
            for row in range(top + 1, min(bottom, last_row) + 1):
                positions_by_row[row].append(position)
    return positions_by_row


def _text(value: Any) -> str:
    """Spell a cell's value as Excel does, which shows 15 significant digits at most."""
    if isinstance(value, bool):
        return str(value).upper()
    if not isinstance(value, float):
        return str(value)
    if value.is_integer() and abs(value) < MAX_EXACT_INTEGER:
        return f"{value:.0f}"
    return f"{value:.15g}"
