"""The categories of a large file that have several spellings, such as "Tea" and "tea".

A column may have more values than fit in memory, but few of them have a second spelling. So those are first found by
their hashes. Only they are then counted, and merged or warned of as in a small file.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from core.data.codes import recode
from core.data.options import ReadOptions
from core.data.reading.cells import Cells
from core.data.reading.segmented.hash_partitions import HashPartitions
from core.data.reading.segmented.text_counts import count_texts
from core.data.reading.segmented.workspace import Batches
from core.data.reading.spellings import merge_same_values, resolve_case_variants, spelling_families
from core.data.table import Column
from core.model import Notices


class Respelling:
    """Replaces the spellings that were merged into another."""

    def __init__(self) -> None:
        self._changes: dict[int, tuple[pl.Series, pl.Series]] = {}  # by position: the old and the new spellings

    def add(self, position: int, old: pl.Series, new: pl.Series) -> None:
        is_changed = old != new
        if is_changed.any():
            self._changes[position] = old.filter(is_changed), new.filter(is_changed)

    def apply(self, position: int, column: Column) -> Column:
        if position not in self._changes:
            return column
        texts = column.values.replace(*self._changes[position])
        values = texts.unique().sort()
        return replace(column, codes=recode(column.codes, values.search_sorted(texts).to_numpy()), values=values)


def find_respelling(
    batches: Batches, checks_case: Mapping[int, bool], options: ReadOptions, notices: Notices
) -> Respelling:
    """`checks_case` has the positions of the columns to look at, and whether letter case is looked at in each."""
    respelling = Respelling()
    positions = list(checks_case)
    families = _families_of_several(batches, positions) if positions else pl.Series()
    if families.is_empty():
        return respelling

    variants = pl.DataFrame(schema={"position": pl.Int32, "text": pl.String, "count": pl.Int64})
    names: Sequence[str] = []
    for cells in batches:
        names = cells.names.names
        found = _distinct_texts(cells, positions).filter(pl.col("hash").is_in(families.implode()))
        variants = pl.concat([variants, found.drop("hash")]).group_by("position", "text").sum()

    for position, texts, counts in _by_column(variants):
        column = Column(names[position], "nominal", np.arange(len(texts), dtype=np.int32), texts)
        if checks_case[position]:
            column = resolve_case_variants(column, options.fold_case, notices, repeats=counts.to_numpy())
        else:
            column = merge_same_values(column, notices, repeats=counts.to_numpy())
        respelling.add(position, old=texts, new=column.texts())
    return respelling


def _families_of_several(batches: Batches, positions: Sequence[int]) -> pl.Series:
    """The hashes of the families that have more than one spelling."""
    partitions = HashPartitions(batches.workspace.folder)
    for cells in batches:
        texts = _distinct_texts(cells, positions)
        partitions.add(hash=texts["hash"].to_numpy(), spelling=texts["text"].hash().to_numpy())
    families = [pl.Series(dtype=pl.UInt64)]
    for rows in partitions.take_all():
        ranges = rows.group_by("hash").agg(low=pl.min("spelling"), high=pl.max("spelling"))
        families.append(ranges.filter(pl.col("low") != pl.col("high"))["hash"])
    return pl.concat(families)


def _distinct_texts(cells: Cells, positions: Sequence[int]) -> pl.DataFrame:
    """Each `text` of each column, with its `count` and the `hash` of its column and family."""
    counts = count_texts(cells, positions)
    texts = cells.dictionary.texts.gather(counts["text_id"])
    hashes = spelling_families(texts).hash() ^ counts["position"].hash()
    return counts.select("position", text=texts, count="count", hash=hashes)


def _by_column(variants: pl.DataFrame) -> Iterator[tuple[int, pl.Series, pl.Series]]:
    """Yield each column's position, its sorted texts and their counts."""
    for rows in variants.sort("position", "text").partition_by("position"):
        yield rows["position"][0], rows["text"], rows["count"]
