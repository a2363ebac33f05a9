"""The month, the weekday and the hour of dates, for `where`."""

from typing import NamedTuple

import numpy as np
import polars as pl

from core.data.values import as_text
from core.kernels import Array


class DatePart(NamedTuple):
    """A part of a date, which is a whole number from `first` to `last`. Some also have English names."""

    name: str  # which is also that of polars' function
    first: int
    last: int
    value_names: tuple[str, ...] = ()

    def read(self, value: int | str) -> int:
        """Return the number that a user means. A name may be cut to three letters or more.

        >>> MONTH.read("Nov"), WEEKDAY.read("sunday"), HOUR.read("09")
        (11, 7, 9)
        """
        text = as_text(value).lower()
        if text.isdecimal() and len(text) <= 2 and self.first <= int(text) <= self.last:
            return int(text)
        for number, name in enumerate(self.value_names, start=self.first):
            if len(text) >= 3 and name.lower().startswith(text):
                return number
        if not self.value_names:
            raise ValueError(f"give a number from {self.first} to {self.last}")
        raise ValueError(
            f"give a name, or a number from {self.first} for {self.value_names[0]} to {self.last} for "
            f"{self.value_names[-1]}"
        )

    def text(self, value: int) -> str:
        """Return the value's name, or its number if it has none."""
        return self.value_names[value - self.first] if self.value_names else str(value)

    def span(self, low: int, high: int) -> list[int]:
        """Return the values from `low` to `high`. A span may pass the end of the year, the week or the day.

        >>> MONTH.span(11, 2)
        [11, 12, 1, 2]
        """
        if low <= high:
            return list(range(low, high + 1))
        return [*range(low, self.last + 1), *range(self.first, high + 1)]

    def of(self, seconds: Array) -> Array:
        """Return this part of each date, which is given in seconds from 1970."""
        milliseconds = np.floor(seconds).astype(np.int64) * 1000
        dates = pl.Series(milliseconds).cast(pl.Datetime("ms"))
        return getattr(dates.dt, self.name)().to_numpy()


# fmt: off
MONTH = DatePart("month", 1, 12, (
    "January", "February", "March", "April", "May", "June",
    "July", "August", "September", "October", "November", "December",
))
# fmt: on
WEEKDAY = DatePart("weekday", 1, 7, ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"))
HOUR = DatePart("hour", 0, 23)
DATE_PARTS = {part.name: part for part in (MONTH, WEEKDAY, HOUR)}
