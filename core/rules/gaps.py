"""Gaps: the columns that some rule reads, and whose value a row does not give.

In a classifier that has `if_unknown`, a rule with a condition on a gap counts by a share of its weights, provided that
its other conditions hold. Such a row is matched as if it met every condition that it might meet, and each rule that
matches is then given its share.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from core.data.column_encoder import Gap
from core.data.conditions import Condition, IsMissing
from core.data.dataset import Dataset
from core.data.ragged import Ragged
from core.data.vocabulary import Vocabulary
from core.kernels import Array


def gap_finder(vocabulary: Vocabulary, columns: Sequence[str], dataset: Dataset) -> Callable[[Array], Array]:
    """Return a function from records' positions to their `Gap` in each column (int8, n_records x n_columns)."""
    positions = {name: position for position, name in enumerate(columns)}
    lookups = []
    for encoder, column in vocabulary.columns_in(dataset):
        if encoder.feature.name in positions:
            gaps_by_code = np.array(encoder.gaps, np.int8)[encoder.states(column)]
            lookups.append((positions[encoder.feature.name], gaps_by_code, column.codes))

    def find_gaps(records: Array) -> Array:
        gaps = np.full((len(records), len(columns)), Gap.ABSENT, np.int8)
        for position, gaps_by_code, codes in lookups:
            gaps[:, position] = gaps_by_code[codes[records]]
        return gaps

    return find_gaps


def _is_undecided(condition: Condition, gap: Gap) -> bool:
    """Return whether this gap leaves it open if the condition holds."""
    if isinstance(condition, IsMissing):
        return gap is Gap.ABSENT  # A null meets it, and any value fails it.
    return gap is not Gap.NONE


class PartialRules:
    """Finds the rules that count in part, and their shares.

    A term is one column of one rule. The terms are numbered rule by rule, and within a rule in the order of the
    columns' names, which is the order in which the exported SQL multiplies the shares too.
    `gaps` is always a `Gap` for each basket and each of `columns` (int8, n_baskets x n_columns).
    """

    def __init__(
        self, vocabulary: Vocabulary, antecedents: Ragged, columns: Sequence[str], if_unknown: list[dict[str, float]]
    ) -> None:
        self._columns = columns
        positions = {name: position for position, name in enumerate(columns)}

        # List number position * len(Gap) + gap has the items that this gap in this column leaves undecided.
        undecided_items: list[list[int]] = [[] for _ in range(len(columns) * len(Gap))]
        for item_id, item in enumerate(vocabulary.items):
            if item.column is not None and item.column in positions:
                for gap in Gap:
                    if _is_undecided(item.condition, gap):
                        undecided_items[positions[item.column] * len(Gap) + gap].append(item_id)
        self._undecided_items = Ragged.from_lists(undecided_items)

        term_columns = []
        term_shares = []
        is_undecided = []
        for item_ids, shares in zip(antecedents.to_lists(), if_unknown, strict=True):
            conditions = defaultdict(list)
            for item_id in item_ids:
                item = vocabulary.items[item_id]
                conditions[item.column].append(item.condition)
            names = sorted(shares)
            term_columns.append([positions[name] for name in names])
            for name in names:
                term_shares.append(shares[name])
                is_undecided.append([any(_is_undecided(one, gap) for one in conditions[name]) for gap in Gap])
        self._term_columns = Ragged.from_lists(term_columns)  # by rule: the position of each term's column
        self._n_terms = self._term_columns.lengths
        self._term_shares = np.array(term_shares, float)
        self._is_undecided = np.array(is_undecided, bool).reshape(-1, len(Gap))  # n_terms x n_gaps

    def with_undecided_items(self, baskets: Ragged, gaps: Array) -> Ragged:
        """Return the baskets together with all the items that their gaps leave undecided."""
        rows, columns = gaps.nonzero()
        undecided = self._undecided_items.take(columns * len(Gap) + gaps[rows, columns])
        row_ids = np.concatenate([baskets.row_ids, rows[undecided.row_ids]])
        items = np.concatenate([baskets.values, undecided.values])
        return Ragged.from_pairs(row_ids, items, baskets.size)

    def shares(self, rows: Array, rules: Array, gaps: Array) -> Array:
        """Return the share of its weights by which each of `rules` counts, in the row of `gaps` that `rows` gives."""
        shares = np.ones(len(rules))
        for entries, terms in self._undecided_terms(rows, rules, gaps):
            shares[entries] *= self._term_shares[terms]
        return shares

    def undecided_columns(self, rule: int, row_gaps: Sequence[int]) -> list[str]:
        """Return the columns because of which a rule counts in part, given one row of `gaps`."""
        first_term = self._term_columns.offsets.item(rule)
        terms = enumerate(self._term_columns.at(rule), first_term)
        return [self._columns[column] for term, column in terms if self._is_undecided[term, row_gaps[column]]]

    def groups(self, rows: Array, rules: Array, gaps: Array) -> Array:
        """Return a number for each entry, which is equal where the rule and its undecided columns are the same."""
        groups = rules.astype(np.int64)
        for entries, _ in self._undecided_terms(rows, rules, gaps):
            split_groups = 2 * groups
            split_groups[entries] += 1
            _, groups = np.unique(split_groups, return_inverse=True)  # keeps the numbers small
        return groups

    def _undecided_terms(self, rows: Array, rules: Array, gaps: Array) -> Iterator[tuple[Array, Array]]:
        """Yield the entries of `rules` whose first term is undecided, with those terms; then the second, and so on."""
        n_terms = self._n_terms[rules]
        first_terms = self._term_columns.offsets[rules]
        for depth in range(n_terms.max(initial=0)):
            (entries,) = (n_terms > depth).nonzero()
            terms = first_terms[entries] + depth
            term_gaps = gaps[rows[entries], self._term_columns.values[terms]]
            is_undecided = self._is_undecided[terms, term_gaps]
            yield entries[is_undecided], terms[is_undecided]
