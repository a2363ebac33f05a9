"""Fixes: the options with which a file that was refused or misread can be read again."""

from collections.abc import Callable, Mapping

from typing_extensions import TypedDict  # pydantic cannot read the standard one before Python 3.12

OptionValue = bool | int | str | list[str]


class Fix(TypedDict):
    """A way to read the file again."""

    label: str
    """What it does, as a sentence."""
    options: dict[str, OptionValue]
    """Query parameters to add to those that were sent. A list is a parameter that is repeated."""


def fix(label: str, **options: OptionValue) -> Fix:
    return Fix(label=label, options=options)


def as_keywords(options: Mapping[str, OptionValue]) -> str:
    """A fix's options as a Python caller types them.

    >>> as_keywords({"layout": "one_hot", "ignore_columns": ["id"]})
    "layout='one_hot', ignore_columns=['id']"
    """
    return ", ".join(f"{name}={value!r}" for name, value in options.items())


def fix_line(fix: Fix, spell_options: Callable[[Mapping[str, OptionValue]], str] = as_keywords) -> str:
    """A fix as an indented line, to stand under its warning or error."""
    return f"  {fix['label']} Add: {spell_options(fix['options'])}"
