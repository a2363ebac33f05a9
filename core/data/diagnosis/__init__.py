"""Noticing that a file was probably not read as it was meant, and finding the options that would read it so.

Nothing here changes a reading. Each of `_SHAPE_CHECKS` knows one shape of data, and returns a warning with
fixes if the data has it. Every fix, whoever made it, then passes through `vetting`.

A guess goes by the shape of the data, and the names of columns are only `hints`. The work is done on samples and on
distinct values, so its cost hardly grows with the file.
"""

from collections.abc import Callable, Iterable
from itertools import chain

from core.data.dataset import Dataset
from core.data.diagnosis import (
    cell_values,
    header_rows,
    leading_ids,
    list_cells,
    numbered_columns,
    one_hot,
    order_lines,
)
from core.data.diagnosis.trials import Reading, Trials
from core.data.diagnosis.vetting import applicable_fixes, with_fix
from core.data.options import ReadOptions
from core.errors import RulemineError
from core.fixes import Fix
from core.model import Notice, Notices

_Check = Callable[[Reading], Notice | None]

# Data has one shape, so the first of these that finds something is the only one that warns. Those that are about how
# the rows were split come first, since the others depend on that. `check_swallowed_lines` comes before them all.
_SHAPE_CHECKS: list[_Check] = [
    header_rows.check_rows_under_header,
    leading_ids.check_ids_before_spaces,
    list_cells.check_lists_in_table,
    leading_ids.check_cells_before_items,
    numbered_columns.check_numbered_columns,
    list_cells.check_lists_in_baskets,
    one_hot.check_one_hot_table,
    one_hot.check_ids_among_products,
    order_lines.check_order_lines,
    order_lines.check_first_line_values,
]

# After these refusals the rows can still be read in some layout, and may then show what they are.
_LAYOUT_REFUSALS = {"ambiguous_layout", "ragged_rows"}
_MAX_CHAINED_REFUSALS = 2


class Diagnosis:
    """Takes a data set whole or a segment at a time. Its shape is judged by the first, and its values by all."""

    def __init__(self, options: ReadOptions, trials: Trials) -> None:
        self._options = options
        self._trials = trials
        self._is_first = True
        self._shape: Notice | None = None
        self._swallowed_lines = Notices()
        self._missing_marks = cell_values.MissingMarks()
        self._rounded_ids = Notices()

    def add(self, dataset: Dataset) -> None:
        reading = Reading(dataset, self._options, self._trials)
        self._swallowed_lines.merge(filter(None, [cell_values.check_swallowed_lines(reading)]))
        if self._is_first and not self._swallowed_lines:
            self._shape = _guess_shape(reading)
        self._is_first = False
        self._missing_marks.add(dataset)
        self._rounded_ids.merge(filter(None, [cell_values.check_rounded_ids(reading)]))

    def finish(self, notices: Notices) -> Notices:
        """Return the reader's warnings together with those found here. Warnings that have a fix come first."""
        guesses = [next(iter(self._swallowed_lines), self._shape), self._missing_marks.warning()]
        warnings = [_vetted(guess, self._options, self._trials) for guess in guesses if guess is not None]
        # A guess is worth a warning only if the user can act on it.
        warnings = [warning for warning in warnings if warning.fixes]
        warnings += self._rounded_ids[:1]
        warnings += [_vetted(notice, self._options, self._trials) for notice in notices]
        return Notices(sorted(warnings, key=lambda warning: not warning.fixes))


def fixes_of_refusal(error: RulemineError, options: ReadOptions, trials: Trials) -> list[Fix]:
    """Return the error's safe fixes, after any that lead straight to the shape that the data seems to have."""
    return _safe_fixes(_candidate_fixes(error, options, trials), options, trials)


def _guess_shape(reading: Reading) -> Notice | None:
    for check in _SHAPE_CHECKS:
        warning = check(reading)
        if warning is not None:
            return warning
    return None


def _candidate_fixes(error: RulemineError, options: ReadOptions, trials: Trials) -> Iterable[Fix]:
    if error.code not in _LAYOUT_REFUSALS or options.implied_layout is not None:
        return error.fixes
    for layout in ("table", "baskets"):
        dataset = trials.probe(options, layout)
        if dataset is None:
            continue
        reading = Reading(dataset, options, trials)
        guess = cell_values.check_swallowed_lines(reading) or _guess_shape(reading)
        if guess is not None:
            return chain(guess.fixes, error.fixes)
    return error.fixes


def _vetted(notice: Notice, options: ReadOptions, trials: Trials) -> Notice:
    if not notice.fixes:
        return notice
    return notice.model_copy(update={"fixes": _safe_fixes(notice.fixes, options, trials)})


def _safe_fixes(fixes: Iterable[Fix], options: ReadOptions, trials: Trials) -> list[Fix]:
    applicable = applicable_fixes(fixes, options)
    return [fix for fix in applicable if _has_way_on(fix, options, trials, _MAX_CHAINED_REFUSALS)]


def _has_way_on(fix: Fix, options: ReadOptions, trials: Trials, n_refusals_left: int) -> bool:
    """Whether the fix leads to a reading, at once or through the fixes of a few more refusals."""
    new_options = with_fix(options, fix)
    try:
        trials.check(new_options, changed=set(fix["options"]))
    except RulemineError as error:
        if not n_refusals_left:
            return False
        next_fixes = applicable_fixes(_candidate_fixes(error, new_options, trials), new_options)
        return any(_has_way_on(next_fix, new_options, trials, n_refusals_left - 1) for next_fix in next_fixes)
    return True
