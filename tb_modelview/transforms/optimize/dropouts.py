"""A dropout that keeps everything becomes a copy.

With `u` uniform in [0, 1), TensorFlow has written its mask as `floor(keep + u)` and as `u >= rate`,
and has multiplied or selected by it. The division by `keep` is left to `identities.py`.
"""

from tb_modelview.model.op_groups import ops
from tb_modelview.model.refs import Tensor
from tb_modelview.transforms.optimize.draft import Draft, fits_within

_UNIFORM = ops("RandomUniform StatelessRandomUniform StatelessRandomUniformV2")
_ADDING = ops("Add AddV2")
_SCALING = _ADDING | ops("Mul RealDiv Div Cast Identity")


def drop_dropouts(draft: Draft) -> None:
    for node in draft.flow.body.ordered:
        if node.op == "SelectV2" and len(node.inputs) == 3 and draft.number(node.inputs[2]) == 0:
            pairs = [(node.inputs[0], node.inputs[1])]
        elif node.op == "Mul" and len(node.inputs) == 2:
            pairs = [(node.inputs[0], node.inputs[1]), (node.inputs[1], node.inputs[0])]
        else:
            continue
        for mask, kept in pairs:
            if (shape := _shape_of_ones(draft, mask)) and _is_no_wider(draft, shape, mask, kept):
                draft.make_copy(node, kept)


def _shape_of_ones(draft: Draft, mask: Tensor) -> Tensor | None:
    """If the mask is random but sure to be all ones, the tensor that gives its shape."""
    node = draft.giver(mask)
    if node.op == "Cast" and node.inputs:
        node = draft.giver(node.inputs[0])
    if node.op == "GreaterEqual" and len(node.inputs) == 2:
        rate = draft.number(node.inputs[1])
        return _shape_of_uniform(draft, node.inputs[0], 0) if rate == 0 else None
    return (
        _shape_of_uniform(draft, node.inputs[0], 1) if node.op == "Floor" and node.inputs else None
    )


def _shape_of_uniform(draft: Draft, tensor: Tensor, least: float) -> Tensor | None:
    """Of a tensor that is uniform from `least` up to one more."""
    node = draft.giver(tensor)
    while (step := _with_a_number(draft, tensor)) is not None:
        if node.op in _ADDING:
            least -= step[1]
        elif step[1] != 1 or node.op == "Cast":
            return None
        tensor, node = step[0], draft.giver(step[0])
    return node.inputs[0] if node.op in _UNIFORM and node.inputs and least == 0 else None


def _with_a_number(draft: Draft, tensor: Tensor) -> tuple[Tensor, float] | None:
    """The two operands, if the tensor is another one of its shape, changed by a scalar."""
    node = draft.giver(tensor)
    if node.op not in _SCALING or not node.inputs:
        return None
    if len(node.inputs) == 1:
        return node.inputs[0], 1
    first, second = node.inputs[:2]
    orders = [(first, second)] if "Div" in node.op else [(first, second), (second, first)]
    for other, scalar in orders:
        if draft.shape(scalar) == () and (number := draft.number(scalar)) is not None:
            return other, number
    return None


def _is_no_wider(draft: Draft, shape: Tensor, mask: Tensor, kept: Tensor) -> bool:
    """A mask could also spread what it keeps, by broadcasting."""
    if fits_within(draft.shape(mask), draft.shape(kept)):
        return True
    alike = [kept]
    while (step := _with_a_number(draft, alike[-1])) is not None and step[0] not in alike:
        alike.append(step[0])
    node, sizes = draft.giver(shape), draft.shape(kept)
    if node.op != "Pack" or sizes is None or len(sizes) != len(node.inputs):
        return _measures(draft, shape, alike)
    return all(
        draft.number(size) in (1, sizes[axis]) or _is_size_of(draft, size, alike, axis)
        for axis, size in enumerate(node.inputs)
    )


def _measures(draft: Draft, shape: Tensor, tensors: list[Tensor]) -> bool:
    node = draft.giver(shape)
    return node.op == "Shape" and not set(node.inputs).isdisjoint(tensors)


def _is_size_of(draft: Draft, size: Tensor, tensors: list[Tensor], axis: int) -> bool:
    node = draft.giver(size)
    if node.op != "StridedSlice" or len(node.inputs) != 4:
        return False
    return _measures(draft, node.inputs[0], tensors) and draft.number(node.inputs[1]) == axis
