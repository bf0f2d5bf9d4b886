"""The command that writes a report."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from tb_modelview.cli import console
from tb_modelview.cli.arguments import MODEL, Arguments, command, model_of
from tb_modelview.cli.console import emit, note, say
from tb_modelview.phrases import byte_size

if TYPE_CHECKING:
    from tb_modelview.operations.report.writing import Report


def register(commands: Any) -> None:
    parser = command(commands, "report", report, f"{MODEL} force")
    parser.add_argument("out", metavar="OUT.html", help="the file to write")
    parser.add_argument("--base", metavar="OLD", help="a model to show the changes since")


def report(arguments: Arguments) -> None:
    """Write the tab as one HTML file, which opens without a server."""
    from tb_modelview import api

    model, base = model_of(arguments), None
    if arguments.base is not None:
        base = api.open(arguments.base, arguments.tags, meta_graph=arguments.meta_graph)
    result = model.report(
        arguments.out, base=base, force=arguments.force, progress=console.progress()
    )
    emit(arguments.json, result, _show)


def _show(result: Report) -> None:
    say(f"Wrote {result.path} ({byte_size(result.size)})")
    for sentence in result.left_out:
        note(sentence)
