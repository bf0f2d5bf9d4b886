"""List the public surface of a checkout, a line for each thing that a program may rely on.

Usage: python -m tools.record_surface COMMIT    writes tests/released/COMMIT.txt

It looks only through doors that are public themselves, so it works on any release. For an older
one, run it with that checkout first on PYTHONPATH.
"""

import argparse
import contextlib
import dataclasses
import importlib
import inspect
import io
import json
import pkgutil
import re
import sys
import time
import typing
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from unittest import mock

from tensorboard.plugins.base_plugin import TBContext
from werkzeug.datastructures import ImmutableMultiDict
from werkzeug.test import Client

import tb_modelview
from tb_modelview.cli.main import main, parser
from tb_modelview.plugin.loader import ModelViewLoader

CHECKOUT = Path(tb_modelview.__file__).parents[1]
RECORDS = Path(__file__).parents[1] / "tests" / "released"
MODEL = "digits/3"
# Methods that pass keywords on, and the dataclass that receives them.
KEYWORDS = {"nodes": "Query", "tensors": "Query", "convert": "ConvertOptions"}
# Commands whose JSON is more than one result of the API.
WRAPPED = ("collections", "check --target tflite --target onnx", "ops --node NoOp", "request")


def flags_of(name: str, command: argparse.ArgumentParser) -> Iterator[str]:
    for position, action in enumerate(a for a in command._actions if not a.option_strings):
        yield f"{name} argument {position} {action.dest}"
    for action in command._actions:
        for flag in action.option_strings:
            yield f"{name} {flag} takes {action.nargs!r} default {action.default!r}"
            yield from (f"{name} {flag} {choice}" for choice in action.choices or ())


def commands() -> Iterator[str]:
    (chooser,) = (action for action in parser()._actions if action.choices)
    for name, command in chooser.choices.items():
        yield from flags_of(f"command {name}", command)
    host = argparse.ArgumentParser(add_help=False)
    ModelViewLoader().define_flags(host)
    yield from flags_of("tensorboard", host)


def dataclasses_by_name() -> dict[str, type]:
    found = {}
    for module in pkgutil.walk_packages(tb_modelview.__path__, "tb_modelview."):
        if ".runtime." not in module.name:  # those import TensorFlow, and hold no result
            members = vars(importlib.import_module(module.name)).values()
            found.update({m.__name__: m for m in members if is_result_type(m)})
    return found


def is_result_type(kind: Any) -> bool:
    is_dataclass = isinstance(kind, type) and dataclasses.is_dataclass(kind)
    return is_dataclass and kind.__module__.startswith("tb_modelview")


def keys_of(kind: Any, path: str, above: tuple[type, ...] = ()) -> Iterator[str]:
    if is_result_type(kind) and kind not in above:
        hints = typing.get_type_hints(kind)
        for field in dataclasses.fields(kind):
            yield f"{'key' if field.repr else 'attribute'} {path}.{field.name}"
            yield from keys_of(hints[field.name], f"{path}.{field.name}", (*above, kind))
    for inner in typing.get_args(kind):
        yield from keys_of(inner, path, above)


def api() -> Iterator[str]:
    results = dataclasses_by_name()
    members = {name: getattr(tb_modelview, name) for name in tb_modelview.__all__}
    members.update({f"Model.{n}": m for n, m in vars(tb_modelview.Model).items() if n[0] != "_"})
    for name, member in members.items():
        yield f"api {name}"
        if not inspect.isfunction(member):
            continue
        signature = inspect.signature(member)
        for position, parameter in enumerate(signature.parameters.values()):
            place = position if parameter.kind is parameter.POSITIONAL_OR_KEYWORD else "keyword"
            default = "given" if callable(parameter.default) else repr(parameter.default)
            default = "none" if parameter.default is parameter.empty else default
            yield f"api {name} {place} {parameter.name} default {default}"
        if holder := KEYWORDS.get(name.removeprefix("Model.")):
            yield from (f"api {name} keyword {f.name}" for f in dataclasses.fields(results[holder]))
        for word in re.findall(r"\w+", str(signature.return_annotation)):
            if word in results:
                yield from keys_of(results[word], name)


def wrapped_json() -> Iterator[str]:
    for words in WRAPPED:
        name, *flags = words.split()
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            main([name, str(CHECKOUT / "examples" / MODEL), *flags, "--json"])
        yield from (f"json {words}: {key}" for key in json.loads(printed.getvalue()))


def documented_routes() -> list[str]:
    rows = re.findall(r"(?m)^\| `[^|]*` \| `(\w+)` \|", (CHECKOUT / "docs/routes.md").read_text())
    return sorted(set(rows))


def routes() -> Iterator[str]:
    """The keys of each documented route's answer, and the arguments that it looks at."""
    flags = argparse.Namespace(logdir=str(CHECKOUT / "examples"), modelview_graphs_tab=False)
    apps = ModelViewLoader().load(TBContext(flags=flags, logdir=flags.logdir)).get_plugin_apps()
    while not Client(apps["/models"]).get("/models").json["complete"]:
        time.sleep(0.05)
    get = ImmutableMultiDict.get
    for route in documented_routes():
        query = {"model": MODEL, **({"base": "digits/2"} if route == "diff" else {})}
        with mock.patch.object(ImmutableMultiDict, "get", autospec=True, side_effect=get) as spy:
            answer = Client(apps[f"/{route}"]).get(f"/{route}", query_string=query).json
        yield from (f"route {route} key {key}" for key in answer)
        yield from (f"route {route} argument {call.args[1]}" for call in spy.call_args_list)


def address_keys() -> Iterator[str]:
    """Whatever the tab's source reads from its address, and the names of its views."""
    paths = (CHECKOUT / "frontend/src").rglob("*.ts*")
    source = "\n".join(path.read_text() for path in paths)
    route = r"(?:route|currentRoute\(\))"
    keys = re.findall(rf"\b{route}\.([a-z_]+)\b(?!\()", source)
    keys += re.findall(r'\b([a-z_]+): "\1"', source)  # a key that is looked up by its name
    for names in re.findall(rf"const \{{([^{{}}]*)\}} = {route};", source):
        keys += re.findall(r"(?:^|,)\s*([a-z_]+)", names)
    yield from (f"address {key}" for key in keys)
    yield from (f"address view={view}" for view in re.findall(r'key: "(\w+)",\s+label:', source))


def finding_codes() -> Iterator[str]:
    for cell in re.findall(r"(?m)^\| (`[^|]*) \|", (CHECKOUT / "docs/findings.md").read_text()):
        yield from (f"finding {code}" for code in re.findall(r"`([a-z-]+)`", cell))


def surface() -> set[str]:
    parts = (commands, api, wrapped_json, routes, address_keys, finding_codes)
    return {line for part in parts for line in part()}


if __name__ == "__main__":
    (RECORDS / f"{sys.argv[1]}.txt").write_text("".join(f"{line}\n" for line in sorted(surface())))
