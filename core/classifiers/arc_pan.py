"""After ARC-PAN (Antonie and Zaiane, 2004): positive and negative rules, from correlated itemsets and classes.

Each frequent antecedent X is paired with each class y, and the pair is kept if its correlation, phi, is far from zero.
A positive correlation gives the rules `X => y` and `not X => not y`, and a negative one `X => not y` and `not X => y`.
To predict, the most confident rules that apply vote their confidence for or against their class.
"""

import math

import numpy as np
from pydantic import Field

from core.classifiers.class_rules import SupportConfidenceOptions, by_precedence, length_limit_message
from core.classifiers.training import FittedModel, Method, TrainingSet
from core.data.baskets import Baskets
from core.kernels import Array
from core.mining.counting import count_itemsets
from core.mining.itemsets import min_count_for, search_levels
from core.mining.lattice import Lattice, build_lattice
from core.mining.space import make_space
from core.rules.measures import Counts, measure
from core.rules.ruleset import Rules

PHI_STEP = 0.05  # `min_phi` is lowered in steps of this size
MIN_NONZERO_PHI = 1e-9  # however far it is lowered, an uncorrelated antecedent gives no rule


class ArcPanOptions(SupportConfidenceOptions):
    max_candidates: int = Field(2_000_000, ge=1)
    """A length of rule that could have more antecedents than this is not searched, and the rule set says so."""
    min_phi: float = Field(0.5, gt=0, le=1)
    """The least correlation, of either sign. It is lowered for a class that would have no rule."""
    confidence_margin: float = Field(0.1, ge=0, le=1)
    """The rules that vote are within this of the most confident one that applies."""
    max_pairs: int = Field(500, ge=1, le=10_000)
    """Most antecedents for a class. The most correlated are kept."""


def train(training: TrainingSet, options: ArcPanOptions) -> FittedModel:
    min_count = min_count_for(options.min_support, None, training.n_rows)
    max_length = _affordable_length(training, options, min_count)
    lattice = _frequent_antecedents(training, min_count, max_length)

    correlated_by_class = [
        _correlated_antecedents(training, lattice, label, options.min_phi) for label in range(training.n_classes)
    ]
    kept_by_class = [itemset_ids[: options.max_pairs] for itemset_ids in correlated_by_class]
    antecedents = lattice.itemsets.take(np.concatenate(kept_by_class))
    labels = np.repeat(np.arange(training.n_classes), [len(itemset_ids) for itemset_ids in kept_by_class])
    rules = _positive_and_negative_rules(training.rules_from_ids(antecedents, labels), training.n_rows)

    counts = rules.counts(training.n_rows)
    is_frequent = counts.both >= min_count
    is_confident = counts.both / counts.antecedent >= options.min_confidence
    rules = by_precedence(rules.take(np.flatnonzero(is_frequent & is_confident)))

    confidence = measure("confidence", rules.counts(training.n_rows))
    votes = np.where(rules.columns["consequent_negated"], -confidence, confidence)
    n_antecedents = len(lattice.counts) - 1  # the lattice holds the empty itemset too
    n_pairs_by_class = [len(itemset_ids) for itemset_ids in correlated_by_class]
    return FittedModel(
        encoded=training.encoded,
        rules=training.with_votes(rules, votes),
        procedure="mean",
        default=training.default_prediction(),
        n_candidates=n_antecedents * training.n_classes,
        n_mined=2 * sum(n_pairs_by_class),  # each pair gives two rules
        stopped_early=_why_stopped(options, max_length, max(n_pairs_by_class)),
        margin=options.confidence_margin,
    )


def _affordable_length(training: TrainingSet, options: ArcPanOptions, min_count: int) -> int:
    """Return the longest antecedent up to which no length could have more than `max_candidates` itemsets."""
    is_frequent = training.encoded.baskets.item_counts() >= min_count
    n_items = int(np.count_nonzero(is_frequent & ~training.encoded.is_class))
    for length in range(2, options.max_antecedent_length + 1):
        if math.comb(n_items, length) > options.max_candidates:
            return length - 1
    return options.max_antecedent_length


def _frequent_antecedents(training: TrainingSet, min_count: int, max_length: int) -> Lattice:
    baskets = training.encoded.baskets
    allowed = ~training.encoded.is_class
    budget = training.budget.for_interim_results()
    space = make_space(baskets, min_count, max_length, allowed=allowed)
    levels, _ = search_levels(space, n_items=len(allowed), engine="auto", keep="all", budget=budget)
    return build_lattice(levels, len(baskets), budget)


def _correlated_antecedents(training: TrainingSet, lattice: Lattice, label: int, min_phi: float) -> Array:
    """Return the ids of the itemsets that go with the class or against it, with the most correlated first.

    Each must be more correlated than all of its immediate subsets.
    """
    strength = _absolute_phi(training, lattice, label)

    # These two have one entry for each pair of an itemset and an immediate subset of it.
    itemset_ids = lattice.itemsets.row_ids
    subset_ids = lattice.links
    subset_is_as_strong = strength[subset_ids] >= strength[itemset_ids]
    strength[itemset_ids[subset_is_as_strong]] = 0

    while min_phi > max(strength.max(), PHI_STEP):
        min_phi -= PHI_STEP
    correlated = np.flatnonzero(strength >= max(min_phi, MIN_NONZERO_PHI))
    return correlated[np.argsort(-strength[correlated], kind="stable")]


def _absolute_phi(training: TrainingSet, lattice: Lattice, label: int) -> Array:
    """Return the size of each itemset's correlation with the class. It is zero where phi is undefined."""
    baskets = training.encoded.baskets
    class_rows = np.flatnonzero(training.labels == label)
    class_baskets = Baskets.of(baskets.items.take(class_rows), baskets.names)
    counts = Counts(
        both=count_itemsets(class_baskets, lattice.itemsets, training.budget).astype(np.int64),
        antecedent=lattice.counts.astype(np.int64),
        consequent=np.array([len(class_rows)], np.int64),
        total=training.n_rows,
    )
    return np.abs(np.nan_to_num(measure("phi", counts)))


def _positive_and_negative_rules(pairs: Rules, n_rows: int) -> Rules:
    """Turn each pair `X => y` into its rule about X and its rule about not X."""
    is_positive = pairs.counts(n_rows).excess >= 0
    about_x = pairs.negated(np.zeros(len(pairs), bool), ~is_positive, n_rows)  # X => y, or X => not y
    about_not_x = pairs.negated(np.ones(len(pairs), bool), is_positive, n_rows)  # not X => not y, or not X => y
    return Rules.concat([about_x, about_not_x])


def _why_stopped(options: ArcPanOptions, searched_length: int, max_pairs_found: int) -> str | None:
    reasons = []
    if searched_length < options.max_antecedent_length:
        reasons.append(length_limit_message(searched_length))
    if max_pairs_found > options.max_pairs:
        reasons.append("Only the max_pairs most correlated antecedents of a class were kept.")
    return " ".join(reasons) or None


METHOD = Method("arc_pan", ArcPanOptions, train)
