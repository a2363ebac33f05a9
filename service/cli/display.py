"""What the commands print. Results go to standard output, and everything else to standard error."""

import json
import sys
from collections.abc import Iterable, Sequence

from rulemine._display import Json, evaluation_text, printable, text_table, warning_text


def print_message(message: str) -> None:
    print(printable(message), file=sys.stderr)


def print_warnings(warnings: Iterable[Json]) -> None:
    for warning in warnings:
        print_message(f"Warning: {warning_text(warning)}")


def print_json(value: Json) -> None:
    print(json.dumps(value))


def print_line(line: str) -> None:
    print(printable(line))


def print_table(rows: Sequence[Json], caption: str) -> None:
    print(text_table(rows, caption, styled=True))


def print_evaluation(evaluation: Json) -> None:
    print_line(f"Cross-validated: {evaluation_text(evaluation)}")
