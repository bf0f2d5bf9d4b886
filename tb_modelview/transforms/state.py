"""A variable that a call writes, as an input and an output.

    h -> Read -> Tanh -> Assign(h)       becomes      state_in/h -> Read -> Tanh -> state_out/h

Each write becomes the value written. Whatever uses the variable gets that of the last write that
it waits for. Those values still stand where a handle did, for `freeze.py` to rewrite their users.
"""

from dataclasses import replace

from tb_modelview.errors import Refused
from tb_modelview.formats.dtypes import Shape, dtype_number
from tb_modelview.model import op_groups as groups
from tb_modelview.model.body import Node
from tb_modelview.model.frames import framed_nodes
from tb_modelview.model.graph import Graph
from tb_modelview.model.refs import Tensor
from tb_modelview.model.signatures import TensorSpec
from tb_modelview.transforms.extract import Flow, placeholder

STATE_IN, STATE_OUT, STATE_START = "state_in/", "state_out/", "state_start/"
_Latest = dict[str, tuple[int, str]]  # for each variable, how many writes are done, and the last


def with_state_passed(graph: Graph, flow: Flow) -> Flow:
    """Writes within a loop or branch stay as they are."""
    body, framed = flow.body, framed_nodes(flow.body)
    handles = _handles(graph, flow)
    writes = {
        node.name: handles[node.inputs[0]]
        for node in body.ordered
        if node.op in groups.UPDATES and node.inputs[0] in handles and node.name not in framed
    }
    last: _Latest = {variable: (0, variable) for variable in writes.values()}
    seen: dict[str, _Latest] = {}
    nodes, state = [], {}
    for node in body.ordered:
        latest = _merged([seen[name] for name in node.predecessors() if name in seen])
        inputs = [_current(tensor, handles, last, latest) for tensor in node.inputs]
        if variable := writes.get(node.name):
            if latest.get(variable, (0, variable)) != last[variable]:
                raise Refused(f'The writes to "{variable}" have no order, so it has no one result.')
            last[variable] = (last[variable][0] + 1, node.name)
            latest = latest | {variable: last[variable]}
            nodes.append(_written_value(graph, node, body.nodes[variable], inputs))
            state[node.name] = body.nodes[variable]
        elif node.name in last:
            nodes.append(placeholder(node.name, state_spec(graph, node)))
            state[node.name] = node
        else:
            nodes.append(node.rewired(inputs, node.controls))
        seen[node.name] = latest
    passed = replace(
        flow,
        body=body.with_nodes(nodes),
        inputs=flow.inputs | {STATE_IN + variable: (variable, 0) for variable in last},
        outputs=flow.outputs | {STATE_OUT + v: (name, 0) for v, (_, name) in last.items()},
        state=state,
    )
    return passed.pruned()


def state_spec(graph: Graph, variable: Node) -> TensorSpec:
    shape: Shape = graph.attr(variable, "shape")
    return TensorSpec(name=f"{variable.name}:0", dtype=graph.attr(variable, "dtype"), shape=shape)


def _handles(graph: Graph, flow: Flow) -> dict[Tensor, str]:
    """The tensors that are a variable itself. A loop hands back the handles that it is given."""
    found: dict[Tensor, str] = {}
    for node in flow.body.ordered:
        if node.op in groups.VARIABLES:
            found[node.name, 0] = node.name
        elif node.op in groups.LOOPS | groups.IDENTITIES | groups.UPDATES:
            for port, tensor in enumerate(node.inputs):
                is_handle = graph.output_dtype(node, port) == "resource"
                if tensor in found and (is_handle or graph.gives_reference(node, port)):
                    found[node.name, port] = found[tensor]
    return found


def _merged(parts: list[_Latest]) -> _Latest:
    merged: _Latest = {}
    for part in parts:
        if not merged:
            merged = part
        elif part and part is not merged:
            merged = merged | {v: max(at, merged.get(v, at)) for v, at in part.items()}
    return merged


def _current(tensor: Tensor, handles: dict[Tensor, str], last: _Latest, latest: _Latest) -> Tensor:
    variable = handles.get(tensor)
    if variable not in last or variable is None:
        return tensor
    return latest.get(variable, (0, variable))[1], 0


def _written_value(graph: Graph, write: Node, variable: Node, inputs: list[Tensor]) -> Node:
    dtype = {"type": dtype_number(graph.attr(variable, "dtype"))}
    if write.op in groups.ASSIGNS:
        return Node.new(write.name, "Identity", inputs[1:], write.controls, T=dtype)
    op = "AddV2" if "Add" in write.op else "Sub"
    return Node.new(write.name, op, inputs, write.controls, T=dtype)
