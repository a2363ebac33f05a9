"""After CMAR (Li, Han and Pei, 2001): a weighted vote of confident, correlated rules.

It mines and ranks rules as CBA does, and keeps those that a chi-square test finds positively correlated with their
class. Covering then chooses several rules for each training row, where CBA chooses one. To predict, every rule that
matches adds its weighted chi-square to its class.
"""

import numpy as np
from pydantic import Field

from core.classifiers.class_rules import SupportConfidenceOptions, by_precedence, confident_rules, why_stopped
from core.classifiers.covering import cover
from core.classifiers.training import FittedModel, Method, TrainingSet
from core.kernels import Array
from core.rules.measures import Counts, measure


class CmarOptions(SupportConfidenceOptions):
    min_chi_square: float = Field(3.8415, ge=0)
    """The least chi-square statistic of a rule's conditions against its class."""
    coverage: int = Field(4, ge=1, le=1000)
    """A training row is done with once this many rules match it."""


def train(training: TrainingSet, options: CmarOptions) -> FittedModel:
    mined = confident_rules(training, options)
    counts = mined.rules.counts(training.n_rows)
    is_positive = counts.excess > 0  # chi-square itself has no sign
    is_significant = measure("chi_square", counts) > options.min_chi_square
    rules = by_precedence(mined.rules.take(np.flatnonzero(is_positive & is_significant)))
    rules = rules.take(cover(training, rules, rules_per_row=options.coverage).selected)
    votes = weighted_chi_square(rules.counts(training.n_rows))
    return FittedModel(
        encoded=training.encoded,
        rules=training.with_votes(rules, votes),
        procedure="sum",
        default=training.default_prediction(),
        n_candidates=mined.n_candidates,
        n_mined=len(mined.rules),
        stopped_early=why_stopped(mined),
    )


def weighted_chi_square(counts: Counts) -> Array:
    """Return chi-square squared, over the largest chi-square that an antecedent and a class of these sizes can have."""
    largest_overlap = counts._replace(both=np.minimum(counts.antecedent, counts.consequent))
    return measure("chi_square", counts) ** 2 / measure("chi_square", largest_overlap)


METHOD = Method("cmar", CmarOptions, train)
