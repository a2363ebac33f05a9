"""After ARC-PAN (Antonie and Zaiane, 2004): positive and negative rules, from correlated itemsets and classes.

Each frequent antecedent X is paired with each class y, and the pair is kept if its correlation, phi, is far from zero.
A positive correlation gives the rules `X => y` and `not X => not y`, and a negative one `X => not y` and `not X => y`.
To predict, the most confident rules that apply vote their confidence for or against their class.

Two steps are our own. Phi favours broad antecedents, so a fixed threshold leaves some tables with a few rough rules:
it is lowered where that clearly reduces the training errors. The most correlated antecedents are also variations of
each other, and a mean is swayed by every one that fires: database coverage drops those that add no row.
"""

import math
from typing import NamedTuple

import numpy as np
from pydantic import Field

from core.classifiers.assembly import assemble
from core.classifiers.class_rules import SupportConfidenceOptions, by_precedence, length_limit_message
from core.classifiers.training import FittedModel, Method, TrainingSet
from core.data.baskets import Baskets
from core.kernels import Array
from core.mining.bitsets import as_integers
from core.mining.counting import count_itemsets
from core.mining.itemsets import min_count_for, search_levels
from core.mining.lattice import Lattice, build_lattice
from core.mining.space import make_space
from core.rules.measures import Counts, measure
from core.rules.predict import Predictor
from core.rules.ruleset import Rules

PHI_STEP = 0.05  # `min_phi` is lowered in steps of this size
MIN_NONZERO_PHI = 1e-9  # however far it is lowered, an uncorrelated antecedent gives no rule
PHI_TOLERANCE = 1e-12  # a phi that equals a threshold reaches it, however the two were rounded


class ArcPanOptions(SupportConfidenceOptions):
    max_candidates: int = Field(2_000_000, ge=1)
    """A length of rule that could have more antecedents than this is not searched, and the rule set says so."""
    min_phi: float = Field(0.5, gt=0, le=1)
    """The least correlation, of either sign. It is lowered for a class that would have no rule.

    It is lowered for all classes if that clearly reduces the errors on the training rows.
    """
    confidence_margin: float = Field(0.1, ge=0, le=1)
    """The rules that vote are within this of the most confident one that applies."""
    max_pairs: int = Field(500, ge=1, le=10_000)
    """Most antecedents for a class. The most correlated are kept."""


class _Antecedents(NamedTuple):
    """The antecedents that go with a class or against it, with the most correlated first."""

    itemset_ids: Array  # int64, (n_antecedents,): their ids in the lattice
    absolute_phi: Array  # float64, (n_antecedents,)


def train(training: TrainingSet, options: ArcPanOptions) -> FittedModel:
    min_count = min_count_for(options.min_support, None, training.n_rows)
    max_length = _affordable_length(training, options, min_count)
    lattice = _frequent_antecedents(training, min_count, max_length)
    by_class = [_correlated_antecedents(training, lattice, label) for label in range(training.n_classes)]
    ranked = _ranked_rules(training, lattice, by_class, options, min_count)
    n_antecedents = len(lattice.counts) - 1  # the lattice holds the empty itemset too

    # Make a classifier for each threshold of phi, from the highest down.
    thresholds = _phi_thresholds(options.min_phi)
    highest_by_class = np.array([_highest_reached(thresholds, antecedents) for antecedents in by_class])
    coverage = _Coverage(training, ranked)
    rule_phi = ranked.columns["value"]
    rule_labels = training.labels_of(ranked)
    models = []
    for threshold in thresholds:
        min_phi_by_class = np.minimum(threshold, highest_by_class)
        n_pairs_by_class = [
            int(np.count_nonzero(antecedents.absolute_phi >= min_phi))
            for antecedents, min_phi in zip(by_class, min_phi_by_class, strict=True)
        ]
        correlated = np.flatnonzero(rule_phi >= min_phi_by_class[rule_labels])
        rules = ranked.take(coverage.select(correlated)).without("value")
        model = FittedModel(
            encoded=training.encoded,
            rules=_with_signed_confidence(training, rules),
            procedure="mean",
            default=training.default_prediction(),
            n_candidates=n_antecedents * training.n_classes,
            n_mined=2 * sum(n_pairs_by_class),  # each pair gives two rules
            stopped_early=_why_stopped(options, max_length, max(n_pairs_by_class)),
            margin=options.confidence_margin,
        )
        models.append(model)
    return _first_within_one_standard_error(training, models)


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


def _correlated_antecedents(training: TrainingSet, lattice: Lattice, label: int) -> _Antecedents:
    """Return the itemsets that are more correlated with the class than all of their immediate subsets are."""
    strength = _absolute_phi(training, lattice, label)

    # These two have one entry for each pair of an itemset and an immediate subset of it.
    itemset_ids = lattice.itemsets.row_ids
    subset_ids = lattice.links
    subset_is_as_strong = strength[subset_ids] >= strength[itemset_ids]
    strength[itemset_ids[subset_is_as_strong]] = 0

    correlated = np.flatnonzero(strength >= MIN_NONZERO_PHI)
    correlated = correlated[np.argsort(-strength[correlated], kind="stable")]
    return _Antecedents(correlated, strength[correlated])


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


def _ranked_rules(
    training: TrainingSet, lattice: Lattice, by_class: list[_Antecedents], options: ArcPanOptions, min_count: int
) -> Rules:
    """Return the frequent and confident rules of each class's best antecedents, with the most confident first.

    The column `value` holds each rule's phi, which the negations have made positive.
    """
    ids_by_class = [antecedents.itemset_ids[: options.max_pairs] for antecedents in by_class]
    labels = np.repeat(np.arange(training.n_classes), [len(itemset_ids) for itemset_ids in ids_by_class])
    pairs = training.rules_from_ids(lattice.itemsets.take(np.concatenate(ids_by_class)), labels)
    rules = _positive_and_negative_rules(pairs, training.n_rows)

    counts = rules.counts(training.n_rows)
    is_frequent = counts.both >= min_count
    is_confident = counts.both / counts.antecedent >= options.min_confidence
    rules = by_precedence(rules.take(np.flatnonzero(is_frequent & is_confident)))
    return rules.with_columns(value=measure("phi", rules.counts(training.n_rows)))


def _positive_and_negative_rules(pairs: Rules, n_rows: int) -> Rules:
    """Turn each pair `X => y` into its rule about X and its rule about not X."""
    is_positive = pairs.counts(n_rows).excess >= 0
    about_x = pairs.negated(np.zeros(len(pairs), bool), ~is_positive, n_rows)  # X => y, or X => not y
    about_not_x = pairs.negated(np.ones(len(pairs), bool), is_positive, n_rows)  # not X => not y, or not X => y
    return Rules.concat([about_x, about_not_x])


def _phi_thresholds(min_phi: float) -> list[float]:
    """Return `min_phi` and each step below it. The last threshold admits any correlation."""
    steps = min_phi - PHI_STEP * np.arange(math.ceil(min_phi / PHI_STEP)) - PHI_TOLERANCE
    return [*steps[steps > MIN_NONZERO_PHI].tolist(), MIN_NONZERO_PHI]


def _highest_reached(thresholds: list[float], antecedents: _Antecedents) -> float:
    """Return the highest threshold at which a class has an antecedent."""
    best_phi = antecedents.absolute_phi.max(initial=MIN_NONZERO_PHI)
    return max(threshold for threshold in thresholds if threshold <= best_phi)


class _Coverage:
    """Database coverage for rules with negated sides, which `covering.cover` does not know.

    A set of training rows is a Python integer, whose bit i stands for row i.
    """

    def __init__(self, training: TrainingSet, rules: Rules) -> None:
        self._all_rows = (1 << training.n_rows) - 1
        self._antecedents = rules.antecedents.to_lists()
        self._class_items = rules.consequents.values.tolist()
        self._antecedent_negated = rules.columns["antecedent_negated"].tolist()
        self._consequent_negated = rules.columns["consequent_negated"].tolist()

        is_used = training.encoded.is_class.copy()
        is_used[rules.antecedents.values] = True
        self._rows_of_item = as_integers(training.encoded.baskets.items, is_used)

    def select(self, positions: Array) -> Array:
        """Go through the rules at these positions, and keep each that is right about a row that is not yet covered.

        The rules that assert a class cover the rows together. A rule that denies a class leaves open which of the
        others is right, so it covers rows only for the rules that deny the same class.
        """
        uncovered_by_denied_class: dict[int | None, int] = {}
        selected = []
        for rule in positions.tolist():
            denied_class = self._class_items[rule] if self._consequent_negated[rule] else None
            uncovered = uncovered_by_denied_class.get(denied_class, self._all_rows)
            if not uncovered:
                continue
            newly_covered = uncovered & self._rows_of_antecedent(rule)
            if newly_covered & self._rows_of_consequent(rule):
                selected.append(rule)
                uncovered_by_denied_class[denied_class] = uncovered & ~newly_covered
        return np.array(selected, np.int64)

    def _rows_of_antecedent(self, rule: int) -> int:
        rows = self._all_rows
        for item in self._antecedents[rule]:
            rows &= self._rows_of_item[item]
        return self._all_rows & ~rows if self._antecedent_negated[rule] else rows

    def _rows_of_consequent(self, rule: int) -> int:
        rows = self._rows_of_item[self._class_items[rule]]
        return self._all_rows & ~rows if self._consequent_negated[rule] else rows


def _with_signed_confidence(training: TrainingSet, rules: Rules) -> Rules:
    """Give each rule its confidence as its vote, which is negative if the rule denies its class."""
    confidence = measure("confidence", rules.counts(training.n_rows))
    votes = np.where(rules.columns["consequent_negated"], -confidence, confidence)
    return training.with_votes(rules, votes)


def _first_within_one_standard_error(training: TrainingSet, models: list[FittedModel]) -> FittedModel:
    """Return the first model whose training errors are within one standard error of the fewest.

    More rules nearly always fit the training rows a little better, so a small gain is no reason to take them.
    """
    errors = np.array([_count_training_errors(training, model) for model in models])
    fewest = errors.min()
    standard_error = math.sqrt(fewest * (1 - fewest / training.n_rows))  # of a binomial count
    is_good_enough = errors <= fewest + standard_error
    return models[int(is_good_enough.argmax())]


def _count_training_errors(training: TrainingSet, model: FittedModel) -> int:
    training.budget.raise_if_stopped()
    ruleset = assemble(training, model, METHOD.name, kind="train", params={})
    predicted = Predictor(ruleset).decide_dataset(training.dataset).labels
    return int(np.count_nonzero(predicted != training.labels))


def _why_stopped(options: ArcPanOptions, searched_length: int, max_pairs_found: int) -> str | None:
    reasons = []
    if searched_length < options.max_antecedent_length:
        reasons.append(length_limit_message(searched_length))
    if max_pairs_found > options.max_pairs:
        reasons.append("Only the max_pairs most correlated antecedents of a class were kept.")
    return " ".join(reasons) or None


METHOD = Method("arc_pan", ArcPanOptions, train)
