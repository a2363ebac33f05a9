"""Applying the shared parameters when a job runs: select the records, encode them, and find the allowed items."""

import numpy as np

from core.data.dataset import Dataset
from core.data.itemise import EncodedDataset
from core.data.itemise_partitions import Encoded, itemise_partitions
from core.data.levels import level_prefix
from core.data.partitions import Partitions
from core.data.table import NameIndex
from core.data.where import select
from core.errors import quote
from core.jobs.checks import unknown_item
from core.jobs.kind import DatasetMetadata
from core.jobs.params import ConstraintParams, ItemParams, MoneyParams, SelectionParams
from core.jobs.target import labelled_only
from core.kernels import Array
from core.mining.allowed_items import AllowedItems
from core.model import Notices

NO_ROWS_LEFT = "No row is left to mine. Check `where` and max_basket_size."


def select_records(dataset: Dataset, params: SelectionParams, notices: Notices) -> Dataset:
    """The records that the job works on."""
    dataset = select(dataset, params.where)
    if params.max_basket_size:
        n_before = dataset.n_rows
        dataset = dataset.keep_records(dataset.baskets.items.lengths <= params.max_basket_size)
        notices.add("large_baskets_left_out", "Baskets over max_basket_size were left out.", n_before - dataset.n_rows)
    if params.target_column:
        dataset = labelled_only(dataset, params.target_column, notices)
    for name in params.level_columns:
        n_blank = (dataset.table.column(name, "levels").codes < 0).sum()
        notices.add("blank_levels", f"Lines with no {quote(name)} give no item at that level.", n_blank)
    return dataset.at_levels(params.level_columns)


def select_partitions(records: Partitions[Dataset], params: SelectionParams, notices: Notices) -> Partitions[Dataset]:
    """Like `select_records`, for each partition."""

    def select_in(dataset: Dataset, notices: Notices) -> Dataset:
        return select_records(dataset, params, notices)

    can_warn = params.max_basket_size or params.target_column or params.level_columns
    if can_warn:
        return records.map_and_warn("selecting rows", select_in, notices)
    return records.map(lambda dataset: select_in(dataset, notices))


def columns_to_mine(params: SelectionParams, metadata: DatasetMetadata) -> list[str] | None:
    """The columns that a search reads: all those of a table, and of order lines those that the parameters name."""
    if metadata.profile.is_table:
        return None
    names = [*params.where, *params.level_columns, params.target_column]
    if isinstance(params, MoneyParams):
        names += [params.amount_column, params.price_column, params.quantity_column]
    return [name for name in names if name]


def encode_partitions(records: Partitions[Dataset], params: ItemParams) -> Encoded:
    """Choose the items, and turn each record into a basket of their ids."""
    return itemise_partitions(
        records,
        params.discretize,
        target=params.target_column,
        ignore_columns=params.columns_without_items,
        missing_as_value=params.missing_as_value,
    )


def encode_records(dataset: Dataset, params: ItemParams) -> EncodedDataset:
    """Like `encode_partitions`, for a kind that needs its data in one piece."""
    data = encode_partitions(Partitions.of(dataset), params)
    assert isinstance(data, EncodedDataset)
    return data


def find_allowed_items(data: Encoded, params: ConstraintParams, notices: Notices) -> AllowedItems:
    # A selection can remove an item that the data set has. Without one, a name that matches nothing is a mistake.
    must_exist = not (params.where or params.columns_without_items or params.target_column)

    def named_items(option: str, names: list[str] | None, must_exist: bool) -> Array:
        """A mask over the items. No list at all means every item."""
        is_named = np.full(len(data.vocabulary.items), names is None)
        absent = []
        for name in names or ():
            item_ids = _items_of_level(name, data, params) or data.vocabulary.resolve(name)
            is_named[item_ids] = True
            if not item_ids:
                absent.append(name)
        if absent and must_exist:
            raise unknown_item(option, absent[0])
        notices.add("absent_items", f"Some of {option} are not among the items that were mined.", len(absent), absent)
        return is_named

    excluded = named_items("exclude_items", params.exclude_items, must_exist=False)
    in_antecedent = named_items("antecedent_items", params.antecedent_items, must_exist) & ~excluded
    in_consequent = named_items("consequent_items", params.consequent_items, must_exist) & ~excluded
    if params.target_column:
        return AllowedItems(in_antecedent & ~data.is_class, in_consequent & data.is_class)
    return AllowedItems(in_antecedent, in_consequent)


def _items_of_level(name: str, data: Encoded, params: ConstraintParams) -> list[int]:
    """The name of a level stands for all its items, as a column's does in a table."""
    position = NameIndex(params.levels).get(name)
    if position is None:
        return []
    names = data.vocabulary.name_series
    is_of_level = [names.str.starts_with(level_prefix(level)).to_numpy() for level in params.levels]
    if is_of_level[position].any():
        return np.flatnonzero(is_of_level[position]).tolist()
    is_product = ~np.any(is_of_level, axis=0) & ~data.is_class  # the products' names have no prefix
    return np.flatnonzero(is_product).tolist()
