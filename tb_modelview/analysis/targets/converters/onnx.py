"""Whether tf2onnx converts a node: by its list of handlers, and by what each of them refuses."""

from collections.abc import Callable

from tb_modelview.analysis.calling.sizes import first_conflict
from tb_modelview.analysis.targets.converters.seen import (
    BUILT_IN,
    Habits,
    Judgement,
    Seen,
    is_static,
)
from tb_modelview.model import op_groups as groups
from tb_modelview.model.body import Node
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.registry import generated_table
from tb_modelview.model.signatures import Signature

HABITS = Habits(dropped=groups.ops("Assert AssignVariableOp AssignSubVariableOp"))
_REWRITTEN = groups.ops("""
    ResourceGather ResourceGatherNd Switch Merge Enter Exit NextIteration LoopCond Print PrintV2
    QuantizeAndDequantizeV2 QuantizeAndDequantizeV3 QuantizeAndDequantizeV4 TensorArrayV3
    TensorArrayScatterV3 TensorArrayReadV3 TensorArrayWriteV3 TensorArrayGatherV3 TensorArraySizeV3
""")
# The inputs that a handler reads while it converts.
_CONSTANT_INPUTS = {
    "Transpose": 1,
    "ConcatV2": -1,
    "Roll": 2,
    "GatherV2": 2,
    "ReverseV2": 1,
    "BatchToSpaceND": 1,
    "SpaceToBatchND": 1,
    "LookupTableFindV2": 2,
    "RFFT": 1,
    "Multinomial": 1,
}


def tf1_table_initializers(meta: MetaGraph) -> list[str]:
    """Freezing looks for them in a graph from which they are already pruned."""
    is_tf1 = meta.model.kind == "saved_model" and not meta.object_graph.nodes
    return list(meta.collection("table_initializer").node_list.value) if is_tf1 else []


def unfit_as_scalars(meta: MetaGraph, signature: Signature) -> list[str]:
    """Freezing takes an input of unknown rank for a scalar. The node that then does not fit."""
    unranked = [key for key, spec in signature.inputs.items() if spec.shape is None]
    if not unranked or not meta.object_graph.nodes:
        return []
    conflict = first_conflict(meta, signature, dict.fromkeys(unranked, ()))
    return [conflict.origin] if conflict else []


def judge(seen: Seen, node: Node) -> Judgement:
    table = generated_table("converters")["onnx"]
    if node.op == "TruncatedNormal" and seen.is_constant(node, 0):
        return BUILT_IN  # it is drawn once, and kept as a constant
    if node.op not in table["built_in"] and node.op not in _REWRITTEN:
        return Judgement("fallback" if node.op in table["fallback"] else "unsupported")
    place = _CONSTANT_INPUTS.get(node.op)
    if place is not None and node.inputs and not seen.is_constant(node, place % len(node.inputs)):
        name = seen.graph.input_names(node)[place % len(node.inputs) :][:1]
        return Judgement("unsupported", f"whose {name[0][0] if name else 'input'} is not constant")
    rule = _OBSTACLES.get(node.op)
    detail = rule(seen, node) if rule else None
    return Judgement("unsupported", detail) if detail else BUILT_IN


def _transform(seen: Seen, node: Node) -> str | None:
    if {user.op for user in seen.users(node)} != {"ComplexAbs"} or seen.is_result(node):
        return "that does not feed ComplexAbs alone"
    shape = seen.input(node, 0).shape
    return None if is_static(shape) or len(shape or ()) == 2 else "with an open size"


def _magnitude(seen: Seen, node: Node) -> str | None:
    source = seen.source(node)
    return None if source and "FFT" in source.op else "of anything but an FFT"


def _lookup(seen: Seen, node: Node) -> str | None:
    key, value = seen.attr(node, "Tin"), seen.attr(node, "Tout")
    return None if {key, value} == {"string", "int64"} else f"{key} to {value}"


def _of_rank_one(index: int) -> Callable[[Seen, Node], str | None]:
    def rule(seen: Seen, node: Node) -> str | None:
        return None if len(seen.input(node, index).shape or ()) == 1 else "by more than a vector"

    return rule


def _stack(seen: Seen, node: Node) -> str | None:
    source = seen.source(node)
    return None if source and source.op in groups.LOOPS else "of a list that no loop fills"


def _in_a_loop(seen: Seen, node: Node) -> str | None:
    is_in_a_loop = node.name in seen.flow.branch_of or node.name in seen.framed
    return None if is_in_a_loop else "outside a loop"


def _one_hot(seen: Seen, node: Node) -> str | None:
    dtype, rank = seen.attr(node, "T"), len(seen.input(node, 0).shape or ())
    return None if dtype == "float32" or rank == 1 else f"{dtype}, of more than a vector"


def _product(seen: Seen, node: Node) -> str | None:
    is_adjoint = seen.attr(node, "adj_x") or seen.attr(node, "adj_y")
    dtype = seen.attr(node, "T") or seen.attr(node, "Tout", "")
    return f"{dtype}, with an adjoint" if is_adjoint and not dtype.startswith("float") else None


def _not_of(*dtypes: str) -> Callable[[Seen, Node], str | None]:
    return lambda seen, node: dtype if (dtype := seen.attr(node, "T")) in dtypes else None


_OBSTACLES: dict[str, Callable[[Seen, Node], str | None]] = {
    **dict.fromkeys(("RFFT", "RFFT2D"), _transform),
    "FFT": lambda seen, node: "of complex numbers",
    "ComplexAbs": _magnitude,
    "LookupTableFindV2": _lookup,
    "DynamicPartition": _of_rank_one(1),
    **{f"UnsortedSegment{kind}": _of_rank_one(1) for kind in ("Sum", "Max", "Min", "Prod")},
    "TensorListStack": _stack,
    **dict.fromkeys(("TensorListSetItem", "TensorArrayWriteV3", "TensorArrayReadV3"), _in_a_loop),
    "OneHot": _one_hot,
    **dict.fromkeys(("BatchMatMul", "BatchMatMulV2", "BatchMatMulV3"), _product),
    "Log": _not_of("float16", "bfloat16"),
    **dict.fromkeys(("LeftShift", "RightShift"), _not_of("int64")),
    **dict.fromkeys(("Conv2D", "DepthwiseConv2dNative"), Seen.why_unranked),
    "Conv2DBackpropInput": lambda seen, node: seen.why_unranked(node, 2),
}
