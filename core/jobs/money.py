"""Money on order lines: which columns hold it, and what each basket paid for each of its items."""

from typing import NamedTuple, TypeVar

import numpy as np

from core.budget import Budget
from core.data.basket_dataset import BasketDataset
from core.data.baskets import Baskets
from core.data.codes import recode
from core.data.dataset import Dataset
from core.data.itemise import EncodedDataset
from core.data.itemise_partitions import Encoded, with_baskets
from core.data.partitions import Partitions
from core.data.profile import MAX_NAMES_IN_ERROR, ColumnProfile
from core.errors import InvalidInput, quote, quote_list
from core.jobs.kind import DatasetMetadata
from core.jobs.layout_checks import READ_AS_ORDER_LINES
from core.jobs.params import MoneyParams
from core.kernels import Array
from core.mining.amounts import Amounts, BasketAmounts
from core.model import Notices
from core.rules.ruleset import Rules, RuleSet

CENTS = 100
MILLIONTHS = 1_000_000  # the unit, if some amount is no whole number of cents
MAX_AMOUNT = 1e100  # of a line, so that no sum overflows
MIN_LINES_TO_SUSPECT_TOTALS = 20

Params = TypeVar("Params", bound=MoneyParams)


def check_money(params: Params, metadata: DatasetMetadata) -> Params:
    """Returns the parameters with the columns spelled as the data set spells them, and with the default quantity."""
    if params.amount_column is not None and params.price_column is not None:
        raise InvalidInput("invalid_parameter", "Give amount_column, the line's total, or price_column, but not both.")
    if params.quantity_column is not None and params.price_column is None:
        raise InvalidInput("invalid_parameter", "In a job, quantity_column multiplies price_column. Give that too.")
    if not params.has_money:
        return params
    if metadata.profile.is_table:
        raise InvalidInput(
            "wrong_layout",
            f"amount_column and price_column need order lines, and the data set is a table. {READ_AS_ORDER_LINES}",
        )

    def numeric_column(name: str, option: str) -> str:
        return metadata.profile.suitable_column(name, option, "a column of numbers", _is_numeric).name

    if params.price_column is None:
        return params.model_copy(update={"amount_column": numeric_column(params.amount_column or "", "amount_column")})
    price_column = numeric_column(params.price_column, "price_column")
    quantity_column = params.quantity_column or metadata.options.quantity_column
    if quantity_column:
        quantity_column = numeric_column(quantity_column, "quantity_column")
    else:
        _check_has_no_quantities(metadata, price_column)
    return params.model_copy(update={"price_column": price_column, "quantity_column": quantity_column})


def _is_numeric(column: ColumnProfile) -> bool:
    return column.type == "numeric"


def _check_has_no_quantities(metadata: DatasetMetadata, price_column: str) -> None:
    """A line counts as one unit only if no column could be its quantity."""
    possible = [column.name for column in metadata.profile.columns if _is_numeric(column) and column.whole_numbers]
    possible = [name for name in possible if name != price_column]
    if possible:
        raise InvalidInput(
            "invalid_parameter",
            "price_column is multiplied by the quantity, and the upload named no quantity_column. Name it in the job, "
            f"from: {quote_list(possible, MAX_NAMES_IN_ERROR)}. If each line is one unit, give "
            f"{quote(price_column)} as amount_column.",
        )


def find_amounts(records: Partitions[Dataset], data: Encoded, params: MoneyParams, notices: Notices) -> Amounts | None:
    """Return what the baskets of `data`, which were encoded from `records`, paid. It is None without money."""
    if not params.has_money:
        return None
    survey = _Survey(*records.total("checking amounts", lambda dataset: _survey(dataset, params)))
    _warn_of_amounts(survey, params, notices)
    units_per_amount = MILLIONTHS if survey.n_fractional else CENTS

    def paid_in(partition: tuple[Dataset, Baskets]) -> BasketAmounts:
        dataset, baskets = partition
        assert isinstance(dataset, BasketDataset)
        line_units = np.rint(np.nan_to_num(_line_amounts(dataset, params)) * units_per_amount)
        if dataset.weights is not None:
            line_units *= dataset.weights[dataset.lines.baskets]
        units = np.zeros(len(baskets.items.values))
        item_ids = data.vocabulary.product_ids(dataset)
        for products in dataset.line_items.by_level:
            entries = baskets.items.find(dataset.lines.baskets, recode(products, item_ids))
            units += np.bincount(entries + 1, line_units, minlength=len(units) + 1)[1:]  # a line with no item has -1
        return BasketAmounts(baskets, units)

    return Amounts.of(with_baskets(records, data).map(paid_in), units_per_amount, data.baskets)


def _money_column(params: MoneyParams) -> str:
    return params.amount_column or params.price_column or ""


def _line_amounts(dataset: Dataset, params: MoneyParams) -> Array:
    """Return each line's amount, or NaN if it has none."""
    amounts = dataset.table.column(_money_column(params), "amount_column").floats()
    if params.quantity_column:
        with np.errstate(over="ignore"):
            amounts *= dataset.table.column(params.quantity_column, "quantity_column").floats()
    if (np.abs(amounts) > MAX_AMOUNT).any():
        column = quote(_money_column(params))
        raise InvalidInput("invalid_amount", f"Some line of {column} is over {MAX_AMOUNT:g}. Check it.")
    return amounts


class _Survey(NamedTuple):
    n_blank: int
    n_negative: int
    n_fractional: int  # lines whose amount is no whole number of cents
    n_later_lines: int  # that are not the first of their order
    n_with_several_values: int  # partitions in whose column there is more than one value,
    n_varying: int  # and in which that varies within an order


def _survey(dataset: Dataset, params: MoneyParams) -> _Survey:
    column = dataset.table.column(_money_column(params), "amount_column")
    amounts = _line_amounts(dataset, params)
    rounding_errors = np.abs(np.rint(amounts * CENTS) / CENTS - amounts)
    return _Survey(
        n_blank=int(np.isnan(amounts).sum()),
        n_negative=int((amounts < 0).sum()),
        n_fractional=int((rounding_errors >= 0.5 / MILLIONTHS).sum()),
        n_later_lines=dataset.table.n_rows - dataset.n_records,
        n_with_several_values=int(len(column.values) > 1),
        n_varying=int(dataset.by_record(column) is None),
    )


def _warn_of_amounts(survey: _Survey, params: MoneyParams, notices: Notices) -> None:
    notices.add("blank_amounts", "Lines with no amount, price or quantity count as 0.", survey.n_blank)
    detail = "Lines with an amount below 0, such as refunds, were subtracted. Their products still count as bought."
    notices.add("negative_amounts", detail, survey.n_negative)
    if survey.n_later_lines >= MIN_LINES_TO_SUSPECT_TOTALS and survey.n_with_several_values and not survey.n_varying:
        notices.add(
            "order_totals",
            f"{quote(_money_column(params))} has one value for each order, so it may be the order's total. Then the "
            "amounts are too high: name a column that describes the line.",
        )


def with_money(rules: Rules, amounts: Amounts | None, data: Encoded, budget: Budget) -> Rules:
    """Return the rules with the columns `amount` and `opportunity`, if the job has money."""
    return amounts.add_to(rules, data.is_class, budget) if amounts else rules


def classifier_with_money(
    ruleset: RuleSet, dataset: Dataset, params: MoneyParams, budget: Budget, notices: Notices
) -> RuleSet:
    """Like `with_money`, for a classifier that was trained on this data set."""
    if not params.has_money:
        return ruleset
    data = EncodedDataset(ruleset.vocabulary, ruleset.vocabulary.encode(dataset), ruleset.info.target)
    rules = ruleset.all_rules()
    amounts = find_amounts(Partitions.of(dataset), data, params, notices)
    rules = with_money(rules, amounts, data, budget)
    return RuleSet.of(ruleset.info, ruleset.vocabulary, rules)
