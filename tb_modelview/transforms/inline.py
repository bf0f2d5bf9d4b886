"""Replacing calls by the bodies of their functions.

    x -> block/PartitionedCall(f) -> y        f(a): a -> MatMul -> Relu
    x -> block/MatMul -> block/Relu -> y

- A callee's nodes keep their names, in the scope of the call; generated call names vanish.
- A name that is taken gets a number, and never means another node of the main graph.
- What the call waited for, the callee's first nodes wait for. Its results wait for its effects.
- A function that is already being inlined further up stays a call.
- To be shown and not run, the bodies of If, Case and While can be laid out beside their node.
- To be analysed and not run, equal calls of a function without effects can be inlined only once.
- To be fed and fetched, the outermost calls can stay, as nodes that hand their results on.
"""

import functools
import re
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from tb_modelview import limits
from tb_modelview.formats import schema
from tb_modelview.formats.dtypes import dtype_number
from tb_modelview.formats.traversal import copied
from tb_modelview.model import op_groups as groups
from tb_modelview.model.body import Body, Node
from tb_modelview.model.fresh import Names
from tb_modelview.model.graph import Graph
from tb_modelview.model.inlined import Branch, InlinedCall
from tb_modelview.model.refs import Tensor, scope_of, shared_scope

_GENERATED_CALL = re.compile(r"((Stateful)?PartitionedCall|XlaCallModule)(_\d+)*")
_ANONYMOUS_CALL = re.compile(r"call(_\d+)*")  # as `model/programs/naming.py` names one
_SHARED_GROWTH = 8
# Marked as stateful, though they only read state, check something or run other functions.
_WITHOUT_EFFECT = groups.CALLS.union(groups.BRANCHING) | groups.ops("""
    ReadVariableOp ResourceGather ResourceGatherNd LookupTableFindV2 LookupTableSizeV2 Assert
""")


@dataclass(kw_only=True)
class Inlined:
    body: Body
    branches: list[Branch] = field(default_factory=list)
    moved: dict[Tensor, Tensor] = field(default_factory=dict)  # outputs of calls that are gone
    finished: dict[str, str] = field(default_factory=dict)  # what now ends each such call

    def inside(self) -> dict[str, list[str]]:
        """What each If or While runs."""
        found: dict[str, list[str]] = {}
        for branch in self.branches:
            found.setdefault(branch.owner, []).extend(branch.nodes)
        return found

    def resolve(self, tensor: Tensor) -> Tensor:
        for _ in range(len(self.moved)):  # bounded, since a call may feed itself
            if tensor not in self.moved:
                break
            tensor = self.moved[tensor]
        return tensor


def inline(
    graph: Graph,
    body: Body,
    *,
    open_branches: bool = False,
    share_calls: bool = False,
    keep_calls: bool = False,
) -> Inlined:
    sizes = _sizes(graph, body, open_branches) if graph.functions else []
    if not sizes:
        return Inlined(body=body)
    size = max(sizes) if share_calls else sum(sizes)
    limits.require(size, limits.INLINED_NODES, "Nodes once inlined")
    return _Inliner(
        graph, body, open_branches=open_branches, share_calls=share_calls, keep_calls=keep_calls
    ).run()


def _sizes(graph: Graph, body: Body, open_branches: bool) -> list[int]:
    """Counted before the work starts: forty small functions can inline to a trillion nodes."""

    def callees(nodes: Iterable[Node]) -> list[str]:
        called = [name for node in nodes if (name := graph.callee(node))]
        opened = [name for node in nodes if open_branches for _, name in graph.branches(node)]
        return called + opened

    sizes: dict[str, int] = {}
    outermost = callees(body.listed)
    pending: list[tuple[str, list[str] | None]] = [(name, None) for name in outermost]
    while pending:
        name, inner = pending.pop()
        if inner is not None:
            sizes[name] = len(graph.body(name).listed) + sum(sizes[callee] for callee in inner)
        elif name not in sizes:
            sizes[name], inner = 0, callees(graph.body(name).listed)
            pending += [(name, inner), *((callee, None) for callee in inner)]
    return [sizes[name] for name in outermost]


def has_effects(graph: Graph, function: str) -> bool:
    """Whether two calls with the same inputs may do more than one does."""
    functions = graph.reachable_functions([schema.NodeDef(op=function)])
    ops = graph.count_ops(map(graph.node_protos, functions)).keys() - _WITHOUT_EFFECT
    return any((found := graph.op_def(op)) is None or found.is_stateful for op in ops)


class _Pending(NamedTuple):
    node: Node
    callers: tuple[str, ...]
    branch: Branch | None  # that holds it


class _Inliner:
    def __init__(
        self, graph: Graph, body: Body, *, open_branches: bool, share_calls: bool, keep_calls: bool
    ) -> None:
        self._graph = graph
        self._body = body
        self._open_branches = open_branches
        self._share_calls = share_calls
        self._keep_calls = keep_calls
        self._calls: list[InlinedCall] = []
        self._first_calls: dict[Hashable, str] = {}
        self._is_pure = functools.cache(lambda function: not has_effects(graph, function))
        self._names = Names(body.nodes)
        self._result = Inlined(body=body)
        self._placed: set[tuple[str, str]] = set()
        self._added = 0
        self._most_added = 2 * limits.INLINED_NODES
        if share_calls:  # where little is shared, it is better to inline one call at a time
            self._most_added = min(self._most_added, _SHARED_GROWTH * graph.node_count)
        # In a TF1 loop or branch, a node without inputs would run outside it.
        self._has_frames = any(node.op in groups.SWITCHES for node in body.listed)

    def run(self) -> Inlined:
        kept: list[Node] = []
        top = () if self._body.function is None else (self._body.function,)
        pending = [_Pending(node, top, None) for node in reversed(self._body.nodes.values())]
        while pending:
            node, callers, branch = pending.pop()
            callee = self._graph.callee(node)
            if callee and self._share_calls and self._repeats_a_call(node, callee):
                continue
            if callee and self._fits(callee, node.inputs, callers):
                nodes, within = self._inline_call(node, callee), (*callers, callee)
                pending += [_Pending(inner, within, branch) for inner in reversed(nodes)]
                continue
            kept.append(node)
            if branch is not None:
                branch.nodes.append(node.name)
            if not self._open_branches:
                continue
            for role, function in self._graph.branches(node):
                outer = list(node.inputs[groups.BRANCHING[node.op][1] :])
                if self._fits(function, outer, callers):
                    nodes, within = self._open(node, role, function, outer), (*callers, function)
                    opened = self._result.branches[-1]
                    pending += [_Pending(inner, within, opened) for inner in reversed(nodes)]
        return self._finish(kept)

    def _fresh(self, wanted: str) -> str:
        name = self._names.fresh(wanted)
        if self._body.function is None and name in self._graph.main.nodes:
            # TensorFlow numbers from 1, so this takes no name that a later node wants.
            return self._fresh(f"{name}_0")
        return name

    def _repeats_a_call(self, call: Node, callee: str) -> bool:
        """If so, the earlier call's results now stand for this one's."""
        result = self._result
        key = (callee, *map(result.resolve, call.inputs), *call.controls)
        first = self._first_calls.setdefault(key, call.name)
        is_polymorphic = bool(self._graph.functions[callee].signature.attr)
        if first not in result.finished or is_polymorphic or not self._is_pure(callee):
            return False
        for port in range(len(self._graph.body(callee).results)):
            result.moved[call.name, port] = result.moved[first, port]
        result.finished[call.name] = result.finished[first]
        return True

    def _fits(self, function: str, inputs: Sequence[Tensor], callers: tuple[str, ...]) -> bool:
        body = self._graph.body(function)
        self._added += len(body.listed)  # mutual recursion escapes the count made beforehand
        limits.require(self._added, self._most_added, "Nodes once inlined")
        is_new = function not in callers and len(callers) < limits.NESTING
        return is_new and len(inputs) == len(body.arguments)

    def _finish(self, nodes: list[Node]) -> Inlined:
        result, old = self._result, self._body
        resolve, finished = result.resolve, result.finished
        nodes = [*map(self._past_calls, nodes)]
        for branch in result.branches:
            branch.outer[:] = map(resolve, branch.outer)
            branch.results[:] = map(resolve, branch.results)
        effects = [finished.get(name, name) for name in old.effects]
        needed = {*effects, *(name for node in nodes for name in node.controls)}
        unneeded = set(finished.values()) - needed if self._open_branches else ()
        nodes = [node for node in nodes if node.name not in unneeded]
        for call in self._calls:
            call.inputs[:] = map(resolve, call.inputs)
            call.results[:] = map(resolve, call.results)
        result.body = Body(
            nodes,
            function=old.function,
            arguments=old.arguments,
            results=[*map(resolve, old.results)],
            effects=effects,
            inlined_calls=[*old.inlined_calls, *self._calls],
        )
        return result

    def _past_calls(self, node: Node) -> Node:
        """Wired to what now stands for the calls that are gone."""
        result = self._result
        if not node.controls and result.moved.keys().isdisjoint(node.inputs):
            return node
        controls = [result.finished.get(name, name) for name in node.controls]
        return node.rewired([*map(result.resolve, node.inputs)], controls)

    def _inline_call(self, call: Node, callee: str) -> list[Node]:
        body, scope = self._graph.body(callee), scope_of(call.name)
        generated = _ANONYMOUS_CALL if call.op == "func.call" else _GENERATED_CALL
        if (scope, callee) in self._placed or not generated.fullmatch(call.name[len(scope) :]):
            scope = f"{call.name}/"
        self._placed.add((scope, callee))
        fed = dict(zip(body.arguments, call.inputs, strict=True))
        names = {name: self._fresh(scope + name) for name in body.nodes if name not in fed}
        bindings = call.proto.attr["f"].func.attr if call.op in groups.CALLS else call.proto.attr
        nodes, waits = [], list(call.controls)
        if self._has_frames and call.inputs:
            dtype = _bound(body.nodes[body.arguments[0]], bindings).proto.attr["T"]
            anchor = self._fresh(f"{scope}begin")
            nodes.append(Node.new(anchor, "Identity", call.inputs[:1], T=dtype))
            waits.append(anchor)

        def outside(tensor: Tensor) -> Tensor:
            return fed.get(tensor[0]) or (names.get(tensor[0], scope + tensor[0]), tensor[1])

        polymorphic = bool(self._graph.functions[callee].signature.attr)
        for name, new_name in names.items():
            node = _bound(body.nodes[name], bindings) if polymorphic else body.nodes[name]
            controls = [outside((control, 0))[0] for control in node.controls]
            if waits and fed.keys() >= set(node.predecessors()):
                controls += waits
            nodes.append(node.rewired([*map(outside, node.inputs)], controls, new_name))
        results = [outside(tensor) for tensor in body.results]
        effects = [outside((name, 0))[0] for name in body.effects]
        return nodes + self._end_call(call, callee, scope, results, effects + waits)

    def _end_call(
        self, call: Node, callee: str, scope: str, results: list[Tensor], effects: list[str]
    ) -> list[Node]:
        fresh, nodes = self._fresh, []
        if effects:
            nodes.append(Node.new(fresh(f"{scope}effects"), "NoOp", after=effects))
        after = [node.name for node in nodes]
        dtypes = self._graph.output_dtypes(call) or []
        given = list(results)
        for port, dtype in enumerate(dtypes[: len(results)] if after else ()):
            nodes.append(identity(fresh(f"{scope}result"), results[port], dtype, after))
            given[port] = (nodes[-1].name, 0)
        end = Node.new(fresh(f"{scope}end"), "NoOp", after=after + [n for n, _ in results])
        if self._keep_calls and call.name in self._body.nodes:
            return [*nodes, self._handing_on(call, given, after)]
        self._result.moved.update({(call.name, port): t for port, t in enumerate(given)})
        self._result.finished[call.name] = end.name
        self._calls.append(
            InlinedCall(
                name=call.name,
                stored_name=call.proto.name,
                function=call.function,
                callee=callee,
                inputs=list(call.inputs),
                results=given,
            )
        )
        return [*nodes, end]

    def _handing_on(self, call: Node, results: list[Tensor], after: list[str]) -> Node:
        if not results:
            return Node.new(call.name, "NoOp", after=after)
        types = [dtype_number(dtype) for dtype in self._graph.output_dtypes(call) or ()]
        return Node.new(call.name, "IdentityN", results, after, T={"list": {"type": types}})

    def _open(self, owner: Node, role: str, function: str, outer: list[Tensor]) -> list[Node]:
        body, scope = self._graph.body(function), f"{owner.name}/{role}/"
        nodes = {name: node for name, node in body.nodes.items() if node.op != "stablehlo.return"}
        inner = [name for name, node in nodes.items() if node.op != "_Arg"]
        shared = shared_scope(inner)
        names = {name: self._fresh(scope + name.removeprefix(shared)) for name in nodes}

        def outside(tensor: Tensor) -> Tensor:
            return names.get(tensor[0], scope + tensor[0]), tensor[1]

        # A loop variable is like the loop's output, and not only like its first value.
        is_loop = owner.op in groups.LOOPS
        sources = [(owner.name, port) for port in range(len(outer))] if is_loop else outer
        fed = dict(zip(body.arguments, sources, strict=True))
        arguments, results = [names[name] for name in fed], [*map(outside, body.results)]
        branch = Branch(
            owner=owner.name,
            role=role,
            scope=scope,
            arguments=arguments,
            outer=outer,
            results=results,
        )
        self._result.branches.append(branch)
        return [
            node.rewired(
                [fed[name]] if name in fed else [*map(outside, node.inputs)],
                [outside((control, 0))[0] for control in node.controls],
                names[name],
            )
            for name, node in nodes.items()
        ]


def identity(name: str, tensor: Tensor, dtype: str | None, after: Sequence[str] = ()) -> Node:
    return Node.new(name, "Identity", [tensor], after, T={"type": dtype_number(dtype)})


def _bound(node: Node, bindings: Mapping[str, schema.AttrValue]) -> Node:
    """Fills in attributes such as `$T` from the call."""
    proto = copied(node.proto)
    pending = [proto.attr]
    while pending:
        for attr in pending.pop().values():
            if attr.HasField("placeholder") and attr.placeholder in bindings:
                attr.CopyFrom(bindings[attr.placeholder])
            elif attr.HasField("func"):
                pending.append(attr.func.attr)
    return node.with_proto(proto)
