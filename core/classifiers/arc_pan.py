"""After ARC-PAN (Antonie and Zaiane, 2004): positive and negative rules, from correlated itemsets and classes."""

import math
from dataclasses import replace

import numpy as np
from pydantic import Field

from core.classifiers.class_rules import SupportConfidenceOptions, by_precedence
from core.classifiers.training import FittedModel, Method, TrainingSet
from core.data.baskets import Baskets
from core.kernels import Array
from core.mining.counting import count_itemsets
from core.mining.itemsets import min_count_for, search_levels
from core.mining.lattice import Lattice, build_lattice
from core.mining.space import make_space
from core.rules.measures import Counts, measure
from core.rules.ruleset import Rules

PHI_STEP = 0.05


class ArcPanOptions(SupportConfidenceOptions):
    max_candidates: int = Field(2_000_000, ge=1)
    """A length of rule that could have more antecedents than this is not searched, and the rule set says so."""
    min_phi: float = Field(0.5, gt=0, le=1)
    """The least correlation, of either sign. It is lowered for a class that would have no rule."""
    confidence_margin: float = Field(0.1, ge=0, le=1)
    """The rules that vote are within this of the most confident one that applies."""
    max_pairs: int = Field(500, ge=1, le=10_000)
    """Most antecedents for a class. The most correlated are kept."""


def _antecedents(training: TrainingSet, options: ArcPanOptions, min_count: int) -> tuple[Lattice, int]:
    """The frequent ones, and the length that they were searched to."""
    baskets, allowed, budget = training.data.baskets, ~training.data.is_class, training.budget.for_interim_results()
    n_items, length = np.count_nonzero(allowed & (baskets.item_counts() >= min_count)), options.max_antecedent_length
    while length > 1 and any(math.comb(n_items, k) > options.max_candidates for k in range(2, length + 1)):
        length -= 1
    space = make_space(baskets, min_count, length, allowed=allowed)
    return build_lattice(search_levels(space, len(allowed), "auto", "all", budget)[0], len(baskets), budget), length


def _correlated(training: TrainingSet, lattice: Lattice, number: int, options: ArcPanOptions) -> Array:
    """The itemsets that go with the class, or against it, more strongly than any of their immediate subsets."""
    baskets, itemsets = training.data.baskets, lattice.itemsets
    in_class = Baskets.of(baskets.items.take(np.flatnonzero(training.labels == number)), baskets.names)
    hits, covers = count_itemsets(in_class, itemsets, training.budget).astype(np.int64), lattice.counts.astype(np.int64)
    strength = np.abs(np.nan_to_num(measure("phi", Counts(hits, covers, hits[:1], len(baskets)))))
    strength[itemsets.row_ids[strength[lattice.links] >= strength[itemsets.row_ids]]] = 0
    least = options.min_phi
    while least > max(strength.max(), PHI_STEP):
        least -= PHI_STEP
    found = np.flatnonzero(strength >= max(least, 1e-9))
    return found[np.argsort(-strength[found], kind="stable")]


def train(training: TrainingSet, options: ArcPanOptions) -> FittedModel:
    n_rows, n_classes = len(training.labels), len(training.classes)
    min_count = min_count_for(options.min_support, None, n_rows)
    lattice, length = _antecedents(training, options, min_count)
    found = [_correlated(training, lattice, number, options) for number in range(n_classes)]
    kept = [nodes[: options.max_pairs] for nodes in found]
    classes = np.repeat(np.arange(n_classes), list(map(len, kept)))
    pairs = training.counted(lattice.itemsets.take(np.concatenate(kept)), classes)
    against = pairs.counts(n_rows).excess < 0
    # Together: X => y and not X => not y. Against each other: X => not y and not X => y.
    sides = [np.zeros(len(pairs), bool), np.ones(len(pairs), bool)]
    rules = Rules.concat([pairs.negated(side, side ^ against, n_rows) for side in sides])
    counts = rules.counts(n_rows)
    passing = (counts.both >= min_count) & (counts.both / counts.antecedent >= options.min_confidence)
    rules = by_precedence(rules.take(np.flatnonzero(passing)))
    confidence = measure("confidence", rules.counts(n_rows))
    rules = training.voting(rules, np.where(rules.columns["consequent_negated"], -confidence, confidence))

    reasons = []
    if length < options.max_antecedent_length:
        reasons.append(f"Rules of more than {length} conditions were not searched: they could pass max_candidates.")
    if max(map(len, found)) > options.max_pairs:
        reasons.append("Only the max_pairs most correlated antecedents of a class were kept.")
    sizes = (len(lattice.counts) - 1) * n_classes, 2 * sum(map(len, found))
    model = FittedModel(
        training.data, rules, "mean", training.default(), *sizes, stopped_early=" ".join(reasons) or None
    )
    return replace(model, margin=options.confidence_margin)


METHOD = Method("arc_pan", ArcPanOptions, train)
