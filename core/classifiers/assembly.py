"""From a method's model to a rule set that predicts."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from core.classifiers.training import FittedModel, TrainingSet
from core.data.vocabulary import Vocabulary
from core.rules.decision import Classifier
from core.rules.ruleset import Rules, RuleSet, RuleSetInfo


def assemble(
    training: TrainingSet, model: FittedModel, method: str, positive_class: str | None, **info: Any
) -> RuleSet:
    """`info` has the rule set's kind and params."""
    classes, has_probabilities = training.classes, model.intercepts is not None
    threshold = None
    if len(classes) == 2:
        positive = classes.index(positive_class) if positive_class in classes else int(training.preference[-1])
        positive_class = classes[positive]
        if has_probabilities:
            threshold = 1 / (1 + math.exp(training.offsets[positive] - training.offsets[1 - positive]))
    classifier = Classifier(
        method=method,
        procedure=model.procedure,
        probabilities=has_probabilities,
        objective=training.objective,
        positive_class=positive_class,
        threshold=threshold,
        priors=training.priors.tolist(),
        intercepts=None if model.intercepts is None else model.intercepts.tolist(),
        offsets=training.offsets.tolist() if has_probabilities else None,
        default_class=classes[model.default.label],
        default_scores=model.default.scores.tolist(),
        default_basis=model.default.basis,
        margin=model.margin,
        stopped_early=model.stopped_early,
    )
    vocabulary, rules = _without_unused_conditions(model)
    described = RuleSetInfo.of(
        vocabulary, model.data.target, n_rows=len(training.labels), n_rules=len(rules), classifier=classifier, **info
    )
    return RuleSet.of(described.model_copy(update={"classes": classes, "details": model.details}), vocabulary, rules)


def _without_unused_conditions(model: FittedModel) -> tuple[Vocabulary, Rules]:
    """A prediction then needs only the columns that some rule reads."""
    vocabulary, rules = model.data.vocabulary, model.rules
    kept = model.data.is_class | np.array([item.column is None for item in vocabulary.items], bool)
    kept[rules.antecedents.values] = True
    new_ids = np.where(kept, kept.cumsum() - 1, -1).astype(np.int32)
    items = [item for item, keep in zip(vocabulary.items, kept, strict=True) if keep]
    return replace(vocabulary, items=items), Rules(
        rules.antecedents.renumber(new_ids), rules.consequents.renumber(new_ids), rules.columns
    )
