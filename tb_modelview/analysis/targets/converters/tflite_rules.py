"""What TFLite's converter does that converting one op alone does not show."""

from collections.abc import Callable

from tb_modelview.analysis.targets.converters.seen import BUILT_IN, Judgement, Seen, is_static
from tb_modelview.formats.dtypes import compatible
from tb_modelview.model import op_groups as groups
from tb_modelview.model.body import Node

_LISTS = groups.ops("""
    TensorListReserve TensorListFromTensor TensorListGetItem TensorListSetItem TensorListStack
    TensorListLength TensorListResize TensorListConcatV2 EmptyTensorList TensorListPushBack
""")
_TF1_CONTROL_FLOW = groups.ops("Switch Merge Enter NextIteration LoopCond")
_HIGHEST_SLICED_RANK = 6


def special(seen: Seen, node: Node) -> Judgement | None:
    """For the ops that it rewrites, or fuses with their neighbours."""
    rule = _SPECIAL.get(node.op)
    return rule(seen, node) if rule else None


def obstacle(seen: Seen, node: Node) -> str | None:
    """What keeps a node from being built in, though its op and dtypes are."""
    rule = _OBSTACLES.get(node.op)
    return rule(seen, node) if rule else None


def _always(seen: Seen, node: Node) -> Judgement:
    return BUILT_IN


def _exit(seen: Seen, node: Node) -> Judgement:
    """The rewritten loop has other names, so the converter no longer finds such an output."""
    if any(name == node.name for name, _ in seen.flow.outputs.values()):
        return Judgement("unsupported", "as an output, with no Identity after it")
    return BUILT_IN


def _table(seen: Seen, node: Node) -> Judgement:
    table = node if node.op == "HashTableV2" else seen.source(node)
    if table is None or table.op != "HashTableV2":
        return Judgement("fallback")
    key, value = seen.attr(table, "key_dtype"), seen.attr(table, "value_dtype")
    return (
        BUILT_IN
        if {key, value} == {"string", "int64"}
        else Judgement("fallback", f"{key} to {value}")
    )


def _gelu(seen: Seen, node: Node) -> Judgement | None:
    """`x * 0.5 * erfc(-x / √2)`, or the same with `1 + erf`, is fused into one op."""
    x = node
    for _ in range(3):
        data = [i for i in range(len(x.inputs)) if not seen.is_constant(x, i)]
        before = seen.source(x, data[0]) if len(data) == 1 else None
        if before is None:
            return None
        if x is not node and _multiplies(seen, node, before):
            return BUILT_IN if seen.attr(node, "T") == "float32" else None
        if before.op not in ("Mul", "RealDiv", "Neg"):
            return None
        x = before
    return None


def _multiplies(seen: Seen, error_function: Node, x: Node) -> bool:
    users = seen.users(error_function)
    if error_function.op == "Erf":
        users = [after for user in users if user.op == "AddV2" for after in seen.users(user)]
    for product in (user for user in users if user.op == "Mul"):
        factors = list(filter(None, (seen.source(product, i) for i in (0, 1))))
        halves = [factor for factor in factors if factor.op == "Mul"]
        later = [user for user in seen.users(product) if user.op == "Mul"]
        if x in (*factors, *(seen.source(n, i) for n in (*halves, *later) for i in (0, 1))):
            return True
    return False


def _list(seen: Seen, node: Node) -> Judgement:
    """A list becomes one tensor, for which its items must be numbers of a fixed shape."""
    dtype = seen.attr(node, "element_dtype", "")
    if dtype in ("string", "float16") or dtype.startswith("complex"):
        return Judgement("fallback", dtype)
    if dtype in ("float64", "uint8") and node.op == "TensorListSetItem":
        return Judgement("unsupported", dtype)
    if node.op == "TensorListSetItem" and not is_static(seen.input(node, 2).shape):
        return Judgement("fallback", "whose items have an open size")
    return BUILT_IN


def _gather(seen: Seen, node: Node) -> Judgement | None:
    is_vector = len(seen.input(node, 0).shape or ()) == 1
    return BUILT_IN if seen.attr(node, "Tparams") == "string" and is_vector else None


def _atan2(seen: Seen, node: Node) -> Judgement | None:
    is_taken = seen.attr(node, "T") in ("float32", "float64")
    is_alike = compatible(seen.input(node, 0).shape, seen.input(node, 1).shape)
    return Judgement("unsupported", "that broadcasts") if is_taken and not is_alike else None


def _fft(seen: Seen, node: Node) -> Judgement | None:
    """Of real data it is rewritten as an RFFT, even where that cannot take the data."""
    source = seen.source(node)
    dtype = seen.attr(source, "SrcT") if source and source.op == "Cast" else "complex64"
    if dtype == "float32" and is_static((seen.input(node, 0).shape or (-1,))[-1:]):
        return BUILT_IN
    is_taken = dtype in ("float32", "float64", "complex64", "complex128")
    return None if is_taken else Judgement("unsupported", f"of {dtype}")


def _einsum(seen: Seen, node: Node) -> Judgement | None:
    """Of one operand it is a Transpose, a Sum, or both."""
    if len(node.inputs) != 1:
        return None
    given, _, kept = seen.attr(node, "equation", "").partition("->")
    dtypes = ["int32", "int64", *(["int8", "uint8"] if len(given) == len(kept) else [])]
    return BUILT_IN if seen.attr(node, "T") in dtypes else None


def _division(seen: Seen, node: Node) -> Judgement | None:
    """By a constant it is a plain division."""
    is_plain = seen.attr(node, "T") == "float16" and seen.is_constant(node, 1)
    return BUILT_IN if is_plain else None


def _convolution(seen: Seen, node: Node) -> str | None:
    shape = seen.input(node, 0).shape or (-1,)
    is_nchw = seen.attr(node, "data_format") == "NCHW" and len(shape) > 1
    if shape[1 if is_nchw else -1] < 0:
        return "with an open number of channels"
    return seen.why_unranked(node)


def _transposed(seen: Seen, node: Node) -> str | None:
    return "with dilation" if set(seen.attr(node, "dilations", [1])) != {1} else None


def _slice(seen: Seen, node: Node) -> str | None:
    """New axes are added first, by a Reshape that can leave only one size open."""
    shape, new = seen.input(node, 0).shape, bin(seen.attr(node, "new_axis_mask", 0)).count("1")
    if new and (shape is None or shape.count(-1) > 1):
        return "that adds an axis to a tensor with several open sizes"
    rank = len(shape or ()) + new
    return f"of rank {rank}" if rank > _HIGHEST_SLICED_RANK else None


def _pool(seen: Seen, node: Node) -> str | None:
    sizes = [*seen.attr(node, "ksize", [])[::3], *seen.attr(node, "strides", [])[::3]]
    if seen.attr(node, "data_format") == "NHWC" and any(size != 1 for size in sizes):
        return "across channels"
    return "with explicit padding" if seen.attr(node, "padding") == "EXPLICIT" else None


_SPECIAL: dict[str, Callable[[Seen, Node], Judgement | None]] = {
    **dict.fromkeys(groups.IFS | groups.LOOPS, _always),
    **dict.fromkeys(_TF1_CONTROL_FLOW, _always),  # which becomes If and While
    **dict.fromkeys(("ResourceGather", "ResourceGatherNd"), _always),
    **dict.fromkeys(("AssignVariableOp", "AssignAddVariableOp", "AssignSubVariableOp"), _always),
    **dict.fromkeys(("HashTableV2", "LookupTableFindV2", "LookupTableSizeV2"), _table),
    **dict.fromkeys(("Erf", "Erfc"), _gelu),
    **dict.fromkeys(_LISTS, _list),
    "Exit": _exit,
    "GatherV2": _gather,
    "Atan2": _atan2,
    "FFT": _fft,
    "Einsum": _einsum,
    "DivNoNan": _division,
    "XlaCallModule": _always,
}
_OBSTACLES: dict[str, Callable[[Seen, Node], str | None]] = {
    "MaxPool": _pool,
    "AvgPool": _pool,
    "Conv2D": _convolution,
    "DepthwiseConv2dNative": _convolution,
    "Conv2DBackpropInput": _transposed,
    "StridedSlice": _slice,
}
