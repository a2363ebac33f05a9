"""The forms of the parameter `where`, which has a filter for each of some columns. `where.py` applies them."""

from collections.abc import Mapping
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, ConfigDict, Field, StrictInt, ValidationInfo, field_validator, model_validator

from core.data.date_parts import DATE_PARTS, DatePart
from core.data.values import Value
from core.model import InputModel

PartValue = StrictInt | str


def _is_none(value: object) -> bool:
    return value is None


class DatePartRange(InputModel):
    """Both ends are included. With `min` above `max` it wraps around, as the hours from 22 to 5 do."""

    min: PartValue | None = None
    """By default the first month, weekday or hour."""
    max: PartValue | None = None
    """By default the last."""


DatePartFilter = PartValue | list[PartValue] | DatePartRange


def wanted_values(part: DatePart, wanted: DatePartFilter) -> list[int]:
    """Return the months, weekdays or hours that pass a filter."""
    if isinstance(wanted, DatePartRange):
        low = part.first if wanted.min is None else part.read(wanted.min)
        high = part.last if wanted.max is None else part.read(wanted.max)
        return part.span(low, high)
    values = wanted if isinstance(wanted, list) else [wanted]
    return [part.read(value) for value in values]


class Range(InputModel):
    """Bounds on a number or a date, and on a date's parts. All that are given must hold."""

    min: float | str | None = None
    """The lowest value that passes."""
    max: float | str | None = None
    """The highest value that passes. A date with no time includes its whole day."""
    month: DatePartFilter | None = Field(None, exclude_if=_is_none)
    """From 1 to 12, or an English name. Give one, a list, or {"min", "max"}."""
    weekday: DatePartFilter | None = Field(None, exclude_if=_is_none)
    """From 1 for Monday to 7 for Sunday, or an English name."""
    hour: DatePartFilter | None = Field(None, exclude_if=_is_none)
    """From 0 to 23."""

    @field_validator(*DATE_PARTS)
    @classmethod
    def _can_be_read(cls, wanted: DatePartFilter | None, info: ValidationInfo) -> DatePartFilter | None:
        if wanted is not None and info.field_name:
            wanted_values(DATE_PARTS[info.field_name], wanted)
        return wanted

    @model_validator(mode="after")
    def _is_not_empty(self) -> Self:
        if all(value is None for _, value in self):
            raise ValueError("give min, max, month, weekday, hour or not")
        return self

    @property
    def has_ends(self) -> bool:
        return self.min is not None or self.max is not None

    @property
    def date_parts(self) -> dict[DatePart, list[int]]:
        """The values that pass, for each part of a date that has a filter."""
        filters = {part: getattr(self, name) for name, part in DATE_PARTS.items()}
        return {part: wanted_values(part, wanted) for part, wanted in filters.items() if wanted is not None}


def _as_range(value: Any) -> Any:
    """The union would report a mistake in an object once for each of its forms."""
    return Range.model_validate(value) if isinstance(value, Mapping) else value


class Negation(Range):
    """The rows that fail a filter. Any bounds beside `not` must hold too."""

    model_config = ConfigDict(serialize_by_alias=True)

    negated: Annotated[Value | list[Value] | Range, BeforeValidator(_as_range)] = Field(alias="not")
    """The filter that a row must fail. A missing value fails any filter that does not list "(missing)"."""


def _as_range_or_negation(value: Any) -> Any:
    if isinstance(value, Mapping) and "not" in value:
        return Negation.model_validate(value)
    return _as_range(value)


def _refuse_negated_columns(where: Any) -> Any:
    """Tell a user who wrote {"not": {"Country": "France"}} where `not` goes. A column may be named `not` too."""
    negated = where.get("not") if isinstance(where, Mapping) else None
    if isinstance(negated, Mapping) and negated.keys() - {"not", *Range.model_fields}:
        raise ValueError('not goes inside a column\'s filter, as in {"Country": {"not": "France"}}')
    return where


ColumnFilter = Annotated[Value | list[Value] | Negation | Range, BeforeValidator(_as_range_or_negation)]
Where = Annotated[dict[str, ColumnFilter], BeforeValidator(_refuse_negated_columns)]
