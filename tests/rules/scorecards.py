"""Scorecards that are written by hand or drawn at random, with every kind of condition."""

import math

import numpy as np

from core.data.condition_text import format_condition
from core.data.conditions import Equals, InInterval, InSet, IsMissing, NotEquals
from core.data.items import Feature, Item
from core.data.ragged import Ragged
from core.data.vocabulary import Vocabulary
from core.rules.decision import Classifier, quantise, softmax
from core.rules.ruleset import COUNTS, Rules, RuleSet, RuleSetInfo

ODD_NAME = 'it\'s "x", \\ 100%'
FEATURES = [
    Feature("job", "nominal", values=["clerk", "driver, heavy", "Crème", "Žena", 'a "b"', "'); --", "]]>", "z\\"]),
    Feature("age", "numeric", "."),
    Feature(ODD_NAME, "nominal", values=["501", "0042", "7.0", "True", "false"]),
    Feature("Children", "numeric", ".", numbers=[0.0, 1.0, 2.0]),
]
NO_VALUES = [None, "", " ", "(missing)", "N/A", "never seen"]


def scorecard_of(features, rules, intercepts, offsets=None, has_shares=True, fold_case=False):
    """Make a scorecard of (conditions, weights, shares by column). Its classes are a, b and so on."""
    classes = list("abcdefgh"[: len(intercepts)])
    outcomes = [Equals("class", name) for name in classes]
    conditions = {condition for antecedent, _, _ in rules for condition in antecedent}
    conditions = sorted([*conditions, *outcomes], key=format_condition)
    items = [Item(format_condition(condition), condition) for condition in conditions]
    vocabulary = Vocabulary(items, [*features, Feature("class", "nominal", values=classes)], fold_case)

    intercepts = quantise(intercepts)
    offsets = quantise(offsets or np.zeros(len(classes)))
    classifier = Classifier(
        method="scorecard",
        procedure="sum",
        probabilities=True,
        positive_class="b" if len(classes) == 2 else None,
        priors=[1 / len(classes)] * len(classes),
        intercepts=intercepts.tolist(),
        offsets=offsets.tolist(),
        if_unknown=[shares for _, _, shares in rules] if has_shares else None,
        default_class=classes[np.argmax(intercepts + offsets)],
        default_scores=softmax(intercepts[None, :])[0].tolist(),
        default_basis="the intercepts",
    )
    info = RuleSetInfo.of(
        vocabulary, "class", kind="train", params={}, n_rows=10, n_rules=len(rules), classifier=classifier
    )
    weights = quantise([weights for _, weights, _ in rules]).reshape(len(rules), len(classes))
    columns = {name: np.full(len(rules), 2, np.int32) for name in COUNTS} | {"weights": weights}
    antecedents = Ragged.from_lists(sorted(map(conditions.index, antecedent)) for antecedent, _, _ in rules)
    consequents = Ragged.from_lists([conditions.index(outcomes[label])] for label in weights.argmax(axis=1))
    return RuleSet.of(info, vocabulary, Rules(antecedents, consequents, columns))


def random_condition(rng, feature):
    name = feature.name
    if feature.type == "nominal":
        texts = tuple(sorted(rng.sample(feature.values, 3)))
        return rng.choice([InSet(name, texts), Equals(name, texts[0]), NotEquals(name, texts[1]), IsMissing(name)])
    low, high = sorted(rng.sample([0.0, 1.0, 30.0, 45.5], 2))
    intervals = [InInterval(name, low, high), InInterval(name, -math.inf, high), InInterval(name, low, math.inf)]
    return rng.choice([*intervals, IsMissing(name), Equals(name, "2", 2.0)])


def random_scorecard(rng, classes, has_shares=True, fold_case=False):
    rules = []
    for _ in range(18):
        features = rng.sample(FEATURES, rng.randint(1, 3))
        conditions = [random_condition(rng, feature) for feature in features]
        weights = [rng.uniform(-1, 1) for _ in classes]
        # Half of an odd number of steps lies between two, which shows how a product is rounded.
        shares = {feature.name: rng.choice([0.0, 0.5, 0.5, 1.0, rng.random(), rng.random()]) for feature in features}
        rules.append((conditions, weights, shares))
    intercepts = [rng.uniform(-0.3, 0.3) for _ in classes]
    offsets = [rng.uniform(-0.3, 0.3) for _ in classes]
    return scorecard_of(FEATURES, rules, intercepts, offsets, has_shares, fold_case)


def random_row(rng):
    """Return a row for FEATURES, in which some cells are gaps and some are spelled in another way."""
    row = {}
    for feature in FEATURES:
        text = rng.choice(feature.values or ["-3", "0", "1", "2", "30", "$31", "45.5", "1,200"])
        spellings = [text, text, text, f" {text}\t", text.upper(), f"{text}.0"]
        row[feature.name] = rng.choice(NO_VALUES if rng.random() < 0.25 else spellings)
    return row
