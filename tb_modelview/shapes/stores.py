"""What the stacks and tensor arrays of TF1 loops hold, which no edge of the graph shows.

    h -> StackPushV2(stack)      ...      StackPopV2(stack) -> the gradient

The pop gives an `h`, since nothing else is pushed on that stack. A gradient's array has items like
those of the array that it is the gradient of.
"""

from typing import NamedTuple

from tb_modelview.model import op_groups as groups
from tb_modelview.model.body import Body, Node
from tb_modelview.model.refs import Tensor
from tb_modelview.model.tracing import Tracer

_STORES = groups.ops("Stack StackV2 TensorArrayV3")
POPS = groups.ops("StackPop StackPopV2")
_READS = POPS | groups.ops("TensorArrayReadV3 TensorArrayGatherV3")
_WRITTEN_INPUT = {
    "StackPush": 1,
    "StackPushV2": 1,
    "TensorArrayWriteV3": 2,
    "TensorArrayScatterV3": 2,
}
_GRADIENT = "TensorArrayGradV3"
_HARMLESS = (
    _READS
    | groups.PASSING
    | groups.ops(f"""
    {_GRADIENT} StackClose StackCloseV2 TensorArraySizeV3 TensorArrayCloseV3 TensorArrayConcatV3
""")
)


class Write(NamedTuple):
    node: Node
    value: Tensor
    is_many: bool  # each row of the value is an item


def writes_by_reader(body: Body) -> dict[str, list[Write]]:
    """Readers are left out if anything else gets hold of their store."""
    if all(node.op not in _STORES for node in body.listed):
        return {}
    tracer = Tracer(body)
    writes: dict[Node, list[Write]] = {}
    readers: dict[str, Node] = {}
    escaped = set()
    for node in body.listed:
        for index, tensor in enumerate(node.inputs):
            store, is_gradient = _store_of(tracer, tensor)
            if store is None:
                continue
            if index == 0 and node.op in _READS:
                readers[node.name] = store
            elif index == 0 and _WRITTEN_INPUT.get(node.op, len(node.inputs)) < len(node.inputs):
                write = Write(node, node.inputs[_WRITTEN_INPUT[node.op]], "Scatter" in node.op)
                if not is_gradient:
                    writes.setdefault(store, []).append(write)
            elif node.op not in _HARMLESS:
                escaped.add(store)
    known = writes.keys() - escaped
    return {reader: writes[store] for reader, store in readers.items() if store in known}


def _store_of(tracer: Tracer, tensor: Tensor) -> tuple[Node | None, bool]:
    """The store that a handle leads to, and whether it does so through a gradient."""
    passed: set[str] = set()
    while True:
        name, port = tracer.source(tensor)
        node = tracer.body.nodes.get(name)
        if node is None or port or name in passed:
            return None, False
        if node.op != _GRADIENT or not node.inputs:
            return (node if node.op in _STORES else None), bool(passed)
        passed.add(name)
        tensor = node.inputs[0]
