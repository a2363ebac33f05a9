"""What must hold of a rule set that comes from a file. The kernels check no bounds, so this comes first."""

from typing import get_args

import numpy as np

from core.data.conditions import HasProduct
from core.data.ragged import Ragged
from core.data.table import ColumnType
from core.kernels import Array
from core.model import MAX_COUNT
from core.rules.columns import COLUMNS, RuleColumn, ValueType
from core.rules.measures import Counts
from core.rules.predict import Predictor
from core.rules.ruleset import Rules, RuleSet, chunk_rows
from core.rules.views import as_frame, measures_to_show

# NumPy's codes for the kinds of array that each type may be stored in: integer, float and boolean.
_DTYPE_KINDS = {
    ValueType.INTEGER: "i",
    ValueType.NUMBER: "if",
    ValueType.BOOLEAN: "b",
    ValueType.NUMBER_PER_CLASS: "if",
}


def _require(holds: object, fault: str) -> None:
    if not holds:
        raise ValueError(fault)


def check_ruleset(ruleset: RuleSet) -> None:
    """Raise an error unless the rule set is safe to serve.

    The error may be of any type, since a fault can show in a library. `archive.read_untrusted` converts them all.
    """
    info = ruleset.info
    _require(0 <= info.n_rows <= MAX_COUNT and info.n_rules >= 0, "its sizes are out of range")
    _check_vocabulary(ruleset)

    first_chunk = ruleset.load_chunk(0)
    for number, (_, rules) in enumerate(ruleset.scan()):
        _require(len(rules) == len(chunk_rows(number, info.n_rules)), "rules are missing")
        _require(rules.columns.keys() == first_chunk.columns.keys(), "its chunks differ in their columns")
        _check_side(rules.antecedents, info.n_items)
        _check_side(rules.consequents, info.n_items)
        _check_columns(rules, n_classes=len(info.classes or ()))
        _check_counts(ruleset.counts(rules))

    # Showing a rule, if there is one, finds the faults that remain, such as an unknown measure.
    first_row = np.arange(min(1, len(first_chunk)))
    as_frame(ruleset, first_chunk.take(first_row), first_row, measures_to_show(info.measures))
    if info.classifier:
        _check_classifier(Predictor(ruleset))


def _check_vocabulary(ruleset: RuleSet) -> None:
    vocabulary = ruleset.vocabulary
    feature_names = {feature.name for feature in vocabulary.features}
    _require(len(vocabulary.items) == ruleset.info.n_items, "items are missing")
    _require(all(feature.type in get_args(ColumnType) for feature in vocabulary.features), "a column has no type")
    _require(feature_names.issuperset(ruleset.info.columns), "a column is missing")
    _require(len(vocabulary.features) == len(feature_names), "two columns have the same name")
    _ = vocabulary.encoders  # making them raises if a condition cannot be tested
    for item in vocabulary.items:
        _require("\0" not in item.name and item.n_rows >= 0, "an item is malformed")
        _require(isinstance(item.condition, HasProduct) or item.column in feature_names, "an item has no column")


def _check_side(side: Ragged, n_items: int) -> None:
    """Each list must hold known item ids, in ascending order and without repeats."""
    _require(side.offsets[-1] == len(side.values), "a rule has a gap")
    is_known = (side.values >= 0) & (side.values < n_items)
    _require(is_known.all(), "a rule has an unknown item")
    starts_next_rule = np.diff(side.row_ids) > 0
    is_ascending = np.diff(side.values) > 0
    _require((starts_next_rule | is_ascending).all(), "items are out of order")


def _check_columns(rules: Rules, n_classes: int) -> None:
    for name, column in COLUMNS.items():
        _require(name in rules.columns or not column.required, f"it has no {name}")
    for name, values in rules.columns.items():
        _check_numbers(values, n_classes)
        # Parquet does not keep the type or the shape of every empty column.
        if name in COLUMNS and len(values):
            _check_declaration(COLUMNS[name], values)


def _check_declaration(column: RuleColumn, values: Array) -> None:
    """A declared column must have its type and lie in its range. NaN is an undefined value, and passes."""
    n_dimensions = 2 if column.type is ValueType.NUMBER_PER_CLASS else 1
    has_type = values.ndim == n_dimensions and values.dtype.kind in _DTYPE_KINDS[column.type]
    _require(has_type, f"{column.name} has the wrong type")
    is_outside = (values < column.minimum) | (values > column.maximum)
    _require(not is_outside.any(), f"{column.name} is out of range")


def _check_numbers(values: Array, n_classes: int) -> None:
    """Any column must hold a number for each rule, or a finite one for each rule and class."""
    _require(len(values) == 0 or values.dtype.kind in "biuf", "a column holds no numbers")
    if values.ndim != 1:
        _require(values.shape[1:] == (n_classes,) and np.isfinite(values).all(), "weights do not suit the classes")


def _check_counts(counts: Counts) -> None:
    """No cell of a rule's contingency table may be negative."""
    for cell in (counts.both, counts.antecedent_only, counts.consequent_only, counts.neither):
        _require((cell >= 0).all(), "counts conflict")


def _check_classifier(predictor: Predictor) -> None:
    classifier = predictor.classifier
    for by_class in (classifier.priors, classifier.default_scores, classifier.intercepts, classifier.offsets):
        if by_class is not None:
            _require(len(by_class) == len(predictor.classes), "a class is missing")
            _require(np.isfinite(by_class).all(), "a class's figure is not a number")
    _require((predictor.rules.consequents.lengths == 1).all(), "a rule has no single class")
    _require(classifier.positive_class in (None, *predictor.classes), "its positive class is unknown")

    # If the rules lack a column that the procedure needs, a trial fails. One basket is empty, and one fires a rule.
    first_antecedent = predictor.rules.antecedents.to_lists()[:1]
    predictor.decide(Ragged.from_lists([[], *first_antecedent]))
