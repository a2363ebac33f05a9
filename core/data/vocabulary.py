"""The vocabulary: the one way from raw values to items, for mining, prediction and export alike."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from core.budget import split_range
from core.data.baskets import Baskets
from core.data.column_encoder import ColumnEncoder, make_encoder
from core.data.conditions import ColumnCondition, HasProduct
from core.data.dataset import Dataset
from core.data.item_lookup import ItemLookup
from core.data.items import Feature, Item
from core.data.ragged import Ragged
from core.data.table import Column
from core.data.values import Value
from core.kernels import Array

_MIN_RECORDS_AT_ONCE = 1 << 16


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
        return any(isinstance(item.condition, HasProduct) for item in self.items)

    @cached_property
    def by_popularity(self) -> list[int]:
        """The ids of the items that occur, commonest first; only products, if there are any."""
        item_ids = [item_id for item_id, item in enumerate(self.items) if item.n_rows]
        if self.has_products:
            item_ids = [item_id for item_id in item_ids if self.items[item_id].column is None]
        return sorted(item_ids, key=lambda item_id: -self.items[item_id].n_rows)

    @cached_property
    def _conditions(self) -> dict[str, dict[int, ColumnCondition]]:
        """By column, and then by item id."""
        by_column: dict[str, dict[int, ColumnCondition]] = defaultdict(dict)
        for item_id, item in enumerate(self.items):
            if not isinstance(item.condition, HasProduct):
                by_column[item.condition.column][item_id] = item.condition
        return dict(by_column)

    @cached_property
    def encoders(self) -> list[ColumnEncoder]:
        """One for each feature."""
        return [
            make_encoder(feature, self._conditions.get(feature.name, {}), self.fold_case) for feature in self.features
        ]

    @cached_property
    def _lookup(self) -> ItemLookup:
        return ItemLookup(self.items, self.features, self.fold_case)

    def with_counts(self, counts: Array) -> "Vocabulary":
        """The same items, with these as their `n_rows`."""
        pairs = zip(self.items, counts.tolist(), strict=True)
        return replace(self, items=[Item(item.name, item.condition, item.label, count) for item, count in pairs])

    def items_of_target(self, target: str | None) -> Array:
        """A mask of the items that are values of this column."""
        return np.array([bool(target) and item.column == target for item in self.items], bool)

    def find(self, typed: Value) -> int | None:
        """The id of the item that a basket holds: by its name, its label or its condition, however that is spelled."""
        return self._lookup.find(typed)

    def resolve(self, typed: str) -> list[int]:
        """The ids of all the items that a constraint or a filter means. A column's name stands for all its items."""
        return self._lookup.find_all(typed)

    def resolve_in_any_case(self, typed: str) -> list[int]:
        """Like `resolve`, but a name that means no item may mean those that are spelled in another letter case."""
        return self._lookup.find_all(typed) or self._lookup.find_in_any_case(typed)

    def columns_in(self, dataset: Dataset) -> Iterator[tuple[ColumnEncoder, Column]]:
        """The data set's columns that items are made from. They are matched by name, so any data set will do."""
        names = dataset.table.names
        for encoder in self.encoders:
            position = names.get(encoder.feature.name)
            if position is None or not any(encoder.items):
                continue
            if column := dataset.by_record(dataset.table.columns[position]):
                yield encoder, column

    def product_ids(self, dataset: Dataset) -> Array:
        """The id of each of the data set's products, or -1 for one that is unknown (int32, n_products)."""
        if dataset.baskets.names == self.names:  # as when it was made from this data set
            return np.arange(len(self.names), dtype=np.int32)
        found = [self.find(name) for name in dataset.baskets.names]
        return np.array([-1 if item_id is None else item_id for item_id in found], np.int32)

    def encoder(self, dataset: Dataset) -> Callable[[Array], Ragged]:
        """A function from records' positions to their items."""
        lookups = [
            (encoder.matrix, encoder.states(column), column.codes) for encoder, column in self.columns_in(dataset)
        ]
        products = dataset.baskets.items.renumber(self.product_ids(dataset))

        def encode(records: Array) -> Ragged:
            blocks = [np.empty((len(records), 0), np.int32)]
            for items_by_state, states_by_code, codes in lookups:
                states = states_by_code[codes[records]]
                blocks.append(items_by_state[states])
            matrix = np.hstack(blocks)  # a row a record, padded with -1
            matrix.sort(axis=1)
            items = Ragged.from_matrix(matrix)
            return items.union(products.take(records)) if len(products.values) else items

        return encode

    def encode(self, dataset: Dataset) -> Baskets:
        """Each record's items."""
        if not self.features and dataset.baskets.names == self.names:
            return dataset.baskets
        encode = self.encoder(dataset)
        ranges = split_range(0, dataset.n_records, min_size=_MIN_RECORDS_AT_ONCE)
        items = Ragged.concat([encode(np.arange(start, stop)) for start, stop in ranges])
        return Baskets.of(items, self.names, dataset.weights)
