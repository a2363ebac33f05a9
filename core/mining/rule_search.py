"""The search over rules with one consequent, a length at a time. It needs no minimum support.

Significant rules, the best k, and the classifiers' rules differ only in their `SearchStrategy`.
"""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from core.budget import DEFAULT_MAX_RESULTS, Budget, split_range
from core.data.baskets import Baskets
from core.data.ragged import Ragged
from core.errors import LimitExceeded
from core.kernels import Array
from core.kernels.fisher import log_factorials
from core.kernels.projection import new_workspace
from core.mining.association import AllowedItems
from core.mining.bitsets import Bitsets, make_bitsets
from core.mining.rule_kernel import COUNT, COVER, ITEM, LINKS, PARENT, VALUE, Data, Nodes, Thresholds, extend
from core.mining.space import make_space
from core.rules.ruleset import Rules

SHORTER_RULES = "Lower max_antecedent_length, or allow fewer items or columns"


class Shard(NamedTuple):
    """One of several parts of a search, which together find each rule once."""

    number: int = 0
    of: int = 1


class SearchStrategy:
    """Keeps every rule that meets a fixed goal. `Rules` come with the kernel's value as the column `value`."""

    batch = 1 << 18  # rules that the kernel may hold before it hands them over

    def __init__(
        self, thresholds: Callable[[int], Thresholds], baseline: Callable[[Array], Array] = np.zeros_like
    ) -> None:
        self.thresholds = thresholds  # for a length of antecedent
        self.baseline = baseline  # the score of the empty antecedent, from each consequent's support
        self.parts: list[Rules] = []

    def take(self, rules: Rules) -> None:
        self.parts.append(rules)


@dataclass(frozen=True)
class SearchResult:
    rules: Rules  # in no order
    n_candidates: int
    stopped_at: int | None = None  # the longest antecedents searched, if max_candidates ruled out longer ones


def search_rules(
    baskets: Baskets,
    sides: AllowedItems,
    strategy: SearchStrategy,
    max_length: int,
    budget: Budget,
    *,
    shard: Shard = Shard(),  # noqa: B008 (it is immutable)
    max_candidates: int | None = None,
) -> SearchResult:
    baskets = baskets.expanded()
    space = make_space(baskets, strategy.thresholds(1).min_count, allowed=sides.antecedent | sides.consequent)
    ids, counts = space.item_ids, space.index.counts
    roots = np.flatnonzero(sides.consequent[ids])[::-1]  # common consequents first: they raise a floor soonest
    # Few consequents cannot be shared out evenly. Then each shard repeats the short rules, and they share the longest.
    if len(roots) >= 8 * shard.of:
        roots, shard = roots[shard.number :: shard.of], Shard()
    ranks, none = roots.astype(np.int32).reshape(-1, 1), np.empty((len(roots), 0), np.int32)
    covers, best = np.full(len(roots), len(baskets), np.int32), strategy.baseline(counts[roots] / max(1, len(baskets)))
    nodes = Nodes(ranks, counts[roots], covers, best, none, ranks[:, 0].copy(), np.zeros(1, np.int32))
    no_bits = make_bitsets(Ragged.from_lists([]), np.zeros(0, bool))
    step = _Step(Data(space.index, no_bits, sides.antecedent[ids], log_factorials(len(baskets))), ids, strategy, budget)
    stopped_at = None
    strategy.take(step.rules(nodes, np.empty((0, LINKS))))
    for length in range(1, max_length + 1):
        if length == 2:
            step.data = step.data._replace(bitsets=_bitsets_for(baskets, sides, ids, nodes))
        n_siblings = np.diff(nodes.siblings).astype(float)
        if max_candidates and (n_siblings * (n_siblings - 1) / 2).sum() > max_candidates:
            stopped_at = length - 1
            break
        nodes = step.run(nodes, length == max_length, shard)
        if not len(nodes.counts):
            break
    return SearchResult(Rules.concat(strategy.parts), step.n_candidates, stopped_at)


def _bitsets_for(baskets: Baskets, sides: AllowedItems, ids: Array, nodes: Nodes) -> Bitsets:
    wanted = np.zeros(len(baskets.names), bool)
    wanted[ids[nodes.ranks.ravel()]] = True
    rows = baskets.items
    if not (sides.antecedent & sides.consequent).any():
        # With each class's rows together, its hits are counted in a fraction of the words.
        classes = np.zeros(rows.size, np.int32)
        is_class = sides.consequent[rows.values]
        classes[rows.row_ids[is_class]] = rows.values[is_class]
        rows = rows.take(np.argsort(classes, kind="stable"))
    bitsets = make_bitsets(rows, wanted)
    return bitsets._replace(starts=bitsets.starts[ids])


class _Step:
    def __init__(self, data: Data, ids: Array, strategy: SearchStrategy, budget: Budget) -> None:
        self.data, self.ids, self.strategy, self.budget = data, ids, strategy, budget
        self.n_candidates = 0
        self._lock, self._local = threading.Lock(), threading.local()

    def run(self, nodes: Nodes, is_last: bool, shard: Shard) -> Nodes:
        length, n_open = nodes.ranks.shape[1], [0]
        tasks = split_range(0, len(nodes.counts), max_ranges=64 * shard.of, min_size=1 if length == 1 else 16)
        is_mine = is_last or shard.number == 0

        def work(task: tuple[int, int]) -> list[Array]:
            if not hasattr(self._local, "workspace"):
                self._local.workspace = new_workspace(self.data.holdings)
            (node, stop), opened = task, []
            while node < stop:
                thresholds, batch = self.strategy.thresholds(length), self.strategy.batch
                wanted, rows, n_counted, node = extend(
                    self.data, nodes, node, stop, thresholds, is_last, batch, self._local.workspace
                )
                opened.append(rows)
                rules = self.rules(nodes, wanted) if is_mine and len(wanted) else None
                with self._lock:
                    self.n_candidates += n_counted * is_mine
                    n_open[0] += len(rows)
                    if rules:
                        self.strategy.take(rules)
                    self._check(n_open[0])
            return opened

        done = self.budget.map(
            work, tasks[shard.number :: shard.of] if is_last else tasks, f"searching rules of {length} conditions"
        )
        rows = np.concatenate([np.empty((0, LINKS + length)), *(rows for opened in done for rows in opened)])
        parents, items, counts, covers = (rows[:, column].astype(np.int32) for column in (PARENT, ITEM, COUNT, COVER))
        siblings = np.searchsorted(parents, np.arange(len(nodes.counts) + 1)).astype(np.int32)
        ranks, links = np.column_stack([nodes.ranks[parents], items]), rows[:, LINKS:].astype(np.int32)
        return Nodes(ranks, counts, covers, rows[:, VALUE].copy(), links, items, siblings)

    def _check(self, n_open: int) -> None:
        self.budget.check(sum(map(len, self.strategy.parts)), "rules", SHORTER_RULES)
        if n_open > (most := max(self.budget.max_results, DEFAULT_MAX_RESULTS)):
            raise LimitExceeded(f"The search has more than {most:,} rules to extend (max_results). {SHORTER_RULES}.")

    def rules(self, nodes: Nodes, rows: Array) -> Rules:
        ranks = nodes.ranks[rows[:, PARENT].astype(np.int64)]
        antecedents = self.ids[np.column_stack([ranks[:, 1:], rows[:, ITEM].astype(np.int32)])]
        antecedents.sort(axis=1)
        columns = {
            "count": rows[:, COUNT].astype(np.int32),
            "antecedent_count": rows[:, COVER].astype(np.int32),
            "consequent_count": self.data.holdings.counts[ranks[:, 0]],
            "value": rows[:, VALUE].copy(),
        }
        return Rules(Ragged.from_matrix(antecedents), Ragged.from_matrix(self.ids[ranks[:, :1]]), columns)
