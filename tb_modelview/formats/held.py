"""Large values that stay out of a graph's messages until it is written, and then pass in pieces.

As in `skim.py`, the tensor keeps its dtype and shape, and a note stands for its content.
"""

from collections.abc import Iterator

from tb_modelview import limits
from tb_modelview.formats import schema, wire
from tb_modelview.formats.dtypes import dtype_number, item_size, shape_proto
from tb_modelview.formats.skim import LARGE, skipped_note, skipped_span
from tb_modelview.formats.source import Source
from tb_modelview.formats.traversal import copied, tensors_in
from tb_modelview.formats.values import (
    Array,
    RawValues,
    Values,
    array_values,
    constant_values,
    repeated_tensor,
    tensor_proto,
)

_NODE, _ATTR, _KEY, _VALUE, _TENSOR, _CONTENT = 1, 5, 1, 2, 8, 4
_NOT_IN_THE_FILE = 0  # no span of a file ends there


class Held:
    """Also knows the tensors that reading `source` skipped."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._values: list[Values] = []

    def tensor(self, values: Values) -> schema.TensorProto:
        width = item_size(values.dtype)
        if width is None or values.size * width < LARGE:
            return _small_tensor(values)
        self._values.append(values)
        return schema.TensorProto(
            dtype=dtype_number(values.dtype),
            tensor_shape=shape_proto(values.shape),
            tensor_content=skipped_note(len(self._values) - 1, _NOT_IN_THE_FILE),
        )

    def tensor_of(self, array: Array, dtype: str) -> schema.TensorProto:
        return self.tensor(array_values(array, dtype))

    def values(self, tensor: schema.TensorProto) -> Values:
        return self._own(tensor) or constant_values(tensor, self._source)

    def _own(self, tensor: schema.TensorProto) -> Values | None:
        span = skipped_span(tensor)
        return self._values[span[0]] if span and span[1] == _NOT_IN_THE_FILE else None

    def restore(self, message: schema.Message) -> None:
        for tensor in tensors_in(message):
            if values := self._own(tensor):
                tensor.tensor_content = values.whole().tobytes()
            elif skipped_span(tensor):
                tensor.CopyFrom(self._source.unskipped(tensor))

    def graph_pieces(self, graph: schema.GraphDef) -> Iterator[bytes]:
        """The binary form of the graph with all its values."""
        size = 0
        for piece in self._graph_pieces(graph):
            size += len(piece)
            limits.require(size, limits.PROTO_BYTES, "Bytes for one GraphDef")
            yield piece

    def _graph_pieces(self, graph: schema.GraphDef) -> Iterator[bytes]:
        for node in graph.node:
            if values := self._streamed(node):
                yield from _constant_pieces(node, values)
            else:
                yield wire.length_field(_NODE, self._whole(node))
        rest = copied(graph)
        rest.ClearField("node")
        yield self._whole(rest)

    def _streamed(self, node: schema.NodeDef) -> Values | None:
        value = node.attr.get("value")
        if node.op != "Const" or value is None or not skipped_span(value.tensor):
            return None
        values = self.values(value.tensor)
        return values if self._own(value.tensor) or isinstance(values, RawValues) else None

    def _whole(self, message: schema.Message) -> bytes:
        if any(map(skipped_span, tensors_in(message))):
            self.restore(message := copied(message))
        return bytes(message.SerializeToString(deterministic=True))


def _small_tensor(values: Values) -> schema.TensorProto:
    """A scalar is listed, as TensorFlow writes it: OpenCV reads an axis in no other form."""
    array = values.whole()
    if array.shape or values.dtype == "string":
        return tensor_proto(array, values.dtype)
    return repeated_tensor(array.tobytes(), values.dtype, ())


def _constant_pieces(node: schema.NodeDef, values: Values) -> Iterator[bytes]:
    bare, tensor = copied(node), copied(node.attr["value"].tensor)
    del bare.attr["value"]
    tensor.ClearField("tensor_content")
    size = values.size * (item_size(values.dtype) or 0)
    # From the inside out: what each message has before the field that holds the content.
    around = (
        (tensor.SerializeToString(), _CONTENT),
        (b"", _TENSOR),
        (wire.length_field(_KEY, b"value"), _VALUE),
        (bare.SerializeToString(deterministic=True), _ATTR),
        (b"", _NODE),
    )
    head = b""
    for before, number in around:
        head = before + wire.length_header(number, len(head) + size) + head
    yield head
    yield from (piece.tobytes() for piece in values.pieces())
