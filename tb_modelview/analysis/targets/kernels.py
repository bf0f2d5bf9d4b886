"""Loading is not running: whether each node that runs has a kernel."""

from collections.abc import Iterator

from tb_modelview.analysis.targets.running import running_origins
from tb_modelview.analysis.targets.tensorflow import Usage, usages
from tb_modelview.findings import Finding, Severity
from tb_modelview.formats import schema
from tb_modelview.formats.dtypes import dtype_name
from tb_modelview.model.body import Node
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.op_groups import CALLS, PYTHON_CALLBACKS, ops
from tb_modelview.model.refs import parse_name
from tb_modelview.model.releases import Kernels, Release

_Obstacle = tuple[str, str, str]  # code, message and next step
_CHANNELS_LAST_ONLY = ops("""
    Conv2D Conv3D DepthwiseConv2dNative Conv2DBackpropInput Conv3DBackpropInputV2 MaxPool MaxPoolV2
    AvgPool MaxPool3D AvgPool3D DepthToSpace SpaceToDepth
""")


def kernel_findings(
    meta: MetaGraph, release: Release, *, on_cpu: bool, places_all: bool
) -> Iterator[Finding]:
    """`places_all` is for a Session, which finds a kernel even for a node that never runs."""
    running = running_origins(meta)
    compiled = meta.graph.reachable_functions(node.proto for node in compiled_calls(meta))
    for usage in usages(meta):
        definition = release.op_def(usage.sample.op)
        if definition is None or not usage.is_reachable:
            continue
        nodes = tuple(name for name in usage.nodes if name in running)
        severity: Severity = "blocker" if nodes else "warning"
        if on_cpu and (found := _cpu_obstacle(usage.sample)):
            code, message, step = found
            yield Finding(code, severity, message, nodes=nodes or (*usage.nodes,), next_step=step)
        elif found := _kernel_obstacle(release, definition, usage, on_cpu):
            code, message, step = found
            severity = "blocker" if places_all and not usage.in_function else severity
            # XLA has kernels of its own.
            if nodes := tuple(n for n in nodes or usage.nodes if parse_name(n)[1] not in compiled):
                yield Finding(code, severity, message, nodes=nodes, next_step=step)


def compiled_calls(meta: MetaGraph) -> list[Node]:
    """The calls in signatures that only XLA may run, as `jit_compile=True` makes them."""
    nodes = (node for nodes in meta.served.values() for node in nodes)
    return list(filter(must_compile, nodes))


def must_compile(node: Node) -> bool:
    mark = node.proto.attr.get("_XlaMustCompile") if node.op in CALLS else None
    return mark is not None and mark.b


def _cpu_obstacle(node: schema.NodeDef) -> _Obstacle | None:
    layout, platforms = node.attr.get("data_format"), node.attr.get("platforms")
    if node.op in PYTHON_CALLBACKS:
        message = f"{node.op} cannot run: its Python code is not in the export."
        return "python-callback", message, "Rewrite it with TensorFlow ops."
    if node.op == "XlaCallModule" and platforms:
        names = [name.decode(errors="replace").upper() for name in platforms.list.s]
        if names and "CPU" not in names:
            message = f"XlaCallModule was exported for {', '.join(names)} and not for the CPU."
            return "xla-platform", message, 'Export with "cpu" among the platforms.'
    if node.op in _CHANNELS_LAST_ONLY and layout is not None and layout.s.startswith(b"NC"):
        message = (
            f"{node.op} is channels-first, which TensorFlow's own CPU kernel refuses; "
            "only oneDNN runs it."
        )
        return "channels-first", message, "Export with channels last."
    return None


def _kernel_obstacle(
    release: Release, definition: schema.OpDef, usage: Usage, on_cpu: bool
) -> _Obstacle | None:
    op, types = definition.name, _types(definition, usage.sample)
    kernels = release.cpu_kernels(op)
    if types is None or op == "XlaCallModule" or _any_fits(kernels, types):
        return None
    spelled = ", ".join(f"{name}={dtype_name(held[0])}" for name, held in types.items() if held)
    named = f"{op} with {spelled}" if kernels else op
    if on_cpu:
        message = f"TensorFlow {release.name} has no CPU kernel for {named}."
        return "no-cpu-kernel", message, "Run it on a GPU, or export without this op."
    on_gpu = release.gpu_kernels(op)
    is_for_a_compiler = "TPU" in op or op.startswith(("Xla", "_"))
    if on_gpu is None or is_for_a_compiler or _any_fits(on_gpu, types):
        return None
    message = f"TensorFlow {release.name} has no kernel for {named}, on a CPU or a GPU."
    return "no-kernel", message, "Use a release that has one, or export without this op."


def _types(definition: schema.OpDef, node: schema.NodeDef) -> dict[str, list[int]] | None:
    """None if its function's caller says what they are."""
    declared = (attr for attr in definition.attr if "type" in attr.type)
    values = {attr.name: node.attr.get(attr.name) or attr.default_value for attr in declared}
    if any(value.HasField("placeholder") for value in values.values()):
        return None
    return {name: [v.type] if v.type else list(v.list.type) for name, v in values.items()}


def _any_fits(kernels: Kernels, types: dict[str, list[int]]) -> bool:
    return any(
        all(set(types.get(name, ())) <= set(allowed) for name, allowed in kernel.items())
        for kernel in kernels
    )
