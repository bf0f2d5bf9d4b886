"""Layers as a table lists them: one entry for all calls of a layer, with what it gives."""

from __future__ import annotations

import re
from collections import Counter

from tb_modelview.analysis.layers.kinds import COMPOSITES
from tb_modelview.analysis.layers.tree import Layer, LayerTree
from tb_modelview.memo import once
from tb_modelview.model.body import Node
from tb_modelview.model.refs import Tensor
from tb_modelview.shapes.engine import Facts, fact_of
from tb_modelview.shapes.facts import Fact

_MAY_DO_NOTHING = re.compile(
    r"Activation|Identity|Lambda|Layer|ActivityRegularization|Random\w+|Gaussian\w+|\w*Dropout\w*"
)
_NUMBERS = re.compile(r"_\d+(?=/|$)")


class Entry:
    def __init__(self, tree: LayerTree, name: str, kind: str, calls: list[Layer]) -> None:
        self._tree = tree
        self.name = name
        self.kind = kind
        self.calls = calls
        self.feeder: Entry | None = None  # of a layer that does nothing, and so has no calls
        self.stated_calls = 1  # by Keras 2, which puts them all in one scope

    @property
    def is_container(self) -> bool:
        return bool(self.calls) and self.calls[0].is_container

    @property
    def is_side(self) -> bool:
        return bool(self.calls) and self.calls[0].is_side

    @property
    def path(self) -> str:
        return self.feeder.path if self.feeder else self.calls[0].path

    @property
    def nodes(self) -> list[Node]:
        return [node for call in self.calls for node in call.nodes]

    @once
    def children(self) -> list[Entry]:
        layers = [layer for call in self.calls for layer in call.children]
        uses = Counter(layer.name for layer in layers)
        found: dict[object, Entry] = {}
        for layer in layers:
            # Two layers may have one name, but not the same weights as well.
            weights = self._tree.members.weights_of(layer.nodes) if uses[layer.name] > 1 else ()
            key = (layer.name, layer.is_container, frozenset(weights))
            found.setdefault(key, Entry(self._tree, layer.name, layer.kind, [])).calls.append(layer)
        return self._with_metadata(list(found.values()))

    def _with_metadata(self, entries: list[Entry]) -> list[Entry]:
        """Keras 2 lists even layers that leave nothing in the graph, like a linear Activation."""
        authored = self.calls[0].authored if self.is_container else None
        if authored is None or not authored.feeders:
            return entries
        prefix = f"{self.name}/" if self.name else ""
        by_label = {entry.name.removeprefix(prefix): entry for entry in entries}
        following: dict[Entry, list[Entry]] = {}
        for label, feeders in authored.feeders.items():
            layer = authored.children.get(label)
            is_fed = bool(feeders) and feeders[0] in by_label
            if label in by_label:
                by_label[label].stated_calls = max(len(feeders), 1)
            elif layer and is_fed and _MAY_DO_NOTHING.fullmatch(layer.kind):
                idle = by_label[label] = Entry(self._tree, prefix + label, layer.kind, [])
                feeder = by_label[feeders[0]]
                idle.feeder = feeder.feeder or feeder
                following.setdefault(idle.feeder, []).append(idle)
        return [each for entry in entries for each in (entry, *following.get(entry, ()))]

    def outputs(self, facts: Facts) -> list[Tensor]:
        """Those of its first call, and of any other that gives other shapes."""
        if self.feeder:
            return self.feeder.outputs(facts)[:1]
        by_shapes: dict[object, list[Tensor]] = {}
        for call in self.calls:
            tensors = self._values(self._tree.results(call), facts)
            for part in _parts(tensors, max(self.stated_calls, self._calls_in_scope(call))):
                by_shapes.setdefault(tuple(fact_of(facts, t).shape for t in part), part)
        return [tensor for tensors in by_shapes.values() for tensor in tensors]

    def _values(self, tensors: list[Tensor], facts: Facts) -> list[Tensor]:
        if self._tree.meta.model.kind == "keras":
            return tensors
        values = [tensor for tensor in tensors if not _is_bookkeeping(fact_of(facts, tensor))]
        if self.kind.endswith("Attention"):  # its scores are computed first, but returned last
            values.sort(key=lambda tensor: len(fact_of(facts, tensor).shape or ()))
        elif self.kind in COMPOSITES:  # the sequence comes before the states
            values.sort(key=lambda tensor: -len(fact_of(facts, tensor).shape or ()))
        return values or tensors

    def _calls_in_scope(self, layer: Layer) -> int:
        """Each call applies each weight again, in a node that is numbered but otherwise alike."""
        if layer.authored is None:
            return 1
        uses = Counter(
            (weight, _NUMBERS.sub("", node.name))
            for node in layer.nodes
            for weight in self._tree.members.weights(node)
        )
        return min(uses.values(), default=1)


def _is_bookkeeping(fact: Fact) -> bool:
    """A mask, or a loop's counter or tape."""
    return fact.dtype in ("bool", "variant") or (fact.dtype == "int32" and fact.shape == ())


def _parts(tensors: list[Tensor], count: int) -> list[list[Tensor]]:
    size, rest = divmod(len(tensors), count)
    return [tensors] if rest else [tensors[at : at + size] for at in range(0, len(tensors), size)]


def model_entry(tree: LayerTree) -> Entry:
    return Entry(tree, "", tree.root.kind, [tree.root])


def entry_named(model: Entry, name: str) -> Entry | None:
    """A side's path, which ends in a slash, names it too."""
    pending = [model]
    for parent in pending:
        for entry in parent.children:
            if entry.name == name or (entry.is_side and entry.path == name):
                return entry
            if name.startswith(f"{entry.name}/"):
                pending.append(entry)
    return None
