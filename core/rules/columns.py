"""The columns that rules can have besides their two sides, each declared once.

Queries, views, exports, the API's models and the check of an imported file all read COLUMNS. To add a column, add an
entry there, and store its values with `rules.with_columns(name=values)`.
"""

import math
from collections.abc import Collection
from dataclasses import KW_ONLY, dataclass
from enum import Enum, auto

from core.rules.measures import LOG10_MEASURES, LOWER_IS_BETTER


class ValueType(Enum):
    """What a column holds for each rule."""

    INTEGER = auto()
    NUMBER = auto()
    BOOLEAN = auto()
    NUMBER_PER_CLASS = auto()  # an array of n_rules x n_classes, shown as an object with a key for each class


@dataclass(frozen=True)
class RuleColumn:
    """The declaration of a column."""

    name: str
    type: ValueType
    description: str | None = None
    """The text of the API's reference."""
    _: KW_ONLY
    minimum: float = -math.inf
    maximum: float = math.inf
    """The valid range, with both ends included."""
    required: bool = False
    """Whether every rule set has it."""
    filterable: bool = True
    """Whether a query has the parameters min_NAME and max_NAME, or NAME if the column is boolean."""
    sortable: bool = True
    """Whether it can order a listing and, unless it is boolean, rank recommendations."""
    exported: bool = True
    """Whether tables of rules hold it. A rule's JSON object and the export `rulemine` always do."""
    lower_is_better: bool = False
    stored_as_log10: str | None = None
    """The column that holds its logarithm, if that is stored in its place. A logarithm does not underflow."""

    def __post_init__(self) -> None:
        if self.type is ValueType.NUMBER_PER_CLASS and (self.filterable or self.sortable):
            raise ValueError(f"{self.name} has a value for each class, so it can be neither filtered nor sorted")


_DECLARATIONS = [
    RuleColumn("count", ValueType.INTEGER, "The rows that hold both sides.", minimum=0, required=True),
    RuleColumn("antecedent_count", ValueType.INTEGER, "The rows that hold the antecedent.", minimum=0, required=True),
    RuleColumn("consequent_count", ValueType.INTEGER, "The rows that hold the consequent.", minimum=0, required=True),
    RuleColumn(
        "redundant",
        ValueType.BOOLEAN,
        "`apriori`: a rule with part of this antecedent, and the same consequent, is at least as confident.",
    ),
    RuleColumn(
        "p_value",
        ValueType.NUMBER,
        "Of a significant rule, or of one ranked by `fisher`.",
        minimum=0,
        maximum=1,
        lower_is_better=True,
        stored_as_log10="log10_p",
    ),
    RuleColumn(
        "log10_p",
        ValueType.NUMBER,
        "The logarithm of p_value, which is exact where that rounds to 0.",
        maximum=0,
        lower_is_better=True,
    ),
    RuleColumn(
        "adjusted_p_value",
        ValueType.NUMBER,
        "The p-value after the correction for multiple tests.",
        minimum=0,
        maximum=1,
        lower_is_better=True,
        stored_as_log10="log10_adjusted_p",
    ),
    RuleColumn(
        "log10_adjusted_p",
        ValueType.NUMBER,
        "The logarithm of adjusted_p_value.",
        maximum=0,
        filterable=False,
        lower_is_better=True,
    ),
    RuleColumn(
        "expected_count",
        ValueType.NUMBER,
        "The count that chance would give: within the strata of `adjust_for`, or for `sequences` from what sells most.",
        minimum=0,
    ),
    RuleColumn(
        "amount", ValueType.NUMBER, "The money paid for the rule's own items, in the baskets that hold them all."
    ),
    RuleColumn(
        "opportunity",
        ValueType.NUMBER,
        "An estimate of the money that the consequent could add in the baskets that hold the antecedent without it.",
    ),
    RuleColumn(
        "median_gap_days",
        ValueType.NUMBER,
        "`sequences`: the median over the customers of the shortest time from the antecedent to the consequent.",
        minimum=0,
        lower_is_better=True,
    ),
    RuleColumn(
        "weight",
        ValueType.NUMBER,
        "`recommender`: what the rule adds to its consequent's score when it fires.",
        minimum=0,
    ),
    RuleColumn(
        "finding",
        ValueType.INTEGER,
        "`findings`: the number of the finding that the rule is part of.",
        minimum=1,
        lower_is_better=True,
    ),
    RuleColumn(
        "share_a", ValueType.NUMBER, "`compare`: the share of a that holds the antecedent.", minimum=0, maximum=1
    ),
    RuleColumn(
        "share_b", ValueType.NUMBER, "`compare`: the share of b that holds the antecedent.", minimum=0, maximum=1
    ),
    RuleColumn(
        "strength",
        ValueType.NUMBER,
        "The classifiers `significant` and `cccs` rank their rules by this.",
        filterable=False,
    ),
    RuleColumn(
        "antecedent_negated",
        ValueType.BOOLEAN,
        "`arc_pan`: the rule is about the rows that lack some of the antecedent. Its counts are of those.",
        filterable=False,
    ),
    RuleColumn(
        "consequent_negated",
        ValueType.BOOLEAN,
        "`arc_pan`: the rule is about the rows of the other classes.",
        filterable=False,
    ),
    RuleColumn(
        "group",
        ValueType.INTEGER,
        "`farmer` and `rcbt`: the rule is a lower bound of this group, in the rule set's `details`.",
        minimum=1,
        filterable=False,
    ),
    RuleColumn(
        "tier",
        ValueType.INTEGER,
        "`rcbt`: 1 is the main classifier, and the others stand by.",
        minimum=1,
        filterable=False,
    ),
    RuleColumn(
        "weights",
        ValueType.NUMBER_PER_CLASS,
        "What the rule adds to each class when it fires.",
        filterable=False,
        sortable=False,
    ),
    RuleColumn(
        "class_shares",
        ValueType.NUMBER_PER_CLASS,
        "The scores when this is the first rule that fires.",
        minimum=0,
        maximum=1,
        filterable=False,
        sortable=False,
    ),
]
COLUMNS = {column.name: column for column in _DECLARATIONS}


def declaration_of(name: str) -> RuleColumn:
    """Return a column's declaration. One that has none, as in a file of a later release, is taken for a number."""
    return COLUMNS.get(name) or RuleColumn(name, ValueType.NUMBER)


def derived_columns(stored: Collection[str]) -> dict[str, str]:
    """Return the columns that derive from these stored ones, each with the name of its logarithm.

    >>> derived_columns(["count", "log10_p"])
    {'p_value': 'log10_p'}
    """
    return {
        column.name: column.stored_as_log10
        for column in COLUMNS.values()
        if column.stored_as_log10 and column.stored_as_log10 in stored
    }


def is_lower_better(name: str) -> bool:
    """Return whether the best rule has the lowest value of this column or measure."""
    if name in COLUMNS:
        return COLUMNS[name].lower_is_better
    return name in LOWER_IS_BETTER


def is_sorted_by_log10(name: str) -> bool:
    """Return whether the sort keys of this column or measure are the logarithms of its values."""
    if name in COLUMNS:
        return COLUMNS[name].stored_as_log10 is not None
    return name in LOG10_MEASURES
