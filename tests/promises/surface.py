"""What programs may depend on: routes, commands and Python names. `python -m tests.promises.surface` records it."""

import inspect
import json
import operator
from pathlib import Path
from tempfile import TemporaryDirectory

import typer

import core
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
METHODS = {"Baskets": ["from_lists"], "LoadedRuleSet": ["predict", "recommend"]}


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
        functions = {f"{name}.{method}": getattr(getattr(core, name), method) for method in METHODS.get(name, ())}
        if inspect.isfunction(getattr(core, name)):
            functions[name] = getattr(core, name)
        for title, function in functions.items():
            parameters = list(inspect.signature(function).parameters.values())
            needed = [("*" if p.kind == p.KEYWORD_ONLY else "") + p.name for p in parameters if p.default is p.empty]
            found.append(f"core.{title}({', '.join(needed)})")
            found += [f"core.{title}[{p.name}={p.default!r}]" for p in parameters if p.default is not p.empty]
    return sorted(found)


def recorded():
    return json.loads((HERE / "openapi.json").read_text()), (HERE / "names.txt").read_text().splitlines()


if __name__ == "__main__":
    (old_api, old_names), new_api, new_names = recorded(), openapi(), names()
    if broken := api_breaks(old_api, new_api) + [f"{name} is gone" for name in old_names if name not in new_names]:
        raise SystemExit("\n".join(["Nothing was recorded, since this would break users' programs:", *broken]))
    (HERE / "openapi.json").write_text(json.dumps(new_api, indent=1) + "\n")
    (HERE / "names.txt").write_text("\n".join(new_names) + "\n")
