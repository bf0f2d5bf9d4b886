"""The importer's rules for activations, reductions, and what only rearranges a tensor."""

from tb_modelview.analysis.targets.opencv.layer import Layer, may_equal, need
from tb_modelview.analysis.targets.opencv.layouts import channels_first, channels_last
from tb_modelview.analysis.targets.opencv.weighted_rules import Rule
from tb_modelview.formats.dtypes import shape_of
from tb_modelview.formats.values import constant_values
from tb_modelview.shapes.facts import Dims, product, replaced, total

_SHAPE_KEEPING = """
    Abs Acos Acosh Asin Asinh Atan Atanh Ceil Cos Cosh Elu Erf Exp Floor Log Reciprocal Relu Relu6
    Round Selu Sigmoid Sign Sin Sinh Softplus Softsign Sqrt Square Tan Tanh L2Normalize MVN
"""
_WITHOUT_A_BUFFER = {"Const", "Placeholder", "BiasAdd", *_SHAPE_KEEPING.split()}
_TO_FIRST, _TO_LAST, _UNCHANGED = [0, 3, 1, 2], [0, 2, 3, 1], [0, 1, 2, 3]


def _held_axis(layer: Layer, axis: int, rank: int) -> int:
    """Where OpenCV has TensorFlow's axis, by the layout that it guessed."""
    count = {"NHWC": 4, "NDHWC": 5}.get(layer.layout or "")
    if count:
        need(-count <= axis < count, "cannot use its axis")
        axis = axis % count and axis % count % (count - 1) + 1
    need(-rank <= axis < rank, "takes its input for an image, which it is not")
    return axis % rank


def _as_written(layer: Layer) -> Dims:
    """The input with its channels put back where TensorFlow has them, if it knows to."""
    if layer.given_layout == "NHWC":
        return channels_last(layer.dims(4))
    shape = layer.shape()
    if len(shape) > 3 and shape[1] != 1 and set(shape[2:]) != {1} and not _is_nchw(layer):
        layer.misreads("does not put the channels last first, so the values are in another order")
    return shape


def _is_nchw(layer: Layer) -> bool:
    """Whether TensorFlow has the channels first too. After a Reshape, OpenCV only thinks so."""
    nodes, name = layer.net.body.nodes, layer.input(0)[0]
    while layer.net.layouts.get(name) == "NCHW" and nodes[name].inputs:
        if nodes[name].op in ("Reshape", "BatchReshape", "ExpandDims"):
            return False
        if "data_format" in nodes[name].proto.attr or nodes[name].op == "Transpose":
            return True
        name = nodes[name].inputs[0][0]
    return layer.given_layout == "NCHW"


def _filled(sizes: list[int], given: Dims) -> Dims:
    count, known = product(given), product([size for size in sizes if size != -1])
    need(sizes.count(-1) < 2 and known > 0, "cannot use its shape")
    is_divided = count % known == 0 if -1 in sizes else count == known
    need(count < 0 or is_divided, "holds another number of values than it asks for")
    return tuple(size if size != -1 or count < 0 else count // known for size in sizes)


def _reshape(layer: Layer) -> Dims:
    is_fused = layer.node.op == "BatchReshape"
    sizes = [-1, *map(layer.axis, (1, 2, 3))] if is_fused else layer.ints(1)
    is_swapped = len(sizes) == 4 and set(sizes[:2]) <= {1, -1}
    layout = layer.given_layout
    if is_swapped:
        sizes = list(channels_first(tuple(sizes)))
        if sizes[1] != 1 != sizes[3]:
            layer.misreads("moves the channels of the shape, but not the values")
    is_image = len(sizes) == 4 and not is_swapped
    is_turned_back = is_image and layout == "NHWC"
    if (layout == "NHWC" and len(sizes) in (2, 3)) or (is_image and layout != "NDHWC"):
        layout = "NCHW"
    layer.layout = "PLANAR" if len(sizes) == 2 else layout
    if is_image and not is_turned_back and layer.net.body.consumers.get(layer.node.name):
        layer.misreads("leaves the channels last, where later layers look for them first")
    shape = _filled(sizes, _as_written(layer))
    return channels_first(shape) if is_turned_back else shape


def _reshape_like(layer: Layer) -> Dims:
    layer.layout = layer.given_layout
    return (
        _filled(list(layer.shape(1)), layer.shape()) if -1 not in layer.shape(1) else layer.shape(1)
    )


def _merged(shape: Dims, first: int, last: int) -> Dims:
    """These axes as one. Past the end is the last axis, and -1 is too."""
    first, last = (min(axis, len(shape) - 1) % len(shape) for axis in (first, last))
    need(first <= last, "cannot squeeze those axes")
    return (*shape[:first], product(shape[first : last + 1]), *shape[last + 1 :])


def _flatten(layer: Layer) -> Dims:
    first, last = 1, -1
    if layer.node.op == "Squeeze":
        axes = sorted(layer.required("squeeze_dims"))
        need(axes, "crashes unless the axes to squeeze are named")
        need(axes[-1] - axes[0] == len(axes) - 1, "squeezes only neighbouring axes")
        first, last = (0, 1) if axes == [0] else (axes[0] - 1, axes[-1])
    shape = _as_written(layer)
    layer.layout = "PLANAR"
    need(-len(shape) <= first and last < len(shape), "holds its input with fewer axes")
    return _merged(shape, first, last)


def _expand(layer: Layer) -> Dims:
    need(layer.net.knows_shapes, "needs every size of the inputs stated")
    layer.asks_for_shapes()
    axis, shape, layout = layer.axis(1), layer.shape(), layer.given_layout
    rank, is_image = len(shape), layout in ("NHWC", "NCHW")
    axis += (rank + 1) * (axis < 0)
    need(0 <= axis <= rank, "cannot use its axis")
    if rank == 3:
        shape = shape if axis == 3 else channels_first(shape)
        axis = axis % 3 + 1 if axis else 2
    elif rank == 4:
        shape = channels_last(shape) if axis == 4 and layout == "NHWC" else shape
        axis = axis % 4 + 1 if axis and is_image else axis
    elif rank == 5 and layout == "NDHWC":
        shape = channels_last(shape)
    shape = (*shape[:axis], 1, *shape[axis:])
    layer.layout = {3: "NCHW", 4: "NDHWC"}.get(rank, layout)
    return channels_first(shape) if rank == 4 and not is_image else shape


def _transpose(layer: Layer) -> Dims:
    order, layout = layer.ints(1), layer.given_layout
    if len(order) != 4:
        layer.layout = None
        shape = layer.dims(len(order))
        need(sorted(order) == list(range(len(shape))), "cannot use its order")
        if len(order) == 5:
            layer.misreads("orders the axes as it holds them, with the channels first")
        return tuple(shape[axis] for axis in order)
    allowed = {"NHWC": [_TO_FIRST, _UNCHANGED, [0, 3, 2, 1]], "NCHW": [_TO_LAST, _UNCHANGED]}
    need(order in allowed.get(layout or "", [order]), "transposes an image only to or from NCHW")
    if layout not in allowed:
        layer.misreads("leaves it out")
    elif order != _UNCHANGED:
        layer.layout = "NCHW" if layout == "NHWC" else "NHWC"
    shape = layer.shape()
    return (*shape[:2], *shape[:1:-1]) if order == [0, 3, 2, 1] and layout == "NHWC" else shape


def _concatenate(layer: Layer) -> Dims:
    need(not layer.node.controls, "takes a control edge for an input")
    places = list(range(len(layer.node.inputs)))
    axis = layer.axis(places.pop(0 if layer.node.op == "Concat" else -1))
    shapes = [
        _constant_shape(layer, at) if layer.is_constant(at) else layer.shape(at) for at in places
    ]
    need(shapes, "finds too few inputs")
    axis = _held_axis(layer, axis, len(shapes[0]))
    for shape in shapes:
        is_alike = len(shape) == len(shapes[0]) and all(
            map(may_equal, replaced(shape, axis, 0), replaced(shapes[0], axis, 0))
        )
        need(is_alike, "joins them on another axis, where they do not fit")
    if len(shapes[0]) == 4 and layer.layout != "NHWC" and not _is_nchw(layer) and axis:
        layer.misreads("joins them on another axis")
    return replaced(shapes[0], axis, total(*(shape[axis] for shape in shapes)))


def _constant_shape(layer: Layer, index: int) -> Dims:
    shape = layer.weights(index)
    return channels_first(shape) if len(shape) == 4 else shape or (1,)


def _split(layer: Layer) -> Dims:
    layer.takes(2)
    axis, count, shape = layer.axis(0), layer.required("num_split"), layer.shape(1)
    axis = _held_axis(layer, axis, len(shape))
    need(count > 0 and (shape[axis] < 0 or shape[axis] % count == 0), "splits another axis")
    return replaced(shape, axis, max(shape[axis] // count, -1))


def _cut(layer: Layer, starts: list[int], stops: list[int | None], steps: list[int]) -> Dims:
    need(len(starts) == len(stops), "cannot use its bounds")
    bounds = list(zip(starts, stops, steps, strict=True))
    if len(starts) == 4 and layer.layout == "NHWC":
        bounds = [bounds[axis] for axis in _TO_FIRST]
    elif len(starts) > 1 and len(layer.shape()) == 4 and not _is_nchw(layer):
        layer.misreads("slices other axes")
    sizes = list(layer.shape())
    need(len(starts) <= len(sizes), "holds its input with fewer axes")
    for axis, (start, stop, step) in enumerate(bounds):
        need(stop is None or stop < 0 or stop > start, "takes no slice that ends before it starts")
        if sizes[axis] >= 0:
            sizes[axis] = len(range(sizes[axis])[start:stop:step]) or -1
    return tuple(sizes)


def _slice(layer: Layer) -> Dims:
    layer.takes(3)
    starts = layer.ints(1)
    sizes = zip(starts, layer.ints(2), strict=False)
    stops = [None if size == -1 else start + size for start, size in sizes]
    return _cut(layer, starts, stops, [1] * len(starts))


def _strided_slice(layer: Layer) -> Dims:
    layer.takes(4)
    starts, stops, mask = layer.ints(1), layer.ints(2), layer.required("end_mask")
    steps = layer.ints(3)
    need(len(steps) == len(starts), "cannot read steps that are one repeated value")
    if min(steps) < 0:
        layer.misreads("does not go backwards")
    stops_or_ends = [None if mask >> at & 1 else stop for at, stop in enumerate(stops)]
    return _cut(layer, starts, stops_or_ends, [max(step, 1) for step in steps])


def _resize(layer: Layer) -> Dims:
    if layer.node.op in ("Zoom", "Shrink"):
        places = range(1, len(layer.node.inputs))
        factors = [f for at in places for f in constant_values(layer.constant(at)).whole().flat]
        need(len(factors) == 2 and min(factors) > 0, "cannot use its factors")
        factors = factors if layer.node.op == "Zoom" else [1 / factor for factor in factors]
        shape = layer.dims(4)
        sizes = [max(int(size * f), -1) for size, f in zip(shape[2:], factors, strict=True)]
    else:
        layer.takes(2)
        need(len(sizes := layer.ints(1)) == 2, "cannot use its size")
    return (*layer.dims(4)[:2], *sizes)


def _reduce(layer: Layer) -> Dims:
    axes, keeps = layer.ints(1), layer.attr("keep_dims")
    if axes == [0]:
        shape = layer.shape()
        kept = channels_last(layer.dims(4)) if layer.layout == "NHWC" and not keeps else shape
        return (1, *kept[1:]) if keeps else kept[1:]
    need(len(axes) == 1 or axes == [1, 2], "reduces only one axis, or axes 1 and 2 of an image")
    if len(axes) == 2:
        layer.layout = layer.layout if keeps else "PLANAR"
        shape = layer.dims(3, 4, 5)
        if len(shape) != 4:
            layer.misreads("reduces other axes")
        return (*shape[:2], *(1,) * (len(shape) - 2)) if keeps else shape[:2]
    need(-4 <= axes[0] < 4, "cannot use its axis")
    axis, shape = axes[0] % 4, channels_last(layer.dims(4))
    return channels_first(replaced(shape, axis, 1)) if keeps else replaced(shape, axis)


def _arg(layer: Layer) -> Dims:
    axis, shape = layer.ints(1)[0], layer.shape()
    need(-len(shape) <= axis < len(shape), "cannot use its axis")
    if len(shape) > 3 and axis and not _is_nchw(layer):
        layer.misreads("takes the axis as it holds the image, with the channels first")
    earlier = layer.net.body.in_order(layer.net.body.upstream([layer.input(0)[0]]))
    if len(shape) == 2 and sum(node.op not in _WITHOUT_A_BUFFER for node in earlier) > 1:
        layer.misreads("loses a result of one axis, in a buffer that it has used before")
    return replaced(shape, axis) or (1,)


def _pack(layer: Layer) -> Dims:
    need(layer.required("axis") == 0, "stacks only on the first axis")
    layer.takes(layer.required("N"))
    shapes = [layer.shape(index) for index in range(len(layer.node.inputs))]
    return (len(shapes), *layer.shape())


def _softmax(layer: Layer) -> Dims:
    if (
        len(shape := layer.shape()) > 3
        and not _is_nchw(layer)
        and "axis" not in layer.node.proto.attr
    ):
        layer.misreads("normalizes across the width of the image, and not across its channels")
    return shape


def _clip(layer: Layer) -> Dims:
    layer.takes(3)
    need(layer.value_count(1) == layer.value_count(2) == 1, "clips only between two numbers")
    return layer.shape()


def _leaky(layer: Layer) -> Dims:
    layer.required("alpha")
    return layer.shape()


def _crop(layer: Layer) -> Dims:
    layer.takes(3)
    return (-1, layer.dims(4)[1], *layer.ints(2))


def _lstm(layer: Layer) -> Dims:
    layer.takes(9)
    kernel = shape_of(layer.constant(4).tensor_shape) or (0,)
    for index in (2, 3, 4, 8):
        layer.weights(index)
    layer.layout = None
    return (*layer.shape(1)[:2], kernel[-1] // 4)


RULES: dict[str, Rule] = {
    **dict.fromkeys(_SHAPE_KEEPING.split(), Layer.shape),
    **dict.fromkeys(("Reshape", "BatchReshape"), _reshape),
    "ReshapeLike": _reshape_like,
    **dict.fromkeys(("Flatten", "Squeeze"), _flatten),
    "ExpandDims": _expand,
    "Transpose": _transpose,
    **dict.fromkeys(("Concat", "ConcatV2"), _concatenate),
    "Split": _split,
    "Slice": _slice,
    "StridedSlice": _strided_slice,
    **dict.fromkeys(("ResizeBilinear", "ResizeNearestNeighbor", "Zoom", "Shrink"), _resize),
    **dict.fromkeys(("Mean", "Sum", "Max"), _reduce),
    **dict.fromkeys(("ArgMax", "ArgMin"), _arg),
    "Pack": _pack,
    "Softmax": _softmax,
    "ClipByValue": _clip,
    "LeakyRelu": _leaky,
    "LRN": lambda layer: layer.dims(4),
    "CropAndResize": _crop,
    "BlockLSTM": _lstm,
    "MaxPoolGrad": Layer.shape,
}
