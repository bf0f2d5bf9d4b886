"""Whether TensorFlow has all that the StableHLO programs of a JAX export call."""

from collections.abc import Iterator
from dataclasses import replace

from tb_modelview.analysis.targets.running import running_origins
from tb_modelview.findings import Finding, Severity
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.programs.custom_calls import CustomCall, custom_calls, platforms_of
from tb_modelview.model.programs.opened import program_calls, unread_findings, why_unread


def program_findings(meta: MetaGraph, *, on_cpu: bool) -> Iterator[Finding]:
    """A program is compiled when its node first runs, so one that never runs stops nothing."""
    if not program_calls(meta):
        return
    running = running_origins(meta)
    calls = [node for node in program_calls(meta) if node.origin in running]
    for node in calls:
        unread = why_unread(meta, node)
        for finding in unread_findings(meta, [node]):
            is_damaged = unread is not None and unread.cause == "damaged"
            yield replace(finding, severity="blocker") if is_damaged else finding
    for call in custom_calls(meta, calls, "CPU" if on_cpu else None):
        if obstacle := _obstacle(call, platforms_of(meta, call.node), on_cpu):
            yield replace(obstacle, nodes=(call.node.origin,))


def _obstacle(call: CustomCall, platforms: list[str], on_cpu: bool) -> Finding | None:
    named = f'A StableHLO program calls "{call.target}"'
    if call.reach == "python":
        message = f"{named}, whose Python code is not in the export."
        return Finding("python-callback", "blocker", message, next_step="Remove the callback.")
    if call.reach == "tensorflow":
        message = (
            "A StableHLO program calls a function of the graph, so XLA must compile that too. "
            "Whether it can is not predicted; it cannot compile ops on strings, for one."
        )
        return Finding("calls-tensorflow", "warning", message, next_step="Run the signature.")
    if call.reach in ("unknown", "host"):
        message = f"{named}, which stock TensorFlow does not provide."
        step = "Load a library that registers it with TensorFlow's XLA, or export without it."
        is_certain = call.reach == "unknown" and (on_cpu or platforms == ["CPU"])
        return Finding(
            "missing-custom-call", "blocker" if is_certain else "warning", message, next_step=step
        )
    if call.platform == "CPU":
        message = f"{named}, a CPU kernel of jaxlib's that TensorFlow does not have."
        step = "Export without this linear algebra, or do it in TensorFlow around the program."
        severity: Severity = "blocker" if on_cpu or platforms in ([], ["CPU"]) else "warning"
        return Finding("missing-custom-call", severity, message, next_step=step)
    if call.platform is None or (on_cpu and platforms and "CPU" not in platforms):
        return None  # on a CPU, the whole program is refused
    message = f"{named}, which runs only on {call.platform}, and only if that TensorFlow has it."
    is_elsewhere = on_cpu or (bool(platforms) and call.platform not in platforms)
    step = "Try it on that hardware."
    return Finding(
        "platform-kernel", "blocker" if is_elsewhere else "warning", message, next_step=step
    )
