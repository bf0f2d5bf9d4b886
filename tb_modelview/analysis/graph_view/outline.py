"""The boxes of a picture, arranged in groups that are each small enough to draw.

Groups come from name scopes, and are titled as the layers that they are. A scope with one child is
skipped, and a group with too many children is cut into sections along the flow of data.

    net/a/MatMul  net/a/Relu  net/b/c/MatMul  net/b/c/Relu  net/d/Softmax

gives the groups `a` and `b/c`, and the box `d/Softmax`. `net` holds everything, so it is no group;
`b` holds only `c`, so the two are one; and `d` holds one box, which stands in its place.

A *folded* outline also has a group for each run of equal blocks and each side of a training graph.
"""

from dataclasses import replace
from typing import Literal

from tb_modelview import limits
from tb_modelview.analysis.dataflow.flows import Subject, is_whole
from tb_modelview.analysis.graph_view.bodies import with_bodies
from tb_modelview.analysis.graph_view.folding import fold_repeats
from tb_modelview.analysis.graph_view.groups import Group, short_label
from tb_modelview.analysis.graph_view.likely_outputs import with_likely_outputs
from tb_modelview.analysis.graph_view.picture import Box, Link, Picture, picture
from tb_modelview.analysis.graph_view.weight_labels import argument_labels
from tb_modelview.analysis.layers.sides import SIDES
from tb_modelview.analysis.layers.tree import Layer, layer_tree
from tb_modelview.analysis.naming.layer_names import flow_names
from tb_modelview.memo import once
from tb_modelview.model.fresh import Names
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.names import Namespace
from tb_modelview.model.refs import scope_of, within
from tb_modelview.model.training import trains

_MOST_CHILDREN = 180
_SECTION = 60
_APART = "§/"
_AT_THE_TOP = ("input", "output", "missing")
Folding = Literal["off", "if quick", "on"]


class Outline:
    def __init__(self, meta: MetaGraph, subject: Subject, shown: Picture, folding: Folding) -> None:
        self._meta = meta
        self.subject = subject
        self.weight_labels = argument_labels(meta.graph, shown.flow)
        is_layered = folding == "on" or len(shown.boxes) <= limits.LAYERED_BOXES
        self.layers = layers = layer_tree(meta, subject) if is_layered else None
        if is_whole(meta, subject) and not meta.signatures:
            shown = with_likely_outputs(meta, shown, layers)
        self.picture = shown = _with_every_box_named(with_bodies(shown))
        self.is_folded = folding != "off" and layers is not None
        self.root = Group("", "", "")
        self.groups = {"": self.root}
        self.parents: dict[str, Group] = {}
        self._skipped: dict[str, list[str]] = {}  # the scopes that an item stands for
        sides = layers.sides if layers and self.is_folded else {}
        forward = shown.boxes.keys() - sides.keys() if sides else shown.boxes
        # Whether there is time to look into the layers of closed groups.
        self.is_thorough = folding == "on" or len(forward) <= limits.FOLDED_BOXES
        self.folds_repeats = self.is_folded and self.is_thorough
        self._place(sides)
        self._tidy()

    def _place(self, sides: dict[str, str]) -> None:
        shown = self.picture
        scopes = [shown.scopes.get(box_id) or scope_of(box_id) for box_id in shown.boxes]
        owners = {branch.scope: branch.owner for branch in shown.flow.branches}
        namesakes = {scope[:-1] for scope in set(scopes)}.union(owners.values())
        for box, scope in zip(shown.boxes.values(), scopes, strict=True):
            if box.id in namesakes:
                scope = f"{box.id}/"
            side = sides.get(owners.get(scope, "") if box.role == "result" else box.id, "")
            home = self.root if box.role in _AT_THE_TOP else self._group(scope, side)
            home.children.append(box)

    def size(self) -> int:
        return len(self.picture.boxes)

    def _group(self, scope: str, side: str) -> Group:
        if not side and scope in self.groups:
            return self.groups[scope]
        start = side and f"({side})/"
        if start + scope not in self.groups:
            if start not in self.groups:
                self.groups[start] = Group(start, side, "", "side")
            parent, prefix = self.groups[start], ""
            for part in scope.split("/", limits.NESTING)[:-1]:
                prefix += f"{part}/"
                if start + prefix not in self.groups:
                    self.groups[start + prefix] = Group(start + prefix, part, prefix)
                    parent.children.append(self.groups[start + prefix])
                parent = self.groups[start + prefix]
            self.groups[start + scope] = parent
        return self.groups[start + scope]

    def _tidy(self) -> None:
        named = (self.groups.get(f"({side})/") for side in SIDES)
        sides = [group for group in named if group and group.role == "side"]
        self._skipped[""] = ["", *_skip_sole_scopes(self.root)]
        for side in sides:
            side.scope = "".join(_skip_sole_scopes(side)[-1:])
        self.groups, pending = {}, [self.root]
        while pending:
            group = pending.pop()
            self.groups[group.id] = group
            if group.role in ("scope", "side"):
                group.children = [
                    child if isinstance(child, Box) else self._without_lone_scopes(child)
                    for child in group.children
                ]
                self._fold(group)
            if len(group.children) > _MOST_CHILDREN:
                _cut(group)
            if group is self.root:
                group.children += sides
            for child in group.children:
                if isinstance(child, Group):
                    self._set_apart(child)
                    pending.append(child)
                self.parents[child.id] = group

    def _set_apart(self, group: Group) -> None:
        """A node may be called `a/`, as the group of `a/b` is. An id must mean one thing."""
        while group.id in self.picture.boxes or group.id in self.parents:
            self._skipped[group.id + _APART] = self._skipped.get(group.id, [])
            group.id += _APART

    def _without_lone_scopes(self, item: Group | Box) -> Group | Box:
        skipped = []
        while isinstance(item, Group) and len(item.children) == 1:
            outer, item = item, item.children[0]
            skipped.append(outer.id)
            if isinstance(item, Group):
                item.label = f"{outer.label}/{item.label}"
        if skipped:
            self._skipped[item.id] = skipped
        return item

    def _fold(self, group: Group) -> None:
        if self.folds_repeats and self.layers and len(group.children) > 1:
            for layer in self.layers_of(group)[-1:]:
                if layer.is_container:
                    fold_repeats(self.layers, layer, group)

    def layers_of(self, item: Group | Box) -> list[Layer]:
        """The layer that an item is, after any containers that hold nothing else."""
        if self.layers is None:
            return []
        scopes = self._skipped.get(item.id, [])
        if isinstance(item, Group) and item.id and item.role == "scope":
            scopes = [*scopes, item.id.removesuffix(_APART)]
        return [layer for scope in scopes if (layer := self.layers.at_scope(scope))]

    def ancestors(self, item_id: str) -> list[Group]:
        """From the root down to the item's own group."""
        found = []
        while (parent := self.parents.get(item_id)) is not None:
            found.append(parent)
            item_id = parent.id
        return found[::-1]

    @once
    def names(self) -> Namespace:
        return flow_names(self._meta, self.subject)

    def outermost_within(self, scope: str) -> str | None:
        """Of the groups whose ids begin with `scope`, the one with the shortest."""
        places = self._scope_places
        found = within(self._scope_ids, scope)
        return min(found, key=lambda name: (len(name), places[name]), default=None)

    @once
    def _scope_places(self) -> dict[str, int]:
        places = enumerate(self.groups.values())
        return {group.id: place for place, group in places if group.role in ("scope", "side")}

    @once
    def _scope_ids(self) -> list[str]:
        return sorted(self._scope_places)

    @once
    def uses(self) -> dict[str, list[tuple[int, str, Link]]]:
        """For each box the links from it, each with its place among all and the box it leads to."""
        found: dict[str, list[tuple[int, str, Link]]] = {}
        links = ((box.id, link) for box in self.picture.boxes.values() for link in box.links)
        for place, (user, link) in enumerate(links):
            found.setdefault(link.source, []).append((place, user, link))
        return found

    @once
    def seats(self) -> dict[str, str]:
        """For each folded variable or constant, the first box that it sits on: if possible, in the
        forward pass."""
        sides = self.layers.sides if self.layers else {}
        boxes = sorted(self.picture.boxes.values(), key=lambda box: box.id in sides)
        return {node.name: box.id for box in reversed(boxes) for node in box.attached}


def _with_every_box_named(shown: Picture) -> Picture:
    """The empty id is the root's. A damaged graph may have a node or an input of that name."""
    if "" not in shown.boxes:
        return shown
    name, boxes = Names(shown.boxes).fresh("(no name)"), {}
    for box in shown.boxes.values():
        named = box.with_links([Link(source or name, port) for source, port in box.links])
        named.id = box.id or name
        boxes[named.id] = named
    return replace(shown, boxes=boxes)


def _skip_sole_scopes(group: Group) -> list[str]:
    """A scope that holds the whole model says nothing."""
    skipped: list[str] = []
    while True:
        inner = [c for c in group.children if isinstance(c, Group) or c.role not in _AT_THE_TOP]
        if len(inner) != 1 or not isinstance(only := inner[0], Group):
            return skipped
        at = group.children.index(only)
        group.children[at : at + 1] = only.children
        skipped.append(only.scope)


def _cut(group: Group) -> None:
    ends = [c for c in group.children if isinstance(c, Box) and c.role in ("input", "output")]
    ends = ends if len(ends) < _SECTION else []
    children = [child for child in group.children if child not in ends]
    size = _SECTION
    while size * _MOST_CHILDREN // 2 < len(children):
        size *= 4
    group.children = list(ends)
    for start in range(0, len(children), size):
        members = children[start : start + size]
        label = f"{short_label(members[0])} … {short_label(members[-1])}"
        section = Group(f"{group.id}§{start // size + 1}/", label, group.scope, "section")
        section.children = members
        group.children.append(section)


def with_all_sides(meta: MetaGraph, subject: Subject) -> Subject:
    """A training graph's saver and initializers are folded aside, where others' are left out."""
    if not is_whole(meta, subject):
        return subject
    is_training = meta.memo.only("trains", lambda: trains(meta.graph.main))
    return replace(subject, housekeeping=is_training)


def outline(meta: MetaGraph, subject: Subject, folding: Folding = "if quick") -> Outline:
    return meta.memo.get(
        ("outline", subject, folding),
        lambda: Outline(meta, subject, picture(meta, subject), folding),
        Outline.size,
    )
