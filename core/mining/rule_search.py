"""The level-wise search over rules with one consequent. It needs no minimum support.

The search starts from one rule for each consequent, with an empty antecedent. Each level adds one item to the rules
that are still open, which are those with a specialisation that could be accepted; `rule_kernel` does that step.
Significant rules, the best k, and the classifiers' rules differ only in their `SearchStrategy`.
"""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from core.budget import Budget, split_range
from core.data.baskets import Baskets
from core.data.ragged import Ragged
from core.errors import LimitExceeded
from core.kernels import Array
from core.kernels.fisher import log_factorials
from core.kernels.projection import Workspace, new_workspace
from core.mining.allowed_items import AllowedItems
from core.mining.bitsets import make_bitsets
from core.mining.rule_kernel import (
    ANTECEDENT_COUNT,
    COUNT,
    ITEM,
    LINKS,
    PARENT,
    VALUE,
    OpenRules,
    SearchData,
    Thresholds,
    extend,
)
from core.mining.space import make_space
from core.rules.ruleset import Rules

SHORTER_RULES = "Lower max_antecedent_length, or allow fewer items or columns"
MIN_CONSEQUENTS_PER_SHARD = 8  # With fewer, sharing out the consequents would load the shards unevenly.
TASKS_PER_SHARD = 64
MIN_RULES_PER_TASK = 16


class Shard(NamedTuple):
    """One of several shares of a search, which together find each rule once. `number` counts from 0."""

    number: int = 0
    n_shards: int = 1


class SearchStrategy:
    """Tells the search which rules to accept, and collects them. This one keeps them all.

    `thresholds` gives the thresholds for a length of antecedent. `baseline` gives the score of each consequent's rule
    with an empty antecedent, from the consequents' supports.
    """

    batch_size = 1 << 18  # How many rules the kernel may hold before it hands them to `collect`.

    def __init__(
        self, thresholds: Callable[[int], Thresholds], baseline: Callable[[Array], Array] = np.zeros_like
    ) -> None:
        self.thresholds = thresholds
        self.baseline = baseline
        self.batches: list[Rules] = []

    def collect(self, rules: Rules) -> None:
        """Take a batch of accepted rules, whose column `value` is their ln p or score. Calls never overlap."""
        self.batches.append(rules)


class RuleFilter(Protocol):
    """A further test of the rules that meet the strategy's thresholds. Several threads may call it at once."""

    def accept(self, rules: Rules) -> Rules:
        """Return the rules of a batch that pass, with any columns that the test adds. The batch may be empty."""

    def may_extend(self, rules: Rules) -> Array:
        """Return a mask of the rules that could have a specialisation which passes."""


@dataclass(frozen=True)
class SearchResult:
    """The rules that a search accepted, in the order that its strategy left them."""

    rules: Rules
    n_candidates: int
    stopped_at: int | None = None  # The longest antecedents searched, if max_candidates ruled out longer ones.


def search_rules(
    baskets: Baskets,
    allowed_items: AllowedItems,
    strategy: SearchStrategy,
    max_length: int,
    budget: Budget,
    *,
    shard: Shard = Shard(),  # noqa: B008 (it is immutable)
    max_candidates: int | None = None,
    filters: Sequence[RuleFilter | None] = (),
) -> SearchResult:
    """Return the rules that the strategy and the filters accept, with at most `max_length` items in the antecedent.

    The search stops before a level that could have more than `max_candidates` candidates.
    """
    search = _Search(baskets.expanded(), allowed_items, strategy, list(filter(None, filters)), budget)
    consequents = search.consequent_ranks()
    # Shards share out the consequents if there are enough. If not, they share out the last level: see `next_level`.
    if len(consequents) >= MIN_CONSEQUENTS_PER_SHARD * shard.n_shards:
        consequents = consequents[shard.number :: shard.n_shards]
        shard = Shard()
    level = search.first_level(consequents)
    # An empty batch gives the result its columns even if no rule is accepted.
    strategy.collect(search.accepted_rules(level, np.empty((0, LINKS))))

    stopped_at = None
    for length in range(1, max_length + 1):
        if max_candidates and _count_sibling_pairs(level) > max_candidates:
            stopped_at = length - 1
            break
        if length == 2:
            search.prepare_bitsets(level)
        level = search.next_level(level, is_last=length == max_length, shard=shard)
        if not len(level.counts):
            break
    return SearchResult(Rules.concat(strategy.batches), search.n_candidates, stopped_at)


class _Search:
    """The state that the levels and the threads of one search share."""

    def __init__(
        self,
        baskets: Baskets,
        allowed_items: AllowedItems,
        strategy: SearchStrategy,
        filters: list[RuleFilter],
        budget: Budget,
    ) -> None:
        self.filters = filters
        self.baskets = baskets
        self.allowed_items = allowed_items
        self.strategy = strategy
        self.budget = budget
        space = make_space(
            baskets, strategy.thresholds(1).min_count, allowed=allowed_items.antecedent | allowed_items.consequent
        )
        self.item_ids = space.item_ids  # By rank.
        self.item_counts = space.index.counts  # By rank.
        self.data = SearchData(
            vertical_index=space.index,
            bitsets=make_bitsets(Ragged.from_lists([]), np.zeros(0, bool)),  # Empty until `prepare_bitsets`.
            allowed_in_antecedent=allowed_items.antecedent[self.item_ids],
            log_factorials=log_factorials(len(baskets)),
            stop_flag=budget.stop_flag,
        )
        self.n_candidates = 0
        self._n_open = 0  # In the level that is being made.
        self._lock = threading.Lock()
        self._per_thread = threading.local()

    def consequent_ranks(self) -> Array:
        """Return the ranks of the consequents. The most common come first, since they raise a top-k floor soonest."""
        return np.flatnonzero(self.allowed_items.consequent[self.item_ids])[::-1]

    def first_level(self, consequents: Array) -> OpenRules:
        """Return a rule with an empty antecedent for each of these ranks."""
        n_rows = len(self.baskets)
        counts = self.item_counts[consequents]
        ranks = consequents.astype(np.int32)
        return OpenRules(
            ranks=ranks.reshape(-1, 1),
            counts=counts,
            antecedent_counts=np.full(len(ranks), n_rows, np.int32),
            best_scores=self.strategy.baseline(counts / max(1, n_rows)),
            links=np.empty((len(ranks), 0), np.int32),
            last_items=ranks,
            first_child=np.zeros(1, np.int32),
        )

    def prepare_bitsets(self, level: OpenRules) -> None:
        """Make bitsets for the items of the open rules of length 1. No longer rule can have another item."""
        is_used = np.zeros(len(self.baskets.names), bool)
        is_used[self.item_ids[level.ranks.ravel()]] = True
        rows = self.baskets.items
        consequents_are_classes = not (self.allowed_items.antecedent & self.allowed_items.consequent).any()
        if consequents_are_classes:
            rows = _sorted_by_class(rows, self.allowed_items.consequent)
        by_item_id = make_bitsets(rows, is_used)
        by_rank = by_item_id._replace(starts=by_item_id.starts[self.item_ids])
        self.data = self.data._replace(bitsets=by_rank)

    def next_level(self, level: OpenRules, is_last: bool, shard: Shard) -> OpenRules:
        """Extend the level's rules, give those that are accepted to the strategy, and return those that are open.

        The shards share out the last level. Each of them repeats the earlier levels, which only the first reports.
        """
        length = level.ranks.shape[1]
        min_size = 1 if length == 1 else MIN_RULES_PER_TASK
        tasks = split_range(0, len(level.counts), max_ranges=TASKS_PER_SHARD * shard.n_shards, min_size=min_size)
        if is_last:
            tasks = tasks[shard.number :: shard.n_shards]
        is_reported = is_last or shard.number == 0
        self._n_open = 0

        def run_task(task: tuple[int, int]) -> list[Array]:
            start, stop = task
            return self._extend_range(level, start, stop, is_last=is_last, is_reported=is_reported)

        batches = [np.empty((0, LINKS + length))]
        for task_batches in self.budget.map(run_task, tasks, f"searching rules of {length} conditions"):
            batches.extend(task_batches)
        return _as_open_rules(level, np.concatenate(batches))

    def _extend_range(self, level: OpenRules, start: int, stop: int, is_last: bool, is_reported: bool) -> list[Array]:
        """Extend the rules start:stop, and return the kernel's batches of open rules."""
        length = level.ranks.shape[1]
        open_batches = []
        while start < stop:
            thresholds = self.strategy.thresholds(length)  # These may rise with each batch.
            accepted, opened, n_candidates, start = extend(
                self.data, level, start, stop, thresholds, is_last, self.strategy.batch_size, self._workspace()
            )
            for rule_filter in self.filters:
                opened = opened[rule_filter.may_extend(self._as_rules(level, opened))]
            open_batches.append(opened)
            rules = self.accepted_rules(level, accepted) if is_reported and len(accepted) else None
            with self._lock:
                self._n_open += len(opened)
                if is_reported:
                    self.n_candidates += n_candidates
                if rules is not None:
                    self.strategy.collect(rules)
                self._check_limits()
        return open_batches

    def _workspace(self) -> Workspace:
        """Return the calling thread's workspace."""
        if not hasattr(self._per_thread, "workspace"):
            self._per_thread.workspace = new_workspace(self.data.vertical_index)
        return self._per_thread.workspace

    def _check_limits(self) -> None:
        n_accepted = sum(len(batch) for batch in self.strategy.batches)
        self.budget.check(n_accepted, "rules", SHORTER_RULES)
        max_open = self.budget.for_interim_results().max_results
        if self._n_open > max_open:
            raise LimitExceeded(
                f"The search has more than {max_open:,} rules to extend (max_results). {SHORTER_RULES}."
            )

    def accepted_rules(self, level: OpenRules, accepted: Array) -> Rules:
        """Return those of the kernel's accepted rules that the filters accept too."""
        rules = self._as_rules(level, accepted)
        for rule_filter in self.filters:
            rules = rule_filter.accept(rules)
        return rules

    def _as_rules(self, level: OpenRules, accepted: Array) -> Rules:
        """Turn the rules that `extend` made from this level into `Rules` over item ids."""
        parent_ranks = level.ranks[accepted[:, PARENT].astype(np.int64)]
        consequent_ranks = parent_ranks[:, 0]
        antecedent_ranks = np.column_stack([parent_ranks[:, 1:], accepted[:, ITEM].astype(np.int32)])
        antecedents = self.item_ids[antecedent_ranks]
        antecedents.sort(axis=1)
        consequents = self.item_ids[consequent_ranks].reshape(-1, 1)
        columns = {
            "count": accepted[:, COUNT].astype(np.int32),
            "antecedent_count": accepted[:, ANTECEDENT_COUNT].astype(np.int32),
            "consequent_count": self.item_counts[consequent_ranks],
            "value": accepted[:, VALUE].copy(),
        }
        return Rules(Ragged.from_matrix(antecedents), Ragged.from_matrix(consequents), columns)


def _as_open_rules(previous: OpenRules, opened: Array) -> OpenRules:
    """Turn the open rules that `extend` made from the previous level into the next level."""
    parents = opened[:, PARENT].astype(np.int32)
    last_items = opened[:, ITEM].astype(np.int32)
    first_child = np.searchsorted(parents, np.arange(len(previous.counts) + 1))
    return OpenRules(
        ranks=np.column_stack([previous.ranks[parents], last_items]),
        counts=opened[:, COUNT].astype(np.int32),
        antecedent_counts=opened[:, ANTECEDENT_COUNT].astype(np.int32),
        best_scores=opened[:, VALUE].copy(),
        links=opened[:, LINKS:].astype(np.int32),
        last_items=last_items,
        first_child=first_child.astype(np.int32),
    )


def _count_sibling_pairs(level: OpenRules) -> float:
    """Return how many candidates the next level could have: one for each pair of siblings."""
    n_siblings = np.diff(level.first_child).astype(float)
    return (n_siblings * (n_siblings - 1) / 2).sum()


def _sorted_by_class(rows: Ragged, is_class: Array) -> Ragged:
    """Put each class's rows together, so that a rule's positives lie in a fraction of a bitset's words."""
    is_class_entry = is_class[rows.values]
    row_classes = np.zeros(rows.size, np.int32)
    row_classes[rows.row_ids[is_class_entry]] = rows.values[is_class_entry]
    return rows.take(np.argsort(row_classes, kind="stable"))
