"""Choosing the rules of a scorecard all at once, by tests on their counts. See `joint`."""

import math
from collections import defaultdict
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from core.classifiers.scorecard.binning import missing_matters, names_with_own_cuts
from core.classifiers.scorecard.readability import MAX_COVERAGE, MIN_ROWS
from core.classifiers.scorecard.round_cuts import round_cuts_of
from core.classifiers.scorecard.search import MAX_LENGTH
from core.classifiers.training import TrainingSet
from core.data.bins import Discretize
from core.data.conditions import InInterval
from core.data.itemise import as_bins, as_categories, cut_columns, products_of
from core.data.items import Feature, Item, missing_item
from core.data.ragged import Ragged
from core.data.table import Column
from core.kernels import Array
from core.kernels.fisher import log_fishers
from core.mining import significance
from core.mining.significant_search import SignificanceTest, search_significant
from core.rules.matching import build_trie, match

ALPHA = 0.05  # the chance that noise passes a test, after the correction for all that are tried
MIN_CHI_SQUARE_Z = 4.0  # standard deviations above what chance gives
MIN_RESIDUAL_Z = 3.0
MIN_BINS = 4
MAX_BINS = 14
MAX_CANDIDATES = 30_000_000  # of one length
MAX_COMBINATIONS = 20_000  # the most significant ones, which are compared with the model

Antecedent = tuple[int, ...]  # ascending item ids


class Conditions(NamedTuple):
    """All that a rule may ask."""

    features: list[Feature]
    items: list[Item]
    adjacent_bins: list[list[Item]]  # the bins of each binned column, in ascending order


def find_conditions(training: TrainingSet, max_rules: int) -> Conditions:
    """Return every product, category and bin."""
    dataset = training.dataset
    discretize = training.discretize or Discretize(method="mdl")
    target = dataset.record_column(training.target, "target")
    columns = list(cut_columns(dataset, discretize, training.ignore_columns, target))
    own_cuts = names_with_own_cuts(dataset, discretize)
    n_binned = sum(cuts is not None for _, cuts in columns)
    n_bins = min(max(max_rules // max(1, n_binned), MIN_BINS), MAX_BINS)

    conditions = Conditions(features=[], items=list(products_of(dataset)), adjacent_bins=[])
    for column, cuts in columns:
        if cuts is None:
            feature, items = as_categories(column, None)
        else:
            keeps_cuts = discretize.method != "mdl" or column.name in own_cuts
            feature, items = as_bins(column, cuts if keeps_cuts else _round_cuts(column, cuts, n_bins))
            conditions.adjacent_bins.append(items)
        conditions.features.append(feature)
        conditions.items.extend(items)
        if missing_matters(training, column):
            conditions.items.append(missing_item(column))
    return conditions


def _round_cuts(column: Column, mdl_cuts: list[float], n_bins: int) -> list[float]:
    """The MDL method makes few cuts among many classes, unless they are sharp. So quantiles stand in for too few."""
    exact_cuts = mdl_cuts if len(mdl_cuts) >= n_bins else []
    quantiles = (np.arange(n_bins) + 0.5) / n_bins
    return [cut.value for cut in round_cuts_of(column, exact_cuts, quantiles)]


def class_counts_of(training: TrainingSet, antecedents: list[Antecedent]) -> Array:
    """Return how many rows of each class meet each antecedent: int64, (n_antecedents, n_classes)."""
    return training.count_by_class(_matches(training, antecedents), len(antecedents))


def _matches(training: TrainingSet, antecedents: list[Antecedent]) -> Ragged:
    return match(build_trie(Ragged.from_lists(antecedents)), training.encoded.baskets.items)


def telling_conditions(training: TrainingSet) -> list[Antecedent]:
    """Return the single conditions whose rows differ in their classes from all rows, the most telling first.

    A chi-square test finds those that bear on many classes, and Fisher's test those that bear on one.
    """
    encoded = training.encoded
    sizes = encoded.baskets.item_counts()
    item_ids = np.flatnonzero(~encoded.is_class & (sizes >= MIN_ROWS) & (sizes <= MAX_COVERAGE * training.n_rows))
    if not len(item_ids):
        return []
    sizes = sizes[item_ids]
    observed = class_counts_of(training, [(item_id,) for item_id in item_ids.tolist()])
    expected = sizes[:, None] * training.priors

    # Adding 1 to each variance keeps a single row of a rare class from deciding the test.
    variances = expected * (1 - sizes[:, None] / training.n_rows)
    residuals = (observed - expected) / np.sqrt(variances + 1)
    null_mean = (variances / (variances + 1)).sum(axis=1)
    null_variance = ((2 * variances**2 + variances) / (variances + 1) ** 2).sum(axis=1)
    z_scores = ((residuals**2).sum(axis=1) - null_mean) / np.sqrt(null_variance)

    best_labels = residuals.argmax(axis=1)
    both = observed[np.arange(len(item_ids)), best_labels]
    class_only = training.class_counts[best_labels] - both
    log_p = log_fishers(both, sizes - both, class_only, training.n_rows - sizes - class_only)

    items = [encoded.vocabulary.items[item_id] for item_id in item_ids.tolist()]
    bears_on_many = np.maximum(z_scores, _pooled_by_column(z_scores, items)) >= MIN_CHI_SQUARE_Z
    is_telling = bears_on_many | (log_p <= math.log(ALPHA / observed.size))
    order = np.argsort(-z_scores, kind="stable")
    return [(item_id,) for item_id in item_ids[order[is_telling[order]]].tolist()]


def _pooled_by_column(z_scores: Array, items: list[Item]) -> Array:
    """Give each bin the joint z-score of its column's bins, by Stouffer's method. One bin alone has few rows."""
    bins_by_column = defaultdict(list)
    for position, item in enumerate(items):
        if isinstance(item.condition, InInterval):
            bins_by_column[item.column].append(position)
    pooled = z_scores.copy()
    for positions in bins_by_column.values():
        pooled[positions] = z_scores[positions].sum() / math.sqrt(len(positions))
    return pooled


def unexplained_combinations(training: TrainingSet, probabilities: Array) -> tuple[list[Antecedent], int]:
    """Return the significant antecedents of several conditions whose class a model underrates, the worst first.

    `probabilities` are that model's: (n_rows, n_classes). The number of candidates is returned too.
    """
    encoded = training.encoded
    n_hypotheses = significance.count_hypotheses(encoded.vocabulary.items, training.allowed_items, MAX_LENGTH)
    test = SignificanceTest(ALPHA, significance.log_factors("layered", n_hypotheses))
    found = search_significant(
        encoded.baskets, training.allowed_items, test, training.budget, max_candidates=MAX_CANDIDATES
    )
    rules = found.rules.take(np.flatnonzero(found.rules.antecedents.lengths > 1))
    rules = rules.take(rules.order_by(rules.columns["value"])[:MAX_COMBINATIONS])
    antecedents = [tuple(item_ids) for item_ids in rules.antecedents.to_lists()]

    fired = training.matching_rules(rules)
    own_probabilities = probabilities[fired.row_ids, training.labels_of(rules)[fired.values]]
    expected = np.bincount(fired.values, weights=own_probabilities, minlength=len(rules))
    z_scores = (rules.columns["count"] - expected) / np.sqrt(expected + 1)
    is_rare_enough = rules.columns["antecedent_count"] <= MAX_COVERAGE * training.n_rows
    is_underrated = (z_scores >= MIN_RESIDUAL_Z) & is_rare_enough
    order = np.argsort(-z_scores, kind="stable")
    return [antecedents[position] for position in order[is_underrated[order]]], found.n_candidates


def adjacent_pairs(conditions: Conditions, antecedents: list[list[Item]]) -> list[tuple[int, int]]:
    """Return the positions of each two rules that are a column's neighbouring bins, of the bins that are rules."""
    position_of = {items[0].condition: position for position, items in enumerate(antecedents) if len(items) == 1}
    pairs: list[tuple[int, int]] = []
    for bins in conditions.adjacent_bins:
        pairs += pairwise(position_of[item.condition] for item in bins if item.condition in position_of)
    return pairs
