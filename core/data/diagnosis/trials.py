"""A source's first rows, and trial readings of them with other options."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import NamedTuple

import numpy as np
import polars as pl

from core.data.codes import decode
from core.data.dataset import Dataset
from core.data.formats.sheets import Grid, Records, SparseRecords
from core.data.options import ReadOptions
from core.data.table import normalise_text
from core.errors import RulemineError
from core.model import Notices

Source = Grid | Records | SparseRecords
Read = Callable[[Source, ReadOptions], tuple[Dataset, Notices]]

_HEAD_ROWS = 200
_HEAD_CELLS = 10_000
_MIN_ROWS = 40  # room for titles and a header, however wide the rows are
# A trial only has to get past the refusals, while a probe must be long enough to show the shape of the data.
_TRIAL_CELLS = 1_000
_PROBE_CELLS = 100_000
_MAX_TRIALS = 16
_MAX_TRIAL_COLUMNS = 200  # the cost of reading a wider table lies in its columns, so a trial would double it

# These options decide how a file is split into cells, so a trial of them has to open the file again.
_OPENING_OPTIONS = {"delimiter", "quoting", "encoding", "sheet"}
# These only change how a column's values are taken, and any refusal that they cause has a fix.
_HARMLESS_OPTIONS = {"fold_case", "categorical", "numeric"}


class Row(NamedTuple):
    position: int  # in the source, from 0
    cells: list[str]  # without the empty ones at the end


class Trials:
    """Reads the first rows of one source. `source` is None if it could not be opened.

    `reopen` opens the source again with other options. It is None if that would take too long.
    """

    def __init__(
        self, source: Source | None, read: Read, reopen: Callable[[ReadOptions], Source] | None = None
    ) -> None:
        self.source = source
        self._read = read
        self._reopen = reopen
        self._n_trials = 0

    def check(self, options: ReadOptions, changed: set[str]) -> None:
        """Raise the error that the first rows get with these options, if they can be tried at little cost."""
        if changed <= _HARMLESS_OPTIONS or self._n_trials >= _MAX_TRIALS:
            return
        self._n_trials += 1
        if self._reopen is None and changed & _OPENING_OPTIONS:
            return
        source = self.source if self._reopen is None else self._reopen(options)
        if isinstance(source, Grid | Records) and _is_cheap_to_try(source):
            self._read(_first_rows(source, options, _TRIAL_CELLS), options)

    def probe(self, options: ReadOptions, layout: str) -> Dataset | None:
        """The first rows in this layout, or None if they cannot be read so."""
        if not isinstance(self.source, Grid | Records):
            return None
        # Only the shape matters, so ambiguous dates and numbers may be read either way.
        changes = {
            "layout": layout,
            "basket_column": None,
            "date_order": options.date_order or "dmy",
            "decimal": options.decimal or ".",
        }
        probe_options = options.model_copy(update=changes)
        try:
            dataset, _ = self._read(_first_rows(self.source, options, _PROBE_CELLS), probe_options)
        except RulemineError:
            return None
        return dataset

    @cached_property
    def head(self) -> list[Row]:
        """The first rows that are not empty, as they stand in the source. Records have no row for their names."""
        head = []
        n_cells = 0
        try:
            for position, raw_cells in enumerate(self._raw_rows()):
                cells = [normalise_text(cell) for cell in raw_cells]
                while cells and not cells[-1]:
                    cells.pop()
                if cells:
                    head.append(Row(position, cells))
                n_cells += len(raw_cells)
                if len(head) >= _HEAD_ROWS or n_cells >= _HEAD_CELLS:
                    break
        except RulemineError:
            pass  # The rows above a damaged one are still worth a look.
        return head

    def _raw_rows(self) -> Iterator[list[str]]:
        if isinstance(self.source, Grid) and self.source.encoded is None:
            return self.source.rows()
        if not isinstance(self.source, Records):
            return iter([])
        columns = _first_records(self.source, _HEAD_ROWS).columns
        if isinstance(columns, pl.DataFrame):
            return map(list, columns.fill_null("").iter_rows())
        texts = [decode(column.codes, column.texts).fill_null("") for column in columns]
        return map(list, zip(*texts, strict=True))


@dataclass(frozen=True)
class Reading:
    """What a check is given: a data set, the options that were sent, and a way to look at the source."""

    dataset: Dataset
    options: ReadOptions
    trials: Trials

    @property
    def grid(self) -> Grid | None:
        """The source, if it is rows that a person or a spreadsheet may have laid out."""
        source = self.trials.source
        return source if isinstance(source, Grid) and not source.exact else None

    @property
    def is_table_by_default(self) -> bool:
        """Whether the data was read as a table without the user's asking for one."""
        return self.dataset.layout == "table" and self.options.implied_layout is None


def _is_cheap_to_try(source: Grid | Records) -> bool:
    if isinstance(source, Records):
        return len(source.names) <= _MAX_TRIAL_COLUMNS
    # Lists in memory are encoded as a whole, so their first rows cost as much as all of them.
    return source.encoded is None and len(next(source.rows(), [])) <= _MAX_TRIAL_COLUMNS


def _first_rows(source: Grid | Records, options: ReadOptions, max_cells: int) -> Grid | Records:
    if isinstance(source, Records):
        return _first_records(source, max(_MIN_ROWS, max_cells // max(1, len(source.names))))
    all_rows = source.rows()
    n_skipped = max(options.skip_rows or 0, source.preamble) + (options.header_rows or 0)
    rows = list(islice(all_rows, n_skipped + _MIN_ROWS))
    n_cells = 0
    for row in all_rows:
        rows.append(row)
        n_cells += len(row)
        if n_cells >= max_cells:
            break
    return replace(source, rows=lambda: iter(rows), frame=lambda n_skipped, width: None, encoded=None)


def _first_records(records: Records, n_rows: int) -> Records:
    if isinstance(records.columns, pl.DataFrame):
        return replace(records, columns=records.columns.head(n_rows), batches=None)
    columns = []
    for column in records.columns:
        # The texts of the other rows are left out, since reading works on every text that a column has.
        codes = column.codes[:n_rows]
        used_codes = np.unique(codes[codes >= 0])
        new_codes = np.where(codes < 0, -1, np.searchsorted(used_codes, codes)).astype(np.int32)
        columns.append(replace(column, codes=new_codes, texts=column.texts.gather(used_codes)))
    return replace(records, columns=columns)
