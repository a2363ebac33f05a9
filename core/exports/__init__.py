"""A rule set as a file. A new format is a function and an entry in EXPORTS."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from core.exports import pmml, sql, xlsx
from core.exports.selection import Selection
from core.exports.tables import TABLE_FORMATS, TableFormat
from core.rules import archive
from core.rules.ruleset import RuleSet
from core.weka import report as weka_report


class Export(NamedTuple):
    media_type: str
    extension: str
    write: Callable[[RuleSet, Selection], Iterator[bytes]]


def _as_table(name: str, table: TableFormat) -> Export:
    return Export(table.media_type, name, lambda ruleset, selection: table.write(selection.frames(ruleset)))


def _whole(name: str, media_type: str, extension: str, write: Callable[[RuleSet], Iterator[bytes]]) -> Export:
    def write_all(ruleset: RuleSet, selection: Selection) -> Iterator[bytes]:
        selection.check_whole(name)
        return write(ruleset)

    return Export(media_type, extension, write_all)


EXPORTS = {name: _as_table(name, table) for name, table in TABLE_FORMATS.items()} | {
    "xlsx": Export("application/vnd.openxmlformats-officedocument.spreadsheetml.sheet", "xlsx", xlsx.write),
    "pmml": Export("application/xml", "pmml", pmml.write),
    "sql": Export("text/plain; charset=utf-8", "sql", sql.write),
    "weka": _whole("weka", "text/plain; charset=utf-8", "txt", weka_report.write),
    "rulemine": _whole("rulemine", "application/zip", "rulemine", archive.write),
}
