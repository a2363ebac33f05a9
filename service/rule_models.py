"""Rules in queries and answers. `core.rules.views` makes the answers; these models describe them in OpenAPI."""

import base64
import struct
import zlib
from typing import TYPE_CHECKING, Any, Literal, Self

from pydantic import Field, create_model, model_validator

from core.exports import EXPORTS
from core.model import InputModel, OutputModel
from core.rules.measures import MEASURES
from core.rules.query import Cursor, Filter
from core.rules.ruleset import COUNTS, LENGTHS, P_VALUES
from core.store.database import bad_cursor
from service.requests import Paging

Number = float | Literal["Infinity", "-Infinity"] | None


class Rule(OutputModel):
    rank: int
    antecedent: list[str]
    consequent: list[str]
    antecedent_labels: list[str] | None = None
    """Where items have labels."""
    consequent_labels: list[str] | None = None
    count: int
    """The rows that hold both sides."""
    antecedent_count: int
    consequent_count: int
    redundant: bool | None = None
    """`apriori`: a rule with part of this antecedent, and the same consequent, is at least as confident."""
    p_value: float | None = None
    """Of a significant rule, or of one ranked by `fisher`."""
    log10_p: float | None = None
    adjusted_p_value: float | None = None
    log10_adjusted_p: float | None = None
    strength: float | None = None
    """The classifiers `significant` and `cccs` rank their rules by this."""
    antecedent_negated: bool | None = None
    """`arc_pan`: the rule is about the rows that lack some of the antecedent. Its counts are of those."""
    consequent_negated: bool | None = None
    group: int | None = None
    """`farmer` and `rcbt`: the rule is a lower bound of this group, in the rule set's `details`."""
    tier: int | None = None
    """`rcbt`: 1 is the main classifier, and the others stand by."""
    weights: dict[str, float] | None = None
    """What the rule adds to each class when it fires."""
    class_shares: dict[str, float] | None = None
    """The scores when this is the first rule that fires."""
    measures: dict[str, Number]
    """null is undefined."""


class RulePage(OutputModel):
    rules: list[Rule]
    total: int
    """The rules that pass the filters."""
    next_cursor: str | None


class _Choice(InputModel):
    item: list[str] = Field([], max_length=100)
    """On either side. An item's name, its label, or a column's name. If repeated, all must be there."""
    antecedent: list[str] = Field([], max_length=100)
    consequent: list[str] = Field([], max_length=100)
    redundant: bool | None = None
    measures: list[str] = []
    """More measures to show: names between commas, or `all`."""

    def filter(self) -> Filter:
        least, most = (
            {name[4:]: value for name, value in self if name[:4] == end and value is not None}
            for end in ("min_", "max_")
        )
        return Filter(tuple(self.item), tuple(self.antecedent), tuple(self.consequent), least, most, self.redundant)


if TYPE_CHECKING:
    Choice = _Choice
    ExportFormat = str
else:
    _BOUNDS: dict[str, Any] = {
        f"{end}_{name}": (float | None, None)
        for name in (*MEASURES, *COUNTS, *LENGTHS, *P_VALUES)
        for end in ("min", "max")
    }
    Choice = create_model("Choice", __base__=_Choice, **_BOUNDS)
    ExportFormat = Literal[tuple(EXPORTS)]


class RuleQuery(Choice, Paging):
    sort: str | None = None
    """A measure, count or length, with `-` in front for descending. By default `rank`, the kind's own order."""
    sample: bool = False
    """For a chart: not the first rules, but `limit` of them at even steps of rank. It takes no sort or cursor."""

    @model_validator(mode="after")
    def _samples_by_rank(self) -> Self:
        if self.sample and (self.sort or self.cursor):
            raise ValueError("sample takes no sort or cursor")
        return self

    def mark(self) -> Cursor | None:
        if not self.cursor:
            return None
        try:
            key, position, order = struct.unpack(">dII", base64.urlsafe_b64decode(self.cursor + "=="))
        except (ValueError, struct.error):
            raise bad_cursor(self.cursor) from None
        if order != self._order():
            raise bad_cursor(self.cursor)
        return Cursor(key, position)

    def cursor_after(self, mark: Cursor | None) -> str | None:
        return (
            base64.urlsafe_b64encode(struct.pack(">dII", *mark, self._order())).decode().rstrip("=") if mark else None
        )

    def _order(self) -> int:
        """A cursor means nothing under another sort."""
        return zlib.crc32(repr(self.sort).encode())


class ExportQuery(Choice):
    format: ExportFormat = "jsonl"
    table: str = Field("input", min_length=1, max_length=200)
    """For `sql`: the table or view to score, with its schema if it needs one."""
