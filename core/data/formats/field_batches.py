"""The fields of JSON Lines or Parquet in batches. Which fields there are, and which list has the items, is decided
for the whole file."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import TypeVar

import numpy as np
import polars as pl

from core.data.formats.batches import rows_per_batch, rows_per_segment
from core.data.formats.line_items import (
    ColumnSummary,
    Field,
    ListField,
    ListSummary,
    choose_lines,
    null_texts,
    records_with_lines,
    summarise,
    without_ignored_lists,
)
from core.data.formats.sheets import Records
from core.data.options import ReadLimits, ReadOptions
from core.model import Notices

Named = TypeVar("Named", bound=Field | ColumnSummary)
_Key = tuple[str, int]  # a name, and how many fields of that name come before

_MAX_SAMPLE_VALUES = 100_000
_FIRST_CELLS = 100_000
_MIN_FIRST_ROWS = 200


def records_per_segment(sample: Sequence[Field], options: ReadOptions, limits: ReadLimits) -> int:
    """How many records like those of the sample make a segment."""
    lists = [field for field in sample if isinstance(field, ListField) and len(field.lengths)]
    columns = [field for field in sample if isinstance(field, pl.Series) and len(field)]
    lines_per_record = [field.lengths.mean() for field in lists]
    if options.item_separator:
        separator = options.item_separator
        lines_per_record += [
            1 + texts.str.count_matches(separator, literal=True).sum() / len(texts) for texts in columns
        ]
    if options.implied_layout == "baskets":
        lines_per_record.append(len(columns))
    n_columns = len(columns) + sum(len(field.columns) for field in lists)
    n_records = rows_per_segment(limits, n_columns, max(lines_per_record, default=1))
    bytes_per_record = sum(texts.estimated_size() / len(texts) for texts in columns)
    bytes_per_record += sum(texts.estimated_size() / len(field.lengths) for field in lists for texts in field.columns)
    return min(n_records, rows_per_batch(bytes_per_record))


class FieldSurvey:
    """Collects the fields of all batches, in order of first appearance. A batch of JSON may lack some."""

    def __init__(self, options: ReadOptions, limits: ReadLimits) -> None:
        self._options = options
        self._limits = limits
        self._summaries: dict[_Key, str | ListSummary] = {}
        self.n_records = 0

    def add(self, fields: Sequence[Field], n_records: int) -> None:
        for key, field in _by_key(without_ignored_lists(fields, self._options)).items():
            earlier = self._summaries.get(key)
            summary = summarise(field)
            if isinstance(summary, ListSummary):
                self._summaries[key] = _merged(earlier if isinstance(earlier, ListSummary) else None, summary)
            elif earlier is None:
                self._summaries[key] = summary
        self.n_records += n_records
        self._limits.check_columns(len(self._summaries))
        self._limits.check_cells(self.n_records, len(self._summaries))

    def records(self, batches: Callable[[], Iterable[tuple[Sequence[Field], int]]], notices: Notices) -> Records:
        """Return the file's records. `batches` gives the fields of each batch again, with its number of records."""
        choice = choose_lines(list(self._summaries.values()), self._options, notices)

        def all_records() -> Iterator[Records]:
            first_record = 1
            for fields, n_records in batches():
                yield records_with_lines(self._completed(fields, n_records), choice, self._limits, first_record)
                first_record += n_records

        def frames() -> Iterator[pl.DataFrame]:
            n_lines = 0
            for batch in all_records():
                assert isinstance(batch.columns, pl.DataFrame)
                n_lines += batch.columns.height
                self._limits.check_cells(n_lines, batch.columns.width)
                yield batch.columns

        n_rows = self.n_records
        if choice is not None:
            lines = list(self._summaries.values())[choice.position]
            assert isinstance(lines, ListSummary)
            n_rows = lines.n_entries
        return replace(_first_rows(all_records()), notices=notices, batches=frames, n_rows=n_rows)

    def _completed(self, fields: Sequence[Field], n_records: int) -> list[Field]:
        """A batch's fields with those that only other batches have."""
        given = _by_key(without_ignored_lists(fields, self._options))
        completed: list[Field] = []
        for key, summary in self._summaries.items():
            field = given.get(key)
            if isinstance(summary, str):
                completed.append(null_texts(summary, n_records) if field is None else field)
                continue
            if not isinstance(field, ListField):
                field = ListField(summary.name, np.ones(n_records, np.int64), columns=[])
            columns = _by_key(field.columns)
            no_values = null_texts("", int(field.lengths.sum()))
            all_columns = [columns.get(key, no_values.alias(key[0])) for key in _by_key(summary.columns)]
            completed.append(field._replace(columns=all_columns))
        return completed


def _first_rows(batches: Iterator[Records]) -> Records:
    """Enough of the first rows for trials. They are copied, since a slice would keep a whole batch in memory."""
    first = next(batches)
    width = len(first.names)
    n_rows = max(_MIN_FIRST_ROWS, _FIRST_CELLS // max(1, width))
    rows: list[tuple[str | None, ...]] = []
    for batch in chain([first], batches):
        assert isinstance(batch.columns, pl.DataFrame)
        rows += batch.columns.head(n_rows - len(rows)).rows()
        if len(rows) == n_rows:
            break
    schema = {str(position): pl.String for position in range(width)}
    return replace(first, columns=pl.DataFrame(rows, schema, orient="row"))


def _by_key(fields: Sequence[Named]) -> dict[_Key, Named]:
    """In Parquet, a column a.b may stand beside a struct a with the field b."""
    n_seen: Counter[str] = Counter()
    by_key = {}
    for field in fields:
        by_key[field.name, n_seen[field.name]] = field
        n_seen[field.name] += 1
    return by_key


def _merged(earlier: ListSummary | None, later: ListSummary) -> ListSummary:
    """The summary of a list over two runs of records."""
    earlier = earlier or ListSummary(later.name, n_entries=0, columns=[], nested_names=[], is_mixed=False)
    columns = _by_key(earlier.columns)
    for key, column in _by_key(later.columns).items():
        before = columns.get(key, ColumnSummary(column.name, n_filled=0, values=column.values.clear()))
        sample = before.values
        if len(sample) < _MAX_SAMPLE_VALUES:
            sample = pl.concat([sample, column.values]).head(_MAX_SAMPLE_VALUES)
        columns[key] = ColumnSummary(column.name, before.n_filled + column.n_filled, sample)

    nested_names = list(dict.fromkeys([*earlier.nested_names, *later.nested_names]))
    is_mixed = earlier.is_mixed or later.is_mixed
    plain_key = (later.name, 0)
    if plain_key in columns and (len(columns) > 1 or nested_names):
        # The list holds objects. A batch in which it is always empty has taken it for a list of plain values.
        is_mixed |= columns.pop(plain_key).n_filled > 0
    readable = [] if is_mixed else [column for column in columns.values() if column.name not in nested_names]
    return ListSummary(later.name, earlier.n_entries + later.n_entries, readable, nested_names, is_mixed)
