"""Making each level of the search for rules from the one before.

This shares a level's rules among threads, has `rule_kernel` extend them, and hands the accepted ones to the strategy.
"""

import math
import threading

import numpy as np

from core.budget import Budget, split_range
from core.data.baskets import Baskets
from core.data.ragged import Ragged
from core.errors import LimitExceeded
from core.kernels import Array
from core.kernels.fisher import log_factorials
from core.mining import work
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
    extend,
    still_open,
)
from core.mining.search_strategy import RuleFilter, SearchStrategy, Shard, Shortlist
from core.mining.space import make_space
from core.mining.threads import PerThread
from core.rules.ruleset import Rules

SHORTER_RULES = "Lower max_antecedent_length, or allow fewer items or columns"
TASKS_PER_SHARD = 64
MIN_RULES_PER_TASK = 16
# The sample from which a level's work is estimated may take this share of the limit, within these numbers of rules.
SAMPLE_SHARE = 0.02
MIN_SAMPLES = 16
MAX_SAMPLES = 2000


class LevelSearch:
    """The state that the levels and the threads of one search share."""

    def __init__(
        self,
        baskets: Baskets,
        allowed_items: AllowedItems,
        strategy: SearchStrategy,
        filters: list[RuleFilter],
        budget: Budget,
        max_candidates: int | None,
        max_work: float | None,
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
        self._shortlist: Shortlist | None = None
        self.is_limited = bool(max_candidates or max_work)
        # A level with more pairs of siblings than this is too large to extend.
        self._max_pairs = min(max_candidates or math.inf, (max_work or math.inf) / work.JOIN_WORK)
        self._max_open = budget.for_interim_results().max_results
        # These three are about the level that is being made.
        self._n_open = 0
        self._n_pairs = 0.0
        self._is_too_large = False
        self._lock = threading.Lock()
        self._per_thread = PerThread(space.index)

    def consequent_ranks(self) -> Array:
        """Return the ranks of the consequents. The most common come first, since they raise a top-k floor soonest."""
        return np.flatnonzero(self.allowed_items.consequent[self.item_ids])[::-1]

    def narrow_to(self, shortlist: Shortlist, consequents: Array) -> Array:
        """Search only within the shortlist from now on. Return those of these ranks that are consequents in it."""
        self._shortlist = shortlist
        return consequents[np.isin(self.item_ids[consequents], list(shortlist.items_by_consequent))]

    def choose_counting(self, consequents: Array) -> None:
        """Have the rules of length 1 counted by bitsets, if that is less work than going through the rows."""
        if (self.baskets.weights != 1).any():  # Such baskets stand in for pairs, and a bitset has no weights.
            return
        index = self.data.vertical_index
        n_entries = len(index.ranks)
        n_visits = np.diff(index.starts)[consequents].sum()
        by_rows = work.TALLY_WORK * float(n_visits) * n_entries / max(1, len(index.weights))
        by_bitsets = len(consequents) * work.intersection_work(len(self.baskets), len(self.item_ids))
        to_make_bitsets = work.BITSET_ENTRY_WORK * len(self.baskets.items.values)
        if by_bitsets + to_make_bitsets < by_rows:
            self.prepare_bitsets(np.arange(len(self.item_ids)))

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

    def prepare_bitsets(self, ranks: Array) -> None:
        """Make bitsets for these ranks, unless there are some already. No later rule may have another item."""
        if self.data.bitsets.n_words:
            return
        is_used = np.zeros(len(self.baskets.names), bool)
        is_used[self.item_ids[ranks]] = True
        rows = self.baskets.items
        consequents_are_classes = not (self.allowed_items.antecedent & self.allowed_items.consequent).any()
        if consequents_are_classes:
            rows = _sorted_by_class(rows, self.allowed_items.consequent)
        by_item_id = make_bitsets(rows, is_used)
        by_rank = by_item_id._replace(starts=by_item_id.starts[self.item_ids])
        self.data = self.data._replace(bitsets=by_rank)

    def would_exceed(self, max_work: float, level: OpenRules, is_last: bool) -> bool:
        """Return whether extending the level is estimated to take more than `max_work`.

        Bounds spare anything from none of the counting to nearly all of it, so evenly spaced rules are tried.
        """
        n_later_siblings = level.first_child[level.links[:, -1] + 1] - np.arange(len(level.counts)) - 1
        n_pairs = float(n_later_siblings.sum())
        candidate_work = work.candidate_work(len(self.baskets))
        keep_work = work.KEEP_WORK + (work.FILTER_WORK if self.filters else 0)
        worst_case = n_pairs * (work.JOIN_WORK + candidate_work + 2 * keep_work)
        if worst_case <= max_work:
            return False

        parents = np.flatnonzero(n_later_siblings)
        n_samples = math.ceil(len(parents) * SAMPLE_SHARE * max_work / worst_case)
        n_samples = min(max(n_samples, MIN_SAMPLES), MAX_SAMPLES, len(parents))
        sample = parents[((np.arange(n_samples) + 0.5) * len(parents) / n_samples).astype(int)]
        thresholds = self.strategy.thresholds(level.ranks.shape[1])
        workspace = self._per_thread.workspace
        sample_work = 0.0
        for parent in sample.tolist():
            accepted, opened, n_candidates, _ = extend(
                self.data, level, parent, parent + 1, thresholds, is_last, self.strategy.batch_size, workspace
            )
            sample_work += n_candidates * candidate_work + (len(accepted) + len(opened)) * keep_work
        work_per_pair = work.JOIN_WORK + sample_work / n_later_siblings[sample].sum()
        return bool(n_pairs * work_per_pair > max_work)

    def next_level(self, level: OpenRules, is_last: bool, shard: Shard) -> OpenRules | None:
        """Extend the level's rules, give those that are accepted to the strategy, and return those that are open.

        Returns None if the open rules are too many to extend. The accepted ones are complete even then.

        The shards share out the last level. Each of them repeats the earlier levels, which only the first reports.
        """
        length = level.ranks.shape[1]
        min_size = 1 if length == 1 else MIN_RULES_PER_TASK
        tasks = split_range(0, len(level.counts), max_ranges=TASKS_PER_SHARD * shard.n_shards, min_size=min_size)
        if is_last:
            tasks = tasks[shard.number :: shard.n_shards]
        is_new = self._shortlist is None or length >= self._shortlist.min_length
        is_reported = is_new and (is_last or shard.number == 0)

        first_thresholds = self.strategy.thresholds(length)
        opened = self._run_tasks(level, tasks, is_last=is_last, is_reported=is_reported)
        # If the thresholds rose, which rules were opened depends on the threads' timing. The final ones settle it.
        final_thresholds = self.strategy.thresholds(length)
        if final_thresholds != first_thresholds:
            if self._is_too_large:
                opened = self._run_tasks(level, tasks, is_last=is_last, is_reported=False)
            opened = opened[still_open(self.data, level, opened, final_thresholds)]
        return None if self._is_too_large else _as_open_rules(level, opened)

    def _run_tasks(self, level: OpenRules, tasks: list[tuple[int, int]], is_last: bool, is_reported: bool) -> Array:
        """Extend these ranges of the level's rules, and return the kernel's open rules."""
        length = level.ranks.shape[1]
        self._n_open = 0
        self._n_pairs = 0.0
        self._is_too_large = False

        def run_task(task: tuple[int, int]) -> list[Array]:
            start, stop = task
            return self._extend_range(level, start, stop, is_last=is_last, is_reported=is_reported)

        batches = [np.empty((0, LINKS + length))]
        for task_batches in self.budget.map(run_task, tasks, f"searching rules of {length} conditions"):
            batches.extend(task_batches)
        return batches[0] if self._is_too_large else np.concatenate(batches)

    def _extend_range(self, level: OpenRules, start: int, stop: int, is_last: bool, is_reported: bool) -> list[Array]:
        """Extend the rules start:stop, and return the kernel's batches of open rules."""
        length = level.ranks.shape[1]
        workspace = self._per_thread.workspace
        open_batches = []
        while start < stop and (is_reported or not self._is_too_large):
            thresholds = self.strategy.thresholds(length)  # These may rise with each batch.
            data, batch_stop = self._next_batch(level, start, stop)
            opens_none = is_last or self._is_too_large
            accepted, opened, n_candidates, start = extend(
                data, level, start, batch_stop, thresholds, opens_none, self.strategy.batch_size, workspace
            )
            if is_reported:
                self._report(level, accepted, n_candidates)
            self.budget.raise_if_stopped()
            if not len(opened):
                continue
            if self.strategy.thresholds(length) != thresholds:
                opened = opened[still_open(self.data, level, opened, self.strategy.thresholds(length))]
            for rule_filter in self.filters:
                opened = opened[rule_filter.may_extend(self._as_rules(level, opened))]
            open_batches.append(opened)
            self._count_open(opened)
        return open_batches

    def _next_batch(self, level: OpenRules, start: int, stop: int) -> tuple[SearchData, int]:
        """Return what to extend the rules from `start` on with, and up to where. A shortlist is for one consequent."""
        if self._shortlist is None or level.ranks.shape[1] > 1:
            return self.data, stop
        consequent = int(self.item_ids[level.ranks[start, 0]])
        is_listed = np.zeros(len(self.baskets.names), bool)
        is_listed[self._shortlist.items_by_consequent[consequent]] = True
        allowed = self.data.allowed_in_antecedent & is_listed[self.item_ids]
        return self.data._replace(allowed_in_antecedent=allowed), start + 1

    def _report(self, level: OpenRules, accepted: Array, n_candidates: int) -> None:
        """Give a batch of the kernel's accepted rules to the strategy."""
        rules = self.accepted_rules(level, accepted) if len(accepted) else None
        with self._lock:
            self.n_candidates += n_candidates
            if rules is not None:
                self.strategy.collect(rules)
            n_accepted = sum(len(batch) for batch in self.strategy.batches)
            self.budget.check(n_accepted, "rules", SHORTER_RULES)

    def _count_open(self, opened: Array) -> None:
        """Note when the level has become too large. A search with no limit to stop at fails instead."""
        n_pairs = _count_sibling_pairs(opened) if self.is_limited else 0.0
        with self._lock:
            self._n_open += len(opened)
            self._n_pairs += n_pairs
            if self._n_open > self._max_open and not self.is_limited:
                raise LimitExceeded(
                    f"The search has more than {self._max_open:,} rules to extend (max_results). {SHORTER_RULES}."
                )
            self._is_too_large = self._n_open > self._max_open or self._n_pairs > self._max_pairs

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


def _count_sibling_pairs(opened: Array) -> float:
    """Return how many candidates a batch of the kernel's open rules could give: one for each pair of siblings."""
    parents = np.ascontiguousarray(opened[:, PARENT])  # in ascending order
    first_sibling = parents.searchsorted(parents)
    n_earlier_siblings = np.arange(len(parents)) - first_sibling
    return float(n_earlier_siblings.sum())


def _sorted_by_class(rows: Ragged, is_class: Array) -> Ragged:
    """Put each class's rows together, so that a rule's positives lie in a fraction of a bitset's words."""
    is_class_entry = is_class[rows.values]
    row_classes = np.zeros(rows.size, np.int32)
    row_classes[rows.row_ids[is_class_entry]] = rows.values[is_class_entry]
    return rows.take(np.argsort(row_classes, kind="stable"))
