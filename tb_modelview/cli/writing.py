"""Commands that write a model in another form, without TensorFlow."""

from __future__ import annotations

import json
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from tb_modelview import api
from tb_modelview.cli import console
from tb_modelview.cli.arguments import MODEL, Arguments, command, model_of, names, pairs, shapes_of
from tb_modelview.cli.console import emit, note, say, say_code
from tb_modelview.formats.kinds import KIND_NAMES

if TYPE_CHECKING:
    from tb_modelview.operations.convert import Conversion

_OUT = "a .pb or .pbtxt file in that encoding; any other name is a SavedModel folder"
_SWITCHES = {
    "text": "write a folder's graph as saved_model.pbtxt",
    "elide_weights": "leave large tensors out of text; it cannot be converted back",
    "drop_unknown_fields": "lose the fields that the schema does not know",
    "strip_default_attrs": "remove attributes that are at their default",
    "clear_devices": "remove device placements",
    "refresh_op_list": "store the computed stripped op list",
}


def register(commands: Any) -> None:
    parser = command(commands, "convert", convert, f"{MODEL} inputs outputs force")
    parser.add_argument("out", metavar="OUT", help=_OUT)
    parser.add_argument(
        "--to", choices=("graph_def", "meta_graph", "saved_model"), help="the kind to write"
    )
    for name, text in _SWITCHES.items():
        parser.add_argument(f"--{name.replace('_', '-')}", action="store_true", help=text)
    parser.add_argument(
        "--for", dest="for_target", metavar="tf:X.Y", help="drop what that release harmlessly lacks"
    )
    parser.add_argument(
        "--keep-signature", action="append", default=[], metavar="KEY", help="drop the others"
    )
    for what in ("signature", "input", "output"):
        parser.add_argument(f"--rename-{what}", action="append", default=[], metavar="OLD=NEW")
    parser = command(commands, "extract", extract, f"{MODEL} signature inputs outputs force")
    parser.add_argument("out", metavar="OUT", help="a .pb or .pbtxt file")
    command(commands, "to-events", to_events, f"{MODEL} force").add_argument(
        "out", metavar="OUT", help="a folder"
    )
    parser = command(commands, "request", request, f"{MODEL} signature shapes seed force")
    parser.add_argument("--format", choices=("rest", "curl", "grpc"), default="rest")
    parser.add_argument(
        "--warmup",
        nargs="?",
        const="",
        metavar="FILE",
        help="write the warmup file (default: into the model)",
    )


def _report(arguments: Arguments, result: Conversion) -> None:
    console.findings(result.findings, note)
    what = f"{result.path} ({KIND_NAMES[result.kind]}, {result.encoding})"
    emit(arguments.json, result, lambda _: _say_wrote(what, result.changes))


def _say_wrote(what: str, details: Sequence[str]) -> None:
    say(f"Wrote {what}", *(f"  {detail}" for detail in details))


def convert(arguments: Arguments) -> None:
    """Convert between binary and text, and between GraphDef, MetaGraphDef and SavedModel."""
    result = api.open(arguments.model).convert(
        arguments.out,
        force=arguments.force,
        progress=console.progress(),
        to=arguments.to,
        tags=arguments.tags,
        index=arguments.meta_graph,
        inputs=names(arguments.inputs),
        outputs=names(arguments.outputs),
        for_target=arguments.for_target,
        keep_signatures=names(arguments.keep_signature),
        rename_signatures=pairs(arguments.rename_signature),
        rename_inputs=pairs(arguments.rename_input),
        rename_outputs=pairs(arguments.rename_output),
        **{name: getattr(arguments, name) for name in _SWITCHES},
    )
    _report(arguments, result)


def extract(arguments: Arguments) -> None:
    """Cut out the subgraph between some tensors."""
    result = model_of(arguments).extract(
        arguments.out,
        signature=arguments.signature,
        inputs=names(arguments.inputs),
        outputs=names(arguments.outputs),
        force=arguments.force,
    )
    _report(arguments, result)


def to_events(arguments: Arguments) -> None:
    """Write the graphs as event files, for a TensorBoard without this plugin."""
    result = model_of(arguments).to_events(arguments.out, force=arguments.force)
    emit(arguments.json, result, lambda _: _say_wrote(arguments.out, result.graphs))


def request(arguments: Arguments) -> None:
    """Write a valid TF Serving request for a signature."""
    model = model_of(arguments)
    options: dict[str, Any] = {
        "signature": arguments.signature,
        "input_shapes": shapes_of(arguments),
        "seed": arguments.seed,
    }
    result = model.request(**options)
    if arguments.warmup is not None:
        path = model.write_warmup(arguments.warmup or None, force=arguments.force, **options)
        note(f"Wrote {path}")
    if result.doubt:
        note(result.doubt)
    is_rest_wanted = arguments.format == "rest" and arguments.warmup is None
    if arguments.json and not is_rest_wanted and not result.has_body:
        say(json.dumps({"grpc": result.grpc}))
    elif arguments.json or is_rest_wanted:
        sys.stdout.writelines(result.body_pieces())
        print()
    elif arguments.format != "rest":
        say_code(getattr(result, arguments.format))
