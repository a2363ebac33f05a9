"""The parameter `compare_with` of `evaluate`: a second classifier on the same rows."""

from dataclasses import replace

import numpy as np

from core.classifiers.comparison import Differences, compare
from core.classifiers.predictions import Predictions
from core.data.profile import Profile
from core.data.table import name_key
from core.data.values import ValueIndex
from core.errors import InvalidInput, quote, quote_list
from core.jobs.applying import check_suits
from core.rules.ruleset import RuleSet, RuleSetInfo


class ClassifierComparison(Differences):
    other_n_training_rows: int
    """How many of the rows were recognised as those that `compare_with` was trained on."""


def check_comparable(info: RuleSetInfo, other: RuleSetInfo, profile: Profile) -> None:
    """Refuse two rule sets that do not answer the same question, or a second one that the data does not suit."""
    for parameter, checked in (("ruleset_id", info), ("compare_with", other)):
        if not checked.classifier:
            raise InvalidInput(
                "not_a_classifier",
                f"Only classifiers can be compared, and {parameter} names a rule set of the kind {checked.kind}.",
            )
    if name_key(info.target or "") != name_key(other.target or ""):
        raise InvalidInput(
            "not_comparable",
            f"The rule set predicts {quote(info.target)}, but compare_with predicts {quote(other.target)}. Name two "
            "classifiers of the same target.",
        )
    _labels_of_other_classes(info, other)
    check_suits(other, profile, needs_target=True, subject="The rules of compare_with")


def _labels_of_other_classes(info: RuleSetInfo, other: RuleSetInfo) -> list[int]:
    """Return the position of each of the other's classes among the first rule set's. They must be the same."""
    classes = info.classes or []
    other_classes = other.classes or []
    index = ValueIndex(classes, fold_case=info.fold_case or other.fold_case)
    found = [index.get(name) for name in other_classes]
    labels = [label for label in found if label is not None]
    if len(labels) < len(found) or sorted(labels) != list(range(len(classes))):
        raise InvalidInput(
            "not_comparable",
            f"The rule set has the classes {quote_list(classes)}, but compare_with has {quote_list(other_classes)}. "
            "Name two classifiers of the same classes.",
        )
    return labels


def compare_with(
    ruleset: RuleSet, predictions: Predictions, other: RuleSet, other_predictions: Predictions
) -> Differences:
    """Compare two classifiers by their predictions for the same rows."""
    classifier = ruleset.info.classifier
    classes = ruleset.info.classes
    assert classifier and classes and other.info.classifier

    own_labels = np.array(_labels_of_other_classes(ruleset.info, other.info))
    other_scores = np.zeros_like(predictions.scores)
    other_scores[:, own_labels] = other_predictions.scores[:, : len(classes)]
    renumbered = replace(predictions, labels=own_labels[other_predictions.labels], scores=other_scores)

    judged_labels = list(range(predictions.scores.shape[1]))
    if classifier.positive_class is not None:
        judged_labels = [classes.index(classifier.positive_class)]
    balanced = "balanced" in (classifier.objective, other.info.classifier.objective)
    return compare(predictions, renumbered, judged_labels, balanced)
