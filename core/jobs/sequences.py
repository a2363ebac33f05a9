"""The job kind `sequences`: customers who bought X later bought y."""

import math
from typing import NamedTuple

import numpy as np
from pydantic import Field

from core.data.baskets import Baskets
from core.data.dataset import Dataset
from core.data.itemise import EncodedDataset, itemise
from core.data.partitions import Partitions
from core.data.profile import ColumnProfile
from core.data.ragged import Ragged
from core.data.times import SECONDS_A_DAY, is_time, record_times
from core.errors import quote
from core.jobs.checks import (
    check_basket_rule_params,
    check_is_baskets,
    may_hold_categories,
)
from core.jobs.kind import Context, DatasetMetadata, Kind, Outcome, RulesResult
from core.jobs.money import find_amounts
from core.jobs.params import BasketRuleParams
from core.jobs.rulesets import describe_ruleset
from core.jobs.selection import find_allowed_items, select_records
from core.kernels import Array
from core.mining import sequences
from core.mining.amounts import Amounts
from core.mining.related_items import RelatedItems
from core.mining.sequence_ranking import rank_order
from core.mining.sequences import Histories, SequenceThresholds, SequentialRules, find_sequences
from core.model import Count, Notices
from core.rules.ruleset import SEQUENCES, Rules, RuleSet, chunk_rows

DEFAULT_MIN_SHARE = 0.01  # of the customers
LOWEST_DEFAULT_COUNT = 5
MAX_DAY_NUMBER = 1_000_000  # a larger number is a time stamp or a date in digits, and no count of days


class SequencesParams(BasketRuleParams):
    customer_column: str | None = None
    """Required: the column that says whose basket it is."""
    time_column: str | None = None
    """Required: the column of the baskets' dates, or of their days' numbers."""
    within_days: float | None = Field(None, gt=0)
    """The longest gap between the two baskets. By default there is no limit."""
    min_count: Count | None = None
    """The fewest customers who must have bought X and later y. By default it is 1% of them, and at least 5."""
    min_confidence: float = Field(0.1, ge=0, le=1)
    """The least share of the customers with X who must later have bought y."""
    max_antecedent_length: int = Field(2, ge=1, le=20)
    """The most items in X, which must all be in one basket."""
    repeats: bool = False
    """Let y be one of X, to find what is bought again."""


class SequencesResult(RulesResult):
    n_baskets: int
    """The baskets of the customers, whom `n_rows` counts."""
    min_count: int
    """The least number of customers that a rule needed."""


def check(params: SequencesParams, metadata: DatasetMetadata) -> SequencesParams:
    profile = metadata.profile
    check_is_baskets(profile, "sequences")
    params = check_basket_rule_params(params, metadata)

    def may_name_customers(column: ColumnProfile) -> bool:
        return column.per_record and may_hold_categories(column)

    def has_dates_or_days(column: ColumnProfile) -> bool:
        return is_time(column) and not (isinstance(column.max, float) and column.max > MAX_DAY_NUMBER)

    customers = profile.suitable_column(
        params.customer_column, "customer_column", "a column of ids, with one for each basket", may_name_customers
    )
    times = profile.suitable_column(
        params.time_column,
        "time_column",
        "a column of dates, or of the numbers of days",
        lambda column: has_dates_or_days(column) and column is not customers,
    )
    return params.with_values(customer_column=customers.name, time_column=times.name)


class _Purchases(NamedTuple):
    """Baskets whose customers and times are known."""

    dataset: Dataset
    customers: Array  # by basket: a number from 0
    times: Array  # float64, by basket
    time_per_day: int


def run(params: SequencesParams, context: Context) -> Outcome:
    notices = Notices()
    purchases = _purchases(select_records(context.dataset, params, notices), params, notices)
    by_basket = itemise(purchases.dataset)
    by_customer = _by_customer(by_basket, purchases.customers)
    n_customers = len(by_customer.baskets)
    min_count = params.min_count or max(LOWEST_DEFAULT_COUNT, math.ceil(DEFAULT_MIN_SHARE * n_customers))
    customer_counts = by_customer.baskets.item_counts()

    amounts = find_amounts(Partitions.of(purchases.dataset), by_basket, params, notices)
    histories = _histories(purchases, by_basket.baskets.items, customer_counts >= min_count, amounts)
    max_gap = math.inf if params.within_days is None else params.within_days * purchases.time_per_day
    thresholds = SequenceThresholds(min_count, params.min_confidence, max_gap, params.repeats)
    related = RelatedItems.of(by_basket)
    allowed = find_allowed_items(by_basket, params, notices)
    found = find_sequences(histories, allowed, thresholds, params.max_antecedent_length, related, context.budget)
    if related and not params.repeats:
        found = _without_related(found, related)
    context.budget.report("ranking rules", 0.0)
    order = rank_order(found)

    def load_chunk(number: int) -> Rules:
        positions = order[chunk_rows(number, len(order))]
        rules = _as_rules(found, positions, customer_counts, purchases.time_per_day)
        if not amounts:
            return rules
        rule_amounts = found.floats[positions, sequences.UNITS] / amounts.units_per_amount
        return amounts.with_amounts(rules, rule_amounts, by_basket.is_class)

    n_baskets = purchases.dataset.n_records
    result = SequencesResult(
        n_rows=n_customers,
        n_baskets=n_baskets,
        n_rules=len(order),
        n_candidates=found.n_candidates,
        min_count=min_count,
        warnings=notices,
        empty_reason=None if len(order) else _why_no_rules(n_baskets, n_customers, min_count),
    )
    info = describe_ruleset(SEQUENCES, params, by_customer, len(order))
    return Outcome(result, RuleSet(info, by_customer.vocabulary, load_chunk))


def _purchases(dataset: Dataset, params: SequencesParams, notices: Notices) -> _Purchases:
    customers = dataset.record_column(params.customer_column or "", "customer_column")
    time_column = dataset.table.column(params.time_column or "", "time_column")
    times = record_times(dataset, time_column)
    has_customer = customers.codes >= 0
    is_kept = has_customer & ~np.isnan(times)
    notices.add("blank_customers", f"Baskets with no {quote(customers.name)} were left out.", (~has_customer).sum())
    notices.add(
        "blank_times", f"Baskets with no {quote(time_column.name)} were left out.", (has_customer & ~is_kept).sum()
    )
    if time_column.type != "date":
        notices.add("day_numbers", f"{quote(time_column.name)} holds numbers, which were taken to count days.")
    _, customer_numbers = np.unique(customers.codes[is_kept], return_inverse=True)
    time_per_day = SECONDS_A_DAY if time_column.type == "date" else 1
    return _Purchases(dataset.keep_records(is_kept), customer_numbers, times[is_kept], time_per_day)


def _by_customer(by_basket: EncodedDataset, customers: Array) -> EncodedDataset:
    """All that each customer ever bought, as one basket."""
    rows = by_basket.baskets.items
    items = Ragged.from_pairs(customers[rows.row_ids], rows.values, customers.max(initial=-1) + 1)
    return EncodedDataset.counted(by_basket.vocabulary, Baskets.of(items, by_basket.baskets.names), target=None)


def _histories(purchases: _Purchases, baskets: Ragged, is_frequent: Array, amounts: Amounts | None) -> Histories:
    """Sort the baskets, and leave out the items that too few customers bought to be in any rule."""
    order = np.lexsort((purchases.times, purchases.customers))
    is_kept = is_frequent[baskets.values]
    kept_lengths = np.bincount(baskets.row_ids[is_kept], minlength=baskets.size)
    entries = Ragged.from_lengths(kept_lengths, np.flatnonzero(is_kept)).take(order)
    sorted_customers = purchases.customers[order]
    return Histories(
        baskets=Ragged(entries.offsets, baskets.values[entries.values]),
        times=purchases.times[order],
        ends=np.searchsorted(sorted_customers, sorted_customers, side="right"),
        units=amounts.partitions.only().units[entries.values] if amounts else np.empty(0),
    )


def _without_related(found: SequentialRules, related: RelatedItems) -> SequentialRules:
    """To buy from a product's own category later is a repeat too."""
    antecedents = found.lattice.itemsets.to_matrix()[found.integers[:, sequences.ANTECEDENT]]
    is_kept = related.are_unrelated(np.column_stack([antecedents, found.integers[:, sequences.CONSEQUENT]]))
    return found._replace(integers=found.integers[is_kept], floats=found.floats[is_kept])


def _as_rules(found: SequentialRules, positions: Array, customer_counts: Array, time_per_day: int) -> Rules:
    integers = found.integers[positions]
    floats = found.floats[positions]
    consequents = integers[:, sequences.CONSEQUENT]
    columns = {
        "count": integers[:, sequences.COUNT].copy(),
        "antecedent_count": integers[:, sequences.ANTECEDENT_COUNT].copy(),
        "consequent_count": customer_counts[consequents],
        "expected_count": floats[:, sequences.EXPECTED_COUNT].copy(),
        "median_gap_days": floats[:, sequences.MEDIAN_GAP] / time_per_day,
    }
    antecedents = found.lattice.itemsets.take(integers[:, sequences.ANTECEDENT])
    return Rules(antecedents, Ragged.from_matrix(consequents[:, None]), columns)


def _why_no_rules(n_baskets: int, n_customers: int, min_count: int) -> str:
    if not n_baskets:
        return "No basket with a customer and a time is left. Check `where` and the two columns."
    if n_baskets == n_customers:
        return "No customer has more than one basket. Check that customer_column names the customer, not the order."
    return (
        f"No sequence reaches min_confidence, with the minimum count of {min_count:,} customers. Lower min_count or "
        "min_confidence, or raise within_days."
    )


KIND = Kind(
    SEQUENCES,
    SequencesParams,
    SequencesResult,
    check,
    run,
    examples=[("sales", {"customer_column": "customer", "time_column": "time", "within_days": 60})],
)
