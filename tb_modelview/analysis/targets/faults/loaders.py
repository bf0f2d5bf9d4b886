"""All of a model's faults, each as a blocker if it stops the loader in question.

The C++ loader builds the whole main graph, with every function that it calls. Python's builds every
function, and of an object-based export it takes only captured constants from the main graph.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Literal

from tb_modelview.analysis.structure.soundness import graph_findings
from tb_modelview.analysis.targets.faults import files
from tb_modelview.analysis.targets.faults.calls import shape_faults, signature_faults
from tb_modelview.analysis.targets.faults.fault import Fault, gathered
from tb_modelview.analysis.targets.faults.nodes import node_faults
from tb_modelview.analysis.targets.faults.startup import startup_faults
from tb_modelview.analysis.targets.faults.wiring import wiring_faults
from tb_modelview.analysis.targets.running import reads_the_checkpoint, running_origins
from tb_modelview.analysis.weights.variables import restore_findings, served_variables
from tb_modelview.findings import Finding
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.refs import parse_name

Loader = Literal["c++", "python"]

# What is wrong in the bookkeeping that only a Session is loaded by.
_OF_THE_SESSION = frozenset(
    {
        "bad-init-op",
        "bad-saver",
        "bad-signature",
        "signature-tensor-missing",
        "table-never-filled",
        "variable-never-restored",
    }
)
_OF_THE_CHECKPOINT = frozenset(
    {
        "checkpoint-shape-mismatch",
        "checksum-failed",
        "missing-checkpoint-key",
        "missing-shard",
        "truncated-shard",
        "unreadable-checkpoint",
    }
)


def faults(meta: MetaGraph, loader: Loader, checksums: bool) -> list[Finding]:
    found = [*meta.memo.only("faults", lambda: list(_faults(meta)))]
    found += meta.memo.only(
        f"checksum faults {checksums}", lambda: files.checksum_faults(meta, checksums)
    )
    return [_graded(meta, loader, finding) for finding in found]


def _faults(meta: MetaGraph) -> Iterator[Finding]:
    structural = [*graph_findings(meta), *_body_findings(meta)]
    yield from structural
    yield from files.graph_file_faults(meta)
    yield from files.weight_faults(meta)
    yield from files.path_faults(meta)
    yield from restore_findings(meta)
    yield from startup_faults(meta)
    yield from files.asset_faults(meta)
    yield from signature_faults(meta)
    if not any(is_built(meta, "c++", finding.nodes) for finding in structural):
        yield from shape_faults(meta)


def _body_findings(meta: MetaGraph) -> Iterator[Finding]:
    """Those of the main graph, of what it calls, and of other functions are told apart."""
    graph, used, running = meta.graph, set(meta.graph.used_functions), running_origins(meta)
    parts: dict[tuple[bool, bool], list[Fault]] = {}
    for body in graph.bodies():
        part = parts.setdefault((body.function is None, body.function in used), [])
        part += [*node_faults(graph, body, running), *wiring_faults(graph, body)]
    return (finding for part in parts.values() for finding in gathered(part))


def is_built(meta: MetaGraph, loader: Loader, origins: Sequence[str]) -> bool:
    """Whether the loader makes a graph of any of these nodes."""
    functions = {parse_name(origin)[1] for origin in origins} or {None}
    if loader == "c++" or meta.model.kind != "saved_model":
        return None in functions or not functions.isdisjoint(meta.graph.used_functions)
    if not meta.object_graph.nodes or functions != {None}:
        return True
    captured = {node.constant.operation for node in meta.object_graph.nodes}
    return not captured.isdisjoint(origins)


def _graded(meta: MetaGraph, loader: Loader, finding: Finding) -> Finding:
    if finding.severity != "error" and finding.code != "tables-not-initialized":
        return finding
    return replace(finding, severity="blocker" if _stops(meta, loader, finding) else "warning")


def _stops(meta: MetaGraph, loader: Loader, finding: Finding) -> bool:
    code, has_objects = finding.code, bool(meta.object_graph.nodes)
    if code == "missing-variables":
        return bool(served_variables(meta)) or (loader == "python" and has_objects)
    if loader == "c++" and code in _OF_THE_CHECKPOINT:
        return reads_the_checkpoint(meta) or bool(served_variables(meta))
    if loader == "c++" and code == "bad-constant":
        return True  # it looks at the constants of every function
    if loader == "python" and code == "tables-not-initialized":
        return False
    if loader == "python" and code == "missing-checkpoint-key" and has_objects:
        return files.lacks_a_listed_key(meta)
    if loader == "python" and code in _OF_THE_SESSION:
        return not has_objects
    is_of_files = not finding.nodes or code in _OF_THE_CHECKPOINT
    return is_of_files or is_built(meta, loader, finding.nodes)
