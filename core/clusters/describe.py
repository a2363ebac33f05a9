"""A few short rules for each cluster, by sequential covering. Each step takes the best of the exact top rules."""

import math

import numpy as np

from core.budget import Budget
from core.classifiers.class_rules import by_precedence
from core.classifiers.covering import with_class_shares
from core.classifiers.training import FittedModel, TrainingSet
from core.data.baskets import Baskets
from core.data.bins import midpoints, shorten
from core.data.dataset import Dataset
from core.data.itemise import as_bins, as_categories, encode_with
from core.data.items import Feature, Item, bin_item, missing_item, sides_of_cut, value_item
from core.data.ragged import Ragged
from core.data.table import Column
from core.kernels import Array
from core.mining.association import AllowedItems
from core.mining.top import top_rules
from core.rules.ruleset import Rules

MAX_RULES = 4
MAX_CONDITIONS = 3
CONDITION_COST = 0.02  # of the F-score: a longer rule must be this much better
MIN_GAIN = 0.05  # the share of its cluster that a rule must add
MAX_CANDIDATES = 20_000_000  # on a very wide table, rules stay shorter
MAX_NEGATED = 12  # "is not" tells little in a column of more values


class Describer:
    """`columns` come with their cuts, or None for categories; with `refine`, cuts are chosen for each cluster."""

    def __init__(
        self, dataset: Dataset, columns: list[tuple[Column, list[float] | None]], *, refine: bool, with_missing: bool
    ) -> None:
        self.dataset, self.columns, self.refine, self.with_missing = dataset, columns, refine, with_missing
        self.n_candidates = 0

    def conditions(self, inside: Array) -> list[tuple[Feature, list[Item]]]:
        described = []
        for column, cuts in self.columns:
            if cuts is None:
                feature, items = as_categories(column, None)
                if 2 < len(items) <= MAX_NEGATED:
                    items += [value_item(column, code, True) for code in np.flatnonzero(column.counts()).tolist()]
            elif self.refine:
                feature = as_bins(column, [])[0]
                items = [item for cut in _telling_cuts(column, inside) for item in sides_of_cut(column, cut)]
            else:
                feature, items = as_bins(column, cuts)
                items += [bin_item(column, -math.inf, cut) for cut in cuts[1:]]
                items += [bin_item(column, cut, math.inf) for cut in cuts[:-1]]
            described.append((feature, items + [missing_item(column)] * self.with_missing))
        return described

    def rules_for(self, inside: Array, budget: Budget) -> list[list[Item]]:
        """The antecedents that describe the rows of a mask."""
        data = encode_with(self.dataset, [], self.conditions(inside), None)
        rows, n_items = data.baskets.items, len(data.vocabulary.items)
        marked = rows.union(Ragged.from_lengths(inside, np.full(inside.sum(), n_items)))
        is_mark = np.arange(n_items + 1) == n_items
        chosen: list[tuple[list[int], Array]] = []
        left = inside.copy()
        while len(chosen) < MAX_RULES and left.sum() >= MIN_GAIN * inside.sum():
            baskets = Baskets.of(marked.take(np.flatnonzero(left | ~inside)), range(n_items + 1))
            min_count = math.ceil(MIN_GAIN * inside.sum())
            antecedent = self._best(baskets, AllowedItems(~is_mark, is_mark), min_count, not chosen, budget)
            if not antecedent:
                break
            holds = np.logical_and.reduce([rows.contains_any(np.arange(n_items) == item) for item in antecedent])
            chosen.append((antecedent, holds & inside))
            left &= ~holds
        for entry in list(chosen):  # later rules may have made an earlier one needless
            others = [holds for antecedent, holds in chosen if antecedent is not entry[0]]
            if others and not (entry[1] & ~np.logical_or.reduce(others)).any():
                chosen = [other for other in chosen if other is not entry]
        return [[data.vocabulary.items[item] for item in antecedent] for antecedent, _ in chosen]

    def _best(self, baskets: Baskets, sides: AllowedItems, min_count: int, is_first: bool, budget: Budget) -> list[int]:
        """Fisher's p only proposes rules. They are judged by an F-score that counts precision twice."""
        lengths = range(1, MAX_CONDITIONS + 1)
        searches = [
            top_rules(baskets, sides, 100, "fisher", n, min_count, True, budget, MAX_CANDIDATES) for n in lengths
        ]
        self.n_candidates += sum(found.n_candidates for found in searches)
        rules = Rules.concat([found.rules for found in searches])
        counts = rules.counts(len(baskets))
        merits = (
            1.25 * counts.both / (counts.antecedent + 0.25 * counts.consequent)
            - CONDITION_COST * rules.antecedents.lengths
        )
        # A further rule must not spoil the description: most of what it adds must be right.
        fit = np.flatnonzero((counts.excess > 0) & (is_first | (3 * counts.both >= 2 * counts.antecedent)))
        return rules.antecedents.at(fit[merits[fit].argmax()]) if len(fit) else []


def _telling_cuts(column: Column, inside: Array) -> list[float]:
    """Where the cluster's values begin and end, and where it best parts from the other rows on either side."""
    assert column.numbers is not None
    everyone = column.counts()
    numbers, hits = column.numbers[everyone > 0], column.counts(inside)[everyone > 0].cumsum()
    rows = everyone[everyone > 0].cumsum()
    if len(rows) < 2 or not hits[-1]:
        return []
    ahead = hits / hits[-1] - rows / rows[-1]
    below, above = hits / (rows + hits[-1]), (hits[-1] - hits) / (rows[-1] - rows + hits[-1])
    ends = [np.argmax(hits > 0) - 1, hits.argmax()]
    gaps = np.unique([*ends, ahead.argmax(), ahead.argmin(), below.argmax(), above.argmax()])
    return [shorten(cut, numbers) for cut in midpoints(numbers, gaps[(gaps >= 0) & (gaps < len(rows) - 1)]).tolist()]


def as_model(training: TrainingSet, describer: Describer, antecedents: list[list[list[Item]]]) -> FittedModel:
    """All the clusters' rules as one classifier, in which the most precise rule that holds decides."""
    features = [(as_categories(c, None) if cuts is None else as_bins(c, []))[0] for c, cuts in describer.columns]
    every = [rule for rules in antecedents for rule in rules]
    training = training.with_conditions(features, every)
    clusters = np.repeat(np.arange(len(antecedents)), [len(rules) for rules in antecedents])
    rules = by_precedence(training.rules_of(every, clusters))
    rules, uncovered = with_class_shares(training, rules)
    return FittedModel(
        training.data, rules, "first_match", training.default(uncovered), describer.n_candidates, len(rules)
    )
