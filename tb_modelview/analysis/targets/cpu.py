"""Loading is not running: whether each node that runs has a CPU kernel."""

from collections.abc import Iterator

from tb_modelview.analysis.targets.tensorflow import merged, usages
from tb_modelview.findings import Finding, Severity
from tb_modelview.formats import schema
from tb_modelview.formats.dtypes import dtype_name
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.op_groups import PYTHON_CALLBACKS, ops
from tb_modelview.model.releases import Release

_CHANNELS_LAST_ONLY = ops("""
    Conv2D Conv3D DepthwiseConv2dNative Conv2DBackpropInput Conv3DBackpropInputV2 MaxPool MaxPoolV2
    AvgPool MaxPool3D AvgPool3D DepthToSpace SpaceToDepth
""")


def cpu_findings(meta: MetaGraph, release: Release) -> list[Finding]:
    return merged(_findings(meta, release))


def _running_nodes(meta: MetaGraph) -> set[str]:
    reaches = [meta.served, meta.reach([meta.head.saver_def.restore_op_name, *meta.init_nodes])]
    return {node.origin for reach in reaches for nodes in reach.values() for node in nodes}


def _findings(meta: MetaGraph, release: Release) -> Iterator[Finding]:
    running = _running_nodes(meta)
    for usage in usages(meta):
        node, definition = usage.sample, release.op_def(usage.sample.op)
        if definition is None or not usage.is_reachable:
            continue
        nodes = tuple(name for name in usage.nodes if name in running)
        # A Session places every node of the main graph, whether or not it runs.
        severity: Severity = "blocker" if nodes else "warning"
        nodes = nodes or tuple(usage.nodes)
        layout, platforms = node.attr.get("data_format"), node.attr.get("platforms")
        if node.op in PYTHON_CALLBACKS:
            message = f"{node.op} cannot run: its Python code is not in the export."
            yield Finding(
                "python-callback",
                severity,
                message,
                nodes=nodes,
                next_step="Rewrite it with TensorFlow ops.",
            )
        elif node.op == "XlaCallModule":
            stated = platforms.list.s if platforms else ()
            names = [name.decode(errors="replace").upper() for name in stated]
            if names and "CPU" not in names:
                message = f"XlaCallModule was exported for {', '.join(names)} and not for the CPU."
                yield Finding(
                    "xla-platform",
                    severity,
                    message,
                    nodes=nodes,
                    next_step='Export with "cpu" among the platforms.',
                )
        elif (types := _without_kernel(release, definition, node)) is not None:
            message = f"TensorFlow {release.name} has no CPU kernel for {node.op}{types}."
            yield Finding(
                "no-cpu-kernel",
                severity,
                message,
                nodes=nodes,
                next_step="Run it on a GPU, or export without this op.",
            )
        elif node.op in _CHANNELS_LAST_ONLY and layout is not None and layout.s.startswith(b"NC"):
            message = (
                f"{node.op} is channels-first, which TensorFlow's own CPU kernel refuses; "
                "only oneDNN runs it."
            )
            yield Finding(
                "channels-first",
                severity,
                message,
                nodes=nodes,
                next_step="Export with channels last.",
            )


def _without_kernel(release: Release, definition: schema.OpDef, node: schema.NodeDef) -> str | None:
    """None if a kernel fits, else the dtypes that have none."""
    values = {
        a.name: node.attr.get(a.name) or a.default_value
        for a in definition.attr
        if "type" in a.type
    }
    if any(value.HasField("placeholder") for value in values.values()):
        return None
    types = {
        name: [value.type] if value.type else list(value.list.type)
        for name, value in values.items()
    }
    kernels = release.cpu_kernels(node.op)
    for kernel in kernels:
        if all(set(types.get(name, ())) <= set(allowed) for name, allowed in kernel.items()):
            return None
    spelled = ", ".join(f"{name}={dtype_name(held[0])}" for name, held in types.items() if held)
    return f" with {spelled}" if kernels else ""
