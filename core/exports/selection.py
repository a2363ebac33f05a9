"""What a user asks of an export."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import polars as pl

from core.errors import cannot_export
from core.rules.query import Filter, find_page
from core.rules.ruleset import RuleSet
from core.rules.views import as_frame


class Selection(NamedTuple):
    wanted: Filter
    measures: Sequence[str]
    table: str  # that a query reads

    def frames(self, ruleset: RuleSet) -> Iterator[pl.DataFrame]:
        for start, rules in ruleset.scan():
            rows = self.wanted.rows(ruleset, rules)
            yield as_frame(ruleset, rules.take(rows), rows + start, self.measures)

    def check_whole(self, format: str) -> None:
        if self.wanted != Filter():
            raise cannot_export(format, "holds the whole of this rule set, and takes no filter", "csv")

    def check_at_most(self, ruleset: RuleSet, most: int, format: str) -> None:
        if ruleset.info.n_rules > most and (total := find_page(ruleset, self.wanted, None, 1, None).total) > most:
            raise cannot_export(format, f"takes {most:,} rules, not {total:,}, unless filters leave fewer", "parquet")
