"""Weka's loop: lower the support by delta until there are enough rules."""

import math

import numpy as np
import scipy

from core.budget import Budget
from core.data.baskets import Baskets
from core.data.itemise import EncodedDataset
from core.kernels import Array
from core.mining.association import AllowedItems, Criteria, Splits, frequent_lattice, split_itemsets
from core.model import MAX_COUNT, OutputModel
from core.rules.measures import measure
from core.rules.ruleset import Rules
from core.weka.measures import item_order, metrics
from core.weka.options import Options

_TOLERANCE = 1e-6  # within which Weka takes two numbers for equal


class Run(OutputModel):
    min_support: float
    """The level that the last cycle used."""
    min_count: int
    reported_support: float
    """What Weka prints, which is delta too high when the last step was cut short by the floor."""
    n_cycles: int
    itemsets_by_size: list[int]
    """With -A, by the size of the antecedent."""


def search(data: EncodedDataset, sides: AllowedItems, options: Options, budget: Budget) -> tuple[Rules, Run, int]:
    """The rules, how the loop ended, and the rules examined. Supports drift as Weka's do: by repeated subtraction."""
    # With items numbered in Weka's order, the lattice's order is the one in which Weka makes its itemsets.
    order, n = item_order(data.vocabulary), len(data.baskets)
    baskets = Baskets.of(data.baskets.items.renumber(np.argsort(order)), order.tolist(), data.baskets.weights)
    sides = AllowedItems(sides.antecedent[order], sides.consequent[order])
    floor = 1 / n if options.lower_support * n < 1 else options.lower_support
    support = floor if options.n_rules == MAX_COUNT and options.class_rules else max(1 - options.delta, floor)
    n_cycles = n_candidates = min_count = 0
    while True:
        level, n_cycles = support, n_cycles + 1
        if (count := max(1, _threshold(level * n, options.class_rules))) != min_count:
            min_count = count
            splits = _mine(baskets, sides, min_count, options, budget)
            passed, merits = _passing(splits, options)
            n_candidates += splits.n_candidates
        support = level - options.delta if level == floor or level - options.delta > floor else floor
        if len(passed) >= options.n_rules or floor - support >= _TOLERANCE or round(support * n) < 1:
            break
    rules = _best(splits, passed, merits, options)
    itemsets = splits.lattice.itemsets
    sizes = itemsets.lengths[itemsets.contains_any(sides.consequent)] - options.class_rules
    run = Run(
        min_support=round(level, 12),
        min_count=min_count,
        reported_support=support + options.delta,
        n_cycles=n_cycles,
        itemsets_by_size=np.bincount(sizes)[1:].tolist(),
    )
    return Rules(rules.antecedents.renumber(order), rules.consequents.renumber(order), rules.columns), run, n_candidates


def _threshold(rows: float, class_rules: bool) -> int:
    if class_rules and rows != round(rows):
        return math.floor(float(np.float32(rows + 0.5)) + 0.5)
    return int(rows + 0.5)


def _mine(baskets: Baskets, sides: AllowedItems, min_count: int, options: Options, budget: Budget) -> Splits:
    longest = 1 if options.class_rules else MAX_COUNT
    roomy = budget.for_interim_results()
    lattice, _ = frequent_lattice(baskets, sides, min_count, None, longest, "auto", roomy)
    # What the metric implies of the lift keeps most hopeless rules from being made.
    least = options.min_metric
    min_lift = {"lift": least * (1 - 1e-9), "leverage": least > 0, "conviction": least >= 1}.get(options.metric, 0)
    criteria = Criteria(least if options.metric == "confidence" else 0.0, float(min_lift), longest, False)
    return split_itemsets(lattice, sides, criteria, roomy)


def _passing(splits: Splits, options: Options) -> tuple[Array, Array]:
    """The positions of the rules that pass, and their metrics."""
    counts = splits.counts()
    merits = metrics(counts)[options.metric]
    kept = (merits >= options.min_metric) & (counts.both <= int(options.upper_support * counts.total + 0.5))
    if options.significance >= 0 and not options.class_rules:
        kept &= scipy.special.chdtrc(1, np.nan_to_num(measure("chi_square", counts))) <= options.significance
    return np.flatnonzero(kept), merits[kept]


def _best(splits: Splits, passed: Array, merits: Array, options: Options) -> Rules:
    """By metric, then by count, then in the order that Weka makes them."""
    if len(passed) > options.n_rules:
        contenders = merits >= np.partition(merits, -options.n_rules)[-options.n_rules] - _TOLERANCE
        passed, merits = passed[contenders], merits[contenders]
    rules = splits.rules(passed).without("redundant")
    whole, consequents = rules.antecedents.union(rules.consequents), rules.consequents.to_matrix()
    items = whole.to_matrix()
    if options.class_rules:
        made = [whole.lengths, *rules.antecedents.to_matrix().T, *consequents.T]
    elif options.metric == "confidence" and options.significance < 0:
        made = [whole.lengths, *items.T, rules.consequents.lengths, *consequents.T]
    else:  # by a counter whose bit i puts the itemset's item i in the antecedent
        stays = [(consequents != column[:, None]).all(axis=1) & (column >= 0) for column in items.T]
        made = [whole.lengths, *items.T, *stays[::-1]]
    order = np.lexsort([-_tie_groups(merits), -rules.columns["count"], *made][::-1])
    return rules.take(order[: options.n_rules])


def _tie_groups(merits: Array) -> Array:
    """Weka's sort takes a value within its tolerance of a group's lowest for a tie."""
    distinct, numbers = np.unique(merits, return_inverse=True)
    values: list[float] = distinct.tolist()
    for position in range(1, len(values)):
        if values[position] - values[position - 1] < _TOLERANCE:
            values[position] = values[position - 1]
    return np.array(values)[numbers]
