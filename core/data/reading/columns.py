"""The type of each column: numbers, dates or categories."""

from collections.abc import Callable, Collection, Mapping
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
import polars as pl

from core.data.codes import count_codes, recode
from core.data.notation import LOOKS_LIKE_DATE, NO_NUMBER, read_dates, read_numbers
from core.data.options import ReadOptions
from core.data.reading import type_fixes
from core.data.reading.cells import Cells
from core.data.reading.dictionary import LocalCodes
from core.data.table import Column, ColumnType, even_sample, normalise_text
from core.errors import InvalidInput, quote
from core.kernels import Array
from core.model import MAX_COUNT, Notices

# A column with this share of numbers or dates was probably meant to have nothing else.
_NEARLY_ALL = 0.8
# Parsing dates is slow, so it is tried only if enough of an even sample of the values look like dates.
_DATE_SAMPLE_SIZE = 100
_ENOUGH_DATES_IN_SAMPLE = 25
# Text with up to this many different numbers, such as the grades "1" to "5", is likely to be meant as categories.
_MAX_NUMBERED_CATEGORIES = 20
_QUICK_SAMPLE_SIZE = 20

WEIGHT_REMEDY = "weight_column counts equal baskets or rows, so it needs whole numbers of 0 or more, and never money."


class _Parsed(NamedTuple):
    """A column's distinct texts, read as numbers or as dates."""

    type: Literal["numeric", "date"]
    numbers: Array  # float64, (n_distinct,); NaN where a text could not be read
    notation: str  # the decimal mark, or the order of day and month


class ColumnTyper:
    """Finds the types of columns, which are given by their positions in `cells`.

    The decimal mark is judged over all columns, since one file keeps to one. The `id_columns` name baskets or items,
    and are categories whatever they hold.
    """

    def __init__(self, cells: Cells, options: ReadOptions, notices: Notices, id_columns: Collection[int] = ()) -> None:
        self.cells = cells
        self._dictionary = cells.dictionary
        self._options = options
        self._notices = notices
        self._id_columns = id_columns
        self._categorical, self._numeric = _forced_types(cells, options)
        self._categorical.update(id_columns)

    @cached_property
    def _local(self) -> list[LocalCodes]:
        return [self._dictionary.local_codes(codes) for codes in self.cells.columns]

    @cached_property
    def _numbers(self) -> dict[str, Array]:
        positions = positions_to_parse(self.cells, self._options, self._id_columns)
        return self._dictionary.numbers_of(self._local[position].text_ids for position in positions)

    def column(self, position: int, essential: bool = True) -> Column:
        """Return the typed column.

        If its numbers or dates are ambiguous, an `essential` column is refused. Any other stays text, with a warning.
        """
        if position not in self._categorical and len(self._local[position].text_ids):
            try:
                typed = self._as_numbers_or_dates(position)
                if typed is not None:
                    return typed
            except InvalidInput as error:
                if essential or position in self._numeric:
                    raise
                self._notices.add(error.code, f"{error.detail} The column was kept as text.", fixes=error.fixes)
        return self._as_categories(position)

    def column_as(self, position: int, column_type: ColumnType, notation: str) -> Column:
        """Return the column with a type that is settled already. A value that does not fit it is missing."""
        if column_type == "nominal":
            return self._as_categories(position)
        if column_type == "numeric":
            parsed = self._numbers_with_codes(position, notation)
        else:
            parsed = _Parsed("date", self._parse_dates(position)[notation or "dmy"], notation)
        return self._ordered_column(position, parsed, self._counts(position))

    def decimal_mark(self, position: int) -> str:
        """Return the column's decimal mark. Numbers that nothing settles, such as 1,234, are refused."""
        mark = self._settled_mark(position)
        if mark is None:
            self._refuse_ambiguous_numbers(position)
        return mark or "."

    def numbers(self, position: int, remedy: str, words: Mapping[str, float] | None = None) -> Array:
        """Return each row's number, or NaN if it is missing.

        `words` gives the numbers that some lowercase words stand for. Any other text is refused with the `remedy`.
        """
        codes, text_ids = self._local[position]
        numbers = self._parse_numbers(position, self.decimal_mark(position))
        is_word = np.isnan(numbers) & ~self._dictionary.means_no_number[text_ids]
        for code in np.flatnonzero(is_word):
            word = self._dictionary.texts[int(text_ids[code])].lower()
            if words is None or word not in words:
                place = self.cells.locate(position, text_ids[code])
                other_words = self.other_words(position, words or {})
                fixes = type_fixes.as_missing(other_words) if len(other_words) < len(text_ids) else []
                raise InvalidInput("not_a_number", f"{place} is no number. {remedy}", fixes)
            numbers[code] = words[word]
        return np.append(numbers, np.nan)[codes]

    def other_words(self, position: int, known_words: Collection[str]) -> list[str]:
        """The column's texts that are neither numbers, nor missing, nor among the lowercase `known_words`."""
        text_ids = self._local[position].text_ids
        is_word = ~self._dictionary.means_no_number[text_ids]
        for numbers in self._numbers.values():
            is_word &= np.isnan(numbers[text_ids])
        return [text for text in self._texts(position).filter(is_word) if text.lower() not in known_words]

    def weights(self, position: int | None) -> Array | None:
        """Return each row's weight as int32, or None if there is no column of weights."""
        if position is None:
            return None
        weights = self.numbers(position, WEIGHT_REMEDY)
        is_valid = (weights >= 0) & (weights <= MAX_COUNT) & (weights == np.floor(weights))
        if not is_valid.all():
            row = np.argmin(is_valid)
            found = "no weight" if np.isnan(weights[row]) else f"the weight {weights[row]:g}"
            raise InvalidInput("invalid_weight", f"Row {self.cells.row_numbers[row]} has {found}. {WEIGHT_REMEDY}")
        return weights.astype(np.int32)

    def _name(self, position: int) -> str:
        return self.cells.names.names[position]

    def _texts(self, position: int) -> pl.Series:
        """The column's distinct texts, sorted."""
        return self._dictionary.texts.gather(self._local[position].text_ids)

    def _as_numbers_or_dates(self, position: int) -> Column | None:
        if self.cells.declared[position].type != "text" or position in self._numeric:
            return self._as_numbers(position) or self._as_dates(position)
        # A frame's text is read as something else only if an option asks for that.
        dates = self._as_dates(position) if self._options.date_order else None
        if dates is None:
            _warn_if_text_looks_typed(self._name(position), self._texts(position), self._notices)
        return dates

    def _as_categories(self, position: int) -> Column:
        codes = self._local[position].codes
        values = self._texts(position)
        declared_values = self.cells.declared[position].values
        if declared_values and position not in self._id_columns:
            # An ARFF file gives the values an order, which Weka's results depend on.
            in_order = pl.Series(list(dict.fromkeys(map(normalise_text, declared_values))))
            new_codes = values.replace_strict(in_order, np.arange(len(in_order)), return_dtype=pl.Int32)
            return Column(self._name(position), "nominal", recode(codes, new_codes.to_numpy()), in_order)
        return Column(self._name(position), "nominal", codes, values)

    def _as_numbers(self, position: int) -> Column | None:
        return self._as_ordered(position, self._numbers_with_codes(position, self.decimal_mark(position)))

    def _numbers_with_codes(self, position: int, mark: str) -> _Parsed:
        """The texts as numbers. 007 is taken for a code, unless the column is said to hold numbers."""
        numbers = self._parse_numbers(position, mark)
        is_unread = np.isnan(numbers)
        if position in self._numeric and is_unread.any():
            plain_numbers = self._texts(position).cast(pl.Float64, strict=False).to_numpy()
            numbers = np.where(is_unread & np.isfinite(plain_numbers), plain_numbers, numbers)
        return _Parsed("numeric", numbers, mark)

    def _parse_numbers(self, position: int, mark: str) -> Array:
        return self._numbers[mark][self._local[position].text_ids]

    def _parse_dates(self, position: int) -> dict[str, Array]:
        text_ids = self._local[position].text_ids
        return {order: seconds[text_ids] for order, seconds in self._dictionary.dates_of([text_ids]).items()}

    def _settled_mark(self, position: int) -> str | None:
        """The decimal mark of a column, or None if nothing settles it."""
        given_mark = self.cells.declared[position].decimal or self._options.decimal
        if given_mark:
            return given_mark
        best_marks = self._best_marks(position)
        if len(best_marks) == 1:
            return best_marks[0]
        format_mark = self.cells.source.decimal
        if format_mark and not self._texts(position).str.contains(",", literal=True).any():
            # A workbook's own numbers have points, even if a column of text beside them has decimal commas.
            return format_mark
        return self._mark_of_other_columns or format_mark

    def _best_marks(self, position: int) -> list[str]:
        """The decimal marks under which the most values are numbers: only "," for "2,5", but both for "1,234"."""
        text_ids = self._local[position].text_ids
        n_numbers = {mark: np.isfinite(numbers[text_ids]).sum() for mark, numbers in self._numbers.items()}
        largest_count = max(n_numbers.values())
        return [mark for mark, count in n_numbers.items() if count == largest_count]

    @cached_property
    def _mark_of_other_columns(self) -> str | None:
        """The decimal mark of the columns of numbers that leave no doubt about theirs, if they all agree."""
        marks = set()
        for position in range(len(self._local)):
            best_marks = self._best_marks(position)
            if len(best_marks) == 1 and position not in self._categorical and self._is_numeric(position, best_marks[0]):
                marks.add(best_marks[0])
        return marks.pop() if len(marks) == 1 else None

    def _is_numeric(self, position: int, mark: str) -> bool:
        """Whether each value is a number under this decimal mark, or stands for a missing one."""
        text_ids = self._local[position].text_ids
        is_number = np.isfinite(self._numbers[mark][text_ids])
        return bool((is_number | self._dictionary.means_no_number[text_ids]).all())

    def _refuse_ambiguous_numbers(self, position: int) -> None:
        """Refuse "1,234", which may be 1234 or 1.234.

        "1.234" is read with a decimal point, except in a file with semicolons, where decimal commas are usual.
        """
        if not self._is_numeric(position, "."):
            return
        text_ids = self._local[position].text_ids
        with_point = self._numbers["."][text_ids]
        with_comma = self._numbers[","][text_ids]
        is_ambiguous = np.abs(with_point) > np.abs(with_comma)
        if self.cells.source.delimiter == ";":
            is_ambiguous |= np.abs(with_point) < np.abs(with_comma)
        if is_ambiguous.any():
            first = np.argmax(is_ambiguous)
            place = self.cells.locate(position, text_ids[first])
            raise InvalidInput(
                "ambiguous_number",
                f"{place} could be {with_point[first]:g} or {with_comma[first]:g}. "
                "Give decimal=. or decimal=, to say which mark is the decimal one.",
                type_fixes.decimal_marks(comma_is_likelier=self.cells.source.delimiter == ";"),
            )

    def _as_dates(self, position: int) -> Column | None:
        texts = self._texts(position)
        sample = even_sample(texts, _DATE_SAMPLE_SIZE)
        if sample.str.contains(LOOKS_LIKE_DATE).sum() < min(len(texts) / 2, _ENOUGH_DATES_IN_SAMPLE):
            return None
        dates = self._parse_dates(position)
        order = self._date_order(position, dates)
        return self._as_ordered(position, _Parsed("date", dates[order or "dmy"], order))

    def _date_order(self, position: int, dates: dict[str, Array]) -> str:
        """Return "dmy" or "mdy", or "" if it makes no difference. One 13/02/2024 settles it for 01/02/2024 too."""
        given_order = self._options.date_order or self.cells.declared[position].date_order
        if given_order:
            return given_order
        n_day_first = np.isfinite(dates["dmy"]).sum()
        n_month_first = np.isfinite(dates["mdy"]).sum()
        if n_day_first != n_month_first:
            return "dmy" if n_day_first > n_month_first else "mdy"
        is_ambiguous = np.isfinite(dates["dmy"]) & (dates["dmy"] != dates["mdy"])
        if is_ambiguous.any():
            place = self.cells.locate(position, self._local[position].text_ids[np.argmax(is_ambiguous)])
            raise InvalidInput(
                "ambiguous_date",
                f"{place} could have the day or the month first. "
                "Give date_order=dmy or date_order=mdy, or name the column in `categorical`.",
                [*type_fixes.date_orders(dates), type_fixes.as_categories(self._name(position))],
            )
        return ""

    def _as_ordered(self, position: int, parsed: _Parsed) -> Column | None:
        """Return the column of numbers or dates, or None if it has other values and is not said to be numeric."""
        text_ids = self._local[position].text_ids
        is_forced = position in self._numeric
        is_read = np.isfinite(parsed.numbers)
        if not is_read.any() and not is_forced:
            return None
        counts = self._counts(position)
        is_other = ~is_read & ~self._dictionary.means_no_number[text_ids]
        if is_other.any() and not is_forced:
            if counts[is_read].sum() >= _NEARLY_ALL * counts[is_read | is_other].sum():
                self._warn_of_nearly_typed(position, parsed, text_ids[is_other], counts[is_other].sum())
            return None

        if not is_read.all():
            name = quote(self._name(position))
            detail = f"In column {name}, values that are no {_noun(parsed)} were read as missing."
            self._notices.add("read_as_missing", detail, counts[~is_read].sum(), self._texts(position).filter(~is_read))
        return self._ordered_column(position, parsed, counts)

    def _counts(self, position: int) -> Array:
        """How many rows have each of the column's distinct texts."""
        codes, text_ids = self._local[position]
        repeats = self.cells.repeats_of(position)
        if repeats is None:
            return count_codes(codes, len(text_ids))
        return np.bincount(codes, repeats, len(text_ids)).astype(np.int64)

    def _ordered_column(self, position: int, parsed: _Parsed, counts: Array) -> Column:
        new_codes, kept = _sort_by_number(parsed.numbers, counts)
        codes, text_ids = self._local[position]
        return Column(
            name=self._name(position),
            type=parsed.type,
            codes=recode(codes, new_codes),
            values=self._dictionary.texts.gather(text_ids[kept]),
            numbers=parsed.numbers[kept],
            notation=parsed.notation,
        )

    def _warn_of_nearly_typed(self, position: int, parsed: _Parsed, other_text_ids: Array, n_rows: int) -> None:
        remedy = "Mend such values or name them in `missing`"
        if parsed.type == "numeric":
            remedy += ", or name the column in `numeric`"
        detail = (
            f"Column {quote(self._name(position))} was read as categories, because "
            f"{self.cells.locate(position, other_text_ids[0])} is no {_noun(parsed)}. {remedy}."
        )
        others = self._dictionary.texts.gather(other_text_ids)
        n_numbers = int(np.isfinite(parsed.numbers).sum())
        fixes = type_fixes.nearly_typed(self._name(position), parsed.type, others.to_list(), n_numbers)
        self._notices.add(f"nearly_{parsed.type}", detail, n_rows, others, fixes)


def positions_to_parse(cells: Cells, options: ReadOptions, id_columns: Collection[int]) -> list[int]:
    """The columns that may be read as numbers or dates. Ids are most of a file's texts, and parsing them is wasted."""
    amounts = {cells.names.get(name) for name in (options.quantity_column, options.weight_column) if name}
    return [position for position in range(len(cells.columns)) if position not in id_columns or position in amounts]


def _noun(parsed: _Parsed) -> str:
    return "number" if parsed.type == "numeric" else "date"


def _forced_types(cells: Cells, options: ReadOptions) -> tuple[set[int], set[int]]:
    """The columns that must be categories, and those that must be numbers. An option overrides a declared type."""
    categorical = cells.names.find_all(options.categorical, "categorical")
    numeric = cells.names.find_all(options.numeric, "numeric")
    if in_both := categorical & numeric:
        name = quote(cells.names.names[min(in_both)])
        raise InvalidInput("invalid_parameter", f"Column {name} is in both `categorical` and `numeric`. Choose one.")
    for position, declared in enumerate(cells.declared):
        if declared.type == "nominal" and position not in numeric:
            categorical.add(position)
        elif declared.type == "numeric" and position not in categorical:
            numeric.add(position)
    return categorical, numeric


def _sort_by_number(numbers: Array, counts: Array) -> tuple[Array, Array]:
    """Sort values by their numbers, and merge two spellings of one number, such as 2.5 and 2.50, into the commoner.

    Returns each value's new code, which is -1 if its number is NaN, and the old code of each new one.
    """
    readable = np.flatnonzero(np.isfinite(numbers))
    ascending = readable[np.lexsort((-counts[readable], numbers[readable]))]  # by number, then the commonest first
    is_new_number = np.diff(numbers[ascending], prepend=-np.inf) > 0
    new_codes = np.full(len(numbers), -1)
    new_codes[ascending] = is_new_number.cumsum() - 1
    return new_codes, ascending[is_new_number]


def _warn_if_text_looks_typed(name: str, texts: pl.Series, notices: Notices) -> None:
    """Warn of a frame's column of text that a CSV file would have given as numbers or dates."""
    texts = texts.filter(~texts.str.to_lowercase().is_in(NO_NUMBER))
    if not len(texts):
        return
    keep_remedy = "To keep categories without this warning, name it in `categorical`."
    if len(texts) > _MAX_NUMBERED_CATEGORIES and _all_readable(texts, read_numbers):
        detail = (
            f"Column {quote(name)} holds numbers as text, and was read as categories. To read numbers, name it in "
            f"`numeric`. {keep_remedy}"
        )
        notices.add(
            "numbers_as_text", detail, len(texts), texts, [type_fixes.as_numbers(name), type_fixes.as_categories(name)]
        )
    elif texts.head(1).str.contains(LOOKS_LIKE_DATE).all() and _all_readable(texts, read_dates):
        detail = (
            f"Column {quote(name)} holds dates as text, and was read as categories. To read dates, convert the "
            f"column, or give date_order=dmy or date_order=mdy. {keep_remedy}"
        )
        fixes = [*type_fixes.date_orders(read_dates(texts)), type_fixes.as_categories(name)]
        notices.add("dates_as_text", detail, len(texts), texts, fixes)


def _all_readable(texts: pl.Series, read: Callable[[pl.Series], dict[str, Array]]) -> bool:
    """Whether some notation reads every text. The first few are tried alone, since most columns fail on those."""
    for batch in (texts.head(_QUICK_SAMPLE_SIZE), texts):
        if not any(np.isfinite(numbers).all() for numbers in read(batch).values()):
            return False
    return True
