"""A classifier whose label shows which condition a cell met."""

import numpy as np

from core.data.conditions import Equals
from core.data.items import Feature, Item
from core.data.ragged import Ragged
from core.data.vocabulary import Vocabulary
from core.rules.decision import Classifier
from core.rules.ruleset import COUNTS, Rules, RuleSet, RuleSetInfo


def decision_list(feature, conditions, fold_case=False):
    """Make a first-match classifier of one column, in which each condition leads to a class of its own."""
    n_rules = len(conditions)
    classes = [*(f"rule {i}" for i in range(n_rules)), "default"]
    items = [Item(f"condition {i}", condition) for i, condition in enumerate(conditions)]
    items += [Item(f"class={name}", Equals("class", name)) for name in classes]
    vocabulary = Vocabulary(items, [feature, Feature("class", "nominal", values=classes)], fold_case)
    shares = [1 / len(classes)] * len(classes)
    classifier = Classifier(
        method="cba",
        procedure="first_match",
        probabilities=False,
        priors=shares,
        default_class="default",
        default_scores=shares,
        default_basis="uncovered",
    )
    info = RuleSetInfo.of(
        vocabulary, "class", kind="train", params={}, n_rows=10, n_rules=n_rules, classifier=classifier
    )
    columns = {name: np.ones(n_rules, np.int32) for name in COUNTS}
    columns["class_shares"] = np.eye(n_rules, len(classes))
    antecedents = Ragged.from_lists([i] for i in range(n_rules))
    consequents = Ragged.from_lists([n_rules + i] for i in range(n_rules))
    return RuleSet.of(info, vocabulary, Rules(antecedents, consequents, columns))
