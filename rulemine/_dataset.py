"""Reading data for the library, as an upload reads it for the service."""

import os
import warnings
from pathlib import Path
from typing import Any

import polars as pl

from core.budget import Budget
from core.data.options import ReadOptions
from core.data.reading import read_file, read_in_memory
from core.jobs.in_memory import InMemoryDataset
from core.jobs.limits import Limits
from core.settings import Settings
from core.validation import validated
from rulemine._display import warning_lines
from rulemine._printing import SHOWN_ROWS, PrintsAsTable, Summary, warning_notes
from rulemine._supervisor import supervise


class DataWarning(UserWarning):
    """Something in the data was merged, dropped or guessed when it was read."""


class Dataset(PrintsAsTable):
    """Data that has been read, and that any number of jobs can use. `rulemine.read` makes one."""

    def __init__(self, data: InMemoryDataset) -> None:
        self._data = data

    def __len__(self) -> int:
        return self.n_rows

    @property
    def layout(self) -> str:
        """What the rows mean: `baskets`, `order_lines`, `one_hot` or `table`."""
        return self._data.dataset.layout

    @property
    def n_rows(self) -> int:
        """The baskets, or a table's rows; with weights, their sum."""
        return self._data.dataset.n_rows

    @property
    def n_items(self) -> int | None:
        """The number of products. It is None for a table, whose items depend on a job's bins."""
        return self._data.profile.n_items

    @property
    def columns(self) -> list[dict[str, Any]]:
        """Each column's name, type, range and commonest values."""
        return [column.model_dump(mode="json") for column in self._data.profile.columns]

    @property
    def preview(self) -> list[list[str | None]]:
        """The first baskets' items, or the first rows' values, as they were read."""
        return [list(row) for row in self._data.profile.preview]

    @property
    def warnings(self) -> list[dict[str, Any]]:
        """What was merged, dropped or guessed."""
        return [warning.model_dump(mode="json") for warning in self._data.warnings]

    def items(self) -> pl.DataFrame:
        """The items with their labels and counts, commonest first."""
        return self._data.items()

    def _summary(self) -> Summary:
        notes = warning_notes(self.warnings)
        if self._data.profile.is_table:
            columns = self.columns
            caption = f"A table of {self.n_rows:,} rows and {len(columns):,} columns"
            return Summary([_column_row(column) for column in columns[: 5 * SHOWN_ROWS]], caption, notes)
        rows = [{"basket": number, "items": items[:SHOWN_ROWS]} for number, items in enumerate(self.preview, 1)]
        return Summary(rows, f"{self.n_rows:,} baskets of {self.n_items:,} items, read as {self.layout}", notes)


def _column_row(column: dict[str, Any]) -> dict[str, Any]:
    return {
        "column": column["name"],
        "type": column["type"],
        "distinct": column["n_distinct"],
        "missing": column["n_missing"],
        "commonest": [entry["value"] for entry in column["commonest"]],
    }


def read(data: Any, *, progress: bool = True, **options: Any) -> Dataset:
    """Read a file's path, a polars or pandas frame, lists of items, or a SciPy sparse matrix.

    The options are those of an upload, such as `basket_column` and `item_column`. Whatever is merged, dropped or
    guessed is issued as a `DataWarning`, and stays in the data set's `warnings`.

    >>> read([["tea", "jam"], ["tea"]]).n_rows
    2
    """
    dataset = read_without_warning(data, options, progress)
    issue_warnings(dataset)
    return dataset


def read_without_warning(data: Any, options: dict[str, Any], progress: bool) -> Dataset:
    read_options = validated(ReadOptions, options)
    settings = Settings()

    def work(budget: Budget) -> InMemoryDataset:
        budget.report("reading", 0.0)
        if isinstance(data, str | os.PathLike):
            dataset, notices = read_file(Path(data).expanduser(), read_options, settings)
        else:
            dataset, notices = read_in_memory(data, read_options, settings)
        return InMemoryDataset(dataset, read_options, notices)

    return Dataset(supervise(work, threads=settings.threads, limits=Limits(), progress=progress))


def issue_warnings(dataset: Dataset) -> None:
    """Call this from a public function, so that the warnings point at the user's line."""
    for warning in dataset.warnings:
        warnings.warn("\n".join(warning_lines(warning)), DataWarning, stacklevel=3)
