"""Floating-point operations of StableHLO's ops, counted as those of TensorFlow's are."""

import math

from tb_modelview.analysis.cost.rules import CostRule, elements, per_input, per_output
from tb_modelview.formats.dtypes import Shape
from tb_modelview.model import op_groups as groups
from tb_modelview.model.body import Node
from tb_modelview.model.graph import Graph
from tb_modelview.shapes.facts import Call, Undetermined
from tb_modelview.shapes.program_rules import ELEMENTWISE_MATH, ELEMENTWISE_OTHERS

_FREE_TARGETS = groups.ops("""
    shape_assertion Sharding SPMDFullToShardShape SPMDShardToFullShape annotate_device_placement
    LayoutConstraint stablehlo.dynamic_rng_bit_generator
""")
_PICKING = groups.ops("""
    chlo.top_k mhlo.topk TopK ApproxTopK stablehlo.dynamic_top_k stablehlo.dynamic_approx_top_k
""")


def _dot_general(c: Call, out: Shape) -> int:
    summed = [c.dims(0)[axis] for axis in c.required("_lhs_contracting_dimensions")]
    return (2 if summed else 1) * elements(out) * elements(tuple(summed))


def _convolution(c: Call, out: Shape) -> int:
    """A transposed one spreads its input out with zeros, which are not multiplied."""
    sizes, kernel = list(out or (-1,)), list(c.dims(1))
    axes = (c.required(f"_{side}_spatial_dimensions") for side in ("input", "output"))
    for given, made, gap in zip(*axes, c.attr("lhs_dilation", ()), strict=False):
        if gap > 1:
            sizes[made] = c.dims(0)[given]
    del kernel[c.required("_kernel_output_feature_dimension")]
    return 2 * elements(tuple(sizes)) * elements(tuple(kernel))


def _is_arithmetic(c: Call) -> bool:
    """A scatter may only overwrite, and a reduction only combine truths."""
    return c.attr("applies") not in ("", "and", "or")


def _reduce(c: Call, out: Shape) -> int:
    return _is_arithmetic(c) * max(elements(c.shape(0)) - elements(out), 0)


def _windowed(c: Call, out: Shape, window: Shape) -> int:
    """JAX writes a cumulative sum as a window that is as long as its axis."""
    spans = zip(window or (), c.dims(0), out or (), strict=False)
    is_cumulative = [width == size == count for width, size, count in spans if width != 1] == [True]
    return elements(out) * (1 if is_cumulative else elements(window))


def _fourier(c: Call, out: Shape) -> int:
    lengths = tuple(c.required("fft_length"))
    points, is_real = elements(lengths), "RFFT" in c.required("fft_type")
    each = 5 * points * math.log2(max(points, 1)) / (2 if is_real else 1)
    return round(each) * elements(c.dims(0)[: -len(lengths)])


def _sort(c: Call, out: Shape) -> int:
    length = elements((c.dims(0)[c.attr("dimension", -1)],))
    return round(elements(out) * math.log2(max(length, 1)))


def _named(c: Call, out: Shape) -> int:
    """A composite or a custom call, which goes by its name."""
    name = c.attr("call_target_name") or c.attr("name")
    if name in _FREE_TARGETS:
        return 0
    if name in _PICKING:
        return elements(c.shape(0))
    if name == "stablehlo.dynamic_reduce_window":
        return _windowed(c, out, c.sizes(2 * len(c.graph.recorded_shapes(c.node))))
    is_function = name.startswith("chlo.") and all(fact.shape == out for fact in c.inputs)
    if is_function or name in ("mhlo.erf", "mhlo.tan"):
        return elements(out)
    raise Undetermined


def _scatter(c: Call, out: Shape) -> int:
    updates = len(c.graph.recorded_shapes(c.node)) + 1
    return _is_arithmetic(c) * elements(c.shape(updates))


_ROWS: list[tuple[frozenset[str], CostRule]] = [
    (ELEMENTWISE_MATH, per_output(1)),
    (groups.stablehlo("rsqrt clamp"), per_output(2)),
    (groups.stablehlo("dot_general"), _dot_general),
    (groups.stablehlo("dot"), lambda c, out: 2 * elements(out) * elements(c.dims(1)[:1])),
    (groups.stablehlo("convolution dynamic_conv"), _convolution),
    (groups.stablehlo("reduce"), _reduce),
    (
        groups.stablehlo("reduce_window"),
        lambda c, out: _windowed(c, out, tuple(c.required("window_dimensions"))),
    ),
    (
        groups.stablehlo("select_and_scatter"),
        lambda c, out: elements(c.shape(1)) * elements(tuple(c.attr("window_dimensions", ()))),
    ),
    (groups.stablehlo("scatter"), _scatter),
    (groups.stablehlo("sort"), _sort),
    (groups.stablehlo("fft"), _fourier),
    (groups.stablehlo("batch_norm_inference"), per_input(2)),
    (groups.stablehlo("composite custom_call"), _named),
    (
        ELEMENTWISE_OTHERS
        | groups.stablehlo("""
            transpose concatenate slice dynamic_slice real_dynamic_slice dynamic_update_slice pad
            dynamic_pad gather dynamic_gather reverse iota dynamic_iota bitcast_convert rng
            rng_bit_generator optimization_barrier tuple get_tuple_element create_token after_all
            get_dimension_size uniform_quantize uniform_dequantize partition_id replica_id return
        """)
        | {"sdy.sharding_constraint", "sdy.reshard"},
        lambda c, out: 0,
    ),
]
_RULES = {op: rule for ops, rule in _ROWS for op in ops}


def program_cost_rule(graph: Graph, node: Node) -> CostRule | None:
    """A function such as `erfc` counts once, as in TensorFlow, however it is written out."""
    if node.op not in graph.programs.ops:
        return None
    gives_result = graph.programs.expanded.get(node.origin)
    return _RULES.get(node.op) if gives_result is None else per_output(int(gives_result))
