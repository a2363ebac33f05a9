"""Items as conditions, and the one way from raw values to items: for mining, prediction and export alike."""

import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
import polars as pl

from core.budget import split_range
from core.data.baskets import Baskets
from core.data.dataset import Dataset
from core.data.notation import NO_NUMBER, format_number, read_date, read_number
from core.data.ragged import Ragged
from core.data.table import Column, ColumnType, normalise_text
from core.data.where import Value, as_text
from core.errors import quote
from core.kernels import Array
from core.model import Notices


class Item(NamedTuple):
    """A product in a basket, or a condition on a column. A missing value meets no condition but `missing`."""

    name: str
    operator: Literal["has", "=", "!=", "in", "missing"] = "has"
    column: str | None = None
    value: str | None = None  # of = and !=, as spelled
    number: float | None = None  # the same, in a column of numbers
    low: float | None = None  # `in` means low < x <= high
    high: float | None = None
    label: str | None = None
    n_rows: int = 0

    def holds_for(self, number: float) -> bool:
        if self.low is not None and self.high is not None:
            return self.low < number <= self.high
        return self.operator != "missing" and (number == self.number) == (self.operator == "=")


class Feature(NamedTuple):
    """A column that items are made from."""

    name: str
    type: ColumnType
    notation: str = "."
    values: list[str] | None = None  # the categories that were seen
    numbers: list[float] | None = None  # the numbers that were seen, if they are few and stand for categories


def value_item(column: Column, code: int, negated: bool = False) -> Item:
    operator: Literal["=", "!="] = "!=" if negated else "="
    value, number = column.values[code], None if column.numbers is None else float(column.numbers[code])
    return Item(f"{column.name}{operator}{value}", operator, column.name, value, number)


def bin_item(column: Column, low: float, high: float) -> Item:
    ends = ", ".join(format_number(end, column.type == "date") for end in (low, high))
    return Item(f"{column.name}=({ends}{')' if high == math.inf else ']'}", "in", column.name, low=low, high=high)


def sides_of_cut(column: Column, cut: float) -> tuple[Item, Item]:
    """The conditions x <= cut and x > cut."""
    spelled = format_number(cut, column.type == "date")
    return (
        Item(f"{column.name}<={spelled}", "in", column.name, low=-math.inf, high=cut),
        Item(f"{column.name}>{spelled}", "in", column.name, low=cut, high=math.inf),
    )


def missing_item(column: Column) -> Item:
    return Item(f"{column.name}=(missing)", "missing", column.name)


MISSING, UNREADABLE, UNSEEN = range(3)


class ColumnEncoder:
    """Maps one column's values to states. All values in a state meet the same conditions."""

    def __init__(self, feature: Feature, items: dict[int, Item], fold_case: bool) -> None:
        self.feature, self.fold_case = feature, fold_case
        equal: dict[object, list[int]] = defaultdict(list)
        others = {}
        for item_id, item in items.items():
            if item.operator == "=":
                equal[item.value if feature.type == "nominal" else item.number].append(item_id)
            elif item.operator != "missing":
                others[item_id] = item
        self.items = [[item_id for item_id, item in items.items() if item.operator == "missing"], []]
        self._states: dict[str, int] = {}
        if feature.type == "nominal":
            values = feature.values or []
            self.items.append(list(others))
            self.items += [equal[value] + [i for i, item in others.items() if item.value != value] for value in values]
            self.known = [True, False, False, *[True] * len(values)]
            self._states = {self._key(value): state for state, value in enumerate(values, UNSEEN + 1)}
        else:
            ends = {end for item in items.values() for end in (item.number, item.low, item.high)}
            self._points = sorted(
                {end for end in ends if end is not None and math.isfinite(end)}.union(feature.numbers or [])
            )
            # A state for each point, and for the stretch on either side of it.
            samples = [x for point in self._points for x in (math.nextafter(point, -math.inf), point)]
            samples.append(math.nextafter(samples[-1], math.inf) if samples else 0.0)
            self.items += [equal[x] + [i for i, item in others.items() if item.holds_for(x)] for x in samples]
            seen = set(feature.numbers or samples)
            self.known = [True, False, *(sample in seen for sample in samples)]

    def _key(self, text: str) -> str:
        return text.lower() if self.fold_case else text

    def state(self, value: Value | None) -> int:
        if value is None:
            return MISSING
        if isinstance(value, str):
            if value in self._states:
                return self._states[value]
            if value.isdecimal() and self.feature.type == "numeric" and len(value) < 16:
                return self._number_state(float(value))
        if self.feature.type == "numeric" and not isinstance(value, str):
            return self._number_state(float(value)) if abs(value) < 1e308 else UNREADABLE
        text = as_text(value)
        if not text:
            return MISSING
        if self.feature.type == "nominal":
            spellings = (text, text.title(), text.upper()) if isinstance(value, bool) else (self._key(text),)
            return next((self._states[spelling] for spelling in spellings if spelling in self._states), UNSEEN)
        number = (read_date if self.feature.type == "date" else read_number)(text, self.feature.notation)
        if number is None:
            return MISSING if text.lower() in NO_NUMBER else UNREADABLE
        return self._number_state(number)

    def _number_state(self, number: float) -> int:
        below = bisect_left(self._points, number)
        return UNSEEN + 2 * below + (below < len(self._points) and self._points[below] == number)

    def states(self, column: Column) -> Array:
        """The state for each of a column's codes, and last that for a missing value."""
        if column.numbers is not None and column.type == self.feature.type:
            sides = [np.searchsorted(self._points, column.numbers, side) for side in ("left", "right")]
            by_code = UNSEEN + sides[0] + sides[1]
        else:
            by_code = np.array([self.state(value) for value in column.values.to_list()], np.int64)
        return np.append(by_code, MISSING).astype(np.int32)

    @cached_property
    def matrix(self) -> Array:
        """The items of each state, padded with -1."""
        return Ragged.from_lists(self.items).to_matrix()


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """An item's id is its position. Items are sorted by name, so ids break ties as the items' text would."""

    items: Sequence[Item]
    features: Sequence[Feature] = ()
    fold_case: bool = False

    @cached_property
    def names(self) -> list[str]:
        return [item.name for item in self.items]

    @cached_property
    def name_series(self) -> pl.Series:
        return pl.Series(self.names, dtype=pl.String)

    @cached_property
    def label_series(self) -> pl.Series:
        return pl.Series([item.label or item.name for item in self.items], dtype=pl.String)

    @cached_property
    def has_labels(self) -> bool:
        return any(item.label for item in self.items)

    @cached_property
    def has_products(self) -> bool:
        return any(item.operator == "has" for item in self.items)

    @cached_property
    def by_popularity(self) -> list[int]:
        """The ids of the items that occur, commonest first; only products, if there are any."""
        ids = [i for i, item in enumerate(self.items) if item.n_rows and (item.column is None or not self.has_products)]
        return sorted(ids, key=lambda item_id: -self.items[item_id].n_rows)

    @cached_property
    def encoders(self) -> list[ColumnEncoder]:
        by_column: dict[str | None, dict[int, Item]] = defaultdict(dict)
        for item_id, item in enumerate(self.items):
            by_column[item.column][item_id] = item
        return [ColumnEncoder(feature, by_column[feature.name], self.fold_case) for feature in self.features]

    @cached_property
    def _ids(self) -> dict[str, int]:
        return {name.lower() if self.fold_case else name: item_id for item_id, name in enumerate(self.names)}

    def find(self, name: str) -> int | None:
        name = name if name in self._ids else normalise_text(name)
        return self._ids.get(name.lower() if self.fold_case else name)

    @cached_property
    def _meanings(self) -> dict[str, list[int]]:
        meanings = defaultdict(list)
        for item_id, item in enumerate(self.items):
            if item.column is not None:
                meanings[item.column.casefold()].append(item_id)
                meanings[item.column.casefold() + item.name[len(item.column) :]].append(item_id)
            elif item.label:
                meanings[item.label.casefold()].append(item_id)
        return dict(meanings)

    def resolve(self, text: str) -> list[int]:
        """The item of that name, or else those with that label, or all of the column of that name."""
        if (item_id := self.find(text)) is not None:
            return [item_id]
        column, equals, value = normalise_text(text).partition("=")
        loosely = column.strip().casefold() + equals + value.strip()
        return self._meanings.get(normalise_text(text).casefold()) or self._meanings.get(loosely, [])

    def _columns(self, dataset: Dataset) -> Iterator[tuple[ColumnEncoder, Column]]:
        """The data set's columns that items are made from. They are matched by name, so any data set will do."""
        names = dataset.table.names
        for encoder in self.encoders:
            position = names.get(encoder.feature.name)
            if (
                any(encoder.items)
                and position is not None
                and (column := dataset.by_record(dataset.table.columns[position]))
            ):
                yield encoder, column

    def encoder(self, dataset: Dataset) -> Callable[[Array], Ragged]:
        """A function from records' positions to their items."""
        tables = [(encoder.matrix, encoder.states(column), column.codes) for encoder, column in self._columns(dataset)]
        products = None
        if dataset.lines:
            found = [self.find(name) for name in dataset.baskets.names]
            products = dataset.baskets.items.renumber(np.array([-1 if i is None else i for i in found], np.int32))

        def encode(records: Array) -> Ragged:
            parts = [matrix[states[codes[records]]] for matrix, states, codes in tables]
            matrix = np.hstack([np.empty((len(records), 0), np.int32), *parts])
            matrix.sort(axis=1)
            items = Ragged.from_matrix(matrix)
            return items if products is None else items.union(products.take(records))

        return encode

    def encode(self, dataset: Dataset) -> Baskets:
        """Each record's items."""
        encode, runs = self.encoder(dataset), split_range(0, dataset.n_records, min_size=1 << 16)
        return Baskets.of(Ragged.concat([encode(np.arange(*run)) for run in runs]), self.names, dataset.weights)

    def warn_of_unknown(self, dataset: Dataset, notices: Notices) -> None:
        for encoder, column in self._columns(dataset):
            counts = column.counts() * ~np.array(encoder.known)[encoder.states(column)[:-1]]
            detail = f"In column {quote(column.name)}, these values were never seen or could not be read."
            notices.add("unknown_values", detail, counts.sum(), column.values.filter(counts > 0))
        if dataset.lines:
            unknown = [name for name in dataset.baskets.names if self.find(name) is None]
            notices.add("unknown_items", "These items were not in the data that was mined.", len(unknown), unknown)
