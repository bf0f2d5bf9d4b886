"""Batch norm goes into the kernel before it, and so does any other scale or shift by channel.

    Conv2D(kernel) -> Add(bias) -> FusedBatchNorm        becomes       Conv2D(kernel') -> BiasAdd

Keras 3 writes a bias as an Add, and batch norm as a Mul and an Add: those are folded alike. The
chain ends at a tensor that anything else uses.
"""

from typing import NamedTuple

import numpy as np

from tb_modelview.formats.dtypes import dtype_number
from tb_modelview.formats.values import Array
from tb_modelview.model.body import Node
from tb_modelview.model.op_groups import ops
from tb_modelview.model.refs import Tensor
from tb_modelview.transforms.optimize.draft import FLOATS, Draft

_PRODUCTS = ops("MatMul BatchMatMulV2")
_LINEAR = _PRODUCTS | ops("Conv2D Conv3D DepthwiseConv2dNative Conv2DBackpropInput")
_NORMS = ops("FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3")
_ARITHMETIC = ops("Add AddV2 Sub Mul RealDiv")


class _Affine(NamedTuple):
    scale: Array
    shift: Array


class _Channels(NamedTuple):
    width: int
    is_first: bool  # right after the batch, and not last
    rank: int | None


def fold_batch_norm(draft: Draft) -> None:
    results = {name for name, _ in draft.flow.outputs.values()}
    for node in draft.flow.body.ordered:
        if node.op not in _LINEAR or node.name in draft.framed or len(node.inputs) < 2:
            continue
        if draft.dtype((node.name, 0)) in FLOATS and draft.is_constant(node.inputs[1]):
            _fold_after(draft, node, results)


def _kernel_layout(draft: Draft, node: Node) -> tuple[int, ...] | None:
    """The shape in which the scales of the channels multiply the kernel."""
    shape = draft.shape(node.inputs[1]) or ()
    if len(shape) < 2 or (node.op in _PRODUCTS and len(shape) != 2):
        return None
    if node.op == "DepthwiseConv2dNative":
        return shape[-2:]
    is_turned = draft.graph.attr(node, "transpose_b") or draft.graph.attr(node, "adj_y")
    return (shape[-2], 1) if is_turned or node.op == "Conv2DBackpropInput" else shape[-1:]


def _fold_after(draft: Draft, linear: Node, results: set[str]) -> None:
    layout = _kernel_layout(draft, linear)
    if layout is None:
        return
    count, is_first = int(np.prod(layout)), _is_channels_first(draft, linear)
    total, steps, node = _Affine(np.ones(count), np.zeros(count)), [], linear
    while node.name not in results and (user := _only_user(draft, node)):
        shape = draft.shape((node.name, 0))
        channels = _Channels(count, is_first, None if shape is None else len(shape))
        with np.errstate(all="ignore"):
            step = _affine(draft, user, (node.name, 0), channels)
            if step is not None and np.isfinite(step).all():
                total = _Affine(total.scale * step.scale, total.shift * step.scale + step.shift)
                steps.append((user, node.name))
            elif not _keeps_channels(draft, user, node, channels):
                break
        node = user
    if steps and [user.op for user, _ in steps] != ["BiasAdd"]:
        _rewrite(draft, linear, steps, total._replace(scale=total.scale.reshape(layout)), is_first)


def _is_channels_first(draft: Draft, node: Node) -> bool:
    return str(draft.graph.attr(node, "data_format", "")).startswith("NC")


def _only_user(draft: Draft, node: Node) -> Node | None:
    users = draft.flow.body.consumers.get(node.name, [])
    if len(users) != 1 or users[0].name in draft.framed or node.name in users[0].controls:
        return None
    ports = [port for name, port in users[0].inputs if name == node.name]
    return users[0] if ports == [0] else None


def _keeps_channels(draft: Draft, node: Node, before: Node, channels: _Channels) -> bool:
    """As what follows a 1D or dilated convolution does, or a Dense on more than two axes."""
    shape = draft.shape((node.name, 0)) or ()
    if (
        channels.is_first
        or node.inputs[0] != (before.name, 0)
        or shape[1:][-1:] != (channels.width,)
    ):
        return False
    if node.op == "BatchToSpaceND":
        return draft.shape(node.inputs[1]) == (len(shape) - 2,)
    return node.op in ("Reshape", "Squeeze")


def _affine(draft: Draft, node: Node, tensor: Tensor, channels: _Channels) -> _Affine | None:
    """What the node does to each channel of the tensor, if that is all it does."""
    others = [other for other in node.inputs if other != tensor]
    is_known = node.op in _NORMS | _ARITHMETIC or node.op == "BiasAdd"
    if not is_known or not others or not all(map(draft.is_constant, others)):
        return None
    if any(draft.giver(other).controls for other in others):
        return None
    if node.op in _ARITHMETIC:
        values = _by_channel(draft, others[0], channels)
        return None if values is None else _arithmetic(node.op, values, node.inputs[0] == tensor)
    is_aligned = node.inputs[0] == tensor and _is_channels_first(draft, node) == channels.is_first
    if not is_aligned or any(draft.shape(other) != (channels.width,) for other in others):
        return None
    vectors = [draft.array(other).astype(np.float64) for other in others]
    if node.op == "BiasAdd":
        return _Affine(np.ones(channels.width), vectors[0])
    if len(vectors) != 4 or draft.graph.attr(node, "is_training") or _gives_more(draft, node):
        return None
    gamma, beta, mean, variance = vectors
    scale = gamma / np.sqrt(variance + draft.graph.attr(node, "epsilon"))
    return _Affine(scale, beta - mean * scale)


def _gives_more(draft: Draft, norm: Node) -> bool:
    """Whether anything uses its statistics."""
    users = draft.flow.body.consumers.get(norm.name, ())
    tensors = [*draft.flow.outputs.values(), *(tensor for user in users for tensor in user.inputs)]
    return any(port for name, port in tensors if name == norm.name)


def _by_channel(draft: Draft, operand: Tensor, channels: _Channels) -> Array | None:
    shape, rank = draft.shape(operand) or (), channels.rank
    if rank is None or len(shape) > rank:
        return None
    sizes = [1] * (rank - len(shape)) + list(shape)
    if sizes.pop(1 if channels.is_first else -1) not in (1, channels.width) or set(sizes) - {1}:
        return None
    return np.broadcast_to(draft.array(operand).astype(np.float64).reshape(-1), channels.width)


def _arithmetic(op: str, values: Array, is_on_the_right: bool) -> _Affine | None:
    ones, zeros = np.ones_like(values), np.zeros_like(values)
    if op == "Mul":
        return _Affine(values, zeros)
    if op == "RealDiv":
        return _Affine(1 / values, zeros) if is_on_the_right else None
    if op == "Sub":
        return _Affine(ones, -values) if is_on_the_right else _Affine(-ones, values)
    return _Affine(ones, values)


def _rewrite(
    draft: Draft, linear: Node, steps: list[tuple[Node, str]], total: _Affine, is_first: bool
) -> None:
    """Each step comes with the name of the node before it."""
    dtype, kernel = draft.dtype((linear.name, 0)) or "", draft.array(linear.inputs[1])
    wide = np.float64 if dtype == "float64" else np.float32
    with np.errstate(all="ignore"):
        bias = total.shift.astype(kernel.dtype)
        scaled = None
        if (total.scale != 1).any():
            scaled = (kernel * total.scale.astype(wide)).astype(kernel.dtype, copy=False)
    if not np.isfinite(bias).all() or (scaled is not None and not _is_faithful(kernel, scaled)):
        return
    if scaled is not None:
        inputs, waits = list(linear.inputs), draft.giver(linear.inputs[1]).controls
        inputs[1] = draft.new_constant(f"{linear.name}/kernel", scaled, dtype, waits)
        draft.put(linear.rewired(inputs, linear.controls))
    for node, before in steps:
        draft.make_copy(node, (before, 0))
    if any(node.op not in ("Mul", "RealDiv") for node, _ in steps):
        last, before = steps[-1]
        inputs = [(before, 0), draft.new_constant(f"{last.name}/bias", bias, dtype)]
        layout = {"s": b"NCHW" if is_first else b"NHWC"}
        attr = {"T": {"type": dtype_number(dtype)}, "data_format": layout}
        draft.put(Node.new(last.name, "BiasAdd", inputs, last.controls, **attr))


def _is_faithful(kernel: Array, scaled: Array) -> bool:
    """Scaled weights may leave the narrow range of float16, at either end."""
    if not np.isfinite(scaled).all():
        return False
    if scaled.dtype != np.float16:
        return True
    is_lost = (np.abs(scaled) < np.finfo(np.float16).tiny) & (np.abs(scaled) < np.abs(kernel))
    return bool(is_lost.mean() < 0.05)
