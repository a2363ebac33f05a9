"""The level-wise search over rules with one consequent. It needs no minimum support.

The search starts from one rule for each consequent, with an empty antecedent. Each level adds one item to the rules
that are still open, which are those with a specialisation that could be accepted; `rule_levels` does that step.
Significant rules, the best k, and the classifiers' rules differ only in their `SearchStrategy`.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from core.budget import Budget
from core.data.baskets import Baskets
from core.mining.allowed_items import AllowedItems
from core.mining.rule_kernel import LINKS
from core.mining.rule_levels import LevelSearch
from core.mining.search_strategy import RuleFilter, SearchStrategy, Shard, Shortlist
from core.rules.ruleset import Rules

MIN_CONSEQUENTS_PER_SHARD = 8  # With fewer, sharing out the consequents would load the shards unevenly.


@dataclass(frozen=True)
class SearchResult:
    """The rules that a search accepted, in the order that its strategy left them."""

    rules: Rules
    n_candidates: int
    stopped_at: int | None = None  # The longest antecedents searched in full, if a limit ruled out longer ones.
    n_skipped_consequents: int = 0  # Only `search_bounded` skips any.


def search_rules(
    baskets: Baskets,
    allowed_items: AllowedItems,
    strategy: SearchStrategy,
    max_length: int,
    budget: Budget,
    *,
    shard: Shard = Shard(),  # noqa: B008 (it is immutable)
    max_candidates: int | None = None,
    max_work: float | None = None,
    shortlist: Shortlist | None = None,
    filters: Sequence[RuleFilter | None] = (),
) -> SearchResult:
    """Return the rules that the strategy and the filters accept, with at most `max_length` items in the antecedent.

    The search stops before a level that could have more than `max_candidates` candidates, or that is estimated to take
    more than `max_work`. The first level is always searched. Where `max_work` stops it depends on neither threads
    nor shards.
    """
    search = LevelSearch(
        baskets.expanded(), allowed_items, strategy, list(filter(None, filters)), budget, max_candidates, max_work
    )
    consequents = search.consequent_ranks()
    if shortlist:
        consequents = search.narrow_to(shortlist, consequents)
    search.choose_counting(consequents)
    # Shards share out the consequents if there are enough. If not, they share out the last level: see `next_level`.
    # They do that under a limit too, since each must see whole levels to stop where the others do.
    if not search.is_limited and len(consequents) >= MIN_CONSEQUENTS_PER_SHARD * shard.n_shards:
        consequents = consequents[shard.number :: shard.n_shards]
        shard = Shard()
    level = search.first_level(consequents)
    # An empty batch gives the result its columns even if no rule is accepted.
    strategy.collect(search.accepted_rules(level, np.empty((0, LINKS))))

    stopped_at = None
    for length in range(1, max_length + 1):
        if length == 2:
            search.prepare_bitsets(level.ranks.ravel())
        is_last = length == max_length
        if length > 1 and max_work and search.would_exceed(max_work, level, is_last):
            stopped_at = length - 1
            break
        next_level = search.next_level(level, is_last, shard)
        if next_level is None:
            stopped_at = length
            break
        level = next_level
        if not len(level.counts):
            break
    return SearchResult(Rules.concat(strategy.batches), search.n_candidates, stopped_at)
