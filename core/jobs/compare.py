"""The job kind `compare`: the items and combinations whose share differs between two selections."""

from dataclasses import replace
from typing import Annotated

import numpy as np
import polars as pl
from pydantic import Field

from core.data.dataset import Dataset
from core.data.filters import Where
from core.data.itemise import EncodedDataset
from core.data.partitions import Partitions
from core.data.strata import BASKET_SIZE, basket_sizes
from core.data.table import Column, Table
from core.data.where import check_where, passing_rows, select
from core.errors import InvalidInput, quote, quote_list
from core.findings import wording
from core.findings.differences import Distinct, distinct_rules, without_explained_combinations
from core.jobs.adjusting import AdjustParams, check_adjustments
from core.jobs.checks import check_expandable, check_item_params, with_default_bins
from core.jobs.kind import Context, DatasetMetadata, Kind, Outcome, RulesResult
from core.jobs.leakage import warn_of_ids
from core.jobs.money import check_money, find_amounts, with_money
from core.jobs.params import ItemNames, LevelParams, MoneyParams, RuleParams
from core.jobs.rulesets import make_ruleset
from core.jobs.selection import encode_records, find_allowed_items, select_records
from core.jobs.significance_tests import Sample, search_layered
from core.kernels import Array
from core.mining import significance
from core.mining.allowed_items import AllowedItems
from core.model import Notices, OutputModel
from core.rules.ruleset import Rules
from core.rules.sentences import format_expected, format_percent, join_words

MAX_COMBINED_ITEMS = 2000
MAX_SIZE_RATIO = 1.2  # of the two groups' mean sizes of basket, without a warning


class CompareParams(MoneyParams, AdjustParams, LevelParams):
    a: Annotated[Where, Field(min_length=1)]
    """The first selection, in the form of `where`."""
    b: Where | None = None
    """The second selection. By default it is all that `a` leaves."""
    k: int = Field(50, ge=1, le=1000)
    """The most differences."""
    alpha: float = Field(0.05, gt=0, lt=1)
    """The chance that two equal groups show any difference is at most this."""
    max_length: int = Field(2, ge=1, le=5)
    """The most items in a combination."""
    exclude_items: ItemNames = []
    """These are in no difference."""


class ShareDifference(OutputModel):
    sentence: str
    """The difference in words."""
    items: list[str]
    """The items or conditions whose share differs."""
    labels: list[str]
    """Their descriptions, or their names where they have none."""
    count_a: int
    """The rows of group A that have them all."""
    count_b: int
    """The rows of group B that have them all."""
    share_a: float
    """count_a, as a share of group A."""
    share_b: float
    """count_b, as a share of group B."""
    adjusted_p_value: float
    """After the correction for multiple tests, in both directions."""
    similar: list[list[str]]
    """Some items and combinations that were left out, because they are in much the same rows."""


class CompareResult(RulesResult):
    n_rows_a: int
    """The size of group A."""
    n_rows_b: int
    """The size of group B."""
    differences: list[ShareDifference]
    """The differences, with the largest first."""
    n_hypotheses: int
    """The tests that were allowed for, in the correction for multiple tests."""
    n_significant: int
    """The significant differences, before those that say the same were left out."""


def check(params: CompareParams, metadata: DatasetMetadata) -> CompareParams:
    check_expandable(metadata.profile)
    check_where(params.a, metadata.profile, "a")
    check_where(params.b or {}, metadata.profile, "b")
    if params.a == params.b:
        raise InvalidInput("invalid_parameter", "a and b are the same. Leave b out to compare a with the rest.")
    params = with_default_bins(check_item_params(params, metadata), metadata)
    return check_adjustments(check_money(params, metadata), metadata)


class _GroupParams(AdjustParams, RuleParams):
    """A comparison is a search for significant rules whose target is the group."""


class _CommonItems:
    """A `RuleFilter` that combines only the commonest items. The pairs of a large catalogue are too many to count."""

    def __init__(self, allowed: Array, counts: Array) -> None:
        commonest = np.argsort(-counts * allowed, kind="stable")[:MAX_COMBINED_ITEMS]
        self.mask = allowed & np.isin(np.arange(len(counts)), commonest)

    def accept(self, rules: Rules) -> Rules:
        return rules

    def may_extend(self, rules: Rules) -> Array:
        return ~rules.antecedents.contains_any(~self.mask)


def run(params: CompareParams, context: Context) -> Outcome:
    notices = Notices()
    budget = context.budget
    dataset = _with_groups(select(context.dataset, params.where), params, notices)
    group_params = _group_params(params, dataset)
    dataset = select_records(dataset, group_params, notices).expanded()
    in_a = dataset.record_column(group_params.target or "", "a").codes == 0
    _check_not_empty(in_a, params, context.dataset)
    _warn_of_unequal_sizes(dataset, in_a, params, notices)
    warn_of_ids(dataset.feature_columns(group_params.columns_without_items), notices)
    data = encode_records(dataset, group_params)

    allowed = find_allowed_items(data, group_params, notices)
    common = _CommonItems(allowed.antecedent, data.baskets.item_counts())
    n_hypotheses = _count_hypotheses(data, allowed, common, params.max_length, notices)
    sample = Sample(Partitions.of(dataset), data, group_params)
    found = search_layered(sample, allowed, params.alpha, n_hypotheses, budget, filters=[common])
    if found.stopped_at:
        notices.add("stopped_early", f"There were too many combinations of more than {found.stopped_at} items to test.")

    rules = without_explained_combinations(found.rules, data.baskets, params.alpha, budget)
    rules = _by_difference(rules, data, in_a)
    distinct = distinct_rules(rules, data.baskets, params.k, budget)
    differences = [_as_difference(each, rules, data, in_a, params) for each in distinct]
    rules = rules.take(np.array([each.position for each in distinct], np.int64))
    amounts = find_amounts(sample.records, data, params, notices)
    rules = with_money(rules, amounts, data, budget)
    result = CompareResult(
        n_rows=dataset.n_rows,
        n_rows_a=in_a.sum(),
        n_rows_b=(~in_a).sum(),
        n_rules=len(rules),
        n_candidates=found.n_candidates,
        differences=differences,
        n_hypotheses=found.n_hypotheses,
        n_significant=len(found.rules),
        warnings=notices,
        empty_reason=None if differences else "No share differs between a and b by more than chance explains.",
    )
    ruleset = make_ruleset("compare", params, data, rules, correction="layered", n_hypotheses=found.n_hypotheses)
    return Outcome(result, ruleset)


def _with_groups(dataset: Dataset, params: CompareParams, notices: Notices) -> Dataset:
    """Keep the rows of the two selections, and add a last column that says which each is in."""
    records = dataset.row_records

    def records_with(rows: Array) -> Array:
        return np.bincount(records[rows], minlength=dataset.n_records) > 0

    rows_a = passing_rows(dataset, params.a)
    in_a = records_with(rows_a)
    rows_b = ~in_a[records] if params.b is None else passing_rows(dataset, params.b)
    in_b = records_with(rows_b)

    # The test needs separate groups.
    in_both = in_a & in_b
    if (in_both == in_a).all() and in_a.any():
        in_b &= ~in_both
        notices.add("overlap", "All of a is in b too, so a was compared with the rest of b.", in_both.sum())
    elif (in_both == in_b).all() and in_b.any():
        in_a &= ~in_both
        notices.add("overlap", "All of b is in a too, so b was compared with the rest of a.", in_both.sum())
    else:
        in_a &= ~in_both
        in_b &= ~in_both
        notices.add("overlap", "What is in both a and b was left out.", in_both.sum())

    name = dataset.table.names.unused("group")
    groups = Column(name, "nominal", in_b[records].astype(np.int32), pl.Series(["a", "b"]))
    dataset = replace(dataset, table=Table([*dataset.table.columns, groups], dataset.table.n_rows))
    return dataset.keep_table_rows((rows_a & in_a[records]) | (rows_b & in_b[records]))


def _group_params(params: CompareParams, dataset: Dataset) -> _GroupParams:
    """The columns that define the groups give no items, since they differ by definition."""
    shared = {name: value for name, value in params if name in _GroupParams.model_fields}
    own = {
        "where": {},
        "target": dataset.table.columns[-1].name,
        "ignore_columns": [*params.ignore_columns, *params.a, *(params.b or {})],
    }
    return _GroupParams(**(shared | own))


def _check_not_empty(in_a: Array, params: CompareParams, dataset: Dataset) -> None:
    for name, where, is_empty in (("a", params.a, not in_a.any()), ("b", params.b, in_a.all())):
        if is_empty:
            hint = _hint_at_values(dataset, where or {})
            raise InvalidInput("no_rows", f"The selection {name} has no row of its own. {hint}")


def _hint_at_values(dataset: Dataset, where: Where) -> str:
    """Name a column of categories whose filter matches nothing, since the value is probably spelled otherwise."""
    for name, column_filter in where.items():
        column = dataset.table.column(name, "where")
        if column.type == "nominal" and not passing_rows(dataset, {name: column_filter}).any():
            commonest_first = column.values.gather(np.argsort(-column.counts(), kind="stable"))
            return f"Column {quote(column.name)} has no such value. It has {quote_list(commonest_first)}."
    return "Check its values against the data set's columns."


def _warn_of_unequal_sizes(dataset: Dataset, in_a: Array, params: CompareParams, notices: Notices) -> None:
    sizes = basket_sizes(dataset)
    mean_a = sizes[in_a].mean()
    mean_b = sizes[~in_a].mean()
    if BASKET_SIZE not in params.adjust_for and max(mean_a, mean_b) > MAX_SIZE_RATIO * min(mean_a, mean_b):
        notices.add(
            "unequal_basket_sizes",
            f"A basket has {mean_a:.3g} products on average in a, and {mean_b:.3g} in b, which alone makes shares "
            f'differ. To compare baskets of the same size, add "adjust_for": "{BASKET_SIZE}".',
        )


def _count_hypotheses(
    data: EncodedDataset, allowed: AllowedItems, common: _CommonItems, max_length: int, notices: Notices
) -> list[int]:
    """Return the number of possible rules of each length. Each itemset has one for each group."""
    items = data.vocabulary.items
    n_singles = significance.count_hypotheses(items, allowed, 1)
    n_combinations = significance.count_hypotheses(items, allowed._replace(antecedent=common.mask), max_length)[1:]
    n_rare = (allowed.antecedent & ~common.mask & (data.baskets.item_counts() > 0)).sum()
    if max_length > 1:
        detail = f"Every item was compared, but only the {MAX_COMBINED_ITEMS:,} commonest were tried in combinations."
        notices.add("rare_items_not_combined", detail, n_rare)
    return n_singles + n_combinations


def _by_difference(rules: Rules, data: EncodedDataset, in_a: Array) -> Rules:
    """Add the two shares, and put the largest differences first."""
    counts = rules.counts(len(in_a))
    item_of_a, _ = np.flatnonzero(data.is_class)
    count_a = np.where(rules.consequents.values == item_of_a, counts.both, counts.antecedent_only)
    rules = rules.with_columns(share_a=count_a / in_a.sum(), share_b=(counts.antecedent - count_a) / (~in_a).sum())
    # Without strata, the count's excess over the expected one is in proportion to the difference of the shares.
    excess = counts.both - rules.columns["expected_count"] if "expected_count" in rules.columns else counts.excess
    return rules.take(rules.order_by(-excess))


def _as_difference(
    distinct: Distinct, rules: Rules, data: EncodedDataset, in_a: Array, params: CompareParams
) -> ShareDifference:
    vocabulary = data.vocabulary
    rule = {name: column[distinct.position] for name, column in rules.columns.items()}
    items = [vocabulary.items[item] for item in rules.antecedents.at(distinct.position)]
    records = "baskets" if vocabulary.has_products else "rows"
    if vocabulary.has_products:
        names = join_words(wording.product_names(items, vocabulary), "and")
        subject = f"{names} {'is' if len(items) == 1 else 'are together'}"
    else:
        subject = wording.conditions_in_words(items, vocabulary)
    group_a = wording.where_in_words(params.a)
    group_b = f"those where {wording.where_in_words(params.b)}" if params.b else "the rest"
    sentence = (
        f"{subject} in {format_percent(rule['share_a'])} of the {records} where {group_a}, and "
        f"in {format_percent(rule['share_b'])} of {group_b}."
    )
    if "expected_count" in rule:
        (group,) = rules.consequents.at(distinct.position)
        which = "first" if vocabulary.items[group].class_name == "a" else "second"
        expected = format_expected(rule["expected_count"])
        sentence += f" The {which} group has {rule['count']:,}, where comparable {records} would give {expected}."
    return ShareDifference(
        sentence=sentence,
        items=[item.name for item in items],
        labels=[item.label or item.name for item in items],
        count_a=round(rule["share_a"] * in_a.sum()),
        count_b=round(rule["share_b"] * (~in_a).sum()),
        share_a=rule["share_a"],
        share_b=rule["share_b"],
        adjusted_p_value=10 ** rule["log10_adjusted_p"],
        similar=[[vocabulary.names[item] for item in rules.antecedents.at(other)] for other in distinct.similar],
    )


KIND = Kind(
    "compare",
    CompareParams,
    CompareResult,
    check,
    run,
    examples=[
        ("sales", {"a": {"time": {"month": {"min": "June", "max": "August"}}}}),
        ("customers", {"a": {"churned": "yes"}, "b": {"churned": "no"}}),
    ],
)
