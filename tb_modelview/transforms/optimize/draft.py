"""A frozen flow that a pass is rewriting."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from tb_modelview.formats.dtypes import Shape, dtype_name, element_count, shape_of
from tb_modelview.formats.held import Held
from tb_modelview.formats.values import Array
from tb_modelview.memo import once
from tb_modelview.model.body import Node
from tb_modelview.model.frames import framed_nodes
from tb_modelview.model.fresh import Names
from tb_modelview.model.graph import Graph
from tb_modelview.model.refs import Tensor
from tb_modelview.shapes.engine import Facts, Inference, fact_of
from tb_modelview.transforms.extract import Flow
from tb_modelview.transforms.freeze import constant
from tb_modelview.transforms.inline import identity

FLOATS = frozenset({"float16", "bfloat16", "float32", "float64"})
NUMBERS = FLOATS | {"bool", *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64))}
MOST_SPELLED_OUT = 2**20  # elements that a constant may grow to, from fewer


class Draft:
    """Each tensor keeps its shape, so `flow` and `facts` stay as they were before the pass."""

    def __init__(self, graph: Graph, flow: Flow, held: Held) -> None:
        self.graph = graph
        self.flow = flow
        self.nodes = dict(flow.body.nodes)
        self.is_changed = False
        self._held = held
        self._names = Names((), reserved=flow.body.nodes)
        self._moved: dict[Tensor, Tensor] = {}

    @once
    def facts(self) -> Facts:
        """The shapes that the exporter noted are not trusted: the inputs may have others now."""
        return Inference(self.graph, use_recorded=False).infer(self.flow.body)

    @once
    def framed(self) -> set[str]:
        return framed_nodes(self.flow.body)

    def shape(self, tensor: Tensor) -> Shape:
        return fact_of(self.facts, tensor).shape

    def dtype(self, tensor: Tensor) -> str | None:
        return self.graph.output_dtype(self.flow.body.nodes[tensor[0]], tensor[1])

    def giver(self, tensor: Tensor) -> Node:
        return self.nodes[self._moved.get(tensor, tensor)[0]]

    def is_constant(self, tensor: Tensor) -> bool:
        """Of numbers, and not one that takes a few bytes to state and gigabytes to hold."""
        node = self.giver(tensor)
        value = node.proto.attr.get("value") if node.op == "Const" else None
        if value is None or dtype_name(value.tensor.dtype) not in NUMBERS:
            return False
        size = element_count(shape_of(value.tensor.tensor_shape))
        if size is None or size <= MOST_SPELLED_OUT:
            return size is not None
        return self._held.values(value.tensor).explicit == size

    def array(self, tensor: Tensor) -> Array:
        """Of a tensor that `is_constant`."""
        return self._held.values(self.giver(tensor).proto.attr["value"].tensor).whole()

    def number(self, tensor: Tensor) -> float | None:
        """Of a constant with one element."""
        is_single = self.is_constant(tensor) and element_count(self.shape(tensor)) == 1
        return float(self.array(tensor).item()) if is_single else None

    def put(self, node: Node) -> None:
        self.nodes[node.name] = node
        self.is_changed = True

    def new_constant(
        self, wanted: str, array: Array, dtype: str, after: Iterable[str] = ()
    ) -> Tensor:
        name = self._names.fresh(wanted)
        self.put(self._constant(name, array, dtype, after))
        return name, 0

    def make_constant(self, node: Node, arrays: Sequence[Array], after: Iterable[str] = ()) -> None:
        """One array for each output. What the node waited for, they wait for."""
        waits = [*node.controls, *after]
        for port, array in enumerate(arrays):
            dtype = self.graph.output_dtype(node, port) or ""
            if port:
                wanted = f"{node.name}_{port}"
                self._moved[node.name, port] = self.new_constant(wanted, array, dtype, waits)
            else:
                self.put(self._constant(node.name, array, dtype, waits))

    def _constant(self, name: str, array: Array, dtype: str, after: Iterable[str]) -> Node:
        node = constant(name, self._held.tensor_of(array, dtype))
        return node.rewired((), list(dict.fromkeys(after)))

    def make_copy(self, node: Node, tensor: Tensor) -> None:
        """The node only hands this tensor on."""
        self.put(identity(node.name, tensor, self.dtype((node.name, 0)), node.controls))

    def finished(self) -> Flow:
        moved = self._moved
        nodes = (
            node.rewired([moved.get(tensor, tensor) for tensor in node.inputs], node.controls)
            for node in self.nodes.values()
        )
        outputs = {key: moved.get(tensor, tensor) for key, tensor in self.flow.outputs.items()}
        return replace(self.flow, body=self.flow.body.with_nodes(nodes), outputs=outputs).pruned()


def fits_within(small: Shape, large: Shape) -> bool:
    """Whether broadcasting the two together is sure to give `large`."""
    if small is None or large is None or len(small) > len(large):
        return small == ()
    pairs = zip(reversed(small), reversed(large), strict=False)
    return all(size == 1 or size == other >= 0 for size, other in pairs)
