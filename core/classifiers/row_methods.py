"""What the methods that enumerate rows share: the search of each class, and its groups as rules."""

from dataclasses import replace
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
import scipy
from pydantic import Field

from core.classifiers.training import TrainingSet
from core.data.ragged import Ragged
from core.errors import quote
from core.kernels import Array
from core.mining.bitsets import make_bitsets
from core.mining.itemsets import min_count_for
from core.mining.rule_groups import Groups, find_groups, lower_bounds
from core.model import InputModel
from core.rules.ruleset import Rules

MAX_ROWS = 20_000


class NodeBudget(InputModel):
    max_nodes: int = Field(1_000_000, ge=1, le=1_000_000_000)
    """For each class. The search goes from the largest groups to the smallest, and says how far it came."""


class Grouped(NodeBudget):
    max_lower_bounds: int = Field(20, ge=1, le=1000)
    """The shortest antecedents that stand for a group."""


class ClassGroups:
    def __init__(self, training: TrainingSet, options: NodeBudget, min_support: float = 0, **wanted: Any) -> None:
        self.training = training
        rows, allowed = training.data.baskets.items, ~training.data.is_class

        def search(number: int) -> Groups:
            in_class = training.labels == number
            min_count = min_count_for(min_support, None, int(in_class.sum()))
            return find_groups(rows, allowed, in_class, min_count, options.max_nodes, **wanted)

        self.by_class = training.budget.map(search, range(len(training.classes)), "enumerating rows")
        self.n_nodes = sum(groups.n_nodes for groups in self.by_class)
        self._lower_bounds: dict[tuple[int, ...], list[list[int]]] = {}

    @property
    def why_stopped(self) -> str | None:
        cut = [
            f"under {groups.whole_from:,} rows of {quote(name)}"
            for name, groups in zip(self.training.classes, self.by_class, strict=True)
            if groups.whole_from
        ]
        return f"The search stopped at max_nodes, and may have missed groups of {', or '.join(cut)}." if cut else None

    def as_rules(self, chosen: list[Array]) -> Rules:
        """Some groups of each class, with their upper bounds for antecedents."""
        chosen = [np.unique(numbers[numbers >= 0]) for numbers in chosen]
        pairs = zip(self.by_class, chosen, strict=True)
        bounds = Ragged.from_lists(groups.upper_bound(number) for groups, numbers in pairs for number in numbers)
        return self.training.counted(bounds, np.repeat(np.arange(len(chosen)), list(map(len, chosen))))

    @cached_property
    def _holders(self) -> list[int]:
        """Each item's rows, as the bits of an integer."""
        rows, n_items = self.training.data.baskets.items, len(self.training.data.vocabulary.items)
        words, starts, n_words = make_bitsets(rows, np.ones(n_items, bool))
        return [int.from_bytes(words[start : start + n_words].tobytes(), "little") for start in starts]

    @cached_property
    def _entropies(self) -> Array:
        """Of the classes, once it is known whether a row has the item."""
        rows, labels, k = self.training.data.baskets.items, self.training.labels, len(self.training.classes)
        cells = rows.values.astype(np.int64) * k + labels[rows.row_ids]
        inside = np.bincount(cells, minlength=len(self._holders) * k).reshape(-1, k)
        sides = np.stack([inside, np.bincount(labels) - inside])
        return (scipy.special.entr(sides).sum(axis=2) - scipy.special.entr(sides.sum(axis=2))).sum(axis=0).round(9)

    def by_lower_bounds(self, groups: Rules, most: int) -> tuple[Rules, dict[str, Any]]:
        """A rule for each lower bound, with its group's number from 1; and the groups, for the rule set's details."""
        names, everyone = self.training.data.vocabulary.names, (1 << len(self.training.labels)) - 1
        lists, described = [], []
        for number, upper in enumerate(groups.antecedents.to_lists(), 1):
            items = tuple(sorted(upper, key=self._entropies.__getitem__))
            if items not in self._lower_bounds:
                bounds = lower_bounds([self._holders[item] for item in items], everyone, most)
                self._lower_bounds[items] = [sorted(items[position] for position in bound) for bound in bounds]
            lists.append(self._lower_bounds[items])
            lowers = [[names[item] for item in bound] for bound in lists[-1]]
            described.append({"group": number, "upper_bound": [names[item] for item in upper], "lower_bounds": lowers})
        owners = np.repeat(np.arange(len(groups)), [len(bounds) for bounds in lists]).astype(np.int32)
        rules = groups.take(owners).with_columns(group=owners + 1)
        return replace(rules, antecedents=Ragged.from_lists(chain.from_iterable(lists))), {"groups": described}
