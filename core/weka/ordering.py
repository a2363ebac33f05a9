"""The order in which Weka lists items and rules."""

import math

import numpy as np

from core.data.conditions import Equals, InInterval
from core.data.vocabulary import Vocabulary
from core.kernels import Array
from core.rules.ruleset import Rules
from core.weka.options import Options


def item_order(vocabulary: Vocabulary) -> Array:
    """The items' ids, int32 (n_items), sorted by column and then by value.

    Categories are in the order that the file declares, and numbers and bins are in ascending order.
    """
    column_positions = {feature.name: position for position, feature in enumerate(vocabulary.features)}
    category_positions = {
        (feature.name, category): position
        for feature in vocabulary.features
        for position, category in enumerate(feature.values or ())
    }

    def sort_key(item_id: int) -> tuple[int, float]:
        condition = vocabulary.items[item_id].condition
        column_position = column_positions.get(condition.column or "", 0)
        match condition:
            case Equals(column, text, number):
                return column_position, category_positions[column, text] if number is None else number
            case InInterval(low=low):
                return column_position, low
        return column_position, math.inf

    item_ids = range(len(vocabulary.items))
    return np.array(sorted(item_ids, key=sort_key), np.int32)


def rule_order(rules: Rules, metric_values: Array, options: Options) -> Array:
    """The rules' positions, best first: by metric, then by count, then in the order that Weka generates them.

    The items must be numbered in Weka's order. Metrics are compared exactly, so a rounding error can break a tie.
    """
    keys = [-metric_values, -rules.columns["count"], *_generation_keys(rules, options)]
    return np.lexsort(keys[::-1])  # lexsort takes the most significant key last


def class_rule_order(rules: Rules) -> Array:
    """The class rules' positions, in the order that Weka generates them. The items must be numbered in its order."""
    return np.lexsort(_class_rule_keys(rules)[::-1])


def _generation_keys(rules: Rules, options: Options) -> list[Array]:
    """Sort keys, the most significant first, that put rules in the order in which Weka generates them.

    Weka takes the itemsets from the shortest to the longest, and those of one length by their items. It has three
    procedures that make an itemset's rules. Each key has an entry for each rule.
    """
    if options.class_rules:
        return _class_rule_keys(rules)

    itemsets = rules.antecedents.union(rules.consequents)
    # These matrices have a row for each rule, padded with -1, so each of their columns is a key.
    itemset_matrix = itemsets.to_matrix()
    consequent_matrix = rules.consequents.to_matrix()
    itemset_keys = [itemsets.lengths, *itemset_matrix.T]
    if options.metric == "confidence" and options.significance < 0:
        # Consequents grow by an item at a time, as in the Apriori paper.
        return [*itemset_keys, rules.consequents.lengths, *consequent_matrix.T]

    # Every split is tried, by a counter whose bit i puts the itemset's item i in the antecedent.
    counter_bits = []
    for item_ids in itemset_matrix.T:
        in_consequent = (consequent_matrix == item_ids[:, None]).any(axis=1)
        is_padding = item_ids < 0
        counter_bits.append(~in_consequent & ~is_padding)
    return [*itemset_keys, *reversed(counter_bits)]


def _class_rule_keys(rules: Rules) -> list[Array]:
    """Sort keys for class rules: the length, the first item, the class, and then the other items.

    Weka starts by pairing each item with each class, and extends those pairs in their order.
    """
    item_keys = list(rules.antecedents.to_matrix().T)
    classes = rules.consequents.values
    return [rules.antecedents.lengths, *item_keys[:1], classes, *item_keys[1:]]
