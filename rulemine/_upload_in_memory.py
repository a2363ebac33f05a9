"""Frames, lists and matrices as a file, with the options under which a server reads it as the library reads them.

A server takes no types from a file: it finds them from the values. So the data is first read here, and wherever the
server might decide otherwise, as for a text column of zip codes, an option tells it the column's type.
"""

import io
from collections.abc import Iterable, Iterator, Sequence
from typing import IO, Any

import numpy as np
import orjson
import polars as pl

from core.data.basket_dataset import BasketDataset
from core.data.dataset import Dataset
from core.data.formats.in_memory import open_in_memory
from core.data.formats.sheets import EncodedColumn, Grid, Records, SparseRecords
from core.data.notation import read_numbers
from core.data.options import ReadLimits, ReadOptions
from core.data.reading import read_in_memory
from core.data.reading.cells import distinct_names
from core.data.reading.pipeline import options_for_lines
from core.data.table import Column, normalise_text
from core.model import MAX_COUNT, Notices
from core.validation import validated
from rulemine._http import Json, without_none

# The limits that count are the server's own, and it applies them.
NO_LIMITS = ReadLimits(
    max_columns=MAX_COUNT, max_cells=MAX_COUNT**2, max_cell_length=MAX_COUNT, max_basket_length=MAX_COUNT
)

# A server holds every cell of a one-hot file in memory, zeros included. A larger matrix is sent as lists of items.
MAX_ONE_HOT_CELLS = 10_000_000


def in_memory_file(data: Any, read_options: Json) -> tuple[IO[bytes], Json]:
    """A JSON or Parquet file of the data, and the options of its upload."""
    options = validated(ReadOptions, without_none(read_options))
    # The data is gone through twice.
    if isinstance(data, Iterator):
        data = list(data)
    elif isinstance(data, pl.LazyFrame):
        data = data.collect()

    source = open_in_memory(data, options, NO_LIMITS)
    if isinstance(source, Grid):
        return _baskets_file(source.rows()), _given(options)
    dataset, _ = read_in_memory(data, options, NO_LIMITS)
    if isinstance(source, SparseRecords):
        assert isinstance(dataset, BasketDataset)
        return _one_hot_file(source, dataset, options)
    if dataset.layout == "baskets":
        baskets = source.as_baskets(options.ignore_columns).rows()
        return _baskets_file(baskets), _given(options.model_copy(update={"ignore_columns": []}))
    return _records_file(source, dataset, options)


def _given(options: ReadOptions) -> Json:
    return options.model_dump(exclude_defaults=True)


def _baskets_file(baskets: Iterable[list[str]]) -> IO[bytes]:
    """JSON is the one format in which an empty basket is kept."""
    return io.BytesIO(orjson.dumps(list(baskets)))


def _parquet_file(columns: list[pl.Series]) -> IO[bytes]:
    file = io.BytesIO()
    pl.DataFrame(columns).write_parquet(file, statistics=False)
    return file


def _records_file(records: Records, dataset: Dataset, options: ReadOptions) -> tuple[IO[bytes], Json]:
    """Each value is spelled as it is in `dataset`, which was read from these records."""
    typed_columns = dataset.table.columns
    nominal_names = {column.name for column in typed_columns if column.type == "nominal"}
    columns = []
    for name, encoded in zip(_final_names(records.names), _encoded_columns(records), strict=True):
        texts = _texts(name, encoded)
        if options.decimal == "," and encoded.declared.decimal == "." and name not in nominal_names:
            # The option is meant for the columns of text, but a server applies it to all.
            texts = texts.str.replace(".", ",", literal=True)
        columns.append(texts)

    upload_options = _given(options_for_lines(records, options))
    upload_options["categorical"] = options.categorical + [
        column.name for column in typed_columns if _needs_categorical(column)
    ]
    upload_options["numeric"] = options.numeric + [column.name for column in typed_columns if _needs_numeric(column)]
    return _parquet_file(columns), upload_options


def _needs_categorical(column: Column) -> bool:
    """Whether the categories might pass for numbers or dates. Naming every column could overfill the URL."""
    return column.type == "nominal" and column.values.str.contains(r"\d").any()


def _needs_numeric(column: Column) -> bool:
    """Whether some of the numbers would not be taken for numbers unasked, as those with many digits are not."""
    return column.type == "numeric" and not np.isfinite(read_numbers(column.values)[column.notation]).all()


def _one_hot_file(records: SparseRecords, dataset: BasketDataset, options: ReadOptions) -> tuple[IO[bytes], Json]:
    """The purchases of `dataset`, which was read from these records, with any ids and weights."""
    lines = dataset.lines
    purchases = pl.DataFrame({"basket": lines.baskets, "item": lines.items})
    upload_options = options.model_dump(include={"basket_column", "weight_column", "fold_case"}, exclude_defaults=True)

    n_cells = lines.n_baskets * len(lines.names)
    if n_cells > MAX_ONE_HOT_CELLS and not records.other_positions:
        item_names = lines.names.to_list()
        baskets: list[list[str]] = [[] for _ in range(lines.n_baskets)]
        for basket, item in purchases.iter_rows():
            baskets[basket].append(item_names[item])
        return _baskets_file(baskets), upload_options

    buyers_of = dict(purchases.group_by("item").agg("basket").iter_rows())
    columns = []
    for item, name in enumerate(lines.names):
        is_bought = np.zeros(lines.n_baskets, bool)
        is_bought[buyers_of.get(item, [])] = True
        columns.append(pl.Series(name, is_bought))
    names = _final_names(records.names)
    for position, encoded in zip(records.other_positions, _encoded_columns(records.others), strict=True):
        columns.append(_texts(names[position], encoded))
    return _parquet_file(columns), upload_options | {"layout": "one_hot"}


def _encoded_columns(records: Records) -> Sequence[EncodedColumn]:
    assert not isinstance(records.columns, pl.DataFrame)  # Only a file gives a frame of text.
    return records.columns


def _final_names(names: list[str]) -> list[str]:
    """The columns' names in the data set. A pandas frame may repeat a name, and a Parquet file may not."""
    return distinct_names([normalise_text(name) for name in names], Notices())


def _texts(name: str, column: EncodedColumn) -> pl.Series:
    """The spelling of each row's value, or null."""
    positions = pl.Series(column.codes).replace(-1, None)
    return column.texts.gather(positions).alias(name)
