"""The edges of a scene, each from the closed card that gives a tensor to the one that uses it."""

from __future__ import annotations

import functools
from collections.abc import Container, Iterator
from dataclasses import dataclass

from tb_modelview.analysis.graph_view.groups import Group, is_weighted
from tb_modelview.analysis.graph_view.outline import Outline
from tb_modelview.analysis.graph_view.picture import CONTROL, Box, Link
from tb_modelview.model import op_groups as groups

_MOST_TENSORS = 3
_MOST_NAMED = 2
# Their other operand may be a constant, and it matters on which side.
_ORDERED = groups.ops("""
    Sub Div RealDiv DivNoNan FloorDiv FloorMod Pow Atan2 Less LessEqual Greater GreaterEqual MatMul
    BatchMatMul BatchMatMulV2 BatchMatMulV3 Einsum ConcatV2 Pack Select SelectV2 GatherV2 GatherNd
""") | groups.stablehlo("subtract divide power remainder compare dot_general concatenate select")
Uses = list[tuple[Link, Box]]


@dataclass(frozen=True, kw_only=True)
class SceneEdge:
    source: str
    target: str
    control: bool
    back: bool  # it carries a loop's value to the next round
    tensors: tuple[tuple[str, int], ...]  # the first few that travel on it
    count: int
    operand: str  # which input of its target it is, where that needs saying


@dataclass(frozen=True, kw_only=True)
class Use:
    """One link into a card, with all that goes into the edge that carries it."""

    source: str  # the closed card that gives it
    tensor: tuple[str, int]  # the port is CONTROL for a control edge
    user: str
    back: bool
    places: tuple[str, ...]  # which inputs of its user it is
    is_ordered: bool  # so that its place is told even if the user has no other edge
    part: str  # of a group, that it goes to


class Edges:
    def __init__(self, outline: Outline, closed: Container[str]) -> None:
        self._outline = outline
        self._closed = closed
        self._holders: dict[str, str | None] = {}

    def holder(self, item_id: str) -> str | None:
        """The closed card that has this box; None if the scene leaves it out."""
        if item_id in self._closed:
            return item_id
        parent = self._outline.parents.get(item_id)
        if parent and parent.id not in self._holders:
            self._holders[parent.id] = self.holder(parent.id)
        return self._holders[parent.id] if parent else None

    def uses(self, item: Group | Box) -> Iterator[Use]:
        places = functools.cache(self._places)
        scope = item if isinstance(item, Group) and item.role == "scope" else None
        for link, user in _incoming(item):
            if source := self.holder(link.source):
                yield Use(
                    source=source,
                    tensor=link,
                    user=user.id,
                    back=self._is_back(link, user),
                    places=tuple(places(user).get(link, ())),
                    is_ordered=user.node.op in _ORDERED,
                    part=self._part(scope, user) if scope else "",
                )

    def into(self, item: Group | Box) -> Iterator[SceneEdge]:
        by_source: dict[tuple[str, bool], Uses] = {}
        for link, user in _incoming(item):
            if (source := self.holder(link.source)) and source != item.id:
                by_source.setdefault((source, self._is_back(link, user)), []).append((link, user))
        data = {
            key: [use for use in found if use[0].port != CONTROL]
            for key, found in by_source.items()
        }
        operands = self._operands(item, [found for found in data.values() if found])
        for (source, is_back), found in data.items():
            tensors = list(dict.fromkeys((link.source, link.port) for link, _ in found))
            yield SceneEdge(
                source=source,
                target=item.id,
                control=not tensors,
                back=is_back,
                tensors=tuple(tensors[:_MOST_TENSORS]),
                count=len(tensors),
                operand=next(operands) if found else "",
            )

    def _is_back(self, link: Link, user: Box) -> bool:
        source = self._outline.picture.boxes[link.source]
        is_handed_round = source.role == "result" and user.role == "argument"
        return is_handed_round or source.node.op in groups.BACK_EDGES

    def _operands(self, item: Group | Box, edges: list[Uses]) -> Iterator[str]:
        """An op numbers its inputs. A group of several names the parts of it that they go to."""
        users = {user for uses in edges for _, user in uses}
        if len(users) == 1:
            user = users.pop()
            is_single = len({link for uses in edges for link, _ in uses}) == 1
            if isinstance(item, Box) or len(edges) > 1:
                places = self._places(user) if not is_single or user.node.op in _ORDERED else {}
                names = [[n for link, _ in uses for n in places.get(link, ())] for uses in edges]
                return map(_few, names)
        if len(edges) < 2 or not isinstance(item, Group) or item.role != "scope":
            return iter([""] * len(edges))
        parts = [_few([self._part(item, user) for _, user in uses]) for uses in edges]
        return iter(parts if len(set(parts)) > 1 else [""] * len(edges))

    def _places(self, box: Box) -> dict[Link, list[str]]:
        folded, node = self._outline.picture.folded, box.node
        inputs = node.inputs if box.role == "node" else ()
        if box.passes:  # of an If or While, whose results have their numbers on them
            inputs = inputs[: groups.BRANCHING[node.op][1]]
        places: dict[Link, list[str]] = {}
        for index, tensor in enumerate(inputs):
            name = "condition" if box.passes else str(index)
            places.setdefault(Link(*folded.get(tensor, tensor)), []).append(name)
        return places

    def _part(self, group: Group, user: Box) -> str:
        if user.role == "argument":
            return user.key.rpartition(" ")[2]
        trail = self._outline.ancestors(user.id)
        inner = trail[trail.index(group) + 1 :]
        child = next((part for part in inner if part.role == "scope"), user)
        if layers := self._outline.layers_of(child):
            return layers[0].label
        # Such as `query`. The name of an op, or of a scope without weights, would say nothing.
        if isinstance(child, Group) and any(map(is_weighted, child.boxes)):
            return child.label
        return ""


def _incoming(item: Group | Box) -> Uses:
    return item.incoming if isinstance(item, Group) else [(link, item) for link in item.links]


def _few(names: list[str]) -> str:
    distinct = list(dict.fromkeys(filter(None, names)))
    return ", ".join(distinct[:_MOST_NAMED]) + ("…" if len(distinct) > _MOST_NAMED else "")
