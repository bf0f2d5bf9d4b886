"""The command that measures where a call's time goes."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from tb_modelview.cli import console
from tb_modelview.cli.arguments import EXECUTION, MODEL, Arguments, command, execution_of, model_of
from tb_modelview.cli.console import emit, note, say, table
from tb_modelview.phrases import counted, duration, listed, shape_text

if TYPE_CHECKING:
    from tb_modelview.analysis.cost.timing import Profile

_SHOWN = 20


def register(commands: Any) -> None:
    parser = command(commands, "profile", profile, f"{MODEL} signature shapes {EXECUTION}")
    parser.add_argument("--inputs", metavar="FILE", help="as for `run` (default: made up)")
    parser.add_argument("--threads", type=int, metavar="N", help="(default: one for each core)")
    parser.add_argument("--runs", type=int, metavar="N", help="calls to time (default: for 2 s)")
    parser.add_argument("--all", action="store_true", help=f"not only the {_SHOWN} slowest rows")


def profile(arguments: Arguments) -> None:
    """Measure the time of a call, and of each layer and op in it."""
    result = model_of(arguments).profile(
        arguments.inputs,
        threads=arguments.threads,
        runs=arguments.runs,
        progress=console.progress(),
        **execution_of(arguments),
    )
    emit(arguments.json, result, lambda _: _show(result, None if arguments.all else _SHOWN))
    console.findings(result.findings, note)


def _show(result: Profile, most: int | None) -> None:
    spread, shapes = result.spread, result.input_shapes.items()
    threads = counted(result.threads, "thread") if result.threads else "all cores"
    say(
        f"One call takes {duration(result.seconds)}: the median of {result.runs:,}, half of them "
        f"from {duration(spread.lower_quartile)} to {duration(spread.upper_quartile)}.",
        f"{result.runtime} on {threads}; {listed(f'{k} {shape_text(s)}' for k, s in shapes)}",
        "",
    )
    layers = (
        (
            row.name,
            row.kind,
            duration(row.seconds),
            f"{row.share:.1%}",
            f"{'' if row.complete else '≥'}{row.flops:,}",
            f"fused into {row.fused_into}" if row.fused_into else "",
        )
        for row in result.layers[:most]
    )
    table(("Layer", "Kind", "Time>", "Share>", "FLOPs>", ""), layers)
    if rest := result.layers[most:] if most else ():
        share = sum(row.share for row in rest)
        say(f"and {counted(len(rest), 'more layer')} with {share:.1%}; --all lists them")
    say("")
    ops = (
        (row.name, duration(row.seconds), f"{row.share:.1%}", listed(row.kernels, 3))
        for row in result.by_op[:most]
    )
    table(("Op", "Time>", "Share>", "Kernels"), ops)
    say(
        "",
        f"A traced call spends {duration(result.kernel_seconds)} in kernels, "
        f"{result.unattributed_share:.1%} of that in no layer.",
    )
