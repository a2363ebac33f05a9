"""What the methods that enumerate rows share: finding each class's rule groups, and turning groups into rules.

`core.mining.rule_groups` explains rule groups, and their upper and lower bounds.
"""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import scipy
from pydantic import Field

from core.classifiers.training import TrainingSet
from core.data.ragged import Ragged
from core.errors import quote
from core.kernels import Array
from core.mining.bitsets import as_integers
from core.mining.itemsets import min_count_for
from core.mining.rule_groups import Groups, find_groups, lower_bounds
from core.model import InputModel
from core.rules.ruleset import Rules

MAX_ROWS = 20_000
ENTROPY_DECIMALS = 9  # entropies are rounded, so that a rounding error does not break a tie between items


class RowSearchOptions(InputModel):
    max_nodes: int = Field(1_000_000, ge=1, le=1_000_000_000)
    """The most steps of the search for each class. It goes from the largest groups down, and says how far it came."""


class RuleGroupOptions(RowSearchOptions):
    max_lower_bounds: int = Field(20, ge=1, le=1000)
    """How many of a rule group's shortest antecedents are stored as rules."""


class ClassGroups:
    """The rule groups of every class. Making one runs the search.

    `min_support` is a share of each class's rows. The other keywords are those of `find_groups`.
    """

    def __init__(
        self,
        training: TrainingSet,
        options: RowSearchOptions,
        *,
        min_support: float = 0.0,
        min_confidence: float = 0.0,
        k: int = 0,
        by_ccs: bool = False,
        stop_when_covered: float = 0.0,
    ) -> None:
        rows = training.encoded.baskets.items
        allowed = ~training.encoded.is_class

        def search_class(label: int) -> Groups:
            in_class = training.labels == label
            min_count = min_count_for(min_support, None, int(in_class.sum()))
            return find_groups(
                rows,
                allowed,
                in_class,
                min_count,
                options.max_nodes,
                min_confidence=min_confidence,
                k=k,
                by_ccs=by_ccs,
                stop_when_covered=stop_when_covered,
            )

        self.training = training
        self.by_class = training.budget.map(search_class, range(training.n_classes), "enumerating rows")

    @property
    def n_nodes(self) -> int:
        """How many nodes the searches tried."""
        return sum(groups.n_nodes for groups in self.by_class)

    @property
    def n_groups(self) -> int:
        """How many groups the searches recorded."""
        return sum(len(groups.positives) for groups in self.by_class)

    @property
    def n_top_groups(self) -> int:
        """How many groups are among the best k of some row."""
        return sum(len(_distinct_ids(groups.top_groups)) for groups in self.by_class)

    @property
    def why_stopped(self) -> str | None:
        """The warning if a search stopped at its budget, or None if all were complete."""
        missed = [
            f"under {groups.complete_from_count:,} rows of {quote(name)}"
            for name, groups in zip(self.training.classes, self.by_class, strict=True)
            if groups.complete_from_count
        ]
        if not missed:
            return None
        return f"The search stopped at max_nodes, and may have missed groups of {', or '.join(missed)}."

    def ranked_at(self, rank: int) -> list[Array]:
        """Return, for each class, the ids of the groups that have this rank for some row. The best has rank 0."""
        return [groups.top_groups[:, rank] for groups in self.by_class]

    def as_rules(self, group_ids_by_class: list[Array]) -> Rules:
        """Return one rule for each of these groups, with the group's upper bound for its antecedent."""
        upper_bounds = []
        labels = []
        for label, group_ids in enumerate(group_ids_by_class):
            for group_id in _distinct_ids(group_ids):
                upper_bounds.append(self.by_class[label].upper_bound(group_id))
                labels.append(label)
        return self.training.rules_from_ids(Ragged.from_lists(upper_bounds), np.array(labels, np.int64))

    def to_lower_bounds(self, groups: Rules, max_lower_bounds: int) -> tuple[Rules, dict[str, Any]]:
        """Replace each rule of `as_rules` by a rule for each lower bound of its group.

        Returns the new rules, whose column `group` counts from 1, and the rule set's `details`, which list the groups.
        """
        upper_bounds = [tuple(item_ids) for item_ids in groups.antecedents.to_lists()]
        # A group may be in several of RCBT's tiers, and its lower bounds are searched for only once.
        lower_bounds_of = {upper: self._find_lower_bounds(upper, max_lower_bounds) for upper in set(upper_bounds)}

        names = self.training.encoded.vocabulary.names
        antecedents = []
        n_rules_by_group = []
        descriptions = []
        for number, upper in enumerate(upper_bounds, start=1):
            lowers = lower_bounds_of[upper]
            antecedents += lowers
            n_rules_by_group.append(len(lowers))
            descriptions.append(
                {
                    "group": number,
                    "upper_bound": [names[item] for item in upper],
                    "lower_bounds": [[names[item] for item in lower] for lower in lowers],
                }
            )

        # All the rules of a group have the same counts, so each starts as a copy of the group's own rule.
        group_of_rule = np.repeat(np.arange(len(groups)), n_rules_by_group).astype(np.int32)
        copies = groups.take(group_of_rule).with_columns(group=group_of_rule + 1)
        return replace(copies, antecedents=Ragged.from_lists(antecedents)), {"groups": descriptions}

    def _find_lower_bounds(self, upper_bound: tuple[int, ...], max_lower_bounds: int) -> list[list[int]]:
        """Return a group's shortest lower bounds as item ids, preferring the items that say most about the class."""
        items = sorted(upper_bound, key=lambda item: self._conditional_entropies[item])
        tidsets = [self._tidsets[item] for item in items]
        all_rows = (1 << self.training.n_rows) - 1
        bounds = lower_bounds(tidsets, all_rows, max_lower_bounds)
        return [sorted(items[position] for position in bound) for bound in bounds]

    @cached_property
    def _tidsets(self) -> dict[int, int]:
        """Each item's rows, as the bits of an integer."""
        every_item = np.ones(len(self.training.encoded.vocabulary.items), bool)
        return as_integers(self.training.encoded.baskets.items, every_item)

    @cached_property
    def _conditional_entropies(self) -> Array:
        """For each item, the entropy of the class once it is known whether a row has the item, times n_rows."""
        data = self.training.encoded
        with_item = self.training.count_by_class(data.baskets.items, len(data.vocabulary.items))
        without_item = self.training.class_counts - with_item
        entropies = _total_entropy(with_item) + _total_entropy(without_item)
        return entropies.round(ENTROPY_DECIMALS)


def _total_entropy(counts: Array) -> Array:
    """Return the entropy of each row of counts, times the row's sum."""
    return scipy.special.entr(counts).sum(axis=1) - scipy.special.entr(counts.sum(axis=1))


def _distinct_ids(group_ids: Array) -> Array:
    """Drop repeats, and the -1 that fills the list of a row with fewer than k groups."""
    return np.unique(group_ids[group_ids >= 0])
