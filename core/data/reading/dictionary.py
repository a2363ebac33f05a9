"""The distinct texts of a data set. Work on text is done here once for each, and cells are codes into them."""

from collections.abc import Callable, Iterable
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from core.data.codes import occurring, recode
from core.data.notation import NO_NUMBER, SPREADSHEET_ERRORS, read_dates, read_numbers
from core.data.options import ReadLimits, ReadOptions
from core.data.reading.text_codes import sorted_codes
from core.data.table import WHITESPACE, Column, normalise_text
from core.errors import InvalidInput, TooLarge
from core.kernels import Array
from core.model import Notices

# Sorting a column's codes beats a pass over the dictionary when the dictionary is this many times longer.
_SORT_WHEN_LONGER_BY = 8
_ERROR_SPELLINGS = [spell(error) for error in SPREADSHEET_ERRORS for spell in (str.upper, str.lower, str.title)]
_MAY_NEED_CLEANING = "[^!-~]"  # anything but visible ASCII, which is all that most ids have


class LocalCodes(NamedTuple):
    """A column encoded against only the texts that occur in it."""

    codes: Array  # int32, (n_rows,): a position in `text_ids`, or -1 for a missing value
    text_ids: Array  # (n_distinct,): positions in the dictionary, ascending


class _ParsedTexts:
    """Texts as numbers or as dates, under each notation. Parsing is slow, so it is done once, and only on demand."""

    def __init__(self, texts: pl.Series, parse: Callable[[pl.Series], dict[str, Array]]) -> None:
        self._texts = texts
        self._parse = parse
        self._is_parsed = np.zeros(len(texts), bool)
        self._by_notation: dict[str, Array] = {}

    def including(self, columns: Iterable[Array]) -> dict[str, Array]:
        is_wanted = np.zeros(len(self._texts) + 1, bool)  # the last slot takes the code -1
        for codes in columns:
            is_wanted[codes] = True
        new_ids = np.flatnonzero(is_wanted[:-1] & ~self._is_parsed)
        if len(new_ids) or not self._by_notation:
            for notation, numbers in self._parse(self._texts.gather(new_ids)).items():
                if notation not in self._by_notation:
                    self._by_notation[notation] = np.full(len(self._texts), np.nan)
                self._by_notation[notation][new_ids] = numbers
            self._is_parsed[new_ids] = True
        return self._by_notation


class Dictionary:
    """Texts that are trimmed, in Unicode's normal form NFC, distinct and sorted.

    For the raw texts " tea", "jam", "" and "tea", `texts` is ["jam", "tea"] and `codes` is [1, 0, -1, 1].
    """

    def __init__(self, raw_texts: pl.Series, options: ReadOptions, limits: ReadLimits) -> None:
        _check_texts(raw_texts, limits)
        texts = raw_texts
        if texts.str.contains(_MAY_NEED_CLEANING).any():
            texts = texts.str.strip_chars(WHITESPACE).str.normalize("NFC")
        is_missing = texts.is_in(missing_markers(options))
        is_error = texts.is_in(_ERROR_SPELLINGS) & ~is_missing
        self._error_positions: Array = is_error.arg_true().to_numpy()  # among the raw texts
        self._error_texts = texts.filter(is_error)
        is_missing |= is_error
        if is_missing.any():
            texts = texts.set(is_missing, None)
        self.codes, self.texts = sorted_codes(texts)  # `codes` is int32, (n_raw_texts,)
        self._numbers = _ParsedTexts(self.texts, read_numbers)
        self._dates = _ParsedTexts(self.texts, read_dates)

    def warn_of_errors(self, raw_columns: Iterable[Array], notices: Notices) -> None:
        """Warn of cells such as #DIV/0!, which are missing. The columns hold positions among the raw texts."""
        if len(self._error_positions):
            n_cells = sum(np.isin(raw_codes, self._error_positions).sum() for raw_codes in raw_columns)
            detail = "Cells that hold a spreadsheet's error were read as missing."
            notices.add("read_as_missing", detail, n_cells, self._error_texts.unique(maintain_order=True))

    def numbers_of(self, columns: Iterable[Array]) -> dict[str, Array]:
        """For each decimal mark, each text as a number, or NaN if it is none. Only these columns' texts are read."""
        return self._numbers.including(columns)

    def dates_of(self, columns: Iterable[Array]) -> dict[str, Array]:
        """Like `numbers_of`, for each order of day and month."""
        return self._dates.including(columns)

    @cached_property
    def means_no_number(self) -> Array:
        """For each text, whether it is one such as "N/A", which stands for a missing number."""
        return self.texts.str.to_lowercase().is_in(NO_NUMBER).to_numpy()

    def find(self, texts: pl.Series) -> Array:
        """Return the code of each of these clean texts, or -1 if the dictionary lacks it."""
        codes = self.texts.search_sorted(texts)
        is_found = self.texts.extend_constant(None, 1).gather(codes).eq_missing(texts).to_numpy()
        return np.where(is_found, codes.cast(pl.Int32).to_numpy(), -1)

    def local_codes(self, codes: Array) -> LocalCodes:
        """Encode a column of codes against only the texts that occur in it."""
        if _SORT_WHEN_LONGER_BY * len(codes) < len(self.texts):
            text_ids = np.unique(codes[codes >= 0])
            positions = np.searchsorted(text_ids, codes)
            return LocalCodes(np.where(codes < 0, -1, positions).astype(np.int32), text_ids)
        occurs = occurring(codes, len(self.texts))
        if occurs.all():
            return LocalCodes(codes, np.arange(len(occurs)))
        return LocalCodes(recode(codes, occurs.cumsum() - 1), np.flatnonzero(occurs))

    def nominal(self, name: str, codes: Array) -> Column:
        """A column of categories from codes into the dictionary."""
        local = self.local_codes(codes)
        return Column(name, "nominal", local.codes, self.texts.gather(local.text_ids))


def missing_markers(options: ReadOptions) -> list[str]:
    """The texts that mean no value. One entry of `missing` may also list several between commas."""
    markers = {""}
    for entry in options.missing:
        markers.add(normalise_text(entry))
        markers.update(map(normalise_text, entry.split(",")))
    return list(markers)


def _check_texts(raw_texts: pl.Series, limits: ReadLimits) -> None:
    if (raw_texts.str.len_chars() > limits.max_cell_length).any():
        raise TooLarge(
            "cell_too_long",
            f"A cell has more than {limits.max_cell_length:,} characters (max_cell_length). Leave its column out.",
        )
    if raw_texts.str.contains("\0", literal=True).any():
        raise InvalidInput("wrong_encoding", "A cell holds a NUL character. Remove it, or give `encoding`.")
