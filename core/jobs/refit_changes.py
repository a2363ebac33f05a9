"""What became of each rule in a refit: its old and new rank, conditions and weight."""

from typing import Literal

import numpy as np

from core.jobs.refit_edits import CardRule, card_rules
from core.model import OutputModel
from core.rules.ruleset import RuleSet


class RuleVersion(OutputModel):
    rank: int
    """The rule's place in its rule set, from 1."""
    antecedent: list[str]
    """The items or conditions on the rule's left side, all of which must hold."""
    consequent: str
    """The class that the rule favours."""
    weight: float
    """In log odds: its weight for that class, less the mean of its weights for the others."""


class RuleChange(OutputModel):
    edit: Literal["kept", "changed", "added", "dropped", "no_rows"]
    """A rule that was to be kept, but holds for no row, is left out as `no_rows`."""
    before: RuleVersion | None
    """The rule in the original, or null if it was added."""
    after: RuleVersion | None
    """The rule in the new card, or null if it is not there."""


def net_weight(rule: CardRule) -> float:
    """Return the rule's `RuleVersion.weight`."""
    assert rule.weights is not None and rule.label is not None
    return float(rule.weights[rule.label] - np.delete(rule.weights, rule.label).mean())


def _versions(ruleset: RuleSet) -> list[RuleVersion]:
    classes = ruleset.info.classes or []
    return [
        RuleVersion(
            rank=rank,
            antecedent=[item.name for item in rule.antecedent],
            consequent=classes[rule.label or 0],
            weight=net_weight(rule),
        )
        for rank, rule in enumerate(card_rules(ruleset), start=1)
    ]


def describe_changes(
    original: RuleSet, rules: list[CardRule], refitted: RuleSet, dropped: list[int]
) -> list[RuleChange]:
    """Return an entry for each old rule and each added one. `rules` are those of `refitted`, in the same order."""
    changes = [
        RuleChange(edit="dropped" if before.rank in dropped else "no_rows", before=before, after=None)
        for before in _versions(original)
    ]
    for rule, after in zip(rules, _versions(refitted), strict=True):
        if rule.old_rank is None:
            changes.append(RuleChange(edit=rule.edit, before=None, after=after))
        else:
            change = changes[rule.old_rank - 1]
            change.edit = rule.edit
            change.after = after
    return changes
