"""A node whose inputs are all constants becomes one.

It stays if there is no kernel for its op, or if its result would be far larger than its inputs. It
also stays where NumPy and TensorFlow could part: on a NaN, and where a last digit would decide
something, as in `ceil(log(512) / log(2))`.
"""

from functools import partial

import numpy as np

from tb_modelview.formats.dtypes import element_count, is_float, numpy_dtype, shape_of
from tb_modelview.formats.values import Array
from tb_modelview.model.body import Node
from tb_modelview.model.op_groups import MEASURING, ops
from tb_modelview.transforms.kernels import DECLINED, KERNELS, MOVING
from tb_modelview.transforms.optimize.draft import MOST_SPELLED_OUT, NUMBERS, Draft

_ROUNDED_DIFFERENTLY = ops("""
    Exp Expm1 Log Log1p Sin Cos Tanh Sigmoid Softplus Softmax Sqrt Rsqrt Reciprocal Pow Sum Mean
    Prod AddN Range MatMul BatchMatMul BatchMatMulV2
""")
_STEPPED = ops("Floor Ceil Round Rint Sign FloorDiv FloorMod")


def _decisive(draft: Draft) -> set[str]:
    """The floats that constants are rounded, compared or printed from."""
    body = draft.flow.body
    varying = body.computed_from((name for name, _ in draft.flow.inputs.values()))
    found: set[str] = set()
    for node in reversed(body.ordered):
        if node.name in varying or node.op in MEASURING or not draft.graph.output_count(node):
            continue
        is_stepped = node.op in _STEPPED or not is_float(draft.dtype((node.name, 0)))
        if is_stepped or node.name in found:
            found.update(tensor[0] for tensor in node.inputs if is_float(draft.dtype(tensor)))
    return found


def fold_constants(draft: Draft) -> None:
    decisive = _decisive(draft)
    for node in draft.flow.body.ordered:
        if node.op in _ROUNDED_DIFFERENTLY and node.name in decisive:
            continue
        if node.op == "Const" and _is_abridged(draft, node):
            draft.make_constant(node, [draft.array((node.name, 0))])
        elif (results := _results(draft, node)) is not None:
            waits = [name for tensor in node.inputs for name in draft.giver(tensor).controls]
            draft.make_constant(node, results, waits)


def _is_abridged(draft: Draft, node: Node) -> bool:
    """TensorFlow writes one value for a tensor of equal ones, which few other readers expect."""
    if not draft.is_constant((node.name, 0)):
        return False
    tensor = node.proto.attr["value"].tensor
    return not tensor.tensor_content and (element_count(shape_of(tensor.tensor_shape)) or 0) > 1


def _results(draft: Draft, node: Node) -> list[Array] | None:
    if node.op not in KERNELS or not all(map(draft.is_constant, node.inputs)):
        return None
    dtypes = draft.graph.output_dtypes(node) or []
    shapes = [draft.shape((node.name, port)) for port in range(len(dtypes))]
    sizes = [element_count(shape) for shape in shapes]
    if None in sizes or not dtypes or not NUMBERS.issuperset(dtypes):
        return None
    given = sum(element_count(draft.shape(tensor)) or 0 for tensor in node.inputs)
    is_whole = len(node.inputs) == draft.graph.input_count(node)
    if not is_whole or sum(filter(None, sizes)) > max(given, MOST_SPELLED_OUT):
        return None
    inputs = [draft.array(tensor) for tensor in node.inputs]
    if node.op not in MOVING:
        inputs = [_widened(array) for array in inputs]
        if any(array.dtype.kind == "f" and np.isnan(array).any() for array in inputs):
            return None
    try:
        with np.errstate(all="ignore"):
            found = KERNELS[node.op](partial(draft.graph.attr, node), *inputs)
            parts = found if isinstance(found, list) else [found]
            results = [
                np.asarray(part, numpy_dtype(dtype or ""))
                for part, dtype in zip(parts, dtypes, strict=True)
            ]
    except (*DECLINED, TypeError):
        return None
    return results if [array.shape for array in results] == shapes else None


def _widened(array: Array) -> Array:
    """TensorFlow, too, computes with half-sized floats as whole ones."""
    is_half = is_float(array.dtype.name) and array.dtype.itemsize < 4
    return array.astype(np.float32) if is_half else array
