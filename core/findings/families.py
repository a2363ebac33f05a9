"""Grouping pairs of products that sell together into families, without chaining one family to the next.

Two products are *linked* if their pair is significant. A family starts from the strongest link that is left, and takes
in one product at a time. The product must be linked to most of the members, and about as strongly as they are to each
other. So a single product that goes with two families does not join them.
"""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

MIN_LINKED_SHARE = 2 / 3  # a new member is linked to more than this share of the members
MIN_RELATIVE_STRENGTH = 0.5  # of its mean link to the members, beside their mean link to each other
MAX_FAMILIES_PER_PRODUCT = 3


class Link(NamedTuple):
    first: int
    second: int
    strength: float  # above 0


def find_families(links: Iterable[Link]) -> list[list[int]]:
    """Return families of two or more products. The links must come strongest first.

    >>> find_families([Link(0, 1, 0.9), Link(3, 4, 0.8), Link(0, 2, 0.7), Link(1, 2, 0.7), Link(2, 3, 0.1)])
    [[0, 1, 2], [3, 4], [2, 3]]
    """
    links = list(links)
    graph = _Graph(links)
    for first, second, _ in links:
        if graph.is_new([first], second):
            graph.add_family(graph.grown([first, second]))
    return graph.families


class _Graph:
    def __init__(self, links: list[Link]) -> None:
        self.families: list[list[int]] = []
        self._strengths: dict[int, dict[int, float]] = defaultdict(dict)  # by product, and then by its neighbour
        for first, second, strength in links:
            self._strengths[first][second] = strength
            self._strengths[second][first] = strength
        self._n_families: dict[int, int] = defaultdict(int)
        # By product: the other members of its families so far, and all that is linked to those.
        self._explained: dict[int, set[int]] = defaultdict(set)

    def add_family(self, members: list[int]) -> None:
        self.families.append(members)
        for member in members:
            self._n_families[member] += 1
            for other in members:
                if other != member:
                    self._explained[member].update([other], self._strengths[other])

    def is_new(self, members: list[int], product: int) -> bool:
        """Return whether it says something new that the product goes with these members.

        It does not if one of them is in a family already, and the other goes with another of that family too.
        """
        if any(self._n_families[each] >= MAX_FAMILIES_PER_PRODUCT for each in (*members, product)):
            return False
        return not any(product in self._explained[each] or each in self._explained[product] for each in members)

    def grown(self, members: list[int]) -> list[int]:
        """Add to a pair the product that fits best, for as long as one fits."""
        first, second = members
        inner_strength = self._strengths[first][second]  # the sum over the members' pairs
        n_links: dict[int, int] = defaultdict(int)  # by product, to the members
        strength_sums: dict[int, float] = defaultdict(float)
        newcomers = [first, second]
        while True:
            for newcomer in newcomers:
                for neighbour, strength in self._strengths[newcomer].items():
                    n_links[neighbour] += 1
                    strength_sums[neighbour] += strength
            size = len(members)
            mean_strength = inner_strength / (size * (size - 1) / 2)
            candidates = [
                product
                for product, strength_sum in strength_sums.items()
                if n_links[product] > MIN_LINKED_SHARE * size
                and strength_sum / size >= MIN_RELATIVE_STRENGTH * mean_strength
                and product not in members
            ]
            candidates.sort(key=lambda product: (-strength_sums[product], product))
            best = next((product for product in candidates if self.is_new(members, product)), None)
            if best is None:
                return members
            members = [*members, best]
            inner_strength += strength_sums[best]
            newcomers = [best]
