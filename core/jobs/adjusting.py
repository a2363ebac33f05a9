"""The parameter `adjust_for`, which makes a test of significance compare like with like."""

import math
from typing import Annotated, TypeVar

import numpy as np
import polars as pl
from pydantic import Field
from scipy.sparse import csr_array

from core.data.baskets import Baskets
from core.data.dataset import Dataset
from core.data.itemise import EncodedDataset
from core.data.itemise_partitions import Encoded, with_baskets
from core.data.partitions import Partitions
from core.data.profile import ColumnProfile
from core.data.strata import BASKET_SIZE, find_strata, partitioned_strata, size_inflation
from core.data.table import name_key
from core.data.totals import Tally
from core.jobs.checks import check_is_baskets
from core.jobs.kind import DatasetMetadata
from core.jobs.params import ItemParams, Names
from core.jobs.selection import columns_to_mine
from core.kernels import Array
from core.mining.stratified import Strata, StratumCounts, count_by_stratum
from core.model import Notices

MAX_ADJUSTMENTS = 8
MAX_IGNORED_Z = 2  # the standard deviations by which unequal sizes may raise a pair's count without a warning


class AdjustParams(ItemParams):
    adjust_for: Annotated[Names, Field(max_length=MAX_ADJUSTMENTS)] = []
    """Compare only records that are alike in these: "basket_size", or columns such as the country."""

    @property
    def columns_without_items(self) -> list[str]:
        return [*self.ignore_columns, *(name for name in self.adjust_for if name != BASKET_SIZE)]


Params = TypeVar("Params", bound=AdjustParams)


def check_adjustments(params: Params, metadata: DatasetMetadata) -> Params:
    """Returns the parameters with each column named once, as the data set spells it."""
    profile = metadata.profile

    def can_stratify(column: ColumnProfile) -> bool:
        return column.per_record and name_key(column.name) != name_key(params.target_column or "")

    needed = "a column" if profile.is_table else f'"{BASKET_SIZE}" or a column with one value for each basket'
    if params.target_column:
        needed += ", other than the target"
    names = []
    for name in params.adjust_for:
        if name_key(name) == BASKET_SIZE:
            check_is_baskets(profile, f"adjust_for {BASKET_SIZE}")
            names.append(BASKET_SIZE)
        else:
            names.append(profile.suitable_column(name, "adjust_for", needed, can_stratify).name)
    return params.with_values(adjust_for=list(dict.fromkeys(names)))


def strata_of(dataset: Dataset, params: AdjustParams) -> Array | None:
    """Return each row's stratum, or None if nothing is adjusted for."""
    if not params.adjust_for:
        return None
    return find_strata(dataset, params.adjust_for, has_target=params.target_column is not None)


def count_strata(records: Partitions[Dataset], data: Encoded, params: AdjustParams) -> StratumCounts | None:
    """Return the strata of the records that `data` was made from, or None if nothing is adjusted for."""
    if not params.adjust_for:
        return None
    has_target = params.target_column is not None
    if isinstance(data, EncodedDataset):
        return Strata(data.baskets.expanded(), find_strata(records.load(0), params.adjust_for, has_target=has_target))
    stratum_by_record, n_strata = partitioned_strata(records, params.adjust_for, has_target=has_target)
    n_strata = max(1, n_strata)

    def count(partition: tuple[Dataset, Baskets]) -> tuple[Array, csr_array]:
        dataset, baskets = partition
        strata = stratum_by_record(dataset)
        sizes = np.bincount(strata[strata >= 0], baskets.weights[strata >= 0], minlength=n_strata)
        return sizes.astype(np.int64), count_by_stratum(baskets, strata, n_strata)

    sizes, item_counts = with_baskets(records, data).total("counting strata", count)
    n_used = max(1, len(np.trim_zeros(sizes, "b")))  # as in one piece, so that sums over them are rounded alike
    return StratumCounts(sizes[:n_used], item_counts[:, :n_used].sorted_indices())


def columns_to_test(params: AdjustParams, metadata: DatasetMetadata) -> list[str] | None:
    names = columns_to_mine(params, metadata)
    return None if names is None else names + params.adjust_for


def warn_of_unequal_sizes(records: Partitions[Dataset], params: AdjustParams, notices: Notices) -> None:
    """Warn if the baskets' sizes alone would make the two commonest products look related."""
    if BASKET_SIZE in params.adjust_for or params.target_column:
        return

    def count_products(dataset: Dataset) -> tuple[Tally, int]:
        names = pl.Series(dataset.baskets.names, dtype=pl.String)
        return Tally(pl.DataFrame({"name": names, "count": dataset.baskets.item_counts()})), dataset.n_rows

    products, n_rows = records.total("counting items", count_products)
    counts = products.frame["count"].top_k(2)
    if len(counts) < 2 or not n_rows:
        return
    inflation = size_inflation(records)
    expected_count = counts[0] * counts[1] / n_rows
    if (inflation - 1) * math.sqrt(expected_count) > MAX_IGNORED_Z:
        notices.add(
            "unequal_basket_sizes",
            f"The baskets' sizes are so unequal that unrelated products are together about {inflation:.2g} times as "
            f'often as this test expects, so many rules will be false. Add "adjust_for": "{BASKET_SIZE}", or use the '
            "kind findings.",
        )
