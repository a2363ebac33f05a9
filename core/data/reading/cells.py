"""Named columns as codes into one dictionary, without empty rows or a last row of totals."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from core.data.codes import recode
from core.data.formats.sheets import Declared, EncodedColumn, Records, all_ignored_error
from core.data.options import MAX_NAME_LENGTH, ReadLimits, ReadOptions
from core.data.reading.dictionary import Dictionary
from core.data.reading.text_codes import MIN_TEXTS, factorize
from core.data.table import NameIndex, default_name, name_key, normalise_text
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

    def without_rows(self) -> "Cells":
        """The names and declarations alone, which take no memory."""
        no_rows = np.empty(0, np.int32)
        no_texts = Dictionary(pl.Series(dtype=pl.String), ReadOptions(), ReadLimits())
        return replace(self, columns=[no_rows] * len(self.columns), dictionary=no_texts, row_numbers=no_rows)

    def select(self, positions: Sequence[int], names: NameIndex) -> "Cells":
        """The columns at these positions, under these names."""
        columns = [self.columns[position] for position in positions]
        declared = [self.declared[position] for position in positions]
        return replace(self, names=names, columns=columns, declared=declared)

    def row_numbers_of(self, position: int) -> Array:
        """The row in which each cell of a column stands."""
        return self.row_numbers

    def repeats_of(self, position: int) -> Array | None:
        """How many of the file's cells each cell of a column stands for, or None if each stands for itself."""
        return None

    def locate(self, position: int, text_id: int) -> str:
        """Say where a text first stands in a column, as in "'n/a' in row 7 of column 'age'"."""
        text = self.dictionary.texts[int(text_id)]
        row_number = self.row_numbers_of(position)[np.argmax(self.columns[position] == text_id)]
        return f"{quote(text)} in row {row_number} of column {quote(self.names.names[position])}"


def encode_cells(records: Records, options: ReadOptions, limits: ReadLimits, notices: Notices) -> Cells:
    """Encode the records, without empty rows, and without columns that have neither a name nor a value."""
    cells = encode_filled_rows(records, options, limits, notices)
    positions = used_positions(cells)
    if not cells.n_rows or not positions:
        raise no_rows_error(records, options)
    header_numbers = find_repeated_header(cells, options)
    cells = cells.select(positions, column_names(cells, positions, options, notices))
    if header_numbers is None or not len(header_numbers):
        return cells
    body = without_headers(cells, header_numbers, options)
    if not body.n_rows:
        return cells
    warn_of_repeated_header(header_numbers, notices)
    return body


def encode_filled_rows(records: Records, options: ReadOptions, limits: ReadLimits, notices: Notices) -> Cells:
    """Encode the rows that are not empty. The columns are named as in the header, so a name may be blank or repeat."""
    dictionary, columns = encode_columns(records, options, limits, notices)
    n_rows = len(columns[0]) if columns else 0
    is_filled = np.full(n_rows, records.keeps_empty_rows)
    for codes in columns:
        is_filled |= codes >= 0
        if is_filled.all():
            break
    row_numbers = np.arange(records.first_row, records.first_row + n_rows, dtype=np.int32)
    empty_rows = row_numbers[~is_filled]
    notices.add("empty_rows", "Empty rows were left out.", len(empty_rows), (f"row {row}" for row in empty_rows))
    names = NameIndex(map(normalise_text, records.names))
    declared = list(records.declared) or [Declared()] * len(columns)
    return Cells(names, columns, dictionary, row_numbers, records, declared).keep(is_filled)


def used_positions(cells: Cells) -> list[int]:
    """The columns that have a name or a value."""
    return [position for position, name in enumerate(cells.names.names) if name or (cells.columns[position] >= 0).any()]


def column_names(cells: Cells, positions: Sequence[int], options: ReadOptions, notices: Notices) -> NameIndex:
    """Distinct names for the columns at these positions."""
    header = [cells.names.names[position] for position in positions]
    return NameIndex(distinct_names(header, notices, unreported=options.ignore_columns))


def no_rows_error(records: Records, options: ReadOptions) -> InvalidInput:
    one_basket = fix("Read the only row as a basket.", layout="baskets")
    return InvalidInput(
        "empty_file",
        "The file has a header but no rows under it. If its one row is a basket, give layout=baskets.",
        [one_basket] if records.delimiter and not options.implied_layout else [],
    )


def find_repeated_header(cells: Cells, options: ReadOptions) -> Array | None:
    """The numbers of the rows that repeat the header, as where two exports were joined.

    A name that also stands in its column in some other row is a value. Then no row is a header, and this is None.
    """
    # After a byte order mark in the middle of a file, a quoted name keeps its quotation marks.
    spellings = {position: (name, f'"{name}"') for position, name in enumerate(cells.names.names) if name}
    if len(spellings) < 2 or options.header_rows == 0:
        return None
    texts = cells.dictionary.texts
    name_codes = texts.is_in([text for pair in spellings.values() for text in pair]).arg_true()
    if name_codes.is_empty():
        return np.empty(0, np.int32)
    code_of_name = dict(zip(texts.gather(name_codes), name_codes, strict=True))
    is_header = None
    for position, pair in spellings.items():
        has_name = np.isin(cells.columns[position], [code_of_name[text] for text in pair if text in code_of_name])
        if is_header is not None and not np.array_equal(has_name, is_header):
            return None
        is_header = has_name
    return cells.row_numbers[is_header]


def without_headers(cells: Cells, header_numbers: Array, options: ReadOptions) -> Cells:
    """Leave out the headers that start in these rows. A header may have several rows."""
    return cells.keep(~np.isin(cells.row_numbers, header_numbers[:, None] + np.arange(options.header_rows or 1)))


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
    return cells.select(kept, NameIndex(cells.names.names[position] for position in kept))


def without_types_of_ignored(options: ReadOptions, all_names: NameIndex, kept_names: NameIndex) -> ReadOptions:
    """The options without the entries of `categorical` and `numeric` that name an ignored column."""
    ignored = NameIndex(set(all_names.names) - set(kept_names.names))
    categorical = [name for name in options.categorical if ignored.get(name) is None]
    numeric = [name for name in options.numeric if ignored.get(name) is None]
    return options.model_copy(update={"categorical": categorical, "numeric": numeric})


def encode_columns(
    records: Records, options: ReadOptions, limits: ReadLimits, notices: Notices
) -> tuple[Dictionary, list[Array]]:
    """Return one dictionary for all of the columns, and each column's codes into it."""
    encoded = records.columns
    if isinstance(encoded, pl.DataFrame) and encoded.height >= MIN_TEXTS:
        encoded = [EncodedColumn(*factorize(texts)) for texts in encoded]
    if isinstance(encoded, pl.DataFrame):
        categories = pl.Categories.random()
        categorical = encoded.select(pl.all().cast(pl.Categorical(categories)))
        dictionary = Dictionary(categories.to_series().fill_null(""), options, limits)
        # A null takes the position after the last category, where the lookup holds -1.
        lookup = np.append(dictionary.codes, -1).astype(np.int32)
        raw_columns = categorical.select(pl.all().to_physical().fill_null(len(lookup) - 1))
        dictionary.warn_of_errors((raw_codes.to_numpy() for raw_codes in raw_columns), notices)
        return dictionary, [lookup[raw_codes.to_numpy()] for raw_codes in raw_columns]

    all_texts = pl.concat([pl.Series(dtype=pl.String), *(column.texts for column in encoded)], rechunk=True)
    dictionary = Dictionary(all_texts.fill_null(""), options, limits)
    columns = []
    starts = []
    start = 0
    for column in encoded:
        end = start + len(column.texts)
        columns.append(recode(column.codes, dictionary.codes[start:end]))
        starts.append(start)
        start = end
    shifted_columns = (column.codes[column.codes >= 0] + start for column, start in zip(encoded, starts, strict=True))
    dictionary.warn_of_errors(shifted_columns, notices)
    return dictionary, columns


def without_totals(cells: Cells, notices: Notices) -> Cells:
    totals_number = find_totals(cells, [cells], notices)
    return cells if totals_number is None else cells.keep(cells.row_numbers < totals_number)


def find_totals(last_batch: Cells, all_batches: Iterable[Cells], notices: Notices) -> int | None:
    """The number of the last row, if its first value is a word for a total, and it holds the sum of a column.

    Below "Shell,2" and "BP,3", the row "Total,5" is one of totals. "Total,4" is not, since Total is also a firm.
    """
    last_row = [int(codes[-1]) for codes in last_batch.columns]
    first_text = next((last_batch.dictionary.texts[code] for code in last_row if code >= 0), "")
    if not _TOTALS_LABEL.fullmatch(first_text):
        return None
    totals = _column_sums(last_batch.keep(last_batch.row_numbers == last_batch.row_numbers[-1]))
    sums_above = -totals
    n_rows = 0
    for batch in all_batches:
        sums_above += _column_sums(batch)
        n_rows += batch.n_rows
    is_sum = (totals != 0) & np.isclose(sums_above, totals, rtol=_TOTALS_TOLERANCE)
    if n_rows < _MIN_ROWS_WITH_TOTALS or not is_sum.any():
        return None
    totals_number = int(last_batch.row_numbers[-1])
    notices.add("skipped_totals", "A row of totals was left out.", 1, [f"row {totals_number}"])
    return totals_number


def _column_sums(cells: Cells) -> Array:
    """The sum of each column's numbers under each decimal mark, as float64 (n_marks, n_columns)."""
    numbers_by_mark = cells.dictionary.numbers_of(cells.columns).values()
    return np.array([[np.nansum(numbers[codes[codes >= 0]]) for codes in cells.columns] for numbers in numbers_by_mark])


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
            new_name = name or default_name(number - 1)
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
