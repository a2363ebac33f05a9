"""From a file to a data set, with a warning for all that was merged, dropped or guessed."""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from core.data.basket_dataset import BasketDataset
from core.data.dataset import Dataset
from core.data.formats import open_file
from core.data.formats.in_memory import open_in_memory
from core.data.formats.sheets import Grid, Records, SparseRecords
from core.data.options import ReadLimits, ReadOptions
from core.data.reading import structure
from core.data.reading.basket_rows import read_baskets
from core.data.reading.cells import encode_cells, without_totals
from core.data.reading.layouts import LAYOUTS
from core.data.reading.one_hot import read_one_hot, read_sparse_one_hot
from core.errors import InvalidInput, TooLarge
from core.model import MAX_COUNT, Notices


def read_file(path: Path, options: ReadOptions, limits: ReadLimits) -> tuple[Dataset, Notices]:
    with TemporaryDirectory(dir=path.parent) as scratch:
        try:
            return _read(open_file(path, Path(scratch), options, limits), options, limits)
        except UnicodeEncodeError as error:
            raise InvalidInput("wrong_encoding", f"The file holds half of a character ({error.reason}).") from error


def read_in_memory(data: Any, options: ReadOptions, limits: ReadLimits) -> tuple[Dataset, Notices]:
    """Read a polars or pandas frame, lists of items, a list of dicts, a SciPy sparse matrix or a 2-d NumPy array.

    The result is that of the same data in a CSV file, except that a column keeps its type: text is not searched for
    numbers or dates unless `numeric` or `date_order` asks for it. The data is never changed.
    """
    try:
        return _read(open_in_memory(data, options, limits), options, limits)
    except UnicodeError as error:
        raise InvalidInput("wrong_encoding", f"The data holds a value that is not valid text ({error}).") from error


def _read(source: Grid | Records | SparseRecords, options: ReadOptions, limits: ReadLimits) -> tuple[Dataset, Notices]:
    notices = Notices()
    if isinstance(source, SparseRecords):
        dataset = read_sparse_one_hot(source, options, limits, notices)
    elif isinstance(source, Grid):
        notices.extend(source.notices)
        dataset = _read_grid(source, options, limits, notices)
    else:
        dataset = _read_records(source, options, limits, notices)
    dataset = replace(dataset, fold_case=options.fold_case)
    if not 0 < dataset.n_rows <= MAX_COUNT:
        raise InvalidInput("invalid_weight", f"The weights add up to {dataset.n_rows:,}, not to 1 to {MAX_COUNT:,}.")
    if isinstance(dataset, BasketDataset):
        _check_baskets(dataset, limits, notices)
    return dataset, notices


def _read_grid(grid: Grid, options: ReadOptions, limits: ReadLimits, notices: Notices) -> Dataset:
    head = structure.read_head(grid, options)
    n_titles = structure.count_titles(head, grid, options)
    layout = options.layout or (
        "order_lines" if options.item_column else "table" if options.weight_column else grid.layout
    )
    if (layout or structure.choose_layout(head[n_titles:])) == "baskets":
        return read_baskets(grid, options, limits, notices)
    titles = (", ".join(row.filled) for row in head[:n_titles])
    notices.add("skipped_titles", "Rows above the header were skipped. skip_rows=0 keeps them.", n_titles, titles)
    return _read_records(structure.read_records(grid, head[n_titles], limits, notices), options, limits, notices)


def _read_records(records: Records, options: ReadOptions, limits: ReadLimits, notices: Notices) -> Dataset:
    layout = options.layout or ("order_lines" if options.item_column else "table")
    if records.lines and layout != "order_lines":
        layout = "order_lines"
        options = options.model_copy(update=dict(zip(("basket_column", "item_column"), records.lines, strict=True)))
    if layout == "baskets":
        return read_baskets(records.as_baskets(), options, limits, notices)
    cells = without_totals(encode_cells(records, options, limits, notices), notices)
    if layout == "one_hot":
        return read_one_hot(cells, options, notices)
    return LAYOUTS[layout](cells, options, notices)


def _check_baskets(dataset: Dataset, limits: ReadLimits, notices: Notices) -> None:
    sizes = dataset.baskets.items.lengths
    if not sizes.any():
        raise InvalidInput("empty_file", "No basket in the file holds an item.")
    if sizes.max() > limits.max_basket_length:
        raise TooLarge(
            "basket_too_long",
            f"A basket has {sizes.max():,} items, and the limit is {limits.max_basket_length:,} (max_basket_length). "
            "Check basket_column, or the file's line ends.",
        )
    notices.add(
        "repeats_merged", "An item that is repeated in a basket counts once.", dataset.table.n_rows - sizes.sum()
    )
    # The fewest baskets that hold half of all pairs.
    largest = np.sort(sizes)[::-1]
    pairs = np.cumsum(largest * (largest - 1))
    n_huge = int(np.searchsorted(pairs, pairs[-1] / 2, "right")) + 1
    if n_huge <= max(1, len(sizes) // 50) and largest[n_huge - 1] >= max(20, 5 * np.median(sizes)):
        detail = (
            f"{n_huge:,} huge baskets of {largest[n_huge - 1]:,} or more items supply most pairs of items, and may "
            "drive the rules. To leave them out, give a job max_basket_size."
        )
        notices.add("huge_baskets", detail, n_huge, (f"{size} items" for size in largest[:n_huge]))
