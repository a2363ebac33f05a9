"""Turning a method's fitted model into a rule set that predicts."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from core.classifiers.training import FittedModel, TrainingSet
from core.data.vocabulary import Vocabulary
from core.rules.decision import Classifier
from core.rules.distributions import ColumnDistribution, describe_columns
from core.rules.ruleset import Rules, RuleSet, RuleSetInfo


def assemble(training: TrainingSet, model: FittedModel, method: str, **origin: Any) -> RuleSet:
    """Return the model as a rule set. `origin` holds the `kind` and `params` of the job that trained it."""
    vocabulary, rules = _without_unused_conditions(model)
    info = RuleSetInfo.of(
        vocabulary,
        model.encoded.target,
        n_rows=training.n_rows,
        n_rules=len(rules),
        classifier=_describe_classifier(training, model, method),
        **origin,
    )
    distributions = _describe_training_columns(training, info)
    # The classes must be in the order of the labels, which need not be that of the vocabulary.
    info = info.model_copy(
        update={"classes": training.classes, "details": model.details, "distributions": distributions}
    )
    return RuleSet.of(info, vocabulary, rules)


def _describe_training_columns(training: TrainingSet, info: RuleSetInfo) -> list[ColumnDistribution]:
    """Return the distributions of the target and of the columns that the method could choose from."""
    target = training.dataset.record_column(training.target, "target")
    offered = training.dataset.feature_columns(training.ignore_columns)
    columns = [target, *(column for column in offered if column.name != target.name)]
    return describe_columns(columns, used_names={target.name, *info.columns})


def _describe_classifier(training: TrainingSet, model: FittedModel, method: str) -> Classifier:
    has_probabilities = model.intercepts is not None
    positive_class = training.positive_class
    threshold = None
    if positive_class is not None and has_probabilities:
        threshold = _decision_threshold(training, positive_class)
    return Classifier(
        method=method,
        procedure=model.procedure,
        probabilities=has_probabilities,
        objective=training.objective,
        positive_class=positive_class,
        threshold=threshold,
        priors=training.priors.tolist(),
        intercepts=None if model.intercepts is None else model.intercepts.tolist(),
        offsets=training.offsets.tolist() if has_probabilities else None,
        default_class=training.classes[model.default.label],
        default_scores=model.default.scores.tolist(),
        default_basis=model.default.basis,
        if_unknown=model.if_unknown,
        margin=model.margin,
        stopped_early=model.stopped_early,
    )


def _decision_threshold(training: TrainingSet, positive_class: str) -> float:
    """Return the probability of the positive class at which the two classes tie, once their offsets are added."""
    positive = training.classes.index(positive_class)
    negative = 1 - positive
    return 1 / (1 + math.exp(training.offsets[positive] - training.offsets[negative]))


def _without_unused_conditions(model: FittedModel) -> tuple[Vocabulary, Rules]:
    """Drop the conditions that are in no rule, so that a prediction needs only the columns that some rule reads."""
    vocabulary = model.encoded.vocabulary
    is_product = np.array([item.column is None for item in vocabulary.items], bool)
    is_kept = model.encoded.is_class | is_product
    is_kept[model.rules.antecedents.values] = True

    kept_items = [item for item, keep in zip(vocabulary.items, is_kept, strict=True) if keep]
    new_ids = np.where(is_kept, is_kept.cumsum() - 1, -1).astype(np.int32)
    rules = Rules(
        antecedents=model.rules.antecedents.renumber(new_ids),
        consequents=model.rules.consequents.renumber(new_ids),
        columns=model.rules.columns,
    )
    return replace(vocabulary, items=kept_items), rules
