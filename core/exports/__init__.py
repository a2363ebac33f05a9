"""A rule set as a file. A new format is a function and an entry in EXPORTS."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from core.exports import pmml, report, sql, xlsx
from core.exports.selection import Selection
from core.exports.tables import TABLE_FORMATS
from core.rules import archive
from core.rules.ruleset import RuleSet
from core.weka import report as weka_report

Writer = Callable[[RuleSet, Selection], Iterator[bytes]]


class Export(NamedTuple):
    """A file format. `write` yields the file in blocks."""

    media_type: str
    extension: str
    write: Writer


def _table_export(name: str) -> Export:
    """Return the export of the selected rules in one of the TABLE_FORMATS."""
    table_format = TABLE_FORMATS[name]

    def write(ruleset: RuleSet, selection: Selection) -> Iterator[bytes]:
        return table_format.write(selection.frames(ruleset))

    return Export(table_format.media_type, extension=name, write=write)


def _refusing_filters(name: str, write_all: Callable[[RuleSet], Iterator[bytes]]) -> Writer:
    """Return the writer of a format that always holds the whole rule set."""

    def write(ruleset: RuleSet, selection: Selection) -> Iterator[bytes]:
        selection.check_unfiltered(name)
        return write_all(ruleset)

    return write


EXPORTS = {name: _table_export(name) for name in TABLE_FORMATS} | {
    "xlsx": Export("application/vnd.openxmlformats-officedocument.spreadsheetml.sheet", "xlsx", xlsx.write),
    "pmml": Export("application/xml", "pmml", pmml.write),
    "sql": Export("text/plain; charset=utf-8", "sql", sql.write),
    "html": Export("text/html; charset=utf-8", "html", _refusing_filters("html", report.write)),
    "weka": Export("text/plain; charset=utf-8", "txt", _refusing_filters("weka", weka_report.write)),
    "rulemine": Export("application/zip", "rulemine", _refusing_filters("rulemine", archive.write)),
}
