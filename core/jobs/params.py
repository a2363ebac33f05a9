"""The parameters that several kinds of job share: which records they work on, and which items those give."""

from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field

from core.data.bins import Discretize
from core.data.filters import Where
from core.model import Count, InputModel

MAX_LEVELS = 8


def _as_list(names: Any) -> Any:
    return [names] if isinstance(names, str) else names


ItemNames = Annotated[list[str], Field(max_length=100_000)]
Names = Annotated[list[str], BeforeValidator(_as_list, json_schema_input_type=list[str] | str)]  # or a single one


class SelectionParams(InputModel):
    """Which records a job works on."""

    where: Where = {}
    """Conditions on columns, all of which must hold: a value, a list of values, "(missing)", or an object with any of
    `min`, `max`, `month`, `weekday`, `hour` and `not`."""
    max_basket_size: Count | None = None
    """Baskets: leave out those with more items."""

    @property
    def target_column(self) -> str | None:
        """The column of classes, for the kinds that have one."""
        return None

    @property
    def level_columns(self) -> list[str]:
        """The columns that give the items in place of the products, for the kinds that take `levels`."""
        return []

    @property
    def columns_without_items(self) -> list[str]:
        """The columns of a table that give no item."""
        return []

    def with_values(self, **values: Any) -> Self:
        return self.model_copy(update=values)

    def with_defaults(self, **defaults: Any) -> Self:
        """Fill in what the user left out, for defaults that depend on the data or on other parameters."""
        left_out = {name: value for name, value in defaults.items() if name not in self.model_fields_set}
        return self.with_values(**left_out)


class LevelParams(SelectionParams):
    """At which levels order lines are mined."""

    levels: Annotated[Names, Field(max_length=MAX_LEVELS)] = []
    """Order lines: the columns whose values are the items, such as ["department"]. Name the column of products too to
    keep those. No rule holds both a product and its own category."""

    @property
    def level_columns(self) -> list[str]:
        return self.levels


class ItemParams(SelectionParams):
    """How a table's columns become items."""

    ignore_columns: list[str] = []
    """Tables: columns that give no item."""
    missing_as_value: bool = False
    """Tables: an empty cell gives the item `column=(missing)`."""
    discretize: Discretize | None = None
    """Tables: how numbers and dates are binned."""

    @property
    def columns_without_items(self) -> list[str]:
        return self.ignore_columns


class MoneyParams(InputModel):
    """Which columns of the order lines give each rule its `amount` and `opportunity`."""

    amount_column: str | None = None
    """Order lines: the column of each line's total."""
    price_column: str | None = None
    """Order lines: the column of the price of one unit, which is multiplied by the quantity."""
    quantity_column: str | None = None
    """What price_column is multiplied by. By default it is the upload's quantity_column."""

    @property
    def has_money(self) -> bool:
        return self.amount_column is not None or self.price_column is not None


class ConstraintParams(LevelParams):
    """Which items may stand on each side of a rule."""

    antecedent_items: ItemNames | None = None
    """Only these items may be in an antecedent, the "if" side of a rule. A column's name stands for all its items."""
    consequent_items: ItemNames | None = None
    """Only these items may be in a consequent, which is the "then" side of a rule."""
    exclude_items: ItemNames = []
    """These items are in no rule."""


class BasketRuleParams(MoneyParams, ConstraintParams):
    """What the kinds share that search for rules in baskets, and never in a table."""


class RuleParams(MoneyParams, ConstraintParams, ItemParams):
    """What most kinds that search for rules share."""

    target: str | None = None
    """A column whose values are the only consequents. Rows with no value there are left out."""

    @property
    def target_column(self) -> str | None:
        return self.target
