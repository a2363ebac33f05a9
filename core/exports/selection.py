"""What a user asks of an export."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import polars as pl

from core.errors import cannot_export
from core.rules.query import Filter, find_page
from core.rules.ruleset import RuleSet
from core.rules.views import as_frame


class Selection(NamedTuple):
    """Which rules to export, and with which measures."""

    wanted: Filter
    measures: Sequence[str]
    table: str  # for the format `sql`: the table that the query scores

    def frames(self, ruleset: RuleSet) -> Iterator[pl.DataFrame]:
        """Yield a table of the wanted rules for each chunk. There is at least one, which may be empty."""
        for start, rules in ruleset.scan():
            rows = self.wanted.rows(ruleset, rules)
            yield as_frame(ruleset, rules.take(rows), positions=rows + start, measures=self.measures)

    def check_unfiltered(self, format: str) -> None:
        """Refuse a filter, for a format that needs every rule."""
        if not self.wanted.is_empty:
            raise cannot_export(format, "holds the whole of this rule set, and takes no filter", instead="csv")

    def check_at_most(self, ruleset: RuleSet, max_rules: int, format: str) -> None:
        """Refuse more rules than the format can hold."""
        if ruleset.info.n_rules <= max_rules:
            return
        n_wanted = find_page(ruleset, self.wanted, sort=None, limit=1, after=None).total
        if n_wanted > max_rules:
            why = f"takes {max_rules:,} rules, not {n_wanted:,}, unless filters leave fewer"
            raise cannot_export(format, why, instead="parquet")
