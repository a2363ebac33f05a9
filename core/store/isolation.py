"""The one place that keeps workspaces apart.

A connection that belongs to a workspace sees only that workspace's rows, in every table that has a column `workspace`.
Each statement is restricted just before it runs, so a query cannot forget to. Only a statement's own tables are
restricted, and not those of its subqueries, so never let a subquery supply a value that a user sees.
"""

from typing import Any

import sqlalchemy as sa

OPTION = "workspace"  # the execution option of a connection that belongs to one


def restrict(
    connection: sa.Connection, statement: Any, many_values: Any, values: Any, options: dict[str, Any]
) -> tuple[Any, Any, Any]:
    """SQLAlchemy calls this before it executes any statement."""
    workspace = options.get(OPTION)
    if workspace is not None:
        statement = _within(workspace, statement)
    return statement, many_values, values


def _within(workspace: str, statement: Any) -> Any:
    if isinstance(statement, sa.Insert):
        return statement.values(workspace=workspace) if "workspace" in statement.table.c else statement
    if isinstance(statement, sa.Update | sa.Delete):
        tables = [statement.table]
    elif isinstance(statement, sa.Select):
        tables = [table for source in statement.get_final_froms() for table in _required_tables(source)]
    else:
        raise TypeError(f"A {type(statement).__name__} cannot be restricted to a workspace.")
    return statement.where(*(table.c.workspace == workspace for table in tables if "workspace" in table.c))


def _required_tables(source: Any) -> list[Any]:
    """Return the tables of a FROM clause, but for the optional side of an outer join, which follows the other."""
    if not isinstance(source, sa.Join):
        return [source]
    return _required_tables(source.left) + ([] if source.isouter else _required_tables(source.right))
