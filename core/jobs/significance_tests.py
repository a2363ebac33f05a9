"""The search for significant rules that `significant`, `findings` and `compare` share, in one piece or by segment."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from core.budget import Budget
from core.data.baskets import Baskets
from core.data.dataset import Dataset
from core.data.itemise import EncodedDataset
from core.data.itemise_partitions import Encoded, EncodedPartitions, with_baskets
from core.data.partitions import Partitions
from core.data.strata import find_strata, partitioned_strata
from core.jobs.adjusting import AdjustParams
from core.kernels import Array
from core.mining import significance
from core.mining.allowed_items import AllowedItems
from core.mining.related_items import RelatedItems
from core.mining.rule_search import SearchResult
from core.mining.search_strategy import RuleFilter, Shard
from core.mining.significant_search import SignificanceTest, search_significant, search_significant_pairs
from core.mining.stratified import Strata, StratumCounts, count_by_stratum
from core.rules.ruleset import Rules

MAX_CANDIDATES = 30_000_000  # of one length, in `search_layered`


@dataclass(frozen=True)
class Sample:
    """The records that rules are tested on. Their strata are found once, when they are first needed."""

    records: Partitions[Dataset]
    data: Encoded  # made from `records`
    params: AdjustParams

    @cached_property
    def stratum_by_basket(self) -> Array | None:
        """Each basket's stratum. It is None if nothing is adjusted for, and for records in several partitions."""
        dataset = self.records.whole
        if dataset is None or not self.params.adjust_for:
            return None
        return find_strata(dataset, self.params.adjust_for, has_target=self._has_target)

    @cached_property
    def strata(self) -> StratumCounts | None:
        """The counts of the baskets and the items in each stratum, or None if nothing is adjusted for."""
        if not self.params.adjust_for:
            return None
        if isinstance(self.data, EncodedDataset):
            assert self.stratum_by_basket is not None
            return Strata(self.data.baskets.expanded(), self.stratum_by_basket)
        return self._count_partitioned_strata()

    @property
    def _has_target(self) -> bool:
        return self.params.target_column is not None

    def _count_partitioned_strata(self) -> StratumCounts:
        strata_of, n_strata = partitioned_strata(self.records, self.params.adjust_for, has_target=self._has_target)
        n_strata = max(1, n_strata)

        def count(partition: tuple[Dataset, Baskets]) -> tuple[Array, csr_array]:
            dataset, baskets = partition
            strata = strata_of(dataset)
            has_stratum = strata >= 0
            sizes = np.bincount(strata[has_stratum], baskets.weights[has_stratum], minlength=n_strata)
            return sizes.astype(np.int64), count_by_stratum(baskets, strata, n_strata)

        sizes, item_counts = with_baskets(self.records, self.data).total("counting strata", count)
        # Empty strata at the end are dropped, as in one piece, so that sums over the strata are rounded alike.
        n_used = max(1, len(np.trim_zeros(sizes, "b")))
        return StratumCounts(sizes[:n_used], item_counts[:, :n_used].sorted_indices())

    def search(
        self,
        allowed: AllowedItems,
        test: SignificanceTest,
        budget: Budget,
        *,
        filters: Sequence[RuleFilter] = (),
        shard: Shard = Shard(),  # noqa: B008 (it is immutable)
        max_candidates: int | None = None,
        exhaustive: bool = True,
    ) -> SearchResult:
        """Return the rules that are significant within the strata. None holds a product and its own category.

        In several partitions only pairs are searched, and all of them, so the last three arguments do not apply.
        """
        all_filters = [*filters, RelatedItems.of(self.data)]
        if isinstance(self.data, EncodedPartitions):
            return search_significant_pairs(self.data.baskets, allowed, test, self.strata, budget, all_filters)
        return search_significant(
            self.data.baskets,
            allowed,
            test._replace(stratum_by_basket=self.stratum_by_basket),
            budget,
            shard=shard,
            max_candidates=max_candidates,
            exhaustive=exhaustive,
            filters=all_filters,
        )


class SignificantRules(NamedTuple):
    """What `search_layered` found."""

    rules: Rules  # with their p-values, before and after the correction
    test: SignificanceTest  # that they passed, with the sample's strata
    n_hypotheses: int
    n_candidates: int
    stopped_at: int | None  # the longest antecedent that was searched, if longer ones were too many


def search_layered(
    sample: Sample,
    allowed: AllowedItems,
    alpha: float,
    n_hypotheses: list[int],
    budget: Budget,
    filters: Sequence[RuleFilter] = (),
) -> SignificantRules:
    """Search with the correction `layered`. `n_hypotheses` has an entry for each length of antecedent."""
    log_factors = significance.log_factors("layered", n_hypotheses)
    test = SignificanceTest(alpha, log_factors, stratum_by_basket=sample.stratum_by_basket)
    found = sample.search(allowed, test, budget, filters=filters, max_candidates=MAX_CANDIDATES)
    rules = significance.with_corrected_p_values(found.rules, log_factors)
    return SignificantRules(rules, test, sum(n_hypotheses), found.n_candidates, found.stopped_at)
