"""What programs may depend on: routes, commands and Python names. `python -m tests.promises.surface` records it."""

import inspect
import json
import operator
from pathlib import Path
from tempfile import TemporaryDirectory

import typer

import core
import rulemine
from core.settings import Settings
from service import cli
from service.app import create_app
from service.context import Service

HERE = Path(__file__).parent
# How a new bound must compare with the old one, if it is to take whatever that took.
LOOSER = dict.fromkeys(("minimum", "exclusiveMinimum", "minLength", "minItems"), operator.le)
LOOSER |= dict.fromkeys(("maximum", "exclusiveMaximum", "maxLength", "maxItems", "maxProperties"), operator.ge)
LOOSER |= {"pattern": operator.eq}
FIXED = ("operationId", "$ref", "const", "default", "format")
MADE_BY_USERS = ("Client", "RuleClassifier")
METHODS = {"Baskets": ["from_lists"], "Itemsets": ["to_polars"], "LoadedRuleSet": ["predict", "recommend"]}


def openapi():
    with TemporaryDirectory() as folder:
        return create_app(Service(Settings(data_dir=folder))).openapi()


def places(document):
    """Each operation, and each value in a request or an answer, by its path, with what the schema says of it."""
    found = {}

    def walk(path, schema, required=False):
        if "$ref" in schema:
            schema = document["components"]["schemas"][schema["$ref"].rpartition("/")[2]] | schema
        found[path] = {key: schema[key] for key in (*FIXED, *LOOSER, "enum") if key in schema} | {"required": required}
        choices = schema.get("anyOf") or schema.get("oneOf")
        if not choices and path[-1][0] != "<":  # so that making a request's value optional moves no path
            found[path] = {"required": required} | {key: schema[key] for key in ("default",) if key in schema}
            choices = [{key: value for key, value in schema.items() if key != "default"}]
        for choice in choices or ():
            walk((*path, f"<{choice.get('$ref', choice.get('type', 'any')).rpartition('/')[2]}>"), choice)
        for name, inner in {} if choices else schema.get("properties", {}).items():
            walk((*path, name), inner, name in schema.get("required", ()))
        for key in () if choices else ("items", "additionalProperties"):
            if isinstance(schema.get(key), dict):
                walk((*path, f"({key})"), schema[key])

    for address, operations in document["paths"].items():
        for method, operation in operations.items():
            route = f"{method.upper()} {address}"
            found[route, "request"] = {"operationId": operation["operationId"], "required": False}
            for each in operation.get("parameters", ()):
                walk((route, "request", f"{each['in']} {each['name']}"), each["schema"], each.get("required", False))
            bodies = {"request": operation.get("requestBody", {})} | operation["responses"]
            for status, body in bodies.items():
                found.setdefault((route, status), {"required": False})
                for media_type, content in body.get("content", {}).items():
                    walk((route, status, media_type), content.get("schema", {}))
    return found


def api_breaks(before, after):
    old, new, faults = places(before), places(after), []
    for path, was in old.items():
        if (now := new.get(path)) is None:
            faults += [(path, "is gone")] * (path[:-1] in new or len(path) == 2)
            continue
        faults += [(path, f"has another {key}") for key in FIXED if key in was and was[key] != now.get(key)]
        if "enum" in now and not set(was.get("enum", [...])) <= set(now["enum"]):
            faults.append((path, "has lost a value"))
        if path[1] == "request":
            tighter = [key for key in LOOSER if key in now and not (key in was and LOOSER[key](now[key], was[key]))]
            faults += [(path, f"has a tighter {key}") for key in tighter]
            faults += [(path, "is now required")] * (now["required"] > was["required"])
        else:
            faults += [(path, "may now be absent")] * (now["required"] < was["required"])
    for path, now in new.items():
        if path not in old and path[:-1] in old:
            if path[1] == "request" and now["required"]:
                faults.append((path, "is new and required"))
            elif path[1] != "request" and path[-1][0] == "<" and "$ref" not in now:
                faults.append((path, "is a new type in an answer"))
    return [f"{' '.join(path)} {fault}" for path, fault in faults]


def names():
    """Commands with their arguments and flags, settings, and Python names with their parameters."""
    found = [f"RULEMINE_{name.upper()}" for name in Settings.model_fields]

    def add_command(line, command):
        arguments = [each.name for each in command.params if each.param_type_name == "argument"]
        options = [each for each in command.params if each.param_type_name == "option"]
        needed = [option.opts[0] for option in options if option.required]
        found.append(" ".join([line, *map(str.upper, arguments), *needed]))
        found.extend(f"{line} [{flag}]" for option in options if not option.required for flag in option.opts)
        for name, inner in getattr(command, "commands", {}).items():
            add_command(f"{line} {name}", inner)

    add_command("rulemine", typer.main.get_command(cli.app))
    for name in core.__all__:
        found.append(f"core.{name}")
        for method in METHODS.get(name, ()):
            found += parameter_names(f"core.{name}.{method}", getattr(getattr(core, name), method))
        if inspect.isfunction(getattr(core, name)):
            found += parameter_names(f"core.{name}", getattr(core, name))
    for name in rulemine.__all__:
        found.append(f"rulemine.{name}")
        if name not in core.__all__:
            found += library_names(f"rulemine.{name}", getattr(rulemine, name))
    return sorted(set(found))


def parameter_names(title, function):
    parameters = list(inspect.signature(function).parameters.values())
    marks = {inspect.Parameter.KEYWORD_ONLY: "*", inspect.Parameter.VAR_KEYWORD: "**"}
    needed = [marks.get(p.kind, "") + p.name for p in parameters if p.default is p.empty]
    optional = [f"{title}[{p.name}={p.default!r}]" for p in parameters if p.default is not p.empty]
    return [f"{title}({', '.join(needed)})", *optional]


def library_names(title, value):
    """A function's parameters, or the public members that we gave a class."""
    if inspect.isfunction(value):
        return parameter_names(title, value)
    found = parameter_names(title, value) if value.__name__ in MADE_BY_USERS else []
    for base in value.__mro__:
        if base.__module__.partition(".")[0] not in ("rulemine", "core"):
            continue
        for name in {*vars(base), *inspect.get_annotations(base)}:
            member = vars(base).get(name)
            if name.startswith("_") or name.endswith("_request"):  # scikit-learn adds set_..._request
                continue
            found += parameter_names(f"{title}.{name}", member) if inspect.isfunction(member) else [f"{title}.{name}"]
    return found


def recorded():
    return json.loads((HERE / "openapi.json").read_text()), (HERE / "names.txt").read_text().splitlines()


if __name__ == "__main__":
    (old_api, old_names), new_api, new_names = recorded(), openapi(), names()
    if broken := api_breaks(old_api, new_api) + [f"{name} is gone" for name in old_names if name not in new_names]:
        raise SystemExit("\n".join(["Nothing was recorded, since this would break users' programs:", *broken]))
    (HERE / "openapi.json").write_text(json.dumps(new_api, indent=1) + "\n")
    (HERE / "names.txt").write_text("\n".join(new_names) + "\n")
