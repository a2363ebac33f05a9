"""Association rules: every split of a frequent itemset that is confident enough."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from core.budget import Budget, split_range
from core.data.baskets import Baskets
from core.kernels import Array, kernel
from core.kernels.buffers import doubled
from core.kernels.trie import find_child
from core.mining.itemsets import Engine, search_levels
from core.mining.lattice import Lattice, add_unanchored, build_lattice
from core.mining.levelwise import LevelReport
from core.mining.ordering import stable_order
from core.mining.space import make_space
from core.rules.measures import Counts
from core.rules.ruleset import Rules

FEWER_RULES = "Raise min_support, min_count or min_confidence, set max_length or drop_redundant"
ANTECEDENT, CONSEQUENT, COUNT, REDUNDANT = range(4)


class AllowedItems(NamedTuple):
    """Masks of the items that may stand on each side of a rule."""

    antecedent: Array
    consequent: Array


class Criteria(NamedTuple):
    min_confidence: float
    min_lift: float
    max_consequent_length: int
    drop_redundant: bool


@dataclass(frozen=True)
class Splits:
    """Rules as pairs of the lattice's itemsets, in the order that they were made: by itemset."""

    lattice: Lattice
    rows: Array  # int32: ANTECEDENT, CONSEQUENT, COUNT, REDUNDANT
    n_candidates: int

    def rules(self, positions: Array) -> Rules:
        antecedents, consequents, counts, redundant = self.rows.take(positions, axis=0).T
        columns = {
            "count": counts.copy(),
            "antecedent_count": self.lattice.counts[antecedents],
            "consequent_count": self.lattice.counts[consequents],
            "redundant": redundant > 0,
        }
        return Rules(self.lattice.itemsets.take(antecedents), self.lattice.itemsets.take(consequents), columns)

    def counts(self) -> Counts:
        counts = self.lattice.counts.astype(np.int64)
        a, x, y = (
            self.rows[:, COUNT].astype(np.int64),
            counts[self.rows[:, ANTECEDENT]],
            counts[self.rows[:, CONSEQUENT]],
        )
        return Counts(a, x, y, int(counts[0]))

    def order_by_lift(self) -> Array:
        """By lift and then count, descending; then the shorter rule, then the lattice's order.

        Rules of one length and antecedent were made in the order of their consequents, so those need no key.
        """
        return stable_order((_sort_key(self.lattice, self.rows, number) for number in range(3)), len(self.rows))


def frequent_lattice(
    baskets: Baskets,
    sides: AllowedItems,
    min_count: int,
    max_length: int | None,
    max_consequent_length: int,
    engine: Engine,
    budget: Budget,
) -> tuple[Lattice, list[LevelReport] | None]:
    """The frequent itemsets that can be split into a rule with these sides, and their subsets."""
    most = int(sides.antecedent.sum()) + max_consequent_length
    space = make_space(
        baskets,
        min_count,
        min(max_length or most, most),
        allowed=sides.antecedent | sides.consequent,
        anchors=sides.consequent,
        solitary=~sides.antecedent if max_consequent_length == 1 else None,
    )
    levels, reports = search_levels(space, len(baskets.names), engine, "all", budget)
    if space.anchored:
        add_unanchored(levels, sides.consequent, baskets, budget)
    return build_lattice(levels, len(baskets), budget), reports


def split_itemsets(lattice: Lattice, sides: AllowedItems, criteria: Criteria, budget: Budget) -> Splits:
    found: list[int] = []

    def split(nodes: tuple[int, int]) -> tuple[Array, int]:
        rows, n_candidates = _split(lattice, *nodes, sides, criteria, budget.max_results - sum(found))
        found.append(len(rows))
        budget.check(sum(found), "rules", FEWER_RULES)
        return rows, n_candidates

    parts = budget.map(split, split_range(0, len(lattice.counts), min_size=4096), "making rules")
    return Splits(lattice, np.concatenate([rows for rows, _ in parts]), sum(n for _, n in parts))


@kernel
def _split(
    lattice: Lattice, start: int, stop: int, sides: AllowedItems, criteria: Criteria, room: int
) -> tuple[Array, int]:
    """Move items to the consequent, in ascending order, for as long as the confidence holds: it can only fall."""
    offsets, items, counts, links, last_items, first_child = lattice
    may_stay, may_move = sides
    out = np.empty((4 * (stop - start), 4), np.int32)
    longest = offsets[stop] - offsets[stop - 1] + 1
    # For each size of consequent: the two sides, the position of the next item to move, and that of the last.
    frames = np.empty((longest, 4), np.int64)
    moved = np.zeros(longest, np.bool_)
    n_out = n_candidates = 0
    for node in range(start, stop):
        first, length, count = offsets[node], offsets[node + 1] - offsets[node], np.int64(counts[node])
        last_to_go = -1
        for position in range(length):
            if not may_stay[items[first + position]]:
                last_to_go = position
        frames[0, 0], frames[0, 1], frames[0, 2] = node, 0, 0
        size = 0 if length > 1 else -1
        while size >= 0:
            position = frames[size, 2]
            if position == length:
                size -= 1
                if size >= 0:
                    moved[frames[size, 3]] = False
                continue
            item = items[first + position]
            frames[size, 2] = position + 1 if may_stay[item] else length
            is_rule = position >= last_to_go
            can_grow = size + 1 < min(criteria.max_consequent_length, length - 1)
            if not may_move[item] or not (is_rule or can_grow):
                continue
            antecedent = links[offsets[frames[size, 0]] + position - size]
            n_candidates += is_rule
            if count / counts[antecedent] < criteria.min_confidence:
                continue
            consequent = find_child(frames[size, 1], item, first_child, last_items)
            moved[position] = True
            if is_rule and count * counts[0] / (np.int64(counts[antecedent]) * counts[consequent]) >= criteria.min_lift:
                redundant = _has_better_subset(offsets, links, counts, node, antecedent, moved)
                if not (redundant and criteria.drop_redundant):
                    if n_out == len(out):
                        if n_out > room:
                            return out, n_candidates
                        out = doubled(out)
                    out[n_out, ANTECEDENT], out[n_out, CONSEQUENT] = antecedent, consequent
                    out[n_out, COUNT], out[n_out, REDUNDANT] = count, redundant
                    n_out += 1
            moved[position] = can_grow
            if can_grow:
                frames[size, 3] = position
                size += 1
                frames[size, 0], frames[size, 1], frames[size, 2] = antecedent, consequent, position + 1
    return out[:n_out], n_candidates


@kernel
def _has_better_subset(offsets: Array, links: Array, counts: Array, node: int, antecedent: int, moved: Array) -> bool:
    """Whether some shorter antecedent, not the empty one, gives the same consequent as confidently."""
    length, whole_length = offsets[antecedent + 1] - offsets[antecedent], offsets[node + 1] - offsets[node]
    if length == 1:
        return False
    count, antecedent_count = np.int64(counts[node]), np.int64(counts[antecedent])
    # One item less settles nearly all rules, and needs no stack.
    inner = offsets[antecedent]
    for position in range(whole_length):
        if not moved[position]:
            if counts[links[offsets[node] + position]] * antecedent_count >= count * counts[links[inner]]:
                return True
            inner += 1
    if length == 2:
        return False
    # Items are dropped from the last to the first, which keeps the positions of those that are left.
    frames = np.empty((length, 4), np.int64)
    frames[0, 0], frames[0, 1], frames[0, 2], frames[0, 3] = node, antecedent, whole_length, length
    depth = 0
    while depth >= 0:
        if frames[depth, 3] == 0:
            depth -= 1
            continue
        position, inner = frames[depth, 2] - 1, frames[depth, 3] - 1
        while moved[position]:
            position -= 1
        frames[depth, 2], frames[depth, 3] = position, inner
        whole, shorter = links[offsets[frames[depth, 0]] + position], links[offsets[frames[depth, 1]] + inner]
        if counts[whole] * antecedent_count >= count * counts[shorter]:
            return True
        if depth + 2 < length:
            depth += 1
            frames[depth, 0], frames[depth, 1], frames[depth, 2], frames[depth, 3] = whole, shorter, position, inner
    return False


@kernel
def _sort_key(lattice: Lattice, rows: Array, significance: int) -> Array:
    """From the least significant: the length and antecedent, the count, the lift."""
    counts, offsets, key = lattice.counts, lattice.offsets, np.empty(len(rows), np.int64)
    lifts = key.view(np.float64)  # positive floats are in the order of their bits
    for i in range(len(rows)):
        antecedent, consequent, count = np.int64(rows[i, ANTECEDENT]), rows[i, CONSEQUENT], np.int64(rows[i, COUNT])
        if significance == 0:
            length = offsets[antecedent + 1] - offsets[antecedent] + offsets[consequent + 1] - offsets[consequent]
            key[i] = length * len(counts) + antecedent
        elif significance == 1:
            key[i] = counts[0] - count
        else:
            lifts[i] = count * counts[0] / (np.int64(counts[antecedent]) * counts[consequent])
            key[i] = ~key[i] & (2**63 - 1)
    return key
