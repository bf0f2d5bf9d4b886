"""Where each format keeps a kernel, and its layout. Each comes out as inputs by outputs."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from tb_modelview.analysis.diff.stages.operands import Operand, Operands
from tb_modelview.formats.values import Array
from tb_modelview.model.body import Node
from tb_modelview.model.graph import Graph
from tb_modelview.model.refs import Tensor

Layout = Callable[[Array], Array]
_WRAPPERS = ("TimeDistributed", "SpectralNormalization")
_GATES = ("input", "forget", "cell", "output")  # in the order in which Keras joins them


class Site(NamedTuple):
    """One kernel of a node."""

    parts: tuple[Tensor, ...]  # side by side; only a fused LSTM has several
    layout: Layout
    bias: tuple[Tensor, ...] = ()
    is_last: bool = True  # the node gives its product, so what follows may have been folded in
    factor: float = 1.0  # by which a converter may have scaled it

    def read(self, operands: Operands) -> Operand | None:
        return _joined([operands.value(part) for part in self.parts], self.layout)

    def read_bias(self, operands: Operands) -> Operand | None:
        return _joined([operands.value(part) for part in self.bias], np.ravel)


def _joined(parts: list[Operand | None], layout: Layout) -> Operand | None:
    try:
        laid = [part.arranged(layout) for part in parts if part]
        if len(laid) < len(parts) or len(laid) < 2:
            return laid[0] if len(laid) == len(parts) == 1 else None
        slacks = [np.broadcast_to(part.slack, part.values.shape) for part in laid]
        values = np.concatenate([part.values for part in laid], -1)
    except (ValueError, IndexError):  # it has not the rank that its op takes
        return None
    return Operand(values, np.concatenate(slacks, -1), tuple(w for p in laid for w in p.weights))


def _by_last(kernel: Array, count: int = 1) -> Array:
    """The last `count` axes are the outputs."""
    return kernel.reshape(-1, math.prod(kernel.shape[kernel.ndim - count :]))


def _by_first(kernel: Array) -> Array:
    return _by_last(np.moveaxis(kernel, 0, -1))


def _by_last_but_one(kernel: Array) -> Array:
    return _by_last(np.swapaxes(kernel, -1, -2))


def _by_equation(equation: str, kernel: Array) -> Array:
    inputs, _, output = equation.replace(" ", "").partition("->")
    letters = inputs.rpartition(",")[2]
    kept = [axis for axis, letter in enumerate(letters) if letter in output]
    summed = [axis for axis in range(len(letters)) if axis not in kept]
    return _by_last(kernel.transpose(summed + kept), len(kept))


_by_last_two = partial(_by_last, count=2)
# The place of the kernel among the inputs, and its layout.
_ROWS: list[tuple[str, int, Layout]] = [
    (
        """Conv2D Conv3D MatMul BatchMatMul BatchMatMulV2 BatchMatMulV3 DEPTHWISE_CONV_2D CONV_3D
        BATCH_MATMUL EMBEDDING_LOOKUP stablehlo.convolution stablehlo.dot_general""",
        1,
        _by_last,
    ),
    ("DepthwiseConv2dNative", 1, _by_last_two),
    ("Conv2DBackpropInput Conv3DBackpropInputV2 CONV_3D_TRANSPOSE", 1, _by_last_but_one),
    ("CONV_2D FULLY_CONNECTED TRANSPOSE_CONV", 1, _by_first),
    ("ResourceGather GatherV2 GATHER stablehlo.gather", 0, _by_last),
]
_OPS = {op: (place, layout) for names, place, layout in _ROWS for op in names.split()}


def sites(graph: Graph, node: Node) -> Iterator[Site]:
    if graph.translation and graph.translation.kind == "keras":
        yield from _keras_sites(graph, node)
        return
    named = {role: tuple(tensors) for role, tensors in graph.named_inputs(node).items()}
    if node.op.endswith("LSTM"):
        for way in ("", "forward_", "backward_"):
            for source in ("input", "recurrent"):
                if parts := tuple(
                    t for g in _GATES for t in named.get(f"{way}{source}_to_{g}", ())
                ):
                    bias = tuple(t for gate in _GATES for t in named.get(f"{way}{gate}_bias", ()))
                    yield Site(parts, _by_first, bias if source == "input" else (), is_last=False)
    elif node.op in ("RNN", "UNIDIRECTIONAL_SEQUENCE_RNN"):
        yield from (Site((part,), _by_first, is_last=False) for part in node.inputs[1:3])
    elif node.op == "Einsum" and len(node.inputs) == 2:
        yield Site((node.inputs[1],), partial(_by_equation, graph.attr(node, "equation", "")))
    elif node.op in _OPS and len(node.inputs) > 1:
        place, layout = _OPS[node.op]
        if graph.attr(node, "transpose_b") or graph.attr(node, "adj_y"):
            layout = _by_last_but_one
        yield Site((node.inputs[place],), layout, named.get("bias", ()))


def keras_weights(graph: Graph, node: Node) -> dict[str, Tensor]:
    """By their names within the layer."""
    assert graph.translation is not None
    call = graph.translation.records.get(node.origin)
    return dict(zip(call.weights, node.inputs[len(call.inputs) :], strict=True)) if call else {}


def _keras_sites(graph: Graph, node: Node) -> Iterator[Site]:
    weights = keras_weights(graph, node)
    kind = str(graph.attr(node, "layer") if node.op in _WRAPPERS else node.op)
    if kind == "TernaryDense":  # it computes with other values than it stores
        return
    kernels = [
        name for name in weights if name.endswith(("kernel", "embeddings")) and "copy" not in name
    ]
    is_recurrent = any("recurrent" in name for name in kernels)
    for name in kernels:
        scope = name[: name.rfind("/") + 1]
        is_first_of_two = "depthwise" in name and f"{scope}pointwise_kernel" in weights
        has_bias = f"{scope}bias" in weights and not (is_recurrent or is_first_of_two)
        is_last = (
            "output" in scope if "Attention" in kind else not (is_recurrent or is_first_of_two)
        )
        size = graph.attr(node, "key_dim") or graph.attr(node, "head_dim")
        is_query = "query" in scope and isinstance(size, int) and size > 0
        yield Site(
            (weights[name],),
            _keras_layout(graph, node, kind, name),
            (weights[f"{scope}bias"],) if has_bias else (),
            is_last=is_last and not graph.is_custom(node.op),
            factor=size**-0.5 if is_query else 1.0,
        )


def _keras_layout(graph: Graph, node: Node, kind: str, name: str) -> Layout:
    if kind == "EinsumDense":
        return partial(
            _by_equation, str(graph.attr(node, "equation") or graph.attr(node, "layer.equation"))
        )
    if "depthwise" in name or kind.startswith("Depthwise"):
        return _by_last_two
    if kind.endswith("Transpose"):
        return _by_last_but_one
    is_of_heads = any(part in name for part in ("query", "key", "value", "gate"))
    return (lambda k: k.reshape(len(k), -1)) if is_of_heads else _by_last
