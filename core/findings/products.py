"""The findings of baskets: the pairs and families of products that sell together, most important first."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from core.data.baskets import Baskets
from core.data.partitioned_baskets import AnyBaskets, partitions_of
from core.data.vocabulary import Vocabulary
from core.findings import wording
from core.findings.families import Link, LinkGraph
from core.kernels import Array
from core.mining.allowed_items import AllowedItems
from core.mining.amounts import Amounts, BasketAmounts
from core.mining.stratified import StratumCounts
from core.rules.findings import Finding, Together
from core.rules.ruleset import Rules

# A product that brings in this many times as much as any other of its finding is named. It is often postage or a fee.
MAIN_EARNER_RATIO = 3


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
    whole: Together
    several: Together
    amount: float | None
    related: list[int]

    @property
    def importance(self) -> tuple[float, float]:
        """The money, and then the baskets that chance does not explain."""
        return self.amount or 0.0, self.several.count - self.several.expected_count


def product_findings(
    pairs: Rules, baskets: AnyBaskets, strata: StratumCounts, vocabulary: Vocabulary, amounts: Amounts | None, k: int
) -> tuple[list[Finding], Rules]:
    """Return the `k` most important families among the significant pairs, and their pairs with the column `finding`."""
    strengths = _partial_correlations(pairs, strata)
    order = pairs.order_by(-strengths)
    pairs = pairs.take(order)
    antecedents = pairs.antecedents.values
    consequents = pairs.consequents.values
    graph = LinkGraph(map(Link, antecedents.tolist(), consequents.tolist(), strengths[order].tolist()))
    families = _measure_all(graph.families, baskets, strata, vocabulary, amounts)
    families.sort(key=lambda family: family.importance, reverse=True)
    families = _distinct(families, graph, k)

    numbers = np.zeros(len(pairs), np.int32)
    for number, family in enumerate(families, start=1):
        numbers[np.isin(antecedents, family.items) & np.isin(consequents, family.items)] = number
    by_finding = np.argsort(numbers, kind="stable")
    rules = pairs.with_columns(finding=numbers).take(by_finding[numbers[by_finding] > 0])
    findings = [_as_finding(family, vocabulary) for family in families]
    if amounts and families:
        units = amounts.partitions.total("adding up findings", lambda paid: _units_by_item(families, paid))
        for finding, family, family_units in zip(findings, families, units, strict=True):
            finding.sentence += _main_earner_sentence(family, family_units, vocabulary)
    return findings, rules


def _units_by_item(families: list[_Family], paid: BasketAmounts) -> Array:
    """Return each item's part of its family's amount, as a row for each family. Short rows end in zeros."""
    units = np.zeros((len(families), max(len(family.items) for family in families)))
    for row, family in enumerate(families):
        positions, n_held = np.unique(paid.baskets.holders_of_each(family.items), return_counts=True)
        positions = positions[n_held >= family.several.n_items]
        for column, item in enumerate(family.items):
            units[row, column] = paid.units_paid(positions, [item]).sum()
    return units


def _main_earner_sentence(family: _Family, units: Array, vocabulary: Vocabulary) -> str:
    first, second = np.argsort(-units, kind="stable")[:2]
    if units.min() < 0 or units[first] <= MAIN_EARNER_RATIO * units[second]:  # With discounts, a share means nothing.
        return ""
    (name,) = wording.product_names([vocabulary.items[family.items[first]]], vocabulary)
    return wording.main_earner_sentence(name, units[first] / units.sum())


def _distinct(families: list[_Family], graph: LinkGraph, k: int) -> list[_Family]:
    """Return the first `k` families that are related to no earlier one. Any other joins that one's `related`."""
    kept: list[_Family] = []
    for family in families:
        relative = next((earlier for earlier in kept if graph.are_related(family.items, earlier.items)), None)
        if relative:
            relative.related.extend(item for item in family.items if item not in relative.items + relative.related)
        elif len(kept) < k:
            kept.append(family)
        else:
            break
    return kept


def _partial_correlations(pairs: Rules, strata: StratumCounts) -> Array:
    """Return each pair's phi coefficient within the strata. Unlike the lift, it does not favour rare products."""
    counts = strata.item_counts
    sums_of_squares = counts.sum(axis=1) - counts.power(2) @ (1 / np.maximum(1, strata.sizes))
    excess = pairs.columns["count"] - pairs.columns["expected_count"]
    return excess / np.sqrt(sums_of_squares[pairs.antecedents.values] * sums_of_squares[pairs.consequents.values])


def _measure_all(
    itemsets: Sequence[Sequence[int]],
    baskets: AnyBaskets,
    strata: StratumCounts,
    vocabulary: Vocabulary,
    amounts: Amounts | None,
) -> list[_Family]:
    families = [sorted(items, key=lambda item: (-vocabulary.items[item].n_rows, item)) for items in itemsets]
    if amounts:
        sums = amounts.partitions.total("measuring findings", lambda paid: _by_items_held(families, paid.baskets, paid))
    else:
        sums = partitions_of(baskets).total("measuring findings", lambda part: _by_items_held(families, part, None))
    ends = np.cumsum([len(items) + 1 for items in families], dtype=int)
    return [
        _measured(items, n_baskets, units, strata, amounts)
        for items, (n_baskets, units) in zip(families, np.split(sums, ends, axis=1), strict=False)
    ]


def _by_items_held(families: list[list[int]], baskets: Baskets, paid: BasketAmounts | None) -> Array:
    """Return two rows: the baskets that hold just 0, 1, 2 ... of each family's items, and the units that they paid."""
    sums = [np.empty((2, 0))]
    for items in families:
        positions, n_held = np.unique(baskets.holders_of_each(items), return_counts=True)
        units = paid.units_paid(positions, items) if paid else np.zeros(len(positions))
        by_n_held = [
            np.bincount(n_held, each, minlength=len(items) + 1) for each in (baskets.weights[positions], units)
        ]
        sums.append(np.stack(by_n_held))
    return np.hstack(sums)


def _measured(
    items: list[int], n_baskets: Array, units: Array, strata: StratumCounts, amounts: Amounts | None
) -> _Family:
    """`n_baskets` and `units` are the family's part of `_by_items_held`."""
    # Row j has the probability in each stratum that a basket holds just j of the items so far.
    probabilities = np.zeros((len(items) + 1, len(strata.sizes)))
    probabilities[0] = 1
    for item in items:
        gaining_one = probabilities * strata.shares_of(item)
        probabilities -= gaining_one
        probabilities[1:] += gaining_one[:-1]
    expected_counts = _at_least(probabilities @ strata.sizes)
    counts = _at_least(n_baskets)

    def together(n_items: int) -> Together:
        return Together(n_items=n_items, count=counts[n_items], expected_count=expected_counts[n_items])

    several = together(2 + int(np.argmax(counts[2:] - expected_counts[2:])))
    amount = float(units[several.n_items :].sum()) / amounts.units_per_amount if amounts else None
    return _Family(items, together(len(items)), several, amount, related=[])


def _at_least(exactly: Array) -> Array:
    """Turn the baskets with just j items into those with j or more."""
    return exactly[::-1].cumsum()[::-1]


def _as_finding(family: _Family, vocabulary: Vocabulary) -> Finding:
    items = [vocabulary.items[item] for item in family.items]
    is_pair = len(items) == 2
    names = wording.product_names(items, vocabulary)
    if is_pair:
        sentence = wording.pair_sentence(names, family.whole, n_with_rarer=items[-1].n_rows)
    else:
        sentence = wording.family_sentence(names, family.several)
    return Finding(
        sentence=sentence + wording.money_sentence(family.amount),
        items=[item.name for item in items],
        labels=[item.label or item.name for item in items],
        count=family.whole.count,
        expected_count=family.whole.expected_count,
        several=None if is_pair else family.several,
        related=[vocabulary.names[item] for item in family.related],
        amount=family.amount,
    )
