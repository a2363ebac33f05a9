"""What must hold of a rule set that comes from a file. The kernels check no bounds, so this comes first.

`import_info` and `import_chunks` have checked the types by then. Here the values and the parts must fit together.
"""

import math
from collections import Counter
from datetime import UTC, datetime
from typing import get_args

import numpy as np

from core.data.conditions import ColumnCondition, Equals, HasProduct, InInterval, InSet, NotEquals
from core.data.items import Feature
from core.data.ragged import Ragged
from core.data.table import ColumnType
from core.data.vocabulary import Vocabulary
from core.kernels import Array
from core.rules.columns import COLUMNS, RuleColumn, ValueType
from core.rules.decision import Classifier, Procedure
from core.rules.import_info import MAX_WEIGHT, require
from core.rules.measures import MEASURES, Counts
from core.rules.predict import Predictor
from core.rules.ruleset import LENGTHS, RECOMMENDER, SEQUENCES, Rules, RuleSet
from core.rules.sentences import item_in_words
from core.rules.views import as_frame, measures_to_show

# NumPy's codes for the kinds of array that each type may be stored in: integer, float and boolean.
_DTYPE_KINDS = {
    ValueType.INTEGER: "i",
    ValueType.NUMBER: "if",
    ValueType.BOOLEAN: "b",
    ValueType.NUMBER_PER_CLASS: "if",
}
# What a rule shows besides its stored columns, which therefore cannot have these names.
_SHOWN_NAMES = {"rank", "antecedent_labels", "consequent_labels", "measures", *LENGTHS, *MEASURES}
_COLUMNS_BY_PROCEDURE: dict[Procedure, list[str]] = {
    "first_match": ["class_shares"],
    "sum": ["weights"],
    "stand_by": ["weights", "tier"],
    "mean": ["weights", "antecedent_negated"],
}
# The dates that can be written, in seconds from 1970. The end is not one of them.
_FIRST_DATE = datetime.min.replace(tzinfo=UTC).timestamp()
_END_OF_DATES = datetime.max.replace(tzinfo=UTC).timestamp()
_MAX_ENCODER_TESTS = 50_000_000
_MAX_SENTENCE_CHARACTERS = 256_000_000


def check_ruleset(ruleset: RuleSet) -> None:
    """Raise an error unless the rule set is safe to serve.

    The error may be of any type, since a fault can show in a library. `archive.read_untrusted` converts them all.
    """
    info = ruleset.info
    _check_features(ruleset.vocabulary)
    _check_items(ruleset.vocabulary)
    _check_info_fits_items(ruleset)

    first_chunk = ruleset.load_chunk(0)
    for _, rules in ruleset.scan():
        require(_dtypes(rules) == _dtypes(first_chunk), "its chunks differ in their columns")
        _check_side(rules.antecedents)
        _check_side(rules.consequents)
        require(rules.consequents.lengths.all(), "a rule has no consequent")
        _check_columns(rules)
        _check_counts(ruleset.counts(rules), is_sequential=info.kind == SEQUENCES)
        if info.kind == RECOMMENDER:
            _check_weighted(rules)
    can_negate = info.classifier and info.classifier.procedure == "mean"
    require(can_negate or not first_chunk.has_negations, "its rules cannot have negated sides")

    # Showing a rule, if there is one, finds the faults that remain.
    first_row = np.arange(min(1, len(first_chunk)))
    as_frame(ruleset, first_chunk.take(first_row), first_row, measures_to_show(info.measures))
    if info.classifier:
        _check_classifier(ruleset, info.classifier)


def _dtypes(rules: Rules) -> list[tuple[str, str]]:
    return [(name, values.dtype.name) for name, values in rules.columns.items()]


def _check_features(vocabulary: Vocabulary) -> None:
    names = {feature.name for feature in vocabulary.features}
    require(len(vocabulary.features) == len(names), "two columns have the same name")
    for feature in vocabulary.features:
        require(feature.type in get_args(ColumnType), "a column has no type")
        require(feature.type != "numeric" or feature.notation in ("", ".", ","), "a column has no decimal mark")
        categories = feature.values or []
        require(len(categories) == len(set(categories)), "a column has a category twice")
        for number in feature.numbers or ():
            _check_operand(number, feature)


def _check_items(vocabulary: Vocabulary) -> None:
    conditions = [item.condition for item in vocabulary.items]
    require(len(conditions) == len(set(conditions)), "two items have the same condition")

    features = {feature.name: feature for feature in vocabulary.features}
    categories = {feature.name: set(feature.values or ()) for feature in vocabulary.features}
    for condition in conditions:
        if not isinstance(condition, HasProduct):
            require(condition.column in features, "an item has no column")
            _check_condition(condition, features[condition.column], categories[condition.column])
    _check_encoders(vocabulary)


def _check_condition(condition: ColumnCondition, feature: Feature, categories: set[str]) -> None:
    is_nominal = feature.type == "nominal"
    match condition:
        case InInterval():
            require(not is_nominal, "a column of categories has an interval")
            require(condition.low < condition.high, "an interval's ends are not in order")
            for end in (condition.low, condition.high):
                if not math.isinf(end):
                    _check_operand(end, feature)
        case InSet():
            require(is_nominal, "a column of numbers or dates has a set")
            require(len(condition.texts) > 1, "a set has fewer than two categories")
            require(list(condition.texts) == sorted(set(condition.texts)), "a set's categories are not in order")
            require(categories.issuperset(condition.texts), "a set's value is none of its column's categories")
        case Equals() | NotEquals() if condition.number is None:
            require(is_nominal, "an item of a column of numbers or dates has no number")
            require(condition.text in categories, "an item's value is none of its column's categories")
        case Equals(number=float() as number) | NotEquals(number=float() as number):
            _check_operand(number, feature)


def _check_operand(number: float, feature: Feature) -> None:
    require(feature.type != "nominal", "a column of categories has a number")
    require(math.isfinite(number), "a column's number is not finite")
    require(feature.type != "date" or _FIRST_DATE <= number < _END_OF_DATES, "a date is outside the years 1 to 9999")


def _check_encoders(vocabulary: Vocabulary) -> None:
    """An encoder tests each condition but `=` on each value of its column, so a small file could take hours."""
    n_items = Counter(item.column for item in vocabulary.items)
    n_tested = Counter(item.column for item in vocabulary.items if not isinstance(item.condition, Equals))
    n_tests = 0
    for feature in vocabulary.features:
        n_values = len(feature.values or feature.numbers or ()) + n_items[feature.name]
        n_tests += n_values * n_tested[feature.name]
    require(n_tests <= _MAX_ENCODER_TESTS, "its columns have too many conditions")
    _ = vocabulary.encoders  # making them raises if a condition cannot be tested


def _check_info_fits_items(ruleset: RuleSet) -> None:
    info = ruleset.info
    items = ruleset.vocabulary.items
    require(len(items) == info.n_items, "items are missing")
    require(info.n_rows or not any(item.n_rows for item in items), "it has items, but no rows")
    require(info.takes_baskets == ruleset.vocabulary.has_products, "takes_baskets does not suit its items")
    used_columns = {item.column for item in items} - {None, info.target}
    require(Counter(info.columns) == Counter(used_columns), "its columns are not those of its items")

    if info.target is None:
        require(info.classes is None, "it has classes, but no target")
        return
    require(any(feature.name == info.target for feature in ruleset.vocabulary.features), "its target is no column")
    classes = {item.class_name for item in items if item.column == info.target}
    require(Counter(info.classes or ()) == Counter(classes), "its classes are not those of its target")


def _check_side(side: Ragged) -> None:
    """Each list must be in ascending order, without repeats."""
    starts_next_rule = np.diff(side.row_ids) > 0
    is_ascending = np.diff(side.values) > 0
    require((starts_next_rule | is_ascending).all(), "items are out of order")


def _check_columns(rules: Rules) -> None:
    for name, column in COLUMNS.items():
        require(name in rules.columns or not column.required, f"it has no {name}")
        require(name not in rules.columns or not column.stored_as_log10, f"{name} cannot be stored")
    for name, values in rules.columns.items():
        if name not in COLUMNS:
            require(name.isidentifier() and name not in _SHOWN_NAMES, f"a column cannot be named {name}")
        elif len(values):  # Parquet does not keep the type or the shape of every empty column.
            _check_declaration(COLUMNS[name], values)
        if values.ndim == 2:
            require((np.abs(values.astype(float)) <= MAX_WEIGHT).all(), f"{name} is out of range")


def _check_declaration(column: RuleColumn, values: Array) -> None:
    """A declared column must have its type and lie in its range. NaN is an undefined value, and passes."""
    n_dimensions = 2 if column.type is ValueType.NUMBER_PER_CLASS else 1
    has_type = values.ndim == n_dimensions and values.dtype.kind in _DTYPE_KINDS[column.type]
    require(has_type, f"{column.name} has the wrong type")
    is_outside = (values < column.minimum) | (values > column.maximum)
    require(not is_outside.any(), f"{column.name} is out of range")


def _check_counts(counts: Counts, is_sequential: bool) -> None:
    """No cell of a rule's contingency table may be negative."""
    for count in (counts.both, counts.antecedent, counts.consequent):
        require(
            (count <= counts.total).all(), "counts conflict"
        )  # first, since larger counts could overflow in the cells
    for cell in (counts.both, counts.antecedent_only, counts.consequent_only):
        require((cell >= 0).all(), "counts conflict")
    require(is_sequential or (counts.neither >= 0).all(), "counts conflict")


def _check_weighted(rules: Rules) -> None:
    require("weight" in rules.columns, "it has no weight")
    weights = rules.columns["weight"]
    require(((weights > 0) & (weights <= MAX_WEIGHT)).all(), "weight is out of range")
    require((rules.antecedents.lengths <= 1).all(), "a recommender's rule has several items as its antecedent")
    require((rules.consequents.lengths == 1).all(), "a recommender's rule has several items as its consequent")


def _check_classifier(ruleset: RuleSet, classifier: Classifier) -> None:
    rules = ruleset.all_rules()
    for name in _COLUMNS_BY_PROCEDURE[classifier.procedure]:
        require(name in rules.columns, f"it has no {name}")
    if classifier.procedure == "mean":
        require((np.abs(rules.columns["weights"]) <= 1).all(), "weights is out of range")

    is_class = np.array([item.column == ruleset.info.target for item in ruleset.vocabulary.items], bool)
    require((rules.consequents.lengths == 1).all(), "a rule has no single class")
    require(is_class[rules.consequents.values].all(), "a rule's consequent is no class")
    require(not is_class[rules.antecedents.values].any(), "a rule's antecedent holds a class")
    if classifier.if_unknown is not None:
        _check_if_unknown(classifier.if_unknown, rules, ruleset.vocabulary)
    _check_sentence_lengths(rules, ruleset.vocabulary)

    # A trial finds the faults that remain. One basket is empty, and one fires a rule.
    first_antecedent = rules.take(np.arange(min(1, len(rules)))).antecedents.to_lists()
    Predictor(ruleset).decide(Ragged.from_lists([[], *first_antecedent]))


def _check_if_unknown(if_unknown: list[dict[str, float]], rules: Rules, vocabulary: Vocabulary) -> None:
    require(len(if_unknown) == len(rules), "if_unknown does not have an entry for each rule")
    for shares, item_ids in zip(if_unknown, rules.antecedents.to_lists(), strict=True):
        columns = {vocabulary.items[item_id].column for item_id in item_ids} - {None}
        require(shares.keys() == columns, "if_unknown does not name a rule's own columns")


def _check_sentence_lengths(rules: Rules, vocabulary: Vocabulary) -> None:
    """A long name is stored once, but the sentence of every rule that has its item repeats it."""
    lengths = np.array([len(item_in_words(item, is_date=False)) for item in vocabulary.items], np.int64)
    n_characters = lengths[rules.antecedents.values].sum() + lengths[rules.consequents.values].sum()
    require(n_characters <= _MAX_SENTENCE_CHARACTERS, "it expands too far")
