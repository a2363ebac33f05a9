"""The frequent itemsets that the flag -I lists, and how a rule set keeps them for its report.

They are held as `Rules`, in the report's order. An itemset is an antecedent with an empty consequent. With -A, Weka's
itemsets each have a class, which is the consequent, and the column CLASS_NUMBER has the number that Weka prints for it.
"""

from dataclasses import replace

import numpy as np
import polars as pl

from core.budget import Budget
from core.data.ragged import Ragged
from core.errors import cannot_export
from core.kernels import Array
from core.mining.allowed_items import AllowedItems
from core.mining.association import RuleThresholds, generate_rules
from core.mining.lattice import Lattice
from core.rules.ruleset import HAS_ITEMSETS, Rules, RuleSet
from core.rules.storage import read_rules, rules_chunk
from core.weka.options import Options
from core.weka.ordering import class_rule_order

CLASS_NUMBER = "class_number"
FEWER_ITEMSETS = "Leave -I out, raise -M or lower -N"


def list_itemsets(lattice: Lattice, allowed: AllowedItems, options: Options, budget: Budget) -> Rules:
    """The lattice's itemsets in Weka's order. The items must be numbered in Weka's order."""
    if options.class_rules:
        thresholds = RuleThresholds(min_confidence=0.0, min_lift=0.0, max_consequent_length=1, drop_redundant=False)
        lattice_rules = generate_rules(lattice, allowed, thresholds, budget)
        class_rules = lattice_rules.rules(np.arange(len(lattice_rules.rows))).without("redundant")
        return class_rules.take(class_rule_order(class_rules))

    nodes = np.flatnonzero(lattice.itemsets.lengths > 0)
    no_items = Ragged.from_lengths(np.zeros(len(nodes), np.int64), np.empty(0, np.int32))
    return Rules(lattice.itemsets.take(nodes), no_items, {"antecedent_count": lattice.counts[nodes]})


def with_class_numbers(itemsets: Rules, class_numbers: Array) -> Rules:
    """Add the column CLASS_NUMBER. `class_numbers`, int32 (n_items), has the number of each item that is a class."""
    return itemsets.with_columns(**{CLASS_NUMBER: class_numbers[itemsets.consequents.values]})


def with_itemsets(ruleset: RuleSet, itemsets: Rules) -> RuleSet:
    """The rule set with the section `itemsets`."""
    info = ruleset.info.model_copy(update={"details": ruleset.info.details | {HAS_ITEMSETS: True}})
    return replace(ruleset, info=info, load_itemsets=lambda: rules_chunk(itemsets))


def stored_itemsets(ruleset: RuleSet, options: Options) -> Rules:
    """The itemsets that a rule set keeps. It may have been imported, so they are checked."""
    damaged = cannot_export("weka", "lists the itemsets of -I, and those of this rule set are damaged", "csv")
    if ruleset.load_itemsets is None:
        raise damaged
    try:
        itemsets = read_rules(ruleset.load_itemsets())
    except (TypeError, ValueError, pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise damaged from error

    needed_columns = {"antecedent_count", "count", CLASS_NUMBER} if options.class_rules else {"antecedent_count"}
    offsets, item_ids = itemsets.antecedents
    has_no_gap = offsets[-1] == len(item_ids) and (itemsets.antecedents.lengths > 0).all()
    are_known = ((item_ids >= 0) & (item_ids < ruleset.info.n_items)).all()
    if not (has_no_gap and are_known and needed_columns <= itemsets.columns.keys()):
        raise damaged
    return itemsets
