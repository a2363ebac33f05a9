"""Sequential rules: customers who had all of X in one basket, and y in a strictly later one.

The antecedents are frequent itemsets. For each, the kernel walks through the later baskets of the customers who have
it, and so counts all its consequents at once.
"""

from typing import NamedTuple

import numpy as np

from core.budget import Budget, split_range
from core.data.baskets import Baskets
from core.data.ragged import Ragged
from core.kernels import Array, inline_kernel, kernel
from core.kernels.buffers import doubled
from core.mining.allowed_items import AllowedItems
from core.mining.itemsets import search_levels
from core.mining.lattice import Lattice, build_lattice
from core.mining.related_items import RelatedItems
from core.mining.space import make_space
from core.mining.threads import ResultCounter

FEWER_RULES = "Raise min_count or min_confidence, lower max_antecedent_length, or set within_days"
_MAX_TASKS = 256
_INITIAL_CAPACITY = 1024

# The columns of a rule's integers. Its antecedent is a node of the lattice.
ANTECEDENT, CONSEQUENT, COUNT, ANTECEDENT_COUNT = range(4)
# The columns of its floats.
MEDIAN_GAP, EXPECTED_COUNT, UNITS = range(3)


class Histories(NamedTuple):
    """Baskets in the order of their customers, and then of their times."""

    baskets: Ragged
    times: Array  # float64, n_baskets
    ends: Array  # int64, n_baskets: the position after the last basket of the same customer
    units: Array  # float64, beside `baskets.values`: the money paid. It is empty if there is none.


class SequenceThresholds(NamedTuple):
    min_count: int
    min_confidence: float
    max_gap: float  # in the unit of the times
    repeats: bool  # whether the consequent may be in the antecedent


class SequentialRules(NamedTuple):
    """Rules in the order of their antecedents' nodes, and then of their consequents."""

    lattice: Lattice
    integers: Array  # int32, (n_rules, 4)
    floats: Array  # float64, (n_rules, 3)
    n_candidates: int


def find_sequences(
    histories: Histories,
    allowed_items: AllowedItems,
    thresholds: SequenceThresholds,
    max_antecedent_length: int,
    related: RelatedItems | None,
    budget: Budget,
) -> SequentialRules:
    """Return every rule that meets the thresholds."""
    n_items = len(allowed_items.antecedent)
    baskets = Baskets.of(histories.baskets, range(n_items))
    # An itemset that enough customers have is in at least as many baskets.
    space = make_space(baskets, thresholds.min_count, max_antecedent_length, allowed=allowed_items.antecedent)
    levels, _ = search_levels(space, n_items, "auto", "all", budget.for_interim_results())
    lattice = build_lattice(related.without_related(levels) if related else levels, len(baskets), budget)

    line_shares = baskets.item_counts() / max(1, len(histories.baskets.values))
    with np.errstate(divide="ignore"):
        items = _Items(baskets.tidlists, allowed_items.consequent, log_miss_rates=np.log1p(-line_shares))
    counter = ResultCounter(budget, "rules", FEWER_RULES)

    def extend(nodes: tuple[int, int]) -> tuple[Array, Array, int]:
        start, stop = nodes
        integers, floats, n_candidates = _rules_of(
            lattice.itemsets, start, stop, histories, items, thresholds, counter.n_allowed, budget.stop_flag
        )
        counter.add(len(integers))
        return integers, floats, n_candidates

    tasks = split_range(1, len(lattice.counts), _MAX_TASKS) or [(1, 1)]  # node 0 is the empty itemset
    integers, floats, n_candidates = zip(*budget.map(extend, tasks, "following customers"), strict=True)
    return SequentialRules(lattice, np.concatenate(integers), np.concatenate(floats), sum(n_candidates))


class _Items(NamedTuple):
    tidlists: Ragged
    may_be_consequent: Array  # bool, n_items
    log_miss_rates: Array  # float64, n_items: ln of the probability that a line is of another item


class _Followers(NamedTuple):
    """What the customers of one antecedent bought later. An entry stands for one customer and one item."""

    items: Array  # int32, by entry
    gaps: Array  # float64, by entry: the customer's shortest
    units: Array  # float64, by entry: the money paid in the two baskets that have this gap
    latest_entry: Array  # int64, by item
    counts: Array  # int64, by item
    n_later_lines: Array  # int64, by customer


@kernel
def _rules_of(
    antecedents: Ragged,
    start: int,
    stop: int,
    histories: Histories,
    items: _Items,
    thresholds: SequenceThresholds,
    max_rules: int,
    stop_flag: Array,
) -> tuple[Array, Array, int]:
    """Return the integers and floats of the rules of the antecedents start:stop, and the number of candidates.

    It returns early once it has more than `max_rules`, or `stop_flag` (bool, 1) is set.
    """
    n_items = len(items.may_be_consequent)
    n_lines = len(histories.baskets.values)
    n_baskets = len(histories.times)
    followers = _Followers(
        np.empty(n_lines, np.int32),
        np.empty(n_lines),
        np.empty(len(histories.units)),
        np.full(n_items, -1, np.int64),
        np.zeros(n_items, np.int64),
        np.empty(n_baskets, np.int64),
    )
    tidlist = np.empty(n_baskets, np.int64)
    antecedent_units = np.zeros(n_baskets)
    consequents = np.empty(n_items, np.int32)
    integers = np.empty((_INITIAL_CAPACITY, 4), np.int32)
    floats = np.empty((_INITIAL_CAPACITY, 3))
    n_rules = 0
    n_candidates = 0
    for node in range(start, stop):
        if n_rules > max_rules or stop_flag[0]:
            break
        antecedent = antecedents.values[antecedents.offsets[node] : antecedents.offsets[node + 1]]
        n_tids, n_customers = _find_tidlist(antecedent, histories, items.tidlists, tidlist, antecedent_units)
        if n_customers < thresholds.min_count:
            continue
        n_entries = _follow(tidlist[:n_tids], antecedent_units, histories, thresholds.max_gap, followers)

        n_consequents = 0
        for entry in range(n_entries):
            item = followers.items[entry]
            if followers.latest_entry[item] != entry:  # so that each item is looked at once
                continue
            n_candidates += 1
            count = followers.counts[item]
            passes = count >= thresholds.min_count and count / n_customers >= thresholds.min_confidence
            if passes and items.may_be_consequent[item] and (thresholds.repeats or item not in antecedent):
                consequents[n_consequents] = item
                n_consequents += 1
        consequents[:n_consequents].sort()

        while n_rules + n_consequents > len(integers):
            integers = doubled(integers)
            floats = doubled(floats)
        new_integers = integers[n_rules : n_rules + n_consequents]
        new_integers[:, ANTECEDENT] = node
        new_integers[:, CONSEQUENT] = consequents[:n_consequents]
        new_integers[:, ANTECEDENT_COUNT] = n_customers
        _summarise(followers, n_entries, items.log_miss_rates, new_integers, floats[n_rules:])
        n_rules += n_consequents
    return integers[:n_rules].copy(), floats[:n_rules].copy(), n_candidates


@kernel
def _find_tidlist(
    antecedent: Array, histories: Histories, tidlists: Ragged, tidlist: Array, antecedent_units: Array
) -> tuple[int, int]:
    """List the baskets that hold the antecedent (int32) in `tidlist`.

    It writes what each paid for the antecedent to `antecedent_units`, and returns the number of those baskets, and of
    their customers.
    """
    offsets, values = histories.baskets
    rarest = antecedent[np.argmin(tidlists.offsets[antecedent + 1] - tidlists.offsets[antecedent])]
    n_tids = 0
    n_customers = 0
    for basket in tidlists.values[tidlists.offsets[rarest] : tidlists.offsets[rarest + 1]]:
        n_found = 0
        units = 0.0
        for entry in range(offsets[basket], offsets[basket + 1]):
            if values[np.uint64(entry)] == antecedent[n_found]:  # both are ascending
                units += histories.units[entry] if len(histories.units) else 0.0
                n_found += 1
                if n_found == len(antecedent):
                    break
        if n_found == len(antecedent):
            n_customers += n_tids == 0 or histories.ends[tidlist[n_tids - 1]] != histories.ends[basket]
            tidlist[n_tids] = basket
            antecedent_units[n_tids] = units
            n_tids += 1
    return n_tids, n_customers


@kernel
def _follow(
    tidlist: Array, antecedent_units: Array, histories: Histories, max_gap: float, followers: _Followers
) -> int:
    """Fill `followers` from the baskets that come after those in `tidlist`, and return its number of entries."""
    (offsets, values), times, ends, units = histories
    entry_items, gaps, entry_units, latest_entry, counts, n_later_lines = followers
    n_entries = 0
    customer = 0
    position = 0  # in `tidlist`, of the latest basket that is before the one at hand
    while position < len(tidlist):
        end = ends[tidlist[position]]
        first_entry = n_entries
        n_later_lines[customer] = 0
        for basket in range(tidlist[position] + 1, end):
            while (
                position + 1 < len(tidlist)
                and tidlist[position + 1] < end
                and times[tidlist[position + 1]] < times[basket]
            ):
                position += 1
            gap = times[basket] - times[tidlist[position]]
            if not 0 < gap <= max_gap:
                continue
            n_later_lines[customer] += offsets[basket + 1] - offsets[basket]
            for line in range(offsets[basket], offsets[basket + 1]):
                item = np.uint32(values[np.uint64(line)])
                entry = latest_entry[item]
                if entry < first_entry:
                    entry = n_entries
                    n_entries += 1
                    entry_items[np.uint64(entry)] = item
                    latest_entry[item] = entry
                    counts[item] += 1
                elif gap >= gaps[np.uint64(entry)]:
                    continue
                gaps[np.uint64(entry)] = gap
                if len(units):
                    entry_units[entry] = antecedent_units[position] + units[line]
        while position < len(tidlist) and tidlist[position] < end:
            position += 1
        customer += 1
    return n_entries


@kernel
def _summarise(followers: _Followers, n_entries: int, log_miss_rates: Array, integers: Array, floats: Array) -> None:
    """Write the COUNT and the floats of one antecedent's rules, and clear `followers` for the next."""
    entry_items, gaps, entry_units, latest_entry, counts, n_later_lines = followers
    for entry in range(n_entries):
        latest_entry[np.uint32(entry_items[entry])] = -1

    # Group the gaps by rule. For the while, `latest_entry` holds each consequent's rule.
    cursors = np.empty(len(integers), np.int64)
    n_gaps = 0
    for rule in range(len(integers)):
        integers[rule, COUNT] = counts[integers[rule, CONSEQUENT]]
        latest_entry[integers[rule, CONSEQUENT]] = rule
        cursors[rule] = n_gaps
        n_gaps += integers[rule, COUNT]
        floats[rule, UNITS] = 0.0
    gaps_by_rule = np.empty(n_gaps)
    for entry in range(n_entries):
        item = np.uint32(entry_items[entry])
        counts[item] = 0
        rule = latest_entry[item]
        if rule >= 0:
            gaps_by_rule[cursors[rule]] = gaps[entry]
            cursors[rule] += 1
            floats[rule, UNITS] += entry_units[entry] if len(entry_units) else 0.0

    for rule in range(len(integers)):
        item = integers[rule, CONSEQUENT]
        latest_entry[item] = -1
        floats[rule, MEDIAN_GAP] = np.median(gaps_by_rule[cursors[rule] - integers[rule, COUNT] : cursors[rule]])
        n_customers = integers[rule, ANTECEDENT_COUNT]
        floats[rule, EXPECTED_COUNT] = _expected_count(n_later_lines[:n_customers], log_miss_rates[item])


@inline_kernel
def _expected_count(n_later_lines: Array, log_miss_rate: float) -> float:
    """Return how many customers would buy an item, if each of their later lines (int64) were drawn from all lines."""
    expected = 0.0
    for n_lines in n_later_lines:
        if n_lines:
            expected += 1 - np.exp(n_lines * log_miss_rate)
    return expected
