"""Nodes that are pinned to a device. The server moves none; Python does, within its machine."""

import functools
import re
from collections.abc import Callable, Iterator

from tb_modelview.analysis.targets.running import loading_nodes, running_origins
from tb_modelview.findings import Finding, Severity
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.refs import qualified

_PART = re.compile(
    r"/?(?:(?P<field>job|replica|task):(?P<value>[\w*]+)"
    r"|(?:device:(?P<type>\w+|\*)|(?P<short>[cgCG][pP][uU]))(?::(?P<index>\d+|\*))?)(?=/|$)"
)
_NONSENSE, _ELSEWHERE = "nonsense", "another machine"
_CLEAR = "Convert with --clear-devices."
_OWN = {"job": "localhost", "replica": "0", "task": "0"}


def _pinned(
    meta: MetaGraph, counts: Callable[[str | None, str, str], bool]
) -> dict[str, list[str]]:
    """The nodes of each device. `counts` is given a node's function, origin and device."""
    pinned: dict[str, list[str]] = {}
    for function in (None, *meta.graph.used_functions):
        for node in (node for node in meta.graph.node_protos(function) if node.device):
            origin = qualified(node.name, function)
            if counts(function, origin, node.device):
                pinned.setdefault(node.device, []).append(origin)
    return pinned


def pinned_findings(meta: MetaGraph, on_cpu: bool) -> Iterator[Finding]:
    """Within a function, a node may still be moved to another device of the same machine."""
    running = {*meta.served, *(node.function for node in loading_nodes(meta))}

    def is_stuck(function: str | None, origin: str, device: str) -> bool:
        is_beyond_reach = _need(device) in (_NONSENSE, _ELSEWHERE)
        return function is None or (is_beyond_reach and function in running)

    for device, nodes in _pinned(meta, is_stuck).items():
        if need := _need(device):
            is_possible = need == "accelerator" and not on_cpu
            severity: Severity = "warning" if is_possible else "blocker"
            lack = "may lack" if is_possible else "lacks"
            yield Finding(
                "pinned-device",
                severity,
                f'Nodes are pinned to "{device}", which the server {lack}.',
                nodes=tuple(nodes),
                next_step=_CLEAR,
            )


def pinned_elsewhere(meta: MetaGraph) -> Iterator[Finding]:
    """In Python. Only of a SavedModel, since the import of a graph can clear its devices."""
    if meta.model.kind != "saved_model":
        return

    def is_stuck(function: str | None, origin: str, device: str) -> bool:
        is_loaded = function is not None or not meta.object_graph.nodes
        return is_loaded and _need(device) == _ELSEWHERE and origin in running_origins(meta)

    for device, nodes in _pinned(meta, is_stuck).items():
        message = f'Nodes are pinned to "{device}", which a single process lacks.'
        yield Finding("pinned-device", "blocker", message, nodes=tuple(nodes), next_step=_CLEAR)


@functools.lru_cache(maxsize=256)
def _need(device: str) -> str | None:
    """None for the server's own CPU."""
    if _PART.sub("", device).strip("/"):
        return _NONSENSE
    need = None
    for part in _PART.finditer(device):
        kind = (part["type"] or part["short"] or "").upper()
        if part["field"] and part["value"] not in ("*", _OWN[part["field"]]):
            return _ELSEWHERE
        if kind == "CPU" and part["index"] not in (None, "*", "0"):
            return "another processor"
        if kind not in ("", "*", "CPU"):
            need = "accelerator"
    return need
