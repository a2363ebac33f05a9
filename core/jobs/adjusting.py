"""The parameter `adjust_for`, which makes a test of significance compare like with like."""

import math
from typing import Annotated, TypeVar

import numpy as np
from pydantic import Field

from core.data.dataset import Dataset
from core.data.profile import ColumnProfile
from core.data.strata import BASKET_SIZE, find_strata, size_inflation
from core.data.table import name_key
from core.jobs.checks import check_is_baskets
from core.jobs.kind import DatasetMetadata
from core.jobs.params import ItemParams, Names
from core.kernels import Array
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


def warn_of_unequal_sizes(dataset: Dataset, params: AdjustParams, notices: Notices) -> None:
    """Warn if the baskets' sizes alone would make the two commonest products look related."""
    counts = np.sort(dataset.baskets.item_counts())
    if BASKET_SIZE in params.adjust_for or params.target_column or len(counts) < 2 or not dataset.n_rows:
        return
    inflation = size_inflation(dataset)
    expected_count = float(counts[-1]) * float(counts[-2]) / dataset.n_rows
    if (inflation - 1) * math.sqrt(expected_count) > MAX_IGNORED_Z:
        notices.add(
            "unequal_basket_sizes",
            f"The baskets' sizes are so unequal that unrelated products are together about {inflation:.2g} times as "
            f'often as this test expects, so many rules will be false. Add "adjust_for": "{BASKET_SIZE}", or use the '
            "kind findings.",
        )
