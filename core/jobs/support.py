"""The support threshold that `apriori` and `itemsets` share."""

from typing import Self

from pydantic import Field, field_validator, model_validator

from core.data.partitioned_baskets import AnyBaskets
from core.jobs.selection import NO_ROWS_LEFT
from core.mining.itemsets import Engine, min_count_for
from core.model import Count, InputModel, Notices

LOW_MIN_COUNT = 5  # a count under this gets a warning


class SupportParams(InputModel):
    min_support: float | None = Field(None, json_schema_extra={"exclusiveMinimum": 0, "maximum": 1})
    """The least share of the baskets or rows that must hold all the items of a rule or an itemset: 0.02 is 2%.
    Give this, min_count or both. If you give both, the stricter holds."""
    min_count: Count | None = None
    """The fewest baskets or rows that must hold all the items of a rule or an itemset."""
    max_length: Count | None = None
    """Most items in an itemset, or in a rule's two sides together."""
    engine: Engine = "auto"
    """How to search, which does not change the answer. `auto` means `depth_first`, which is the faster. `levelwise` is
    the published Apriori, and reports its work for each length."""

    @field_validator("min_support")
    @classmethod
    def _is_a_share(cls, value: float | None) -> float | None:
        if value is not None and not 0 < value <= 1:
            raise ValueError(
                "give a share above 0 and at most 1, such as 0.05 for 5%; for a number of baskets use min_count"
            )
        return value

    @model_validator(mode="after")
    def _has_a_threshold(self) -> Self:
        if self.min_support is None and self.min_count is None:
            raise ValueError("give min_support (a share, such as 0.01) or min_count (a number of baskets)")
        return self

    def count_for(self, baskets: AnyBaskets, notices: Notices) -> int:
        """The minimum count that the two thresholds come to in these baskets."""
        count = min_count_for(self.min_support, self.min_count, len(baskets))
        if count < LOW_MIN_COUNT:
            notices.add("low_min_count", f"The minimum count is {count}. What so few rows show is mostly chance.")
        return count


def why_no_itemsets(baskets: AnyBaskets, min_count: int) -> str | None:
    if not len(baskets):
        return NO_ROWS_LEFT
    best_count = int(baskets.item_counts().max(initial=0))
    if best_count >= min_count:
        return None
    return (
        f"No item is frequent: the best has support {best_count / len(baskets):.4g} (count {best_count:,}), and the "
        f"minimum count is {min_count:,}. Lower min_support or min_count."
    )
