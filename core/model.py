"""Bases for the values that cross the API, and the warnings that data sets and jobs carry."""

from collections.abc import Iterable
from itertools import islice
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, GetCoreSchemaHandler, model_validator
from pydantic_core import CoreSchema

from core.fixes import Fix

MAX_COUNT = 2**31 - 1  # Counts are int32, so that a product of two fits in int64.
MAX_EXAMPLES = 5  # in a warning
MAX_FIELDS = 1000  # far more than any model has

Count = Annotated[int, Field(ge=1, le=MAX_COUNT)]


def _stop_at_first_wrong_entry(schema: Any) -> None:
    """Set `fail_fast` on every list and dict in a pydantic schema."""
    if isinstance(schema, dict):
        if schema.get("type") in ("list", "dict"):
            schema["fail_fast"] = True
        schema = list(schema.values())
    if isinstance(schema, list):
        for part in schema:
            _stop_at_first_wrong_entry(part)


class InputModel(BaseModel):
    """Input from a user. A misspelt option is refused, not ignored.

    Pydantic would describe every fault in it, which takes seconds for a million. So their number is bounded here.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True)

    @model_validator(mode="before")
    @classmethod
    def _has_few_fields(cls, given: Any) -> Any:
        if isinstance(given, dict) and len(given) > MAX_FIELDS:
            raise ValueError(f"it has {len(given):,} parameters, and most of them are not known")
        return given

    @classmethod
    def __get_pydantic_core_schema__(cls, source: type[BaseModel], handler: GetCoreSchemaHandler) -> CoreSchema:
        schema = handler(source)
        _stop_at_first_wrong_entry(schema)
        return schema


class OutputModel(BaseModel):
    """Something that is stored or answered."""

    model_config = ConfigDict(use_attribute_docstrings=True)


class Notice(OutputModel):
    """A warning: something that was merged, dropped or guessed."""

    code: str
    """A name for the kind of warning. It is stable, so programs may depend on it."""
    detail: str
    """What happened, for a person."""
    count: int = 1
    """How many rows, values or columns it concerns."""
    examples: list[str] = []
    """Up to five of them."""
    fixes: list[Fix] = []
    """Other ways to read the file, the likeliest first."""


class Notices(list[Notice]):
    """Warnings as they are collected."""

    def add(
        self, code: str, detail: str, count: int = 1, examples: Iterable[object] = (), fixes: Iterable[Fix] = ()
    ) -> None:
        """Record a warning, unless it concerns nothing."""
        if count:
            shown = [str(example)[:200] for example in islice(examples, MAX_EXAMPLES)]
            self.append(Notice(code=code, detail=detail, count=int(count), examples=shown, fixes=list(fixes)))

    def merge(self, other: Iterable[Notice]) -> None:
        """Take in the warnings about another part of the same data. The counts of equal warnings add up."""
        positions = {(notice.code, notice.detail): position for position, notice in enumerate(self)}
        for notice in other:
            position = positions.get((notice.code, notice.detail))
            if position is None:
                self.append(notice)
                continue
            earlier = self[position]
            examples = list(dict.fromkeys(earlier.examples + notice.examples))[:MAX_EXAMPLES]
            both = {"count": earlier.count + notice.count, "examples": examples, "fixes": earlier.fixes or notice.fixes}
            self[position] = earlier.model_copy(update=both)
