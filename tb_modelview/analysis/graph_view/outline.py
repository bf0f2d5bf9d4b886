"""The boxes of a picture, arranged in groups that are each small enough to draw.

Groups come from name scopes. A scope with one child is skipped, and a group with too many
children is cut into sections along the flow of data.

    net/a/MatMul  net/a/Relu  net/b/c/MatMul  net/b/c/Relu  net/d/Softmax

gives the groups `a` and `b/c`, and the box `d/Softmax`. `net` holds everything, so it is no group;
`b` holds only `c`, so the two are one; and `d` holds one box, which stands in its place.
"""

from collections import Counter

from tb_modelview import limits
from tb_modelview.analysis.dataflow.flows import Subject
from tb_modelview.analysis.graph_view.families import FAMILY_RANK, family_of
from tb_modelview.analysis.graph_view.picture import Box, Link, Picture, picture
from tb_modelview.analysis.weights.rule import is_noteworthy
from tb_modelview.memo import once
from tb_modelview.model import op_groups as groups
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.refs import scope_of

_MOST_CHILDREN = 180
_SECTION = 60
_OPEN_BUDGET = 48  # more groups open by themselves while fewer things than this are shown
_SMALL_GRAPH = 16
_SMALL_LOOP = 150  # nodes; a recurrent layer, which stays closed
_SEARCHED = 20_000  # for the first layer


class Group:
    def __init__(self, group_id: str, label: str, is_section: bool = False) -> None:
        self.id = group_id
        self.label = label
        self.is_section = is_section
        self.children: list[Group | Box] = []

    @once
    def boxes(self) -> list[Box]:
        found: list[Box] = []
        pending = self.children[::-1]
        while pending:
            item = pending.pop()
            if isinstance(item, Box):
                found.append(item)
            else:
                pending += reversed(item.children)
        return found

    @once
    def edges(self) -> dict[tuple[str, str], dict[Link, None]]:
        """What travels between each pair of children."""
        holders = {box.id: child.id for child in self.children for box in members(child)}
        found: dict[tuple[str, str], dict[Link, None]] = {}
        for child in self.children:
            own = child.id
            for box in members(child):
                for link in box.links:
                    if (source := holders.get(link[0], own)) != own:
                        found.setdefault((source, own), {})[link] = None
        return found

    @once
    def op_counts(self) -> Counter[str]:
        return Counter([box.node.op for box in self.boxes])

    @once
    def status(self) -> str:
        statuses = {box.status for box in self.boxes}
        if len(statuses) > 1:
            return "changed"
        return next(iter(statuses), "")

    @property
    def main_ops(self) -> list[str]:
        return sorted(self.op_counts, key=lambda op: (op == "_Arg", FAMILY_RANK[family_of(op)]))

    @property
    def has_groups(self) -> bool:
        return any(isinstance(child, Group) for child in self.children)


def members(item: Group | Box) -> list[Box]:
    return item.boxes if isinstance(item, Group) else [item]


def is_weighted(box: Box) -> bool:
    is_layer = family_of(box.node.op) == "layer"
    return any(is_noteworthy(n) if is_layer else n.op in groups.VARIABLES for n in box.attached)


class Outline:
    def __init__(self, shown: Picture) -> None:
        self.picture = shown
        self.root = Group("", "")
        self.groups = {"": self.root}
        self.parents: dict[str, Group] = {}
        owners = {branch.owner for branch in shown.flow.branches}
        for box in shown.boxes.values():
            scope = f"{box.id}/" if box.id in owners else scope_of(box.id)
            (self.root if box.role != "node" else self._group(scope)).children.append(box)
        self._tidy()

    def size(self) -> int:
        return len(self.picture.boxes)

    def _group(self, scope: str) -> Group:
        if scope not in self.groups:
            parts = scope.split("/", limits.NESTING)[:-1]
            parent, prefix = self.root, ""
            for part in parts:
                prefix += f"{part}/"
                if prefix not in self.groups:
                    self.groups[prefix] = Group(prefix, part)
                    parent.children.append(self.groups[prefix])
                parent = self.groups[prefix]
            self.groups[scope] = parent
        return self.groups[scope]

    def _tidy(self) -> None:
        root = self.root
        # A scope that holds the whole model says nothing.
        while True:
            inner = [
                item for item in root.children if isinstance(item, Group) or item.role == "node"
            ]
            if len(inner) != 1 or not isinstance(only := inner[0], Group):
                break
            at = root.children.index(only)
            root.children[at : at + 1] = only.children
        self.groups, pending = {}, [root]
        while pending:
            group = pending.pop()
            self.groups[group.id] = group
            group.children = [_without_lone_scopes(child) for child in group.children]
            if len(group.children) > _MOST_CHILDREN:
                self._cut(group)
            for child in group.children:
                self.parents[child.id] = group
                if isinstance(child, Group):
                    pending.append(child)

    def _cut(self, group: Group) -> None:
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
            section = Group(f"{group.id}§{start // size + 1}/", label, is_section=True)
            section.children = members
            group.children.append(section)

    def ancestors(self, item_id: str) -> list[Group]:
        """From the root down to the item's own group."""
        found = []
        while (parent := self.parents.get(item_id)) is not None:
            found.append(parent)
            item_id = parent.id
        return found[::-1]

    def first_layer(self, root: Group) -> Box | None:
        """The first node with weights, if possible a dense or convolutional one."""
        first = weighted = None
        if self.picture.is_diff and root.status:
            return next(box for box in root.boxes if box.status)
        for box in root.boxes[:_SEARCHED]:
            first = first or (box if box.role == "node" else None)
            if is_weighted(box):
                if family_of(box.node.op) == "layer" and box.node.op != "ResourceGather":
                    return weighted if weighted and weighted.node.op == "ResourceGather" else box
                weighted = weighted or box
        return weighted or first

    def default_open(self, root: Group) -> set[str]:
        """Enough to show the first layer, then other containers while there is room."""
        opened, first = set(), self.first_layer(root)
        path = self.ancestors(first.id) if first else []
        path = path[path.index(root) + 1 :] if root in path else []
        for group in path:
            layers = sum(count for op, count in group.op_counts.items() if family_of(op) == "layer")
            is_flat_without_layer = not group.has_groups and not layers
            is_one_layer = not group.is_section and (layers == 1 or is_flat_without_layer)
            has_loop = not groups.LOOPS.isdisjoint(group.op_counts)
            if is_one_layer or (has_loop and group.op_counts.total() < _SMALL_LOOP):
                break
            opened.add(group.id)
        shown = len(root.children) + sum(len(self.groups[name].children) for name in opened)
        is_small = len(root.boxes) <= _SMALL_GRAPH
        pending = [root]
        for group in pending:
            for child in (child for child in group.children if isinstance(child, Group)):
                inner_groups = sum(isinstance(item, Group) for item in child.children)
                is_container = inner_groups * 2 > len(child.children)
                if (
                    child.id not in opened
                    and (is_small or is_container)
                    and shown + len(child.children) <= _OPEN_BUDGET
                ):
                    opened.add(child.id)
                    shown += len(child.children)
                if child.id in opened:
                    pending.append(child)
        return opened


def _without_lone_scopes(item: Group | Box) -> Group | Box:
    while isinstance(item, Group) and len(item.children) == 1 and not item.is_section:
        outer, item = item, item.children[0]
        if isinstance(item, Group):
            item.label = f"{outer.label}/{item.label}"
    return item


def short_label(item: Group | Box) -> str:
    return item.label if isinstance(item, Group) else "/".join(item.id.split("/")[-2:])


def outline(meta: MetaGraph, subject: Subject) -> Outline:
    return meta.memo.get(
        ("outline", subject), lambda: Outline(picture(meta, subject)), Outline.size
    )
