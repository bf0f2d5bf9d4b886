"""Commands that set a model against the one before it."""

from __future__ import annotations

from typing import Any

from tb_modelview import api
from tb_modelview.cli import console
from tb_modelview.cli.arguments import EXECUTION, Arguments, command, shapes_of
from tb_modelview.cli.console import emit
from tb_modelview.errors import Refused
from tb_modelview.phrases import listed

_FOR_RUNNING = {
    "inputs": "--inputs",
    "batch_size": "--batch-size",
    "atol": "--atol",
    "rtol": "--rtol",
    "seed": "--seed",
    "trust": "--trust",
    "imports": "--import",
    "timeout": "--timeout",
}


def register(commands: Any) -> None:
    parser = command(commands, "diff", diff, f"tags meta_graph signature shapes {EXECUTION}")
    parser.add_argument("old", metavar="A", help="a model or a checkpoint")
    parser.add_argument("new", metavar="B", help="the same, newer")
    failing = "exit 1 on a breaking change or damage, on outputs that differ, or on any change"
    parser.add_argument("--fail-on", choices=("breaking", "drift", "any"), help=failing)
    parser.add_argument("--format", choices=("text", "markdown"), default="text")
    parser.add_argument("--run", action="store_true", help="run both on the same inputs")
    parser.add_argument(
        "--layers", action="store_true", help="with --run, the error after each layer"
    )
    files = ".npz, JSON, JSON lines or a TFRecord, for --run (default: made up)"
    parser.add_argument("--inputs", metavar="FILE", help=files)
    parser.add_argument("--batch-size", type=int, metavar="N", help="rows in each call")
    parser.add_argument("--atol", type=float, metavar="X", help="the absolute tolerance")
    parser.add_argument("--rtol", type=float, metavar="X", help="the relative tolerance")
    parser = command(commands, "gate", gate, "tags meta_graph force trust imports timeout")
    parser.add_argument("new", metavar="NEW", help="the model to release")
    parser.add_argument("--base", metavar="OLD", help="the last release, to compare with")
    parser.add_argument("--policy", metavar="FILE", help="targets, budgets, inputs and waivers")
    parser.add_argument("--format", choices=("text", "json", "markdown", "junit"), default="text")
    parser.add_argument("--report", metavar="OUT.html", help="also write a report with the verdict")


def _require_one_format(arguments: Arguments) -> None:
    if arguments.json and arguments.format not in ("text", "json"):
        raise Refused(f"Choose one of --json and --format {arguments.format}.")


def _opened(path: str, arguments: Arguments) -> api.Model:
    return api.open(path, arguments.tags, meta_graph=arguments.meta_graph)


def diff(arguments: Arguments) -> int:
    """Show what changed between two models or checkpoints, in one format or two."""
    from tb_modelview.cli.diff_report import show_diff
    from tb_modelview.operations.compare import set_options

    _require_one_format(arguments)
    given = {name: getattr(arguments, name) for name in _FOR_RUNNING}
    idle = [_FOR_RUNNING[name] for name in set_options(given)]
    idle += ["--layers"] * arguments.layers
    if arguments.fail_on == "drift":
        idle.append("--fail-on drift")
    if idle and not arguments.run:
        raise Refused(f"{listed(idle, 9)} {'needs' if len(idle) == 1 else 'need'} --run.")
    sides = [arguments.old, arguments.new]
    if arguments.tags is not None or arguments.meta_graph is not None:
        sides = [_opened(path, arguments) for path in sides]
    result = api.diff(
        *sides,
        run=arguments.run,
        layers=arguments.layers,
        signature=arguments.signature,
        input_shapes=shapes_of(arguments),
        progress=console.progress(),
        **given,
    )
    emit(arguments.json, result, lambda found: show_diff(found, arguments.format == "markdown"))
    return {
        "breaking": result.breaking or not result.complete,
        "drift": not all(output.matches for output in result.outputs or ()),
        "any": result.breaking or not result.identical,
    }.get(arguments.fail_on, False)


def gate(arguments: Arguments) -> int:
    """Give one verdict on a release. Exits 1 if it fails."""
    from tb_modelview.cli import gate_report

    _require_one_format(arguments)
    result = api.gate(
        _opened(arguments.new, arguments),
        base=None if arguments.base is None else _opened(arguments.base, arguments),
        policy=arguments.policy,
        report=arguments.report,
        force=arguments.force,
        trust=arguments.trust,
        imports=arguments.imports,
        timeout=arguments.timeout,
        progress=console.progress(),
    )
    forms = {"markdown": gate_report.show_markdown, "junit": gate_report.show_junit}
    as_json = arguments.json or arguments.format == "json"
    emit(as_json, result, forms.get(arguments.format, gate_report.show_text))
    return not result.passed
