"""Floating-point operations per op. A multiply-add is 2. To add an op, add it to a row.

The counts follow TensorFlow's profiler wherever it has one. Activations, which it leaves out,
count 1 for each element.
"""

import math
from collections.abc import Callable

from tb_modelview.formats.dtypes import Shape
from tb_modelview.model import op_groups as groups
from tb_modelview.shapes import rules
from tb_modelview.shapes.facts import Call, Undetermined
from tb_modelview.shapes.math_rules import einsum_sizes

CostRule = Callable[[Call, Shape], int]  # the call, and the shape of its first output


def _count(shape: Shape) -> int:
    if shape is None or -1 in shape:
        raise Undetermined
    return math.prod(shape)


def _per_output(times: int) -> CostRule:
    return lambda c, out: times * _count(out)


def _mat_mul(c: Call, out: Shape) -> int:
    is_flipped = c.attr("transpose_a") or c.attr("adj_x")
    return 2 * _count(out) * _count((c.dims(0, least=2)[-2 if is_flipped else -1],))


def _einsum(c: Call, out: Shape) -> int:
    sizes, batch, _ = einsum_sizes(c)
    return len(c.inputs) * _count((*batch, *sizes.values()))


def _batch_norm(c: Call, out: Shape) -> int:
    per_element, per_channel = (5, 3) if c.attr("is_training") else (2, 6)
    return per_element * _count(out) + per_channel * _count(c.shape(1))


_ROWS: list[tuple[str, CostRule]] = [
    ("Conv2D Conv3D QuantizedConv2D", lambda c, out: 2 * _count(out) * _count(c.dims(1)[:-1])),
    ("DepthwiseConv2dNative Dilation2D", lambda c, out: 2 * _count(out) * _count(c.dims(1)[:2])),
    (
        "Conv2DBackpropInput Conv3DBackpropInputV2",
        lambda c, out: 2 * _count(c.shape(2)) * _count(c.dims(1)[:-1]),
    ),
    ("MatMul SparseMatMul QuantizedMatMul BatchMatMul BatchMatMulV2 BatchMatMulV3", _mat_mul),
    ("Einsum", _einsum),
    (rules.UNARY_MATH + rules.BINARY_MATH, _per_output(1)),
    (
        "BiasAdd BiasAddV1 Equal NotEqual QuantizedAdd QuantizedMul QuantizedRelu Cumsum",
        _per_output(1),
    ),
    ("Rsqrt SquaredDifference ClipByValue", _per_output(2)),
    ("Softmax LogSoftmax", _per_output(5)),
    ("AddN", lambda c, out: _count(out) * (len(c.inputs) - 1)),
    ("Sum Prod Max Min ArgMax ArgMin", lambda c, out: _count(c.shape(0)) - _count(out)),
    ("Mean", lambda c, out: _count(c.shape(0))),
    ("L2Loss", lambda c, out: 3 * _count(c.shape(0)) - 1),
    (
        "MaxPool AvgPool MaxPool3D AvgPool3D QuantizedMaxPool QuantizedAvgPool",
        lambda c, out: _count(out) * _count(tuple(c.required("ksize"))),
    ),
    ("FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3", _batch_norm),
]
COST_RULES = {op: rule for names, rule in _ROWS for op in names.split()}

# These move or pick values and do no arithmetic.
FREE = groups.WIRING | groups.ops("""
    Shape ShapeN Size Rank Cast Bitcast Transpose Concat ConcatV2 Pack Unpack Split SplitV Slice
    StridedSlice Gather GatherV2 GatherNd ResourceGather ResourceGatherNd Tile Pad PadV2 MirrorPad
    Fill Range ZerosLike OnesLike OneHot BroadcastTo Select SelectV2 Where Reverse ReverseV2
    SpaceToBatchND BatchToSpaceND DepthToSpace SpaceToDepth ResizeNearestNeighbor EnsureShape
    LogicalAnd LogicalOr LogicalNot All Any TensorListReserve TensorListFromTensor TensorListStack
    TensorListGetItem TensorListSetItem LookupTableFindV2 LookupTableSizeV2 ParseExample
    ParseExampleV2 SparseToDense SparseReshape AsString StringToHashBucketFast AssignVariableOp
""")
