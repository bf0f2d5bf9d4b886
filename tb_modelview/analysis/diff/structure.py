"""Which nodes of a signature were added, removed or changed."""

from collections import Counter
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from typing import Literal

from tb_modelview.analysis.dataflow.constants import constant_tensor
from tb_modelview.analysis.dataflow.flows import Subject, runnable_flow
from tb_modelview.analysis.diff.describing import Describer
from tb_modelview.analysis.diff.exact.locating import Locator
from tb_modelview.analysis.diff.matching import Vertex, match
from tb_modelview.analysis.diff.weight_pairs import Mark, marks, unique_pairs
from tb_modelview.analysis.diff.wording import PLACES, UNSET, constant_change
from tb_modelview.analysis.graph_view.picture import Link, Picture, folded, picture
from tb_modelview.analysis.weights.rule import has_variable_parameters
from tb_modelview.model import op_groups as groups
from tb_modelview.model.body import Node
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.phrases import listed


@dataclass(frozen=True, kw_only=True)
class NodeChange:
    signature: str
    status: Literal["added", "removed", "changed"]
    node: str  # as the explorer names it; in the old model if it was removed
    op: str
    details: tuple[str, ...]
    layer: str | None = None  # that the node is in


@dataclass(kw_only=True)
class Structure:
    changes: list[NodeChange] = field(default_factory=list)
    pairs: dict[str, str] = field(default_factory=dict)  # old box to new box
    holders: dict[str, str] = field(default_factory=dict)  # old variable, constant or table to new
    keys: dict[tuple[str, str], str] = field(default_factory=dict)  # role and old key to new key
    swapped: dict[str, str] = field(default_factory=dict)  # an output, and whose value it now has


def one_is_frozen(old: MetaGraph, new: MetaGraph) -> bool:
    return has_variable_parameters(old) != has_variable_parameters(new)


def signature_pair(old: MetaGraph, new: MetaGraph, signature: str | None) -> tuple[str, str]:
    """A signature of the new model, after the old one's of that key or else its default."""
    key = new.signature(signature).key
    return key if key in old.signatures else old.signature().key, key


def compared_picture(meta: MetaGraph, key: str, other: MetaGraph) -> Picture:
    """Beside a signature, a bare graph is cut to its likely inputs and outputs."""
    if meta.signatures or not other.signatures:
        return picture(meta, Subject(key))

    def cut() -> Picture:
        flow = runnable_flow(meta, meta.inferred_signature)
        return folded(flow.inlined(meta.graph, open_branches=True))

    return meta.memo.get(("picture of the inferred",), cut, lambda shown: len(shown.boxes))


def structure(old: MetaGraph, new: MetaGraph, old_key: str, key: str) -> Structure:
    def compare() -> Structure:
        before, after = compared_picture(old, old_key, new), compared_picture(new, key, old)
        return compare_pictures(old, new, before, after, key)

    memo_key = ("structure", old.model.file.location, old.model.file.stat, old.index, old_key, key)
    return new.memo.get(memo_key, compare, lambda found: len(found.pairs) + len(found.changes))


def compare_pictures(
    old: MetaGraph, new: MetaGraph, before: Picture, after: Picture, key: str
) -> Structure:
    is_frozen, has_keys = one_is_frozen(old, new), bool(old.signatures) == bool(new.signatures)
    a = Describer(old, before, is_frozen=is_frozen, has_keys=has_keys)
    b = Describer(new, after, is_frozen=is_frozen, has_keys=has_keys)
    return _Comparison(a, b, key).run()


def _holders(side: Describer, name: str) -> list[Node]:
    node = side.shown.boxes[name].node
    held = [operand for operand in side.boxes[name].operands if isinstance(operand, Node)]
    return [node, *held] if node.op in groups.HOLDERS else held


def _vertices(side: Describer, marked: dict[str, Mark]) -> dict[str, Vertex]:
    vertices = {}
    for name, described in side.boxes.items():
        found = [marked[n.origin] for n in _holders(side, name) if n.origin in marked]
        vertices[name] = Vertex(
            op=described.op + described.parts.get(described.op, ""),
            label=side.label(name),
            sources=tuple(o.source for o in described.operands if isinstance(o, Link)),
            is_input=described.op == "input",
            weight_names=tuple(mark.name for mark in found),
            weight_values=tuple(mark.values for mark in found),
        )
    return vertices


class _Comparison:
    def __init__(self, old: Describer, new: Describer, key: str) -> None:
        self._old, self._new, self._key = old, new, key
        before, after = marks(old.meta, old.is_frozen), marks(new.meta, new.is_frozen)
        self._twins = dict(unique_pairs(before, after))  # weights of one name and value
        self._twinned = set(self._twins.values())
        self._a, self._b = _vertices(old, before), _vertices(new, after)
        self._result = Structure(pairs=match(self._a, self._b), holders=dict(self._twins))
        self._kept = set(self._result.pairs.values())

    def run(self) -> Structure:
        result, old, new = self._result, self._old.shown.boxes, self._new.shown.boxes
        for name, partner in result.pairs.items():
            if old[name].key:
                result.keys[old[name].role, old[name].key] = new[partner].key
        if self._new.has_keys:
            self._find_swapped_outputs()
        for name, partner in result.pairs.items():
            details = [*self._details(name, partner), *self._pair_holders(name, partner)]
            details = details or self._sizing_change(name, partner)
            if new[partner].role == "output" and new[partner].key in result.swapped:
                details = [f'it gives what "{result.swapped[new[partner].key]}" gave']
            if details:
                self._tell("changed", partner, new[partner].node, details)
        for name, box in new.items():
            if name not in self._kept:
                self._tell("added", name, box.node, [])
        for name, box in old.items():
            if name not in result.pairs:
                self._tell("removed", name, box.node, [])
        return result

    def _tell(
        self,
        status: Literal["added", "removed", "changed"],
        name: str,
        node: Node,
        details: list[str],
    ) -> None:
        functions = (self._old if status == "removed" else self._new).meta.graph.functions
        op = "call" if node.op in functions else node.op
        self._result.changes.append(
            NodeChange(signature=self._key, status=status, node=name, op=op, details=tuple(details))
        )

    def _operands(self, name: str, partner: str) -> tuple[list[Hashable], list[Hashable]]:
        """Both in the new model's terms."""
        pairs = self._result.pairs
        before = [
            self._old.text(o) if isinstance(o, Node) else (pairs.get(o.source), o.port)
            for o in self._old.boxes[name].operands
        ]
        after = self._new.boxes[partner].operands
        return [*before], [self._new.text(o) if isinstance(o, Node) else tuple(o) for o in after]

    def _find_swapped_outputs(self) -> None:
        gave, gives = {}, {}
        for name, partner in self._result.pairs.items():
            box = self._new.shown.boxes[partner]
            if box.role == "output":
                before, after = map(tuple, self._operands(name, partner))
                if before != after:
                    gave[before], gives[box.key] = box.key, after
        moved = {key: gave[source] for key, source in gives.items() if source in gave}
        taken = set(moved.values())
        self._result.swapped = {key: was for key, was in moved.items() if key in taken}

    def _details(self, name: str, partner: str) -> Iterator[str]:
        was, now = self._old.boxes[name], self._new.boxes[partner]
        before, after = self._operands(name, partner)
        is_permuted = before != after and Counter(before) == Counter(after)
        if is_permuted:
            yield PLACES
        for part in {**was.parts, **now.parts} if was.parts != now.parts else ():
            is_told = is_permuted and part.startswith("operand ")
            if was.parts.get(part) != now.parts.get(part) and not is_told:
                yield f"{part}: {self._change(part, name, partner)}"
        sources = [self._result.pairs.get(source) for source in self._a[name].sources]
        # A new or removed input is reported itself; only a move among kept nodes is a rewiring.
        is_among_kept = None not in sources and self._kept.issuperset(self._b[partner].sources)
        if is_among_kept and not is_permuted and tuple(sources) != self._b[partner].sources:
            yield "its inputs are wired differently"
        elif skipped := [s for s in self._a[name].sources if self._is_cut_off(s)]:
            yield f"it no longer reads {listed(dict.fromkeys(skipped), 2)}"
        if was.functions:
            locator = Locator(self._old.meta, self._new.meta, self._old.colours, self._new.colours)
            for a, b in zip(was.functions, now.functions, strict=False):
                yield from (f"in its function, {spot}" for spot in locator.spots(a, b))

    def _sizing_change(self, name: str, partner: str) -> list[str]:
        """Only where it begins: a change that comes with the inputs is told further up."""
        was, now = self._old.sizing(name), self._new.sizing(partner)
        if was and now and was[0] == now[0] and was[1] != now[1]:
            return [f"gives: {was[1]} → {now[1]}"]
        return []

    def _is_cut_off(self, name: str) -> bool:
        """An old node that the new file still has, but does not run: its reader is what changed."""
        node, graph = self._old.shown.boxes[name].node, self._new.meta.graph
        if name in self._result.pairs or (node.function and node.function not in graph.functions):
            return False
        stored = graph.body(node.function).nodes.get(node.proto.name)
        return stored is not None and stored.op == node.op and node.origin not in self._new.running

    def _change(self, part: str, name: str, partner: str) -> str:
        sides = (self._old, name), (self._new, partner)
        absent = UNSET
        if part.startswith("operand "):
            absent, index = "a node's output", int(part.split()[1]) - 1
            held = [o for side, n in sides for o in side.boxes[n].operands[index : index + 1]]
            constants = [o for o in held if isinstance(o, Node) and constant_tensor(o) is not None]
            if len(constants) == 2 and constants[1].origin not in self._new.weights:
                return constant_change(self._old.meta, constants[0], self._new.meta, constants[1])
        return " → ".join(side.boxes[n].parts.get(part, absent) for side, n in sides)

    def _pair_holders(self, name: str, partner: str) -> Iterator[str]:
        """Tells of a node that reads another of the weights that both models have."""
        holders, old, new = self._result.holders, self._old, self._new
        a, b = old.shown.boxes[name].node, new.shown.boxes[partner].node
        if a.op in groups.TABLES:
            holders[a.origin] = b.origin
        before, after = _holders(old, name), _holders(new, partner)
        if len(before) != len(after):
            before = [node for node in before if node.origin in old.weights]
            after = [node for node in after if node.origin in new.weights]
        for x, y in zip(before, after, strict=False):
            if x.origin not in self._twins and y.origin not in self._twinned:
                holders.setdefault(x.origin, y.origin)
            elif self._twins.get(x.origin) != y.origin and x.origin in old.weights:
                was = old.weights[x.origin].name
                now = new.weights[y.origin].name if y.origin in new.weights else y.name
                was, now = (x.origin, y.origin) if was == now else (was, now)
                yield f"it reads {now} in place of {was}"
