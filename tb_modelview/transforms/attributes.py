"""Changes to the nodes of a GraphDef that leave what it computes as it is. They work in place."""

from collections import Counter
from collections.abc import Iterator, Mapping

from tb_modelview.formats import schema
from tb_modelview.model.graph import Graph
from tb_modelview.model.op_groups import BRANCHING
from tb_modelview.model.refs import Tensor, parse_tensor
from tb_modelview.model.registry import registered_ops
from tb_modelview.model.releases import Release

# Attributes that only label a node, and so can go whatever their value.
LABEL_ATTRIBUTES = frozenset({("VarHandleOp", "debug_name")})
# Ops that only tune performance and have no outputs.
HINT_OPS = frozenset({"DisableCopyOnRead"})


def all_nodes(graph: schema.GraphDef) -> Iterator[schema.NodeDef]:
    yield from graph.node
    for function in graph.library.function:
        yield from function.node_def


def is_at_default(definition: schema.OpDef | None, node: schema.NodeDef, name: str) -> bool:
    return definition is not None and any(
        attr.name == name
        and attr.HasField("default_value")
        and attr.default_value == node.attr[name]
        for attr in definition.attr
    )


def strip_default_attributes(graph: schema.GraphDef) -> None:
    """Custom ops keep theirs: their library's defaults may differ from the stored ones."""
    functions = {function.signature.name for function in graph.library.function}
    for node in all_nodes(graph):
        definition = None if node.op in functions else registered_ops().get(node.op)
        for name in [name for name in node.attr if is_at_default(definition, node, name)]:
            del node.attr[name]


def clear_devices(graph: schema.GraphDef) -> None:
    for node in all_nodes(graph):
        node.device = ""


def forget_shapes(graph: schema.GraphDef) -> None:
    """Those that the exporter noted. They are wrong once an input has another size."""
    for node in all_nodes(graph):
        node.attr.pop("_output_shapes", None)
        if node.op in BRANCHING and "output_shapes" in node.attr:
            for shape in node.attr["output_shapes"].list.shape:
                for dim in shape.dim:
                    dim.size = -1
    for function in graph.library.function:
        function.attr.pop("_input_shapes", None)
        for argument in function.arg_attr.values():
            argument.attr.pop("_output_shapes", None)


def reroute(graph: schema.GraphDef, stand_ins: Mapping[Tensor, str]) -> None:
    """Whatever takes one of these tensors takes that node's instead."""
    for node in graph.node:
        for place, text in enumerate(node.input):
            if not text.startswith("^") and parse_tensor(text) in stand_ins:
                node.input[place] = stand_ins[parse_tensor(text)]


def is_droppable(graph: Graph, node: schema.NodeDef, name: str) -> bool:
    """Whether the node means the same without this attribute."""
    definitions = (graph.stored_ops.get(node.op), registered_ops().get(node.op))
    return (node.op, name) in LABEL_ATTRIBUTES or any(
        is_at_default(d, node, name) for d in definitions
    )


def adapt_to_release(proto: schema.GraphDef, graph: Graph, release: Release) -> Counter[str]:
    """Drops what an older release does not know, where that is harmless. Counts each change."""
    changes: Counter[str] = Counter()
    for node in all_nodes(proto):
        definition = None if node.op in graph.functions else release.op_def(node.op)
        if definition is None and node.op in HINT_OPS:
            changes[f"{node.op} became a NoOp"] += 1
            # The hint's inputs are handles, which exist before anything runs.
            node.op, node.input[:] = "NoOp", [name for name in node.input if name.startswith("^")]
            node.ClearField("attr")
        elif definition is not None:
            known = {attr.name for attr in definition.attr}
            for name in [
                name for name in node.attr if name not in known and not name.startswith("_")
            ]:
                if is_droppable(graph, node, name):
                    changes[f"{node.op}.{name} was dropped"] += 1
                    del node.attr[name]
    return changes
