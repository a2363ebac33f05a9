"""The flags that the client commands share."""

import inspect
import json
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

InputFile = Annotated[Path, typer.Argument(exists=True, dir_okay=False)]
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

# The type and the help text of each option of an upload. A test keeps this table complete, because importing the
# options' own model would make every command slow to start.
READ_OPTIONS: dict[str, tuple[Any, str]] = {
    "layout": (str, "baskets, order_lines, one_hot or table."),
    "basket_column": (str, "Order lines: the column that names the order. Repeat it if several do."),
    "item_column": (str, "Order lines: the column that names the product."),
    "item_separator": (str, "What stands between the items, if a cell holds a list."),
    "label_column": (str, "Order lines: the products' descriptions."),
    "quantity_column": (str, "Order lines: zero or less here is a return."),
    "weight_column": (str, "How many equal rows each stands for."),
    "ignore_columns": (str, "A column to leave out."),
    "fill_down": (bool, "Order lines: what stands on an order's first line holds for the rest."),
    "delimiter": (str, "One character, or tab."),
    "quoting": (str, "standard, or none if quotation marks are ordinary characters."),
    "encoding": (str, "If it is not UTF-8."),
    "sheet": (str, "A workbook's sheet."),
    "skip_rows": (int, "Rows above the header."),
    "header_rows": (int, "How many rows the header has, or 0 if there is none."),
    "decimal": (str, "The decimal mark."),
    "date_order": (str, "dmy or mdy."),
    "missing": (str, "A spelling that means no value."),
    "categorical": (str, "A column to read as categories."),
    "numeric": (str, "A column to read as numbers."),
    "fold_case": (bool, "Merge spellings that differ only in case."),
}


def with_read_option_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command a flag for each option of an upload. It receives their values in its `**read_options`.

    Typer finds a command's flags in its signature, so this replaces the signature.
    """
    declared = inspect.signature(command).parameters.values()
    parameters = [parameter for parameter in declared if parameter.kind != inspect.Parameter.VAR_KEYWORD]
    for name, (value_type, help_text) in READ_OPTIONS.items():
        flag = "--" + name.replace("_", "-")
        option = typer.Option(flag, help=help_text, rich_help_panel="Reading the file")
        # Every value is collected and sent, so that the server can refuse two where one belongs.
        flag_type = value_type if value_type is bool else list[value_type]  # type: ignore[valid-type]
        annotation = Annotated[flag_type | None, option]  # type: ignore[valid-type]
        parameters.append(inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation))
    command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    return command


def format_of(output: Path) -> str:
    """The format that the ending of `--output` asks for."""
    return output.suffix.removeprefix(".").lower()


def job_params(assignments: list[str] | None, **flags: Any) -> dict[str, Any]:
    """A job's parameters, from the flags that were given and from each `--param NAME=VALUE`.

    >>> job_params(["where.Country=NO", "discretize.bins=3"], target="y", folds=None)
    {'target': 'y', 'where': {'Country': 'NO'}, 'discretize': {'bins': 3}}
    """
    params = {name: value for name, value in flags.items() if value is not None}
    for assignment in assignments or ():
        _assign(params, assignment)
    return params


def _assign(params: dict[str, Any], assignment: str) -> None:
    """Add NAME=VALUE to the parameters. The name `outer.inner` sets the key `inner` of the parameter `outer`."""
    name, equals_sign, text = assignment.partition("=")
    if not equals_sign:
        raise _bad_assignment(assignment)
    value = _parse_value(text)

    outer_name, _, inner_name = name.partition(".")
    if not inner_name:
        params[outer_name] = value
        return
    outer = params.setdefault(outer_name, {})
    if not isinstance(outer, dict):
        raise _bad_assignment(assignment)
    outer[inner_name] = value


def _parse_value(text: str) -> Any:
    """The value as JSON if it is JSON, and otherwise as text. NaN and Infinity stay text."""
    try:
        return json.loads(text, parse_constant=str)
    except ValueError:
        return text


def _bad_assignment(assignment: str) -> typer.BadParameter:
    return typer.BadParameter(f"{assignment!r} is not NAME=VALUE, or its NAME is given twice", param_hint="--param")
