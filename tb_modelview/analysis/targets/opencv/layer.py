"""A node as a rule of the importer sees it."""

from dataclasses import dataclass, field
from typing import Any

from tb_modelview.analysis.targets.opencv.layouts import Layout
from tb_modelview.formats import schema
from tb_modelview.formats.dtypes import Shape, dtype_name, dtype_number, element_count, shape_of
from tb_modelview.formats.values import constant_values
from tb_modelview.model.attributes import attr_value
from tb_modelview.model.body import Body, Node
from tb_modelview.model.refs import Tensor
from tb_modelview.shapes.facts import MOST_FOLDED, Dims

_FLOATS = ("float32", "float16")


class Rejected(Exception):
    """With the reason, as it would follow "OpenCV"."""


class Open(Exception):
    """The rule needs the rank of a tensor, which is not known."""


@dataclass(kw_only=True)
class Net:
    body: Body
    layouts: dict[str, Layout]
    knows_shapes: bool  # of its inputs, while it imports
    is_running: bool = True  # and not just working out shapes
    shapes: dict[str, Shape] = field(default_factory=dict)  # all outputs of a layer have one
    absorbed: dict[str, str] = field(default_factory=dict)  # into the layer of another node
    misread: dict[str, str] = field(default_factory=dict)  # it runs, but computes something else


def need(holds: object, reason: str) -> None:
    if not holds:
        raise Rejected(reason)


def may_equal(a: int, b: int) -> bool:
    return a == b or min(a, b) < 0


class Layer:
    def __init__(self, net: Net, node: Node) -> None:
        self.net = net
        self.node = node

    def attr(self, name: str, fallback: Any = None) -> Any:
        """Without its default, which OpenCV does not know."""
        attr = self.node.proto.attr.get(name)
        return fallback if attr is None else attr_value(attr)

    def required(self, name: str) -> Any:
        value = self.attr(name)
        need(value is not None, f"needs its attribute `{name}` written out")
        return value

    def takes(self, count: int) -> None:
        need(not self.node.controls, "takes a control edge for an input")
        need(len(self.node.inputs) == count, f"takes it only with {count} inputs")

    def input(self, index: int) -> Tensor:
        need(index < len(self.node.inputs), "finds too few inputs")
        return self.node.inputs[index]

    def is_constant(self, index: int) -> bool:
        giver = self.net.body.nodes.get(self.input(index)[0])
        return giver is not None and giver.op in ("Const", "Dequantize")

    def constant(self, index: int) -> schema.TensorProto:
        need(self.is_constant(index), f"needs its input {index} to be a constant")
        giver = self.net.body.nodes[self.input(index)[0]]
        if giver.op == "Dequantize":
            stored = Layer(self.net, giver).constant(0)
            return schema.TensorProto(
                dtype=dtype_number("float32"), tensor_shape=stored.tensor_shape, tensor_content=b"_"
            )
        need("value" in giver.proto.attr, "finds a constant without a value")
        return giver.proto.attr["value"].tensor

    def weights(self, index: int) -> Dims:
        """The shape of a constant of floats, which must list each of its values."""
        tensor = self.constant(index)
        shape, listed = (
            shape_of(tensor.tensor_shape) or (),
            len(tensor.float_val or tensor.half_val),
        )
        need(dtype_name(tensor.dtype) in _FLOATS, "takes only float32 and float16 weights")
        is_whole = tensor.tensor_content or listed == element_count(shape)
        need(is_whole, "cannot read a constant that is written as one repeated value")
        return shape

    def value_count(self, index: int) -> int:
        """Of a constant of floats. One repeated value counts once, which serves as well."""
        tensor = self.constant(index)
        need(dtype_name(tensor.dtype) in _FLOATS, "computes only with float32 and float16")
        if tensor.tensor_content:
            return element_count(shape_of(tensor.tensor_shape)) or 0
        need(tensor.float_val or tensor.half_val, "cannot read a constant without values")
        return len(tensor.float_val or tensor.half_val)

    def ints(self, index: int) -> list[int]:
        tensor = self.constant(index)
        need(dtype_name(tensor.dtype) == "int32", f"needs its input {index} as int32")
        size = element_count(shape_of(tensor.tensor_shape))
        need(size and size <= MOST_FOLDED, f"cannot use its input {index}")
        return list(tensor.int_val) or constant_values(tensor).read(0, size or 0).tolist()

    def axis(self, index: int) -> int:
        need(self.constant(index).int_val, "reads an axis only if it is listed as int32")
        return self.constant(index).int_val[0]

    def shape(self, index: int = 0) -> Dims:
        """Of an input that another layer computes."""
        need(not self.is_constant(index), "does not compute on constants")
        name = self.input(index)[0]
        need(name in self.net.shapes, "finds no layer that gives its input")
        shape = self.net.shapes[name]
        if shape is None:
            raise Open
        return shape

    def dims(self, *ranks: int, index: int = 0) -> Dims:
        shape = self.shape(index)
        need(len(shape) in ranks, f"holds its input with {len(shape)} axes, which it cannot take")
        return shape

    @property
    def layout(self) -> Layout:
        return self.net.layouts[self.node.name]

    @layout.setter
    def layout(self, layout: Layout) -> None:
        self.net.layouts[self.node.name] = layout

    @property
    def given_layout(self) -> Layout:
        return self.net.layouts.get(self.input(0)[0])

    def users(self, op: str) -> list["Layer"]:
        users = self.net.body.consumers.get(self.node.name, ())
        return [Layer(self.net, user) for user in users if user.op == op]

    def runs_if(self, holds: object, reason: str) -> None:
        """For what shows only once there are values."""
        need(holds or not self.net.is_running, reason)

    def asks_for_shapes(self) -> None:
        """While importing. That fails for an input that no layer has taken yet."""
        body = self.net.body
        for giver in filter(None, (body.nodes.get(name) for name, _ in self.node.inputs)):
            others = (user for user in body.consumers[giver.name] if user is not self.node)
            is_taken = any(user.name in self.net.shapes for user in others)
            need(is_taken or giver.op != "Placeholder", "does not take it as the first layer")

    def absorb(self, user: "Layer") -> None:
        self.net.absorbed[user.node.name] = self.node.name

    def misreads(self, reason: str) -> None:
        self.net.misread[self.node.name] = reason
