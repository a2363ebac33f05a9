"""The job kind `weka_apriori`: Weka's rules, in Weka's order."""

import math

import numpy as np
from pydantic import Field, field_validator

from core.data.conditions import Condition, Equals, InInterval
from core.data.dataset import Dataset
from core.data.itemise import EncodedDataset
from core.data.table import NameIndex
from core.errors import InvalidInput
from core.jobs.checks import check_is_table, check_item_params, with_default_bins
from core.jobs.kind import Context, DatasetMetadata, Kind, Outcome, RulesResult
from core.jobs.params import ItemParams
from core.jobs.rulesets import make_ruleset
from core.jobs.selection import encode_records, select_records
from core.mining.association import AllowedItems
from core.model import Notices
from core.weka.loop import Run, search
from core.weka.options import Options, parse


class WekaAprioriParams(ItemParams):
    options: str = Field("", max_length=500)
    """Weka's flags, such as "-N 19 -M 0.05": -N -T -C -D -U -M -S -A -c -Z -R."""

    @field_validator("options")
    @classmethod
    def _parses(cls, value: str) -> str:
        parse(value)
        return value


class WekaAprioriResult(RulesResult, Run):
    pass


def _class_column(params: WekaAprioriParams, profile_columns: list[tuple[str, bool]]) -> str:
    """Columns come with whether they are empty. As after Weka's Remove filter, -c does not count ignored ones."""
    options, names = parse(params.options), NameIndex(name for name, _ in profile_columns)
    ignored = names.find_all(params.ignore_columns, "ignore_columns")
    kept = [
        name
        for position, (name, is_empty) in enumerate(profile_columns)
        if position not in ignored and not (is_empty and options.drop_empty_columns)
    ]
    if not kept or not (options.class_index == -1 or 1 <= options.class_index <= len(kept)):
        raise InvalidInput(
            "invalid_parameter",
            f"options: -c is {options.class_index}, but there are {len(kept)} columns, not counting ignored ones. "
            "Give a column's number from 1, or -1 for the last.",
        )
    return kept[max(options.class_index - 1, -1)]


def check(params: WekaAprioriParams, metadata: DatasetMetadata) -> WekaAprioriParams:
    params, options = with_default_bins(check_item_params(params, metadata), metadata), parse(params.options)
    if options.class_rules or options.zero_is_missing:
        check_is_table(metadata.profile, "-A or -Z")
    if options.class_rules:
        _class_column(params, [(column.name, not column.n_distinct) for column in metadata.profile.columns])
    return params


def _is_first_value(condition: Condition, first_values: set[tuple[str, str]]) -> bool:
    if isinstance(condition, Equals):
        return (condition.column, condition.text) in first_values
    return isinstance(condition, InInterval) and condition.low == -math.inf


def _sides(data: EncodedDataset, dataset: Dataset, params: WekaAprioriParams, options: Options) -> AllowedItems:
    items = data.vocabulary.items
    if options.class_rules:
        target = _class_column(params, [(column.name, not column.counts().any()) for column in dataset.table.columns])
        is_class = np.array([item.column == target for item in items], bool)
        return AllowedItems(~is_class, is_class)
    firsts = {(column.name, column.values[0]) for column in dataset.table.columns if len(column.values)}
    is_zero = np.array([_is_first_value(item.condition, firsts) for item in items], bool)
    allowed = ~(is_zero & options.zero_is_missing)
    return AllowedItems(allowed, allowed)


def run(params: WekaAprioriParams, context: Context) -> Outcome:
    notices, options = Notices(), parse(params.options)
    dataset = select_records(context.dataset, params, notices)
    if not dataset.n_rows:
        raise InvalidInput("no_rows", "No row is left to mine. Check `where`.")
    data = encode_records(dataset, params)
    binned = dict.fromkeys(item.column for item in data.vocabulary.items if isinstance(item.condition, InInterval))
    notices.add("binned_columns", "Weka refuses numbers. These were binned as `discretize` says.", len(binned), binned)
    rules, ended, n_candidates = search(data, _sides(data, dataset, params, options), options, context.budget)
    context.budget.check(len(rules), "rules", "Lower -N")
    result = WekaAprioriResult(
        n_rows=dataset.n_rows,
        n_rules=len(rules),
        n_candidates=n_candidates,
        warnings=notices,
        empty_reason=None if len(rules) else "No rule reaches -C at the lowest support. Lower -C or -M.",
        **dict(ended),
    )
    return Outcome(
        result,
        make_ruleset("weka_apriori", params, data, rules, measures=["weka_conviction"], details=ended.model_dump()),
    )


KIND = Kind(
    "weka_apriori",
    WekaAprioriParams,
    WekaAprioriResult,
    check,
    run,
    examples=[("customers", {"options": "-N 20 -M 0.05"})],
)
