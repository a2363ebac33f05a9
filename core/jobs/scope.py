"""The parameters that say which rows, columns and items a job works on."""

from dataclasses import dataclass
from typing import Annotated, Any, TypeVar

import numpy as np
from pydantic import Field

from core.data.baskets import Baskets
from core.data.bins import Discretize, Method
from core.data.condition_text import parse_condition
from core.data.conditions import HasProduct
from core.data.dataset import Dataset
from core.data.itemise import EncodedDataset, itemise, read_cuts
from core.data.items import Item
from core.data.profile import Profile
from core.data.vocabulary import Vocabulary
from core.data.where import Where, intervals, select
from core.errors import InvalidInput, quote
from core.jobs.kind import DatasetMetadata
from core.jobs.target import check_target, labelled_only
from core.kernels import Array
from core.mining.association import AllowedItems
from core.model import Count, InputModel, Notices
from core.rules.ruleset import Rules, RuleSet, RuleSetInfo

ItemNames = Annotated[list[str], Field(max_length=100_000)]


class Selected(InputModel):
    where: Where = {}
    """Conditions on columns, all of which must hold: a value, a list of values, or {"min", "max"}."""
    max_basket_size: Count | None = None
    """Baskets: leave out those with more items."""


class Scoped(Selected):
    ignore_columns: list[str] = []
    """Tables: columns that give no item."""
    missing_as_value: bool = False
    """Tables: an empty cell gives the item `column=(missing)`."""
    discretize: Discretize | None = None
    """Tables: how numbers and dates are binned."""


class Constrained(Scoped):
    target: str | None = None
    """A column whose values are the only consequents. Rows with no value there are left out."""
    antecedent_items: ItemNames | None = None
    """Only these may be in an antecedent. A column's name stands for all its items."""
    consequent_items: ItemNames | None = None
    """Only these may be in a consequent."""
    exclude_items: ItemNames = []
    """These are in no rule."""


Params = TypeVar("Params", bound=Selected)


def with_defaults(params: Params, **defaults: Any) -> Params:
    """Defaults that depend on other parameters or on the data, for what the user left out."""
    return params.model_copy(update={k: v for k, v in defaults.items() if k not in params.model_fields_set})


def check_scope(params: Params, metadata: DatasetMetadata) -> Params:
    """Check whichever of this module's parameters `params` has."""
    profile = metadata.profile
    for name, condition in params.where.items():
        intervals(name, profile.column(name, "where").type, condition)
    is_table = profile.layout == "table"
    for option in ("max_basket_size",) if is_table else ("ignore_columns", "missing_as_value", "discretize"):
        if getattr(params, option, None):
            raise InvalidInput(
                "invalid_parameter",
                f"{option} has no meaning for a data set of the layout {profile.layout}. Leave it out.",
            )
    if target := getattr(params, "target", None):
        params = params.model_copy(update={"target": check_target(target, profile)})
    elif target is not None:
        raise InvalidInput("invalid_parameter", "target is empty. Name a column, or leave it out.")
    if isinstance(params, Scoped) and is_table:
        profile.names.find_all(params.ignore_columns, "ignore_columns")
        for name, cuts in params.discretize.cuts.items() if params.discretize else ():
            read_cuts(name, profile.column(name, "discretize.cuts").type, cuts)
    if isinstance(params, Constrained):
        _check_items(params, metadata)
    return params


def check_is_table(profile: Profile, what: str) -> None:
    if profile.layout != "table":
        raise InvalidInput("wrong_layout", f"{what} needs a table, and the data set has the layout {profile.layout}.")


def with_default_bins(params: Params, metadata: DatasetMetadata, method: Method = "equal_frequency") -> Params:
    if not isinstance(params, Scoped) or metadata.profile.layout != "table":
        return params
    discretize = params.discretize or Discretize()
    if "method" not in discretize.model_fields_set:
        discretize = discretize.model_copy(update={"method": method})
    if discretize.method == "mdl" and not getattr(params, "target", None):
        raise InvalidInput("invalid_parameter", "discretize.method mdl cuts by the classes, so it needs a target.")
    return params.model_copy(update={"discretize": discretize})


def _check_items(params: Constrained, metadata: DatasetMetadata) -> None:
    """A table's bins are not known yet, so only the column is checked for those."""
    asked = {option: getattr(params, option) for option in ("antecedent_items", "consequent_items", "exclude_items")}
    for option in ("antecedent_items", "consequent_items"):
        if asked[option] == []:
            raise InvalidInput(
                "invalid_parameter", f"{option} is empty, which allows no rule. List items, or leave it out."
            )
    if not any(asked.values()):
        return
    profile, rows = metadata.profile, metadata.items().select("item", "label").iter_rows()
    is_table = profile.layout == "table"
    items = [Item(name, next(parse_condition(name)) if is_table else HasProduct(name), label) for name, label in rows]
    known = Vocabulary(items, fold_case=metadata.options.fold_case)
    for option, names in asked.items():
        for name in names or ():
            column, equals, value = name.partition("=")
            position = profile.names.get(name if profile.names.get(name) is not None else column)
            if position is not None and (is_table or profile.columns[position].name == params.target):
                nominal = is_table and profile.columns[position].type == "nominal"
                if not (nominal and equals) or value == "(missing)" or profile.names.get(name) is not None:
                    continue
            if not known.resolve(name):
                raise _unknown_item(option, name)


def _unknown_item(option: str, name: str) -> InvalidInput:
    return InvalidInput(
        "unknown_item",
        f"{option}: there is no item {quote(name)}. The data set's /items lists them. In a table an item is "
        "column=value or a bin such as age=(30, 45], and a column's name stands for all its items.",
    )


def selected(dataset: Dataset, params: Selected, notices: Notices) -> Dataset:
    """The records that the job works on."""
    dataset = select(dataset, params.where)
    if params.max_basket_size:
        n_before, dataset = dataset.n_rows, select(dataset, {}, params.max_basket_size)
        notices.add("large_baskets_left_out", "Baskets over max_basket_size were left out.", n_before - dataset.n_rows)
    if target := getattr(params, "target", None):
        dataset = labelled_only(dataset, target, notices)
    return dataset


def itemised(dataset: Dataset, params: Scoped) -> EncodedDataset:
    return itemise(
        dataset,
        params.discretize,
        target=getattr(params, "target", None),
        ignore_columns=params.ignore_columns,
        missing_as_value=params.missing_as_value,
    )


def sides_for(data: EncodedDataset, params: Constrained, notices: Notices) -> AllowedItems:
    def mask(option: str, default: bool) -> Array:
        names = getattr(params, option)
        chosen = np.full(len(data.vocabulary.items), default and names is None)
        absent = []
        for name in names or ():
            chosen[ids := data.vocabulary.resolve(name)] = True
            absent += [name] * (not ids)
        if absent and not (params.where or params.ignore_columns or params.target) and option != "exclude_items":
            raise _unknown_item(option, absent[0])
        notices.add("absent_items", f"Some of {option} are not among the items that were mined.", len(absent), absent)
        return chosen

    allowed, is_class = ~mask("exclude_items", False), data.is_class
    antecedent, consequent = mask("antecedent_items", True) & allowed, mask("consequent_items", True) & allowed
    return (
        AllowedItems(antecedent & ~is_class, consequent & is_class)
        if params.target
        else AllowedItems(antecedent, consequent)
    )


@dataclass(frozen=True)
class Source:
    """The data that rules were found in, and how."""

    kind: str
    params: InputModel
    data: EncodedDataset

    @property
    def baskets(self) -> Baskets:
        return self.data.baskets

    def info(self, n_rules: int, **more: Any) -> RuleSetInfo:
        known = {"kind": self.kind, "params": self.params.model_dump(mode="json"), "n_rows": len(self.baskets)}
        return RuleSetInfo.of(self.data.vocabulary, self.data.target, n_rules=n_rules, **known, **more)

    def ruleset(self, rules: Rules, **more: Any) -> RuleSet:
        return RuleSet.of(self.info(len(rules), **more), self.data.vocabulary, rules)
