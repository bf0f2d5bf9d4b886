"""What the StableHLO programs of a JAX export reach beyond their own arithmetic."""

from collections.abc import Iterator

from tb_modelview.analysis.audit.risky_ops import DISTRUST, OPAQUE
from tb_modelview.findings import Finding, Severity
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.programs.custom_calls import Reach, custom_calls
from tb_modelview.model.programs.opened import program_calls

_LIBRARIES = "Load only libraries that you trust."
_RISKS: dict[Reach, tuple[str, Severity, str, str | None]] = {
    "python": (
        "runs-python",
        "high",
        "calls Python code at an address that the file gives",
        DISTRUST,
    ),
    "host": (
        "host-transfer",
        "medium",
        "exchanges data with the host while it runs",
        OPAQUE.next_step,
    ),
    "program": (
        OPAQUE.code,
        "medium",
        "runs a kernel that it carries, and that is not inspected here",
        OPAQUE.next_step,
    ),
    "tensorflow": (
        "calls-tensorflow",
        "low",
        "calls a function of the graph, which is audited with the rest",
        None,
    ),
    "kernel": ("custom-call", "low", "calls one of jaxlib's kernels", _LIBRARIES),
    "unknown": (
        "custom-call",
        "low",
        "calls whatever library has registered that name",
        _LIBRARIES,
    ),
}


def program_risks(meta: MetaGraph) -> Iterator[Finding]:
    for call in custom_calls(meta, program_calls(meta)):
        code, severity, does, step = _RISKS[call.reach]
        where = f", at {call.place}," if call.place else ""
        only = f" It is for {call.platform} only." if call.platform else ""
        message = f'"{call.target}"{where} in a StableHLO program {does}.{only}'
        yield Finding(code, severity, message, nodes=(call.node.origin,), next_step=step)
