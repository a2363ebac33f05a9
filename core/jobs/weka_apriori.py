"""The job kind `weka_apriori`: Weka's rules, in Weka's order."""

import math
from typing import NamedTuple

import numpy as np
from pydantic import Field, field_validator

from core.data.conditions import Condition, Equals, InInterval
from core.data.dataset import Dataset
from core.data.itemise import EncodedDataset
from core.data.partitions import Partitions
from core.data.table import NameIndex
from core.errors import InvalidInput
from core.jobs.checks import check_is_table, check_item_params, with_default_bins
from core.jobs.kind import Context, DatasetMetadata, Kind, Outcome, RulesResult
from core.jobs.money import check_money, find_amounts, with_money
from core.jobs.params import ItemParams, MoneyParams
from core.jobs.rulesets import make_ruleset
from core.jobs.selection import encode_records, select_records
from core.kernels import Array
from core.mining.allowed_items import AllowedItems
from core.model import Notices
from core.weka.itemsets import with_class_numbers, with_itemsets
from core.weka.loop import Run, search
from core.weka.options import Options, parse_options
from core.weka.ordering import item_order


class WekaAprioriParams(MoneyParams, ItemParams):
    options: str = Field("", max_length=500)
    """Weka's flags, such as "-N 19 -M 0.05": -N -T -C -D -U -M -S -A -c -Z -R -I."""

    @field_validator("options")
    @classmethod
    def _check_options(cls, value: str) -> str:
        parse_options(value)
        return value


class WekaAprioriResult(RulesResult, Run):
    pass


class _ColumnSummary(NamedTuple):
    """What is needed to find the class column. Both a profile and a table can tell it."""

    name: str
    is_empty: bool


def check(params: WekaAprioriParams, metadata: DatasetMetadata) -> WekaAprioriParams:
    params = check_money(check_item_params(params, metadata), metadata)
    params = with_default_bins(params, metadata)
    options = parse_options(params.options)
    if options.class_rules or options.zero_is_missing:
        check_is_table(metadata.profile, "-A or -Z")
    if options.class_rules:
        columns = [_ColumnSummary(column.name, is_empty=column.n_distinct == 0) for column in metadata.profile.columns]
        _find_class_column(columns, params, options)
    return params


def run(params: WekaAprioriParams, context: Context) -> Outcome:
    notices = Notices()
    options = parse_options(params.options)
    dataset = select_records(context.dataset, params, notices)
    if not dataset.n_rows:
        raise InvalidInput("no_rows", "No row is left to mine. Check `where`.")
    data = encode_records(dataset, params)
    _warn_of_binned_columns(data, notices)

    allowed = _allowed_items(data, dataset, params, options)
    rules, weka_run, n_candidates, itemsets = search(data, allowed, options, context.budget)
    context.budget.check(len(rules), "rules", "Lower -N")
    amounts = find_amounts(Partitions.of(dataset), data, params, notices)
    rules = with_money(rules, amounts, data, context.budget)
    details = weka_run.model_dump()
    result = WekaAprioriResult(
        n_rows=dataset.n_rows,
        n_rules=len(rules),
        n_candidates=n_candidates,
        warnings=notices,
        empty_reason=None if len(rules) else "No rule reaches -C at the lowest support. Lower -C or -M.",
        **details,
    )
    ruleset = make_ruleset("weka_apriori", params, data, rules, measures=["weka_conviction"], details=details)
    if itemsets is not None:
        if options.class_rules:
            itemsets = with_class_numbers(itemsets, _class_numbers(data, dataset, is_class=allowed.consequent))
        ruleset = with_itemsets(ruleset, itemsets)
    return Outcome(result, ruleset)


def _warn_of_binned_columns(data: EncodedDataset, notices: Notices) -> None:
    bins = [item for item in data.vocabulary.items if isinstance(item.condition, InInterval)]
    names = dict.fromkeys(item.column for item in bins)  # each name once, in order
    notices.add("binned_columns", "Weka refuses numbers. These were binned as `discretize` says.", len(names), names)


def _allowed_items(data: EncodedDataset, dataset: Dataset, params: WekaAprioriParams, options: Options) -> AllowedItems:
    """The items that may stand on each side of a rule, as -A and -Z restrict them."""
    items = data.vocabulary.items
    if options.class_rules:
        columns = [_ColumnSummary(column.name, is_empty=not column.counts().any()) for column in dataset.table.columns]
        class_column = _find_class_column(columns, params, options)
        is_class = np.array([item.column == class_column for item in items], bool)
        return AllowedItems(antecedent=~is_class, consequent=is_class)
    is_allowed = ~_first_value_mask(data, dataset) if options.zero_is_missing else np.ones(len(items), bool)
    return AllowedItems(antecedent=is_allowed, consequent=is_allowed)


def _find_class_column(columns: list[_ColumnSummary], params: WekaAprioriParams, options: Options) -> str:
    """The name of the column that -c points at. As after Weka's Remove filter, ignored columns are not counted."""
    names = NameIndex(column.name for column in columns)
    ignored = names.find_all(params.ignore_columns, "ignore_columns")
    kept = [column for position, column in enumerate(columns) if position not in ignored]
    if options.drop_empty_columns:
        kept = [column for column in kept if not column.is_empty]

    number = len(kept) if options.class_index == -1 else options.class_index
    if not 1 <= number <= len(kept):
        raise InvalidInput(
            "invalid_parameter",
            f"options: -c is {options.class_index}, but there are {len(kept)} columns, not counting ignored ones. "
            "Give a column's number from 1, or -1 for the last.",
        )
    return kept[number - 1].name


def _class_numbers(data: EncodedDataset, dataset: Dataset, is_class: Array) -> Array:
    """Weka's number for each item that is a class, int32 (n_items): its position among its column's values, from 0."""
    class_ids = [item_id for item_id in item_order(data.vocabulary).tolist() if is_class[item_id]]
    numbers = np.zeros(len(is_class), np.int32)
    next_number = 0
    for item_id in class_ids:
        condition = data.vocabulary.items[item_id].condition
        if isinstance(condition, Equals):  # a declared value that no row has makes no item, and still has a number
            values = dataset.table.column(condition.column, option="").values
            next_number = values.index_of(condition.text) or 0
        numbers[item_id] = next_number
        next_number += 1
    return numbers


def _first_value_mask(data: EncodedDataset, dataset: Dataset) -> Array:
    """A mask, bool (n_items), of each column's first value or lowest bin. Weka stores that value as zero."""
    first_values = {(column.name, column.values[0]) for column in dataset.table.columns if len(column.values)}

    def is_first(condition: Condition) -> bool:
        if isinstance(condition, Equals):
            return (condition.column, condition.text) in first_values
        return isinstance(condition, InInterval) and condition.low == -math.inf

    return np.array([is_first(item.condition) for item in data.vocabulary.items], bool)


KIND = Kind(
    "weka_apriori",
    WekaAprioriParams,
    WekaAprioriResult,
    check,
    run,
    examples=[("customers", {"options": "-N 20 -M 0.05"})],
)
