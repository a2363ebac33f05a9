"""How the library's objects print: as a table with a caption, and any warnings beneath it."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any, NamedTuple

from rulemine._display import Json, html_table, text_table, warning_lines

SHOWN_ROWS = 10


class Summary(NamedTuple):
    rows: list[dict[str, Any]]
    caption: str
    notes: list[str]  # a paragraph each


def warning_notes(warnings: Iterable[Json]) -> list[str]:
    notes = []
    for warning in warnings:
        text, *fix_lines = warning_lines(warning)
        notes += [f"Warning: {text}", *fix_lines]
    return notes


class PrintsAsTable(ABC):
    @abstractmethod
    def _summary(self) -> Summary: ...

    def __repr__(self) -> str:
        rows, caption, notes = self._summary()
        return "\n".join([text_table(rows, caption), *(text_table([], note) for note in notes)])

    def _repr_html_(self) -> str:
        """What a notebook shows."""
        rows, caption, notes = self._summary()
        return "\n".join([html_table(rows, caption), *(html_table([], note) for note in notes)])
