"""The rows under a grid's header, as named columns."""

from collections.abc import Iterable, Iterator
from itertools import islice

import polars as pl

from core.data.formats.sheets import Grid, Records, frame_of, in_blocks
from core.data.options import NAME_OF_DELIMITER, ReadLimits, ReadOptions
from core.data.reading.structure import MAX_TITLES, Row, is_number
from core.data.table import NameIndex, default_name, normalise_text
from core.errors import InvalidInput, quote
from core.fixes import Fix, fix
from core.model import Notices


def numbered_header(rows: list[Row]) -> Row:
    """A header for rows that have none. It stands just above them."""
    width = max(row.trimmed_length for row in rows)
    padding = [""] * (max(len(row.cells) for row in rows) - width)
    return Row(rows[0].position - 1, [default_name(position) for position in range(width)] + padding)


def title_fixes(titles: list[Row], header: Row) -> list[Fix]:
    """Offer the row just above the header as the header, if the one that was chosen has a number, as data would."""
    if not titles or not any(map(is_number, header.cells)):
        return []
    last = titles[-1]
    if last.number != header.position or len(last.filled) < 2 or len(last.cells) < header.trimmed_length:
        return []
    return [fix(f"Take row {last.number} as the names of the columns.", skip_rows=last.position)]


def unknown_column_fixes(head: list[Row], options: ReadOptions) -> list[Fix]:
    """The options under which the file has the columns that the user has named."""
    wanted = options.named_columns + options.ignore_columns
    if not wanted:
        return []

    def has_all(cells: list[str]) -> bool:
        names = NameIndex(cells)
        return all(names.get(name) is not None for name in wanted)

    width = max(row.trimmed_length for row in head)
    if has_all([default_name(position) for position in range(width)]):
        return [fix("Read the file as having no header, so that its columns are numbered.", header_rows=0)]
    for row in head[:MAX_TITLES]:
        if has_all(row.cells):
            is_first = row is head[0]
            return [] if is_first else [fix(f"Take row {row.number} as the header.", skip_rows=row.position)]
        for delimiter, name in NAME_OF_DELIMITER.items():
            if has_all([part for cell in row.cells for part in cell.split(delimiter)]):
                return [fix(f"Split the rows at every {name}.", delimiter=name)]
    return []


def read_records(grid: Grid, header: Row, options: ReadOptions, limits: ReadLimits, notices: Notices) -> Records:
    """Read the rows under a header."""
    width = len(header.cells)
    limits.check_columns(width)
    short_rows: list[int] = []
    n_above = header.position + (options.header_rows or 1)
    checked_rows = _rows_under(header, islice(grid.rows(), n_above, None), n_above, grid, short_rows)
    frame = grid.frame(n_above, width)
    if frame is None:
        frame = frame_of(checked_rows, width, limits)
    elif frame[:, header.trimmed_length - 1].has_nulls():
        # The fast reader cannot tell an empty last cell from a short row, so the slow one looks for short rows.
        for _ in checked_rows:
            pass
    _warn_of_short_rows(short_rows, notices)
    return Records(header.cells, frame, first_row=n_above + 1, delimiter=grid.delimiter, decimal=grid.decimal)


def read_records_in_batches(
    grid: Grid, header: Row, options: ReadOptions, limits: ReadLimits, notices: Notices
) -> Records:
    """Like `read_records`, but the rows are read, and warned of, only as the result's `batches` are taken."""
    width = len(header.cells)
    limits.check_columns(width)
    n_header_rows = header.position + (options.header_rows or 1)

    def frames() -> Iterator[pl.DataFrame]:
        n_above = n_header_rows
        n_padded_rows = 0
        other_rows = islice(grid.rows(), n_above, None)
        for block in grid.blocks(n_above, width) if grid.blocks else in_blocks(other_rows, width):
            if isinstance(block, pl.DataFrame):
                yield block
            else:
                n_padded_rows += len(block)
                limits.check_cells(n_padded_rows, width)
                short_rows: list[int] = []
                for rows in in_blocks(_rows_under(header, block, n_above, grid, short_rows), width):
                    yield frame_of(iter(rows), width, limits)
                _warn_of_short_rows(short_rows, notices)
            n_above += len(block)

    return Records(
        header.cells, [], first_row=n_header_rows + 1, delimiter=grid.delimiter, decimal=grid.decimal, batches=frames
    )


def _warn_of_short_rows(row_numbers: list[int], notices: Notices) -> None:
    detail = "These rows have fewer cells than the header. The cells that they lack were taken to be the last ones."
    notices.add("short_rows", detail, len(row_numbers), (f"row {number}" for number in row_numbers))


def _ragged_fixes(header: Row, long_row: Row) -> list[Fix]:
    fixes = []
    if long_row.position == header.number and header.number > 0:
        fixes.append(fix(f"Skip row {header.number}, and take the next as the header.", skip_rows=header.number))
    has_numbers = any(map(is_number, long_row.cells))
    if not has_numbers:
        fixes.append(fix("Read each row as a basket of items.", layout="baskets"))
    return fixes


def _rows_under(
    header: Row, rows: Iterable[list[str]], n_above: int, grid: Grid, short_rows: list[int]
) -> Iterator[list[str]]:
    """Yield each row at the header's width. The numbers of rows that lack cells are appended to `short_rows`."""
    width = len(header.cells)
    n_named = header.trimmed_length
    has_header = header.cells[0] != default_name(0)
    width_source = f"the header in row {header.number}" if has_header else "the table"
    for number, cells in enumerate(rows, n_above + 1):
        if len(cells) > width and any(map(normalise_text, cells[width:])):
            line = (grid.delimiter or ",").join(cells)
            raise InvalidInput(
                "ragged_rows",
                f"Row {number} has {len(cells)} cells, but {width_source} has {width}: "
                f"{quote(line)}. Put quotation marks around a cell that holds the "
                "separator, or give `delimiter` or `skip_rows`; for a basket a row, give layout=baskets.",
                _ragged_fixes(header, Row(number - 1, cells)),
            )
        if len(cells) < n_named and any(map(normalise_text, cells)):
            short_rows.append(number)
        if len(cells) == width:
            yield cells
        else:
            padded = cells + [""] * width
            yield padded[:width]
