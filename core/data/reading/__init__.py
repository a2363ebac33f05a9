"""From a file, or from data in memory, to a data set, with a warning for all that was merged, dropped or guessed.

The work has four steps:

1. `core.data.formats` opens the source as a `Grid` of rows, or as `Records` with named columns.
2. For a grid, `structure` finds the titles and the header, and chooses between baskets and a table.
3. `cells` encodes the records against one `Dictionary` of distinct texts.
4. The layout's reader builds the data set: `basket_rows`, `order_lines`, `one_hot` or `table_rows`. The last three
   ask `columns` for each column's type.

`core.data.diagnosis` then looks for signs of a misreading, and sees to it that each fix offered can be followed.

A file that is too large for one segment takes the same steps a batch at a time, in `segmented`.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from core.data import diagnosis
from core.data.dataset import Dataset
from core.data.diagnosis.trials import Source, Trials
from core.data.formats import archives, open_file
from core.data.formats.in_memory import ColumnsByName, open_in_memory
from core.data.formats.sheets import Grid, Records
from core.data.options import ReadLimits, ReadOptions
from core.data.reading import segmented
from core.data.reading.pipeline import read_source
from core.data.reading.segmented.workspace import Workspace
from core.errors import InvalidInput, RulemineError
from core.model import Notices

_MAX_BYTES_TO_OPEN_AGAIN = 64 * 2**10


def read_file(path: Path, options: ReadOptions, limits: ReadLimits) -> tuple[Dataset, Notices]:
    """Read a file of any known format in one piece. A gzip file is unpacked into a temporary folder."""
    datasets: list[Dataset] = []
    notices = _read_file(path, options, limits, datasets.append, report=None)
    return datasets[0], notices


def read_segments(
    path: Path,
    options: ReadOptions,
    limits: ReadLimits,
    store: Callable[[Dataset], None],
    report: Callable[[str, float], None],
) -> Notices:
    """Read a file as segments of whole baskets or rows, pass each to `store` in order, and return the warnings.

    `report` is told the stage of the work, and the share of it that is done. A file may be refused after some of its
    segments were stored.
    """
    return _read_file(path, options, limits, store, report)


def read_in_memory(data: Any, options: ReadOptions, limits: ReadLimits) -> tuple[Dataset, Notices]:
    """Read a polars or pandas frame, lists of items, a list of dicts, a SciPy sparse matrix or a 2-d NumPy array.

    The result is that of the same data in a CSV file, except that a column keeps its type: text is not searched for
    numbers or dates unless `numeric` or `date_order` asks for it. The data is never changed.
    """
    try:
        if isinstance(data, ColumnsByName):  # The estimator's features, which are a table whatever they look like.
            return read_source(open_in_memory(data, options, limits), options, limits)
        source_of = partial(open_in_memory, data, limits=limits)
        datasets: list[Dataset] = []
        reader = _Reader(source_of, may_reopen=lambda source: False, limits=limits)
        notices = reader.read(options, datasets.append)
        return datasets[0], notices
    except UnicodeError as error:
        raise InvalidInput("wrong_encoding", f"The data holds a value that is not valid text ({error}).") from error


def _read_file(
    path: Path,
    options: ReadOptions,
    limits: ReadLimits,
    store: Callable[[Dataset], None],
    report: Callable[[str, float], None] | None,
) -> Notices:
    """Without `report`, the file is read in one piece."""
    with TemporaryDirectory() as folder:
        unpacked = archives.unpack(path, Path(folder), limits)
        workspace = None if report is None else Workspace(Path(folder), limits, report)
        source_of = partial(open_file, unpacked, limits=limits, scratch=Path(folder) if workspace else None)
        reader = _Reader(source_of, partial(_opens_quickly, path=path, unpacked=unpacked), limits, workspace)
        try:
            return reader.read(options, store)
        except UnicodeEncodeError as error:
            raise InvalidInput("wrong_encoding", f"The file holds half of a character ({error.reason}).") from error


def _opens_quickly(source: Source | None, path: Path, unpacked: Path) -> bool:
    """Whether the file is small when unpacked, or is plain text, of which opening reads only the first lines."""
    is_plain_text = isinstance(source, Grid) and source.delimiter is not None and unpacked == path
    return is_plain_text or all(file.stat().st_size <= _MAX_BYTES_TO_OPEN_AGAIN for file in (path, unpacked))


@dataclass(frozen=True)
class _Reader:
    """Opens a source, reads it and diagnoses the reading."""

    open_source: Callable[[ReadOptions], Source]
    may_reopen: Callable[[Source | None], bool]  # whether trials may open it again; given None if opening failed
    limits: ReadLimits
    workspace: Workspace | None = None  # without one, a source of any size is read in one piece

    def read(self, options: ReadOptions, store: Callable[[Dataset], None]) -> Notices:
        source = None
        try:
            source = self.open_source(options)
            segments, notices = self._segments(source, options)
            findings = diagnosis.Diagnosis(options, self._trials(source))
            for segment in segments:
                findings.add(segment)
                store(segment)
        except RulemineError as error:
            error.fixes = diagnosis.fixes_of_refusal(error, options, self._trials(source))
            raise
        return findings.finish(notices)

    def _segments(self, source: Source, options: ReadOptions) -> tuple[Iterable[Dataset], Notices]:
        """The warnings are complete only once all the segments have been taken."""
        if self.workspace and isinstance(source, Grid | Records) and segmented.is_large(source, options, self.limits):
            return segmented.read_source(source, options, self.workspace)
        dataset, notices = read_source(source, options, self.limits)
        return [dataset], notices

    def _trials(self, source: Source | None) -> Trials:
        reopen = self.open_source if self.may_reopen(source) else None
        return Trials(source, partial(read_source, limits=self.limits), reopen)
