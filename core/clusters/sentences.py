"""A cluster's rules in words."""

import math
from dataclasses import replace

import numpy as np

from core.classifiers.training import FittedModel, TrainingSet
from core.data.bins import shorten
from core.data.conditions import Equals, InInterval, IsMissing, NotEquals
from core.data.items import Item
from core.data.notation import format_number
from core.data.table import Column, Table
from core.model import OutputModel

GOOD = 0.7  # the precision and the coverage of a description that can be trusted


class ClusterRule(OutputModel):
    rank: int
    antecedent: list[str]
    precision: float
    """The share of the rows that meet it which are in the cluster."""
    coverage: float
    """The share of the cluster that meets it."""
    sentence: str


class Cluster(OutputModel):
    name: str
    size: int
    description: str
    well_described: bool
    precision: float | None
    """Of its rules together."""
    coverage: float
    rules: list[ClusterRule]


def _number(cut: float, column: Column) -> str:
    """As few digits, from three on, as part the rows alike."""
    assert column.numbers is not None
    return format_number(cut, True) if column.type == "date" else format_number(shorten(cut, column.numbers, 3))


def _conditions(items: list[Item], table: Table) -> str:
    phrases = []
    for name in dict.fromkeys(item.column or "" for item in items):
        own, column = [item.condition for item in items if item.column == name], table.column(name, "")
        parts = [condition.text for condition in own if isinstance(condition, Equals)]
        parts += [f"not {condition.text}" for condition in own if isinstance(condition, NotEquals)]
        parts += ["missing" for condition in own if isinstance(condition, IsMissing)]
        intervals = [condition for condition in own if isinstance(condition, InInterval)]
        low = max((interval.low for interval in intervals), default=-math.inf)
        high = min((interval.high for interval in intervals), default=math.inf)
        parts += [
            f"{word} {_number(end, column)}" for word, end in (("over", low), ("at most", high)) if math.isfinite(end)
        ]
        phrases.append(f"{name} is {' and '.join(parts)}")
    return " and ".join(phrases)


def _reach(hits: int, others: int, size: int) -> str:
    """
    >>> _reach(50, 0, 50), _reach(48, 1, 55)
    ('all 50 rows of this cluster, and no others', '48 of the 55 rows of this cluster, and 1 other')
    """
    mine = "the one row" if size == 1 else f"all {size:,} rows" if hits == size else f"{hits:,} of the {size:,} rows"
    return f"{mine} of this cluster, and {f'{others:,}' if others else 'no'} other{'s' * (others != 1)}"


def in_words(training: TrainingSet, model: FittedModel) -> list[Cluster]:
    training = replace(training, itemised=model.data)
    fired, classes, clusters = training.fired(model.rules), training.classes_of(model.rules), []
    counts = model.rules.counts(len(training.labels))
    for number, name in enumerate(training.classes):
        inside, covered = training.labels == number, fired.contains_any(classes == number)
        size, hits, others = int(inside.sum()), int((covered & inside).sum()), int((covered & ~inside).sum())
        rules, conditions = [], []
        for rule in sorted(np.flatnonzero(classes == number).tolist(), key=lambda rule: -counts.both[rule]):
            items, a = (
                [model.data.vocabulary.items[i] for i in model.rules.antecedents.at(rule)],
                int(counts.both[rule]),
            )
            conditions.append(_conditions(items, training.dataset.table))
            rules.append(
                ClusterRule(
                    rank=rule + 1,
                    antecedent=[item.name for item in items],
                    precision=a / counts.antecedent[rule],
                    coverage=a / size,
                    sentence=f"{conditions[-1]}: {_reach(a, int(counts.antecedent_only[rule]), size)}",
                )
            )
        is_good = hits >= GOOD * max(size, hits + others)
        description = f"{'; or '.join(conditions)}: {_reach(hits, others, size)}"
        if not is_good:
            nearest = f"The nearest is that {description}" if rules else "No short rule sets its rows apart"
            description = f"There is no good description of this cluster. {nearest}."
        figures = {"precision": hits / (hits + others) if rules else None, "coverage": hits / size}
        clusters.append(
            Cluster(name=name, size=size, description=description, well_described=is_good, rules=rules, **figures)
        )
    return clusters
