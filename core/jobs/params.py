"""The parameters that several kinds of job share: which records they work on, and which items those give."""

from typing import Annotated, Any, Self

from pydantic import Field

from core.data.bins import Discretize
from core.data.filters import Where
from core.model import Count, InputModel

ItemNames = Annotated[list[str], Field(max_length=100_000)]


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

    def with_values(self, **values: Any) -> Self:
        return self.model_copy(update=values)

    def with_defaults(self, **defaults: Any) -> Self:
        """Fill in what the user left out, for defaults that depend on the data or on other parameters."""
        left_out = {name: value for name, value in defaults.items() if name not in self.model_fields_set}
        return self.with_values(**left_out)


class ItemParams(SelectionParams):
    """How a table's columns become items."""

    ignore_columns: list[str] = []
    """Tables: columns that give no item."""
    missing_as_value: bool = False
    """Tables: an empty cell gives the item `column=(missing)`."""
    discretize: Discretize | None = None
    """Tables: how numbers and dates are binned."""


class RuleParams(ItemParams):
    """Which items may stand on each side of a rule."""

    target: str | None = None
    """A column whose values are the only consequents. Rows with no value there are left out."""
    antecedent_items: ItemNames | None = None
    """Only these may be in an antecedent. A column's name stands for all its items."""
    consequent_items: ItemNames | None = None
    """Only these may be in a consequent."""
    exclude_items: ItemNames = []
    """These are in no rule."""

    @property
    def target_column(self) -> str | None:
        return self.target
