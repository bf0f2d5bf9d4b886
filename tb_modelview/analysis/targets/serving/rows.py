"""Which nodes may let one row of a batch affect another.

Shapes are inferred for two unusual batch sizes. An axis whose size differs between them carries
the rows, and a node that keeps them apart hands that axis on and works along none such.
"""

import math

from tb_modelview.formats.dtypes import Shape, is_float
from tb_modelview.model import op_groups as groups
from tb_modelview.model.body import Node
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.refs import Tensor
from tb_modelview.shapes.engine import Facts, Inference, fact_of
from tb_modelview.shapes.facts import Fact, fact_key
from tb_modelview.transforms.joint import Joint

BATCHES = (1031, 1033)
_ALONG_AN_AXIS = groups.ops("""
    Sum Mean Max Min Prod EuclideanNorm ArgMax ArgMin Cumsum Cumprod CumulativeLogsumexp ReverseV2
    Roll
""")
_ALONG_THE_LAST = groups.ops("Softmax LogSoftmax TopKV2")
_ALONG_THE_FIRST = groups.ops("RandomShuffle Gather GatherNd")
_WINDOWED = groups.ops("Conv2D DepthwiseConv2dNative MaxPool AvgPool Conv3D MaxPool3D AvgPool3D")
_NO_VALUES = groups.MEASURING | groups.ops("ZerosLike OnesLike Assert")


class Rows:
    def __init__(self, meta: MetaGraph, shared: Joint) -> None:
        self._graph = meta.graph
        self._shared = shared
        self.conflicts: set[str] = set()
        self._facts = [self._infer(batch) for batch in BATCHES]

    def _infer(self, batch: int) -> Facts:
        flow, specs = self._shared.flow, self._shared.specs
        given: dict[Tensor, Shape] = {}
        for key, tensor in flow.inputs.items():
            shape = specs[key].shape
            given[tensor] = (batch, *shape[1:]) if shape and shape[0] < 0 else shape
        inference = Inference(self._graph)
        facts = inference.infer(flow.body, given)
        self.conflicts.update(inference.conflicts_here)
        return facts

    def _both(self, tensor: Tensor) -> tuple[Fact, Fact]:
        return fact_of(self._facts[0], tensor), fact_of(self._facts[1], tensor)

    def counts(self, tensor: Tensor) -> tuple[int, ...]:
        """For each batch size; -1 where that is not known, and 0 for a scalar."""
        return tuple(-1 if f.shape is None else (*f.shape, 0)[0] for f in self._both(tensor))

    def axes(self, tensor: Tensor) -> list[int]:
        """Those that grow with the batch."""
        small, large = (fact.shape or () for fact in self._both(tensor))
        return [axis for axis, (a, b) in enumerate(zip(small, large, strict=False)) if a != b]

    def are_mixed_by(self, node: Node) -> bool:
        """For certain. Whole numbers are often reduced only to be checked, or to give a size."""
        if not node.inputs or not is_float(self._both(node.inputs[0])[0].dtype):
            return False
        is_picking = node.op.startswith("Gather")
        return not is_picking and self._works_along_them(node)

    def may_be_mixed_by(self, node: Node) -> bool:
        if node.op in _NO_VALUES or not node.inputs:
            return False
        if node.op == "Cast" and is_float(self._graph.attr(node, "DstT")):
            small, large = self._both(node.inputs[0])
            if small.shape == large.shape and fact_key(small) != fact_key(large):
                return True  # the batch's size becomes a value
        if node.op in groups.LOOPS:
            return self._carries_state_across_them(node)
        if not any(self.axes(tensor) for tensor in node.inputs):
            return False
        if node.op == "Reshape":
            return self._sizes_ahead(node.inputs[0]) != self._sizes_ahead((node.name, 0))
        return self._works_along_them(node) or self._loses_them(node)

    def _works_along_them(self, node: Node) -> bool:
        rank, growing = len(self._both(node.inputs[0])[0].shape or ()), self.axes(node.inputs[0])
        return any(axis in growing or axis + rank in growing for axis in self._worked_axes(node))

    def _worked_axes(self, node: Node) -> list[int]:
        """Of its first input, those along which it combines or moves values."""
        attr = self._graph.attr
        if node.op in _ALONG_AN_AXIS or node.op == "GatherV2":
            return self._numbers(node.inputs[-1])
        if node.op == "MatMul":
            return [0 if attr(node, "transpose_a") else 1]
        if node.op == "StridedSlice":
            return [axis for axis, step in enumerate(self._numbers(node.inputs[-1])) if step < 0]
        if node.op.startswith("FusedBatchNorm") and attr(node, "is_training"):
            return [0, 2, 3] if attr(node, "data_format") == "NCHW" else [0, 1, 2]
        if node.op in _WINDOWED:
            return [1, 2, 3, 4]
        return [0] if node.op in _ALONG_THE_FIRST else [-1] if node.op in _ALONG_THE_LAST else []

    def _numbers(self, tensor: Tensor) -> list[int]:
        value = self._both(tensor)[0].value
        return [] if value is None else [item for item in value.flat if isinstance(item, int)]

    def _loses_them(self, node: Node) -> bool:
        """Its result has no axis of rows, or two, or one with some rows more or fewer."""
        small, large = self._both((node.name, 0))
        if small.shape is None or large.shape is None or small.dtype == "variant":
            return False
        if len(axes := self.axes((node.name, 0))) != 1:
            return len(axes) > 1 or -1 not in small.shape[:1]
        return small.shape[axes[0]] * BATCHES[1] != large.shape[axes[0]] * BATCHES[0]

    def _sizes_ahead(self, tensor: Tensor) -> int:
        """The number of blocks before the axis of rows, which a Reshape must keep."""
        shape = self._both(tensor)[0].shape or ()
        return math.prod(shape[: next(iter(self.axes(tensor)), 0)])

    def _carries_state_across_them(self, loop: Node) -> bool:
        """It goes through a list of the rows, as `map_fn` does, but also hands floats on."""
        facts = [self._both(tensor) for tensor in loop.inputs]
        is_over_rows = any(_list_length(small) != _list_length(large) for small, large in facts)
        return is_over_rows and any(is_float(small.dtype) for small, _ in facts)


def _list_length(fact: Fact) -> object:
    length = fact.inner.value if fact.dtype == "variant" and fact.inner else None
    return None if length is None else length.item()
