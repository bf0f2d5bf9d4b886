"""Convolutions, pooling, normalization and images."""

from collections.abc import Sequence

from tb_modelview.shapes.facts import (
    Call,
    Conflict,
    Dims,
    Result,
    divided,
    merge,
    merge_size,
    product,
    replaced,
    require,
)


def channel_axis(c: Call) -> int:
    return 1 if c.attr("data_format", "").startswith("NC") else -1


def _rank(c: Call) -> int:
    return 5 if "3D" in c.node.op else 4


def spatial_axes(c: Call) -> range:
    first = 2 if channel_axis(c) == 1 else 1
    return range(first, first + _rank(c) - 2)


def _slide(c: Call, window: Sequence[int], strides: Sequence[int]) -> Dims:
    """The input's shape after a window has moved over its spatial axes."""
    dims, padding = list(c.dims(0, _rank(c))), c.attr("padding")
    dilations = c.attr("dilations") or c.attr("rates") or [1] * len(dims)
    pads = c.required("explicit_paddings") if padding == "EXPLICIT" else [0] * 2 * len(dims)
    require(len(strides) == len(dilations) == len(dims) and min(strides) > 0)
    for axis, width in zip(spatial_axes(c), window, strict=True):
        reach = 1 if padding == "SAME" else (width - 1) * dilations[axis] + 1
        room = dims[axis] + sum(pads[2 * axis : 2 * axis + 2]) - reach
        if dims[axis] < 0 or reach < 1:
            dims[axis] = -1
        elif room + strides[axis] < 0:
            raise Conflict(f"a window of {reach} does not fit in size {dims[axis]}")
        else:
            dims[axis] = room // strides[axis] + 1
    return tuple(dims)


def convolution(c: Call) -> Result:
    *window, inputs, outputs = c.dims(1, _rank(c))
    dims, axis = _slide(c, window, c.required("strides")), channel_axis(c)
    if "Depthwise" in c.node.op:
        return replaced(dims, axis, product([merge_size(dims[axis], inputs), outputs]))
    divided(outputs, divided(dims[axis], inputs))  # among the groups
    return replaced(dims, axis, outputs)


def dilation(c: Call) -> Result:
    return _slide(c, c.dims(1, 3)[:2], c.required("strides"))


def pool(c: Call) -> Result:
    is_dynamic = c.node.op == "MaxPoolV2"
    window, strides = (
        (c.ints(1), c.ints(2)) if is_dynamic else (c.required("ksize"), c.required("strides"))
    )
    require(len(window) == _rank(c))
    dims, axis = _slide(c, [window[i] for i in spatial_axes(c)], strides), channel_axis(c)
    return replaced(dims, axis, divided(dims[axis], window[axis]))


def bias_add(c: Call) -> Result:
    axis = channel_axis(c)
    dims = c.dims(0, least=2 if axis == 1 else 1)
    return replaced(dims, axis, merge_size(dims[axis], c.dims(1, 1)[0]))


def bias_gradient(c: Call) -> Result:
    if c.shape(0) is None:
        return (-1,)
    return (c.dims(0, least=2)[channel_axis(c)],)


def batch_norm(c: Call) -> list[Result]:
    dims, axis = c.dims(0, len(c.attr("data_format", "NHWC")), least=2), channel_axis(c)
    channels = merge_size(dims[axis], c.dims(1, 1)[0])
    return [replaced(dims, axis, channels), *[(channels,)] * 4]


def batch_norm_gradient(c: Call) -> list[Result]:
    return [merge(c.shape(0), c.shape(1)), c.shape(2), c.shape(2), (0,), (0,)]


def resize(c: Call) -> Result:
    batch, _, _, channels = c.dims(0, 4)
    return (batch, *c.sizes(1, 2), channels)


def depth_to_space(c: Call) -> Result:
    dims, block, axis = list(c.dims(0, 4)), c.required("block_size"), channel_axis(c)
    grows = c.node.op == "DepthToSpace"
    for i in spatial_axes(c):
        dims[i] = product([dims[i], block]) if grows else divided(dims[i], block)
    dims[axis] = divided(dims[axis], block**2) if grows else product([dims[axis], block**2])
    return tuple(dims)


def image_patches(c: Call) -> Result:
    require(len(c.required("ksizes")) == 4)
    window = c.required("ksizes")[1:3]
    dims = _slide(c, window, c.required("strides"))
    return replaced(dims, -1, product([dims[-1], *window]))


def cross_entropy(c: Call) -> list[Result]:
    return [c.dims(0, 2)[:1], c.dims(0, 2)]


def combined_nms(c: Call) -> list[Result]:
    batch, boxes = c.dims(0, 4)[0], -1 if c.attr("pad_per_class") else c.size(3)
    return [(batch, boxes, 4), (batch, boxes), (batch, boxes), (batch,)]


def real_fft(c: Call) -> Result:
    length = c.sizes(1, 1)[0]
    size = length if c.node.op == "IRFFT" or length <= 0 else length // 2 + 1
    return replaced(c.dims(0), -1, size)


def fused_steps(c: Call) -> list[Result]:
    """Each gate and state of a `BlockLSTM`, at each step."""
    return [(*c.dims(1, 3)[:2], c.dims(2, 2)[1])] * len(c.dtypes)


def cudnn_rnn(c: Call) -> list[Result]:
    directions = 2 if c.attr("direction") == "bidirectional" else 1
    state = c.dims(1, 3)
    cell = c.shape(2) if c.attr("rnn_mode") == "lstm" else None
    return [(*c.dims(0, 3)[:2], product([state[2], directions])), state, cell]
