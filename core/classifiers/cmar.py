"""After CMAR (Li, Han and Pei, 2001): confident, correlated rules, several for each row, in a weighted vote."""

import numpy as np
from pydantic import Field

from core.classifiers.class_rules import SupportConfidenceOptions, by_precedence, confident_rules, why_stopped
from core.classifiers.covering import cover
from core.classifiers.training import FittedModel, Method, TrainingSet
from core.kernels import Array
from core.rules.measures import Counts, measure


class CmarOptions(SupportConfidenceOptions):
    min_chi_square: float = Field(3.8415, ge=0)
    coverage: int = Field(4, ge=1, le=1000)
    """A training row is done with once this many rules match it."""


def vote(counts: Counts) -> Array:
    """Chi-square squared, over the most that chi-square could be with these margins."""
    return measure("chi_square", counts) ** 2 / measure(
        "chi_square", counts._replace(both=np.minimum(counts.antecedent, counts.consequent))
    )


def train(training: TrainingSet, options: CmarOptions) -> FittedModel:
    found = confident_rules(training, options)
    counts = found.rules.counts(len(training.labels))
    correlated = (counts.excess > 0) & (measure("chi_square", counts) > options.min_chi_square)
    rules = by_precedence(found.rules.take(np.flatnonzero(correlated)))
    rules = rules.take(cover(training, rules, options.coverage)[0])
    rules = training.voting(rules, vote(rules.counts(len(training.labels))))
    sizes = found.n_candidates, len(found.rules)
    return FittedModel(training.data, rules, "sum", training.default(), *sizes, stopped_early=why_stopped(found))


METHOD = Method("cmar", CmarOptions, train)
