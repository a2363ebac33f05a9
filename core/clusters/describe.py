"""A few short rules for each cluster, found by sequential covering.

The best rule for the cluster is chosen, the cluster's rows that it covers are set aside, and the search is repeated for
the rest. The rows outside the cluster always stay, so that each rule is judged against all of them. A step proposes the
exact top rules by Fisher's p, and chooses among them by an F-score with a penalty for length.

`in_cluster` is always a mask, bool (n_rows), of the rows of the cluster that is being described.
"""

import math
from typing import NamedTuple

import numpy as np

from core.budget import Budget
from core.classifiers.class_rules import by_precedence
from core.classifiers.covering import with_class_shares
from core.classifiers.training import FittedModel, TrainingSet
from core.data.baskets import Baskets
from core.data.bins import midpoints, round_cut
from core.data.dataset import Dataset
from core.data.itemise import as_bins, as_categories, encode_with
from core.data.items import Feature, Item, bin_item, missing_item, sides_of_cut, value_item
from core.data.ragged import Ragged
from core.data.table import Column
from core.kernels import Array
from core.mining.allowed_items import AllowedItems
from core.mining.top import TopK, top_rules
from core.rules.ruleset import Rules

MAX_RULES = 4  # for one cluster
MAX_CONDITIONS = 3  # in one rule
N_PROPOSALS = 100  # the top rules that each search returns
BETA = 0.5  # of the F-score: precision counts twice as much as recall
CONDITION_PENALTY = 0.02  # a rule with one more condition must have an F-score that is this much higher
MIN_ADDED_COVERAGE = 0.05  # the share of its cluster that a rule must add
MAX_CANDIDATES = 20_000_000  # on a very wide table, rules stay shorter
MAX_VALUES_TO_NEGATE = 12  # "is not" tells little in a column of more values

# A column with the cuts between its bins, or with None if its values are categories.
ColumnWithCuts = tuple[Column, list[float] | None]
Antecedent = list[Item]


class _ChosenRule(NamedTuple):
    item_ids: list[int]
    covered: Array  # bool (n_rows): the cluster's rows that meet the rule


class Describer:
    """Finds the rules for the clusters of one table, and counts the candidates that it examines.

    With `cuts_per_cluster`, a numeric column's own cuts are replaced by cuts that suit each cluster. With
    `with_missing`, a condition may say that a value is missing.
    """

    def __init__(
        self, dataset: Dataset, columns: list[ColumnWithCuts], *, cuts_per_cluster: bool, with_missing: bool
    ) -> None:
        self.dataset = dataset
        self.columns = columns
        self.cuts_per_cluster = cuts_per_cluster
        self.with_missing = with_missing
        self.n_candidates = 0

    def describe(self, in_cluster: Array, budget: Budget) -> list[Antecedent]:
        """Return the antecedents of the rules that describe one cluster."""
        conditions = [self._conditions_on(column, cuts, in_cluster) for column, cuts in self.columns]
        encoded = encode_with(self.dataset, products=[], features=conditions, target=None)
        items = encoded.vocabulary.items
        chosen = self._cover(encoded.baskets.items, len(items), in_cluster, budget)
        return [[items[item_id] for item_id in rule.item_ids] for rule in _without_redundant(chosen)]

    def _conditions_on(self, column: Column, cuts: list[float] | None, in_cluster: Array) -> tuple[Feature, list[Item]]:
        """The column's feature, and the conditions on it that a rule may use."""
        if cuts is None:
            feature, items = as_categories(column, weights=None)
            # With two values, "is not" the one would only repeat "is" the other.
            if 2 < len(items) <= MAX_VALUES_TO_NEGATE:
                codes = np.flatnonzero(column.counts()).tolist()
                items += [value_item(column, code, negated=True) for code in codes]
        elif self.cuts_per_cluster:
            feature, items = as_bins(column, cuts=[])
            for cut in _separating_cuts(column, in_cluster):
                items += sides_of_cut(column, cut)
        else:
            feature, items = as_bins(column, cuts)
            # Add everything below a cut, and everything above it. At the outer cuts, one of these is a bin already.
            items += [bin_item(column, -math.inf, cut) for cut in cuts[1:]]
            items += [bin_item(column, cut, math.inf) for cut in cuts[:-1]]
        if self.with_missing:
            items.append(missing_item(column))
        return feature, items

    def _cover(self, rows: Ragged, n_items: int, in_cluster: Array, budget: Budget) -> list[_ChosenRule]:
        """Choose rules until little of the cluster is uncovered. `rows` has the items that each row meets."""
        # The cluster's rows get one more item, which is the consequent of every rule.
        cluster_item = n_items
        cluster_size = in_cluster.sum()
        labelled_rows = rows.union(Ragged.from_lengths(in_cluster, np.full(cluster_size, cluster_item)))
        is_cluster_item = np.arange(n_items + 1) == cluster_item
        allowed = AllowedItems(antecedent=~is_cluster_item, consequent=is_cluster_item)
        min_count = math.ceil(MIN_ADDED_COVERAGE * cluster_size)

        chosen: list[_ChosenRule] = []
        uncovered = in_cluster.copy()
        while len(chosen) < MAX_RULES and uncovered.sum() >= min_count:
            remaining_rows = labelled_rows.take(np.flatnonzero(uncovered | ~in_cluster))
            baskets = Baskets.of(remaining_rows, range(n_items + 1))
            proposals = self._propose(baskets, allowed, min_count, budget)
            item_ids = _best_antecedent(proposals, n_rows=len(baskets), is_first_rule=not chosen)
            if not item_ids:
                break
            meets_each = [rows.contains_any(np.arange(n_items) == item_id) for item_id in item_ids]
            meets_rule = np.logical_and.reduce(meets_each)
            chosen.append(_ChosenRule(item_ids, covered=meets_rule & in_cluster))
            uncovered &= ~meets_rule
        return chosen

    def _propose(self, baskets: Baskets, allowed: AllowedItems, min_count: int, budget: Budget) -> Rules:
        """The top rules by Fisher's p. Each length limit has its own search, lest long rules crowd out short ones."""
        top = TopK(k=N_PROPOSALS, by="fisher", min_count=min_count)
        proposals = []
        for max_length in range(1, MAX_CONDITIONS + 1):
            found = top_rules(baskets, allowed, top, max_length, budget, max_candidates=MAX_CANDIDATES)
            self.n_candidates += found.n_candidates
            proposals.append(found.rules)
        return Rules.concat(proposals)


def _best_antecedent(rules: Rules, n_rows: int, is_first_rule: bool) -> list[int]:
    """The item ids of the acceptable rule with the best penalised F-score, or an empty list if there is none."""
    counts = rules.counts(n_rows)
    f_scores = (1 + BETA**2) * counts.both / (counts.antecedent + BETA**2 * counts.consequent)
    scores = f_scores - CONDITION_PENALTY * rules.antecedents.lengths
    is_acceptable = counts.excess > 0  # the rule holds more often than it would by chance
    if not is_first_rule:
        # A further rule must not spoil the description, so two thirds of the rows that it adds must be right.
        is_acceptable &= 3 * counts.both >= 2 * counts.antecedent
    acceptable = np.flatnonzero(is_acceptable)
    if len(acceptable) == 0:
        return []
    best = acceptable[scores[acceptable].argmax()]
    return rules.antecedents.at(best)


def _without_redundant(rules: list[_ChosenRule]) -> list[_ChosenRule]:
    """Drop each rule whose rows the others cover too. Later rules may have done that to an earlier one."""
    kept = rules
    for rule in rules:
        others = [other for other in kept if other is not rule]
        if not others:
            break
        covered_by_others = np.logical_or.reduce([other.covered for other in others])
        if covered_by_others[rule.covered].all():
            kept = others
    return kept


def _separating_cuts(column: Column, in_cluster: Array) -> list[float]:
    """Up to six cuts of a numeric column that may separate the cluster from the other rows."""
    assert column.numbers is not None
    value_counts = column.counts()
    occurs = value_counts > 0
    numbers = column.numbers[occurs]
    # For each distinct number, how many rows have that number or a lower one: in the table, and in the cluster.
    rows_below = value_counts[occurs].cumsum()
    members_below = column.counts(in_cluster)[occurs].cumsum()
    if len(numbers) < 2 or members_below[-1] == 0:
        return []

    n_rows = rows_below[-1]
    n_members = members_below[-1]
    cdf_difference = members_below / n_members - rows_below / n_rows
    half_f1_below = members_below / (rows_below + n_members)
    half_f1_above = (n_members - members_below) / (n_rows - rows_below + n_members)
    # Gap g lies between numbers[g] and numbers[g + 1].
    gaps = np.unique(
        [
            np.argmax(members_below > 0) - 1,  # just before the cluster's lowest value
            members_below.argmax(),  # just after its highest
            cdf_difference.argmax(),  # where its distribution is furthest ahead of the table's
            cdf_difference.argmin(),  # and furthest behind
            half_f1_below.argmax(),  # where the rule "at most the cut" has its best F1 score
            half_f1_above.argmax(),  # and the rule "over the cut"
        ]
    )
    inner_gaps = gaps[(gaps >= 0) & (gaps < len(numbers) - 1)]
    return [round_cut(cut, numbers) for cut in midpoints(numbers, inner_gaps).tolist()]


def as_classifier(
    training: TrainingSet, describer: Describer, antecedents_by_cluster: list[list[Antecedent]]
) -> FittedModel:
    """Join all the clusters' rules into one classifier, in which the most precise rule that a row meets decides."""
    features = []
    for column, cuts in describer.columns:
        feature, _ = as_categories(column, weights=None) if cuts is None else as_bins(column, cuts=[])
        features.append(feature)
    antecedents = [antecedent for of_cluster in antecedents_by_cluster for antecedent in of_cluster]
    n_rules_by_cluster = [len(of_cluster) for of_cluster in antecedents_by_cluster]
    cluster_of_rule = np.repeat(np.arange(len(antecedents_by_cluster)), n_rules_by_cluster)

    training = training.with_conditions(features, antecedents)
    rules = by_precedence(training.rules_from_items(antecedents, cluster_of_rule))
    rules, uncovered = with_class_shares(training, rules)
    return FittedModel(
        encoded=training.encoded,
        rules=rules,
        procedure="first_match",
        default=training.default_prediction(uncovered),
        n_candidates=describer.n_candidates,
        n_mined=len(rules),
    )
