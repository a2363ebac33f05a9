"""The stored format of a segment: named sections, each a run of Parquet chunks.

docs/reference/storage.md describes it.
"""

import io
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from core.data.basket_dataset import BasketDataset, Lines
from core.data.dataset import Dataset
from core.data.table import Column, NameIndex, Table
from core.data.table_dataset import TableDataset
from core.errors import Conflict
from core.kernels import Array

FORMAT_VERSION = 1
_CHUNK_CELLS = 1 << 22
CHUNK_TEXTS = 1 << 18

ReadChunks = Callable[[str], Iterable[bytes]]  # gives the chunks of the section with that name


class Chunk(NamedTuple):
    section: str
    number: int
    data: bytes


def to_parquet(frame: pl.DataFrame) -> bytes:
    buffer = io.BytesIO()
    frame.write_parquet(buffer, compression="zstd", compression_level=1, statistics=False)
    return buffer.getvalue()


def chunks_of(section: str, frame: pl.DataFrame, chunk_rows: int | None = None) -> Iterator[Chunk]:
    """There is at least one chunk, so that an empty frame keeps its columns."""
    chunk_rows = chunk_rows or max(1, _CHUNK_CELLS // max(1, frame.width))
    starts = range(0, max(1, frame.height), chunk_rows)
    for number, start in enumerate(starts):
        yield Chunk(section, number, to_parquet(frame.slice(start, chunk_rows)))


def check_version(found: int, newest: int) -> None:
    if found > newest:
        raise Conflict(
            "newer_format",
            f"This has format version {found}, and this rulemine reads up to {newest}. Upgrade rulemine.",
        )


def dataset_chunks(dataset: Dataset) -> Iterator[Chunk]:
    columns = dataset.table.columns
    yield from chunks_of("header", pl.DataFrame([_header(dataset)]))
    codes = {str(position): column.codes for position, column in enumerate(columns)}
    if isinstance(dataset, BasketDataset):
        codes |= {"basket": dataset.lines.baskets, "item": dataset.lines.items}
        yield from chunks_of("names", _product_names(dataset.lines), CHUNK_TEXTS)
    yield from chunks_of("codes", pl.DataFrame(codes))
    if columns:
        yield from chunks_of("values", _distinct_values(columns), CHUNK_TEXTS)
    if dataset.weights is not None:
        yield from chunks_of("weights", pl.DataFrame({"weight": dataset.weights}))


def _header(dataset: Dataset) -> dict[str, Any]:
    return {
        "format_version": FORMAT_VERSION,
        "layout": dataset.layout,
        "fold_case": dataset.fold_case,
        "n_records": dataset.n_records,
        "weighted": dataset.weights is not None,
        "columns": [
            {"name": column.name, "type": column.type, "notation": column.notation, "n_values": len(column.values)}
            for column in dataset.table.columns
        ],
    }


def _product_names(lines: Lines) -> pl.DataFrame:
    names = pl.DataFrame({"name": lines.names})
    return names if lines.labels is None else names.with_columns(label=lines.labels)


def _distinct_values(columns: Sequence[Column]) -> pl.DataFrame:
    """Those of every column, one column after another."""
    texts = [column.values for column in columns]
    numbers = [np.full(len(column.values), np.nan) if column.numbers is None else column.numbers for column in columns]
    return pl.DataFrame({"value": pl.concat(texts), "number": np.concatenate(numbers)})


def read_section(read_chunks: ReadChunks, section: str, columns: list[str] | None = None) -> pl.DataFrame:
    return pl.concat([pl.read_parquet(chunk, columns=columns) for chunk in read_chunks(section)])


def open_dataset(read_chunks: ReadChunks, column_names: Collection[str] | None = None) -> Dataset:
    """Load a segment with all its columns, or with only those that are named."""
    header = read_section(read_chunks, "header").row(0, named=True)
    check_version(header["format_version"], FORMAT_VERSION)
    wanted = None if column_names is None else NameIndex(column_names)
    code_names = [
        str(position)
        for position, column in enumerate(header["columns"])
        if wanted is None or wanted.get(column["name"]) is not None
    ]
    line_names = [] if header["layout"] == "table" else ["basket", "item"]
    codes = {}
    if code_names or line_names:
        frame = read_section(read_chunks, "codes", None if wanted is None else code_names + line_names)
        codes = {column.name: column.to_numpy(writable=True) for column in frame}
    columns = _open_columns(header["columns"], codes, read_section(read_chunks, "values")) if code_names else []
    weights = read_section(read_chunks, "weights")["weight"].to_numpy(writable=True) if header["weighted"] else None
    if header["layout"] == "table":
        return TableDataset(Table(columns, header["n_records"]), weights=weights, fold_case=header["fold_case"])
    products = read_section(read_chunks, "names")
    lines = Lines(
        baskets=codes["basket"],
        items=codes["item"],
        names=products["name"],
        n_baskets=header["n_records"],
        labels=products.get_column("label", default=None),
    )
    table = Table(columns, n_rows=len(lines.items))
    return BasketDataset(table, lines, layout=header["layout"], weights=weights, fold_case=header["fold_case"])


def _open_columns(headers: list[dict[str, Any]], codes: dict[str, Array], values: pl.DataFrame) -> list[Column]:
    all_texts = values["value"].rechunk()
    all_numbers = values["number"].to_numpy(writable=True)
    columns = []
    start = 0
    for position, header in enumerate(headers):
        stop = start + header["n_values"]
        if str(position) in codes:
            column = Column(
                name=header["name"],
                type=header["type"],
                codes=codes[str(position)],
                values=all_texts[start:stop],
                numbers=None if header["type"] == "nominal" else all_numbers[start:stop],
                notation=header["notation"],
            )
            columns.append(column)
        start = stop
    return columns
