"""What a grid's rows are: titles, a header and records, or baskets. This is judged from the first rows."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import islice

from core.data.formats.sheets import Grid
from core.data.options import Layout, ReadOptions
from core.data.table import NameIndex, normalise_text, position_of_default_name
from core.errors import InvalidInput, quote_list
from core.fixes import Fix, fix

MAX_TITLES = 30
_MAX_HEAD_ROWS = 1000
_MAX_HEAD_CELLS = 200_000

# Rows are regular if this share have one width. Fewer rows than the minimum may be alike by chance.
_REGULAR_SHARE = 0.6
_MIN_REGULAR_ROWS = 4
# If more than this share of the first row's values occur again below it, they are items and not names of columns.
_MAX_RECURRING_SHARE = 0.25

# A first row that comes again in fewer than this share of the rows is a header that was repeated.
_MAX_REPEATED_HEADER_SHARE = 0.1

_AS_BASKETS = fix("Read each row as a basket of items.", layout="baskets")
_WITH_HEADER = fix("Read a table whose first row names the columns.", header_rows=1)
_WITHOUT_HEADER = fix("Read a table that has no header, so that its first row is data.", header_rows=0)
_WITHOUT_ROW_NAMES = fix("Leave out the first cell of each row, which only names it.", ignore_columns=["column_1"])

_ID_NAME = re.compile(r"(id|no|nr|number|key|index|order|invoice|#)\W*$", re.IGNORECASE)
_NUMBER = re.compile(r"[-+]?[\d.,]*\d[\d.,]*")
_NUMBER_OR_PLURAL_SUFFIX = re.compile(r"[\s_#(]*(\d+|s|s\))$")  # of "item 1", "item_2", "items" or "item(s)"
_BASKET_HEADER_WORDS = {"item", "product", "article", "basket", "transaction", "column", "itemlist"}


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
        return next((length for length in range(len(self.cells), 0, -1) if self.cells[length - 1]), 0)

    def fits_under(self, header: "Row") -> bool:
        """Whether the row has a cell for each name in the header, and no value beyond the header's end."""
        return len(self.cells) >= header.trimmed_length and self.trimmed_length <= len(header.cells)


def count_skipped_rows(grid: Grid, options: ReadOptions) -> int:
    """The number of leading rows that the user or the format says are no data."""
    return max(options.skip_rows or 0, grid.preamble)


def names_first_column(options: ReadOptions) -> bool:
    """Whether an option ignores column_1, or gives it a role."""
    return 0 in map(position_of_default_name, options.ignore_columns + options.named_columns)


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
    if grid.exact or options.skip_rows is not None or options.header_rows == 0:
        return 0
    if options.item_column:
        wanted = [*options.basket_columns, options.item_column]
        for n_titles, row in enumerate(head[:MAX_TITLES]):
            names = NameIndex(row.cells)
            if all(names.get(name) is not None for name in wanted):
                return n_titles

    # The second half of the head is taken to be data, and shows which columns the table uses.
    data_rows = head[len(head) // 2 :]
    used_columns = {position for row in data_rows for position, cell in enumerate(row.cells) if cell}
    occurrences = Counter(cell for row in head for cell in row.filled)
    for n_titles in range(min(MAX_TITLES, len(head) - 1)):
        row = head[n_titles]
        has_repeated_word = any(occurrences[cell] > 1 and not is_number(cell) for cell in row.filled)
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


def has_row_names(rows: list[Row], grid: Grid, options: ReadOptions) -> bool:
    """Whether each row starts with a name for which the header has no cell, as R's write.table gives it.

    An unquoted comma in every row, as in an address or a price, makes rows one cell too long as well. So with commas,
    the names must be numbers that the header does not account for, unless the user has named their column.
    """
    if not _is_one_cell_short(rows) or options.header_rows == 0 or grid.exact:
        return False
    if names_first_column(options):
        return True
    header = rows[0]
    body = rows[1:]
    if not _may_be_damaged_table(header, body, _columns_of_values(header.filled, body)):
        return False
    are_numbers = all(row.cells[0].isdecimal() for row in body)
    return grid.delimiter != "," or (are_numbers and not _ID_NAME.search(header.cells[0]))


def _is_one_cell_short(rows: list[Row]) -> bool:
    """Whether every other row has one cell more than the first, and starts with a value of its own."""
    width = len(rows[0].cells) + 1
    body = rows[1:]
    return (
        all(len(row.cells) == width for row in body)
        and any(row.cells[-1] for row in body)
        and len({row.cells[0] for row in body} - {""}) == len(body)
    )


def choose_layout(rows: list[Row], header_rows: int | None = None) -> Layout:
    """Choose between baskets and a table, from the rows below any titles. Rows that could be either are refused."""
    first = rows[0]
    body = _without_repeats(first, rows[header_rows or 1 :])
    columns_below = _columns_of_values(first.filled, body)
    misfit = next((row for row in body if not row.fits_under(first)), None)
    if misfit is not None:
        if _may_be_damaged_table(first, body, columns_below):
            if header_rows is not None:
                return "table"
            raise InvalidInput(
                "ambiguous_layout",
                f"Row {first.number} looks like a header of {first.trimmed_length} columns, but row "
                f"{misfit.number} has {len(misfit.cells)} cells. Mend that row, or give "
                "layout=table or layout=baskets.",
                _misfit_fixes(rows),
            )
        return "baskets"
    if header_rows is None and (_may_be_data(first, columns_below) or _may_be_padded_baskets(rows)):
        raise InvalidInput(
            "ambiguous_layout",
            f"Row {first.number} ({quote_list(first.filled, 5)}) may not be a table's header: its values recur "
            "below, or the rows look like padded baskets. Give layout=baskets for a basket a row, or layout=table if "
            "that row does name the columns. For a table with no header, give header_rows=0.",
            _first_row_fixes(rows),
        )
    return "table"


def _without_repeats(first: Row, body: list[Row]) -> list[Row]:
    """The body without the copies of the first row, if those are rare or stand out above a column of numbers."""
    others = [row for row in body if row.cells != first.cells]
    if not others or len(others) == len(body) or any(map(is_number, first.filled)):
        return body
    are_rare = len(body) - len(others) < _MAX_REPEATED_HEADER_SHARE * len(body)
    columns = zip(*(row.cells for row in others), strict=False)
    has_numbers = any(all(re.search(r"\d", cell) for cell in column) for column in columns)
    return others if are_rare or has_numbers else body


def _misfit_fixes(rows: list[Row]) -> list[Fix]:
    if _is_one_cell_short(rows):
        return [_WITHOUT_ROW_NAMES, _AS_BASKETS]
    has_long_row = any(row.trimmed_length > len(rows[0].cells) for row in rows)
    return [_AS_BASKETS] if has_long_row else [_WITH_HEADER, _AS_BASKETS]


def _first_row_fixes(rows: list[Row]) -> list[Fix]:
    """The readings of rows of one width, the likeliest first. Items turn up in any column, but once in a row."""
    n_cells = Counter(cell for row in rows for cell in row.filled)
    n_columns = Counter(cell for cell, _ in {(cell, i) for row in rows for i, cell in enumerate(row.cells) if cell})
    recurring = [cell for cell, count in n_cells.items() if count > 1]
    values_move = sum(n_columns[cell] > 1 for cell in recurring) > len(recurring) / 2
    n_rows_with_repeats = sum(len(set(row.filled)) < len(row.filled) for row in rows)
    has_fractions = any(is_number(cell) and not cell.isdecimal() for cell in n_cells)
    if _may_be_padded_baskets(rows) or (values_move and n_rows_with_repeats < len(rows) / 4 and not has_fractions):
        return [_AS_BASKETS, _WITHOUT_HEADER, _WITH_HEADER]
    if any(n_cells[cell] > 1 for cell in rows[0].filled) or has_fractions:
        return [_WITHOUT_HEADER, _WITH_HEADER, _AS_BASKETS]
    return [_WITH_HEADER, _WITHOUT_HEADER, _AS_BASKETS]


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
    if n_recurring > _MAX_RECURRING_SHARE * len(first.filled) or any(map(is_number, first.filled)):
        return False
    commonest_width, n_alike = Counter(len(row.cells) for row in body).most_common(1)[0]
    is_regular = commonest_width > 1 and n_alike >= _REGULAR_SHARE * len(body)
    has_numbers = any(map(is_number, body[0].filled))
    return is_regular and (len(body) >= _MIN_REGULAR_ROWS or has_numbers)


def _may_be_data(first: Row, columns_below: dict[str, set[int]]) -> bool:
    """Whether the first of some rows of one width may be a basket or a record, and not a header.

    In "tea,jam" above "jam,milk", half of its values turn up in another column, as items do. In "5.1,setosa" above
    "4.9,setosa", each of its values is a number or occurs again, as in a table with no header.
    """
    n_in_other_columns = sum(bool(columns_below[cell] - {i}) for i, cell in enumerate(first.cells) if cell)
    if n_in_other_columns >= len(first.filled) / 2:
        return True
    return all(columns_below[cell] or is_number(cell) for cell in first.filled)


def _may_be_padded_baskets(rows: list[Row]) -> bool:
    """Whether the rows may be baskets that a spreadsheet has padded to one width, as in "tea,jam,," and "milk,,,"."""
    has_gaps = any(len(row.filled) < row.trimmed_length for row in rows)
    if has_gaps:
        return False
    first = rows[0]
    lengths = {row.trimmed_length for row in rows}
    return first.trimmed_length < max(lengths) or (is_basket_header(first.filled) and len(lengths) > 1)


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def is_basket_header(cells: list[str]) -> bool:
    """Whether a row only numbers the places in a basket.

    >>> is_basket_header(["Item 1", "Item 2"]), is_basket_header(["Items"]), is_basket_header(["tea", "jam"])
    (True, True, False)
    """
    stems = {_NUMBER_OR_PLURAL_SUFFIX.sub("", cell.casefold()) for cell in cells}
    return len(stems) == 1 and stems <= _BASKET_HEADER_WORDS
