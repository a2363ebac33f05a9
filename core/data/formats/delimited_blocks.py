"""Delimited text in blocks of whole rows, which polars reads one at a time.

A line break ends a row if an even number of quotation marks stand before it. That holds only in text that keeps to the
standard, so each block is checked. The csv module reads the rest of the file from the first block that does not.
"""

import csv
import io
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
import polars as pl

from core.data.formats.batches import MAX_BATCH_BYTES
from core.data.formats.sheets import Block
from core.kernels import Array

_QUOTE = ord('"')
_LINE_FEED = ord("\n")
_CARRIAGE_RETURN = ord("\r")


class Dialect(NamedTuple):
    delimiter: str
    has_quoting: bool

    @property
    def csv_quoting(self) -> Literal[0, 3]:
        return csv.QUOTE_MINIMAL if self.has_quoting else csv.QUOTE_NONE


class _Rows(NamedTuple):
    """Whole rows, the last of which ends in a line feed."""

    text: bytes
    quotes: Array  # the positions of the quotation marks
    n_rows: int


def read_blocks(path: Path, start: int, dialect: Dialect, width: int, block_bytes: int) -> Iterator[Block]:
    """Yield the rows of UTF-8 text from the byte `start` on, for as long as they keep to the standard."""
    # Polars treats the start of its input specially: it looks for a byte order mark, compression and blank lines.
    first_row = dialect.delimiter.join("x" * width).encode() + b"\n"
    n_file_bytes = path.stat().st_size
    with path.open("rb") as file:
        while start < n_file_bytes:
            file.seek(start)
            text = first_row + file.read(block_bytes)
            if file.tell() == n_file_bytes and not text.endswith(b"\n"):
                text += b"\n"
            rows = _whole_rows(text, dialect)
            if rows.n_rows == 1 and block_bytes < min(MAX_BATCH_BYTES, n_file_bytes - start):
                block_bytes *= 2  # a row is longer than the block
                continue
            block = _read_block(rows, dialect, width) if rows.n_rows > 1 and _is_standard(rows, dialect) else None
            if block is None:
                raise NotStandard
            yield block
            start += len(rows.text) - len(first_row)


class NotStandard(Exception):
    """The rows after those that were yielded need the csv module, which can also say what is wrong with them."""


def _whole_rows(text: bytes, dialect: Dialect) -> _Rows:
    """The text down to the end of its last whole row."""
    characters = np.frombuffer(text, np.uint8)
    if not dialect.has_quoting or b'"' not in text:
        end = text.rfind(b"\n") + 1
        return _Rows(text[:end], np.empty(0, np.int64), int(np.count_nonzero(characters == _LINE_FEED)))
    quotes = np.flatnonzero(characters == _QUOTE)
    row_ends = _unquoted(characters, _LINE_FEED, quotes)
    end = row_ends[-1] + 1
    return _Rows(text[:end], quotes[quotes < end], len(row_ends))


def _unquoted(characters: Array, wanted: int, quotes: Array) -> Array:
    """The positions of a character outside of quoted cells."""
    positions = np.flatnonzero(characters == wanted)
    return positions[np.searchsorted(quotes, positions) % 2 == 0]


def _is_standard(rows: _Rows, dialect: Dialect) -> bool:
    """Whether quotation marks stand only around cells or in pairs within them, and no row ends in a lone CR."""
    characters = np.frombuffer(rows.text, np.uint8)
    delimiter = ord(dialect.delimiter)
    before_opening = characters[rows.quotes[0::2] - 1]
    after_closing = characters[rows.quotes[1::2] + 1]
    if not np.isin(before_opening, [delimiter, _LINE_FEED, _QUOTE]).all():
        return False
    if not np.isin(after_closing, [delimiter, _LINE_FEED, _CARRIAGE_RETURN, _QUOTE]).all():
        return False
    if b"\r" not in rows.text:
        return True
    returns = _unquoted(characters, _CARRIAGE_RETURN, rows.quotes)
    return bool((characters[returns + 1] == _LINE_FEED).all())


def _read_block(rows: _Rows, dialect: Dialect, width: int) -> Block | None:
    """The rows under the first, or None if they are damaged. They are a frame only if each has `width` cells."""
    frame = _read_frame(rows, dialect, width)
    if frame is not None:
        return frame.slice(1)
    try:
        lines = io.StringIO(rows.text.decode(), newline="")
        reader = csv.reader(lines, delimiter=dialect.delimiter, quoting=dialect.csv_quoting, skipinitialspace=True)
        return list(reader)[1:]
    except (UnicodeError, csv.Error):
        return None


def _read_frame(rows: _Rows, dialect: Dialect, width: int) -> pl.DataFrame | None:
    try:
        frame = pl.read_csv(
            rows.text,
            has_header=False,
            separator=dialect.delimiter,
            quote_char='"' if dialect.has_quoting else None,
            schema={str(position): pl.String for position in range(width)},
        )
    except pl.exceptions.PolarsError:
        return None
    if frame.height != rows.n_rows:
        return None
    if not frame[:, -1].has_nulls():
        return frame
    # Polars refuses a long row, but cannot tell an empty last cell from a short row. The delimiters show which it is.
    delimiters = _unquoted(np.frombuffer(rows.text, np.uint8), ord(dialect.delimiter), rows.quotes)
    return frame if len(delimiters) == rows.n_rows * (width - 1) else None
