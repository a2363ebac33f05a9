"""Testing rules within strata. These are the tests of `significance`, with one contingency table for each stratum."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from core.data.baskets import Baskets
from core.data.ragged import Ragged
from core.kernels import Array, inline_kernel, kernel
from core.kernels.bits import count_common
from core.kernels.fisher import log_factorials
from core.kernels.projection import WORD_BITS
from core.kernels.strata import ANTECEDENT, CONSEQUENT, TOTAL, expected_count, log_binomial, log_p_within_strata
from core.mining.bitsets import Bitsets, make_bitsets
from core.rules.ruleset import Rules


class StratifiedResults(NamedTuple):
    """Each array is float64, with an entry for each rule."""

    expected_counts: Array
    log_p: Array  # 0 in place of one that is plainly over the threshold
    best_later_log_p: Array  # the lowest that a specialisation could have, if every condition must earn its place


class StratumCounts:
    """How many baskets each stratum has, and how many of them hold each item. That is enough to test pairs."""

    def __init__(self, sizes: Array, item_counts: csr_array) -> None:
        self.sizes = sizes  # int64, n_strata
        self._item_counts = item_counts

    @property
    def item_counts(self) -> csr_array:
        """The baskets that hold each item in each stratum (int64, (n_items, n_strata))."""
        return self._item_counts

    @cached_property
    def _log_factorials(self) -> Array:
        return log_factorials(self.sizes.max())

    def shares_of(self, item: int) -> Array:
        """Return the share of each stratum's baskets that hold the item."""
        entries = slice(*self.item_counts.indptr[item : item + 2])
        strata = self.item_counts.indices[entries]
        shares = np.zeros(len(self.sizes))
        shares[strata] = self.item_counts.data[entries] / self.sizes[strata]
        return shares

    def test_pairs(self, rules: Rules, max_log_p: float) -> StratifiedResults:
        """Like `test`, and much faster, for rules of one condition. It finds no bound for their specialisations."""
        counts = self.item_counts
        by_item = _SparseRows(counts.indptr.astype(np.int64), counts.indices.astype(np.int32), counts.data)
        results = _no_results(len(rules))
        pairs = np.column_stack([rules.antecedents.values, rules.consequents.values, rules.columns["count"]])
        _test_pairs(pairs.astype(np.int64), by_item, self.sizes, max_log_p, self._log_factorials, results)
        return results

    def test(self, rules: Rules, max_log_p: float, *, takes_largest: bool = True) -> StratifiedResults:
        """Test the rules, which must have one condition unless the baskets themselves are at hand."""
        return self.test_pairs(rules, max_log_p)


def count_by_stratum(baskets: Baskets, stratum_by_basket: Array, n_strata: int) -> csr_array:
    """Return the `item_counts` of these baskets. One whose stratum is negative is left out."""
    rows = baskets.items
    stratum_by_entry = stratum_by_basket[rows.row_ids]
    is_counted = stratum_by_entry >= 0
    weights = np.repeat(baskets.weights, rows.lengths)[is_counted].astype(np.int64)
    cells = (rows.values[is_counted], stratum_by_entry[is_counted])
    return csr_array((weights, cells), shape=(len(baskets.names), n_strata))


class Strata(StratumCounts):
    """Baskets of weight 1 in strata. A basket whose stratum is negative is left out."""

    def __init__(self, baskets: Baskets, stratum_by_basket: Array, tested_items: Array | None = None) -> None:
        """`tested_items` is a mask of the items that rules of several conditions may have; by default all."""
        self._baskets = baskets
        self._stratum_by_basket = stratum_by_basket
        self._tested_items = np.ones(len(baskets.names), bool) if tested_items is None else tested_items
        self.sizes = np.bincount(stratum_by_basket[stratum_by_basket >= 0], minlength=1)

    @cached_property
    def item_counts(self) -> csr_array:
        return count_by_stratum(self._baskets, self._stratum_by_basket, len(self.sizes))

    @cached_property
    def _word_offsets(self) -> Array:
        """A stratum has the words offsets[s]:offsets[s + 1] of each bitset to itself (int64, n_strata + 1)."""
        return np.append(0, np.cumsum(-(-self.sizes // WORD_BITS)))

    @cached_property
    def _bitsets(self) -> Bitsets:
        by_stratum = np.argsort(self._stratum_by_basket, kind="stable")
        by_stratum = by_stratum[self._stratum_by_basket[by_stratum] >= 0]
        rows = self._baskets.items.take(by_stratum)

        # Empty rows fill the last word of each stratum.
        first_rows = np.cumsum(self.sizes) - self.sizes
        shifts = WORD_BITS * self._word_offsets[:-1] - first_rows
        lengths = np.zeros(WORD_BITS * self._word_offsets[-1], np.int64)
        lengths[np.arange(rows.size) + np.repeat(shifts, self.sizes)] = rows.lengths
        return make_bitsets(Ragged.from_lengths(lengths, rows.values), self._tested_items)

    def test(self, rules: Rules, max_log_p: float, *, takes_largest: bool = True) -> StratifiedResults:
        """Test each rule against its immediate generalisations, and take the largest p-value or the smallest."""
        results = _no_results(len(rules))
        layout = _StratifiedBitsets(self._bitsets, self._word_offsets, self.sizes, self._log_factorials)
        _test_rules(rules.antecedents, rules.consequents.values, layout, max_log_p, takes_largest, results)
        return results


def _no_results(n_rules: int) -> StratifiedResults:
    return StratifiedResults(np.zeros(n_rules), np.zeros(n_rules), np.full(n_rules, -math.inf))


class StratifiedFilter:
    """A `RuleFilter` that accepts the rules which are significant within the strata, with ln p as their `value`."""

    def __init__(
        self, strata: StratumCounts, max_log_p_by_length: Sequence[float], takes_largest: bool, gated: bool
    ) -> None:
        self._strata = strata
        self._max_log_p_by_length = max_log_p_by_length
        self._takes_largest = takes_largest
        self._gated = gated

    def accept(self, rules: Rules) -> Rules:
        length = _length_of(rules)
        max_log_p = self._max_log_p_by_length[length - 1]
        if length == 1:
            results = self._strata.test_pairs(rules, max_log_p)
        else:
            results = self._strata.test(rules, max_log_p, takes_largest=self._takes_largest)
        is_accepted = (results.log_p <= max_log_p) & exceeds_expected(rules, results.expected_counts)
        tested = rules.with_columns(value=results.log_p, expected_count=results.expected_counts)
        return tested.take(np.flatnonzero(is_accepted))

    def may_extend(self, rules: Rules) -> Array:
        is_open = np.ones(len(rules), bool)
        if not len(rules):
            return is_open
        length = _length_of(rules)
        max_log_p = self._max_log_p_by_length[length - 1]
        # Only a gated search needs the p-values here, and no test is run for a level that nothing can reach.
        results = self._strata.test(rules, max_log_p if self._gated else -math.inf, takes_largest=self._takes_largest)
        if self._gated:
            is_open &= results.log_p <= max_log_p
        if self._takes_largest:
            is_open &= results.best_later_log_p <= max(self._max_log_p_by_length[length:])
        return is_open


def exceeds_expected(rules: Rules, expected_counts: Array) -> Array:
    """Return a mask of the rules whose count is above the expected one by more than a rounding error."""
    return rules.columns["count"] > expected_counts * (1 + 1e-9)


def _length_of(rules: Rules) -> int:
    """The rules of a search's batch all have the same number of conditions."""
    return int(rules.antecedents.lengths.max(initial=1))


class _SparseRows(NamedTuple):
    """A matrix of counts by item and stratum, in the CSR layout."""

    offsets: Array  # int64, n_items + 1
    strata: Array  # int32, n_entries; ascending for each item
    counts: Array  # int64, n_entries


class _StratifiedBitsets(NamedTuple):
    bitsets: Bitsets
    word_offsets: Array  # int64, n_strata + 1
    sizes: Array  # int64, n_strata
    log_factorials: Array  # float64, up to the largest size


@kernel
def _test_pairs(
    pairs: Array,
    by_item: _SparseRows,
    sizes: Array,
    max_log_p: float,
    log_factorial_table: Array,
    results: StratifiedResults,
) -> None:
    """Write `results` for the rows of `pairs` (int64, (n_rules, 3)), which are two items and their count."""
    offsets, strata, counts = by_item
    margins = np.empty((len(sizes), 3), np.int64)
    for row in range(len(pairs)):
        antecedent, consequent, count = pairs[row]
        # Only the strata that hold both items matter.
        n_shared = 0
        left = offsets[antecedent]
        right = offsets[consequent]
        while left < offsets[antecedent + 1] and right < offsets[consequent + 1]:
            left_stratum = strata[left]
            right_stratum = strata[right]
            if left_stratum == right_stratum:
                margins[n_shared, TOTAL] = sizes[left_stratum]
                margins[n_shared, ANTECEDENT] = counts[left]
                margins[n_shared, CONSEQUENT] = counts[right]
                n_shared += 1
            left += left_stratum <= right_stratum
            right += right_stratum <= left_stratum
        results.expected_counts[row] = expected_count(margins[:n_shared])
        results.log_p[row] = log_p_within_strata(count, margins[:n_shared], max_log_p, log_factorial_table)


@kernel
def _test_rules(
    antecedents: Ragged,
    consequents: Array,
    layout: _StratifiedBitsets,
    max_log_p: float,
    takes_largest: bool,
    results: StratifiedResults,
) -> None:
    """Write `results` for the rules with these antecedents and `consequents` (int32, n_rules)."""
    table = layout.log_factorials
    n_strata = len(layout.sizes)
    covered = np.empty(layout.bitsets.n_words, np.uint64)
    positives = np.empty(n_strata, np.int64)
    margins = np.empty((n_strata, 3), np.int64)
    for rule in range(len(consequents)):
        items = antecedents.values[antecedents.offsets[rule] : antecedents.offsets[rule + 1]]
        consequent = consequents[rule]
        _count_by_stratum(items, -1, consequent, layout, covered, margins[:, ANTECEDENT], positives)
        count = positives.sum()

        _count_by_stratum(items[:0], -1, consequent, layout, covered, margins[:, TOTAL], margins[:, CONSEQUENT])
        results.expected_counts[rule] = expected_count(margins)
        # No specialisation does better against the whole data than one with all these positives and no negatives.
        best_later_log_p = 0.0
        for stratum in range(n_strata):
            best_later_log_p += log_binomial(margins[stratum, CONSEQUENT], positives[stratum], table)
            best_later_log_p -= log_binomial(margins[stratum, TOTAL], positives[stratum], table)
        log_p = log_p_within_strata(count, margins, max_log_p, table) if takes_largest else 0.0

        for left_out in range(len(items)):
            _count_by_stratum(items, left_out, consequent, layout, covered, margins[:, TOTAL], margins[:, CONSEQUENT])
            best_later_log_p = max(best_later_log_p, _best_log_p_of_condition(positives, margins, table))
            if not takes_largest:
                log_p = min(log_p, log_p_within_strata(count, margins, max_log_p, table))
            elif log_p <= max_log_p and len(items) > 1:
                log_p = max(log_p, log_p_within_strata(count, margins, max_log_p, table))
        has_negatives = count < margins[:, ANTECEDENT].sum()  # without any, a further condition can exclude none
        results.best_later_log_p[rule] = best_later_log_p if has_negatives else 0.0
        results.log_p[rule] = log_p


@inline_kernel
def _best_log_p_of_condition(positives: Array, margins: Array, log_factorial_table: Array) -> float:
    """Return the lowest ln p that a condition could have in a longer rule, where it excludes no more negatives.

    `margins` are those of its test in this rule, and `positives` (int64, n_strata) are the first cells.
    """
    log_p = 0.0
    for stratum in range(len(positives)):
        total, antecedent, consequent = margins[stratum]
        excluded_negatives = total - antecedent - consequent + positives[stratum]
        log_p -= log_binomial(positives[stratum] + excluded_negatives, positives[stratum], log_factorial_table)
    return log_p


@kernel
def _count_by_stratum(
    items: Array,
    left_out: int,
    consequent: int,
    layout: _StratifiedBitsets,
    covered: Array,
    n_covered: Array,
    n_positives: Array,
) -> None:
    """Count the baskets that hold the `items` (int32), but for the one at position `left_out`, in each stratum.

    It writes those counts to `n_covered`, and the counts of those that also hold the consequent to `n_positives` (both
    int64, n_strata). `covered` (uint64, n_words) is overwritten.
    """
    words, starts, n_words = layout.bitsets
    covered[:] = ~np.uint64(0)
    has_condition = False
    for position in range(len(items)):
        if position != left_out:
            has_condition = True
            item_start = starts[items[position]]
            for word in range(n_words):
                covered[word] &= words[np.uint64(item_start + word)]
    for stratum in range(len(layout.sizes)):
        first = layout.word_offsets[stratum]
        length = layout.word_offsets[stratum + 1] - first
        n_positives[stratum] = count_common(covered, first, words, starts[consequent] + first, length)
        if has_condition:
            n_covered[stratum] = count_common(covered, first, covered, first, length)
        else:
            n_covered[stratum] = layout.sizes[stratum]
