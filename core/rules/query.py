"""Filtering, sorting and paging a rule set, a chunk at a time."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from core.data.vocabulary import Vocabulary
from core.errors import InvalidInput
from core.kernels import Array
from core.rules.ruleset import Rules, RuleSet, chunk_start


@dataclass(frozen=True)
class Filter:
    """Conditions that a rule must all meet. An item is named as `Vocabulary.resolve` takes it."""

    items: Sequence[str] = ()  # on either side
    antecedent: Sequence[str] = ()
    consequent: Sequence[str] = ()
    minimums: dict[str, float] = field(default_factory=dict)  # inclusive bounds, by measure, column or length
    maximums: dict[str, float] = field(default_factory=dict)
    flags: dict[str, bool] = field(default_factory=dict)  # the values that boolean columns must have

    @property
    def is_empty(self) -> bool:
        return self == Filter()

    def rows(self, ruleset: RuleSet, rules: Rules) -> Array:
        """Return the rows of the rules in a chunk that pass."""
        passes = self._has_items(ruleset.vocabulary, rules)
        for name, value in self.flags.items():
            if name not in rules.columns:
                raise InvalidInput("unknown_measure", f"Rules of the kind {ruleset.info.kind} are not marked {name}.")
            passes &= rules.columns[name] == value
        for name, minimum in self.minimums.items():
            passes &= ruleset.values(rules, name) >= minimum
        for name, maximum in self.maximums.items():
            passes &= ruleset.values(rules, name) <= maximum
        return np.flatnonzero(passes)

    def _has_items(self, vocabulary: Vocabulary, rules: Rules) -> Array:
        """Return a mask of the rules that have the wanted items on the wanted sides."""
        passes = np.ones(len(rules), bool)
        for name in self.items:
            is_named = _item_mask(vocabulary, name)
            passes &= rules.antecedents.contains_any(is_named) | rules.consequents.contains_any(is_named)
        for name in self.antecedent:
            passes &= rules.antecedents.contains_any(_item_mask(vocabulary, name))
        for name in self.consequent:
            passes &= rules.consequents.contains_any(_item_mask(vocabulary, name))
        return passes


def _item_mask(vocabulary: Vocabulary, name: str) -> Array:
    """Return a mask of the items that a name stands for. A column's name stands for all of its items."""
    is_named = np.zeros(len(vocabulary.items), bool)
    is_named[vocabulary.resolve(name)] = True
    return is_named


class Cursor(NamedTuple):
    """A rule's place in a listing. Rules come by ascending key, with NaN last, and then by position."""

    key: float
    position: int


_BEFORE_FIRST_RULE = Cursor(key=-math.inf, position=-1)


class Page(NamedTuple):
    """Some rules of a listing."""

    positions: Array
    total: int  # the rules that pass the filter, on all pages
    last: Cursor | None  # the next page starts after this; None if there is no next page


def find_page(ruleset: RuleSet, wanted: Filter, sort: str | None, limit: int, after: Cursor | None) -> Page:
    """Return the first `limit` rules that pass the filter and come after the cursor.

    `sort` is a measure, column or length, with a minus in front for descending. Without it, rules come by rank.
    """
    after = after or _BEFORE_FIRST_RULE
    # One rule more than the page holds tells whether there is a next page.
    n_needed = limit + 1

    if wanted.is_empty and sort in (None, "rank"):
        total = ruleset.info.n_rules
        start = min(after.position + 1, total)
        positions = np.arange(start, min(start + n_needed, total))
        return _make_page(np.zeros(len(positions)), positions, total, limit)

    best_keys = np.empty(0)
    best_positions = np.empty(0, np.int64)
    total = 0
    for number in range(ruleset.n_chunks):
        rules = ruleset.chunk(number)
        rows = wanted.rows(ruleset, rules)
        total += len(rows)
        positions = rows + chunk_start(number)
        keys = _ascending_keys(ruleset, rules, rows, positions, sort)

        is_candidate = _comes_after(after, keys, positions)
        if len(best_keys) == n_needed and not np.isnan(best_keys[-1]):
            is_candidate &= keys < best_keys[-1]  # This only saves sorting rules that cannot make the page.

        # Candidates are appended by position, so a stable sort breaks ties by position.
        best_keys = np.append(best_keys, keys[is_candidate])
        best_positions = np.append(best_positions, positions[is_candidate])
        kept = np.argsort(best_keys, kind="stable")[:n_needed]
        best_keys = best_keys[kept]
        best_positions = best_positions[kept]
    return _make_page(best_keys, best_positions, total, limit)


def _ascending_keys(ruleset: RuleSet, rules: Rules, rows: Array, positions: Array, sort: str | None) -> Array:
    """Return the sort keys of some rows of a chunk, negated if the sort is descending."""
    if sort is None:
        return np.zeros(len(rows))
    name = sort.removeprefix("-")
    keys = positions.astype(float) if name == "rank" else ruleset.sort_keys(rules, name)[rows]
    return -keys if sort.startswith("-") else keys


def _comes_after(cursor: Cursor, keys: Array, positions: Array) -> Array:
    """Return a mask of the rules that come after the cursor."""
    has_later_position = positions > cursor.position
    if math.isnan(cursor.key):
        return np.isnan(keys) & has_later_position
    has_later_key = (keys > cursor.key) | np.isnan(keys)
    return has_later_key | ((keys == cursor.key) & has_later_position)


def _make_page(keys: Array, positions: Array, total: int, limit: int) -> Page:
    """Make a page of the first `limit` rules, with a cursor if there are more."""
    last = None
    if len(positions) > limit:
        last = Cursor(float(keys[limit - 1]), int(positions[limit - 1]))
    return Page(positions[:limit], total, last)


def find_sample(ruleset: RuleSet, wanted: Filter, limit: int) -> Page:
    """Return up to `limit` of the rules that pass the filter, at even steps of rank."""
    positions_by_chunk = [
        wanted.rows(ruleset, ruleset.chunk(number)) + chunk_start(number) for number in range(ruleset.n_chunks)
    ]
    passing = np.concatenate(positions_by_chunk)
    sample_size = min(limit, len(passing))
    even_steps = np.arange(sample_size) * len(passing) // max(1, sample_size)
    return Page(passing[even_steps], total=len(passing), last=None)
