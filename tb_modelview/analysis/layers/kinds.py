"""What kind of layer some nodes are, where the file does not say."""

from __future__ import annotations

import re
from collections.abc import Sequence

from tb_modelview.analysis.dataflow.constants import constant_tensor
from tb_modelview.analysis.layers.families import FAMILY_RANK, family_of
from tb_modelview.analysis.layers.members import Members
from tb_modelview.analysis.layers.scopes import unnumbered
from tb_modelview.analysis.weights.variables import variable_type
from tb_modelview.formats.dtypes import Shape, shape_of
from tb_modelview.model import op_groups as groups
from tb_modelview.model.body import Node
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.programs.counterparts import counterpart

# Keras builds these from other layers, but to their user each is one.
COMPOSITES = groups.ops("""
    MultiHeadAttention GroupedQueryAttention GroupQueryAttention RNN SimpleRNN GRU LSTM ConvLSTM1D
    ConvLSTM2D ConvLSTM3D Bidirectional TimeDistributed TextVectorization SpectralNormalization
""")
# Keras's other classes, each with ops of which its layers have at least one.
_OPS_OF_CLASSES = {
    "Activation Dropout Functional Lambda Sequential": "",
    "Add": "Add AddV2 AddN",
    "Average Normalization UnitNormalization Rescaling": "RealDiv Mul",
    "Subtract": "Sub",
    "Multiply Masking": "Mul",
    "Maximum": "Maximum",
    "Minimum": "Minimum",
    "Concatenate": "ConcatV2",
    "Dense Dot": "MatMul BatchMatMulV2",
    "EinsumDense": "Einsum",
    "Attention AdditiveAttention Softmax": "Softmax",
    "Embedding": "ResourceGather GatherV2",
    "BatchNormalization GroupNormalization LayerNormalization RMSNormalization": """
        Rsqrt FusedBatchNormV3""",
    "ReLU LeakyReLU PReLU ELU": "Relu Relu6 LeakyRelu Elu",
    "Flatten Reshape": "Reshape",
    "Permute": "Transpose",
    "RepeatVector": "Tile",
    "Resizing UpSampling{}D": "ResizeBilinear ResizeNearestNeighbor ResizeBicubic Tile ConcatV2",
    "CenterCrop Cropping{}D": "StridedSlice Slice",
    "CategoryEncoding": "OneHot DenseBincount",
    "Discretization": "Bucketize",
    "Hashing": "StringToHashBucketFast StringToHashBucketStrong",
    "IntegerLookup StringLookup": "LookupTableFindV2",
    "Conv{}D SeparableConv{}D": "Conv2D Conv3D",
    "Conv{}DTranspose": "Conv2DBackpropInput Conv3DBackpropInputV2",
    "DepthwiseConv{}D": "DepthwiseConv2dNative",
    "MaxPooling{}D": "MaxPool MaxPool3D",
    "AveragePooling{}D": "AvgPool AvgPool3D",
    "GlobalMaxPooling{}D": "Max",
    "GlobalAveragePooling{}D": "Mean Sum",
    "ZeroPadding{}D": "Pad PadV2",
}
_CLASSES = {name.lower(): (name, frozenset[str]()) for name in COMPOSITES} | {
    name.format(rank).lower(): (name.format(rank), groups.ops(ops))
    for names, ops in _OPS_OF_CLASSES.items()
    for name in names.split()
    for rank in (1, 2, 3)
}
# In a Keras model, a layer of nothing but this op on its inputs.
_CLASS_OF_OP = {
    "AddV2": "Add",
    "Sub": "Subtract",
    "Mul": "Multiply",
    "ConcatV2": "Concatenate",
    "MaxPool": "MaxPooling2D",
    "AvgPool": "AveragePooling2D",
}
_CELLS = {"lstm": "LSTM", "gru": "GRU", "simple_rnn": "SimpleRNN", "basic_rnn": "SimpleRNN"}
_CELL = re.compile(rf"({'|'.join(_CELLS)})_cell")
_RECURRENT = re.compile(r"rnn|lstm|gru|recurrent_kernel", re.IGNORECASE)
_LOOPING = groups.LOOPS | {"LoopCond"}
_ATTENTION_PARTS = {"query", "key", "value", "attention_output"}


def kind_by_name(label: str, nodes: Sequence[Node]) -> str | None:
    """Keras names a layer after its class, unless the author names it, maybe after another."""
    name = unnumbered(label)
    kind, ops = _CLASSES.get(name.replace("_", ""), (None, frozenset()))
    has_op = any(n.op in ops or n.op.startswith("stablehlo.") for n in nodes)
    return kind if name.islower() and (not ops or has_op) else None


def kind_by_only_op(members: Members, nodes: Sequence[Node]) -> str | None:
    op = counterpart(nodes[0]) if nodes else ""
    is_plain = all(
        counterpart(n) == op and (op == "ConcatV2" or n.name not in members.held) for n in nodes
    )
    return _CLASS_OF_OP.get(op) if is_plain else None


def kind_by_parts(labels: Sequence[str]) -> str | None:
    """Of a composite, by the names of its parts that have weights."""
    parts = set(map(unnumbered, labels))
    if parts == _ATTENTION_PARTS:
        return "MultiHeadAttention"
    if len(labels) == 2 and {part.partition("_")[0] for part in parts} == {"forward", "backward"}:
        return "Bidirectional"
    cells = [_CELL.fullmatch(part) for part in parts]
    return _CELLS[cells[0][1]] if len(cells) == 1 and cells[0] else None


def weight_shape(meta: MetaGraph, holder: Node) -> Shape:
    tensor = constant_tensor(holder)
    return variable_type(meta, holder)[1] if tensor is None else shape_of(tensor.tensor_shape)


def kind_by_ops(meta: MetaGraph, members: Members, nodes: Sequence[Node]) -> str:
    """Keras's name for it where ops and weights leave no doubt; otherwise its most telling op."""
    ops = set(map(counterpart, nodes))
    ops.update(node.op for node in nodes)
    weights = [holder for node in nodes for holder in members.weights(node)]
    if weights and not _LOOPING.isdisjoint(ops) and any("MatMul" in op for op in ops):
        return _looping_kind(nodes, weights)
    if weights:
        rank = max(len(weight_shape(meta, holder) or ()) for holder in weights)
        if kind := _weighted_kind(meta, nodes, ops, rank):
            return kind
    working = [node for node in nodes if node.name not in members.preparing] or nodes
    # Of two that say as much, the later gives the result.
    return min(reversed(working), key=_how_telling).op


def _looping_kind(nodes: Sequence[Node], weights: Sequence[Node]) -> str:
    """`tf.map_fn` also applies a weight in a loop, so only a cell makes it recurrent."""
    names = [node.name for node in (*nodes, *weights)]
    cells = {match[1] for name in names if (match := _CELL.search(name))}
    if len(cells) == 1:
        return _CELLS[cells.pop()]
    if cells or any(_RECURRENT.search(name) for name in names):
        return "RNN"
    owners = [node for node in nodes if node.op in groups.BRANCHING]
    return min(owners, key=lambda node: len(node.name)).op if owners else "While"


def _weighted_kind(meta: MetaGraph, nodes: Sequence[Node], ops: set[str], rank: int) -> str | None:
    convolves = not ops.isdisjoint(("Conv2D", "Conv3D"))
    if rank >= 3:
        if "DepthwiseConv2dNative" in ops:
            return f"SeparableConv{rank - 2}D" if convolves else f"DepthwiseConv{rank - 2}D"
        if convolves:
            return f"Conv{rank - 2}D"
        if not ops.isdisjoint(("Conv2DBackpropInput", "Conv3DBackpropInputV2")):
            return f"Conv{rank - 2}DTranspose"
    products = [node for node in nodes if "MatMul" in counterpart(node) or node.op == "Einsum"]
    if rank >= 2 and products:
        return "Dense" if rank == 2 and len(products) == 1 else products[0].op
    if rank == 2 and not ops.isdisjoint(("ResourceGather", "GatherV2", "Gather")):
        return "Embedding"
    fused = [node for node in nodes if "BatchNorm" in node.op]
    if fused and meta.graph.attr(fused[0], "is_training") and "Fill" in ops:
        return "LayerNormalization"  # Keras 2 borrows the fused op, with a scale of ones
    if fused or ("Rsqrt" in ops and "Mean" not in ops):
        return "BatchNormalization"
    if "Rsqrt" in ops:
        is_plain = "Reshape" not in ops and not ops.isdisjoint(("Sub", "Neg", "SquaredDifference"))
        return "LayerNormalization" if is_plain else "Normalization"
    return None


def _how_telling(node: Node) -> tuple[bool, int]:
    is_copy = node.op in groups.PASSING or node.op == "_Arg"
    return is_copy, FAMILY_RANK[family_of(node.op)]
