"""Checking the shared parameters against a data set's metadata, when a job is submitted."""

from typing import TypeVar

from core.data.bins import BinningMethod
from core.data.profile import ColumnProfile, Profile
from core.data.table import name_key
from core.data.where import check_where
from core.errors import InvalidInput, quote
from core.jobs.kind import DatasetMetadata
from core.jobs.layout_checks import READ_AS_ORDER_LINES, checks_for
from core.jobs.money import check_money
from core.jobs.params import BasketRuleParams, ConstraintParams, ItemParams, RuleParams, SelectionParams
from core.jobs.target import check_target

MAX_EXPANDED_ROWS = 50_000_000

AnySelectionParams = TypeVar("AnySelectionParams", bound=SelectionParams)
AnyItemParams = TypeVar("AnyItemParams", bound=ItemParams)
AnyRuleParams = TypeVar("AnyRuleParams", bound=RuleParams)
AnyBasketRuleParams = TypeVar("AnyBasketRuleParams", bound=BasketRuleParams)


def check_selection(params: SelectionParams, metadata: DatasetMetadata) -> None:
    check_where(params.where, metadata.profile)
    checks_for(metadata).check_selection(params)


def check_item_params(params: AnyItemParams, metadata: DatasetMetadata) -> AnyItemParams:
    """Returns the parameters with the names of the target and the levels spelled as the data set spells them."""
    check_selection(params, metadata)
    checks_for(metadata).check_item_params(params)
    params = check_levels(params, metadata)
    if params.target_column is None:
        return params
    return params.with_values(target=check_target(params.target_column, metadata))


def check_levels(params: AnySelectionParams, metadata: DatasetMetadata) -> AnySelectionParams:
    """Returns the parameters with each level named once, as the data set spells it."""
    if not params.level_columns:
        return params
    check_is_baskets(metadata.profile, "levels")

    def can_be_a_level(column: ColumnProfile) -> bool:
        return may_hold_categories(column) and name_key(column.name) != name_key(params.target_column or "")

    needed = "a column of categories, such as one that the kind join adds from a table of products"
    columns = [
        metadata.profile.suitable_column(name, "levels", needed, can_be_a_level) for name in params.level_columns
    ]
    return params.with_values(levels=list(dict.fromkeys(column.name for column in columns)))


def may_hold_categories(column: ColumnProfile) -> bool:
    """Whole numbers may be codes, such as those of departments or customers."""
    return column.type == "nominal" or (column.type == "numeric" and column.whole_numbers)


def check_rule_params(params: AnyRuleParams, metadata: DatasetMetadata) -> AnyRuleParams:
    """Returns the parameters as `check_item_params` does, and with the default bins and quantity."""
    params = check_money(check_item_params(params, metadata), metadata)
    check_constraints(params, metadata)
    return with_default_bins(params, metadata)


def check_basket_rule_params(params: AnyBasketRuleParams, metadata: DatasetMetadata) -> AnyBasketRuleParams:
    """Like `check_rule_params`, for a kind that takes no table."""
    check_selection(params, metadata)
    params = check_money(check_levels(params, metadata), metadata)
    check_constraints(params, metadata)
    return params


def check_constraints(params: ConstraintParams, metadata: DatasetMetadata) -> None:
    _check_not_empty("antecedent_items", params.antecedent_items)
    _check_not_empty("consequent_items", params.consequent_items)
    layout = checks_for(metadata)
    named_items = {
        "antecedent_items": params.antecedent_items or [],
        "consequent_items": params.consequent_items or [],
        "exclude_items": params.exclude_items,
    }
    for option, names in named_items.items():
        for name in names:
            # The metadata does not list the items of other levels, so the job checks those.
            if not params.levels and not layout.may_have_item(name, params.target_column):
                raise unknown_item(option, name)


def with_default_bins(
    params: AnyItemParams, metadata: DatasetMetadata, method: BinningMethod = "equal_frequency"
) -> AnyItemParams:
    return params.with_values(discretize=checks_for(metadata).default_bins(params, method))


def check_is_table(profile: Profile, what: str) -> None:
    if not profile.is_table:
        raise InvalidInput("wrong_layout", f"{what} needs a table, and the data set has the layout {profile.layout}.")


def check_is_baskets(profile: Profile, what: str) -> None:
    if profile.is_table:
        raise InvalidInput(
            "wrong_layout", f"{what} needs baskets or order lines, and the data set is a table. {READ_AS_ORDER_LINES}"
        )


def check_expandable(profile: Profile) -> None:
    """For the kinds that treat a record of weight 3 as three records, and so need memory for each."""
    if profile.n_rows > MAX_EXPANDED_ROWS:
        raise InvalidInput(
            "too_many_rows",
            f"This kind of job takes {MAX_EXPANDED_ROWS:,} rows, weights included, and the data set has "
            f"{profile.n_rows:,}. Upload a sample, or use the kind apriori.",
        )


def _check_not_empty(option: str, names: list[str] | None) -> None:
    if names == []:
        raise InvalidInput(
            "invalid_parameter", f"{option} is empty, which allows no rule. List items, or leave it out."
        )


def unknown_item(option: str, name: str) -> InvalidInput:
    return InvalidInput(
        "unknown_item",
        f"{option}: there is no item {quote(name)}. The data set's /items lists them. In a table an item is "
        "column=value or a bin such as age=(30, 45], and a column's name stands for all its items.",
    )
