"""From a file, or from data in memory, to a data set, with a warning for all that was merged, dropped or guessed.

The work has four steps:

1. `core.data.formats` opens the source as a `Grid` of rows, or as `Records` with named columns.
2. For a grid, `structure` finds the titles and the header, and chooses between baskets and a table.
3. `cells` encodes the records against one `Dictionary` of distinct texts.
4. The layout's reader builds the data set: `basket_rows`, `order_lines`, `one_hot` or `table_rows`. The last three
   ask `columns` for each column's type.

`core.data.diagnosis` then looks for signs of a misreading, and sees to it that each fix offered can be followed.
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import Any

from core.data import diagnosis
from core.data.dataset import Dataset
from core.data.diagnosis.trials import Source, Trials
from core.data.formats import open_file
from core.data.formats.in_memory import ColumnsByName, open_in_memory
from core.data.formats.sheets import Grid
from core.data.options import ReadLimits, ReadOptions
from core.data.reading.pipeline import read_source
from core.errors import InvalidInput, RulemineError
from core.model import Notices

_MAX_BYTES_TO_OPEN_AGAIN = 64 * 2**10


def read_file(path: Path, options: ReadOptions, limits: ReadLimits) -> tuple[Dataset, Notices]:
    """Read a file of any known format. A gzip file is unpacked into a temporary folder."""
    with TemporaryDirectory() as scratch:

        def open_source(options: ReadOptions) -> Source:
            return open_file(path, Path(mkdtemp(dir=scratch)), options, limits)

        may_reopen = partial(_opens_quickly, path=path, scratch=Path(scratch))
        try:
            return _read_and_diagnose(open_source, options, limits, may_reopen)
        except UnicodeEncodeError as error:
            raise InvalidInput("wrong_encoding", f"The file holds half of a character ({error.reason}).") from error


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
    dataset, notices = read_file(path, options, limits)
    store(dataset)
    return notices


def read_in_memory(data: Any, options: ReadOptions, limits: ReadLimits) -> tuple[Dataset, Notices]:
    """Read a polars or pandas frame, lists of items, a list of dicts, a SciPy sparse matrix or a 2-d NumPy array.

    The result is that of the same data in a CSV file, except that a column keeps its type: text is not searched for
    numbers or dates unless `numeric` or `date_order` asks for it. The data is never changed.
    """
    try:
        if isinstance(data, ColumnsByName):  # The estimator's features, which are a table whatever they look like.
            return read_source(open_in_memory(data, options, limits), options, limits)
        open_source = partial(open_in_memory, data, limits=limits)
        return _read_and_diagnose(open_source, options, limits, may_reopen=lambda source: False)
    except UnicodeError as error:
        raise InvalidInput("wrong_encoding", f"The data holds a value that is not valid text ({error}).") from error


def _opens_quickly(source: Source | None, path: Path, scratch: Path) -> bool:
    """Whether the file is small when unpacked, or is plain text, of which opening reads only the first lines."""
    unpacked = [file for file in scratch.rglob("*") if file.is_file()]
    is_plain_text = isinstance(source, Grid) and source.delimiter is not None and not unpacked
    return is_plain_text or all(file.stat().st_size <= _MAX_BYTES_TO_OPEN_AGAIN for file in [path, *unpacked])


def _read_and_diagnose(
    open_source: Callable[[ReadOptions], Source],
    options: ReadOptions,
    limits: ReadLimits,
    may_reopen: Callable[[Source | None], bool],
) -> tuple[Dataset, Notices]:
    """`may_reopen` is asked whether trials may call `open_source` again. It is given None if opening failed."""
    read = partial(read_source, limits=limits)
    source = None
    try:
        source = open_source(options)
        dataset, notices = read(source, options)
    except RulemineError as error:
        trials = Trials(source, read, reopen=open_source if may_reopen(source) else None)
        error.fixes = diagnosis.fixes_of_refusal(error, options, trials)
        raise
    trials = Trials(source, read, reopen=open_source if may_reopen(source) else None)
    return dataset, diagnosis.diagnose(dataset, notices, options, trials)
