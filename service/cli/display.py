"""What the commands print. Results go to standard output, and everything else to standard error."""

import json
import shlex
import sys
from collections.abc import Iterable, Mapping, Sequence

from core.fixes import Fix, OptionValue, fix_line
from rulemine._display import Json, evaluation_lines, printable, text_table, warning_text


def count_of_records(count: int, layout: str) -> str:
    """Say how many records a data set has. A file of order lines has more rows than baskets.

    >>> count_of_records(1212, "order_lines"), count_of_records(1, "table")
    ('1,212 baskets', '1 row')
    """
    noun = "row" if layout == "table" else "basket"
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def print_message(message: str) -> None:
    print(printable(message), file=sys.stderr)


def print_warnings(warnings: Iterable[Json]) -> None:
    for warning in warnings:
        print_message(f"Warning: {warning_text(warning)}")
        print_fixes(warning.get("fixes", ()))


def print_fixes(fixes: Iterable[Fix]) -> None:
    for fix in fixes:
        print_message(fix_line(fix, as_flags))


def as_flags(options: Mapping[str, OptionValue]) -> str:
    """A fix's options as flags that can be pasted into a shell, whatever the names in the user's file hold.

    >>> print(as_flags({"basket_column": ["member", "day $"], "fold_case": True, "missing": ["-"]}))
    --basket-column member --basket-column 'day $' --fold-case --missing -
    """
    words = []
    for name, value in options.items():
        flag = "--" + name.replace("_", "-")
        if value is True:
            words.append(flag)
            continue
        for entry in value if isinstance(value, list) else [value]:
            words += [flag, str(entry)]
    return shlex.join(words)


def print_json(value: Json) -> None:
    print(json.dumps(value))


def print_line(line: str) -> None:
    print(printable(line))


def print_table(rows: Sequence[Json], caption: str) -> None:
    print(text_table(rows, caption, styled=True))


def print_evaluation(evaluation: Json) -> None:
    for line in evaluation_lines(evaluation):
        print_line(line)
