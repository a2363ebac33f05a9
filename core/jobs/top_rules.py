"""The job kind `top_rules`: the best k rules, with no support to guess."""

import math
from typing import Self

from pydantic import Field, model_validator

from core.data.partitions import Partitions
from core.jobs.checks import check_expandable, check_rule_params
from core.jobs.exhaustive import ExhaustiveParams, narrowing_details, warn_if_narrowed
from core.jobs.kind import Context, DatasetMetadata, Kind, Outcome, RulesResult
from core.jobs.leakage import warn_of_suspect_columns
from core.jobs.money import find_amounts, with_money
from core.jobs.params import RuleParams
from core.jobs.rulesets import make_ruleset
from core.jobs.selection import encode_records, find_allowed_items, select_records
from core.mining.bounded_search import search_bounded
from core.mining.related_items import RelatedItems
from core.mining.rule_search import search_rules
from core.mining.top import RankingMeasure, TopK, TopKStrategy
from core.model import Count, Notices

WHY_NO_RULES = "No two items that may form a rule are together in min_count rows, and more often than by chance."


class TopRulesParams(ExhaustiveParams, RuleParams):
    k: int = Field(100, ge=1, le=100_000)
    """How many rules to find."""
    by: RankingMeasure = "leverage"
    """The measure that ranks them."""
    max_antecedent_length: int = Field(3, ge=1, le=20)
    """The most conditions in a rule."""
    min_count: Count = 1
    """Required for `lift` and `confidence`, by which the best rules are otherwise those of a single row."""
    drop_redundant: bool = True
    """Leave out a rule that is no better by `by` than one with part of its antecedent, or with none of it."""

    @model_validator(mode="after")
    def _has_a_count_where_needed(self) -> Self:
        if self.by in ("lift", "confidence") and "min_count" not in self.model_fields_set:
            raise ValueError(f"by {self.by} the best rules are those of a single row; give min_count, such as 10")
        return self


def check(params: TopRulesParams, metadata: DatasetMetadata) -> TopRulesParams:
    check_expandable(metadata.profile)
    return check_rule_params(params.with_exhaustive_decided(), metadata)


def run(params: TopRulesParams, context: Context) -> Outcome:
    notices = Notices()
    dataset = select_records(context.dataset, params, notices)
    if params.target:
        warn_of_suspect_columns(Partitions.of(dataset), params.target, params.ignore_columns, notices)
    data = encode_records(dataset, params)
    allowed = find_allowed_items(data, params, notices)
    top = TopK(k=params.k, by=params.by, min_count=params.min_count, drop_redundant=params.drop_redundant)
    search = search_bounded if params.is_bounded else search_rules
    max_length = params.max_antecedent_length
    found = search(
        data.baskets, allowed, TopKStrategy(top), max_length, context.budget, filters=[RelatedItems.of(data)]
    )
    warn_if_narrowed(found, max_length, notices)
    rules = found.rules.without("value")
    if params.by == "fisher":
        log_p = -found.rules.columns["value"]
        rules = rules.with_columns(log10_p=log_p / math.log(10))
    amounts = find_amounts(Partitions.of(dataset), data, params, notices)
    rules = with_money(rules, amounts, data, context.budget)
    result = RulesResult(
        n_rows=len(data.baskets),
        n_rules=len(rules),
        n_candidates=found.n_candidates,
        warnings=notices,
        empty_reason=None if len(rules) else WHY_NO_RULES,
    )
    return Outcome(result, make_ruleset("top_rules", params, data, rules, details=narrowing_details(found)))


KIND = Kind("top_rules", TopRulesParams, RulesResult, check, run, examples=[("orders", {"k": 20, "by": "fisher"})])
