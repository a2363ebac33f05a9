"""Rule sets that are written out by hand."""

import numpy as np

from core.data.items import product_item
from core.data.ragged import Ragged
from core.data.vocabulary import Vocabulary
from core.exports import EXPORTS
from core.exports.selection import Selection
from core.rules.measures import DEFAULT_MEASURES
from core.rules.query import Filter
from core.rules.ruleset import Rules, RuleSet, RuleSetInfo

NAMES = "abcd"


def ruleset_of(rules, **columns):
    """Make a rule set of (antecedent, consequent, count), with a letter for an item. Each side is in 5 of 10 rows."""
    antecedents, consequents, counts = zip(*rules, strict=True)
    side_counts = [5] * len(rules)
    columns = {"count": counts, "antecedent_count": side_counts, "consequent_count": side_counts} | columns
    arrays = {name: np.array(values) for name, values in columns.items()}
    vocabulary = Vocabulary([product_item(name) for name in NAMES])
    info = RuleSetInfo.of(vocabulary, None, kind="apriori", params={}, n_rows=10, n_rules=len(rules))
    return RuleSet.of(info, vocabulary, Rules(item_ids(antecedents), item_ids(consequents), arrays))


def item_ids(sides):
    """A letter that is not in NAMES gets an id beyond the vocabulary."""
    return Ragged.from_lists([[ord(name) - ord("a") for name in side] for side in sides])


def exported(ruleset, format):
    return b"".join(EXPORTS[format].write(ruleset, Selection(Filter(), DEFAULT_MEASURES, "input")))
