"""Delimited text: CSV with any separator, and FIMI files."""

import codecs
import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import TextIO

import polars as pl

from core.data.formats.sheets import Grid
from core.data.options import ReadLimits, ReadOptions
from core.errors import InvalidInput, TooLarge, quote

_DELIMITERS = "\t;|,"  # the likeliest to be text comes last, and loses a tie
_INTEGERS = re.compile(r"\s*(-?\d+\s+)*(-?\d+)?\s*")
_SAMPLE_CHARACTERS = 1 << 18


@contextmanager
def open_text(path: Path, encoding: str) -> Iterator[TextIO]:
    try:
        with path.open(encoding="utf-8-sig" if _is_utf8(encoding) else encoding, newline="") as file:
            yield file
    except UnicodeError as error:
        raise InvalidInput(
            "wrong_encoding",
            f"The file is not {encoding} text ({error}). Text is read as UTF-8 unless `encoding` says otherwise: "
            "try encoding=cp1252 for a CSV from Excel on Windows, or encoding=utf-16 for its Unicode text.",
        ) from error


def _is_utf8(encoding: str) -> bool:
    return codecs.lookup(encoding).name in ("utf-8", "utf-8-sig")


def read(path: Path, options: ReadOptions, limits: ReadLimits) -> Grid:
    csv.field_size_limit(max(limits.max_cell_length, _SAMPLE_CHARACTERS))
    with open_text(path, options.encoding) as file:
        sample = [line[:_SAMPLE_CHARACTERS] for line in file.readlines(_SAMPLE_CHARACTERS)]
    if any("\0" in line for line in sample):
        raise InvalidInput(
            "wrong_encoding",
            "The file holds NUL bytes, so it is not UTF-8 text. For UTF-16 give encoding=utf-16-le; "
            "save any other kind of file as CSV.",
        )
    declared = re.fullmatch(r'"?sep=([^"\r\n])"?[,;\s]*', sample[0], re.IGNORECASE) if sample else None
    preamble = 1 if declared else 0
    delimiter = options.delimiter or (declared[1] if declared else _find_delimiter(sample[options.skip_rows :]))
    layout = None
    if delimiter == " " and not declared:
        n_titles = _titles_above_integers(sample)
        widths = {len(line.split()) for line in sample if line.strip()}
        if n_titles == 0 or (n_titles and len(widths) > 1 and options.layout in (None, "baskets")):
            layout, preamble = "baskets", n_titles

    def rows() -> Iterator[list[str]]:
        with open_text(path, options.encoding) as file:
            yield from _parse(file, delimiter, limits)

    def frame(skip: int, width: int) -> pl.DataFrame | None:
        if delimiter == " " or not delimiter.isascii() or not _is_utf8(options.encoding):
            return None
        return _read_regular(path, delimiter, skip, width, list(islice(rows(), skip, skip + 100)))

    return Grid(rows, frame, "baskets" if layout else None, preamble=preamble, delimiter=delimiter)


def _parse(lines: Iterable[str], delimiter: str, limits: ReadLimits) -> Iterator[list[str]]:
    if delimiter == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    line = 0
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
            ) from error
        raise InvalidInput(
            "broken_quotes",
            f"The row that starts in line {line + 1} has a quotation mark that is not closed just before a "
            f'{quote(delimiter)}. Write a quotation mark in a quoted cell as "", or give `delimiter` if that is wrong.',
        ) from error


def _read_regular(path: Path, delimiter: str, skip: int, width: int, head: list[list[str]]) -> pl.DataFrame | None:
    """Polars is ten times as fast as the csv module, but takes only files that keep to the standard."""
    schema = {str(position): pl.String for position in range(width)}
    try:
        frame = pl.read_csv(path, has_header=False, separator=delimiter, schema=schema, skip_rows=skip, glob=False)
    except pl.exceptions.PolarsError:
        return None
    expected = [[cell.strip() for cell in row] + [""] * (width - len(row)) for row in head]
    found = [[(cell or "").strip() for cell in row] for row in frame.head(len(head)).iter_rows()]
    return frame if found == expected else None


def _find_delimiter(lines: list[str]) -> str:
    """The separator that makes a regular table, or else the one that splits the most rows."""

    def merit(delimiter: str) -> tuple[bool, int]:
        try:
            widths = [len(row) for row in csv.reader(lines, delimiter=delimiter, skipinitialspace=True) if row]
        except csv.Error:
            return False, 0
        width, n_alike = max(Counter(widths).items(), key=lambda pair: pair[::-1], default=(0, 0))
        return width > 1 and n_alike >= 0.9 * len(widths), sum(width > 1 for width in widths)

    best = max(_DELIMITERS, key=merit)
    n_titles = _titles_above_integers(lines)
    if n_titles is not None and any(" " in line.strip() for line in lines[n_titles:]):
        return " "
    return best if merit(best)[1] else ","


def _titles_above_integers(lines: list[str]) -> int | None:
    """If all but a few leading lines are integers between spaces, how many lines lead."""
    others = [number for number, line in enumerate(lines, 1) if not _INTEGERS.fullmatch(line)]
    n_titles = others[-1] if others else 0
    return n_titles if n_titles <= min(10, len(lines) // 2) else None
