"""A rule set's first rules as plain rows with item names, for SQL and BI tools."""

from typing import Any

import numpy as np
import orjson
import polars as pl

from core.rules.ruleset import CHUNK_RULES, COUNTS, NEGATIONS, Rules, RuleSet
from core.store.database import Connection
from core.store.tables import rules as table


def rows_of(ruleset: RuleSet, rules: Rules, number: int, most: int, is_postgres: bool) -> pl.DataFrame:
    """The rows for one chunk, with each side as the text of a Postgres array or a JSON one."""
    start = number * CHUNK_RULES
    rules = rules.take(np.arange(min(len(rules), most - start)))
    names = ruleset.vocabulary.names
    quoted = [
        name.replace("\\", "\\\\").replace('"', '\\"').join('""') if is_postgres else orjson.dumps(name).decode()
        for name in names
    ]
    opening, closing = "{}" if is_postgres else "[]"
    sides = {"antecedent": rules.antecedents, "consequent": rules.consequents}
    columns: dict[str, Any] = {"rank": np.arange(len(rules)) + start + 1}
    for side, lists in sides.items():
        columns[side] = opening + lists.to_series(pl.Series(quoted, dtype=pl.String)).list.join(",") + closing
    columns |= {name: ruleset.values(rules, name) for name in (*COUNTS, "support", "confidence", "lift")}
    columns |= {name: rules.columns.get(name, np.zeros(len(rules))).astype(np.int8) for name in NEGATIONS}
    return pl.DataFrame(columns).fill_nan(None)


def insert(connection: Connection, ruleset_id: str, rows: pl.DataFrame) -> None:
    rows = rows.with_columns(ruleset_id=pl.lit(ruleset_id)).select(table.c.keys())
    names = ", ".join(rows.columns)
    if connection.dialect.name != "postgresql":
        if rows.height:
            connection.exec_driver_sql(
                f"INSERT INTO rules ({names}) VALUES ({', '.join('?' * rows.width)})", rows.rows()
            )
        return
    with connection.connection.cursor().copy(f"COPY rules ({names}) FROM STDIN (FORMAT csv)") as copy:
        for some in rows.iter_slices(10_000):  # so that Postgres need not wait for all of them
            copy.write(some.write_csv(include_header=False))
