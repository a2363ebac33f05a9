"""What a job gives back: a rule set, or a table."""

import os
from abc import abstractmethod
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from core.errors import InvalidInput, quote, quote_list
from core.exports import EXPORTS
from core.exports.loaded import LoadedRuleSet, load_ruleset
from core.exports.selection import Selection
from core.exports.tables import flatten
from core.rules import archive
from core.rules import ruleset as engine
from core.rules.query import Filter
from core.rules.views import as_frame, as_objects, measures_to_show
from rulemine._dataset import Dataset
from rulemine._display import evaluation_lines, monitoring_lines, output_row, refit_lines, rule_row, sentence_lines
from rulemine._files import write_whole
from rulemine._printing import SHOWN_ROWS, PrintsAsTable, Summary, warning_notes

if TYPE_CHECKING:
    import pandas as pd


class _JobOutcome(PrintsAsTable):
    result: dict[str, Any]
    """The job's result, as the API gives it. Its ids are None, since nothing is stored."""
    dataset: Dataset | None
    """The data set that the job made, for the kinds that make one."""

    @abstractmethod
    def __len__(self) -> int: ...

    def _notes(self) -> list[str]:
        notes = []
        if self.result.get("empty_reason"):
            notes.append(self.result["empty_reason"])
        for cluster in self.result.get("clusters", ()):
            notes.append(f"{cluster['name']}: {cluster['description']}")
        if self.result.get("evaluation"):
            notes += evaluation_lines(self.result["evaluation"])
        notes += refit_lines(self.result) + monitoring_lines(self.result)
        return notes + warning_notes(self.result.get("warnings", ()))


class RuleSet(_JobOutcome, LoadedRuleSet):
    """Rules in rank order, from `rulemine.mine` or `rulemine.load`. It never changes, and threads may share it."""

    def __init__(self, ruleset: engine.RuleSet, result: dict[str, Any], dataset: Dataset | None = None) -> None:
        LoadedRuleSet.__init__(self, ruleset)
        self.result = result
        self.dataset = dataset

    def __len__(self) -> int:
        return self._ruleset.info.n_rules

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickled in the stored format, so that later releases can open it."""
        return _unpickle, (b"".join(archive.write(self._ruleset)), self.result)

    @property
    def info(self) -> dict[str, Any]:
        """The rule set's description: its kind, parameters, classes and so on."""
        return self._ruleset.info.model_dump(mode="json")

    def to_polars(self, measures: str | Sequence[str] = ()) -> pl.DataFrame:
        """A row for each rule: its antecedent and consequent as lists, its counts and its measures.

        `measures` names more measures than the usual five, or is "all".
        """
        names = self._measures(measures)
        frames = []
        for start, rules in self._ruleset.scan():
            positions = start + np.arange(len(rules))
            frames.append(flatten(as_frame(self._ruleset, rules, positions, names)))
        return pl.concat(frames)

    def to_pandas(self, measures: str | Sequence[str] = ()) -> "pd.DataFrame":
        """The frame of `to_polars`, for pandas."""
        return _as_pandas(self.to_polars(measures))

    def save(
        self,
        path: str | os.PathLike[str],
        *,
        format: str | None = None,
        measures: str | Sequence[str] = (),
        table: str = "input",
    ) -> None:
        """Write the file that the API's export gives.

        The format is by default the one that the name ends in, such as csv, xlsx or sql. Otherwise it is rulemine,
        which `rulemine.load` and a server can open. `table` is the one that the format sql reads.
        """
        path = Path(path).expanduser()
        if format is None:
            extension = path.suffix.removeprefix(".").lower()
            format = extension if extension in EXPORTS else "rulemine"
        if format not in EXPORTS:
            raise InvalidInput("invalid_parameter", f"format is {quote(format)}. Choose from: {quote_list(EXPORTS)}.")
        selection = Selection(Filter(), self._measures(measures), table)
        write_whole(path, EXPORTS[format].write(self._ruleset, selection))

    def _measures(self, asked: str | Sequence[str]) -> list[str]:
        return measures_to_show([asked] if isinstance(asked, str) else asked, self._ruleset.info.measures)

    def _summary(self) -> Summary:
        info = self._ruleset.info
        if sentences := sentence_lines({"findings": self.info["findings"]} if info.findings else self.result):
            return Summary([], f"From {info.kind} on {info.n_rows:,} rows:", sentences + self._notes())
        # A classifier is short, and is meant to be read whole.
        n_shown = min(len(self), 3 * SHOWN_ROWS if info.classifier else SHOWN_ROWS)
        rows = [rule_row(rule) for rule in as_objects(self._ruleset, np.arange(n_shown))]
        caption = f"{n_shown:,} of {len(self):,} rules, from {info.kind} on {info.n_rows:,} rows"
        return Summary(rows, caption, self._notes())


class Output(_JobOutcome):
    """The table of a job that makes no rules, such as `itemsets`, `predict` or `evaluate`."""

    def __init__(self, frames: Iterable[pl.DataFrame], result: dict[str, Any], dataset: Dataset | None = None) -> None:
        flat_frames = [flatten(frame) for frame in frames]
        self._frame = pl.concat(flat_frames) if flat_frames else pl.DataFrame()
        self.result = result
        self.dataset = dataset

    def __len__(self) -> int:
        return self._frame.height

    def to_polars(self) -> pl.DataFrame:
        """The job's output, with the columns that it has as a Parquet file."""
        return self._frame.clone()

    def to_pandas(self) -> "pd.DataFrame":
        """The frame of `to_polars`, for pandas."""
        return _as_pandas(self._frame)

    def _summary(self) -> Summary:
        rows = [output_row(row) for row in self._frame.head(SHOWN_ROWS).to_dicts()]
        return Summary(rows, f"{len(rows):,} of {len(self):,} rows", self._notes())


def load(file: str | os.PathLike[str] | bytes) -> RuleSet:
    """Open a .rulemine file, by its path or its bytes. Its `result` holds only `n_rows` and `n_rules`."""
    ruleset = load_ruleset(file if isinstance(file, bytes) else Path(file).expanduser())._ruleset
    return RuleSet(ruleset, {"n_rows": ruleset.info.n_rows, "n_rules": ruleset.info.n_rules})


def _unpickle(content: bytes, result: dict[str, Any]) -> RuleSet:
    """Users' pickles name this function, so it keeps its name, its module and its parameters."""
    return RuleSet(load_ruleset(content)._ruleset, result)


def _as_pandas(frame: pl.DataFrame) -> "pd.DataFrame":
    """Polars' own conversion needs pyarrow, and gives arrays where a user expects lists."""
    import pandas as pd

    columns = {}
    for column in frame:
        is_list = column.dtype.is_nested()
        columns[column.name] = pd.Series(column.to_list(), dtype=object) if is_list else column.to_numpy()
    return pd.DataFrame(columns)
