"""From a file, or from data in memory, to a data set, with a warning for all that was merged, dropped or guessed.

The work has four steps:

1. `core.data.formats` opens the source as a `Grid` of rows, or as `Records` with named columns.
2. For a grid, `structure` finds the titles and the header, and chooses between baskets and a table.
3. `cells` encodes the records against one `Dictionary` of distinct texts.
4. The layout's reader builds the data set: `basket_rows`, `order_lines`, `one_hot` or `table_rows`. The last three
   ask `columns` for each column's type.
"""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from core.data.dataset import Dataset
from core.data.formats import open_file
from core.data.formats.in_memory import open_in_memory
from core.data.options import ReadLimits, ReadOptions
from core.data.reading.pipeline import read_source
from core.errors import InvalidInput
from core.model import Notices


def read_file(path: Path, options: ReadOptions, limits: ReadLimits) -> tuple[Dataset, Notices]:
    """Read a file of any known format. A gzip file is unpacked into a temporary folder."""
    with TemporaryDirectory() as scratch:
        try:
            source = open_file(path, Path(scratch), options, limits)
            return read_source(source, options, limits)
        except UnicodeEncodeError as error:
            raise InvalidInput("wrong_encoding", f"The file holds half of a character ({error.reason}).") from error


def read_in_memory(data: Any, options: ReadOptions, limits: ReadLimits) -> tuple[Dataset, Notices]:
    """Read a polars or pandas frame, lists of items, a list of dicts, a SciPy sparse matrix or a 2-d NumPy array.

    The result is that of the same data in a CSV file, except that a column keeps its type: text is not searched for
    numbers or dates unless `numeric` or `date_order` asks for it. The data is never changed.
    """
    try:
        source = open_in_memory(data, options, limits)
        return read_source(source, options, limits)
    except UnicodeError as error:
        raise InvalidInput("wrong_encoding", f"The data holds a value that is not valid text ({error}).") from error
