"""The job kind `apriori`: every rule with enough support and confidence."""

from pydantic import Field

from core.data.baskets import Baskets
from core.jobs.kind import Context, DatasetMetadata, Kind, Outcome, RulesResult
from core.jobs.scope import (
    Constrained,
    Source,
    check_scope,
    itemised,
    selected,
    sides_for,
    with_default_bins,
    with_defaults,
)
from core.jobs.support import Supported, why_no_itemsets
from core.mining.association import Criteria, Splits, frequent_lattice, split_itemsets
from core.mining.levelwise import LevelReport
from core.model import MAX_COUNT, Count, Notices
from core.rules.ruleset import RuleSet, chunk_rows


class AprioriParams(Supported, Constrained):
    min_confidence: float = Field(0.5, ge=0, le=1)
    min_lift: float | None = Field(None, ge=0)
    max_length: int | None = Field(None, ge=2, le=MAX_COUNT)
    """Most items in a rule's two sides together. With a target the default is 4."""
    max_consequent_length: Count | None = 1
    """null allows any."""
    drop_redundant: bool = False
    """Leave out a rule if one with part of its antecedent is as confident. With a target the default is true."""


class AprioriResult(RulesResult):
    min_count: int
    n_itemsets: int
    """The frequent itemsets that the rules were made from."""
    levels: list[LevelReport] | None
    """From the engine `levelwise`."""


def check(params: AprioriParams, metadata: DatasetMetadata) -> AprioriParams:
    params = with_default_bins(check_scope(params, metadata), metadata)
    return with_defaults(params, max_length=4, drop_redundant=True) if params.target else params


def run(params: AprioriParams, context: Context) -> Outcome:
    notices, budget = Notices(), context.budget
    source = Source("apriori", params, itemised(selected(context.dataset, params, notices), params))
    min_count, sides = params.count_for(source.baskets, notices), sides_for(source.data, params, notices)
    longest = 1 if params.target else params.max_consequent_length or MAX_COUNT
    lattice, levels = frequent_lattice(
        source.baskets, sides, min_count, params.max_length, longest, params.engine, budget.for_interim_results()
    )
    criteria = Criteria(params.min_confidence, params.min_lift or 0.0, longest, params.drop_redundant)
    splits = split_itemsets(lattice, sides, criteria, budget)
    budget.report("ranking rules", 0.0)
    order = splits.order_by_lift()
    result = AprioriResult(
        n_rows=len(source.baskets),
        n_rules=len(order),
        n_candidates=splits.n_candidates,
        min_count=min_count,
        n_itemsets=len(lattice.counts) - 1,
        levels=levels,
        warnings=notices,
        empty_reason=None if len(order) else _why_no_rules(source.baskets, splits, min_count),
    )
    info = source.info(len(order))
    return Outcome(
        result, RuleSet(info, source.data.vocabulary, lambda i: splits.rules(order[chunk_rows(i, len(order))]))
    )


def _why_no_rules(baskets: Baskets, splits: Splits, min_count: int) -> str:
    lonely = "No basket holds two items." if len(baskets) and baskets.items.lengths.max() < 2 else ""
    if reason := why_no_itemsets(baskets, min_count) or lonely:
        return reason if reason == lonely else f"{reason} {lonely}".strip()
    if not splits.n_candidates:
        return (
            f"No two items that may form a rule are together in {min_count:,} rows, the minimum count. "
            "Lower min_support or min_count, or allow more items."
        )
    return (
        f"None of the {splits.n_candidates:,} rules with enough support reaches min_confidence and min_lift. "
        "Lower those, or min_support."
    )


KIND = Kind(
    "apriori",
    AprioriParams,
    AprioriResult,
    check,
    run,
    examples=[
        ("orders", {"min_support": 0.02, "min_confidence": 0.5}),
        ("customers", {"min_count": 10, "target": "churned", "engine": "levelwise"}),
    ],
)
