"""Choosing the distinct differences between two groups, from the significant rules whose consequent is a group."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from core.budget import Budget
from core.data.baskets import Baskets
from core.data.ragged import Ragged
from core.kernels import Array
from core.mining.counting import count_generalisations, count_rules
from core.rules.ruleset import Rules

MAX_CORRELATION = 0.7  # two itemsets whose phi is this far from 0 say the same thing
MAX_SIMILAR = 10


def without_explained_combinations(rules: Rules, baskets: Baskets, alpha: float, budget: Budget) -> Rules:
    """Drop each combination that differs only because its items do.

    If tea and jam are each commoner in one group, so are both together, and that is no news. Such a combination is kept
    only if each item also goes with the others more in that group than in the other.
    """
    antecedents = rules.antecedents
    is_single = antecedents.lengths == 1
    if is_single.all():
        return rules
    keys = antecedents.values.astype(np.int64) << 32 | rules.consequents.values[antecedents.row_ids]
    differs_alone = np.isin(keys, keys[is_single[antecedents.row_ids]])
    has_such_an_item = np.bincount(antecedents.row_ids, differs_alone, minlength=len(rules)) > 0
    in_doubt = np.flatnonzero(has_such_an_item & ~is_single)

    doubted = rules.take(in_doubt)
    min_z = -ndtri(alpha / max(1, len(doubted)))
    is_kept = np.ones(len(rules), bool)
    is_explained = _interaction_z_scores(doubted, baskets, budget) < min_z
    is_kept[in_doubt[doubted.antecedents.row_ids[is_explained]]] = False
    return rules.take(np.flatnonzero(is_kept))


def _interaction_z_scores(rules: Rules, baskets: Baskets, budget: Budget) -> Array:
    """Return Woolf's test for each item of each rule: is its odds ratio with the other items higher in the group?"""
    rule_ids = rules.antecedents.row_ids
    singles = Rules(Ragged.from_matrix(rules.antecedents.values[:, None]), rules.consequents.take(rule_ids), {})
    item = count_rules(singles, baskets, budget).counts(len(baskets))
    whole = rules.take(rule_ids).counts(len(baskets))
    others_in_group, others_in_all = count_generalisations(rules, baskets, budget)

    inside, inside_variance = _log_odds_ratio(whole.both, item.both, others_in_group, whole.consequent)
    outside, outside_variance = _log_odds_ratio(
        whole.antecedent_only, item.antecedent_only, others_in_all - others_in_group, whole.not_consequent
    )
    return (inside - outside) / np.sqrt(inside_variance + outside_variance)


def _log_odds_ratio(both: Array, first: Array, second: Array, total: Array) -> tuple[Array, Array]:
    """Return the log odds ratio and its variance. Each cell gets a half, so that an empty one does no harm."""
    a, b, c, d = np.array([both, first - both, second - both, total - first - second + both]) + 0.5
    return np.log(a * d / (b * c)), 1 / a + 1 / b + 1 / c + 1 / d


class Distinct(NamedTuple):
    position: int  # of the rule
    similar: list[int]  # the positions of later rules that say the same


def distinct_rules(rules: Rules, baskets: Baskets, k: int, budget: Budget) -> list[Distinct]:
    """Return the first `k` rules whose antecedents are in other baskets than those of the rules kept before them."""
    kept: list[Distinct] = []
    bitsets = np.empty((k, -(-baskets.items.size // 8)), np.uint8)
    counts = rules.counts(len(baskets)).antecedent.astype(float)
    spreads = np.sqrt(counts * (len(baskets) - counts))
    for position in range(len(rules)):
        if len(kept) == k:
            break
        budget.report("choosing differences", len(kept) / k)
        bitsets[len(kept)] = np.packbits(baskets.holding(rules.antecedents.at(position)))
        earlier = [distinct.position for distinct in kept]
        n_shared = np.bitwise_count(bitsets[: len(kept)] & bitsets[len(kept)]).sum(axis=1, dtype=np.int64)
        phi = (len(baskets) * n_shared - counts[earlier] * counts[position]) / (spreads[earlier] * spreads[position])
        if not (np.abs(phi) >= MAX_CORRELATION).any():
            kept.append(Distinct(position, []))
        elif len(similar := kept[np.abs(phi).argmax()].similar) < MAX_SIMILAR:
            similar.append(position)
    return kept
