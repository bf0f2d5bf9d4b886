"""The readable form of a summary and of a cost."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

from tb_modelview.cli.console import findings, note, say, table
from tb_modelview.formats.dtypes import Shape
from tb_modelview.phrases import byte_size, listed, shape_text, tensor_type

if TYPE_CHECKING:
    from tb_modelview.analysis.cost.summary import Summary, SummaryRepeat
    from tb_modelview.analysis.cost.totals import Cost
    from tb_modelview.findings import Finding


def _flops(count: int, is_complete: bool) -> str:
    return f"{count:,}" if is_complete else f"{count:,}+?"


def _floor(text: str, is_complete: bool) -> str:
    return text if is_complete else f"at least {text}"


def _call(signature: str, shapes: Mapping[str, Shape]) -> str:
    return f"{signature}({', '.join(key + shape_text(shape) for key, shape in shapes.items())})"


def cost(result: Cost, by: str) -> None:
    chosen = {"layer": result.layers, "op": result.by_op, "node": result.by_node}[by]
    rows = (
        (
            row.name,
            listed(row.ops, 2) if by != "op" else "",
            tensor_type(row.output_dtype, row.output_shape) if by != "op" else "",
            row.parameters,
            _flops(row.flops, row.complete),
            byte_size(row.activation_bytes),
        )
        for row in chosen
    )
    detail = ("", "") if by == "op" else ("Ops", "Output")
    table((by.title(), *detail, "Parameters>", "FLOPs>", "Activations>"), rows)
    has_sizes = result.activations_complete
    say(
        "",
        _call(result.signature, result.input_shapes),
        f"Parameters: {result.parameters:,}",
        f"FLOPs: {_floor(f'{result.flops:,}', result.complete)}",
        f"Activations: {_floor(byte_size(result.activation_bytes), has_sizes)}",
        f"Peak of live activations: {_floor(byte_size(result.peak_activation_bytes), has_sizes)}",
        f"Nodes not costed: {result.uncosted_share:.1%}",
    )
    findings(result.findings)


def summary(result: Summary, expand: bool) -> None:
    repeats = () if expand else result.repeats
    table(("Layer", "Kind", "Output", "Parameters>", "FLOPs>"), _folded_rows(result, repeats))
    say(
        "",
        _call(result.signature, result.input_shapes),
        f"Parameters: {result.parameter_count:,}",
        f"FLOPs: {_floor(f'{result.flops:,}', result.complete)}",
    )
    if repeats:
        say("Of equal blocks only the first is listed; --expand lists them all.")
    findings(result.findings)


def _folded_rows(result: Summary, repeats: tuple[SummaryRepeat, ...]) -> Iterator[tuple[Any, ...]]:
    """After a first block, one row for the others, so that the columns still add up."""
    resuming = {repeat.first_row + repeat.rows_per_member: repeat for repeat in repeats}
    index = 0
    while index < len(result.layers):
        repeat = resuming.get(index)
        count = (len(repeat.members) - 1) * repeat.rows_per_member if repeat else 1
        rows = result.layers[index : index + count]
        name, kind = rows[0].name, rows[0].kind
        if repeat:
            name = f"x{len(repeat.members)}: again from " + _ends(repeat.members[1:])
            kind = f"({len(repeat.members) - 1} more)"
        yield (
            name,
            kind,
            ", ".join(map(shape_text, rows[-1].output_shapes)),
            sum(row.parameters for row in rows),
            _flops(sum(row.flops for row in rows), all(row.complete for row in rows)),
        )
        index += count


def _ends(names: tuple[str, ...]) -> str:
    """The row above shows the path to them."""
    labels = [name.rpartition("/")[2] for name in names]
    return ", ".join(labels) if len(labels) < 3 else f"{labels[0]}, ..., {labels[-1]}"


def note_errors(is_json: bool, found: Iterable[Finding]) -> None:
    """Whoever reads the JSON with a program would not see them otherwise."""
    if is_json:
        findings((finding for finding in found if finding.severity == "error"), note)
