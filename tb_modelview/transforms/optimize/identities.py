"""A node that gives just what it is given becomes a copy, and a check that must pass goes.

`passes.py` then removes the copies, and the control edges that lead to no effect.
"""

from collections.abc import Callable

import numpy as np

from tb_modelview.model.body import Node
from tb_modelview.model.op_groups import ops
from tb_modelview.model.refs import Tensor
from tb_modelview.transforms.optimize.draft import Draft, fits_within

_COPIES = ops("StopGradient PreventGradient Snapshot DeepCopy GuaranteeConst")
# The number that changes nothing, and the places where it may stand.
_NEUTRAL = {
    "Mul": (1, (0, 1)),
    "Add": (0, (0, 1)),
    "AddV2": (0, (0, 1)),
    "Sub": (0, (1,)),
    "RealDiv": (1, (1,)),
    "Div": (1, (1,)),
}
_IDLE_SETTINGS: dict[str, Callable[[np.ndarray], object]] = {
    "Transpose": lambda order: order.tolist() == list(range(order.size)),
    "Tile": lambda times: (times == 1).all(),
    "Pad": lambda paddings: not paddings.any(),
}


def drop_identities(draft: Draft) -> None:
    for node in draft.flow.body.ordered:
        if not node.inputs:
            continue
        if node.op == "Assert":
            if draft.number(node.inputs[0]) == 1 and node.name not in draft.framed:
                draft.put(Node.new(node.name, "NoOp", after=node.controls))
        # In a TF1 branch, the other inputs may be what keeps the node from running.
        elif (tensor := _handed_on(draft, node)) and (
            node.name not in draft.framed or tensor[0] in draft.framed
        ):
            draft.make_copy(node, tensor)


def _handed_on(draft: Draft, node: Node) -> Tensor | None:
    if node.op in _NEUTRAL and len(node.inputs) == 2:
        number, places = _NEUTRAL[node.op]
        for place in places:
            constant, other = node.inputs[place], node.inputs[1 - place]
            if draft.number(constant) == number:
                return other if fits_within(draft.shape(constant), draft.shape(other)) else None
        return None
    return node.inputs[0] if _is_idle(draft, node) else None


def _is_idle(draft: Draft, node: Node) -> bool:
    given = node.inputs[0]
    if node.op in _COPIES or (node.op == "AddN" and len(node.inputs) == 1):
        return True
    if node.op == "Cast":
        return draft.dtype(given) == draft.dtype((node.name, 0))
    if node.op in _IDLE_SETTINGS and len(node.inputs) == 2 and draft.is_constant(node.inputs[1]):
        return bool(_IDLE_SETTINGS[node.op](draft.array(node.inputs[1])))
    if node.op == "Reshape":
        shape = draft.shape(given)
        is_same = shape is not None and shape == draft.shape((node.name, 0)) and 0 not in shape
        return is_same and (shape or ()).count(-1) <= 1
    if node.op == "EnsureShape":
        shape, wanted = draft.shape(given), draft.graph.attr(node, "shape")
        if wanted is None or shape is None or len(shape) != len(wanted):
            return wanted is None
        return all(size in (-1, known) for size, known in zip(wanted, shape, strict=True))
    return False
