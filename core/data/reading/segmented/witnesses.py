"""The type of each column of a large file, from a few of its texts.

What `ColumnTyper` decides depends on which kinds of text a column has: a number under one decimal mark, a date with the
day first, a word, and so on. What it reports are the texts that sort first, and counts of rows by kind. So it decides
and reports the same for a column of witnesses: the first texts of each kind, which stand for all the rows of that kind.
"""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import polars as pl

from core.data.notation import LOOKS_LIKE_DATE
from core.data.options import ReadLimits, ReadOptions
from core.data.reading.cells import Cells
from core.data.reading.columns import ColumnTyper, positions_to_parse
from core.data.reading.dictionary import Dictionary
from core.data.reading.segmented.text_counts import count_texts
from core.kernels import Array
from core.model import Notices

# How many texts of each kind are kept for a column. A table of many columns has fewer for each.
_MAX_WITNESSES = 2000
_MIN_WITNESSES = 128  # more than there are spellings of yes and no
_MAX_WITNESSES_OF_ALL_COLUMNS = 200_000

_SCHEMA = {"position": pl.Int32, "kind": pl.Int32, "text": pl.String, "count": pl.Int64, "first_row": pl.Int32}


@dataclass(frozen=True)
class _WitnessCells(Cells):
    """Columns of different lengths, in which each text stands once."""

    first_rows: list[Array]  # for each column, the first row of the file that has each of its texts
    repeats: list[Array]

    def row_numbers_of(self, position: int) -> Array:
        return self.first_rows[position]

    def repeats_of(self, position: int) -> Array:
        return self.repeats[position]


class Witnesses:
    """Collects the witnesses of each column from one batch after another."""

    def __init__(self, options: ReadOptions, limits: ReadLimits, id_columns: Collection[int] = ()) -> None:
        self._options = options
        self._limits = limits
        self._id_columns = id_columns
        self._witnesses = pl.DataFrame(schema=_SCHEMA)
        self._no_rows: Cells | None = None  # the names and declarations of the columns

    def add(self, cells: Cells) -> Cells:
        """Return the same cells. Their dictionary now knows their numbers and dates, so they are worth saving."""
        if not cells.n_rows:
            return cells
        if self._no_rows is None:
            self._no_rows = cells.without_rows()
        positions = positions_to_parse(cells, self._options, self._id_columns)
        if positions:
            max_witnesses = min(_MAX_WITNESSES, max(_MIN_WITNESSES, _MAX_WITNESSES_OF_ALL_COLUMNS // len(positions)))
            texts = count_texts(cells, positions, with_first_rows=True)
            texts = texts.with_columns(kind=_kinds(cells.dictionary, texts["text_id"].to_numpy()))
            new = _first_of_each_kind(texts, max_witnesses)
            new = new.with_columns(text=cells.dictionary.texts.gather(new["text_id"]))
            both = pl.concat([self._witnesses, new.select(*_SCHEMA).cast(pl.Schema(_SCHEMA))])
            distinct = both.group_by("position", "kind", "text").agg(pl.sum("count"), pl.min("first_row"))
            self._witnesses = _first_of_each_kind(distinct.sort("position", "text"), max_witnesses)
        return cells

    def typer(self, notices: Notices) -> ColumnTyper:
        """A typer whose decisions, warnings and refusals are those for all the batches."""
        assert self._no_rows is not None
        witnesses = self._witnesses
        dictionary = Dictionary(witnesses["text"], ReadOptions(), self._limits)
        starts = np.searchsorted(witnesses["position"].to_numpy(), np.arange(1, len(self._no_rows.declared)))
        cells = _WitnessCells(
            names=self._no_rows.names,
            columns=np.split(dictionary.codes.copy(), starts),
            dictionary=dictionary,
            row_numbers=self._no_rows.row_numbers,
            source=self._no_rows.source,
            declared=self._no_rows.declared,
            first_rows=np.split(witnesses["first_row"].to_numpy(), starts),
            repeats=np.split(witnesses["count"].to_numpy(), starts),
        )
        return ColumnTyper(cells, self._options, notices, self._id_columns)


def _kinds(dictionary: Dictionary, text_ids: Array) -> Array:
    """A number for each text, which is the same for two texts only if the typer treats them alike."""
    texts = dictionary.texts.gather(text_ids)
    numbers = dictionary.numbers_of([text_ids])
    with_point = numbers["."][text_ids]
    with_comma = numbers[","][text_ids]
    traits = [
        np.isfinite(with_point),
        np.isfinite(with_comma),
        np.abs(with_point) > np.abs(with_comma),
        np.abs(with_point) < np.abs(with_comma),
        texts.str.contains(",", literal=True).to_numpy(),
        texts.cast(pl.Float64, strict=False).is_finite().fill_null(False).to_numpy(),  # 007, in a `numeric` column
        dictionary.means_no_number[text_ids],
    ]
    looks_like_date = texts.str.contains(LOOKS_LIKE_DATE).to_numpy()
    if looks_like_date.any():
        dates = dictionary.dates_of([text_ids[looks_like_date]])
        day_first = np.where(looks_like_date, dates["dmy"][text_ids], np.nan)
        month_first = np.where(looks_like_date, dates["mdy"][text_ids], np.nan)
        traits += [looks_like_date, np.isfinite(day_first), np.isfinite(month_first), day_first == month_first]
    kinds = np.zeros(len(text_ids), np.int32)
    for bit, has_trait in enumerate(traits):
        kinds |= has_trait.astype(np.int32) << bit
    return kinds


def _first_of_each_kind(texts: pl.DataFrame, max_witnesses: int) -> pl.DataFrame:
    """Keep the first texts of each column and kind. The very first takes over the rows of those that are left out."""
    ranked = texts.with_columns(rank=pl.int_range(pl.len()).over("position", "kind"))
    is_kept = pl.col("rank") < max_witnesses
    n_left_out = (pl.col("count") * ~is_kept).sum().over("position", "kind")
    count = pl.col("count") + n_left_out * (pl.col("rank") == 0)
    return ranked.with_columns(count=count).filter(is_kept).drop("rank")
