"""Where an input's old size is built into a graph, so that another would go wrong in silence.

An exporter writes the sizes that it knows as constants. Those show where a tensor changes with the
input, and what is made of it does not follow.
"""

import math
from collections.abc import Iterator

from tb_modelview.formats.dtypes import Shape
from tb_modelview.model import op_groups as groups
from tb_modelview.model.body import Node
from tb_modelview.model.refs import Tensor
from tb_modelview.phrases import shape_text
from tb_modelview.shapes.engine import Facts, fact_of
from tb_modelview.transforms.extract import Flow

_RESIZES = groups.ops("""
    ResizeBilinear ResizeNearestNeighbor ResizeBicubic ResizeArea ScaleAndTranslate
""")
_TRANSPOSED_CONVOLUTIONS = groups.ops("""
    Conv2DBackpropInput Conv3DBackpropInputV2 DepthwiseConv2dNativeBackpropInput
""")
_SLICES = groups.ops("Slice StridedSlice")


class Change:
    def __init__(self, flow: Flow, before: Facts, after: Facts, is_open: bool) -> None:
        """`is_open` says that the new sizes, other than the batch's, stand for any."""
        self._flow, self._before, self._after, self._is_open = flow, before, after, is_open

    def built_in(self) -> Iterator[tuple[str, str]]:
        """Each node, with what it does."""
        for node in self._flow.body.ordered:
            if any(map(self._changed_axes, node.inputs)) and (does := self._stuck(node)):
                yield node.name, f"{node.op} {does}"
            elif node.op in groups.LOOPS and self._has_fixed_rounds(node):
                yield node.name, f"{node.op} makes as many rounds as before"

    def _shapes(self, tensor: Tensor) -> tuple[Shape, Shape]:
        return fact_of(self._before, tensor).shape, fact_of(self._after, tensor).shape

    def _changed_axes(self, tensor: Tensor) -> set[int]:
        old, new = self._shapes(tensor)
        pairs = zip(old or (), new or (), strict=False)
        return {axis for axis, sizes in enumerate(pairs) if len(set(sizes)) > 1 and min(sizes) >= 0}

    def _value_changed(self, tensor: Tensor) -> bool:
        old, new = (fact_of(facts, tensor).value for facts in (self._before, self._after))
        return old is not None and new is not None and old.tolist() != new.tolist()

    def _stuck(self, node: Node) -> str | None:
        given, (old, new) = node.inputs[0], self._shapes((node.name, 0))
        fixed = f"gives {shape_text(new)}, whatever it is given"
        is_known = old is not None and -1 not in old
        if node.op in _RESIZES or node.op in _TRANSPOSED_CONVOLUTIONS:
            image = given if node.op in _RESIZES else node.inputs[-1]
            behind = self._changed_axes(image) - self._changed_axes((node.name, 0))
            return fixed if is_known and behind else None
        if node.op == "SpaceToBatchND" and self._is_open and self._changed_axes(given) - {0}:
            is_constant = self._flow.tracer.source_node(node.inputs[-1]) or node
            return "pads for that size" if is_constant.op in groups.CONSTANTS else None
        if node.op == "TensorArrayScatterV3" and 0 in self._changed_axes(node.inputs[2]):
            array = self._flow.tracer.source_node(given) or node
            return None if any(map(self._value_changed, array.inputs)) else "has as many places"
        if node.op == "Reshape" and self._regroups(given, (node.name, 0)):
            return f"gives {shape_text(new)} for {shape_text(self._shapes(given)[1])}"
        if node.op in _SLICES and self._leaves_a_part(given, (node.name, 0)):
            return fixed
        alike = (t for t in node.inputs if self._shapes(t)[0] == old and self._changed_axes(t))
        return (
            fixed
            if is_known and old == new and any(alike) and node.op not in groups.BRANCHING
            else None
        )

    def _regroups(self, given: Tensor, result: Tensor) -> bool:
        """Whether a border between axes that the reshape kept is now lost, as in `[-1, 192]`."""
        shapes = [*self._shapes(given), *self._shapes(result)]
        if any(shape is None or -1 in shape for shape in shapes):
            return False
        old, new, old_result, new_result = (_counts_before(shape or ()) for shape in shapes)
        places = {count: place for place, count in enumerate(old)}
        return any(
            count in places and places[count] < len(new) and new[places[count]] != now
            for count, now in zip(old_result[1:], new_result[1:], strict=False)
            if count > 1 or old_result.count(1) <= old.count(1)
        )

    def _leaves_a_part(self, given: Tensor, result: Tensor) -> bool:
        """Of an axis that it used to take whole."""
        (old, new), (old_result, new_result) = self._shapes(given), self._shapes(result)
        if not (old and new and old_result and new_result) or len(old) != len(old_result):
            return False
        whole = (axis for axis in self._changed_axes(given) if old_result[axis] == old[axis])
        return any(new_result[axis] not in (new[axis], -1) for axis in whole)

    def _has_fixed_rounds(self, loop: Node) -> bool:
        """It goes over a tensor that has other rows now, and is told of no new count."""
        if any(self._value_changed(t) for t in loop.inputs if self._shapes(t)[0] == ()):
            return False
        sources = filter(None, map(self._flow.tracer.source_node, loop.inputs))
        lists = (node for node in sources if node.op == "TensorListFromTensor" and node.inputs)
        return any(0 in self._changed_axes(node.inputs[0]) for node in lists)


def _counts_before(shape: tuple[int, ...]) -> list[int]:
    """For each border between axes, the elements of the axes before it."""
    return [math.prod(shape[:end]) for end in range(len(shape) + 1)]
