"""How many folds the data allows. A job checks this at submission, and again on the rows that it has selected."""

from typing import NamedTuple

from core.errors import InvalidInput, quote

MIN_FOLDS = 2


class FoldLimit(NamedTuple):
    """The most folds that the data allows."""

    max_folds: int
    reason: str
    remedy: str  # for when it allows no validation at all

    def check(self, folds: int | None) -> None:
        if not folds or folds <= self.max_folds:
            return
        if self.max_folds >= MIN_FOLDS:
            raise InvalidInput("invalid_parameter", f"folds is {folds}, but {self.reason}. Use fewer.")
        reason = self.reason[0].upper() + self.reason[1:]
        raise InvalidInput("invalid_parameter", f"{reason}. That is too few for any validation. {self.remedy}")


def limit_by_class(n_rows: int) -> FoldLimit:
    return FoldLimit(n_rows, f"the largest class has {n_rows} rows", "Add rows.")


def limit_by_groups(name: str, n_groups: int) -> FoldLimit:
    reason = f"the number of groups in group_column {quote(name)} is {n_groups}"
    return FoldLimit(n_groups, reason, "Name a column with more groups.")


def limit_by_times(name: str, n_times: int) -> FoldLimit:
    reason = f"the number of different times in time_column {quote(name)} is {n_times}, and the first is never tested"
    return FoldLimit(n_times - 1, reason, "Name a finer column, or give folds and put this one in ignore_columns.")
