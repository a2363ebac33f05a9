"""Delimited text: CSV with any separator, and FIMI files."""

import codecs
import csv
import mmap
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import compress, islice
from pathlib import Path
from typing import NamedTuple, TextIO

import polars as pl

from core.data.formats import spmf
from core.data.formats.delimited_blocks import Dialect, NotStandard, read_blocks
from core.data.formats.not_text import not_text_error, refuse_other_formats
from core.data.formats.sheets import Block, Grid, in_blocks
from core.data.notation import PRINTED_LIST
from core.data.options import Layout, ReadLimits, ReadOptions
from core.data.table import name_key
from core.errors import InvalidInput, TooLarge, quote
from core.fixes import Fix, fix

_DELIMITERS = "\t;|,"  # a tie goes to the earlier one, since a comma is the likeliest to be part of a text
_SAMPLE_CHARACTERS = 2**18
_REGULAR_SHARE = 0.9  # of the rows must have one width for a delimiter to make a table
_SEPARATOR_LINE = re.compile(r'"?sep=([^"\r\n])"?[,;\s]*', re.IGNORECASE)  # Excel's first line, such as sep=;
_INTEGERS = re.compile(r"\s*(-?\d+\s+)*(-?\d+)?\s*")  # a line of a FIMI file, such as "3 17 42"
_NO_DELIMITER = "\x1f"  # a control character that text does not hold, so that each line is one cell
_QUOTED_CELL = re.compile(r'"([^"]|"")*"')
_QUOTED_IN_LINE = re.compile(r'(?:^|(?<=,))"[^"]*"(?=,|$)')
_QUOTED_BETWEEN_SPACES = re.compile(r'"[^"]*"( "[^"]*")+\s*')  # the header that R's write.table gives by default
_MAX_FIMI_TITLES = 10
_ROWS_TO_COMPARE = 100  # between polars and the csv module
_MAX_BLOCK_BYTES = 8 * 2**20
_BLOCK_BYTES_PER_SEGMENT_ROW = 16


@contextmanager
def open_text(path: Path, encoding: str) -> Iterator[TextIO]:
    """Open a text file without its byte order mark. A decoding error in the block becomes an InvalidInput."""
    codec = "utf-8-sig" if _is_utf8(encoding) else encoding
    try:
        with path.open(encoding=codec, newline="") as file:
            yield file
    except UnicodeError as error:
        detail = (
            f"The file is not {encoding} text ({error}). Text is read as UTF-8 unless `encoding` says otherwise: "
            "try encoding=cp1252 for a CSV from Excel on Windows, or encoding=utf-16 for its Unicode text."
        )
        raise not_text_error(path, detail) from error


def _is_utf8(encoding: str) -> bool:
    return codecs.lookup(encoding).name in ("utf-8", "utf-8-sig")


def read(path: Path, options: ReadOptions, limits: ReadLimits) -> Grid:
    csv.field_size_limit(max(limits.max_cell_length, _SAMPLE_CHARACTERS))
    refuse_other_formats(path)
    sample = _read_sample(path, options.encoding)
    if options.implied_layout in (None, "baskets") and spmf.names_its_items(sample):
        return _read_spmf(path, options.encoding)
    layout: Layout | None = None
    preamble = 0
    separator_line = _SEPARATOR_LINE.fullmatch(sample[0]) if sample else None
    if separator_line:
        delimiter = options.delimiter or separator_line[1]
        preamble = 1
    else:
        delimiter = options.delimiter or _find_delimiter(sample[options.skip_rows :], options)
        n_titles = _count_fimi_titles(sample, options) if delimiter == " " else None
        if n_titles is not None:
            layout = "baskets"
            preamble = n_titles

    dialect = Dialect(delimiter, has_quoting=options.quoting == "standard")

    def rows() -> Iterator[list[str]]:
        with open_text(path, options.encoding) as file:
            yield from _parse(file, dialect, limits, sample)

    suits_polars = delimiter != " " and delimiter.isascii() and _is_utf8(options.encoding)

    def frame(n_skipped: int, width: int) -> pl.DataFrame | None:
        if not suits_polars:
            return None
        first_rows = list(islice(rows(), n_skipped, n_skipped + _ROWS_TO_COMPARE))
        return _read_with_polars(path, dialect, n_skipped, width, first_rows)

    def blocks(n_skipped: int, width: int) -> Iterator[Block]:
        block_bytes = min(_MAX_BLOCK_BYTES, _BLOCK_BYTES_PER_SEGMENT_ROW * limits.segment_rows)
        start = _start_of_row(path, n_skipped, dialect, limits, sample)
        n_rows_read = n_skipped
        try:
            for block in read_blocks(path, start, dialect, width, block_bytes):
                n_rows_read += len(block)
                yield block
        except NotStandard:
            yield from in_blocks(islice(rows(), n_rows_read, None), width)

    return Grid(
        rows,
        frame,
        layout=layout,
        preamble=preamble,
        delimiter=None if delimiter == _NO_DELIMITER else delimiter,
        n_bytes=path.stat().st_size,
        blocks=blocks if suits_polars else None,
    )


def _start_of_row(path: Path, position: int, dialect: Dialect, limits: ReadLimits, sample: list[str]) -> int:
    """The number of bytes above a row of UTF-8 text."""
    with path.open("rb") as raw_file:
        n_bytes = len(codecs.BOM_UTF8) if raw_file.read(len(codecs.BOM_UTF8)) == codecs.BOM_UTF8 else 0

    def counted(lines: Iterable[str]) -> Iterator[str]:
        nonlocal n_bytes
        for line in lines:
            n_bytes += len(line.encode())
            yield line

    with open_text(path, "utf-8") as file:
        for _ in islice(_parse(counted(file), dialect, limits, sample), position):
            pass
    return n_bytes


def _read_spmf(path: Path, encoding: str) -> Grid:
    def rows() -> Iterator[list[str]]:
        with open_text(path, encoding) as file:
            yield from spmf.named_baskets(file)

    return Grid(rows, layout="baskets", exact=True, n_bytes=path.stat().st_size)


def _read_sample(path: Path, encoding: str) -> list[str]:
    """Return the file's first lines."""
    with open_text(path, encoding) as file:
        sample = [line[:_SAMPLE_CHARACTERS] for line in file.readlines(_SAMPLE_CHARACTERS)]
    if any("\0" in line for line in sample):
        detail = (
            "The file holds NUL bytes, so it is not UTF-8 text. For UTF-16 give encoding=utf-16-le; "
            "save any other kind of file as CSV."
        )
        raise not_text_error(path, detail)
    return sample


def _parse(lines: Iterable[str], dialect: Dialect, limits: ReadLimits, sample: list[str]) -> Iterator[list[str]]:
    """Split lines into cells with the csv module. With a space as the delimiter, any run of spaces and tabs is one."""
    delimiter = dialect.delimiter
    if delimiter == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    reader = csv.reader(lines, delimiter=delimiter, quoting=dialect.csv_quoting, skipinitialspace=True, strict=True)
    line = 0  # the last line of the last whole row
    try:
        for row in reader:
            line = reader.line_num
            yield row
    except csv.Error as error:
        if "field limit" in str(error):
            raise TooLarge(
                "cell_too_long",
                f"A cell in line {line + 1} has more than {limits.max_cell_length:,} characters (max_cell_length). "
                "Look for a quotation mark that is never closed, or give `delimiter`.",
                _quoting_fixes(sample, dialect),
            ) from error
        raise InvalidInput(
            "broken_quotes",
            f"The row that starts in line {line + 1} has a quotation mark that is not closed just before a "
            f'{quote(delimiter)}. Write a quotation mark in a quoted cell as "", or give `delimiter` if that is wrong.',
            _quoting_fixes(sample, dialect),
        ) from error


def _quoting_fixes(sample: list[str], dialect: Dialect) -> list[Fix]:
    """Offer to turn quoting off, unless the file relies on it."""
    cells = [cell.strip() for line in sample for cell in line.split(dialect.delimiter)]
    n_quoted = sum(_QUOTED_CELL.fullmatch(cell) is not None for cell in cells)
    n_with_marks = sum('"' in cell for cell in cells)
    has_quoted_delimiter = any(
        dialect.delimiter in cell for line in sample for cell in _QUOTED_IN_LINE.findall(line.strip())
    )
    if not dialect.has_quoting or n_quoted > n_with_marks / 2 or (has_quoted_delimiter and dialect.delimiter == ","):
        return []
    return [fix("Treat quotation marks as ordinary characters.", quoting="none")]


def _read_with_polars(
    path: Path, dialect: Dialect, n_skipped: int, width: int, first_rows: list[list[str]]
) -> pl.DataFrame | None:
    """Read the rows with polars, or return None if it fails or disagrees with the csv module's `first_rows`.

    Polars is ten times as fast as the csv module, but takes only files that keep to the standard.
    """
    schema = {str(position): pl.String for position in range(width)}
    try:
        frame = pl.read_csv(
            path,
            has_header=False,
            separator=dialect.delimiter,
            quote_char='"' if dialect.has_quoting else None,
            schema=schema,
            skip_rows=n_skipped,
            glob=False,
        )
    except pl.exceptions.PolarsError:
        return None
    expected = [[cell.strip() for cell in row] + [""] * (width - len(row)) for row in first_rows]
    found = [[(cell or "").strip() for cell in row] for row in frame.head(len(first_rows)).iter_rows()]
    if found != expected or (dialect.has_quoting and _has_quotes(path) and _has_quotes_after_spaces(frame)):
        return None
    return frame


def _has_quotes(path: Path) -> bool:
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        return content.find(b'"') >= 0


def _has_quotes_after_spaces(frame: pl.DataFrame) -> bool:
    """Whether a row is such as `1, "tea"`. Polars keeps those quotation marks, which the csv module takes off."""
    starts_with_space = frame.select(pl.all().str.starts_with(" ").any()).row(0)  # a much quicker test
    return any(texts.str.contains('^ +"').any() for texts in compress(frame, starts_with_space))


class _DelimiterScore(NamedTuple):
    """How well a delimiter suits some lines. Scores are compared field by field, and the higher is the better."""

    makes_table: bool
    n_rows_split: int


def _find_delimiter(lines: list[str], options: ReadOptions) -> str:
    """Return the delimiter that makes a regular table, or else the one that splits the most rows.

    Integers between spaces are a FIMI file. If no delimiter splits any row, the comma is returned.
    """
    if options.item_separator and _has_one_column(lines, options):
        return _NO_DELIMITER
    n_titles = _count_lines_above_integers(lines)
    if n_titles is not None and any(" " in line.strip() for line in lines[n_titles:]):
        return " "
    has_quoting = options.quoting == "standard"
    if has_quoting and lines and _QUOTED_BETWEEN_SPACES.fullmatch(lines[0]):
        return " "
    # What separates the items in a cell comes last, so that it loses a tie.
    candidates = sorted(_DELIMITERS, key=lambda delimiter: delimiter == options.item_separator)
    scores = {delimiter: _score_delimiter(Dialect(delimiter, has_quoting), lines) for delimiter in candidates}
    best = max(scores, key=lambda delimiter: scores[delimiter])
    if best == options.item_separator and options.header_rows == 0 and options.item_column:
        # With no header to show the columns, rows of different lengths are the lists themselves.
        return best if scores[best].makes_table else _NO_DELIMITER
    return best if scores[best].n_rows_split else ","


def _has_one_column(lines: list[str], options: ReadOptions) -> bool:
    """Whether most lines are printed lists, or the header names nothing but the column of items."""
    filled = [line.strip() for line in lines if line.strip()]
    if filled and options.item_column and name_key(filled[0].strip('"')) == name_key(options.item_column):
        return True
    return sum(re.match(PRINTED_LIST, line) is not None for line in filled) > len(filled) / 2


def _score_delimiter(dialect: Dialect, lines: list[str]) -> _DelimiterScore:
    reader = csv.reader(lines, delimiter=dialect.delimiter, quoting=dialect.csv_quoting, skipinitialspace=True)
    try:
        widths = [len(row) for row in reader if row]
    except csv.Error:
        widths = []
    if not widths:
        return _DelimiterScore(makes_table=False, n_rows_split=0)
    commonest_width, n_alike = Counter(widths).most_common(1)[0]
    return _DelimiterScore(
        makes_table=commonest_width > 1 and n_alike >= _REGULAR_SHARE * len(widths),
        n_rows_split=sum(width > 1 for width in widths),
    )


def _count_fimi_titles(lines: list[str], options: ReadOptions) -> int | None:
    """Count the lines of text above a FIMI file's baskets, or return None if the lines are no such file.

    "x y" above "1 2" and "3 4" is a table's header and no title, since all of the lines have one width.
    """
    n_titles = _count_lines_above_integers(lines)
    if n_titles is None or n_titles == 0:
        return n_titles
    widths = {len(line.split()) for line in lines if line.strip()}
    may_be_baskets = options.layout in (None, "baskets")
    return n_titles if may_be_baskets and len(widths) > 1 else None


def _count_lines_above_integers(lines: list[str]) -> int | None:
    """If all but a few leading lines are integers between spaces, count those few. Otherwise return None."""
    other_lines = [number for number, line in enumerate(lines, 1) if not _INTEGERS.fullmatch(line)]
    n_leading = max(other_lines, default=0)
    return n_leading if n_leading <= min(_MAX_FIMI_TITLES, len(lines) // 2) else None
