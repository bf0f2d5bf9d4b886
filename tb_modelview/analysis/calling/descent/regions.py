"""Which part of each input goes into one element of a node's output."""

from collections.abc import Callable
from typing import Any

from tb_modelview.analysis.calling.descent.seen import Seen
from tb_modelview.model import op_groups as groups
from tb_modelview.transforms.kernels import ELEMENTWISE

Place = tuple[int, ...]
Attr = Callable[[str], Any]
_ALL = slice(None)
_POINTWISE = frozenset(ELEMENTWISE) | groups.ops("""
    Acos Acosh Asin Atanh Tan Sinh Cosh Erf Erfinv Lgamma Digamma Elu Selu LeakyRelu Softsign Inv
    Xlogy Xlog1py Xdivy MulNoNan Atan2 Mod TruncateMod Identity ReadVariableOp EnsureShape
    StopGradient CheckNumerics
""")
_REDUCTIONS = groups.ops("Sum Mean Prod Max Min EuclideanNorm")
_PRODUCTS = groups.ops("MatMul BatchMatMul BatchMatMulV2 BatchMatMulV3")


def is_pointwise(op: str) -> bool:
    return op in _POINTWISE


def region(attr: Attr, result: Seen, place: Place, operand: int) -> tuple[Any, ...] | None:
    """An index into that input. None where the op's rule is not known."""
    op, given = result.node.op, result.inputs[operand]
    shape = given.shape if given else None
    if shape is None:
        return None
    if op in _POINTWISE or (op == "BiasAdd" and (not operand or attr("data_format") != "NCHW")):
        return _broadcast(place, shape)
    if op in ("Softmax", "LogSoftmax"):
        return (*place[:-1], _ALL)
    if op in _REDUCTIONS and not operand:
        return _reduced(result, place, len(shape))
    if op in _PRODUCTS and len(shape) > 1:
        is_turned = attr(
            ("transpose_a", "transpose_b")[operand]
            if op == "MatMul"
            else ("adj_x", "adj_y")[operand]
        )
        line = (_ALL, place[-1]) if operand else (place[-2], _ALL)
        batch = _broadcast(place[:-2], shape[:-2])
        return batch and (*batch[:-1], *(line[::-1] if is_turned else line))
    if op == "Einsum":
        return _by_letters(attr("equation"), place, operand, shape)
    return None


def _broadcast(place: Place, shape: tuple[int, ...]) -> tuple[Any, ...] | None:
    if len(shape) > len(place):
        return None
    own = place[len(place) - len(shape) :]
    return (*(at if size > 1 else 0 for at, size in zip(own, shape, strict=True)), ...)


def _reduced(result: Seen, place: Place, rank: int) -> tuple[Any, ...] | None:
    axes = result.inputs[1].whole_numbers if result.inputs[1] else None
    if axes is None or not rank:
        return None
    reduced, kept = {int(axis) % rank for axis in axes.flat}, iter(place)
    if len(place) == rank:
        return tuple(_ALL if axis in reduced else at for axis, at in enumerate(place))
    return tuple(_ALL if axis in reduced else next(kept) for axis in range(rank))


def _by_letters(
    equation: str, place: Place, operand: int, shape: tuple[int, ...]
) -> tuple[Any, ...] | None:
    inputs, _, output = equation.replace(" ", "").partition("->")

    def labels(letters: str, rank: int) -> list[object]:
        """The axes of an ellipsis are counted from its end."""
        before, dots, after = letters.partition("...")
        hidden = rank - len(before) - len(after) if dots else 0
        return [*before, *range(-hidden, 0), *after]

    at = dict(zip(labels(output, len(place)), place, strict=True))
    own = zip(labels(inputs.split(",")[operand], len(shape)), shape, strict=True)
    return tuple(at.get(label, _ALL) if size > 1 else _ALL for label, size in own)
