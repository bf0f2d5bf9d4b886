"""Arguments that several commands share."""

from __future__ import annotations

import argparse
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

from tb_modelview import limits
from tb_modelview.errors import Refused

if TYPE_CHECKING:
    from tb_modelview import api

Arguments = argparse.Namespace
Handler = Callable[[Arguments], int | None]

_SHARED: dict[str, tuple[tuple[str, ...], dict[str, Any]]] = {
    "model": (("model",), {"metavar": "MODEL", "help": "a file, folder, archive or URL"}),
    "tags": (("--tags",), {"help": "pick a meta graph by its tags, as a,b ('' for none)"}),
    "meta_graph": (
        ("--meta-graph",),
        {"type": int, "metavar": "N", "help": "pick one by position"},
    ),
    "signature": (("--signature",), {"metavar": "KEY", "help": "the signature to use"}),
    "shapes": (
        ("--input-shape",),
        {
            "action": "append",
            "default": [],
            "metavar": "NAME=1,224,224,3",
            "help": "set an input's shape; ? leaves a size open",
        },
    ),
    "force": (("--force",), {"action": "store_true", "help": "replace the output if it exists"}),
    "seed": (("--seed",), {"type": int, "default": 0, "help": "for made-up inputs"}),
    "inputs": (
        ("--inputs",),
        {
            "action": "append",
            "default": [],
            "metavar": "A,B",
            "help": "tensors to feed, each NAME or KEY=NAME",
        },
    ),
    "outputs": (
        ("--outputs",),
        {
            "action": "append",
            "default": [],
            "metavar": "A,B",
            "help": "tensors to give, each NAME or KEY=NAME",
        },
    ),
    "trust": (
        ("--trust",),
        {"action": "store_true", "help": "run it despite a high audit finding"},
    ),
    "imports": (
        ("--import",),
        {
            "action": "append",
            "default": [],
            "dest": "imports",
            "metavar": "MODULE",
            "help": "a module that registers custom ops",
        },
    ),
    "timeout": (
        ("--timeout",),
        {
            "type": float,
            "default": limits.JOB_SECONDS,
            "metavar": "SECONDS",
            "help": f"the time limit (default {limits.JOB_SECONDS:g})",
        },
    ),
}
MODEL = "model tags meta_graph"
EXECUTION = "seed trust imports timeout"


def command(
    commands: Any, name: str, handler: Handler, shared: str = ""
) -> argparse.ArgumentParser:
    """The handler's docstring is the command's help."""
    parser: argparse.ArgumentParser = commands.add_parser(
        name, help=handler.__doc__, description=handler.__doc__, allow_abbrev=False
    )
    for flags, settings in (_SHARED[key] for key in shared.split()):
        parser.add_argument(*flags, **settings)
    parser.add_argument("--json", action="store_true", help="print the result as JSON")
    parser.set_defaults(handler=handler)
    return parser


def model_of(arguments: Arguments) -> api.Model:
    from tb_modelview import api

    return api.open(arguments.model, arguments.tags, meta_graph=arguments.meta_graph)


def shapes_of(arguments: Arguments) -> dict[str, list[int | None]]:
    from tb_modelview.shapes.inputs import parse_input_shapes

    return parse_input_shapes(arguments.input_shape)


def execution_of(arguments: Arguments) -> dict[str, Any]:
    options = {name: getattr(arguments, name) for name in EXECUTION.split()}
    return {**options, "signature": arguments.signature, "input_shapes": shapes_of(arguments)}


def names(texts: Iterable[str]) -> list[str]:
    return [name.strip() for text in texts for name in text.split(",") if name.strip()]


def pairs(texts: Iterable[str]) -> dict[str, str]:
    for text in texts:
        if "=" not in text:
            raise Refused(f'"{text}" needs an equals sign, as in old=new.')
    return dict(text.split("=", 1) for text in texts)
