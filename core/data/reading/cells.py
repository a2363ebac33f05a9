"""Named columns as codes into one dictionary, without empty rows or a last row of totals."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from core.data.codes import recode
from core.data.formats.sheets import Declared, Records, all_ignored_error
from core.data.options import MAX_NAME_LENGTH, ReadLimits, ReadOptions
from core.data.reading.dictionary import Dictionary
from core.data.table import NameIndex, name_key, normalise_text
from core.errors import InvalidInput, quote
from core.fixes import fix
from core.kernels import Array
from core.model import Notices

_TOTALS_LABEL = re.compile(
    r"((grand|overall) )?(totals?|sum|summe|gesamt(ergebnis|summe)?|totale|(eind)?totaal|all)"
    r"( g[eé]n[eé]ral| geral| complessivo| result)?\W*",
    re.IGNORECASE,
)
_MIN_ROWS_WITH_TOTALS = 3  # two rows to add up, and their total
_TOTALS_TOLERANCE = 1e-3  # relative; the rows that a spreadsheet shows are often rounded


@dataclass(frozen=True)
class Cells:
    """Named columns of codes into a dictionary."""

    names: NameIndex
    columns: list[Array]  # each int32, (n_rows,); -1 is missing
    dictionary: Dictionary
    row_numbers: Array  # (n_rows,): as the user counts them
    source: Records
    declared: list[Declared]  # for each column

    @property
    def n_rows(self) -> int:
        return len(self.row_numbers)

    def find(self, name: str | None, option: str) -> int | None:
        """The position of the column that an option names, or None if the option is not given."""
        return None if name is None else self.names.find(name, option)

    def keep(self, is_kept: Array) -> "Cells":
        """The rows of a mask."""
        if is_kept.all():
            return self
        return replace(self, columns=[codes[is_kept] for codes in self.columns], row_numbers=self.row_numbers[is_kept])

    def locate(self, position: int, text_id: int) -> str:
        """Say where a text first stands in a column, as in "'n/a' in row 7 of column 'age'"."""
        text = self.dictionary.texts[int(text_id)]
        row_number = self.row_numbers[np.argmax(self.columns[position] == text_id)]
        return f"{quote(text)} in row {row_number} of column {quote(self.names.names[position])}"


def encode_cells(records: Records, options: ReadOptions, limits: ReadLimits, notices: Notices) -> Cells:
    """Encode the records, without empty rows, and without columns that have neither a name nor a value."""
    dictionary, columns = encode_columns(records, options, limits, notices)
    names = [normalise_text(name) for name in records.names]
    positions = [position for position, name in enumerate(names) if name or (columns[position] >= 0).any()]
    columns = [columns[position] for position in positions]
    declared = [records.declared[position] if records.declared else Declared() for position in positions]

    n_rows = len(columns[0]) if columns else 0
    is_filled = np.full(n_rows, records.keeps_empty_rows)
    for codes in columns:
        is_filled |= codes >= 0
        if is_filled.all():
            break
    row_numbers = np.arange(records.first_row, records.first_row + n_rows, dtype=np.int32)
    empty_rows = row_numbers[~is_filled]
    notices.add("empty_rows", "Empty rows were left out.", len(empty_rows), (f"row {row}" for row in empty_rows))
    if not is_filled.any():
        one_basket = fix("Read the only row as a basket.", layout="baskets")
        raise InvalidInput(
            "empty_file",
            "The file has a header but no rows under it. If its one row is a basket, give layout=baskets.",
            [one_basket] if records.delimiter and not options.implied_layout else [],
        )
    header = [names[position] for position in positions]
    index = NameIndex(distinct_names(header, notices, unreported=options.ignore_columns))
    cells = Cells(index, columns, dictionary, row_numbers, records, declared).keep(is_filled)
    return cells if options.header_rows == 0 else _without_repeated_header(cells, header, options, notices)


def _without_repeated_header(cells: Cells, header: list[str], options: ReadOptions, notices: Notices) -> Cells:
    """Leave out the rows that repeat the header, as where two exports were joined.

    A name that also stands in its column in some other row is a value, and then all rows are kept.
    """
    named_positions = [position for position, name in enumerate(header) if name]
    if len(named_positions) < 2:
        return cells
    is_header = None
    for position in named_positions:
        # After a byte order mark in the middle of a file, a quoted name keeps its quotation marks.
        spellings = [header[position], f'"{header[position]}"']
        name_codes = cells.dictionary.texts.is_in(spellings).arg_true().to_numpy()
        if not len(name_codes):
            return cells
        has_name = np.isin(cells.columns[position], name_codes)
        if is_header is not None and not np.array_equal(has_name, is_header):
            return cells
        is_header = has_name
    header_numbers = cells.row_numbers[is_header]
    is_left_out = np.isin(cells.row_numbers, header_numbers[:, None] + np.arange(options.header_rows or 1))
    if is_left_out.all():
        return cells
    warn_of_repeated_header(header_numbers, notices)
    return cells.keep(~is_left_out)


def warn_of_repeated_header(row_numbers: Array, notices: Notices) -> None:
    detail = "Rows that repeat the header were left out."
    notices.add("repeated_header", detail, len(row_numbers), (f"row {number}" for number in row_numbers))


def without_ignored(cells: Cells, options: ReadOptions) -> Cells:
    """Leave out the columns of `ignore_columns`."""
    ignored = cells.names.find_all(options.ignore_columns, "ignore_columns")
    if not ignored:
        return cells
    for name in options.named_columns:
        if cells.names.get(name) in ignored:
            raise InvalidInput(
                "invalid_parameter", f"Column {quote(name)} is in ignore_columns, but another option needs it."
            )
    kept = [position for position in range(len(cells.columns)) if position not in ignored]
    if not kept:
        raise all_ignored_error()
    return replace(
        cells,
        names=NameIndex(cells.names.names[position] for position in kept),
        columns=[cells.columns[position] for position in kept],
        declared=[cells.declared[position] for position in kept],
    )


def encode_columns(
    records: Records, options: ReadOptions, limits: ReadLimits, notices: Notices
) -> tuple[Dictionary, list[Array]]:
    """Return one dictionary for all of the columns, and each column's codes into it."""
    if isinstance(records.columns, pl.DataFrame):
        categories = pl.Categories.random()
        categorical = records.columns.select(pl.all().cast(pl.Categorical(categories)))
        dictionary = Dictionary(categories.to_series().fill_null(""), options, limits)
        # A null takes the position after the last category, where the lookup holds -1.
        lookup = np.append(dictionary.codes, -1).astype(np.int32)
        raw_columns = categorical.select(pl.all().to_physical().fill_null(len(lookup) - 1))
        dictionary.warn_of_errors((raw_codes.to_numpy() for raw_codes in raw_columns), notices)
        return dictionary, [lookup[raw_codes.to_numpy()] for raw_codes in raw_columns]

    all_texts = pl.concat([pl.Series(dtype=pl.String), *(column.texts for column in records.columns)], rechunk=True)
    dictionary = Dictionary(all_texts.fill_null(""), options, limits)
    columns = []
    starts = []
    start = 0
    for column in records.columns:
        end = start + len(column.texts)
        columns.append(recode(column.codes, dictionary.codes[start:end]))
        starts.append(start)
        start = end
    shifted_columns = (
        column.codes[column.codes >= 0] + start for column, start in zip(records.columns, starts, strict=True)
    )
    dictionary.warn_of_errors(shifted_columns, notices)
    return dictionary, columns


def without_totals(cells: Cells, notices: Notices) -> Cells:
    """Leave out the last row if its first value is a word for a total, and it holds the sum of a column.

    Below "Shell,2" and "BP,3", the row "Total,5" is left out. "Total,4" is kept, since Total is also a firm.
    """
    last_row = [int(codes[-1]) for codes in cells.columns]
    first_text = next((cells.dictionary.texts[code] for code in last_row if code >= 0), "")
    if cells.n_rows < _MIN_ROWS_WITH_TOTALS or not _TOTALS_LABEL.fullmatch(first_text):
        return cells
    for numbers in cells.dictionary.numbers.values():
        if any(_ends_in_its_sum(codes, numbers) for codes in cells.columns):
            last_row_number = cells.row_numbers[-1]
            notices.add("skipped_totals", "A row of totals was left out.", 1, [f"row {last_row_number}"])
            return cells.keep(cells.row_numbers < last_row_number)
    return cells


def _ends_in_its_sum(codes: Array, numbers: Array) -> bool:
    if codes[-1] < 0:
        return False
    amounts = numbers[codes[codes >= 0]]
    total = amounts[-1]
    return bool(total != 0 and np.isclose(np.nansum(amounts[:-1]), total, rtol=_TOTALS_TOLERANCE))


def distinct_names(names: list[str], notices: Notices, unreported: Sequence[str] = ()) -> list[str]:
    """Rename the columns whose name is blank, or repeats an earlier one in any letter case.

    The warning leaves out the new names that are `unreported`.

    >>> distinct_names(["age", "", "Age"], Notices())
    ['age', 'column_2', 'Age_2']
    """
    taken_keys = set(map(name_key, names))
    last_suffix: dict[str, int] = {}  # for each name that has been seen
    new_names = []
    changes = []
    for number, name in enumerate(names, 1):
        _check_name(name, number)
        key = name_key(name)
        new_name = name
        if not name or key in last_suffix:
            new_name = name or f"column_{number}"
            while name_key(new_name) in taken_keys:
                last_suffix[key] = last_suffix.get(key, 1) + 1
                new_name = f"{name or 'column'}_{last_suffix[key]}"
            taken_keys.add(name_key(new_name))
            if new_name not in unreported:
                changes.append(f"column {number} is {new_name}")
        last_suffix.setdefault(key, 1)
        new_names.append(new_name)
    notices.add("renamed_columns", "Columns with a blank or repeated name were renamed.", len(changes), changes)
    return new_names


def _check_name(name: str, column_number: int) -> None:
    encoded = name.encode()  # raises for half of a surrogate pair, which could not be stored
    if b"\0" in encoded or len(name) > MAX_NAME_LENGTH:
        raise InvalidInput(
            "invalid_header",
            f"Column {column_number} is named {quote(name)}: over {MAX_NAME_LENGTH} characters, or with a NUL. "
            "Check `delimiter`.",
        )
