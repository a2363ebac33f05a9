"""Pydantic's complaints about a user's parameters, as one of our errors."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from core.errors import InvalidInput, quote

Model = TypeVar("Model", bound=BaseModel)

MAX_REASONS = 5


def validated(model: type[Model], values: Mapping[str, Any]) -> Model:
    """The model with these values, or the error that the API gives for them."""
    try:
        return model.model_validate(values)
    except ValidationError as error:
        raise invalid_parameters(error.errors()) from None


def invalid_parameters(complaints: Sequence[Mapping[str, Any]]) -> InvalidInput:
    """`complaints` are what `ValidationError.errors()` gives."""
    reasons = [_explain(complaint) for complaint in complaints[:MAX_REASONS]]
    distinct_reasons = dict.fromkeys(reasons)
    return InvalidInput("invalid_parameter", ". ".join(distinct_reasons) + ".")


def _explain(complaint: Mapping[str, Any]) -> str:
    parameter = _parameter_name(complaint["loc"])
    message = complaint["msg"].removeprefix("Value error, ")
    given = complaint.get("input")
    if complaint["type"] == "extra_forbidden":
        return f"{parameter} is not a known parameter; see /docs for those that are"
    if complaint["type"] == "missing":
        return f"{parameter} is required"
    if isinstance(given, dict | list):
        return f"{parameter}: {message}"
    return f"{parameter} is {quote(given)}: {message}"


def _parameter_name(location: Sequence[str | int]) -> str:
    steps = [str(step) for step in location]
    # A step with a bracket is pydantic's name for a member of a union, such as list[str].
    names = [step[:80] for step in steps if "[" not in step]
    return ".".join(names) or "the request"
