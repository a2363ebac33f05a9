"""The findings of data with a target: distinct groups in which a class stands out.

A strong effect gives hundreds of significant rules, which describe much the same rows. So the rules are taken from the
strongest down, and one is kept only if it is still significant among rows that are alike in the groups kept so far.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from core.budget import Budget
from core.classifiers.scorecard.round_cuts import round_cuts
from core.data.baskets import Baskets
from core.data.dataset import Dataset
from core.data.itemise import EncodedDataset, FeatureItems, as_categories, encode_with, products_of
from core.data.items import Feature, missing_item, sides_of_cut
from core.data.table import Column
from core.data.vocabulary import Vocabulary
from core.findings import wording
from core.kernels import Array
from core.mining.significant_search import SignificanceTest
from core.mining.stratified import Strata
from core.rules.findings import Finding
from core.rules.ruleset import Rules

# A column of numbers is cut once between each two of these quantiles. A rare class often lies in a thin tail.
QUANTILES = np.array([0.003, 0.015, 0.03, 0.07, 0.15, 0.27, 0.42, 0.58, 0.73, 0.85, 0.93, 0.97, 0.985, 0.997])
MAX_JACCARD = 1 / 3  # of the rows of two groups
# A group may have more than this share of its cases in one earlier group only if its odds are so many times as high.
MAX_SHARED_POSITIVES = 2 / 3
MIN_ODDS_RATIO = 2
RULES_PER_TEST = 32


def encode_with_thresholds(
    dataset: Dataset, target: str, ignore_columns: Sequence[str], missing_as_value: bool
) -> EncodedDataset:
    """Encode numbers and dates as `over` and `at most` some round values. Fixed bins would cut a group into slices."""
    classes = dataset.record_column(target, "target")
    features = [as_categories(classes, dataset.weights)]
    for column in dataset.feature_columns(ignore_columns):
        if column.name == classes.name:
            continue
        feature, items = _threshold_items(column, dataset.weights)
        if missing_as_value and (column.codes < 0).any():
            items.append(missing_item(column))
        features.append((feature, items))
    return encode_with(dataset, products_of(dataset), features, classes.name)


def _threshold_items(column: Column, weights: Array | None) -> FeatureItems:
    counts = column.counts(weights)
    occurs = counts > 0
    if column.numbers is None or occurs.sum() <= 2:
        return as_categories(column, weights)
    cuts = round_cuts(column.numbers[occurs], counts[occurs], [], column.type == "date", QUANTILES)
    items = [item for cut in cuts for item in sides_of_cut(column, cut.value)]
    return Feature(column.name, column.type, column.notation), items


class _Group(NamedTuple):
    position: int  # of its rule
    columns: set[str]  # or products
    has_row: Array  # bool, n_rows
    has_positive: Array  # bool, n_rows: those of its rows that have the class

    @property
    def odds(self) -> float:
        n_positives = self.has_positive.sum()
        return n_positives / (self.has_row.sum() - n_positives + 0.5)


def distinct_groups(rules: Rules, data: EncodedDataset, test: SignificanceTest, k: int, budget: Budget) -> Rules:
    """Return at most `k` of the significant rules, the strongest first. The rules need an `expected_count`."""
    baskets = data.baskets.expanded()
    excess = rules.columns["count"] - rules.columns["expected_count"]
    rules = rules.take(rules.order_by(-excess / np.sqrt(rules.columns["antecedent_count"])))
    max_log_p = np.array(test.max_log_p_by_length)[rules.antecedents.lengths - 1]
    is_used = rules.item_mask(len(baskets.names))

    groups: list[_Group] = []
    stratum_by_row = np.zeros(len(baskets), np.int64) if test.stratum_by_basket is None else test.stratum_by_basket
    strata = Strata(baskets, stratum_by_row, is_used)
    start = 0
    while start < len(rules) and len(groups) < k:
        budget.report("choosing findings", start / len(rules))
        positions = np.arange(start, min(start + RULES_PER_TEST, len(rules)))
        log_p = strata.test(rules.take(positions), max_log_p[positions].max()).log_p
        start += RULES_PER_TEST
        for position in positions[log_p <= max_log_p[positions]].tolist():
            group = _group_of(rules, position, baskets, data.vocabulary)
            if not any(_repeats(group, earlier) for earlier in groups):
                groups.append(group)
                _, stratum_by_row = np.unique(2 * stratum_by_row + group.has_row, return_inverse=True)
                strata = Strata(baskets, stratum_by_row, is_used)
                start = position + 1
                break
    return rules.take(np.array([group.position for group in groups], np.int64))


def _group_of(rules: Rules, position: int, baskets: Baskets, vocabulary: Vocabulary) -> _Group:
    items = rules.antecedents.at(position)
    columns = {vocabulary.items[item].column or vocabulary.names[item] for item in items}
    has_positive = baskets.holding(items + rules.consequents.at(position))
    return _Group(position, columns, baskets.holding(items), has_positive)


def _repeats(group: _Group, earlier: _Group) -> bool:
    """Return whether a group says little that an earlier one does not."""
    n_both = (group.has_row & earlier.has_row).sum()
    if n_both > MAX_JACCARD * (group.has_row | earlier.has_row).sum():
        return True
    if n_both and group.columns == earlier.columns:  # they differ only in where the columns are cut
        return True
    shared_positives = (group.has_positive & earlier.has_positive).sum() / group.has_positive.sum()
    return shared_positives > MAX_SHARED_POSITIVES and group.odds < MIN_ODDS_RATIO * earlier.odds


def group_findings(rules: Rules, data: EncodedDataset, is_adjusted: bool) -> list[Finding]:
    """Return a finding for each rule."""
    vocabulary = data.vocabulary
    findings = []
    for position in range(len(rules)):
        items = [vocabulary.items[item] for item in rules.antecedents.at(position)]
        (class_item,) = (vocabulary.items[item] for item in rules.consequents.at(position))
        finding = Finding(
            sentence="",
            items=[item.name for item in items],
            labels=[item.label or item.name for item in items],
            count=rules.columns["count"][position],
            expected_count=rules.columns["expected_count"][position],
            amount=rules.columns["amount"][position] if "amount" in rules.columns else None,
            class_name=class_item.class_name,
            group_count=rules.columns["antecedent_count"][position],
        )
        sentence = wording.group_sentence(finding, items, class_item, vocabulary, is_adjusted)
        finding.sentence = sentence + wording.money_sentence(finding.amount)
        findings.append(finding)
    return findings
