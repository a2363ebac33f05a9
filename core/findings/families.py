"""Grouping pairs of products that sell together into families, without chaining one family to the next.

Two products are *linked* if their pair is significant. A family starts from the strongest link that is left, and takes
in one product at a time. The product must be linked to most of the members, and at least half as strongly as the first
two are. So a single product that goes with two families does not join them.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import combinations, product
from typing import NamedTuple

MIN_LINKED_SHARE = 2 / 3  # a new member is linked to more than this share of the members
MIN_RELATIVE_STRENGTH = 0.5
MAX_FAMILIES_PER_ITEM = 3


class Link(NamedTuple):
    first: int
    second: int
    strength: float  # above 0


class LinkGraph:
    """The links must come strongest first.

    >>> LinkGraph([Link(0, 1, 0.9), Link(3, 4, 0.8), Link(0, 2, 0.7), Link(1, 2, 0.7), Link(2, 3, 0.1)]).families
    [[0, 1, 2], [3, 4], [2, 3]]
    """

    def __init__(self, links: Iterable[Link]) -> None:
        links = list(links)
        self._strengths: dict[int, dict[int, float]] = defaultdict(dict)  # by item, and then by its neighbour
        for first, second, strength in links:
            self._strengths[first][second] = strength
            self._strengths[second][first] = strength

        self.families: list[list[int]] = []
        self._n_families: Counter[int] = Counter()
        # By item: the other members of its families so far, and all that is linked to those.
        self._explained: dict[int, set[int]] = defaultdict(set)
        for first, second, strength in links:
            if self._is_new([first], second):
                self._add_family(self._grown([first, second], MIN_RELATIVE_STRENGTH * strength))

    def are_related(self, family: Sequence[int], other: Sequence[int]) -> bool:
        """Return whether two families are linked to each other at least half as strongly as the looser is within."""
        own = [item for item in family if item not in other]
        others = [item for item in other if item not in family]
        within = min(self._mean_strength(combinations(each, 2)) for each in (family, other))
        return self._mean_strength(product(own, others)) >= MIN_RELATIVE_STRENGTH * within

    def _mean_strength(self, pairs: Iterable[tuple[int, int]]) -> float:
        strengths = [self._strengths[first].get(second, 0.0) for first, second in pairs]
        return sum(strengths) / max(1, len(strengths))

    def _add_family(self, members: list[int]) -> None:
        self.families.append(members)
        self._n_families.update(members)
        for member, other in product(members, repeat=2):
            if other != member:
                self._explained[member].update([other], self._strengths[other])

    def _is_new(self, members: list[int], item: int) -> bool:
        """Return whether it says something new that the item goes with these members.

        It does not if one of them is in a family already, and the other goes with another of that family too.
        """
        if any(self._n_families[each] >= MAX_FAMILIES_PER_ITEM for each in (*members, item)):
            return False
        return not any(item in self._explained[member] or member in self._explained[item] for member in members)

    def _grown(self, pair: list[int], min_strength: float) -> list[int]:
        """Add the item with the strongest links to the members, for as long as their mean is `min_strength` or more."""
        members: list[int] = []
        n_links: Counter[int] = Counter()  # by item, to the members
        strength_sums: dict[int, float] = defaultdict(float)
        newcomers = pair
        while newcomers:
            members += newcomers
            for newcomer in newcomers:
                for neighbour, strength in self._strengths[newcomer].items():
                    n_links[neighbour] += 1
                    strength_sums[neighbour] += strength
            candidates = [
                item
                for item, strength_sum in strength_sums.items()
                if n_links[item] > MIN_LINKED_SHARE * len(members)
                and strength_sum >= min_strength * len(members)
                and item not in members
            ]
            candidates.sort(key=lambda item: (-strength_sums[item], item))
            newcomers = next(([item] for item in candidates if self._is_new(members, item)), [])
        return members
