"""A file's cells as codes into one sorted dictionary of clean texts."""

import re
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from core.data.formats.sheets import Declared, Records
from core.data.notation import NO_NUMBER, read_numbers
from core.data.options import ReadLimits, ReadOptions
from core.data.table import BLANKS, Column, NameIndex, name_key, normalise_text, recode
from core.errors import InvalidInput, TooLarge, quote
from core.kernels import Array
from core.model import Notices

_TOTAL = re.compile(r"((grand|overall) )?(totals?|sum|summe|gesamt|totale|totaal)\W*", re.IGNORECASE)


class Dictionary:
    """The distinct texts of a file, and what they would be as numbers."""

    def __init__(self, raw: pl.Series, options: ReadOptions, limits: ReadLimits) -> None:
        if (raw.str.len_chars() > limits.max_cell_length).any():
            raise TooLarge(
                "cell_too_long",
                f"A cell has more than {limits.max_cell_length:,} characters (max_cell_length). Leave its column out.",
            )
        if raw.str.contains("\0", literal=True).any():
            raise InvalidInput("wrong_encoding", "A cell holds a NUL character. Remove it, or give `encoding`.")
        texts = raw.str.strip_chars(BLANKS).str.normalize("NFC")
        markers = {"", *(normalise_text(part) for marker in options.missing for part in (marker, *marker.split(",")))}
        texts = texts.set(texts.is_in(list(markers)), None)
        self.codes: Array = (texts.rank("dense").fill_null(0).cast(pl.Int32) - 1).to_numpy()  # of each raw text
        positions = np.zeros(self.codes.max(initial=-1) + 2, np.int64)
        positions[self.codes] = np.arange(len(texts))
        self.texts = texts.gather(positions[:-1])

    @cached_property
    def numbers(self) -> dict[str, Array]:
        return read_numbers(self.texts)

    @cached_property
    def means_no_number(self) -> Array:
        return self.texts.str.to_lowercase().is_in(NO_NUMBER).to_numpy()

    def localise(self, codes: Array) -> tuple[Array, Array]:
        """Codes into just the texts that occur, and which those are."""
        if 8 * len(codes) < len(self.texts):
            distinct = np.unique(codes[codes >= 0])
            return np.where(codes < 0, -1, np.searchsorted(distinct, codes)).astype(np.int32), distinct
        occurs = np.zeros(len(self.texts) + 1, bool)
        occurs[codes] = True
        return recode(codes, occurs[:-1].cumsum() - 1), np.flatnonzero(occurs[:-1])

    def nominal(self, name: str, codes: Array) -> Column:
        codes, distinct = self.localise(codes)
        return Column(name, "nominal", codes, self.texts.gather(distinct))


@dataclass(frozen=True)
class Cells:
    """Named columns of codes into a dictionary."""

    names: NameIndex
    columns: list[Array]
    dictionary: Dictionary
    row_numbers: Array  # as the file's user counts them
    source: Records
    declared: list[Declared]

    def find(self, name: str | None, option: str) -> int | None:
        """The position of the column that an option names, or None if the option is not given."""
        return None if name is None else self.names.find(name, option)

    def keep(self, rows: Array) -> "Cells":
        """The rows of a mask."""
        if rows.all():
            return self
        return replace(self, columns=[codes[rows] for codes in self.columns], row_numbers=self.row_numbers[rows])

    def locate(self, position: int, text_id: int) -> str:
        """Where a text first stands in a column, for a message."""
        row = self.row_numbers[np.argmax(self.columns[position] == text_id)]
        return (
            f"{quote(self.dictionary.texts[int(text_id)])} in row {row} of column {quote(self.names.names[position])}"
        )


def encode_cells(records: Records, options: ReadOptions, limits: ReadLimits, notices: Notices) -> Cells:
    """Encode the records, without empty rows, and without columns that have neither a name nor a value."""
    dictionary, columns = encode_columns(records, options, limits)
    names = [normalise_text(name) for name in records.names]
    positions = [position for position, name in enumerate(names) if name or (columns[position] >= 0).any()]
    columns = [columns[position] for position in positions]
    declared = [records.declared[position] if records.declared else Declared() for position in positions]

    n_rows = len(columns[0]) if columns else 0
    is_filled = np.zeros(n_rows, bool)
    for codes in columns:
        is_filled |= codes >= 0
    row_numbers = np.arange(records.first_row, records.first_row + n_rows, dtype=np.int32)
    empty_rows = row_numbers[~is_filled]
    notices.add("empty_rows", "Empty rows were left out.", len(empty_rows), (f"row {row}" for row in empty_rows))
    if not is_filled.any():
        raise InvalidInput(
            "empty_file", "The file has a header but no rows under it. If its one row is a basket, give layout=baskets."
        )
    index = NameIndex(distinct_names([names[position] for position in positions], notices))
    return Cells(index, columns, dictionary, row_numbers, records, declared).keep(is_filled)


def encode_columns(records: Records, options: ReadOptions, limits: ReadLimits) -> tuple[Dictionary, list[Array]]:
    """Return one dictionary for all of the columns, and each column's codes into it."""
    if isinstance(records.columns, pl.DataFrame):
        categories = pl.Categories.random()
        categorical = records.columns.select(pl.all().cast(pl.Categorical(categories)))
        dictionary = Dictionary(categories.to_series().fill_null(""), options, limits)
        # A null takes the position after the last category, where the lookup holds -1.
        lookup = np.append(dictionary.codes, -1).astype(np.int32)
        raw_columns = categorical.select(pl.all().to_physical().fill_null(len(lookup) - 1))
        return dictionary, [lookup[raw_codes.to_numpy()] for raw_codes in raw_columns]

    all_texts = pl.concat([pl.Series(dtype=pl.String), *(column.texts for column in records.columns)], rechunk=True)
    dictionary = Dictionary(all_texts.fill_null(""), options, limits)
    columns = []
    start = 0
    for column in records.columns:
        end = start + len(column.texts)
        columns.append(recode(column.codes, dictionary.codes[start:end]))
        start = end
    return dictionary, columns


def without_totals(cells: Cells, notices: Notices) -> Cells:
    """A last row is a spreadsheet's totals if it says so, and has the sum of a column."""
    last = [int(codes[-1]) for codes in cells.columns]
    label = next(cells.dictionary.texts[code] for code in last if code >= 0)
    if len(cells.row_numbers) < 3 or not _TOTAL.fullmatch(label):
        return cells
    for numbers in cells.dictionary.numbers.values():
        for codes in cells.columns:
            amounts = numbers[codes[codes >= 0]]
            if codes[-1] >= 0 and amounts[-1] and np.isclose(np.nansum(amounts[:-1]), amounts[-1], rtol=1e-3):
                notices.add("skipped_totals", "A row of totals was left out.", 1, [f"row {cells.row_numbers[-1]}"])
                return cells.keep(cells.row_numbers < cells.row_numbers[-1])
    return cells


def distinct_names(names: list[str], notices: Notices) -> list[str]:
    taken = set(map(name_key, names))
    repeats: dict[str, int] = {}
    distinct, changes = [], []
    for position, name in enumerate(names, 1):
        if b"\0" in name.encode() or len(name) > 500:
            raise InvalidInput(
                "invalid_header",
                f"Column {position} is named {quote(name)}: over 500 characters, or with a NUL. Check `delimiter`.",
            )
        key, new_name = name_key(name), name
        if not name or key in repeats:
            new_name = name or f"column_{position}"
            while name_key(new_name) in taken:
                repeats[key] = repeats.get(key, 1) + 1
                new_name = f"{name or 'column'}_{repeats[key]}"
            taken.add(name_key(new_name))
            changes.append(f"column {position} is {new_name}")
        repeats.setdefault(key, 1)
        distinct.append(new_name)
    notices.add("renamed_columns", "Columns with a blank or repeated name were renamed.", len(changes), changes)
    return distinct


def settle_case(column: Column, fold: bool, notices: Notices) -> Column:
    """Warn of values that differ only in case, or merge them into the commonest spelling."""
    keys = column.values.str.to_lowercase()
    _warn_of_near_twins(keys.unique(maintain_order=True), notices)
    if keys.n_unique() == len(keys):
        return column
    values = pl.DataFrame({"value": column.values, "key": keys, "count": column.counts()}).with_row_index("code")
    groups = values.group_by("key", maintain_order=True).agg("value").filter(pl.col("value").list.len() > 1)
    examples = groups["value"].list.join(" / ")
    where = f" of column {quote(column.name)}" if column.name else ""
    if not fold:
        detail = f"Some values{where} differ only in case, and were kept apart. To merge them, give fold_case=true."
        notices.add("case_variants", detail, len(groups), examples)
        return column
    notices.add("case_folded", f"Values{where} that differ only in case were merged.", len(groups), examples)
    commonest = values.select(pl.col("code").get(pl.col("count").arg_max()).over("key")).to_series().to_numpy()
    kept, new_codes = np.unique(commonest, return_inverse=True)
    return replace(column, codes=recode(column.codes, new_codes), values=column.values.gather(kept))


def _warn_of_near_twins(values: pl.Series, notices: Notices) -> None:
    loose = values.str.normalize("NFKC").str.strip_chars_end(".")
    twins = pl.DataFrame({"value": values, "loose": loose}).filter(loose.is_duplicated())
    groups = twins.group_by("loose", maintain_order=True).agg(pl.col("value").str.join(" / "))["value"]
    detail = "Some values differ only in a final full stop, or in the form of letters or spaces. They were kept apart."
    notices.add("similar_values", detail, len(groups), groups)
