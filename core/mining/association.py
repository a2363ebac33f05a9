"""Association rules: every split of a frequent itemset into an antecedent and a consequent that is confident enough.

This is the rule generation of Apriori (Agrawal and Srikant, 1994). It starts with a whole itemset as the antecedent,
and moves items to the consequent one at a time. Each move can only lower the confidence, so a split that is under
the minimum is not taken further. Both sides of a rule are nodes of the lattice, which holds their counts.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from core.budget import Budget, split_range
from core.data.partitioned_baskets import AnyBaskets
from core.data.ragged import Ragged
from core.kernels import Array, int64, kernel
from core.kernels.buffers import doubled
from core.kernels.trie import find_child
from core.mining.allowed_items import AllowedItems
from core.mining.itemsets import Engine
from core.mining.lattice import EMPTY_ITEMSET, Lattice, add_unanchored, build_lattice
from core.mining.levelwise import LevelReport
from core.mining.ordering import stable_order
from core.mining.partitioned_itemsets import find_levels, space_of
from core.mining.related_items import RelatedItems
from core.mining.threads import ResultCounter
from core.rules.measures import Counts
from core.rules.ruleset import Rules

FEWER_RULES = "Raise min_support, min_count or min_confidence, set max_length or drop_redundant"
MIN_ITEMSETS_PER_TASK = 4096
EXPECTED_RULES_PER_ITEMSET = 4  # This only sets the first size of a buffer that grows.
INT64_MAX = 2**63 - 1

N_COLUMNS = 4  # Of each of the three arrays below.
# The columns of a rule: the nodes of its two sides, its count, and 1 if it is redundant.
ANTECEDENT, CONSEQUENT, COUNT, REDUNDANT = range(N_COLUMNS)
# A frame of `_split` has the same two sides, then the positions in the itemset of the next item to move and the last.
NEXT_POSITION, MOVED_POSITION = range(2, N_COLUMNS)
# A frame of `_has_better_distant_subset` has the nodes of a generalisation's antecedent and of its whole itemset, then
# the position in each of those of the item that was dropped last.
SUB_ANTECEDENT, SUB_ITEMSET, ANTECEDENT_POSITION, ITEMSET_POSITION = range(N_COLUMNS)


class RuleThresholds(NamedTuple):
    """What a split of a frequent itemset must meet to be kept as a rule."""

    min_confidence: float
    min_lift: float
    max_consequent_length: int
    drop_redundant: bool


@dataclass(frozen=True)
class LatticeRules:
    """Rules as pairs of the lattice's nodes, in the order of the itemsets that they were split from."""

    lattice: Lattice
    rows: Array  # int32 (n_rules, 4): ANTECEDENT, CONSEQUENT, COUNT, REDUNDANT
    n_candidates: int

    def rules(self, positions: Array) -> Rules:
        """Return the rules at these positions, with their items and counts."""
        rows = self.rows.take(positions, axis=0)
        antecedents = rows[:, ANTECEDENT]
        consequents = rows[:, CONSEQUENT]
        columns = {
            "count": rows[:, COUNT].copy(),
            "antecedent_count": self.lattice.counts[antecedents],
            "consequent_count": self.lattice.counts[consequents],
            "redundant": rows[:, REDUNDANT] > 0,
        }
        itemsets = self.lattice.itemsets
        return Rules(itemsets.take(antecedents), itemsets.take(consequents), columns)

    def itemsets(self) -> tuple[Ragged, Array]:
        """Return the itemsets that the rules were split from, and the position of each rule's among them."""
        nodes = _union_nodes(self.lattice, self.rows)
        is_first = np.diff(nodes, prepend=-1) > 0
        return self.lattice.itemsets.take(nodes[is_first]), is_first.cumsum() - 1

    def counts(self) -> Counts:
        """Return the counts of all the rules, without listing their items."""
        itemset_counts = self.lattice.counts.astype(np.int64)
        return Counts(
            both=self.rows[:, COUNT].astype(np.int64),
            antecedent=itemset_counts[self.rows[:, ANTECEDENT]],
            consequent=itemset_counts[self.rows[:, CONSEQUENT]],
            total=int(itemset_counts[EMPTY_ITEMSET]),
        )

    def order_by_lift(self) -> Array:
        """Return the rules' positions by falling lift, then falling count, then length, then the lattice's order.

        Rules of one length and antecedent were made in the order of their consequents, so those need no key.
        """
        least_significant_first = (_length_and_antecedent_key, _falling_count_key, _falling_lift_key)
        keys = (make_key(self.lattice, self.rows) for make_key in least_significant_first)
        return stable_order(keys, len(self.rows))


def frequent_lattice(
    baskets: AnyBaskets,
    allowed_items: AllowedItems,
    min_count: int,
    max_length: int | None,
    max_consequent_length: int,
    engine: Engine,
    budget: Budget,
    related: RelatedItems | None = None,
) -> tuple[Lattice, list[LevelReport] | None]:
    """Return the frequent itemsets that can be split into a rule with these sides, together with their subsets.

    The second value is the engine's report on each level, if it works by levels.
    """
    longest_rule = int(allowed_items.antecedent.sum()) + max_consequent_length
    space = space_of(
        baskets,
        min_count,
        max_length=min(max_length or longest_rule, longest_rule),
        allowed=allowed_items.antecedent | allowed_items.consequent,
        anchors=allowed_items.consequent,
        # With one item in the consequent, a rule has at most one item that is barred from the antecedent.
        solitary=~allowed_items.antecedent if max_consequent_length == 1 else None,
    )
    levels, reports = find_levels(baskets, space, engine, "all", budget)
    if related:
        levels = related.without_related(levels)
    if space.anchored:
        add_unanchored(levels, allowed_items.consequent, baskets, budget)
    return build_lattice(levels, len(baskets), budget), reports


def generate_rules(
    lattice: Lattice, allowed_items: AllowedItems, thresholds: RuleThresholds, budget: Budget
) -> LatticeRules:
    """Return every rule that meets the thresholds and is a split of one of the lattice's itemsets."""
    counter = ResultCounter(budget, "rules", FEWER_RULES)

    def split(nodes: tuple[int, int]) -> tuple[Array, int]:
        start, stop = nodes
        rows, n_candidates = _split(lattice, start, stop, allowed_items, thresholds, counter.n_allowed)
        counter.add(len(rows))
        return rows, n_candidates

    tasks = split_range(0, len(lattice.counts), min_size=MIN_ITEMSETS_PER_TASK)
    results = budget.map(split, tasks, "making rules")
    return LatticeRules(
        lattice,
        rows=np.concatenate([rows for rows, _ in results]),
        n_candidates=sum(n_candidates for _, n_candidates in results),
    )


@kernel
def _union_nodes(lattice: Lattice, rules: Array) -> Array:
    """Return the node of both sides together (int32, n_rules), for `rules` in the layout of `LatticeRules.rows`."""
    offsets, items, _, _, last_items, first_child = lattice
    nodes = np.empty(len(rules), np.int32)
    for row in range(len(rules)):
        left = offsets[rules[row, ANTECEDENT]]
        left_end = offsets[rules[row, ANTECEDENT] + 1]
        right = offsets[rules[row, CONSEQUENT]]
        right_end = offsets[rules[row, CONSEQUENT] + 1]
        node = int64(EMPTY_ITEMSET)
        while left < left_end or right < right_end:
            takes_left = right == right_end or (left < left_end and items[left] < items[right])
            node = find_child(node, items[left if takes_left else right], first_child, last_items)
            left += takes_left
            right += not takes_left
        nodes[row] = node
    return nodes


@kernel
def _split(
    lattice: Lattice, start: int, stop: int, allowed_items: AllowedItems, thresholds: RuleThresholds, max_rules: int
) -> tuple[Array, int]:
    """Return the rules (int32, (n_rules, 4)) of the nodes start:stop, and the number of candidates tested.

    Each itemset's consequents are searched depth first, with items moved in ascending order. It may return early once
    it holds more than `max_rules` rules.
    """
    offsets, items, counts, links, last_items, first_child = lattice
    allowed_in_antecedent, allowed_in_consequent = allowed_items
    n_rows = int64(counts[EMPTY_ITEMSET])
    rules = np.empty((EXPECTED_RULES_PER_ITEMSET * (stop - start), N_COLUMNS), np.int32)
    max_length = offsets[stop] - offsets[stop - 1]  # The last itemset is the longest.
    frames = np.empty((max_length + 1, N_COLUMNS), np.int64)  # The frame at depth d has d items in its consequent.
    in_consequent = np.zeros(max_length + 1, np.bool_)  # By position in the itemset.
    n_rules = 0
    n_candidates = 0
    for node in range(start, stop):
        first_entry = offsets[node]
        length = offsets[node + 1] - first_entry
        if length < 2:
            continue
        count = int64(counts[node])
        max_consequent_length = min(thresholds.max_consequent_length, length - 1)
        last_barred = _last_barred_position(items, first_entry, length, allowed_in_antecedent)
        frames[0, ANTECEDENT] = node
        frames[0, CONSEQUENT] = EMPTY_ITEMSET
        frames[0, NEXT_POSITION] = 0
        depth = 0
        while depth >= 0:
            position = frames[depth, NEXT_POSITION]
            if position == length:  # Backtrack.
                depth -= 1
                if depth >= 0:
                    in_consequent[frames[depth, MOVED_POSITION]] = False
                continue

            # An item that is passed over stays in the antecedent, so one that is barred from it ends the frame.
            item = items[first_entry + position]
            frames[depth, NEXT_POSITION] = position + 1 if allowed_in_antecedent[item] else length
            is_candidate = position >= last_barred
            can_grow = depth + 1 < max_consequent_length
            if not allowed_in_consequent[item] or not (is_candidate or can_grow):
                continue

            # Move the item. The `depth` items that were moved before it have shifted its position in the antecedent.
            antecedent = links[offsets[frames[depth, ANTECEDENT]] + position - depth]
            n_candidates += is_candidate
            if count / counts[antecedent] < thresholds.min_confidence:
                continue
            consequent = find_child(frames[depth, CONSEQUENT], item, first_child, last_items)
            in_consequent[position] = True

            if is_candidate and _lift(count, counts[antecedent], counts[consequent], n_rows) >= thresholds.min_lift:
                is_redundant = _has_better_immediate_subset(offsets, links, counts, node, antecedent, in_consequent)
                if not is_redundant and length - (depth + 1) > 2:  # Only then has the antecedent other subsets.
                    is_redundant = _has_better_distant_subset(offsets, links, counts, node, antecedent, in_consequent)
                if not (is_redundant and thresholds.drop_redundant):
                    if n_rules == len(rules):
                        if n_rules > max_rules:
                            return rules, n_candidates
                        rules = doubled(rules)
                    rules[n_rules, ANTECEDENT] = antecedent
                    rules[n_rules, CONSEQUENT] = consequent
                    rules[n_rules, COUNT] = count
                    rules[n_rules, REDUNDANT] = is_redundant
                    n_rules += 1

            if can_grow:
                frames[depth, MOVED_POSITION] = position
                depth += 1
                frames[depth, ANTECEDENT] = antecedent
                frames[depth, CONSEQUENT] = consequent
                frames[depth, NEXT_POSITION] = position + 1
            else:
                in_consequent[position] = False
    return rules[:n_rules], n_candidates


@kernel
def _last_barred_position(items: Array, first_entry: int, length: int, allowed_in_antecedent: Array) -> int:
    """Return the position of an itemset's last item that is barred from antecedents, or -1 if it has none.

    `items` is the lattice's, and `allowed_in_antecedent` is bool (n_items,).
    """
    last_barred = -1
    for position in range(length):
        if not allowed_in_antecedent[items[first_entry + position]]:
            last_barred = position
    return last_barred


@kernel
def _lift(count: int, antecedent_count: int, consequent_count: int, n_rows: int) -> float:
    return int64(count) * n_rows / (int64(antecedent_count) * consequent_count)


@kernel
def _has_better_immediate_subset(
    offsets: Array, links: Array, counts: Array, node: int, antecedent: int, in_consequent: Array
) -> bool:
    """Return whether the antecedent, less one item, gives the same consequent at least as confidently.

    That makes the rule redundant (Bayardo, Agrawal and Gunopulos, 1999). The empty antecedent does not count. This
    settles nearly all rules, and needs no stack. The first three arrays are the lattice's. `in_consequent` is bool,
    and marks the positions of the consequent's items in the rule's whole itemset, `node`.
    """
    antecedent_entry = offsets[antecedent]
    if offsets[antecedent + 1] - antecedent_entry == 1:
        return False
    count = int64(counts[node])
    antecedent_count = int64(counts[antecedent])
    for position in range(offsets[node + 1] - offsets[node]):
        if not in_consequent[position]:
            sub_itemset = links[offsets[node] + position]
            sub_antecedent = links[antecedent_entry]
            # Cross-multiplying compares the two confidences exactly.
            if counts[sub_itemset] * antecedent_count >= count * counts[sub_antecedent]:
                return True
            antecedent_entry += 1
    return False


@kernel
def _has_better_distant_subset(
    offsets: Array, links: Array, counts: Array, node: int, antecedent: int, in_consequent: Array
) -> bool:
    """Like `_has_better_immediate_subset`, but search all the antecedent's proper subsets except the empty one.

    The search is depth first. Items are dropped from the last to the first, so those that may still be dropped keep
    their positions.
    """
    count = int64(counts[node])
    antecedent_count = int64(counts[antecedent])
    antecedent_length = offsets[antecedent + 1] - offsets[antecedent]
    frames = np.empty((antecedent_length, N_COLUMNS), np.int64)  # The frame at depth d has dropped d items.
    frames[0, SUB_ANTECEDENT] = antecedent
    frames[0, SUB_ITEMSET] = node
    frames[0, ANTECEDENT_POSITION] = antecedent_length
    frames[0, ITEMSET_POSITION] = offsets[node + 1] - offsets[node]
    depth = 0
    while depth >= 0:
        if frames[depth, ANTECEDENT_POSITION] == 0:
            depth -= 1
            continue
        antecedent_position = frames[depth, ANTECEDENT_POSITION] - 1
        itemset_position = frames[depth, ITEMSET_POSITION] - 1
        while in_consequent[itemset_position]:
            itemset_position -= 1
        frames[depth, ANTECEDENT_POSITION] = antecedent_position
        frames[depth, ITEMSET_POSITION] = itemset_position

        sub_antecedent = links[offsets[frames[depth, SUB_ANTECEDENT]] + antecedent_position]
        sub_itemset = links[offsets[frames[depth, SUB_ITEMSET]] + itemset_position]
        if counts[sub_itemset] * antecedent_count >= count * counts[sub_antecedent]:
            return True

        n_items_left = antecedent_length - (depth + 1)
        if n_items_left > 1:
            depth += 1
            frames[depth, SUB_ANTECEDENT] = sub_antecedent
            frames[depth, SUB_ITEMSET] = sub_itemset
            frames[depth, ANTECEDENT_POSITION] = antecedent_position
            frames[depth, ITEMSET_POSITION] = itemset_position
    return False


# Each sort key takes `LatticeRules.rows`, and returns an int64 array of shape (n_rules,) with no negative value.


@kernel
def _length_and_antecedent_key(lattice: Lattice, rules: Array) -> Array:
    offsets = lattice.offsets
    n_nodes = len(lattice.counts)
    key = np.empty(len(rules), np.int64)
    for i in range(len(rules)):
        antecedent = rules[i, ANTECEDENT]
        consequent = rules[i, CONSEQUENT]
        antecedent_length = offsets[antecedent + 1] - offsets[antecedent]
        consequent_length = offsets[consequent + 1] - offsets[consequent]
        key[i] = (antecedent_length + consequent_length) * n_nodes + antecedent
    return key


def _falling_count_key(lattice: Lattice, rules: Array) -> Array:
    return np.subtract(lattice.counts[EMPTY_ITEMSET], rules[:, COUNT], dtype=np.int64)


@kernel
def _falling_lift_key(lattice: Lattice, rules: Array) -> Array:
    counts = lattice.counts
    n_rows = int64(counts[EMPTY_ITEMSET])
    key = np.empty(len(rules), np.int64)
    lifts = key.view(np.float64)  # Positive floats keep their order when their bits are read as integers.
    for i in range(len(rules)):
        lifts[i] = _lift(int64(rules[i, COUNT]), counts[rules[i, ANTECEDENT]], counts[rules[i, CONSEQUENT]], n_rows)
        key[i] = INT64_MAX - key[i]
    return key
