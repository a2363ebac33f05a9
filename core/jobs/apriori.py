"""The job kind `apriori`: every rule with enough support and confidence."""

from pydantic import Field

from core.data.partitioned_baskets import AnyBaskets, longest_basket
from core.jobs.checks import check_rule_params
from core.jobs.kind import BySegment, Context, DatasetMetadata, Kind, Outcome, RulesResult
from core.jobs.money import find_amounts
from core.jobs.params import RuleParams
from core.jobs.rulesets import describe_ruleset
from core.jobs.selection import columns_to_mine, encode_partitions, find_allowed_items, select_partitions
from core.jobs.support import SupportParams, why_no_itemsets
from core.mining.association import RuleThresholds, frequent_lattice, generate_rules
from core.mining.levelwise import LevelReport
from core.mining.related_items import RelatedItems
from core.model import MAX_COUNT, Count, Notices
from core.rules.ruleset import Rules, RuleSet, chunk_rows


class AprioriParams(SupportParams, RuleParams):
    min_confidence: float = Field(0.5, ge=0, le=1)
    """The least share of the baskets with a rule's antecedent that must hold its consequent too."""
    min_lift: float | None = Field(None, ge=0)
    """The least lift. A lift of 2 means that the two sides are together twice as often as chance would have it."""
    max_length: int | None = Field(None, ge=2, le=MAX_COUNT)
    """Most items in a rule's two sides together. With a target the default is 4."""
    max_consequent_length: Count | None = 1
    """The most items in a rule's consequent. null allows any number."""
    drop_redundant: bool = False
    """Leave out a rule if one with part of its antecedent is as confident. With a target the default is true."""


class AprioriResult(RulesResult):
    min_count: int
    """The least number of rows that an itemset needed, which is what min_support and min_count came to."""
    n_itemsets: int
    """The frequent itemsets that the rules were made from."""
    levels: list[LevelReport] | None
    """With the engine `levelwise`, the numbers of candidates and of frequent itemsets of each length."""


def check(params: AprioriParams, metadata: DatasetMetadata) -> AprioriParams:
    params = check_rule_params(params, metadata)
    return params.with_defaults(max_length=4, drop_redundant=True) if params.target else params


def run(params: AprioriParams, context: Context) -> Outcome:
    notices = Notices()
    budget = context.budget
    records = select_partitions(context.data.partitions(), params, notices)
    data = encode_partitions(records, params)
    amounts = find_amounts(records, data, params, notices)
    min_count = params.count_for(data.baskets, notices)
    allowed = find_allowed_items(data, params, notices)
    max_consequent_length = 1 if params.target else params.max_consequent_length or MAX_COUNT

    lattice, levels = frequent_lattice(
        data.baskets,
        allowed,
        min_count,
        params.max_length,
        max_consequent_length,
        params.engine,
        budget.for_interim_results(),
        RelatedItems.of(data),
    )
    thresholds = RuleThresholds(
        min_confidence=params.min_confidence,
        min_lift=params.min_lift or 0.0,
        max_consequent_length=max_consequent_length,
        drop_redundant=params.drop_redundant,
    )
    lattice_rules = generate_rules(lattice, allowed, thresholds, budget)
    if amounts:
        itemsets, itemset_of_rule = lattice_rules.itemsets()
        rule_amounts = amounts.of_itemsets(itemsets, budget)[itemset_of_rule]
    budget.report("ranking rules", 0.0)
    order = lattice_rules.order_by_lift()
    n_rules = len(order)

    def load_chunk(number: int) -> Rules:
        """There may be too many rules to write out their items all at once."""
        positions = order[chunk_rows(number, n_rules)]
        rules = lattice_rules.rules(positions)
        return amounts.with_amounts(rules, rule_amounts[positions], data.is_class) if amounts else rules

    result = AprioriResult(
        n_rows=len(data.baskets),
        n_rules=n_rules,
        n_candidates=lattice_rules.n_candidates,
        min_count=min_count,
        n_itemsets=len(lattice.counts) - 1,  # without the empty one
        levels=levels,
        warnings=notices,
        empty_reason=None if n_rules else _why_no_rules(data.baskets, lattice_rules.n_candidates, min_count),
    )
    info = describe_ruleset("apriori", params, data, n_rules)
    return Outcome(result, RuleSet(info, data.vocabulary, load_chunk))


def _why_no_rules(baskets: AnyBaskets, n_candidates: int, min_count: int) -> str:
    reasons = []
    if reason := why_no_itemsets(baskets, min_count):
        reasons.append(reason)
    if len(baskets) and longest_basket(baskets) < 2:
        reasons.append("No basket holds two items.")
    if reasons:
        return " ".join(reasons)
    if not n_candidates:
        return (
            f"No two items that may form a rule are together in {min_count:,} rows, the minimum count. "
            "Lower min_support or min_count, or allow more items."
        )
    return (
        f"None of the {n_candidates:,} rules with enough support reaches min_confidence and min_lift. "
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
        ("sales", {"min_support": 0.02, "price_column": "price"}),
        ("customers", {"min_count": 10, "target": "churned", "engine": "levelwise"}),
    ],
    by_segment=BySegment(columns_to_mine),
)
