"""Commands that execute a model, with TensorFlow in a child process."""

from __future__ import annotations

import contextlib
import json
from typing import TYPE_CHECKING, Any

from tb_modelview.cli import console
from tb_modelview.cli.arguments import (
    EXECUTION,
    MODEL,
    Arguments,
    command,
    execution_of,
    model_of,
    names,
    pairs,
)
from tb_modelview.cli.console import emit, note, say, table
from tb_modelview.phrases import counted, listed, shape_text, tensor_type

if TYPE_CHECKING:
    from tb_modelview.operations.freeze import Frozen
    from tb_modelview.operations.run import Run
    from tb_modelview.transforms.optimize.passes import PassReport


def register(commands: Any) -> None:
    parser = command(
        commands, "freeze", freeze, f"{MODEL} signature inputs outputs shapes force {EXECUTION}"
    )
    parser.add_argument("out", metavar="OUT", help="a .pb or .pbtxt file")
    parser.add_argument(
        "--bind",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="fix an input to a JSON value",
    )
    parser.add_argument(
        "--checkpoint", metavar="PREFIX", help="take the values from this one, or a folder's newest"
    )
    parser.add_argument(
        "--pass-state", action="store_true", help="make written variables inputs and outputs"
    )
    parser.add_argument(
        "--optimize", action="store_true", help="fold constants and batch norm, as OpenCV needs"
    )
    parser.add_argument("--sample", metavar="FILE", help="inputs to verify with (default: made up)")
    parser.add_argument(
        "--no-verify",
        action="store_true",
        help="do not compare with the original, which needs TensorFlow",
    )
    parser = command(commands, "run", run, f"{MODEL} signature shapes force {EXECUTION}")
    parser.add_argument(
        "--inputs",
        metavar="FILE",
        help=".npz, .npy, JSON, JSON lines or a TFRecord; or JSON in place (default: made up)",
    )
    parser.add_argument("--batch-size", type=int, metavar="N", help="rows in each call")
    parser.add_argument("--out", metavar="FILE.npz", help="save the outputs")
    parser.add_argument(
        "--fetch", action="append", default=[], metavar="A,B", help="inner tensors to give as well"
    )
    parser.add_argument(
        "--first-nan",
        action="store_true",
        help="name the node that an output's NaN or Inf comes from",
    )


def _value(text: str) -> Any:
    """JSON, with Python's spelling of booleans; anything else is a string."""
    with contextlib.suppress(ValueError):
        return json.loads(text.lower() if text in ("True", "False") else text)
    return text


def freeze(arguments: Arguments) -> int:
    """Turn variables into constants, and check the result. Exits 1 if it differs."""
    result = model_of(arguments).freeze(
        arguments.out,
        inputs=names(arguments.inputs),
        outputs=names(arguments.outputs),
        bind={name: _value(text) for name, text in pairs(arguments.bind).items()},
        checkpoint=arguments.checkpoint,
        pass_state=arguments.pass_state,
        optimize=arguments.optimize,
        verify=not arguments.no_verify,
        sample=arguments.sample,
        force=arguments.force,
        progress=console.progress(),
        **execution_of(arguments),
    )
    emit(arguments.json, result, _show_frozen)
    console.findings(result.findings, note)
    if result.reason:
        note(
            f"{'Not verified' if result.path else 'Verification failed, and nothing was written'}: "
            f"{result.reason}"
        )
    return result.path is None


def _show_frozen(result: Frozen) -> None:
    if result.path:
        say(f"Wrote {result.path} ({counted(result.node_count, 'node')})")
    if result.checkpoint:
        say(f"  from the checkpoint {result.checkpoint}")
    sides = (("in", result.inputs), ("out", result.outputs))
    table(
        ("", "Key", "Tensor"),
        ((side, *pair) for side, ends in sides for pair in ends.items()),
        "  ",
    )
    for state in result.state:
        say(f"Feed {state.input} with {state.start or 'zeros'} first, then with {state.output}.")
    if result.passes:
        table(("Pass", "Result"), ((each.name, _pass_text(each)) for each in result.passes))
    if result.largest_difference is not None:
        shapes = (f"{key} {shape_text(s)}" for key, s in (result.verified_shapes or {}).items())
        on = f" on {listed(shapes, 3)}" if result.verified_shapes else ""
        say(
            f"{'Verified' if result.verified else 'Differs'}{on}: "
            f"the largest difference is {result.largest_difference:.3g}."
        )


def _pass_text(report: PassReport) -> str:
    removed, added = (
        [f"{count:,} {op}" for op, count in counts.items()]
        for counts in (report.removed, report.added)
    )
    removed += [counted(report.control_edges, "control edge")] if report.control_edges else []
    added += [counted(report.attributes, "attribute")] if report.attributes else []
    parts = [
        f"{verb} {listed(items, 6)}"
        for verb, items in (("removed", removed), ("added", added))
        if items
    ]
    return "; ".join(parts) or "nothing to do"


def run(arguments: Arguments) -> int:
    """Call a signature. Exits 1 if it works in Python but not in TF Serving's loader."""
    result = model_of(arguments).run(
        arguments.inputs,
        batch_size=arguments.batch_size,
        fetch=names(arguments.fetch),
        first_nan=arguments.first_nan,
        out=arguments.out,
        force=arguments.force,
        progress=console.progress(),
        **execution_of(arguments),
    )
    emit(arguments.json, result, lambda found: _show_run(found, arguments.first_nan))
    console.findings(result.findings, note)
    return result.loader == "python"


def _show_run(result: Run, with_first_nan: bool) -> None:
    rows = (
        (
            key,
            tensor_type(output.dtype, output.shape),
            *(getattr(output.statistics, name, None) for name in ("min", "max", "nan_count")),
            listed(output.values[:6], 6) + (", ..." if len(output.values) > 6 else ""),
        )
        for key, output in result.outputs.items()
    )
    table(("Output", "Type", "Min>", "Max>", "NaN>", "Values"), rows)
    if result.first_nan:
        rounds = [f"iteration {n} of {loop}" for loop, n in result.first_nan_iterations.items()]
        when = f", in {' and '.join(rounds)} (counted from 0)" if rounds else ""
        say(f"First NaN or Inf: {result.first_nan}{when}")
        if result.first_nan_weight:
            say(f"It is stored in the variable {result.first_nan_weight}.")
    elif with_first_nan and result.loader == "python":
        say("A NaN cannot be traced through Python's loader.")
    elif with_first_nan:
        say("No output of the signature has a NaN or Inf.")
