"""A rule set's first rules as plain rows with item names, for SQL and BI tools."""

from typing import Any

import numpy as np
import orjson
import polars as pl

from core.data.ragged import Ragged
from core.kernels import Array
from core.rules.columns import ValueType, declaration_of
from core.rules.measures import MEASURES
from core.rules.ruleset import Rules, RuleSet, chunk_start
from core.store.database import Connection
from core.store.tables import rules as table

_ROWS_PER_WRITE = 10_000  # Postgres starts on these while the next are turned into text.


def rows_of(ruleset: RuleSet, rules: Rules, number: int, max_rules: int, is_postgres: bool) -> pl.DataFrame:
    """Return the rows for those rules of chunk `number` that are among the rule set's first `max_rules`."""
    start = chunk_start(number)
    rules = rules.take(np.arange(min(len(rules), max_rules - start)))
    quote = _quote_for_postgres if is_postgres else _quote_for_json
    quoted_names = pl.Series([quote(name) for name in ruleset.vocabulary.names], dtype=pl.String)

    columns: dict[str, Any] = {"rank": np.arange(len(rules)) + start + 1}
    for name, side in rules.sides.items():
        columns[name] = _array_texts(side, quoted_names, is_postgres)
    for column in table.columns:
        if column.name not in columns and column.name != "ruleset_id":
            columns[column.name] = _column_values(ruleset, rules, column.name)
    return pl.DataFrame(columns).fill_nan(None)


def _quote_for_postgres(name: str) -> str:
    escaped = name.replace("\\", "\\\\").replace('"', '\\"')
    return f'"{escaped}"'


def _quote_for_json(name: str) -> str:
    return orjson.dumps(name).decode()


def _array_texts(side: Ragged, quoted_names: pl.Series, is_postgres: bool) -> pl.Series:
    """Return each list of items as the text of a Postgres array, or of a JSON one for SQLite."""
    elements = side.to_series(quoted_names).list.join(",")
    if is_postgres:
        return "{" + elements + "}"
    return "[" + elements + "]"


def _column_values(ruleset: RuleSet, rules: Rules, name: str) -> Array:
    """Return the values of a measure or a declared column. A flag that the rules lack is 0, and a number is NaN."""
    if declaration_of(name).type is ValueType.BOOLEAN:
        flags = rules.columns.get(name, np.zeros(len(rules)))
        return flags.astype(np.int8)
    if name in MEASURES or name in rules.columns or name in rules.derived_columns:
        return ruleset.values(rules, name)
    return np.full(len(rules), np.nan)


def insert(connection: Connection, ruleset_id: str, rows: pl.DataFrame) -> None:
    """Insert what `rows_of` returned, by the quickest way that the database has."""
    rows = rows.with_columns(ruleset_id=pl.lit(ruleset_id)).select(table.columns.keys())
    column_names = ", ".join(rows.columns)
    if connection.dialect.name == "postgresql":
        cursor = connection.connection.cursor()
        with cursor.copy(f"COPY rules ({column_names}) FROM STDIN (FORMAT csv)") as copy:
            for batch in rows.iter_slices(_ROWS_PER_WRITE):
                copy.write(batch.write_csv(include_header=False))
    elif rows.height:
        placeholders = ", ".join("?" for _ in rows.columns)
        connection.exec_driver_sql(f"INSERT INTO rules ({column_names}) VALUES ({placeholders})", rows.rows())
