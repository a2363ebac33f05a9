"""A cluster's rules in words, such as "petallength is at most 2.45: all 50 rows of this cluster, and no others"."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from core.classifiers.training import FittedModel, TrainingSet
from core.data.bins import round_cut
from core.data.conditions import Condition, Equals, InInterval, IsMissing, NotEquals
from core.data.items import Item
from core.data.notation import format_number
from core.data.table import Column, Table
from core.model import OutputModel

WELL_DESCRIBED = 0.7  # the precision and the coverage that a description must reach to be trusted
MIN_DIGITS = 3  # the significant digits to which a cut may be rounded
MAX_FEW_VALUES = 5  # a numeric column with no more distinct values, such as a rating, is described by those values


class ClusterRule(OutputModel):
    rank: int
    """The rule's place in its rule set, from 1."""
    antecedent: list[str]
    """The items or conditions on the rule's left side, all of which must hold."""
    precision: float
    """The share of the rows that meet it which are in the cluster."""
    coverage: float
    """The share of the cluster that meets it."""
    sentence: str
    """The rule in words."""


class Cluster(OutputModel):
    name: str
    """The cluster's name, which is also its value in the new data set."""
    size: int
    """The number of its rows."""
    description: str
    """What marks the cluster, in words."""
    well_described: bool
    """Whether its rules are precise enough, and cover enough of it, to go by."""
    precision: float | None
    """The share of the rows that meet any of its rules which are in the cluster."""
    coverage: float
    """The share of the cluster that meets any of its rules."""
    rules: list[ClusterRule]
    """The rules that describe it."""


class _Matches(NamedTuple):
    """The number of rows that meet a rule, or any of several rules, inside a cluster and outside it."""

    n_inside: int
    n_outside: int
    cluster_size: int

    @property
    def precision(self) -> float:
        return self.n_inside / (self.n_inside + self.n_outside)

    @property
    def coverage(self) -> float:
        return self.n_inside / self.cluster_size

    def in_words(self) -> str:
        """Say how many rows match.

        >>> _Matches(n_inside=50, n_outside=0, cluster_size=50).in_words()
        'all 50 rows of this cluster, and no others'
        >>> _Matches(n_inside=48, n_outside=1, cluster_size=55).in_words()
        '48 of the 55 rows of this cluster, and 1 other'
        """
        if self.cluster_size == 1:
            inside = "the one row"
        elif self.n_inside == self.cluster_size:
            inside = f"all {self.cluster_size:,} rows"
        else:
            inside = f"{self.n_inside:,} of the {self.cluster_size:,} rows"

        if self.n_outside == 0:
            outside = "no others"
        elif self.n_outside == 1:
            outside = "1 other"
        else:
            outside = f"{self.n_outside:,} others"
        return f"{inside} of this cluster, and {outside}"


def clusters_in_words(training: TrainingSet, model: FittedModel, *, name_few_values: bool) -> list[Cluster]:
    """Describe each class of the training set, which is a cluster, by the model's rules for it.

    With `name_few_values`, an interval of a column with few values is told by the values in it, and not by its cuts.
    """
    training = replace(training, itemised=model.encoded)
    rules_by_row = training.matching_rules(model.rules)
    cluster_of_rule = training.labels_of(model.rules)
    counts = model.rules.counts(len(training.labels))

    clusters = []
    for number, name in enumerate(training.classes):
        in_cluster = training.labels == number
        size = int(in_cluster.sum())
        is_own_rule = cluster_of_rule == number
        own_rules = np.flatnonzero(is_own_rule).tolist()

        rules = []
        phrases = []
        for position in sorted(own_rules, key=lambda position: -counts.both[position]):
            items = [model.encoded.vocabulary.items[item_id] for item_id in model.rules.antecedents.at(position)]
            phrase = _antecedent_in_words(items, training.dataset.table, name_few_values)
            matches = _Matches(int(counts.both[position]), int(counts.antecedent_only[position]), size)
            rule = ClusterRule(
                rank=position + 1,
                antecedent=[item.name for item in items],
                precision=matches.precision,
                coverage=matches.coverage,
                sentence=f"{phrase}: {matches.in_words()}",
            )
            rules.append(rule)
            phrases.append(phrase)

        covered = rules_by_row.contains_any(is_own_rule)
        n_inside = int((covered & in_cluster).sum())
        n_outside = int((covered & ~in_cluster).sum())
        clusters.append(_summarise(name, rules, phrases, _Matches(n_inside, n_outside, size)))
    return clusters


def _summarise(name: str, rules: list[ClusterRule], phrases: list[str], matches: _Matches) -> Cluster:
    """Join a cluster's rules into one description. `phrases` are their antecedents in words."""
    n_matches = matches.n_inside + matches.n_outside
    well_described = matches.n_inside >= WELL_DESCRIBED * max(matches.cluster_size, n_matches)
    description = f"{'; or '.join(phrases)}: {matches.in_words()}"
    if not well_described:
        nearest = f"The nearest is that {description}" if rules else "No short rule sets its rows apart"
        description = f"There is no good description of this cluster. {nearest}."
    return Cluster(
        name=name,
        size=matches.cluster_size,
        description=description,
        well_described=well_described,
        precision=matches.precision if rules else None,
        coverage=matches.coverage,
        rules=rules,
    )


def _antecedent_in_words(items: list[Item], table: Table, name_few_values: bool) -> str:
    """Put an antecedent into words, and name each column once: "age is over 30 and at most 45 and city is Rome"."""
    conditions_by_column: dict[str, list[Condition]] = {}
    for item in items:
        conditions_by_column.setdefault(item.column or "", []).append(item.condition)
    phrases = [
        f"{name} is {_conditions_in_words(conditions, table.column(name, option=''), name_few_values)}"
        for name, conditions in conditions_by_column.items()
    ]
    return " and ".join(phrases)


def _conditions_in_words(conditions: list[Condition], column: Column, name_few_values: bool) -> str:
    """Put the conditions on one column into words. Its intervals are merged into their intersection."""
    phrases = [condition.text for condition in conditions if isinstance(condition, Equals)]
    phrases += [f"not {condition.text}" for condition in conditions if isinstance(condition, NotEquals)]
    phrases += ["missing" for condition in conditions if isinstance(condition, IsMissing)]

    intervals = [condition for condition in conditions if isinstance(condition, InInterval)]
    if intervals:
        low = max(interval.low for interval in intervals)
        high = min(interval.high for interval in intervals)
        if name_few_values and np.count_nonzero(column.counts()) <= MAX_FEW_VALUES:
            phrases += _interval_by_values(low, high, column)
        else:
            phrases += _interval_by_cuts(low, high, column)
    return " and ".join(phrases)


def _interval_by_cuts(low: float, high: float, column: Column) -> list[str]:
    """A phrase for each finite end of an interval, such as "over 2.45"."""
    phrases = []
    if math.isfinite(low):
        phrases.append(f"over {_format_cut(low, column)}")
    if math.isfinite(high):
        phrases.append(f"at most {_format_cut(high, column)}")
    return phrases


def _interval_by_values(low: float, high: float, column: Column) -> list[str]:
    """Phrases that name the values in an interval: "1" for "over 0.5" of a flag, or "at least 4" of a rating."""
    assert column.numbers is not None
    is_inside = (column.numbers > low) & (column.numbers <= high)
    values = column.values.filter(is_inside & (column.counts() > 0)).to_list()
    if len(values) == 1:
        return values
    phrases = []
    if math.isfinite(low):
        phrases.append(f"at least {values[0]}")
    if math.isfinite(high):
        phrases.append(f"at most {values[-1]}")
    return phrases


def _format_cut(cut: float, column: Column) -> str:
    """Write a date exactly, and a number with as few digits as split the rows in the same way."""
    assert column.numbers is not None
    if column.type == "date":
        return format_number(cut, is_date=True)
    return format_number(round_cut(cut, column.numbers, min_digits=MIN_DIGITS))
