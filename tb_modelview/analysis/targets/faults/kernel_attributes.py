"""Attribute values that an op's definition allows, but its kernel or shape function does not."""

from tb_modelview.formats.dtypes import element_count, shape_of
from tb_modelview.model import op_groups as groups
from tb_modelview.model.body import Body, Node
from tb_modelview.model.graph import Graph
from tb_modelview.phrases import counted

_ANY = 2**63
_RANGES = {  # by how the op's name begins
    "FakeQuantWithMinMax": ("num_bits", 2, 16),
    "QuantizeAndDequantizeV": ("num_bits", 1, 62),
    "While": ("parallel_iterations", 1, _ANY),
    "StatelessWhile": ("parallel_iterations", 1, _ANY),
    "TensorListStack": ("num_elements", -1, _ANY),
}
_OF_IMAGES = groups.ops("""
    Conv2D Conv2DBackpropInput DepthwiseConv2dNative MaxPool AvgPool MaxPoolWithArgmax
""")
_OF_VOLUMES = groups.ops("Conv3D Conv3DBackpropInputV2 MaxPool3D AvgPool3D")
_RANKS = dict.fromkeys(_OF_IMAGES, 4) | dict.fromkeys(_OF_VOLUMES, 5)
_BEGINNINGS = tuple(_RANGES)


def kernel_fault(graph: Graph, node: Node) -> str | None:
    """Only a node that runs gets a kernel."""
    if node.op in _RANKS:
        return _window_fault(graph, node, _RANKS[node.op])
    if not node.op.startswith(_BEGINNINGS):
        return None
    name, least, most = next(rule for start, rule in _RANGES.items() if node.op.startswith(start))
    value = graph.attr(node, name)
    if isinstance(value, int) and not least <= value <= most:
        return f"has {name}={value}, which its kernel does not take"
    return None


def _window_fault(graph: Graph, node: Node, rank: int) -> str | None:
    lengths = dict.fromkeys(("strides", "dilations", "ksize"), rank)
    if graph.attr(node, "padding") == "EXPLICIT":
        lengths["explicit_paddings"] = 2 * rank
    for name, wanted in lengths.items():
        if (values := graph.attr(node, name)) is not None and len(values) != wanted:
            return f"has {counted(len(values), 'item')} in {name}, where its kernel takes {wanted}"
    return None


def count_fault(graph: Graph, body: Body, node: Node) -> str | None:
    """Of a list that must be as long as another."""
    if node.op in groups.BRANCHING:
        what, count = "output_shapes", len(graph.attr(node, "output_shapes") or ())
    elif node.op == "RestoreV2" and node.inputs and (keys := body.nodes.get(node.inputs[-1][0])):
        value = keys.proto.attr.get("value") if keys.op == "Const" else None
        shape = shape_of(value.tensor.tensor_shape) if value else None
        what, count = "slices", element_count(shape) or 0
    elif node.op == "RaggedTensorToTensor":
        kinds, given = graph.attr(node, "row_partition_types") or (), len(node.inputs) - 3
        return None if len(kinds) == given else f"has {given} partitions, but {len(kinds)} types"
    else:
        return None
    outputs = graph.output_count(node)
    if not count or outputs in (None, count):
        return None
    return f"has {counted(outputs or 0, 'output')}, but {count} {what}"
