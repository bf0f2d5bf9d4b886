"""A group of boxes, which the explorer draws as one card until it is opened."""

from __future__ import annotations

from collections import Counter
from typing import Literal

from tb_modelview.analysis.graph_view.picture import Box, Link
from tb_modelview.analysis.layers.families import FAMILY_RANK, family_of
from tb_modelview.analysis.layers.tree import Layer
from tb_modelview.analysis.weights.rule import is_noteworthy
from tb_modelview.memo import once
from tb_modelview.model import op_groups as groups

# A section is a cut of a long group; a repeat holds equal blocks; a side is beside a forward pass.
Role = Literal["scope", "section", "repeat", "block", "side"]
_BODY_ENDS = ("_Arg", "Result")


class Group:
    def __init__(self, group_id: str, label: str, scope: str, role: Role = "scope") -> None:
        self.id = group_id
        self.label = label
        self.scope = scope  # that the names of its boxes begin with
        self.role = role
        self.children: list[Group | Box] = []
        self.layers: tuple[Layer, ...] = ()  # of a block
        self.times = 1  # of a repeat

    @once
    def boxes(self) -> list[Box]:
        found: list[Box] = []
        pending = [iter(self.children)]
        while pending:
            for item in pending[-1]:
                if isinstance(item, Group):
                    pending.append(iter(item.children))
                    break
                found.append(item)
            else:
                pending.pop()
        return found

    @once
    def incoming(self) -> list[tuple[Link, Box]]:
        """Each link from outside, with the box that it leads to."""
        inside = {box.id for box in self.boxes}
        return [(link, box) for box in self.boxes for link in box.links if link[0] not in inside]

    @once
    def op_counts(self) -> Counter[str]:
        return Counter([box.node.op for box in self.boxes if box.role != "result"])

    @once
    def status(self) -> str:
        statuses = {box.status for box in self.boxes}
        if len(statuses) > 1:
            return "changed"
        return next(iter(statuses), "")

    @property
    def main_ops(self) -> list[str]:
        ops = self.op_counts or ["Result"]
        return sorted(ops, key=lambda op: (op in _BODY_ENDS, FAMILY_RANK[family_of(op)]))

    @property
    def has_groups(self) -> bool:
        return any(isinstance(child, Group) for child in self.children)


def members(item: Group | Box) -> list[Box]:
    return item.boxes if isinstance(item, Group) else [item]


def is_weighted(box: Box) -> bool:
    is_layer = family_of(box.node.op) == "layer"
    return any(is_noteworthy(n) if is_layer else n.op in groups.VARIABLES for n in box.attached)


def short_label(item: Group | Box) -> str:
    return item.label if isinstance(item, Group) else "/".join(item.id.split("/")[-2:])
