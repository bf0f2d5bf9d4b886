"""Walking down from two vertices that differ to the places where they do."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from tb_modelview.analysis.dataflow.flows import stored_facts
from tb_modelview.analysis.diff.exact.colours import Colours
from tb_modelview.analysis.diff.exact.nodes import NodeLabel
from tb_modelview.analysis.diff.exact.order import Order, first_mismatch
from tb_modelview.analysis.diff.exact.vertex import Vertex
from tb_modelview.analysis.diff.wording import PLACES, attribute_change, constant_change
from tb_modelview.formats.dtypes import Shape, compatible
from tb_modelview.model import op_groups as groups
from tb_modelview.model.body import Node
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.phrases import listed, shape_text
from tb_modelview.shapes.engine import fact_of

_MOST_SOUGHT, _MOST_TOLD = 20, 3
Pairs = list[tuple[Vertex, Vertex]]


class Spot(NamedTuple):
    node: Node | None  # of the new model
    subject: str
    change: str

    def __str__(self) -> str:
        return f"{self.subject}: {self.change}" if self.subject else self.change


def _spot(vertex: Vertex, change: str) -> Spot:
    if vertex.node:
        return Spot(vertex.node, vertex.node.name, change)
    return Spot(None, vertex.name, change)


def _op(vertex: Vertex) -> str:
    return vertex.node.op if vertex.node else ""


class Locator:
    def __init__(self, old: MetaGraph, new: MetaGraph, before: Colours, after: Colours) -> None:
        self._old, self._new = old, new
        self._before, self._after = before.of, after.of

    def spots(self, old: Vertex, new: Vertex) -> list[Spot]:
        """The most telling few. Calls and wrappers mostly change because what is in them did."""
        found = list(islice(self._search(old, new), _MOST_SOUGHT))
        passing = groups.CALLS | {"_Arg", "NoOp"}
        telling = [spot for spot in found if spot.node and spot.node.op not in passing]
        return (telling or found)[:_MOST_TOLD]

    def _search(self, old: Vertex, new: Vertex) -> Iterator[Spot]:
        pending, seen = [(old, new)], set()
        for a, b in pending:
            if a in seen or self._before(a) == self._after(b):
                continue
            seen.add(a)
            if b.node and self._before(a) in map(self._after, b.edges):
                yield _spot(b, f"this {_op(b)} is new")
            elif a.node and self._after(b) in map(self._before, a.edges):
                yield _spot(b, f"the {_op(a)} after it is gone")
            else:
                if a.label != b.label:
                    yield _spot(b, self._label_change(a, b))
                yield from self._edges(a, b, pending)
                yield from self._groups(a, b, pending)

    def _edges(self, a: Vertex, b: Vertex, pending: Pairs) -> Iterator[Spot]:
        before, after = [*map(self._before, a.edges)], [*map(self._after, b.edges)]
        if before != after and sorted(before) == sorted(after):
            yield _spot(b, PLACES if b.node else "what it gives changed places")
        elif len(before) == len(after):
            pending += zip(a.edges, b.edges, strict=True)
        else:
            if a.label == b.label:
                yield _spot(b, "it has other inputs")
            pending += zip(*self._unmatched(a.edges, b.edges), strict=False)

    def _groups(self, a: Vertex, b: Vertex, pending: Pairs) -> Iterator[Spot]:
        gone, fresh = self._unmatched(a.group, b.group)
        for likeness in (lambda v: (v.name, _op(v)), _op):
            waiting: dict[object, list[Vertex]] = {}
            for vertex in reversed(fresh):
                waiting.setdefault(likeness(vertex), []).append(vertex)
            left = []
            for vertex in gone:
                if partners := waiting.get(likeness(vertex)):
                    pending.append((vertex, partners.pop()))
                else:
                    left.append(vertex)
            gone, fresh = left, [vertex for rest in waiting.values() for vertex in rest]
        verbs = ("no longer waits for", "now waits for") if b.node else ("lost", "gained")
        for verb, vertices in zip(verbs, (gone, fresh), strict=True):
            if vertices:
                yield _spot(b, f"it {verb} {listed((v.name or 'a part' for v in vertices), 3)}")

    def _unmatched(
        self, old: Sequence[Vertex], new: Sequence[Vertex]
    ) -> tuple[list[Vertex], list[Vertex]]:
        spare = Counter(map(self._before, old))
        spare.subtract(map(self._after, new))
        gone = [vertex for vertex in old if spare[self._before(vertex)] > 0]
        return gone, [vertex for vertex in new if spare[self._after(vertex)] < 0]

    def _label_change(self, a: Vertex, b: Vertex) -> str:
        was, now = a.label, b.label
        if not (a.node and b.node and isinstance(was, NodeLabel) and isinstance(now, NodeLabel)):
            return "it is not there" if now == ("missing",) else "its definition changed"
        if was.op != now.op:
            return f"{was.op or 'a call'} became {now.op or 'a call'}"
        if was.op == "_Arg" and a.node.proto.attr["index"] != b.node.proto.attr["index"]:
            return f"it is read in place of {a.node.name}"
        before, after = dict(was.attributes), dict(now.attributes)
        names = [name for name in {**before, **after} if before.get(name) != after.get(name)]
        if "value" in names and was.op in groups.CONSTANTS:
            return constant_change(self._old, a.node, self._new, b.node)
        changes = [attribute_change(name, a.node, b.node) for name in names]
        if was.device != now.device:
            changes.append(f"device: {was.device or 'default'} → {now.device or 'default'}")
        if was.ports != now.ports:
            is_same_number = len(was.ports) == len(now.ports)
            changes.append(f"it reads other {'outputs of its ' * is_same_number}inputs")
        return "; ".join(changes) or "its types, or the graph version that it depends on, changed"


def _sharers(order: Order) -> dict[Vertex, list[Vertex]]:
    """The nodes that have each shared name."""
    found: dict[Vertex, list[Vertex]] = {}
    for vertex in order.vertices:
        for other in vertex.edges:
            if other.label == ("name", other.name):
                found.setdefault(other, []).append(vertex)
    return found


def sharing_spot(old: Order, new: Order) -> Spot | None:
    """For graphs of one colour: where one leads to something shared, and the other to a copy."""
    before, after = _sharers(old), _sharers(new)
    unmatched = Counter(map(len, after.values())) - Counter(map(len, before.values()))
    for name, users in after.items():
        if len(users) in unmatched:
            others = listed(dict.fromkeys(user.name for user in users[1:]), 3) or "no other node"
            return _spot(users[0], f"it now shares its {name.name} with {others}")
    for a, b in zip(old.vertices, new.vertices, strict=False):
        for x, y in zip(a.edges, b.edges, strict=False):
            if old.numbers[x] != new.numbers[y]:
                return _spot(b, f"it reads {y.name} in place of an equal one, or of a shared one")
    mismatch = first_mismatch(old, new)
    return mismatch and _spot(mismatch[1], "it waits for or holds other things")


def shapes_spot(a: Vertex, b: Vertex) -> Spot | None:
    """A false note of an output's shape stops the graph from being imported."""
    if not (a.node and a.meta and b.node and b.meta):
        return None
    if a.node.proto.attr.get("_output_shapes") == b.node.proto.attr.get("_output_shapes"):
        return None
    for was, now in zip(_shapes(a.meta, a.node), _shapes(b.meta, b.node), strict=False):
        if not compatible(was, now):
            return _spot(b, f"its recorded shape was {shape_text(was)} and is {shape_text(now)}")
    return None


def _shapes(meta: MetaGraph, node: Node) -> list[Shape]:
    """As recorded, or else as inferred. In a function, that is at the calls that it has."""
    if "_output_shapes" in node.proto.attr:
        return meta.graph.recorded_shapes(node)
    facts = stored_facts(meta, node.function)
    ports = range(meta.graph.output_count(node) or 0)
    return [fact_of(facts, (node.proto.name, port)).shape for port in ports]
