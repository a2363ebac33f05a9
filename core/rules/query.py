"""Filtering, sorting and paging a rule set, a chunk at a time."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from core.data.ragged import Ragged
from core.errors import InvalidInput
from core.kernels import Array
from core.rules.ruleset import CHUNK_RULES, Rules, RuleSet


@dataclass(frozen=True)
class Filter:
    """All of its conditions must hold. An item is named as `Vocabulary.resolve` takes it."""

    items: Sequence[str] = ()
    antecedent: Sequence[str] = ()
    consequent: Sequence[str] = ()
    least: dict[str, float] = field(default_factory=dict)
    most: dict[str, float] = field(default_factory=dict)
    redundant: bool | None = None

    def rows(self, ruleset: RuleSet, rules: Rules) -> Array:
        """The positions in a chunk of the rules that pass."""
        kept = np.ones(len(rules), bool)
        if self.redundant is not None:
            if "redundant" not in rules.columns:
                raise InvalidInput(
                    "unknown_measure", f"Rules of the kind {ruleset.info.kind} are not marked redundant."
                )
            kept &= rules.columns["redundant"] == self.redundant
        sides: list[tuple[Sequence[str], list[Ragged]]] = [
            (self.items, [rules.antecedents, rules.consequents]),
            (self.antecedent, [rules.antecedents]),
            (self.consequent, [rules.consequents]),
        ]
        for names, lists in sides:
            for name in names:
                wanted = np.zeros(len(ruleset.vocabulary.items), bool)
                wanted[ruleset.vocabulary.resolve(name)] = True
                kept &= np.logical_or.reduce([side.contains_any(wanted) for side in lists])
        for name, bound in self.least.items():
            kept &= ruleset.values(rules, name) >= bound
        for name, bound in self.most.items():
            kept &= ruleset.values(rules, name) <= bound
        return np.flatnonzero(kept)


class Cursor(NamedTuple):
    """A rule's place in an order: by key, undefined last, then by position."""

    key: float
    position: int


class Page(NamedTuple):
    positions: Array
    total: int
    last: Cursor | None  # where the next page starts after, if there is one


def find_page(ruleset: RuleSet, wanted: Filter, sort: str | None, limit: int, after: Cursor | None) -> Page:
    """`sort` is a measure, with a minus in front for descending. Without it, rules come by rank."""
    after = after or Cursor(-math.inf, -1)
    if wanted == Filter() and sort in (None, "rank"):
        total = ruleset.info.n_rules
        positions = np.arange(min(after.position + 1, total), min(after.position + 2 + limit, total))
        return _page(np.zeros(len(positions)), positions, total, limit)
    keys, positions, total = np.empty(0), np.empty(0, np.int64), 0
    for number in range(ruleset.n_chunks):
        rules = ruleset.chunk(number)
        rows = wanted.rows(ruleset, rules)
        total += len(rows)
        new_positions = rows + number * CHUNK_RULES
        new_keys = _keys(ruleset, rules, rows, new_positions, sort)
        later = new_positions > after.position
        if math.isnan(after.key):
            ahead = np.isnan(new_keys) & later
        else:
            ahead = ~(new_keys <= after.key) | ((new_keys == after.key) & later)
        if len(keys) > limit and not np.isnan(keys[-1]):
            ahead &= new_keys < keys[-1]
        keys, positions = np.append(keys, new_keys[ahead]), np.append(positions, new_positions[ahead])
        best = np.argsort(keys, kind="stable")[: limit + 1]
        keys, positions = keys[best], positions[best]
    return _page(keys, positions, total, limit)


def _keys(ruleset: RuleSet, rules: Rules, rows: Array, positions: Array, sort: str | None) -> Array:
    if sort is None:
        return np.zeros(len(rows))
    name = sort.removeprefix("-")
    keys = positions.astype(float) if name == "rank" else ruleset.sort_keys(rules, name)[rows]
    return -keys if sort.startswith("-") else keys


def _page(keys: Array, positions: Array, total: int, limit: int) -> Page:
    last = Cursor(float(keys[limit - 1]), int(positions[limit - 1])) if len(positions) > limit else None
    return Page(positions[:limit], total, last)


def find_sample(ruleset: RuleSet, wanted: Filter, limit: int) -> Page:
    """Rules at even steps of rank, among those that pass."""
    chunks = range(ruleset.n_chunks)
    passing = np.concatenate([wanted.rows(ruleset, ruleset.chunk(number)) + number * CHUNK_RULES for number in chunks])
    size = min(limit, len(passing))
    return Page(passing[np.arange(size) * len(passing) // max(1, size)], len(passing), None)
