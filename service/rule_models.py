"""Rules in queries and answers. `core.rules.views` makes the answers; these models describe them in OpenAPI.

The fields that stand for a rule's columns are made from their declarations in `core.rules.columns`. A type checker
cannot see such fields, so it is shown only the ones that are written out here.
"""

import base64
import struct
import zlib
from typing import TYPE_CHECKING, Any, Literal, Self

from pydantic import Field, create_model, model_validator

from core.exports import EXPORTS
from core.model import InputModel, OutputModel
from core.rules.columns import COLUMNS, RuleColumn, ValueType
from core.rules.measures import MEASURES
from core.rules.query import Cursor, Filter
from core.rules.ruleset import COUNTS, LENGTHS
from core.store.paging import bad_cursor
from service.requests import NextCursor, Paging

Number = float | Literal["Infinity", "-Infinity"] | None

_FIELD_TYPES: dict[ValueType, Any] = {
    ValueType.INTEGER: int,
    ValueType.NUMBER: float,
    ValueType.BOOLEAN: bool,
    ValueType.NUMBER_PER_CLASS: dict[str, float],
}
_FILTERABLE = [column for column in COLUMNS.values() if column.filterable]
_FLAG_NAMES = [column.name for column in _FILTERABLE if column.type is ValueType.BOOLEAN]
_NUMBER_NAMES = [column.name for column in _FILTERABLE if column.type is not ValueType.BOOLEAN]
# The names that have the parameters min_NAME and max_NAME, each once.
_BOUNDED_NAMES = list(dict.fromkeys([*MEASURES, *COUNTS, *LENGTHS, *_NUMBER_NAMES]))

_CURSOR_LAYOUT = struct.Struct(">dII")  # the sort key, the position, and a checksum of the sort


class _RuleSides(OutputModel):
    rank: int
    """The rule's place in its rule set, from 1."""
    antecedent: list[str]
    """The items or conditions on the rule's left side, all of which must hold."""
    consequent: list[str]
    """The items, or the class, on its right side, which tend to go with those."""
    antecedent_labels: list[str] | None = None
    """Where items have labels."""
    consequent_labels: list[str] | None = None
    """The descriptions of the consequent's items, where items have labels."""


def _field_of(column: RuleColumn) -> tuple[Any, Any]:
    """Return the type and the field of a column in `Rule`."""
    field_type = _FIELD_TYPES[column.type]
    if column.required:
        return field_type, Field(description=column.description)
    return field_type | None, Field(default=None, description=column.description)


def _make_rule_model() -> type[_RuleSides]:
    fields: dict[str, Any] = {name: _field_of(column) for name, column in COLUMNS.items()}
    fields["measures"] = (dict[str, Number], Field(description="null is undefined."))
    return create_model("Rule", __base__=_RuleSides, **fields)


class _FilterParams(InputModel):
    item: list[str] = Field([], max_length=100)
    """On either side. An item's name, its label, or a column's name. If repeated, all must be there."""
    antecedent: list[str] = Field([], max_length=100)
    """Like `item`, for the rule's left side."""
    consequent: list[str] = Field([], max_length=100)
    """Like `item`, for the rule's right side."""

    def filter(self) -> Filter:
        """Return the filter that the given parameters amount to, those that `Choice` adds included."""
        given = {name: value for name, value in self if value is not None}
        return Filter(
            items=tuple(self.item),
            antecedent=tuple(self.antecedent),
            consequent=tuple(self.consequent),
            minimums={name: given[f"min_{name}"] for name in _BOUNDED_NAMES if f"min_{name}" in given},
            maximums={name: given[f"max_{name}"] for name in _BOUNDED_NAMES if f"max_{name}" in given},
            flags={name: given[name] for name in _FLAG_NAMES if name in given},
        )


class _MeasureParams(InputModel):
    measures: list[str] = []
    """More measures to show: names between commas, or `all`."""


def _make_choice_model() -> type[InputModel]:
    """Return the model of the parameters that choose rules and measures: items, flags, measures and bounds."""
    flags: dict[str, Any] = {}
    for name in _FLAG_NAMES:
        flags[name] = (bool | None, Field(None, description=f"Only the rules whose `{name}` has this value."))
    bounds: dict[str, Any] = {}
    for name in _BOUNDED_NAMES:
        bounds[f"min_{name}"] = (
            float | None,
            Field(None, description=f"Only the rules whose `{name}` is at least this."),
        )
        bounds[f"max_{name}"] = (
            float | None,
            Field(None, description=f"Only the rules whose `{name}` is at most this."),
        )
    with_flags = create_model("FilterParams", __base__=_FilterParams, **flags)
    return create_model("Choice", __base__=(_MeasureParams, with_flags), **bounds)


if TYPE_CHECKING:

    class Rule(_RuleSides): ...

    class Choice(_MeasureParams, _FilterParams): ...

    ExportFormat = str
else:
    Rule = _make_rule_model()
    Choice = _make_choice_model()
    ExportFormat = Literal[tuple(EXPORTS)]


class RulePage(OutputModel):
    rules: list[Rule]
    """The rules on this page."""
    total: int
    """The rules that pass the filters."""
    next_cursor: NextCursor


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

    def decoded_cursor(self) -> Cursor | None:
        """Return the cursor that the parameter `cursor` encodes, if it was given."""
        if not self.cursor:
            return None
        try:
            packed = base64.urlsafe_b64decode(self.cursor + "==")  # Cursors are sent without their padding.
            key, position, sort_checksum = _CURSOR_LAYOUT.unpack(packed)
        except (ValueError, struct.error):
            raise bad_cursor(self.cursor) from None
        if sort_checksum != self._sort_checksum():
            raise bad_cursor(self.cursor)
        return Cursor(key, position)

    def cursor_after(self, last: Cursor | None) -> str | None:
        """Return the parameter `cursor` for the page that follows this rule."""
        if last is None:
            return None
        packed = _CURSOR_LAYOUT.pack(last.key, last.position, self._sort_checksum())
        return base64.urlsafe_b64encode(packed).decode().rstrip("=")

    def _sort_checksum(self) -> int:
        """A cursor carries this, because it means nothing under another sort."""
        return zlib.crc32(repr(self.sort).encode())


class ExportQuery(Choice):
    format: ExportFormat = "jsonl"
    """The format of the file."""
    table: str = Field("input", min_length=1, max_length=200)
    """For `sql`: the table or view to score, with its schema if it needs one."""
