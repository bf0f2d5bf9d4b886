"""A flow with its plumbing folded away.

    kernel -> ReadVariableOp -> MatMul -> Identity -> Relu     becomes     MatMul(kernel) -> Relu

Variables and constants sit on the node that uses them, identities become edges, and an If or
While comes after the bodies that it runs. The sizes of a StableHLO program sit on their users too.
"""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from tb_modelview.analysis.dataflow.flows import Subject, shown_flow
from tb_modelview.model import op_groups as groups
from tb_modelview.model.body import Node
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.names import OUTPUT_PREFIX
from tb_modelview.model.refs import Tensor
from tb_modelview.transforms.extract import Flow

CONTROL = -1
_COPIES = groups.READS | groups.MARKERS
_FOLDABLE = groups.HOLDERS | _COPIES | groups.ENTERS | {"NoOp", "_Arg"}
_MOST_CARRIED = 32
Role = Literal["node", "input", "output", "argument", "result", "missing"]


class Link(NamedTuple):
    source: str
    port: int  # CONTROL for a control edge


# The constructor is Python code, and this runs for every edge.
_link: Callable[[Tensor], Link] = functools.partial(tuple.__new__, Link)


class Box:
    __slots__ = ("attached", "changes", "id", "key", "links", "node", "passes", "role", "status")

    def __init__(self, box_id: str, node: Node, links: list[Link], attached: list[Node]) -> None:
        self.id = box_id
        self.node = node
        self.links = links
        self.attached = attached  # its variables and constants
        self.role: Role = "node"
        self.key = ""  # in the signature, or among a body's arguments and results
        self.status = ""  # in a diff: added, removed or changed
        self.changes: tuple[str, ...] = ()
        self.passes: tuple[tuple[Link, int], ...] = ()  # of an If or While: what each output may be

    def with_links(self, links: list[Link]) -> "Box":
        made = Box(self.id, self.node, links, list(self.attached))
        made.role, made.key, made.passes = self.role, self.key, self.passes
        made.status, made.changes = self.status, self.changes
        return made


@dataclass(frozen=True, kw_only=True)
class Picture:
    flow: Flow
    boxes: dict[str, Box]  # inputs before their consumers
    folded: dict[Tensor, Tensor]  # what is drawn for each output of a folded node
    is_diff: bool = False
    scopes: dict[str, str] = field(default_factory=dict)  # of boxes that lie elsewhere than named


def picture(meta: MetaGraph, subject: Subject) -> Picture:
    flow = shown_flow(meta, subject)

    def fold() -> Picture:
        return _Folder(flow, not subject.plumbing).run()

    return meta.memo.get(("picture", subject), fold, lambda shown: len(shown.boxes))


def folded(flow: Flow) -> Picture:
    return _Folder(flow, fold=True).run()


class _Folder:
    def __init__(self, flow: Flow, fold: bool) -> None:
        self._flow = flow
        self._nodes = flow.body.nodes
        self._fold = fold
        self._has_controls = bool(flow.body.awaited)
        self._boxes: dict[str, Box] = {}
        self._moved: dict[Tensor, Tensor] = {}
        self._carried: dict[str, Sequence[str]] = {}  # what each folded node waited for
        self._outer = {
            n: t for b in flow.branches for n, t in zip(b.arguments, b.outer, strict=True)
        }
        self._consumed: set[str] = set()

    def run(self) -> Picture:
        flow = self._flow
        consumed = set(flow.body.consumed)
        consumed.update(name for name, _ in flow.outputs.values())
        consumed.update(name for branch in flow.branches for name, _ in branch.results)
        self._consumed = consumed
        awaited = flow.body.awaited
        keys = {name: key for key, (name, _) in flow.inputs.items()}
        shown, plumbing = [], flow.tracer.sizes | flow.tracer.views
        for node in flow.body.ordered:
            is_foldable = node.op in _FOLDABLE or node.name in plumbing
            may_fold = self._fold and is_foldable and node.name not in keys
            if not (may_fold and self._folds(node, node.name in consumed or node.name in awaited)):
                shown.append(node)
        results: dict[str, list[Tensor]] = {}
        for branch in flow.branches:
            passed = {(name, 0) for name in branch.arguments}
            kept = [t for t in branch.results if self._moved.get(t, t) not in passed]
            results.setdefault(branch.owner, []).extend(kept)
        for node in shown:
            inputs = [self._outer[node.name]] if node.name in self._outer else node.inputs
            if node.name in results:
                inputs = [*inputs[: groups.BRANCHING[node.op][1]], *results[node.name]]
            box = self._add(node.name, node, inputs, node.controls, node.name not in results)
            if node.name in keys:
                box.role, box.key = "input", keys[node.name]
        for key, tensor in flow.outputs.items():
            box = self._add(
                OUTPUT_PREFIX + key, Node.new(key, "Output", [tensor]), [tensor], (), True
            )
            box.role, box.key = "output", key
        self._drop_idle_arguments()
        return Picture(flow=flow, boxes=self._boxes, folded=self._moved)

    def _folds(self, node: Node, is_used: bool) -> bool:
        sources: list[Tensor] | None = None
        if node.name in self._flow.tracer.sizes:
            self._carried[node.name] = ()
            return True
        if node.op in groups.HOLDERS:
            if is_used:
                self._carried[node.name] = ()
            return is_used
        if node.op == "_Arg" and (outer := self._flow.tracer.outer(node.name)):
            source = self._nodes.get(self._moved.get(outer, outer)[0])
            sources = [outer] if source and source.op in groups.HOLDERS else None
        elif node.name in self._flow.tracer.views:
            sources = [node.inputs[0]]
        elif node.op in _COPIES and is_used and node.inputs:
            sources = list(node.inputs)
        elif node.op in groups.ENTERS and node.inputs:
            source = self._nodes.get(self._moved.get(node.inputs[0], node.inputs[0])[0])
            sources = list(node.inputs) if source and source.op in groups.HOLDERS else None
        elif node.op == "NoOp" and (is_used or node.function):
            sources = []
        if sources is None:
            return False
        for port, tensor in enumerate(sources):
            self._moved[node.name, port] = self._moved.get(tensor, tensor)
        carried = self._waits(sources, node.controls)
        # A node whose output is used is drawn with an edge already.
        self._carried[node.name] = [name for name in carried if name not in self._consumed]
        return True

    def _waits(self, inputs: Sequence[Tensor], controls: Sequence[str]) -> list[str]:
        """The shown nodes that must run first, including those that folded inputs waited for."""
        carried = self._carried
        names = [name for source, _ in inputs for name in carried.get(source, ())]
        for control in controls:
            source = self._moved.get((control, 0), (control, 0))[0]
            names += carried.get(control, ())
            if source not in carried:
                names.append(source)
        return list(dict.fromkeys(names))[:_MOST_CARRIED] if names else names

    def _add(
        self,
        box_id: str,
        node: Node,
        inputs: Sequence[Tensor],
        controls: Sequence[str],
        attach: bool,
    ) -> Box:
        links, attached = [], []
        for given in inputs:
            tensor = self._moved.get(given, given)
            if tensor[0] not in self._carried:
                links.append(_link(tensor))
            elif attach:
                attached.append(self._nodes[tensor[0]])
        if self._has_controls and (waits := self._waits(inputs, controls)):
            sources = {link.source for link in links}
            links += [Link(name, CONTROL) for name in waits if name not in sources]
        for name, _ in links:
            if name not in self._nodes and name not in self._boxes:
                self._boxes[name] = Box(name, Node.new(name, "Missing"), [], [])
                self._boxes[name].role = "missing"
        box = self._boxes[box_id] = Box(box_id, node, links, attached)
        return box

    def _drop_idle_arguments(self) -> None:
        if self._fold and self._outer:
            used = {link.source for box in self._boxes.values() for link in box.links}
            for name in self._outer.keys() - used:
                self._boxes.pop(name, None)
