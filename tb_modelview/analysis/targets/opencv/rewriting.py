"""The graph as OpenCV has it before it makes layers: copies gone, and known patterns fused."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from tb_modelview.model.body import Body, Node
from tb_modelview.model.op_groups import ops
from tb_modelview.model.refs import Tensor

_SWITCHING = ops("Switch Merge NoOp")
_COPIES = ops("Identity PlaceholderWithDefault")
_COMMUTING = ops("Add Mul")

# A pattern is an op with its inputs. Those in lower case are kept: "x" is any tensor, and the
# others are constants. C is a constant that is not kept.
Pattern = Any
C = ("Const",)
_SIZE = ("StridedSlice", ("Shape", "x"), C, C, C)
_OTHER_SIZE = ("StridedSlice", ("Shape", None), C, C, C)
_FACTOR = ("Rsqrt", ("Add", C, C))
_EXPONENTIAL = ("Exp", ("Sub", "x", ("Max", "x", C)))
_DEVIATION = ("Mean", ("SquaredDifference", "x", ("StopGradient", ("Mean", "x", C))), C)


def _normalizing(factor: Pattern) -> Pattern:
    return ("Add", ("Mul", "x", factor), ("Sub", "a", ("Mul", C, factor)))


def _leaking(slopes: Pattern) -> Pattern:
    return ("Add", ("Relu", "x"), ("Mul", slopes, ("Relu", ("Neg", "x"))))


def _spreading(size: Pattern) -> Pattern:
    return ("Conv2DBackpropInput", ("Pack", _SIZE, size, size, C), "a", "x")


def _shrunk(factor: str) -> Pattern:
    return ("Cast", ("RealDiv", ("Cast", _OTHER_SIZE), factor))


# In OpenCV's order, each with the layer that it becomes.
_FUSIONS: tuple[tuple[str, Pattern], ...] = (
    ("BatchNorm", _normalizing(("Mul", _FACTOR, C))),
    ("BatchNorm", _normalizing(_FACTOR)),
    ("Flatten", ("Reshape", "x", ("Pack", ("StridedSlice", C, C, C, C), C))),
    ("Flatten", ("Reshape", "x", ("Pack", _SIZE, C))),
    ("Softmax", ("RealDiv", _EXPONENTIAL, ("Sum", _EXPONENTIAL, C))),
    ("BatchReshape", ("Reshape", "x", ("Pack", _SIZE, "a", "b", "c"))),
    (
        "L2Normalize",
        ("Mul", "x", ("Rsqrt", ("Maximum", ("Sum", ("Square", "x"), "a"), C))),
    ),
    ("Deconvolution", _spreading(("Add", ("Mul", _SIZE, C), C))),
    ("Deconvolution", _spreading(("Mul", _SIZE, C))),
    (
        "Zoom",
        ("ResizeBilinear", "x", ("Pack", ("Mul", _OTHER_SIZE, "a"), ("Mul", _OTHER_SIZE, "b"))),
    ),
    ("Zoom", ("ResizeNearestNeighbor", "x", ("Mul", _SIZE, "a"))),
    ("Zoom", ("ResizeBilinear", "x", ("Mul", _SIZE, "a"))),
    ("Softmax", ("Reshape", ("Softmax", ("Reshape", "x", None)), ("Shape", "x"))),
    ("ReshapeLike", ("Reshape", "x", ("Shape", "y"))),
    ("MVN", ("RealDiv", ("Sub", "x", ("Mean", "x", C)), ("Pow", ("Add", _DEVIATION, C), C))),
    ("PReLU", _leaking(("Neg", "a"))),
    ("PReLU", _leaking("a")),
    ("Flatten", ("Reshape", "x", ("Pack", C, ("Prod", _SIZE, C)))),
    ("Shrink", ("ResizeBilinear", "x", ("Pack", _shrunk("a"), _shrunk("b")))),
    ("ClipByValue", ("Maximum", ("Minimum", "x", "b"), "a")),
)
_TENSORS = ("x", "y")


def as_imported(main: Body) -> Body:
    body = _without_copies(main)
    nodes = dict(body.nodes)
    for op, pattern in _FUSIONS:
        for node in [node for node in nodes.values() if node.op == pattern[0]]:
            if kept := next(_matches(nodes, (node.name, 0), pattern, {}), None):
                inputs = [kept[name] for name in sorted(kept, key=lambda n: (n not in _TENSORS, n))]
                nodes[node.name] = Node(node.name, op, inputs, (), node.proto)
    return body.with_nodes(nodes.values()).pruned(node.name for node in body.ends)


def _without_copies(main: Body) -> Body:
    """A control edge stays, and counts as one more input."""
    body = _without(main, _SWITCHING)
    switches = [node for node in body.listed if node.op in _SWITCHING and node.predecessors()]
    gone = _swept(body, switches)
    body = _without(body.with_nodes(n for n in body.listed if n.name not in gone), _COPIES)
    # A copy of what was swept away stays, for the importer to stumble over.
    kept = (n for n in body.listed if n.op not in _COPIES or not gone.isdisjoint(dict(n.inputs)))
    return body.with_nodes(
        Node(n.name, "Add" if n.op == "AddV2" else n.op, n.inputs, n.controls, n.proto)
        for n in kept
    )


def _without(body: Body, skipped: frozenset[str]) -> Body:
    """What took the value of a node of these ops takes that of its first input."""
    moved: dict[str, Tensor] = {}
    nodes = []
    for node in body.ordered:
        inputs = [moved.get(tensor[0], tensor) for tensor in node.inputs]
        if node.op in skipped and inputs:
            moved[node.name] = inputs[0]
        nodes.append(node.rewired(inputs, node.controls))
    return body.with_nodes(nodes)


def _swept(body: Body, switches: list[Node]) -> set[str]:
    """They go, with what only they use. OpenCV counts a NoOp that another waits for twice over,
    and so sweeps away nodes that are still needed: TensorFlow's own freezer leaves such NoOps."""
    users = Counter(name for node in body.listed for name in node.predecessors())
    pending, visits = list(switches), Counter[str]()
    for node in pending:
        for name in node.predecessors():
            if users[name] > 1:
                users[name] -= 1
            elif name in body.nodes and visits[name] < 2:
                visits[name] += 1
                pending.append(body.nodes[name])
    return {node.name for node in pending}


def _matches(
    nodes: dict[str, Node], tensor: Tensor, pattern: Pattern, kept: dict[str, Tensor]
) -> Iterator[dict[str, Tensor]]:
    node = nodes.get(tensor[0])
    if node is None:
        return
    if pattern is None:
        yield kept
    elif isinstance(pattern, str):
        if kept.get(pattern, tensor) == tensor and (pattern in _TENSORS or node.op == "Const"):
            yield kept | {pattern: tensor}
    elif node.op == pattern[0] and len(node.inputs) == len(pattern) - 1:
        orders = [node.inputs, node.inputs[::-1]] if node.op in _COMMUTING else [node.inputs]
        for inputs in orders:
            found = [kept]
            for given, part in zip(inputs, pattern[1:], strict=True):
                found = [more for each in found for more in _matches(nodes, given, part, each)]
            yield from found
