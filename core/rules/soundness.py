"""What must hold of a rule set that comes from a file. The kernels check no bounds, so this comes first."""

from typing import get_args

import numpy as np

from core.data.conditions import HasProduct
from core.data.ragged import Ragged
from core.data.table import ColumnType
from core.model import MAX_COUNT
from core.rules.predict import Predictor
from core.rules.ruleset import COUNTS, Rules, RuleSet, chunk_rows
from core.rules.views import as_frame, pick_measures


def _require(holds: object, fault: str) -> None:
    if not holds:
        raise ValueError(fault)


def check_sound(ruleset: RuleSet) -> None:
    """Raises, with whichever error the fault causes."""
    _require(0 <= ruleset.info.n_rows <= MAX_COUNT and ruleset.info.n_rules >= 0, "its sizes are out of range")
    _check_vocabulary(ruleset)
    first = ruleset.load_chunk(0)
    for number, (_, rules) in enumerate(ruleset.scan()):
        _require(len(rules) == len(chunk_rows(number, ruleset.info.n_rules)), "rules are missing")
        _require(rules.columns.keys() == first.columns.keys(), "its chunks differ in their columns")
        _check_rules(ruleset, rules)
    some = np.arange(min(1, len(first)))
    as_frame(ruleset, first.take(some), some, pick_measures(ruleset.info.measures))
    if ruleset.info.classifier:
        _check_classifier(Predictor(ruleset))


def _check_vocabulary(ruleset: RuleSet) -> None:
    vocabulary = ruleset.vocabulary
    columns = {feature.name for feature in vocabulary.features}
    _require(len(vocabulary.items) == ruleset.info.n_items, "items are missing")
    _require(all(feature.type in get_args(ColumnType) for feature in vocabulary.features), "a column has no type")
    _require(
        columns.issuperset(ruleset.info.columns) and len(vocabulary.encoders) == len(columns), "a column is missing"
    )
    for item in vocabulary.items:
        _require("\0" not in item.name and item.n_rows >= 0, "an item is malformed")
        _require(isinstance(item.condition, HasProduct) or item.column in columns, "an item has no column")


def _check_rules(ruleset: RuleSet, rules: Rules) -> None:
    for side in (rules.antecedents, rules.consequents):
        _require(side.offsets[-1] == len(side.values), "a rule has a gap")
        _require(((side.values >= 0) & (side.values < ruleset.info.n_items)).all(), "a rule has an unknown item")
        _require((np.diff(side.row_ids.astype(np.int64) << 32 | side.values) > 0).all(), "items are out of order")
    for column in rules.columns.values():
        by_class = column.shape[1:] == (len(ruleset.info.classes or ()),)
        _require(not len(rules) or column.dtype.kind in "biuf", "a column holds no numbers")
        _require(column.ndim == 1 or (by_class and np.isfinite(column).all()), "weights do not suit the classes")
    counts = ruleset.counts(rules)
    _require(all(rules.columns[name].dtype.kind == "i" for name in COUNTS), "a count is no integer")
    _require(
        min(
            cell.min(initial=0)
            for cell in (counts.both, counts.antecedent_only, counts.consequent_only, counts.neither)
        )
        == 0,
        "counts conflict",
    )


def _check_classifier(predictor: Predictor) -> None:
    classifier, n_classes = predictor.classifier, len(predictor.classes)
    for numbers in (classifier.priors, classifier.default_scores, classifier.intercepts, classifier.offsets):
        _require(numbers is None or (len(numbers) == n_classes and np.isfinite(numbers).all()), "a class is missing")
    _require((predictor.rules.consequents.lengths == 1).all(), "a rule has no single class")
    _require(classifier.positive_class in (None, *predictor.classes), "its positive class is unknown")
    predictor.decide(Ragged.from_lists([[], *predictor.rules.antecedents.to_lists()[:1]]))
