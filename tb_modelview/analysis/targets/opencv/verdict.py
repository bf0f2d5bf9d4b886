"""The findings for the target `opencv`, and whether `freeze --optimize` would help."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

from tb_modelview.analysis.targets.opencv.importing import NO_LAYER, Import, imported
from tb_modelview.findings import Finding, Severity
from tb_modelview.formats import schema
from tb_modelview.formats.kinds import KIND_NAMES
from tb_modelview.model.graph import Graph
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.phrases import listed

BASIS = "OpenCV 4.14"
_MOST_REASONS = 8


class Optimized(NamedTuple):
    graph: schema.GraphDef
    command: str | None  # that makes it, if inputs have to be bound too


# Gives the graph of `freeze --optimize`, with an open batch as 1 if asked, or why there is none.
Optimizer = Callable[[bool], Optimized | str]


def is_frozen_file(meta: MetaGraph) -> bool:
    return meta.model.kind == "graph_def" and meta.model.encoding == "binary"


def opencv_findings(meta: MetaGraph, optimizer: Optimizer | None) -> list[Finding]:
    if not is_frozen_file(meta):
        kind, encoding = KIND_NAMES[meta.model.kind], meta.model.encoding
        message = (
            f"OpenCV reads only a binary, frozen GraphDef. This is a {kind} in {encoding} form."
        )
        step = _advice(optimizer, "Freeze it into a .pb file first, with --optimize.")
        return [Finding("not-frozen", "blocker", message, next_step=step)]
    found = imported(meta.graph)
    findings = list(_grouped(meta.graph, found.rejected, "blocker"))
    if findings:
        step = _advice(optimizer, "Rewrite that part, or cut it off with `extract`.")
        return [replace(finding, next_step=step) for finding in findings]
    step = "Compare the outputs with --confirm. Then rewrite that part, or cut it off."
    findings = [replace(f, next_step=step) for f in _grouped(meta.graph, found.misread, "warning")]
    if found.has_open_rank:
        message = "An input has no stated rank, so whether OpenCV's layers fit was not checked."
        step = "Try it with --confirm."
        findings.append(Finding("support-unknown", "warning", message, next_step=step))
    return findings


def _grouped(graph: Graph, reasons: dict[str, str], severity: Severity) -> Iterator[Finding]:
    nodes: dict[tuple[str, str], list[str]] = {}
    for name, reason in reasons.items():
        nodes.setdefault((graph.main.nodes[name].op, reason), []).append(name)
    for (op, reason), names in list(nodes.items())[:_MOST_REASONS]:
        message = f'At "{names[0]}" ({op}), OpenCV {reason}.'
        if severity == "warning":
            message += " It runs, but is likely to give other values."
            yield Finding("opencv-misreads", "warning", message, nodes=tuple(names))
        else:
            code = "unsupported-op" if reason == NO_LAYER else "opencv-refuses"
            yield Finding(code, "blocker", message, nodes=tuple(names))


def _advice(optimizer: Optimizer | None, otherwise: str) -> str:
    if optimizer is None:
        return otherwise
    left = ""
    for is_batch_fixed in (False, True):
        made = optimizer(is_batch_fixed)
        if isinstance(made, str):
            return left or f"{otherwise} As it is, it cannot be frozen: {made}"
        graph = Graph(made.graph)
        found = imported(graph)
        if not found.rejected:
            return _helping(found, is_batch_fixed, made.command)
        ops = listed(dict.fromkeys(graph.main.nodes[name].op for name in found.rejected), 4)
        left = (
            f"Optimizing would not be enough: OpenCV would still refuse {ops}, first at "
            f'"{next(iter(found.rejected))}". Rewrite that part, or cut it off with `extract`.'
        )
    return left


def _helping(found: Import, is_batch_fixed: bool, command: str | None) -> str:
    step = "Freeze it with --optimize: OpenCV is predicted to take that graph"
    step += ", if --input-shape sets the batch to 1." if is_batch_fixed else "."
    if command:
        step = f"OpenCV is predicted to take the graph for inference: `{command}`."
    return f"{step} Check that one too: it may give other values." if found.misread else step
