"""Taps in an opened flow, through which Python sees values each time that they are computed.

    a -> b      becomes      a -> Identity -> b,  where the Identity waits for PyFunc(number, a)

So no node runs before the taps of its inputs have. Loops run one round at a time.
"""

from collections.abc import Collection
from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np

from tb_modelview.formats.dtypes import dtype_number, is_quantized
from tb_modelview.formats.traversal import copied
from tb_modelview.formats.values import tensor_proto
from tb_modelview.model import op_groups as groups
from tb_modelview.model.body import Node
from tb_modelview.model.fresh import Names
from tb_modelview.model.graph import Graph
from tb_modelview.model.inlined import Branch
from tb_modelview.model.refs import Tensor
from tb_modelview.transforms.extract import Flow
from tb_modelview.transforms.freeze import constant
from tb_modelview.transforms.inline import identity

_OPAQUE = ("resource", "variant", None)
_LOWERING = "_lower_using_switch_merge"  # without it, a functional loop keeps its rounds apart


class Tap(NamedTuple):
    """`ran` follows a node, `fetched` one tensor, `round` a TF1 loop's condition, and `entered`
    comes first in an opened body. It is called with the values of its `ports`."""

    kind: Literal["ran", "fetched", "round", "entered"]
    node: Node
    ports: tuple[int, ...] = ()
    branch: Branch | None = None


def hands_on(graph: Graph, flow: Flow, node: Node) -> bool:
    """Such a node gets no `ran` tap. Reading a TF1 variable is the first sight of its value."""
    if node.op not in groups.PASSING or not node.inputs:
        return False
    giver = flow.body.nodes.get(node.inputs[0][0])
    return (
        giver is None
        or node.op != "Identity"
        or not graph.gives_reference(giver, node.inputs[0][1])
    )


def is_write(op: str) -> bool:
    """To a variable, which is the op's first input."""
    is_partial = op.startswith(("ResourceScatter", "Scatter")) or op.endswith("SliceAssign")
    return op in groups.UPDATES or (is_partial and op != "ScatterNd" and "Aliasing" not in op)


def tapped(
    graph: Graph, flow: Flow, token: str, fetched: Collection[Tensor], watches_all: bool
) -> tuple[Flow, list[Tap]]:
    """`token` names the Python function, which gets each tap's place in the list."""
    return _Tapper(graph, flow, token, watches_all).run(fetched)


class _Tapper:
    def __init__(self, graph: Graph, flow: Flow, token: str, watches_all: bool) -> None:
        self._graph, self._flow, self._token = graph, flow, token
        self._watches_all = watches_all
        self._names = Names((), reserved=flow.body.nodes.keys() | graph.main.nodes.keys())
        self._taps: list[Tap] = []
        self._added: list[tuple[Node, Branch | None]] = []
        self._moved: dict[Tensor, Tensor] = {}
        self._waits: dict[str, list[str]] = {}  # further control edges of the flow's own nodes
        self._entered: dict[str, str] = {}  # by scope

    def run(self, fetched: Collection[Tensor]) -> tuple[Flow, list[Tap]]:
        flow = self._flow
        if self._watches_all:
            for branch in flow.branches:
                tap = Tap("entered", flow.body.nodes[branch.owner], branch=branch)
                self._entered[branch.scope] = self._call(tap, [], branch)
            self._watch_all()
        for name, port in fetched:
            if node := flow.body.nodes.get(name):
                self._follow(Tap("fetched", node, (port,)), [port])
        return self._finished(), self._taps

    def _watch_all(self) -> None:
        flow, used = self._flow, dict[str, set[int]]()
        tensors = [tensor for node in flow.body.listed for tensor in node.inputs]
        tensors += [*flow.outputs.values(), *(t for b in flow.branches for t in b.results)]
        for name, port in tensors:
            used.setdefault(name, set()).add(port)
        fed = {name for name, _ in flow.inputs.values()}
        for node in flow.body.listed:
            is_silent = node.op in ("_Arg", "LoopCond") or hands_on(self._graph, flow, node)
            if not is_silent and node.name not in fed:
                self._watch(node, used.get(node.name, set()))
        for node in flow.body.listed:  # these come before their node, and after its inputs' taps
            branch, given = flow.branch_of.get(node.name), [*map(self._now, node.inputs)]
            if node.op == "LoopCond":
                self._waits[node.name] = [self._call(Tap("round", node, (0,)), given, branch)]
            elif is_write(node.op):
                self._waits[node.name] = [self._call(Tap("ran", node), [], branch, given[1:])]

    def _now(self, tensor: Tensor) -> Tensor:
        return self._moved.get(tensor, tensor)

    def _watch(self, node: Node, used: set[int]) -> None:
        graph = self._graph
        dtypes = {port: graph.output_dtype(node, port) for port in sorted(used)}
        ports = [
            port
            for port, dtype in dtypes.items()
            if dtype not in ("resource", "string", None) and not graph.gives_reference(node, port)
        ]
        shown = [p for p in ports if dtypes[p] not in _OPAQUE and not is_quantized(dtypes[p])]
        if node.op in groups.MERGES:
            shown = [1]  # which of its inputs came
        elif node.op in groups.BRANCHING:
            shown = []  # its bodies' taps have seen them
        if ports:
            self._follow(Tap("ran", node, tuple(shown)), ports)

    def _follow(self, tap: Tap, ports: list[int]) -> None:
        """The users of these outputs wait for the tap."""
        node, branch = tap.node, self._flow.branch_of.get(tap.node.name)
        now = {port: self._now((node.name, port)) for port in (*ports, *tap.ports)}
        call = self._call(tap, [now[port] for port in tap.ports], branch, [now[ports[0]]])
        for port in ports:
            dtype = self._graph.output_dtype(node, port)
            copy = identity(self._names.fresh(f"{node.name}/tapped"), now[port], dtype, [call])
            self._added.append((copy, branch))
            self._moved[node.name, port] = (copy.name, 0)

    def _call(
        self,
        tap: Tap,
        values: Collection[Tensor],
        branch: Branch | None,
        after: Collection[Tensor] = (),
    ) -> str:
        fresh, scope = self._names.fresh, tap.node.name
        waits = [name for name, _ in (*values, *after)]  # which also puts it in their TF1 loop
        waits += [self._entered[branch.scope]] if branch and branch.scope in self._entered else []
        number = constant(
            fresh(f"{scope}/tap_number"), tensor_proto(np.array(len(self._taps), np.int32), "int32")
        )
        nodes, inputs, dtypes = [number.rewired((), waits)], [(number.name, 0)], ["int32"]
        for index, tensor in enumerate(values):
            dtype = self._graph.output_dtype(tap.node, tap.ports[index])
            if dtype == "bfloat16":  # which Python cannot be handed
                types = {
                    "SrcT": {"type": dtype_number(dtype)},
                    "DstT": {"type": dtype_number("float32")},
                }
                nodes.append(Node.new(fresh(f"{scope}/tap_cast"), "Cast", [tensor], (), **types))
                tensor, dtype = (nodes[-1].name, 0), "float32"
            inputs.append(tensor)
            dtypes.append(dtype or "")
        attr = {
            "token": {"s": self._token.encode()},
            "Tin": {"list": {"type": [*map(dtype_number, dtypes)]}},
            "Tout": {"list": {}},
        }
        nodes.append(Node.new(fresh(f"{scope}/tap"), "PyFunc", inputs, (), **attr))
        self._added += [(node, branch) for node in nodes]
        self._taps.append(tap)
        return nodes[-1].name

    def _watchable(self, node: Node) -> Node:
        """A check for NaN would end the run before there is an output to start from."""
        if self._watches_all and node.op in ("CheckNumerics", "CheckNumericsV2"):
            return identity(node.name, node.inputs[0], self._graph.attr(node, "T"), node.controls)
        return _one_round_at_a_time(node)

    def _finished(self) -> Flow:
        flow = self._flow
        nodes = [
            self._watchable(node).rewired(
                [*map(self._now, node.inputs)],
                [*node.controls, *self._waits.get(node.name, ())],
            )
            for node in flow.body.listed
        ]
        added: dict[str, list[str]] = {}
        for node, branch in self._added:
            nodes.append(node)
            added.setdefault(branch.scope if branch else "", []).append(node.name)
        branches = [
            replace(
                branch,
                results=[*map(self._now, branch.results)],
                nodes=[*branch.nodes, *added.get(branch.scope, ())],
            )
            for branch in flow.branches
        ]
        outputs = {key: self._now(tensor) for key, tensor in flow.outputs.items()}
        return Flow(flow.body.with_nodes(nodes), flow.inputs, outputs, branches=branches)


def _one_round_at_a_time(node: Node) -> Node:
    if node.op not in groups.ENTERS and node.op not in groups.BRANCHING:
        return node
    proto = copied(node.proto)
    proto.attr.pop(_LOWERING, None)
    if node.op in groups.ENTERS:
        proto.attr["parallel_iterations"].i = 1
    op = node.op.removeprefix("Stateless")
    return Node(node.name, op, node.inputs, node.controls, proto, node.function)
