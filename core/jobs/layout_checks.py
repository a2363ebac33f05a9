"""The checks at submission that differ between tables and baskets."""

from abc import ABC, abstractmethod

from core.data.bins import BinningMethod, Discretize
from core.data.condition_text import parse_condition
from core.data.conditions import ColumnCondition, Equals, IsMissing, NotEquals
from core.data.itemise import read_cuts
from core.data.profile import ColumnProfile
from core.data.table import normalise_text
from core.data.values import ValueIndex
from core.errors import InvalidInput
from core.jobs.kind import DatasetMetadata
from core.jobs.params import ItemParams, SelectionParams

# The advice for a table that was given to a job which needs baskets.
READ_AS_ORDER_LINES = "If each row is a line of an order, upload the file with basket_column and item_column."


class LayoutChecks(ABC):
    def __init__(self, metadata: DatasetMetadata) -> None:
        self.metadata = metadata
        self.profile = metadata.profile

    @abstractmethod
    def check_selection(self, params: SelectionParams) -> None: ...

    @abstractmethod
    def check_item_params(self, params: ItemParams) -> None: ...

    @abstractmethod
    def default_bins(self, params: ItemParams, method: BinningMethod) -> Discretize | None:
        """The value of `discretize`, with `method` where the user has named none."""

    @abstractmethod
    def count_labelled(self, target: ColumnProfile) -> int:
        """How many records have a class, as far as the profile tells."""

    @abstractmethod
    def may_have_item(self, typed: str, target: str | None) -> bool:
        """Whether what a user typed can name an item, once the job has chosen its bins."""

    def _refuse_if_given(self, option: str, value: object) -> None:
        if value:
            raise InvalidInput(
                "invalid_parameter",
                f"{option} has no meaning for a data set of the layout {self.profile.layout}. Leave it out.",
            )

    def _column(self, name: str) -> ColumnProfile | None:
        position = self.profile.names.get(name)
        return None if position is None else self.profile.columns[position]


class TableChecks(LayoutChecks):
    def check_selection(self, params: SelectionParams) -> None:
        self._refuse_if_given("max_basket_size", params.max_basket_size)

    def check_item_params(self, params: ItemParams) -> None:
        self.profile.names.find_all(params.ignore_columns, "ignore_columns")
        given_cuts = params.discretize.cuts if params.discretize else {}
        for name, cuts in given_cuts.items():
            read_cuts(name, self.profile.column(name, "discretize.cuts").type, cuts)

    def default_bins(self, params: ItemParams, method: BinningMethod) -> Discretize:
        discretize = params.discretize or Discretize()
        if "method" not in discretize.model_fields_set:
            discretize = discretize.model_copy(update={"method": method})
        if discretize.method == "mdl" and not params.target_column:
            raise InvalidInput("invalid_parameter", "discretize.method mdl cuts by the classes, so it needs a target.")
        return discretize

    def count_labelled(self, target: ColumnProfile) -> int:
        return self.profile.n_rows - target.n_missing

    def may_have_item(self, typed: str, target: str | None) -> bool:
        if self._column(typed):
            return True
        return any(map(self._may_hold, parse_condition(normalise_text(typed))))

    def _may_hold(self, condition: ColumnCondition) -> bool:
        column = self._column(condition.column)
        if column is None or isinstance(condition, NotEquals):
            return False
        if column.type != "nominal" or isinstance(condition, IsMissing):
            return True  # these items depend on the job's bins and parameters
        if not isinstance(condition, Equals):
            return False
        categories = ValueIndex(self.metadata.categories(column.name), self.metadata.options.fold_case)
        return any(categories.get(text) is not None for text in (condition.text, condition.text.casefold()))


class BasketChecks(LayoutChecks):
    def check_selection(self, params: SelectionParams) -> None:
        """Every parameter of the selection applies to baskets."""

    def check_item_params(self, params: ItemParams) -> None:
        self._refuse_if_given("ignore_columns", params.ignore_columns)
        self._refuse_if_given("missing_as_value", params.missing_as_value)
        self._refuse_if_given("discretize", params.discretize)

    def default_bins(self, params: ItemParams, method: BinningMethod) -> None:
        return None

    def count_labelled(self, target: ColumnProfile) -> int:
        return self.profile.n_rows  # the profile counts missing values by line, not by basket

    def may_have_item(self, typed: str, target: str | None) -> bool:
        """The items of baskets are their products, and the classes of the target."""
        column_names = [typed, *(condition.column for condition in parse_condition(typed))]
        for name in column_names:
            column = self._column(name)
            if column and column.name == target:
                return True
        return bool(self.metadata.products.resolve(typed))


def checks_for(metadata: DatasetMetadata) -> LayoutChecks:
    return TableChecks(metadata) if metadata.profile.is_table else BasketChecks(metadata)
