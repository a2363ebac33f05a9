"""What a grid's rows are: titles, a header and records, or baskets. This is judged from the first rows."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from core.data.formats.sheets import Grid, Records, frame_of
from core.data.options import Layout, ReadLimits, ReadOptions
from core.data.table import NameIndex, normalise_text
from core.errors import InvalidInput, quote, quote_list
from core.model import Notices

MAX_TITLES = 30
_MAX_HEAD_ROWS = 1000
_MAX_HEAD_CELLS = 200_000

# Rows are regular if this share have one width. Fewer rows than the minimum may be alike by chance.
_REGULAR_SHARE = 0.6
_MIN_REGULAR_ROWS = 4
# If more than this share of the first row's values occur again below it, they are items and not names of columns.
_MAX_RECURRING_SHARE = 0.25

_NUMBER = re.compile(r"[-+]?[\d.,]*\d[\d.,]*")
_NUMBER_OR_PLURAL_SUFFIX = re.compile(r"[\s_#(]*(\d+|s|s\))$")  # of "item 1", "item_2", "items" or "item(s)"
_BASKET_HEADER_WORDS = {"item", "product", "article", "basket", "transaction", "column"}


@dataclass(frozen=True)
class Row:
    position: int  # in the grid, from 0
    cells: list[str]

    @property
    def number(self) -> int:
        """The row's number as the user counts it."""
        return self.position + 1

    @property
    def filled(self) -> list[str]:
        """The cells that are not empty."""
        return [cell for cell in self.cells if cell]

    @property
    def trimmed_length(self) -> int:
        """The number of cells, without the empty ones at the end."""
        return max((number for number, cell in enumerate(self.cells, 1) if cell), default=0)

    def fits_under(self, header: "Row") -> bool:
        """Whether the row has a cell for each name in the header, and no value beyond the header's end."""
        return len(self.cells) >= header.trimmed_length and self.trimmed_length <= len(header.cells)


def count_skipped_rows(grid: Grid, options: ReadOptions) -> int:
    """The number of leading rows that the user or the format says are no data."""
    return max(options.skip_rows or 0, grid.preamble)


def read_head(grid: Grid, options: ReadOptions) -> list[Row]:
    """Return the first rows that are not empty."""
    head: list[Row] = []
    n_cells = 0
    for position, cells in islice(enumerate(grid.rows()), count_skipped_rows(grid, options), None):
        row = Row(position, [normalise_text(cell) for cell in cells])
        if row.filled:
            head.append(row)
            n_cells += len(cells)
        if len(head) >= _MAX_HEAD_ROWS or (n_cells > _MAX_HEAD_CELLS and len(head) > MAX_TITLES):
            break
    if not head:
        raise InvalidInput(
            "empty_file", "The file holds no data. Send it as the request's body, or as the field `file`."
        )
    return head


def count_titles(head: list[Row], grid: Grid, options: ReadOptions) -> int:
    """Count the head's rows that stand above a table's header, such as "Sales report" and "Printed on 3 May"."""
    if grid.exact or options.skip_rows is not None:
        return 0
    if options.basket_column and options.item_column:
        for n_titles, row in enumerate(head[:MAX_TITLES]):
            names = NameIndex(row.cells)
            if names.get(options.basket_column) is not None and names.get(options.item_column) is not None:
                return n_titles

    # The second half of the head is taken to be data, and shows which columns the table uses.
    data_rows = head[len(head) // 2 :]
    used_columns = {position for row in data_rows for position, cell in enumerate(row.cells) if cell}
    occurrences = Counter(cell for row in head for cell in row.filled)
    for n_titles in range(min(MAX_TITLES, len(head) - 1)):
        row = head[n_titles]
        has_repeated_word = any(occurrences[cell] > 1 and not _is_number(cell) for cell in row.filled)
        if has_repeated_word or _spans_table(row, head[n_titles + 1], used_columns):
            return n_titles
    return 0


def _spans_table(row: Row, next_row: Row, used_columns: set[int]) -> bool:
    """Whether a row is as wide as a header would be. A title fills half of the table's columns at most."""
    table_width = max(used_columns) + 1
    # pandas gives its index no name, so a frame with one column has a header such as ",item".
    if len(used_columns) == 2 and row.cells[0] == "" and row.trimmed_length == table_width:
        return True
    # "Shop,Berlin" is a title even above three columns, if a blank row sets it apart from a row of the full width.
    is_above_blank_row = next_row.position > row.position + 1
    if is_above_blank_row and row.trimmed_length < table_width and next_row.trimmed_length == table_width:
        return False
    return len(row.filled) > len(used_columns) / 2


def choose_layout(rows: list[Row]) -> Layout:
    """Choose between baskets and a table, from the rows below any titles. Rows that could be either are refused."""
    first = rows[0]
    body = rows[1:]
    columns_below = _columns_of_values(first.filled, body)
    misfit = next((row for row in body if not row.fits_under(first)), None)
    if misfit is not None:
        if _may_be_damaged_table(first, body, columns_below):
            raise InvalidInput(
                "ambiguous_layout",
                f"Row {first.number} looks like a header of {first.trimmed_length} columns, but row "
                f"{misfit.number} has {len(misfit.cells)} cells. Mend that row, or give "
                "layout=table or layout=baskets.",
            )
        return "baskets"
    if _may_be_data(first, columns_below) or _may_be_padded_baskets(rows):
        raise InvalidInput(
            "ambiguous_layout",
            f"Row {first.number} ({quote_list(first.filled, 5)}) may not be a table's header: its values recur "
            "below, or the rows look like padded baskets. Give layout=baskets for a basket a row, or layout=table if "
            "that row does name the columns. A table needs a header.",
        )
    return "table"


def _columns_of_values(values: list[str], rows: list[Row]) -> dict[str, set[int]]:
    """For each value, the columns in which the rows have it."""
    columns_of: dict[str, set[int]] = {value: set() for value in values}
    for row in rows:
        for position, cell in enumerate(row.cells):
            if cell in columns_of:
                columns_of[cell].add(position)
    return columns_of


def _may_be_damaged_table(first: Row, body: list[Row], columns_below: dict[str, set[int]]) -> bool:
    """Whether rows of different lengths may still be a table, such as one with an unquoted comma in an address."""
    n_recurring = sum(bool(columns_below[cell]) for cell in first.filled)
    if n_recurring > _MAX_RECURRING_SHARE * len(first.filled) or any(map(_is_number, first.filled)):
        return False
    commonest_width, n_alike = Counter(len(row.cells) for row in body).most_common(1)[0]
    is_regular = commonest_width > 1 and n_alike >= _REGULAR_SHARE * len(body)
    has_numbers = any(map(_is_number, body[0].filled))
    return is_regular and (len(body) >= _MIN_REGULAR_ROWS or has_numbers)


def _may_be_data(first: Row, columns_below: dict[str, set[int]]) -> bool:
    """Whether the first of some rows of one width may be a basket or a record, and not a header.

    In "tea,jam" above "jam,milk", half of its values turn up in another column, as items do. In "5.1,setosa" above
    "4.9,setosa", each of its values is a number or occurs again, as in a table with no header.
    """
    n_in_other_columns = sum(bool(columns_below[cell] - {i}) for i, cell in enumerate(first.cells) if cell)
    if n_in_other_columns >= len(first.filled) / 2:
        return True
    return all(columns_below[cell] or _is_number(cell) for cell in first.filled)


def _may_be_padded_baskets(rows: list[Row]) -> bool:
    """Whether the rows may be baskets that a spreadsheet has padded to one width, as in "tea,jam,," and "milk,,,"."""
    has_gaps = any(len(row.filled) < row.trimmed_length for row in rows)
    if has_gaps:
        return False
    first = rows[0]
    lengths = {row.trimmed_length for row in rows}
    return first.trimmed_length < max(lengths) or (is_basket_header(first.filled) and len(lengths) > 1)


def _is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def is_basket_header(cells: list[str]) -> bool:
    """Whether a row only numbers the places in a basket.

    >>> is_basket_header(["Item 1", "Item 2"]), is_basket_header(["Items"]), is_basket_header(["tea", "jam"])
    (True, True, False)
    """
    stems = {_NUMBER_OR_PLURAL_SUFFIX.sub("", cell.casefold()) for cell in cells}
    return len(stems) == 1 and stems <= _BASKET_HEADER_WORDS


def read_records(grid: Grid, header: Row, limits: ReadLimits, notices: Notices) -> Records:
    """Read the rows under a header."""
    width = len(header.cells)
    limits.check_columns(width)
    short_rows: list[int] = []
    checked_rows = _rows_under(header, grid, short_rows)
    frame = grid.frame(header.number, width)
    if frame is None:
        frame = frame_of(checked_rows, width, limits)
    elif frame[:, header.trimmed_length - 1].has_nulls():
        # The fast reader cannot tell an empty last cell from a short row, so the slow one looks for short rows.
        for _ in checked_rows:
            pass
    notices.add(
        "short_rows",
        "These rows have fewer cells than the header. The cells that they lack were taken to be the last ones.",
        len(short_rows),
        (f"row {number}" for number in short_rows),
    )
    return Records(header.cells, frame, first_row=header.number + 1, delimiter=grid.delimiter, decimal=grid.decimal)


def _rows_under(header: Row, grid: Grid, short_rows: list[int]) -> Iterator[list[str]]:
    """Yield each row at the header's width. The numbers of rows that lack cells are appended to `short_rows`."""
    width = len(header.cells)
    n_named = header.trimmed_length
    for number, cells in islice(enumerate(grid.rows(), 1), header.number, None):
        if len(cells) > width and any(map(normalise_text, cells[width:])):
            line = (grid.delimiter or ",").join(cells)
            raise InvalidInput(
                "ragged_rows",
                f"Row {number} has {len(cells)} cells, but the header in row {header.number} has {width}: "
                f"{quote(line)}. Put quotation marks around a cell that holds the "
                "separator, or give `delimiter` or `skip_rows`; for a basket a row, give layout=baskets.",
            )
        if len(cells) < n_named and any(map(normalise_text, cells)):
            short_rows.append(number)
        if len(cells) == width:
            yield cells
        else:
            padded = cells + [""] * width
            yield padded[:width]
