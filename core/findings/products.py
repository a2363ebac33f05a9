"""The findings of baskets: the pairs and families of products that sell together, most important first."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from core.data.baskets import Baskets
from core.data.vocabulary import Vocabulary
from core.findings import wording
from core.findings.families import Link, find_families
from core.kernels import Array
from core.mining.allowed_items import AllowedItems
from core.mining.amounts import Amounts
from core.mining.stratified import Strata
from core.rules.findings import Finding, Together
from core.rules.ruleset import Rules


class OneDirection:
    """A `RuleFilter` that keeps one rule of each pair. If both are allowed, it is the more confident."""

    def __init__(self, allowed_items: AllowedItems) -> None:
        self._is_on_both_sides = allowed_items.antecedent & allowed_items.consequent

    @property
    def n_mirrored(self) -> int:
        """How many of the possible rules are dropped."""
        n_items = int(self._is_on_both_sides.sum())
        return n_items * (n_items - 1) // 2

    def accept(self, rules: Rules) -> Rules:
        antecedents = rules.antecedents.values
        consequents = rules.consequents.values
        has_mirror = self._is_on_both_sides[antecedents] & self._is_on_both_sides[consequents]
        surplus = rules.columns["consequent_count"] - rules.columns["antecedent_count"]
        is_preferred = (surplus > 0) | ((surplus == 0) & (antecedents < consequents))
        return rules.take(np.flatnonzero(is_preferred | ~has_mirror))

    def may_extend(self, rules: Rules) -> Array:
        return np.ones(len(rules), bool)


class _Family(NamedTuple):
    items: list[int]  # commonest first
    all_together: Together
    two_or_more: Together
    amount: float | None

    @property
    def importance(self) -> tuple[float, float]:
        """The money, and then the baskets that chance does not explain."""
        return self.amount or 0.0, self.two_or_more.count - self.two_or_more.expected_count


def product_findings(
    pairs: Rules, baskets: Baskets, strata: Strata, vocabulary: Vocabulary, amounts: Amounts | None, k: int
) -> tuple[list[Finding], Rules]:
    """Return the `k` most important families among the significant pairs, and their pairs with the column `finding`."""
    strengths = _partial_correlations(pairs, strata)
    order = pairs.order_by(-strengths)
    pairs = pairs.take(order)
    links = map(Link, pairs.antecedents.values.tolist(), pairs.consequents.values.tolist(), strengths[order].tolist())
    families = [_measured(items, baskets, strata, vocabulary, amounts) for items in find_families(links)]
    families.sort(key=lambda family: family.importance, reverse=True)

    findings = []
    chunks = [pairs.take(np.arange(0)).with_columns(finding=np.empty(0, np.int32))]
    for number, family in enumerate(families[:k], start=1):
        is_within = np.isin(pairs.antecedents.values, family.items) & np.isin(pairs.consequents.values, family.items)
        chunks.append(
            pairs.take(np.flatnonzero(is_within)).with_columns(finding=np.full(is_within.sum(), number, np.int32))
        )
        findings.append(_as_finding(family, vocabulary))
    return findings, Rules.concat(chunks)


def _partial_correlations(pairs: Rules, strata: Strata) -> Array:
    """Return each pair's phi coefficient within the strata. Unlike the lift, it does not favour rare products."""
    counts = strata.item_counts
    sums_of_squares = counts.sum(axis=1) - counts.power(2) @ (1 / np.maximum(1, strata.sizes))
    excess = pairs.columns["count"] - pairs.columns["expected_count"]
    return excess / np.sqrt(sums_of_squares[pairs.antecedents.values] * sums_of_squares[pairs.consequents.values])


def _measured(
    items: Sequence[int], baskets: Baskets, strata: Strata, vocabulary: Vocabulary, amounts: Amounts | None
) -> _Family:
    items = sorted(items, key=lambda item: (-vocabulary.items[item].n_rows, item))
    positions, n_held = np.unique(baskets.holders_of_each(items), return_counts=True)
    weights = baskets.weights[positions]

    # The probabilities, in each stratum, that a basket holds none of the items so far, just one, and all of them.
    none_held = np.ones(len(strata.sizes))
    one_held = np.zeros(len(strata.sizes))
    all_held = np.ones(len(strata.sizes))
    for item in items:
        shares = strata.shares_of(item)
        one_held = one_held * (1 - shares) + none_held * shares
        none_held = none_held * (1 - shares)
        all_held = all_held * shares
    several_held = np.maximum(all_held, 1 - none_held - one_held)
    return _Family(
        items,
        all_together=Together(count=weights[n_held == len(items)].sum(), expected_count=strata.sizes @ all_held),
        two_or_more=Together(count=weights[n_held >= 2].sum(), expected_count=strata.sizes @ several_held),
        amount=amounts.paid(positions[n_held >= 2], items) if amounts else None,
    )


def _as_finding(family: _Family, vocabulary: Vocabulary) -> Finding:
    items = [vocabulary.items[item] for item in family.items]
    if len(items) == 2:
        sentence = wording.pair_sentence(items, family.all_together)
    else:
        sentence = wording.family_sentence(items, family.two_or_more, family.all_together)
    return Finding(
        sentence=sentence + wording.money_sentence(family.amount),
        items=[item.name for item in items],
        labels=[item.label or item.name for item in items],
        count=family.all_together.count,
        expected_count=family.all_together.expected_count,
        two_or_more=family.two_or_more if len(items) > 2 else None,
        amount=family.amount,
    )
