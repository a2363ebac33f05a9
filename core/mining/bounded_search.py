"""A search for rules whose work is bounded, for data too wide to search in full.

Each length of antecedent is searched in full for as long as that is affordable, so on most data nothing is left out.
Longer rules are then built only from a shortlist for each consequent: the items of its strongest shorter rules. A real
rule of three conditions nearly always shows in its pairs, even where those are not significant themselves.

Every rule that is found has the counts and the value that a full search would give it. So a correction for all
possible rules stays valid, although the shortlist was chosen on the same data.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from core.budget import Budget
from core.data.baskets import Baskets
from core.kernels import Array
from core.mining import work
from core.mining.allowed_items import AllowedItems
from core.mining.rule_search import SearchResult, search_rules
from core.mining.search_strategy import RuleFilter, SearchStrategy, Shard, Shortlist
from core.mining.top import TopK, TopKStrategy
from core.rules.ruleset import Rules

N_STRONGEST_RULES = 20_000  # that a shortlist is drawn from
FIRST_LENGTH_WORK_SHARE = 0.5  # of the limit; rules of one condition may be searched more than once
SHORTLIST_WORK_SHARE = 0.25  # of the limit, for each length of those rules, and for searching a shortlist


def search_bounded(
    baskets: Baskets,
    allowed_items: AllowedItems,
    strategy: SearchStrategy,
    max_length: int,
    budget: Budget,
    *,
    shard: Shard = Shard(),  # noqa: B008 (it is immutable)
    filters: Sequence[RuleFilter | None] = (),
) -> SearchResult:
    """Like `search_rules`. The result says up to which length it is complete, and how many consequents it skipped."""
    baskets = baskets.expanded()
    max_work = work.default_max_work(baskets)
    min_count = strategy.thresholds(1).min_count
    affordable = _with_affordable_consequents(baskets, allowed_items, min_count, FIRST_LENGTH_WORK_SHARE * max_work)
    n_skipped = int(allowed_items.consequent.sum() - affordable.consequent.sum())
    search = partial(search_rules, baskets, affordable, strategy, max_length, budget, shard=shard, filters=filters)
    complete = search(max_work=max_work)
    if complete.stopped_at is None:
        return replace(complete, n_skipped_consequents=n_skipped)

    shortlist_work = SHORTLIST_WORK_SHARE * max_work
    ranked = _with_affordable_consequents(
        baskets, affordable, min_count, shortlist_work, preferred=complete.rules.consequents.values
    )
    strongest = _strongest_rules(baskets, ranked, min_count, max_length - 1, shortlist_work, budget)
    candidate_work = work.candidate_work(len(baskets)) + (work.FILTER_WORK if any(filters) else 0)
    items_by_consequent = _shortlisted_items(strongest, max_length, shortlist_work / candidate_work)
    thresholds = strategy.thresholds(max_length)
    # The strategy still holds the shorter rules, so this result has them too.
    longer = search(shortlist=Shortlist(items_by_consequent, min_length=complete.stopped_at + 1))
    n_candidates = complete.n_candidates + longer.n_candidates

    if strategy.thresholds(max_length) != thresholds:
        # The longer rules have raised a top-k floor, which may rule out so much that a full search is now affordable.
        strategy.batches = []
        again = search(max_work=max_work)
        n_candidates += again.n_candidates
        if again.stopped_at is None:
            return SearchResult(again.rules, n_candidates, None, n_skipped)
    return SearchResult(longer.rules, n_candidates, complete.stopped_at, n_skipped)


def _with_affordable_consequents(
    baskets: Baskets, allowed_items: AllowedItems, min_count: int, max_work: float, preferred: Array | None = None
) -> AllowedItems:
    """Keep as many consequents as can have all rules of one condition searched: `preferred` ids, then the commonest."""
    counts = baskets.item_counts()
    is_frequent = counts >= min_count
    consequents = np.flatnonzero(allowed_items.consequent & is_frequent)
    consequents = consequents[np.argsort(-counts[consequents], kind="stable")]
    if preferred is not None:
        consequents = consequents[np.argsort(~np.isin(consequents, preferred), kind="stable")]
    n_items = int((allowed_items.antecedent & is_frequent).sum())
    by_bitsets = work.intersection_work(len(baskets), n_items) + work.SCREEN_WORK * n_items
    if len(consequents) * by_bitsets <= max_work:
        return allowed_items

    tallies = work.tally_work(baskets)[consequents]
    by_rows = tallies + work.SCREEN_WORK * np.minimum(tallies / work.TALLY_WORK, n_items)
    n_affordable = max(1, int(max_work / by_bitsets), int((by_rows.cumsum() <= max_work).sum()))
    is_kept = allowed_items.consequent.copy()
    is_kept[consequents[n_affordable:]] = False
    return AllowedItems(allowed_items.antecedent, is_kept)


def _strongest_rules(
    baskets: Baskets, allowed_items: AllowedItems, min_count: int, max_length: int, max_work: float, budget: Budget
) -> Rules:
    """Return the best rules by Fisher's p. If this search must stop early too, it goes on within a shortlist."""
    ranking = TopKStrategy(TopK(N_STRONGEST_RULES, "fisher", min_count))
    search = partial(search_rules, baskets, allowed_items, ranking, max_length, budget.for_interim_results())
    found = search(max_work=max_work)
    if found.stopped_at is None:
        return found.rules
    items_by_consequent = _shortlisted_items(found.rules, max_length, max_work / work.candidate_work(len(baskets)))
    return search(shortlist=Shortlist(items_by_consequent, min_length=found.stopped_at + 1)).rules


def _shortlisted_items(strongest: Rules, max_length: int, max_candidates: float) -> dict[int, list[int]]:
    """List the rules' items by consequent, from the first rule on, while they give at most `max_candidates` rules."""
    antecedents = strongest.antecedents
    consequent_by_entry = strongest.consequents.values[antecedents.row_ids]
    pairs = dict.fromkeys(zip(consequent_by_entry.tolist(), antecedents.values.tolist(), strict=True))
    items_by_consequent: dict[int, list[int]] = {}
    n_candidates = 0
    for consequent, item in pairs:
        n_listed = len(items_by_consequent.get(consequent, ()))
        # The new item makes a rule with each set of fewer than `max_length` listed items.
        n_added = sum(math.comb(n_listed, n_others) for n_others in range(max_length))
        if n_candidates + n_added <= max_candidates:
            n_candidates += n_added
            items_by_consequent.setdefault(consequent, []).append(item)
    return items_by_consequent
