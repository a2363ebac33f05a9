"""The main loop of Weka's Apriori.

Weka is told how many rules to find, and not which support they need. It starts with a high minimum support, and mines
the rules that reach the minimum metric. While there are too few, it lowers the support by delta and mines again, as far
as a lower bound. Each such pass is a cycle. The result is the best rules of the last cycle.
"""

import math
from typing import NamedTuple

import numpy as np
import scipy

from core.budget import Budget
from core.data.baskets import Baskets
from core.data.itemise import EncodedDataset
from core.kernels import Array
from core.mining.allowed_items import AllowedItems
from core.mining.association import LatticeRules, RuleThresholds, frequent_lattice, generate_rules
from core.model import MAX_COUNT, OutputModel
from core.rules.measures import measure
from core.rules.ruleset import Rules
from core.weka.itemsets import FEWER_ITEMSETS, list_itemsets
from core.weka.measures import metrics
from core.weka.options import Options
from core.weka.ordering import item_order, rule_order

SUPPORT_TOLERANCE = 1e-6  # a support that is less than this below the lower bound still counts as on it


class Run(OutputModel):
    min_support: float
    """The minimum support of the last cycle."""
    min_count: int
    """That support as a number of rows."""
    reported_support: float
    """The support that Weka prints. It is too high if the last step was cut short by the lower bound, -M."""
    n_cycles: int
    """How many supports were tried."""
    itemsets_by_size: list[int]
    """The number of frequent itemsets of one item, of two, and so on. With -A, the class is not counted as an item."""


class WekaResult(NamedTuple):
    rules: Rules  # the best first
    run: Run  # how the loop ended
    n_candidates: int  # the rules examined, in all the cycles
    itemsets: Rules | None  # with -I, those of the last cycle, as `core.weka.itemsets` holds them


class _Cycle(NamedTuple):
    """What was mined at one minimum count."""

    min_count: int
    lattice_rules: LatticeRules
    accepted: Array  # int64 (n_accepted): the positions in `lattice_rules` of the rules that pass Weka's tests
    metric_values: Array  # float64 (n_accepted)


def search(data: EncodedDataset, allowed: AllowedItems, options: Options, budget: Budget) -> WekaResult:
    """Find the rules that Weka finds, in its order."""
    # With items numbered in Weka's order, the lattice's order is the one in which Weka makes its itemsets.
    original_ids = item_order(data.vocabulary)
    weka_ids = np.argsort(original_ids)
    baskets = Baskets.of(data.baskets.items.renumber(weka_ids), original_ids.tolist(), data.baskets.weights)
    allowed = AllowedItems(allowed.antecedent[original_ids], allowed.consequent[original_ids])

    rules, run, n_candidates, itemsets = _run_cycles(baskets, allowed, options, budget)
    if itemsets is not None:
        itemsets = _renumbered(itemsets, original_ids)
    return WekaResult(_renumbered(rules, original_ids), run, n_candidates, itemsets)


def _renumbered(rules: Rules, new_ids: Array) -> Rules:
    return Rules(rules.antecedents.renumber(new_ids), rules.consequents.renumber(new_ids), rules.columns)


def _run_cycles(baskets: Baskets, allowed: AllowedItems, options: Options, budget: Budget) -> WekaResult:
    """Lower the minimum support until there are enough rules, or until it can go no lower."""
    n_rows = len(baskets)
    lower_bound = 1 / n_rows if options.lower_support * n_rows < 1 else options.lower_support
    wants_all_class_rules = options.class_rules and options.n_rules == MAX_COUNT
    support = lower_bound if wants_all_class_rules else max(1 - options.delta, lower_bound)

    cycle: _Cycle | None = None
    n_cycles = 0
    n_candidates = 0
    while True:
        n_cycles += 1
        min_count = max(1, _support_to_count(support, n_rows, options.class_rules))
        if cycle is None or min_count != cycle.min_count:  # the same count would give the same rules again
            cycle = _mine(baskets, allowed, min_count, options, budget)
            n_candidates += cycle.lattice_rules.n_candidates

        next_support = _next_support(support, options.delta, lower_bound)
        has_enough_rules = len(cycle.accepted) >= options.n_rules
        is_past_bound = lower_bound - next_support >= SUPPORT_TOLERANCE
        is_under_one_row = round(next_support * n_rows) < 1
        if has_enough_rules or is_past_bound or is_under_one_row:
            break
        support = next_support

    run = Run(
        min_support=round(support, 12),
        min_count=min_count,
        reported_support=next_support + options.delta,
        n_cycles=n_cycles,
        itemsets_by_size=_count_itemsets_by_size(cycle.lattice_rules, allowed, options),
    )
    itemsets = None
    if options.list_itemsets:
        budget.check(sum(run.itemsets_by_size), "itemsets", FEWER_ITEMSETS)
        itemsets = list_itemsets(cycle.lattice_rules.lattice, allowed, options, budget)
    return WekaResult(_best_rules(cycle, options), run, n_candidates, itemsets)


def _next_support(support: float, delta: float, lower_bound: float) -> float:
    """Step down by delta. A step that would cross the bound stops on it, and only the step after that goes below.

    Repeated subtraction gathers the same rounding errors as Weka's does, and they can change a minimum count.
    """
    lowered = support - delta
    if support == lower_bound or lowered > lower_bound:
        return lowered
    return lower_bound


def _support_to_count(support: float, n_rows: int, class_rules: bool) -> int:
    """Round a support to a count as Weka does: to the nearest, but upwards for class rules."""
    exact_count = support * n_rows
    if class_rules and exact_count != round(exact_count):
        # Weka adds a half, converts to single precision, and rounds that half up.
        single_precision = float(np.float32(exact_count + 0.5))
        return math.floor(single_precision + 0.5)
    return int(exact_count + 0.5)


def _mine(baskets: Baskets, allowed: AllowedItems, min_count: int, options: Options, budget: Budget) -> _Cycle:
    """Mine the frequent itemsets, split them into rules, and apply Weka's tests."""
    max_consequent_length = 1 if options.class_rules else MAX_COUNT
    interim_budget = budget.for_interim_results()
    lattice, _ = frequent_lattice(
        baskets,
        allowed,
        min_count,
        max_length=None,
        max_consequent_length=max_consequent_length,
        engine="auto",
        budget=interim_budget,
    )
    thresholds = RuleThresholds(
        min_confidence=options.min_metric if options.metric == "confidence" else 0.0,
        min_lift=_implied_min_lift(options),
        max_consequent_length=max_consequent_length,
        drop_redundant=False,
    )
    lattice_rules = generate_rules(lattice, allowed, thresholds, interim_budget)

    counts = lattice_rules.counts()
    metric_values = metrics(counts)[options.metric]
    max_count = int(options.upper_support * counts.total + 0.5)
    is_accepted = (metric_values >= options.min_metric) & (counts.both <= max_count)
    if options.significance >= 0 and not options.class_rules:
        chi_squared = np.nan_to_num(measure("chi_square", counts))
        p_values = scipy.special.chdtrc(1, chi_squared)  # with one degree of freedom
        is_accepted &= p_values <= options.significance
    return _Cycle(min_count, lattice_rules, np.flatnonzero(is_accepted), metric_values[is_accepted])


def _implied_min_lift(options: Options) -> float:
    """A lift that every rule with the minimum metric has. It keeps most hopeless rules from being made."""
    if options.metric == "lift":
        return options.min_metric * (1 - 1e-9)  # Weka's lift may differ from the exact one in its last bits
    if options.metric == "leverage" and options.min_metric > 0:
        return 1.0
    if options.metric == "conviction" and options.min_metric >= 1:
        return 1.0
    return 0.0


def _best_rules(cycle: _Cycle, options: Options) -> Rules:
    """The first `options.n_rules` of the accepted rules, in Weka's order."""
    positions = cycle.accepted
    metric_values = cycle.metric_values
    if len(positions) > options.n_rules:
        # Only the best rules, and those that tie with the last of them, need to be built and sorted.
        last_place_value = np.partition(metric_values, -options.n_rules)[-options.n_rules]
        may_be_listed = metric_values >= last_place_value
        positions = positions[may_be_listed]
        metric_values = metric_values[may_be_listed]
    rules = cycle.lattice_rules.rules(positions).without("redundant")
    order = rule_order(rules, metric_values, options)
    return rules.take(order[: options.n_rules])


def _count_itemsets_by_size(lattice_rules: LatticeRules, allowed: AllowedItems, options: Options) -> list[int]:
    """The number of frequent ("large") itemsets of one item, of two items, and so on."""
    itemsets = lattice_rules.lattice.itemsets
    sizes = itemsets.lengths[itemsets.contains_any(allowed.consequent)]
    if options.class_rules:
        sizes = sizes - 1  # Weka does not count the class as an item
    return np.bincount(sizes)[1:].tolist()
