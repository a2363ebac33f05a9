"""What a grid's rows are: titles, a header and records, or baskets."""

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
_HEAD_CELLS = 200_000
_NUMBER = re.compile(r"[-+]?[\d.,]*\d[\d.,]*")


@dataclass(frozen=True)
class Row:
    position: int
    cells: list[str]

    @property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell]

    @property
    def extent(self) -> int:
        """Its length without the empty cells at the end."""
        return max((position for position, cell in enumerate(self.cells, 1) if cell), default=0)

    def fits_under(self, header: "Row") -> bool:
        return len(self.cells) >= header.extent and self.extent <= len(header.cells)


def read_head(grid: Grid, options: ReadOptions) -> list[Row]:
    """The first rows that are not empty."""
    head: list[Row] = []
    n_cells = 0
    for position, cells in islice(enumerate(grid.rows()), max(options.skip_rows or 0, grid.preamble), None):
        row = Row(position, [normalise_text(cell) for cell in cells])
        if row.filled:
            head.append(row)
            n_cells += len(cells)
        if len(head) >= 1000 or (n_cells > _HEAD_CELLS and len(head) > MAX_TITLES):
            break
    if not head:
        raise InvalidInput(
            "empty_file", "The file holds no data. Send it as the request's body, or as the field `file`."
        )
    return head


def count_titles(head: list[Row], grid: Grid, options: ReadOptions) -> int:
    """How many of the head's rows stand above a table's header."""
    if grid.exact or options.skip_rows is not None:
        return 0
    if options.basket_column and options.item_column:
        for n_titles, row in enumerate(head[:MAX_TITLES]):
            names = NameIndex(row.cells)
            if names.get(options.basket_column) is not None and names.get(options.item_column) is not None:
                return n_titles
    used = {position for row in head[len(head) // 2 :] for position, cell in enumerate(row.cells) if cell}
    occurrences = Counter(cell for row in head for cell in row.filled)
    for n_titles, row in enumerate(head[: min(MAX_TITLES, len(head) - 1)]):
        # A data frame's index has no name, so its header may lack just the first.
        index_only = len(used) == 2 and row.cells[0] == "" and row.extent == max(used) + 1
        recurs = any(occurrences[cell] > 1 and not _NUMBER.fullmatch(cell) for cell in row.filled)
        below = head[n_titles + 1]
        set_apart = below.position > row.position + 1 and row.extent < below.extent == max(used) + 1
        if (2 * len(row.filled) > len(used) and not set_apart) or index_only or recurs:
            return n_titles
    return 0


def choose_layout(rows: list[Row]) -> Layout:
    """Baskets or a table, from the rows below any titles. Refuses where it could be either."""
    first, body = rows[0], rows[1:]
    columns_of: dict[str, set[int]] = {cell: set() for cell in first.filled}
    for row in body:
        for position, cell in enumerate(row.cells):
            if cell in columns_of:
                columns_of[cell].add(position)
    n_recurring = sum(bool(columns_of[cell]) for cell in first.filled)
    misfits = [row for row in body if not row.fits_under(first)]
    if misfits:
        width, n_alike = Counter(len(row.cells) for row in body).most_common(1)[0]
        has_numbers = any(_NUMBER.fullmatch(cell) for cell in body[0].filled)
        regular = width > 1 and n_alike >= 0.6 * len(body) and (len(body) >= 4 or has_numbers)
        if 4 * n_recurring > len(first.filled) or not regular or any(map(_NUMBER.fullmatch, first.filled)):
            return "baskets"
        raise InvalidInput(
            "ambiguous_layout",
            f"Row {first.position + 1} looks like a header of {first.extent} columns, but row "
            f"{misfits[0].position + 1} has {len(misfits[0].cells)} cells. Mend that row, or give "
            "layout=table or layout=baskets.",
        )
    n_moving = sum(bool(columns_of[cell] - {position}) for position, cell in enumerate(first.cells) if cell)
    like_data = all(columns_of[cell] or _NUMBER.fullmatch(cell) for cell in first.filled)
    padded = first.extent < max(row.extent for row in rows) and all(len(row.filled) == row.extent for row in rows)
    if 2 * n_moving >= len(first.filled) or like_data or padded or _is_numbered_header(first.filled, rows):
        raise InvalidInput(
            "ambiguous_layout",
            f"Row {first.position + 1} ({quote_list(first.filled, 5)}) may not be a table's header: its values recur "
            "below, or the rows look like padded baskets. Give layout=baskets for a basket a row, or layout=table if "
            "that row does name the columns. A table needs a header.",
        )
    return "table"


def is_basket_header(cells: list[str]) -> bool:
    """Whether a row only numbers a basket's places.

    >>> is_basket_header(["Item 1", "Item 2"]), is_basket_header(["Items"]), is_basket_header(["tea", "jam"])
    (True, True, False)
    """
    stems = {re.sub(r"[\s_#(]*(\d+|s|s\))$", "", cell.casefold()) for cell in cells}
    return len(stems) == 1 and stems <= {"item", "product", "article", "basket", "transaction", "column"}


def _is_numbered_header(cells: list[str], rows: list[Row]) -> bool:
    packed_left = all(len(row.filled) == row.extent for row in rows)
    return is_basket_header(cells) and packed_left and len({row.extent for row in rows}) > 1


def read_records(grid: Grid, header: Row, limits: ReadLimits, notices: Notices) -> Records:
    """The rows under a header."""
    width, skip = len(header.cells), header.position + 1
    limits.check_columns(width)
    short: list[int] = []

    def checked_rows() -> Iterator[list[str]]:
        for number, cells in islice(enumerate(grid.rows(), 1), skip, None):
            if len(cells) > width and any(map(normalise_text, cells[width:])):
                raise InvalidInput(
                    "ragged_rows",
                    f"Row {number} has {len(cells)} cells, but the header in row {skip} has {width}: "
                    f"{quote((grid.delimiter or ',').join(cells))}. Put quotation marks around a cell that holds the "
                    "separator, or give `delimiter` or `skip_rows`; for a basket a row, give layout=baskets.",
                )
            if len(cells) < extent and any(map(normalise_text, cells)):
                short.append(number)
            yield cells if len(cells) == width else (cells + [""] * width)[:width]

    extent = header.extent
    frame = grid.frame(skip, width)
    if frame is None:
        frame = frame_of(checked_rows(), width, limits)
    elif frame[:, extent - 1].has_nulls():
        for _ in checked_rows():  # the quick reader cannot tell an empty last cell from a short row
            pass
    notices.add(
        "short_rows",
        "These rows have fewer cells than the header. The cells that they lack were taken to be the last ones.",
        len(short),
        (f"row {number}" for number in short),
    )
    return Records(header.cells, frame, skip + 1, grid.delimiter, grid.decimal)
