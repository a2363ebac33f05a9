"""A rule set as a file. A new format is a function and an entry in EXPORTS."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import polars as pl

from core.errors import cannot_export
from core.exports.tables import TABLE_FORMATS, TableFormat
from core.rules.query import Filter
from core.rules.ruleset import RuleSet
from core.rules.views import as_frame
from core.weka import report as weka_report


class Selection(NamedTuple):
    """Which rules, and which of their measures."""

    wanted: Filter
    measures: Sequence[str]


class Export(NamedTuple):
    media_type: str
    extension: str
    write: Callable[[RuleSet, Selection], Iterator[bytes]]


def rule_frames(ruleset: RuleSet, selection: Selection) -> Iterator[pl.DataFrame]:
    for start, rules in ruleset.scan():
        rows = selection.wanted.rows(ruleset, rules)
        yield as_frame(ruleset, rules.take(rows), rows + start, selection.measures)


def _as_table(name: str, table: TableFormat) -> Export:
    return Export(table.media_type, name, lambda ruleset, selection: table.write(rule_frames(ruleset, selection)))


def _whole(name: str, media_type: str, extension: str, write: Callable[[RuleSet], Iterator[bytes]]) -> Export:
    def write_all(ruleset: RuleSet, selection: Selection) -> Iterator[bytes]:
        if selection.wanted != Filter():
            raise cannot_export(name, "holds the whole rule set, and takes no filter", "csv")
        return write(ruleset)

    return Export(media_type, extension, write_all)


EXPORTS = {name: _as_table(name, table) for name, table in TABLE_FORMATS.items()} | {
    "weka": _whole("weka", "text/plain; charset=utf-8", "txt", weka_report.write),
}
