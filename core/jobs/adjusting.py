"""The parameter `adjust_for`, which makes a test of significance compare like with like."""

import math
from typing import Annotated, TypeVar

import polars as pl
from pydantic import Field

from core.data.dataset import Dataset
from core.data.partitions import Partitions
from core.data.profile import ColumnProfile
from core.data.strata import BASKET_SIZE, size_inflation
from core.data.table import name_key
from core.data.totals import Tally
from core.jobs.checks import check_is_baskets
from core.jobs.kind import DatasetMetadata
from core.jobs.params import ItemParams, Names
from core.jobs.selection import columns_to_mine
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
