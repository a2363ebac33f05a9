"""The conditions of a classifier's rules, for the formats that score the rows of a table."""

from collections import defaultdict
from collections.abc import Iterable

from core.data.conditions import ColumnCondition, HasProduct
from core.rules.predict import Predictor


def conditions_by_rule(predictor: Predictor) -> list[list[ColumnCondition]]:
    """Return the conditions in each rule's antecedent."""
    items = predictor.ruleset.vocabulary.items
    rules = []
    for item_ids in predictor.rules.antecedents.to_lists():
        conditions = []
        for item_id in item_ids:
            condition = items[item_id].condition
            if isinstance(condition, HasProduct):
                raise ValueError("a product is not a column of a table")
            conditions.append(condition)
        rules.append(conditions)
    return rules


def by_column(conditions: Iterable[ColumnCondition]) -> dict[str, list[ColumnCondition]]:
    """Group conditions by their column, in the order of the names, in which a prediction multiplies their shares."""
    groups = defaultdict(list)
    for condition in conditions:
        groups[condition.column].append(condition)
    return dict(sorted(groups.items()))
