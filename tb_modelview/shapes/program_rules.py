"""Shape rules for StableHLO. Its types state every size but the open ones, which these work out.

jaxlib has verified each node, so only the sizes that a caller chooses can be at fault.
"""

import contextlib
import math
from collections.abc import Sequence

from tb_modelview.model import op_groups as groups
from tb_modelview.shapes import program_values as values
from tb_modelview.shapes.facts import (
    Call,
    Conflict,
    Dims,
    Fact,
    Result,
    Rule,
    Undetermined,
    merge,
    merge_size,
    product,
    total,
)

ELEMENTWISE_MATH = groups.stablehlo("""
    abs add atan2 cbrt ceil compare cosine divide exponential exponential_minus_one floor is_finite
    log log_plus_one logistic maximum minimum multiply negate power remainder round_nearest_afz
    round_nearest_even rsqrt sign sine sqrt subtract tan tanh
""")
ELEMENTWISE_OTHERS = groups.stablehlo("""
    and or xor not shift_left shift_right_arithmetic shift_right_logical popcnt count_leading_zeros
    select convert complex real imag reduce_precision
""")


def _elementwise(c: Call) -> Result:
    """`select` and `clamp` may have scalars beside their tensors."""
    shape = c.shape(1 if c.node.op in ("stablehlo.select", "stablehlo.clamp") else 0)
    for fact in c.inputs:
        shape = merge(shape, fact.shape) if fact.shape else shape
    return shape


def _each_input(c: Call) -> list[Result]:
    return [fact.shape for fact in c.inputs[: len(c.dtypes)]]


def _stated_sizes(c: Call, index: int) -> Dims:
    sizes = c.maybe_ints(index)
    if any(size is not None and size < 0 for size in sizes):
        raise Conflict("a size is negative")
    return c.sizes(index)


def _dynamic_reshape(c: Call) -> Result:
    sizes = _stated_sizes(c, 1)
    merge_size(product(c.dims(0)), product(sizes))
    return sizes


def _concatenate(c: Call) -> Result:
    axis, every = c.attr("dimension"), [c.dims(index) for index in range(len(c.inputs))]
    sizes = enumerate(zip(*every, strict=True))
    return tuple(total(*found) if place == axis else max(found) for place, found in sizes)


def _without(dims: Dims, *axes: Sequence[int]) -> list[int]:
    gone = {axis for some in axes for axis in some}
    return [size for axis, size in enumerate(dims) if axis not in gone]


def _dot_general(c: Call) -> Result:
    left, right = c.dims(0), c.dims(1)
    batch, summed = (
        [c.required(f"_{side}_{role}_dimensions") for side in ("lhs", "rhs")]
        for role in ("batching", "contracting")
    )
    for a, b in zip(*summed, strict=True):
        merge_size(left[a], right[b])
    shared = [merge_size(left[a], right[b]) for a, b in zip(*batch, strict=True)]
    return (*shared, *_without(left, batch[0], summed[0]), *_without(right, batch[1], summed[1]))


def _windows(
    sizes: Sequence[int],
    window: Sequence[int | None],
    strides: Sequence[int | None],
    spread: Sequence[int | None],
    dilations: Sequence[int | None],
    padding: Sequence[int | None],
) -> list[int]:
    """How many windows fit along each axis. An empty list has the defaults."""
    found = []
    for axis, size in enumerate(sizes):
        width, stride, gap, dilation = (
            stated[axis] if stated else 1 for stated in (window, strides, spread, dilations)
        )
        low, high = padding[2 * axis : 2 * axis + 2] or (0, 0)
        if size < 0 or not (width and stride and gap and dilation) or low is None or high is None:
            found.append(-1)
            continue
        room = (size and (size - 1) * gap + 1) + low + high - ((width - 1) * dilation + 1)
        found.append(max(room // stride + 1, 0) if width > 0 else -1)
    return found


def _convolution(c: Call) -> Result:
    given, kernel = c.dims(0), c.dims(1)
    is_dynamic = c.node.op == "stablehlo.dynamic_conv"
    spatial = _windows(
        [given[axis] for axis in c.required("_input_spatial_dimensions")],
        [kernel[axis] for axis in c.required("_kernel_spatial_dimensions")],
        c.attr("window_strides", []),
        c.attr("lhs_dilation", []),
        c.attr("rhs_dilation", []),
        c.maybe_ints(2) if is_dynamic else c.attr("padding", []),
    )
    sizes = dict(zip(c.required("_output_spatial_dimensions"), spatial, strict=True))
    batch = given[c.required("_input_batch_dimension")]
    sizes[c.required("_output_batch_dimension")] = max(batch // c.attr("batch_group_count", 1), -1)
    features = kernel[c.required("_kernel_output_feature_dimension")]
    sizes[c.required("_output_feature_dimension")] = features
    return tuple(sizes[axis] for axis in range(len(sizes)))


def _reduce_window(c: Call) -> list[Result]:
    names = ("window_dimensions", "window_strides", "base_dilations", "window_dilations", "padding")
    return [tuple(_windows(c.dims(0), *(c.attr(name, []) for name in names)))] * len(c.dtypes)


def _gather(c: Call) -> Result:
    is_dynamic = c.node.op == "stablehlo.dynamic_gather"
    sizes = _stated_sizes(c, 2) if is_dynamic else c.required("slice_sizes")
    kept = _without(
        sizes, c.required("_collapsed_slice_dims"), c.required("_operand_batching_dims")
    )
    shape = _without(c.dims(1), [c.required("_index_vector_dim")])
    for axis, size in zip(c.required("_offset_dims"), kept, strict=True):
        shape.insert(axis, size)
    return tuple(shape)


def _padded(sizes: Dims, *amounts: Sequence[int | None]) -> Result:
    return tuple(
        -1
        if size < 0 or low is None or high is None or gap is None
        else max(size + low + high + max(size - 1, 0) * gap, 0)
        for size, low, high, gap in zip(sizes, *amounts, strict=True)
    )


def _real_dynamic_slice(c: Call) -> Result:
    bounds = zip(*map(c.maybe_ints, (1, 2, 3)), strict=True)
    return tuple(
        -1
        if start is None or limit is None or not step
        else max(math.ceil((limit - start) / step), 0)
        for start, limit, step in bounds
    )


def _like_the_first(c: Call) -> list[Result]:
    """In its leading sizes. The others are stated."""
    found: list[Result] = []
    for shape in c.graph.recorded_shapes(c.node):
        leading = c.dims(0)[: min(len(shape or ()), len(c.dims(0))) - 1]
        found.append(shape and (*leading, *shape[len(leading) :]))
    return found


def _composite(c: Call) -> list[Result] | Result:
    return _like_the_first(c) if c.attr("name") == "chlo.top_k" else _elementwise(c)


def _custom_call(c: Call) -> list[Result] | Result:
    target, count = c.attr("call_target_name"), len(c.dtypes)
    if target == "shape_assertion" and c.number(0) is not None and not c.number(0):
        raise Conflict(_assertion_text(c))
    if operands := c.attr("indices_of_shape_operands"):
        return [_stated_sizes(c, index) for index in operands]
    if target == "stablehlo.dynamic_reduce_window":
        window = [c.maybe_ints(2 * count + index) for index in range(5)]
        if [*map(len, window)] == [len(c.dims(0))] * 4 + [2 * len(c.dims(0))]:
            return [tuple(_windows(c.dims(0), *window))] * count
    if target == "stablehlo.dynamic_top_k":
        return [(*c.dims(0)[:-1], c.size(1))] * count
    if target == "stablehlo.dynamic_rng_bit_generator":
        return [c.shape(0), _stated_sizes(c, 1)]
    if target in ("mhlo.topk", "TopK"):
        return _like_the_first(c)
    return c.shape(0) if target in ("Sharding", "mhlo.erf", "mhlo.tan") else None


def _assertion_text(c: Call) -> str:
    text = str(c.attr("error_message", "a check of the sizes fails")).partition(" Using the")[0]
    for index in range(1, len(c.inputs)):
        text = text.replace(f"{{{index - 1}}}", str(c.number(index)))
    return text.rstrip(".")


_ROWS: list[tuple[frozenset[str] | str, Rule]] = [
    (ELEMENTWISE_MATH | ELEMENTWISE_OTHERS | {"stablehlo.clamp"}, _elementwise),
    (
        """reverse dynamic_update_slice select_and_scatter cholesky batch_norm_inference
        uniform_quantize uniform_dequantize""",
        lambda c: c.shape(0),
    ),
    (frozenset({"sdy.sharding_constraint", "sdy.reshard"}), lambda c: c.shape(0)),
    ("scatter sort optimization_barrier", _each_input),
    ("triangular_solve", lambda c: c.shape(1)),
    ("fft bitcast_convert", _like_the_first),
    ("dynamic_broadcast_in_dim", lambda c: _stated_sizes(c, 1)),
    ("dynamic_iota", lambda c: _stated_sizes(c, 0)),
    ("dynamic_reshape", _dynamic_reshape),
    ("transpose", lambda c: tuple(c.dims(0)[axis] for axis in c.required("permutation"))),
    ("concatenate", _concatenate),
    ("reduce", lambda c: [tuple(_without(c.dims(0), c.required("dimensions")))] * len(c.dtypes)),
    ("reduce_window", _reduce_window),
    ("dot_general", _dot_general),
    ("dot", lambda c: (*c.dims(0)[:-1], *c.dims(1)[1:])),
    ("convolution dynamic_conv", _convolution),
    ("gather dynamic_gather", _gather),
    ("real_dynamic_slice", _real_dynamic_slice),
    ("dynamic_pad", lambda c: _padded(c.dims(0), *map(c.maybe_ints, (2, 3, 4)))),
    (
        "pad",
        lambda c: _padded(
            c.dims(0),
            *map(c.required, ("edge_padding_low", "edge_padding_high", "interior_padding")),
        ),
    ),
    ("composite", _composite),
    ("custom_call", _custom_call),
]
_RULES = {
    op: rule
    for names, rule in _ROWS
    for op in (groups.stablehlo(names) if isinstance(names, str) else names)
}


def program_rule(c: Call) -> list[Result]:
    stated = c.graph.recorded_shapes(c.node)
    found: list[Result] = list(stated)
    is_open = any(shape is None or -1 in shape for shape in stated)
    if (is_open or not stated) and (rule := _RULES.get(c.node.op)):
        worked_out = rule(c)
        worked_out = worked_out if isinstance(worked_out, list) else [worked_out]
        if len(worked_out) == len(stated):
            found = [merge(a, b) for a, b in zip(stated, worked_out, strict=True)]
    elif len(stated) == 1:
        with contextlib.suppress(Undetermined):
            found = [Fact(shape=stated[0], value=values.value_of(c, stated[0]))]
    return found
