"""A data set's labels, as the classes of a stored rule set."""

import numpy as np

from core.classifiers.predictions import Predictions
from core.data.dataset import Dataset
from core.data.table import Column
from core.errors import InvalidInput, quote, quote_list
from core.kernels import Array
from core.rules.predict import Predictor
from core.rules.ruleset import RuleSet


def predict_labelled(predictor: Predictor, dataset: Dataset) -> tuple[list[str], Predictions]:
    """Return the classes and each record's prediction. Classes that training never saw come after the others."""
    classes, truth = _true_labels(predictor, dataset)
    decisions = predictor.decide_dataset(dataset)
    n_new_classes = len(classes) - len(predictor.classes)
    predictions = Predictions(
        truth=truth,
        labels=decisions.labels,
        scores=np.pad(decisions.scores, ((0, 0), (0, n_new_classes))),
        uncovered=decisions.rules.lengths == 0,
    )
    return classes, predictions


def _known_classes(ruleset: RuleSet, column: Column) -> dict[int, str | None]:
    """For each code that occurs in the target column, the rule set's name for that class, if it has one."""
    vocabulary = ruleset.vocabulary
    encoder = next(encoder for encoder in vocabulary.encoders if encoder.feature.name == ruleset.info.target)
    states = encoder.states(column)
    known = {}
    for code in np.flatnonzero(column.counts()).tolist():
        class_items = encoder.items[states[code]]
        known[code] = vocabulary.items[class_items[0]].class_name if class_items else None
    return known


def check_some_class_is_known(ruleset: RuleSet, column: Column) -> None:
    known = _known_classes(ruleset, column)
    if not any(known.values()):
        found = quote_list(column.values[code] for code in known)
        raise InvalidInput(
            "unknown_classes",
            f"No label in column {quote(column.name)} is one of the rule set's classes. The labels are {found}, and "
            f"the classes are {quote_list(ruleset.info.classes or ())}. Spell the labels as in the training data.",
        )


def _true_labels(predictor: Predictor, dataset: Dataset) -> tuple[list[str], Array]:
    """The classes, and the number of each record's class."""
    column = dataset.record_column(predictor.ruleset.info.target or "", "target")
    classes = list(predictor.classes)
    label_by_code = np.zeros(len(column.values), np.int64)
    for code, class_name in _known_classes(predictor.ruleset, column).items():
        if class_name is None:
            label_by_code[code] = len(classes)
            classes.append(column.values[code])
        else:
            label_by_code[code] = classes.index(class_name)
    return classes, label_by_code[column.codes]
