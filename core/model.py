"""Bases for the values that cross the API, and the warnings that data sets and jobs carry."""

from collections.abc import Iterable
from itertools import islice
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

from core.fixes import Fix

MAX_COUNT = 2**31 - 1  # Counts are int32, so that a product of two fits in int64.

Count = Annotated[int, Field(ge=1, le=MAX_COUNT)]


class InputModel(BaseModel):
    """Input from a user. A misspelt option is refused, not ignored."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True)


class OutputModel(BaseModel):
    """Something that is stored or answered."""

    model_config = ConfigDict(use_attribute_docstrings=True)


class Notice(OutputModel):
    """A warning: something that was merged, dropped or guessed."""

    code: str
    detail: str
    count: int = 1
    examples: list[str] = []
    fixes: list[Fix] = []
    """Other ways to read the file, the likeliest first."""


class Notices(list[Notice]):
    """Warnings as they are collected."""

    def add(
        self, code: str, detail: str, count: int = 1, examples: Iterable[object] = (), fixes: Iterable[Fix] = ()
    ) -> None:
        """Record a warning, unless it concerns nothing."""
        if count:
            shown = [str(example)[:200] for example in islice(examples, 5)]
            self.append(Notice(code=code, detail=detail, count=int(count), examples=shown, fixes=list(fixes)))
