"""The importer's rules for convolutions, products, pools and arithmetic."""

import math
from collections.abc import Callable
from itertools import accumulate

from tb_modelview.analysis.targets.opencv.layer import Layer, may_equal, need
from tb_modelview.analysis.targets.opencv.layouts import channels_first, stated_layout
from tb_modelview.formats.dtypes import shape_of
from tb_modelview.model.op_groups import ops
from tb_modelview.shapes.facts import Dims, product

Rule = Callable[[Layer], Dims]
_FUSED_FORWARD = ops("BiasAdd Add Mul BatchToSpaceND BatchNorm FusedBatchNorm FusedBatchNormV3")


def _spatial(layer: Layer, name: str, count: int) -> list[int]:
    values = layer.attr(name) or [1] * (count + 2)
    is_first = stated_layout(layer.node) == "NCHW"
    need(len(values) == count + 2, f"cannot use its `{name}`")
    need(values[0] == values[1 if is_first else -1] == 1, f"takes `{name}` only across the image")
    need(count == 2 or stated_layout(layer.node), "needs its attribute `data_format` written out")
    need(min(values) > 0, f"cannot use its `{name}`")
    return list(values[2:] if is_first else values[1:-1])


def _slid(layer: Layer, sizes: Dims, window: Dims | list[int], pads: list[int] | None) -> Dims:
    """`pads` are the totals that take the place of the node's own padding."""
    padding, explicit = layer.attr("padding"), layer.attr("explicit_paddings") or []
    if pads is None and padding == "EXPLICIT" and len(explicit) == 8:
        first = 4 if stated_layout(layer.node) == "NCHW" else 2
        pads = [sum(explicit[at : at + 2]) for at in (first, first + 2)]
    strides, results = _spatial(layer, "strides", len(sizes)), []
    for axis, (size, stride) in enumerate(zip(sizes, strides, strict=True)):
        is_same = pads is None and padding == "SAME"
        reach = size if is_same else size + (pads[axis] if pads else 0) - window[axis] + 1
        need(size < 0 or reach > 0, "finds its input smaller than its window")
        results.append(-1 if size < 0 else -(-reach // stride))
    return tuple(results)


def _take_bias(layer: Layer, users: list[Layer], width: int) -> None:
    """The next node is taken for a bias, whatever it adds."""
    constants = [index for index in range(len(users[0].node.inputs)) if users[0].is_constant(index)]
    need(len(constants) == 1, f'takes "{users[0].node.name}" for its bias, which is no constant')
    count = math.prod(users[0].weights(constants[0]))
    need(count == width, f'takes "{users[0].node.name}" for its bias, which has another size')
    layer.absorb(users[0])
    if len(layer.net.body.consumers[layer.node.name]) > 1:
        layer.misreads("adds the bias for its other users too")


def convolution(layer: Layer, before: Layer | None = None, pads: list[int] | None = None) -> Dims:
    """`before` is a Pad or SpaceToBatchND that becomes part of it."""
    kernel = layer.weights(1)
    need(len(kernel) in (4, 5), "cannot use its kernel")
    is_depthwise = layer.node.op == "DepthwiseConv2dNative"
    width = kernel[-2] * kernel[-1] if is_depthwise else kernel[-1]
    if len(users := layer.users("BiasAdd")) == 1:
        _take_bias(layer, users, width)
    for user in layer.users("BatchToSpaceND"):
        layer.absorb(user)
    layer.layout = layer.layout or "NHWC"
    if set(layer.attr("dilations") or ()) - {1}:
        layer.misreads("ignores its dilations")
    window = list(kernel[:-2])
    if before and before.node.op == "SpaceToBatchND":
        window = [(k - 1) * rate + 1 for k, rate in zip(window, before.ints(1), strict=False)]
    shape = (before or layer).dims(len(kernel))
    taken = 1 if is_depthwise else kernel[-2]
    groups, rest = divmod(shape[1], taken or 1)
    fits = shape[1] < 0 or (groups and not rest and width % groups == 0)
    need(fits, f"finds {shape[1]} channels in its input, where the kernel takes {kernel[-2]}")
    return (shape[0], width, *_slid(layer, shape[2:], window, pads))


def _convolutions_after(layer: Layer) -> list[Layer]:
    return layer.users("Conv2D") or layer.users("DepthwiseConv2dNative")


def _joined(layer: Layer, users: list[Layer], pads: list[int]) -> Dims:
    need(len(users) == 1, "takes it only right before one convolution")
    need(len(layer.net.body.consumers[layer.node.name]) == 1, "lets only a convolution use it")
    layer.absorb(users[0])
    shape = convolution(users[0], layer, pads)
    layer.layout = users[0].layout
    return shape


def _dilation(layer: Layer) -> Dims:
    layer.takes(3)
    need(len(layer.ints(1)) == 2, "dilates only over two axes")
    pads = layer.ints(2)
    need(len(pads) == 4, "cannot use its paddings")
    shape = _joined(layer, _convolutions_after(layer), [2 * pads[0], 2 * pads[2]])
    for user in _convolutions_after(layer)[0].users("BatchToSpaceND"):
        crops = user.ints(2) if user.is_constant(2) else []
        if len(crops) == 4 and (pads[1] - crops[1], pads[3] - crops[3]) != (pads[0], pads[2]):
            layer.misreads("pads both sides alike")
    return shape


def _pad(layer: Layer) -> Dims:
    flat = layer.ints(1)
    pairs = list(zip(flat[::2], flat[1::2], strict=False))
    users = _convolutions_after(layer) if layer.node.op == "Pad" else []
    if len(pairs) == 4 and users and all(before == after for before, after in pairs[1:3]):
        if users[0].attr("padding") != "VALID" or any(pairs[3]):
            layer.misreads("takes it for all the padding of the convolution after it")
        return _joined(layer, users, [sum(pair) for pair in pairs[1:3]])
    if layer.attr("mode") == "SYMMETRIC":
        layer.misreads("pads as REFLECT does")
    totals = tuple(map(sum, pairs))
    totals = channels_first(totals) if len(totals) == 4 else totals
    shape = layer.shape()
    need(len(totals) <= len(shape), "holds its input with fewer axes than it pads")
    is_spatial = len(shape) == 4 and not any(totals[:2])
    need(layer.node.op == "Pad" or is_spatial, "mirrors only the height and width of an image")
    totals += (0,) * (len(shape) - len(totals))
    return tuple(
        size if size < 0 else size + more for size, more in zip(shape, totals, strict=True)
    )


def _deconvolution(layer: Layer) -> Dims:
    """Its inputs are the data and the kernel if it was fused, and otherwise as TensorFlow's."""
    is_fused = layer.node.op == "Deconvolution"
    kernel, wanted = layer.weights(1), [] if is_fused else layer.ints(0)
    need(len(kernel) == 4 and len(wanted) in (0, 4), "cannot use its kernel or its output's shape")
    if len(users := layer.users("BiasAdd")) == 1:
        _take_bias(layer, users, kernel[2])
    if set(layer.attr("dilations") or ()) - {1}:
        layer.misreads("ignores its dilations")
    shape, sizes = layer.dims(4, index=0 if is_fused else 2), []
    need(may_equal(shape[1], kernel[3]), f"finds {shape[1]} channels in its input")
    wanted = wanted[2:] if stated_layout(layer.node) == "NCHW" else wanted[1:3]
    for axis, stride in enumerate(_spatial(layer, "strides", 2)):
        last = 1 if layer.attr("padding") == "SAME" else kernel[axis]
        more = (wanted[axis] - last) % stride if wanted else (stride - 1) * (last == 1)
        sizes.append(-1 if shape[2 + axis] < 0 else (shape[2 + axis] - 1) * stride + last + more)
    return (shape[0], kernel[2], *sizes)


def _pool(layer: Layer) -> Dims:
    count = 3 if layer.node.op.endswith("3D") else 2
    window, shape = _spatial(layer, "ksize", count), layer.dims(count + 2)
    return (*shape[:2], *_slid(layer, shape[2:], window, None))


def _product(layer: Layer) -> Dims:
    layer.takes(2)
    is_turned = layer.attr("transpose_a") or layer.attr("transpose_b")
    users = layer.users("BiasAdd") or layer.users("Add")
    layer.layout = "PLANAR"
    if not layer.is_constant(0) and not layer.is_constant(1):
        first, second = layer.shape(0), layer.shape(1)
        need(len(first) == len(second) > 1, "multiplies only tensors of one rank")
        first, second = (
            (*shape[:-2], shape[-1], shape[-2]) if layer.attr(f"transpose_{side}") else shape
            for shape, side in ((first, "a"), (second, "b"))
        )
        need(may_equal(first[-1], second[-2]), "holds its operands in shapes that do not fit")
        if len(users) == 1:
            _take_bias(layer, users, second[-1])
        return (*first[:-1], second[-1])
    place = int(layer.is_constant(1))
    kernel = layer.weights(place)
    need(len(kernel) == 2, "takes only a matrix for a kernel")
    taken, width = kernel if place else kernel[::-1]
    if len(users) == 1:
        _take_bias(layer, users, width)
    if is_turned or not place:
        layer.misreads("ignores the order and the transposes of its operands")
    shape = layer.shape(1 - place)
    layer.runs_if(
        may_equal(product(shape[1:]), taken), "finds an input that its kernel does not fit"
    )
    return shape[0], width


def _spread(layer: Layer, shape: Dims, count: int, axis: int) -> None:
    """The values must fill some axes exactly, from this one on."""
    totals = accumulate(shape[axis:], lambda a, b: product((a, b)))
    with_batch = "" if axis else ", and only at a batch of 1"
    fits = any(may_equal(total, count) for total in totals)
    layer.runs_if(fits, f"broadcasts this only along its second axis{with_batch}")


def _with_constant(layer: Layer, axis: int) -> Dims:
    layer.takes(2)
    place = int(not layer.is_constant(0))
    need(not layer.is_constant(1 - place), "does not compute on constants")
    count, shape = layer.value_count(place), layer.shape(1 - place)
    is_fused = count == product(shape[1:2]) and _follows_a_convolution(layer, 1 - place)
    if count > 1:
        if not is_fused:
            _spread(layer, shape, count, axis)
        sizes = shape_of(layer.constant(place).tensor_shape) or ()
        is_by_channel = sizes[-1:] == (count,)
        is_right = {2: True, 3: count == product(shape[1:])}.get(len(shape), is_by_channel)
        if layer.layout != "NCHW" and not is_right:
            layer.misreads("broadcasts its constant over other axes")
    return shape


def _elementwise(layer: Layer) -> Dims:
    need(not layer.node.controls, "takes a control edge for an input")
    shapes = [layer.shape(index) for index in range(len(layer.node.inputs))]
    full = [shape for shape in shapes if set(shape[2:]) - {1}] or shapes
    need(len(shapes) > 1 and 1 < len(full[0]) <= 5, "takes two or more tensors of 2 to 5 axes")
    for shape in shapes:
        is_alike = all(map(may_equal, shape if shape in full else shape[:2], full[0]))
        need(is_alike and len(shape) == len(full[0]), "broadcasts only one value for each channel")
    return full[0]


def _sum(layer: Layer) -> Dims:
    if not any(map(layer.is_constant, range(len(layer.node.inputs)))):
        return _elementwise(layer)
    if layer.node.op == "Sub" and layer.is_constant(0):
        layer.misreads("subtracts the constant, and not from it")
    return _with_constant(layer, 0)


def _multiplication(layer: Layer) -> Dims:
    layer.takes(2)
    is_division = layer.node.op == "RealDiv"
    if not layer.is_constant(0) and not layer.is_constant(1):
        if layer.net.knows_shapes:
            layer.asks_for_shapes()
        first, second = layer.shape(0), layer.shape(1)
        is_by_channel = any(set(shape[2:]) <= {1} for shape in (first, second))
        if not layer.net.knows_shapes or first == second or is_by_channel:
            return _elementwise(layer)
        need(not is_division, "divides only tensors of one shape")
        _spread(layer, first, product(second), 1)
        layer.misreads("broadcasts its second operand over other axes")
        return first
    need(not (is_division and layer.is_constant(0)), "does not divide a constant by a tensor")
    count = layer.value_count(int(not layer.is_constant(0)))
    if count == 1 and (users := layer.users("Maximum")):
        layer.absorb(users[0])
        if set(users[0].node.inputs).isdisjoint(layer.node.inputs):
            layer.misreads("takes it and the Maximum after it for a LeakyRelu")
    elif count > 1 and (users := layer.users("Add")):
        _take_bias(layer, users, count)
    return _with_constant(layer, 1)


def _normalization(layer: Layer) -> Dims:
    if layer.node.op == "BatchNorm":
        width = math.prod(layer.weights(1))
    else:
        layer.takes(5)
        given = [index for index in (1, 2) if layer.constant(index).tensor_content]
        if layer.attr("is_training"):
            need(given, "cannot tell how many channels it has")
            layer.misreads("normalizes each image by itself, and not the batch")
        widths = [layer.weights(i) for i in ([] if layer.attr("is_training") else [3, 4]) + given]
        width = math.prod(widths[0])
    shape = layer.shape()
    layer.runs_if(len(shape) > 1 and may_equal(shape[1], width), "normalizes only its second axis")
    return shape


def _follows_a_convolution(layer: Layer, index: int = 0) -> bool:
    """With nothing between them but what it fuses into that."""
    body = layer.net.body
    node = body.nodes[layer.input(index)[0]]
    while node.op in _FUSED_FORWARD and len(body.consumers[node.name]) == 1:
        computed = [name for name, _ in node.inputs if name in layer.net.shapes]
        if len(computed) != 1:
            return False
        node = body.nodes[computed[0]]
    return node.op in ("Conv2D", "DepthwiseConv2dNative") and len(body.consumers[node.name]) == 1


def _prelu(layer: Layer) -> Dims:
    count, shape = layer.value_count(1), layer.shape()
    if count == 1 or may_equal(product(shape[1:2]), count):
        return shape
    layer.runs_if(may_equal(product(shape[1:]), count), "takes a slope by channel or by element")
    layer.runs_if(not _follows_a_convolution(layer), "takes a slope by channel after a convolution")
    return shape


RULES: dict[str, Rule] = {
    **dict.fromkeys(("Conv2D", "Conv3D", "DepthwiseConv2dNative"), convolution),
    "SpaceToBatchND": _dilation,
    **dict.fromkeys(("Pad", "MirrorPad"), _pad),
    **dict.fromkeys(("Conv2DBackpropInput", "Deconvolution"), _deconvolution),
    **dict.fromkeys(("MaxPool", "MaxPool3D", "AvgPool", "AvgPool3D"), _pool),
    **dict.fromkeys(("MatMul", "BatchMatMul"), _product),
    **dict.fromkeys(("Add", "AddN", "BiasAdd", "Sub"), _sum),
    **dict.fromkeys(("Mul", "RealDiv"), _multiplication),
    **dict.fromkeys(("BatchNorm", "FusedBatchNorm", "FusedBatchNormV3"), _normalization),
    "PReLU": _prelu,
}
