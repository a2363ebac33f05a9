"""The rule set that a job makes: its rules, with a record of the data and the parameters that they came from."""

from typing import Any

from core.data.itemise_partitions import Encoded
from core.jobs.params import SelectionParams
from core.rules.ruleset import Rules, RuleSet, RuleSetInfo


def describe_ruleset(kind: str, params: SelectionParams, data: Encoded, n_rules: int, **fields: Any) -> RuleSetInfo:
    """`fields` are those of `RuleSetInfo` that only some kinds have."""
    return RuleSetInfo.of(
        data.vocabulary,
        data.target,
        kind=kind,
        params=params.model_dump(mode="json"),
        n_rows=len(data.baskets),
        n_rules=n_rules,
        levels=params.level_columns,
        **fields,
    )


def make_ruleset(kind: str, params: SelectionParams, data: Encoded, rules: Rules, **fields: Any) -> RuleSet:
    """The rules must be in rank order."""
    return RuleSet.of(describe_ruleset(kind, params, data, len(rules), **fields), data.vocabulary, rules)
