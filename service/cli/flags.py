"""The flags that the client commands share."""

import inspect
import json
from collections.abc import Callable
from typing import Annotated, Any

import typer

Url = Annotated[str, typer.Option(envvar="RULEMINE_URL", help="The server. Its key is taken from RULEMINE_API_KEY.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object, not a table.")]
AliasName = Annotated[str | None, typer.Option("--alias", help="Point this alias at the rules, if there are any.")]
KeepData = Annotated[bool, typer.Option("--keep-data", help="Leave the uploaded data on the server.")]
Top = Annotated[int, typer.Option(min=1, max=1000, help="How many rows to show.")]
Params = Annotated[
    list[str] | None,
    typer.Option("--param", "-p", metavar="NAME=VALUE", help="Any parameter of the job, such as discretize.bins=3."),
]
LOCAL_URL = "http://127.0.0.1:8000"

# The options of an upload, which a test keeps complete. Importing their model would make every command slow to start.
READING: dict[str, tuple[Any, str]] = {
    "layout": (str, "baskets, order_lines, one_hot or table."),
    "basket_column": (str, "Order lines: the column that names the order."),
    "item_column": (str, "Order lines: the column that names the product."),
    "label_column": (str, "Order lines: the products' descriptions."),
    "quantity_column": (str, "Order lines: zero or less here is a return."),
    "weight_column": (str, "How many equal rows each stands for."),
    "delimiter": (str, "One character, or tab."),
    "encoding": (str, "If it is not UTF-8."),
    "sheet": (str, "A workbook's sheet."),
    "skip_rows": (int, "Rows above the header."),
    "decimal": (str, "The decimal mark."),
    "date_order": (str, "dmy or mdy."),
    "missing": (list[str], "A spelling that means no value."),
    "categorical": (list[str], "A column to read as categories."),
    "numeric": (list[str], "A column to read as numbers."),
    "fold_case": (bool, "Merge spellings that differ only in case."),
}


def with_reading_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Declare a flag for each option of an upload, in place of the command's `**reading`."""
    own = [each for each in inspect.signature(command).parameters.values() if each.kind != each.VAR_KEYWORD]
    for name, (kind, about) in READING.items():
        flag = typer.Option(f"--{name.replace('_', '-')}", help=about, rich_help_panel="Reading the file")
        own.append(
            inspect.Parameter(
                name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[kind | None, flag]
            )
        )
    command.__signature__ = inspect.Signature(own)  # type: ignore[attr-defined]
    return command


def given(values: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


def job_params(assignments: list[str] | None, **flags: Any) -> dict[str, Any]:
    """A value is JSON if it can be, and else text.

    >>> job_params(["where.Country=NO", "discretize.bins=3"], target="y", folds=None)
    {'target': 'y', 'where': {'Country': 'NO'}, 'discretize': {'bins': 3}}
    """
    params = given(flags)
    for assignment in assignments or ():
        name, equals, text = assignment.partition("=")
        outer, _, inner = name.partition(".")
        if not equals or (inner and not isinstance(params.setdefault(outer, {}), dict)):
            raise typer.BadParameter(
                f"{assignment!r} is not NAME=VALUE, or its NAME is given twice", param_hint="--param"
            )
        try:
            value = json.loads(text, parse_constant=str)
        except ValueError:
            value = text
        (params[outer] if inner else params)[inner or outer] = value
    return params
