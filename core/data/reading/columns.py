"""The type of each column: numbers, dates or categories."""

from collections.abc import Callable, Collection
from functools import cached_property

import numpy as np
import polars as pl

from core.data.formats.sheets import Declared
from core.data.notation import LOOKS_LIKE_DATE, NO_NUMBER, read_dates, read_numbers
from core.data.options import ReadOptions
from core.data.reading.cells import Cells
from core.data.table import Column, ColumnType, normalise_text, recode
from core.errors import InvalidInput, quote
from core.kernels import Array
from core.model import Notices

NEARLY = 0.8  # a column with this share of numbers or dates was probably meant to have nothing else


MANY_VALUES = 20


def _all_readable(texts: pl.Series, read: Callable[[pl.Series], dict[str, Array]]) -> bool:
    return all(any(np.isfinite(values).all() for values in read(part).values()) for part in (texts.head(20), texts))


class ColumnTyper:
    """Types columns one by one. Notation is judged over the whole file, since a file keeps to one."""

    def __init__(
        self, cells: Cells, options: ReadOptions, notices: Notices, text_columns: Collection[int] = ()
    ) -> None:
        self.cells, self.options, self.notices, self.text_columns = cells, options, notices, text_columns
        self.categorical = cells.names.find_all(options.categorical, "categorical")
        self.numeric = cells.names.find_all(options.numeric, "numeric")
        if both := self.categorical & self.numeric:
            name = quote(cells.names.names[min(both)])
            raise InvalidInput(
                "invalid_parameter", f"Column {name} is in both `categorical` and `numeric`. Choose one."
            )
        self.declared = dict(enumerate(cells.declared))
        for position, declared in self.declared.items():
            if declared.type in ("numeric", "nominal") and position not in self.categorical | self.numeric:
                (self.numeric if declared.type == "numeric" else self.categorical).add(position)
        self.categorical.update(text_columns)
        self.local = [cells.dictionary.localise(codes) for codes in cells.columns]

    @cached_property
    def decimal(self) -> str | None:
        return self.options.decimal or self._decimal_shown() or self.cells.source.decimal

    def _warn_if_text_looks_typed(self, position: int) -> None:
        name = quote(self.cells.names.names[position])
        texts = self.cells.dictionary.texts.gather(self.local[position][1])
        texts = texts.filter(~texts.str.to_lowercase().is_in(NO_NUMBER))
        if len(texts) > MANY_VALUES and _all_readable(texts, read_numbers):
            detail = (
                f"Column {name} holds numbers as text, and was read as categories. To read numbers, name it in "
                "`numeric`. To keep categories without this warning, name it in `categorical`."
            )
            self.notices.add("numbers_as_text", detail, len(texts), texts)
        elif len(texts) and texts.head(1).str.contains(LOOKS_LIKE_DATE).all() and _all_readable(texts, read_dates):
            detail = (
                f"Column {name} holds dates as text, and was read as categories. To read dates, convert the column, or "
                "give date_order=dmy or date_order=mdy. To keep categories without this warning, name it in "
                "`categorical`."
            )
            self.notices.add("dates_as_text", detail, len(texts), texts)

    def column(self, position: int, essential: bool = True) -> Column:
        """If its notation is ambiguous, an `essential` column is refused; another stays text, with a warning."""
        name, (codes, distinct) = self.cells.names.names[position], self.local[position]
        if position not in self.categorical and len(distinct):
            try:
                if self.declared[position].type == "text" and position not in self.numeric:
                    typed = self._as_dates(position) if self.options.date_order else None
                    if typed is None:
                        self._warn_if_text_looks_typed(position)
                else:
                    typed = self._as_numbers(position, position in self.numeric) or self._as_dates(position)
                if typed:
                    return typed
            except InvalidInput as error:
                if essential or position in self.numeric:
                    raise
                self.notices.add(error.code, f"{error.detail} The column was kept as text.")
        values = self.cells.dictionary.texts.gather(distinct)
        if position in self.declared and self.declared[position].values and position not in self.text_columns:
            ordered = pl.Series(list(dict.fromkeys(map(normalise_text, self.declared[position].values))))
            places = values.replace_strict(ordered, np.arange(len(ordered)), return_dtype=pl.Int32)
            return Column(name, "nominal", recode(codes, places.to_numpy()), ordered)
        return Column(name, "nominal", codes, values)

    def numbers(self, position: int, role: str, words: dict[str, float] | None = None) -> Array:
        """A column that must hold numbers, or certain `words`, row by row. NaN is missing."""
        dictionary, (codes, distinct) = self.cells.dictionary, self.local[position]
        _, numbers = self._read_numbers(position)
        others = np.flatnonzero(np.isnan(numbers) & ~dictionary.means_no_number[distinct])
        for other in others:
            word = dictionary.texts[int(distinct[other])].lower()
            if word not in (words or {}):
                raise InvalidInput(
                    "not_a_number", f"{self.cells.locate(position, distinct[other])} is no number. {role}"
                )
            numbers[other] = (words or {})[word]
        return np.append(numbers, np.nan)[codes]

    def _fitting_marks(self, position: int) -> list[str]:
        """The decimal marks under which the most values are numbers."""
        distinct = self.local[position][1]
        n_read = {mark: np.isfinite(numbers[distinct]).sum() for mark, numbers in self.cells.dictionary.numbers.items()}
        return [mark for mark, count in n_read.items() if count == max(n_read.values())]

    def _decimal_shown(self) -> str | None:
        """The mark that the file's number columns show, if they show just one."""
        dictionary, shown = self.cells.dictionary, set()
        for position, (_, distinct) in enumerate(self.local):
            marks = self._fitting_marks(position)
            readable = np.isfinite(dictionary.numbers[marks[0]][distinct]) | dictionary.means_no_number[distinct]
            if len(marks) == 1 and position not in self.categorical and readable.all():
                shown.add(marks[0])
        return shown.pop() if len(shown) == 1 else None

    def _read_numbers(self, position: int) -> tuple[str, Array]:
        dictionary, distinct = self.cells.dictionary, self.local[position][1]
        if own_mark := self.declared[position].decimal:
            return own_mark, dictionary.numbers[own_mark][distinct]
        marks = self._fitting_marks(position)
        mark = self.options.decimal or (marks[0] if len(marks) == 1 else self.decimal)
        if self.cells.source.decimal and len(marks) > 1 and not self.options.decimal:
            # The format's own numbers have points, whatever a column of text beside them has.
            mark = mark if dictionary.texts.gather(distinct).str.contains(",", literal=True).any() else "."
        point, comma = dictionary.numbers["."][distinct], dictionary.numbers[","][distinct]
        if mark is None and (np.isfinite(point) | dictionary.means_no_number[distinct]).all():
            # 1.234 alone is taken at its word, except between semicolons, where decimal commas are at home.
            in_doubt = np.abs(point) > np.abs(comma)
            if self.cells.source.delimiter == ";":
                in_doubt |= np.abs(point) < np.abs(comma)
            if in_doubt.any():
                first = np.argmax(in_doubt)
                raise InvalidInput(
                    "ambiguous_number",
                    f"{self.cells.locate(position, distinct[first])} could be {point[first]:g} or {comma[first]:g}. "
                    "Give decimal=. or decimal=, to say which mark is the decimal one.",
                )
        return (",", comma) if mark == "," else (".", point)

    def _as_numbers(self, position: int, forced: bool) -> Column | None:
        mark, numbers = self._read_numbers(position)
        if forced and np.isnan(numbers).any():
            plain = self.cells.dictionary.texts.gather(self.local[position][1]).cast(float, strict=False).to_numpy()
            numbers = np.where(np.isnan(numbers) & np.isfinite(plain), plain, numbers)  # 007 is 7, if the user says so
        return self._ordered(position, "numeric", numbers, mark, forced)

    def _as_dates(self, position: int) -> Column | None:
        distinct = self.local[position][1]
        texts = self.cells.dictionary.texts.gather(distinct)
        if 2 * texts.gather_every(len(texts) // 100 + 1).str.contains(LOOKS_LIKE_DATE).sum() < min(len(texts), 50):
            return None
        dates = read_dates(texts)
        n_read = {order: np.isfinite(seconds).sum() for order, seconds in dates.items()}
        differ = np.isfinite(dates["dmy"]) & (dates["dmy"] != dates["mdy"])
        order = self.options.date_order or self.declared.get(position, Declared("date")).date_order
        if not order and n_read["dmy"] != n_read["mdy"]:
            order = max(n_read, key=n_read.__getitem__)
        if not order and differ.any():
            raise InvalidInput(
                "ambiguous_date",
                f"{self.cells.locate(position, distinct[np.argmax(differ)])} could have the day or the month first. "
                "Give date_order=dmy or date_order=mdy, or name the column in `categorical`.",
            )
        return self._ordered(position, "date", dates[order or "dmy"], order, forced=False)

    def _ordered(self, position: int, kind: ColumnType, numbers: Array, notation: str, forced: bool) -> Column | None:
        """The column with its values in order, if all of them are numbers or stand for none."""
        dictionary, name, (codes, distinct) = (
            self.cells.dictionary,
            self.cells.names.names[position],
            self.local[position],
        )
        known = np.isfinite(numbers)
        if not known.any() and not forced:
            return None
        counts = np.bincount(codes + 1, minlength=len(distinct) + 1)[1:]
        odd = ~known & ~dictionary.means_no_number[distinct]
        what = "number" if kind == "numeric" else "date"
        if odd.any() and not forced:
            if counts[known].sum() >= NEARLY * counts[known | odd].sum():
                detail = (
                    f"Column {quote(name)} was read as categories, because "
                    f"{self.cells.locate(position, distinct[np.argmax(odd)])} is no {what}. Mend such values or name "
                    f"them in `missing`{', or name the column in `numeric`' * (kind == 'numeric')}."
                )
                self.notices.add(f"nearly_{kind}", detail, counts[odd].sum(), dictionary.texts.gather(distinct[odd]))
            return None
        if not known.all():
            detail = f"In column {quote(name)}, values that are no {what} were read as missing."
            self.notices.add("read_as_missing", detail, counts[~known].sum(), dictionary.texts.gather(distinct[~known]))
        # Of two spellings of one number, the commoner names it.
        order = np.flatnonzero(known)[np.lexsort((-counts[known], numbers[known]))]
        is_new = np.diff(numbers[order], prepend=-np.inf) > 0
        new_codes = np.full(len(distinct), -1)
        new_codes[order] = is_new.cumsum() - 1
        values = dictionary.texts.gather(distinct[order[is_new]])
        return Column(name, kind, recode(codes, new_codes), values, numbers[order[is_new]], notation)
