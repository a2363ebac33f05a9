"""Results for a terminal. They go to standard output, and all else to standard error."""

import json
import sys
from collections.abc import Iterable, Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

Json = dict[str, Any]


def printable(text: str) -> str:
    """An item must not be able to send the terminal commands."""
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)


def tell(message: str, warnings: Iterable[Json] = ()) -> None:
    lines = [message] if message else []
    for warning in warnings:
        examples = f" ({warning['count']:,}: {', '.join(warning['examples'])})" if warning["examples"] else ""
        lines.append(f"Warning: {warning['detail']}{examples}")
    for line in lines:
        print(printable(line), file=sys.stderr)


def show_json(value: Json) -> None:
    print(json.dumps(value))


def _cell(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{name}: {_cell(each)}" for name, each in value.items())
    if isinstance(value, list):
        return ", ".join(map(_cell, value))
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"
    return "" if value is None else str(value)


def show_table(rows: Sequence[Json], caption: str) -> None:
    console = Console() if sys.stdout.isatty() else Console(width=1000)  # a log should have a row a line
    if rows:
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
        for name, value in rows[0].items():
            is_number = isinstance(value, int | float)
            table.add_column(Text(printable(name)), justify="right" if is_number else "left", overflow="fold")
        for row in rows:
            table.add_row(*(Text(printable(_cell(value))) for value in row.values()))
        console.print(table)
    print(printable(caption))


def rule_row(rule: Json) -> Json:
    def side(name: str) -> str:
        return "not " * bool(rule.get(f"{name}_negated")) + ", ".join(rule.get(f"{name}_labels") or rule[name])

    row = {"if": side("antecedent"), "then": side("consequent"), "count": rule["count"]}
    row |= {name: rule["measures"][name] for name in ("support", "confidence", "lift")}
    return row | {name: rule[name] for name in ("adjusted_p_value", "weights") if name in rule}


def evaluation_line(evaluation: Json) -> str:
    names = ("accuracy", "baseline_accuracy", "balanced_accuracy", "roc_auc", "average_precision")
    return "Cross-validated: " + _cell({name: evaluation[name] for name in names if evaluation[name] is not None})
