"""Write the reference's tables from the code. `make docs` runs this, and a test fails while a page is stale.

A page marks the place of a table with the lines `<!-- generated: NAME -->` and `<!-- end -->`, where NAME is a key of
SECTIONS. Everything else on the page is written by hand.
"""

import inspect
import json
import re
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import typer
from pydantic import BaseModel

from core.classifiers import METHODS
from core.data.bins import Discretize
from core.data.options import ReadLimits, ReadOptions
from core.exports import EXPORTS
from core.jobs import KINDS
from core.jobs.kind import Kind, Result
from core.jobs.limits import Limits
from core.jobs.params import RuleParams
from core.jobs.requests import JobRequestBase
from core.rules.columns import COLUMNS
from core.rules.measures import MEASURES, Counts, measure
from core.settings import Settings
from service import cli
from service.cli.flags import READ_OPTIONS
from service.serving_models import Prediction, PredictRequest, Recommendation, RecommendRequest

Json = dict[str, Any]

REFERENCE = Path(__file__).parent / "reference"
MARKED_SECTION = re.compile(r"<!-- generated: (\S+) -->\n.*?<!-- end -->", re.DOTALL)
TYPE_NAMES = {"string": "text", "integer": "whole number", "boolean": "boolean"}
BOUND_SIGNS = {"minimum": "≥", "exclusiveMinimum": ">", "maximum": "≤", "exclusiveMaximum": "<"}
LARGEST_SHOWN_BOUND = 10**9  # a larger one only keeps a count within 32 bits
EXAMPLE_RULE = Counts(both=np.array([30]), antecedent=np.array([40]), consequent=np.array([50]), total=100)


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    def line(cells: Sequence[str]) -> str:
        return "| " + " | ".join(" ".join(cell.split()).replace("|", r"\|") for cell in cells) + " |"

    return "\n".join([line(header), "|---" * len(header) + "|", *map(line, rows)])


def code_list(names: Iterable[object]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def describe_type(field: Json, definitions: Json) -> str:
    """Say in words which values a JSON schema allows."""
    if "$ref" in field:
        return describe_type(definitions[field["$ref"].rpartition("/")[2]], definitions)
    if choices := field.get("anyOf") or field.get("oneOf"):
        described = [describe_type(choice, definitions) for choice in choices if choice.get("type") != "null"]
        return ", or ".join(dict.fromkeys(described))
    if "enum" in field or "const" in field:
        return code_list(field.get("enum") or [field["const"]])
    if field.get("type") == "array":
        return "list"
    type_name = field.get("type", "any")
    bounds = [
        f"{sign} {field[key]:,.10g}"
        for key, sign in BOUND_SIGNS.items()
        if key in field and field[key] <= LARGEST_SHOWN_BOUND
    ]
    return f"{TYPE_NAMES.get(type_name, type_name)} {' and '.join(bounds)}".strip()


def describe_default(value: Any) -> str:
    if value in (None, "", [], {}) or isinstance(value, dict):
        return ""
    if isinstance(value, int | float) and not isinstance(value, bool):
        return f"{value:.15g}" if value < 10_000 else f"{value:,.15g}"
    return f"`{value if isinstance(value, str) else json.dumps(value)}`"


def parameter_table(model: type[BaseModel], without: Container[str] = (), rename: Callable[[str], str] = str) -> str:
    """A row for each field of something that a user sends. The required fields come first."""
    schema = model.model_json_schema()
    required = schema.get("required", ())
    names = [name for name in schema["properties"] if name not in without]
    rows = []
    for name in sorted(names, key=lambda name: name not in required):
        field = schema["properties"][name]
        default = "Required" if name in required else describe_default(field.get("default"))
        values = describe_type(field, schema.get("$defs", {}))
        rows.append([f"`{rename(name)}`", values, default, model.model_fields[name].description or ""])
    return table(["Name", "Values", "Default", "Meaning"], rows)


def field_table(model: type[BaseModel], without: Container[str] = ()) -> str:
    """A row for each field of an answer."""
    fields = {name: field for name, field in model.model_fields.items() if name not in without}
    return table(["Field", "Meaning"], [[f"`{name}`", field.description or ""] for name, field in fields.items()])


def variable_name(setting: str) -> str:
    return f"RULEMINE_{setting.upper()}"


def kind_summary(kind: Kind[Any]) -> str:
    """The first line of the kind's module, which reads "The job kind `name`: what it does."."""
    docstring = inspect.getdoc(inspect.getmodule(kind.run)) or ""
    summary = docstring.splitlines()[0].partition(": ")[2]
    return summary[0].upper() + summary[1:]


def kind_section(kind: Kind[Any]) -> str:
    shared = [
        name
        for name, field in RuleParams.model_fields.items()
        if name in kind.params.model_fields and kind.params.model_fields[name].description == field.description
    ]
    parts = [f"### `{kind.name}`", kind_summary(kind), parameter_table(kind.params, without=shared)]
    if shared:
        parts.append(f"It also takes these [shared parameters](#shared-parameters): {code_list(shared)}.")
    if kind.result.model_fields.keys() - Result.model_fields.keys():
        parts.append("Its `result` has these fields besides the common ones:")
        parts.append(field_table(kind.result, without=Result.model_fields))
    return "\n\n".join(parts)


def method_sections() -> str:
    return "\n\n".join(
        f"### Options of `{name}`\n\n{parameter_table(method.options)}" for name, method in METHODS.items()
    )


def measure_table() -> str:
    rows = [
        [f"`{name}`", inspect.getdoc(function) or "", f"{measure(name, EXAMPLE_RULE)[0]:.3g}"]
        for name, function in MEASURES.items()
    ]
    return table(["Measure", "Definition", "In the example"], rows)


def command_sections(name: str, command: Any) -> Iterator[str]:
    """A section for the command, or for each of its subcommands."""
    if hasattr(command, "commands"):
        for inner_name, inner in command.commands.items():
            yield from command_sections(f"{name} {inner_name}", inner)
        return
    arguments = [each.name.upper() for each in command.params if each.param_type_name == "argument"]
    options = [each for each in command.params if each.param_type_name == "option"]
    rows = []
    for option in options:
        if option.name in READ_OPTIONS:
            continue
        default = option.show_default if isinstance(option.show_default, str) else option.default or None
        rows.append([code_list(option.opts), "Required" if option.required else describe_default(default), option.help])
    yield f"### `{' '.join([name, *arguments])}`"
    yield command.help
    if rows:
        yield table(["Flag", "Default", "Meaning"], rows)
    if len(rows) < len(options):
        yield "It also has a flag for each [option of an upload](datasets.md#options), such as `--basket-column`."


SECTIONS: dict[str, Callable[[], str]] = {
    "kind-list": lambda: table(
        ["Kind", "What it gives"], [[f"[`{name}`](#{name})", kind_summary(kind)] for name, kind in KINDS.items()]
    ),
    "kinds": lambda: "\n\n".join(map(kind_section, KINDS.values())),
    "shared-parameters": lambda: parameter_table(RuleParams),
    "discretize": lambda: parameter_table(Discretize),
    "methods": method_sections,
    "common-result": lambda: field_table(Result),
    "job-request": lambda: field_table(JobRequestBase),
    "limits": lambda: field_table(Limits),
    "upload-options": lambda: parameter_table(ReadOptions),
    "settings": lambda: parameter_table(Settings, without=ReadLimits.model_fields, rename=variable_name),
    "file-settings": lambda: parameter_table(ReadLimits, rename=variable_name),
    "commands": lambda: "\n\n".join(command_sections("rulemine", typer.main.get_command(cli.app))),
    "measures": measure_table,
    "rule-columns": lambda: table(
        ["Column", "Meaning"], [[f"`{name}`", each.description] for name, each in COLUMNS.items() if each.description]
    ),
    "exports": lambda: table(
        ["`format`", "File name ends in", "Media type"],
        [[f"`{name}`", f"`.{export.extension}`", f"`{export.media_type}`"] for name, export in EXPORTS.items()],
    ),
    "predict-request": lambda: parameter_table(PredictRequest),
    "prediction": lambda: field_table(Prediction),
    "recommend-request": lambda: parameter_table(RecommendRequest),
    "recommendation": lambda: field_table(Recommendation),
}


def refreshed(page_text: str) -> str:
    """Return the page with its generated sections written anew."""
    return MARKED_SECTION.sub(
        lambda match: f"<!-- generated: {match[1]} -->\n\n{SECTIONS[match[1]]()}\n\n<!-- end -->", page_text
    )


def main() -> None:
    for page in REFERENCE.glob("*.md"):
        page.write_text(refreshed(page.read_text()))


if __name__ == "__main__":
    main()
