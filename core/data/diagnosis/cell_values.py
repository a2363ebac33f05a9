"""Values that are not what they seem: marks for missing, lines inside one cell, and ids that were rounded."""

import re

import polars as pl

from core.data.basket_dataset import BasketDataset
from core.data.dataset import Dataset
from core.data.diagnosis.column_traits import is_unique, sample_of_values
from core.data.diagnosis.examples import as_examples
from core.data.diagnosis.hints import role_of
from core.data.diagnosis.trials import Reading
from core.data.table import Column, name_key
from core.errors import quote, quote_list
from core.fixes import fix
from core.model import Notice

# What programs write for a missing value. In a table "none" and "-" are too often real categories to be among them.
_MARKS = ["?", "NA", "N/A", "#N/A", "<NA>", "n.a.", "NaN", "NaT", "NULL", "\\N"]
_MARKS_IN_TABLES = {spelling for mark in _MARKS for spelling in (mark, mark.lower(), mark.upper(), mark.title())}
_MARKS_IN_TABLES -= {"Nat", "nat", "NAT", "Nan"}  # these are names
_MARKS_AMONG_ITEMS = _MARKS_IN_TABLES | {"None", "NONE", "none"}
# Beside any of these, NA is North America or Namibia.
_REGIONS = {"EU", "EMEA", "APAC", "LATAM", "US", "GB", "ZA", "eu", "emea", "apac", "latam"}
_REGION_MARKS = {"NA", "na"}
_MAX_VALUES_TO_SCAN = 500
_MAX_STRAY_SHARE = 0.002

# A spreadsheet shows a whole number of twelve digits or more with six at most, and saves what it shows.
_ROUNDED = re.compile(r"\d([.,]\d{1,5})?E\+(1[1-9]|[2-9]\d)", re.IGNORECASE)
_SMALLEST_ROUNDED = 1e11
_N_IDS_TO_SEARCH = 200


class MissingMarks:
    """Finds values such as NA that were read as categories or as items, in one segment after another."""

    def __init__(self) -> None:
        self._among_items: set[str] = set()
        self._by_column: dict[str, set[str]] = {}
        self._columns_of_regions: set[str] = set()

    def add(self, dataset: Dataset) -> None:
        if isinstance(dataset, BasketDataset) and dataset.layout != "one_hot":
            self._among_items |= _values_among(dataset.lines.names, _MARKS_AMONG_ITEMS)
        for column in dataset.table.columns:
            if column.type != "nominal":
                continue
            marks = self._by_column.setdefault(column.name, set())
            found = _values_among(column.values, _MARKS_IN_TABLES) - self._among_items
            if found and _values_among(column.values, _REGIONS):
                self._columns_of_regions.add(column.name)
            if column.name in self._columns_of_regions:
                found -= _REGION_MARKS
                marks -= _REGION_MARKS
            if found and not _are_stray_texts(found, column):
                marks |= found

    def warning(self) -> Notice | None:
        listed = sorted(self._among_items.union(*self._by_column.values()))
        if not listed:
            return None
        places = (f"column {quote(name)}" for name, marks in self._by_column.items() if marks)
        place = "the items" if self._among_items else next(places)
        return Notice(
            code="missing_marks",
            detail=f"Marks that often stand for a missing value were read as ordinary values, as in {place}.",
            count=len(listed),
            examples=as_examples(listed),
            fixes=[fix(f"Read {quote_list(listed)} as missing.", missing=listed)],
        )


def _are_stray_texts(marks: set[str], column: Column) -> bool:
    """Whether the marks are a few odd entries in a column of free text, such as the products' descriptions."""
    if len(column.values) <= _MAX_VALUES_TO_SCAN:
        return False
    is_mark = column.values.is_in(list(marks)).to_numpy()
    return bool(column.counts()[is_mark].sum() < _MAX_STRAY_SHARE * len(column.codes))


def _values_among(values: pl.Series, wanted: set[str]) -> set[str]:
    """The wanted texts that are among the values. Many values are searched by bisection, since they are sorted."""
    if len(values) > _MAX_VALUES_TO_SCAN:
        positions = values.search_sorted(pl.Series(list(wanted))).to_numpy()
        values = values.gather(positions[positions < len(values)])
    return wanted.intersection(values.to_list())


def check_swallowed_lines(reading: Reading) -> Notice | None:
    """Warn of a cell that holds whole lines of the file, because a quotation mark in it was meant as a character."""
    grid = reading.grid
    if grid is None or grid.delimiter is None or reading.options.quoting == "none":
        return None
    dataset = reading.dataset
    texts = [column.values for column in dataset.table.columns if column.type == "nominal"]
    if isinstance(dataset, BasketDataset) and dataset.layout == "baskets":
        texts.append(dataset.lines.names)
    if not texts:
        return None
    values = pl.concat([column.alias("") for column in texts])
    has_line_break = values.str.contains("\n", literal=True) | values.str.contains("\r", literal=True)
    multiline = values.filter(has_line_break).head(_MAX_VALUES_TO_SCAN)
    n_columns = len(dataset.table.columns)
    swallowing = [text for text in multiline if _holds_rows(text, grid.delimiter, n_columns)]
    if not swallowing:
        return None
    return Notice(
        code="swallowed_lines",
        detail="A quotation mark opened a cell that runs over several lines, and those look like rows of the file.",
        count=len(swallowing),
        examples=as_examples(swallowing),
        fixes=[fix("Read quotation marks as ordinary characters.", quoting="none")],
    )


def _holds_rows(text: str, delimiter: str, n_columns: int) -> bool:
    """Whether a cell of several lines has the delimiters that so many rows would have. Baskets have no columns."""
    n_line_breaks = len(text.splitlines()) - 1
    n_delimiters = text.count(delimiter)
    if delimiter == "\t":
        return n_delimiters > 0
    # Addresses and notes have commas and line breaks too, but a space or the line's end follows their commas.
    is_prose = re.search(re.escape(delimiter) + r"\s", text) is not None
    return not is_prose and n_delimiters >= n_line_breaks * max(1, n_columns - 1)


def check_rounded_ids(reading: Reading) -> Notice | None:
    """Warn of ids such as 5.12346E+12. No option can help, since the file no longer holds their last digits."""
    for column in _id_columns(reading):
        rounded = [text for text in sample_of_values(column, _N_IDS_TO_SEARCH) if _ROUNDED.fullmatch(text)]
        if rounded:
            detail = (
                f"A spreadsheet seems to have rounded the ids in column {quote(column.name)}, so different ids are "
                "now the same. They are lost from this file. Export it again with that column formatted as text."
            )
            count = column.values.str.contains(f"(?i)^{_ROUNDED.pattern}$").sum()
            return Notice(code="rounded_ids", detail=detail, count=int(count), examples=as_examples(rounded))
    return None


def _id_columns(reading: Reading) -> list[Column]:
    """The columns that are named as ids, by an option or in the header, and a first column with repeated values."""
    options = reading.options
    named = {name_key(name) for name in [*options.basket_columns, options.item_column or ""]}
    columns = []
    for position, column in enumerate(reading.dataset.table.columns):
        if column.numbers is not None and column.numbers.max(initial=0) < _SMALLEST_ROUNDED:
            continue
        has_name_of_ids = name_key(column.name) in named or role_of(column.name) in ("order", "customer", "item", "id")
        if has_name_of_ids or (position == 0 and not is_unique(column)):
            columns.append(column)
    return columns
