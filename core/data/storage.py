"""A data set as named runs of Parquet chunks: the stored format. docs/storage.md describes it."""

import io
from collections.abc import Callable, Iterable, Iterator

import numpy as np
import polars as pl

from core.data.dataset import Dataset, Lines
from core.data.options import Layout
from core.data.table import Column, Table
from core.errors import Conflict

FORMAT_VERSION = 1
_CHUNK_CELLS = 1 << 22


def to_parquet(frame: pl.DataFrame) -> bytes:
    buffer = io.BytesIO()
    frame.write_parquet(buffer, compression="zstd", compression_level=1, statistics=False)
    return buffer.getvalue()


def chunks_of(part: str, frame: pl.DataFrame, rows: int | None = None) -> Iterator[tuple[str, int, bytes]]:
    rows = rows or max(1, _CHUNK_CELLS // max(1, frame.width))
    for number, start in enumerate(range(0, max(1, frame.height), rows)):
        yield part, number, to_parquet(frame.slice(start, rows))


def check_version(found: int, newest: int) -> None:
    if found > newest:
        raise Conflict(
            "newer_format",
            f"This has format version {found}, and this rulemine reads up to {newest}. Upgrade rulemine.",
        )


def dataset_chunks(dataset: Dataset) -> Iterator[tuple[str, int, bytes]]:
    """Each chunk's part, number and bytes."""
    columns, lines = dataset.table.columns, dataset.lines
    header = {
        "format_version": FORMAT_VERSION,
        "layout": dataset.layout,
        "fold_case": dataset.fold_case,
        "n_records": dataset.n_records,
        "weighted": dataset.weights is not None,
        "columns": [
            {"name": c.name, "type": c.type, "notation": c.notation, "n_values": len(c.values)} for c in columns
        ],
    }
    yield from chunks_of("header", pl.DataFrame([header]))
    codes = {str(position): column.codes for position, column in enumerate(columns)}
    yield from chunks_of(
        "codes", pl.DataFrame(codes | ({"basket": lines.baskets, "item": lines.items} if lines else {}))
    )
    if columns:
        numbers = [np.full(len(c.values), np.nan) if c.numbers is None else c.numbers for c in columns]
        values = {"value": pl.concat([column.values for column in columns]), "number": np.concatenate(numbers)}
        yield from chunks_of("values", pl.DataFrame(values), 1 << 18)
    if lines:
        labels = {} if lines.labels is None else {"label": lines.labels}
        yield from chunks_of("names", pl.DataFrame({"name": lines.names, **labels}), 1 << 18)
    if dataset.weights is not None:
        yield from chunks_of("weights", pl.DataFrame({"weight": dataset.weights}))


def open_dataset(read: Callable[[str], Iterable[bytes]]) -> Dataset:
    """`read(part)` gives a part's chunks."""

    def frame(part: str) -> pl.DataFrame:
        return pl.concat([pl.read_parquet(chunk) for chunk in read(part)])

    header = frame("header").row(0, named=True)
    check_version(header["format_version"], FORMAT_VERSION)
    coded = frame("codes")
    codes = {column.name: column.to_numpy(writable=True) for column in coded}
    columns, start = [], 0
    if header["columns"]:
        values = frame("values").rechunk()
        texts, all_numbers = values["value"], values["number"].to_numpy(writable=True)
    for position, entry in enumerate(header["columns"]):
        span = slice(start, start := start + entry["n_values"])
        numbers = None if entry["type"] == "nominal" else all_numbers[span]
        columns.append(
            Column(entry["name"], entry["type"], codes[str(position)], texts[span], numbers, entry["notation"])
        )
    layout: Layout = header["layout"]
    lines = None
    if layout != "table":
        names = frame("names")
        lines = Lines(
            codes["basket"], codes["item"], names["name"], header["n_records"], names.get_column("label", default=None)
        )
    weights = frame("weights")["weight"].to_numpy(writable=True) if header["weighted"] else None
    table = Table(columns, coded.height if lines else header["n_records"])
    return Dataset(layout, table, lines, weights, header["fold_case"])
