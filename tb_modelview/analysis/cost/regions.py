"""The loops and branches of a flow, within one another: opened bodies, and TF1's frames alike."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, field

from tb_modelview.model import op_groups as groups
from tb_modelview.model.body import Node
from tb_modelview.model.inlined import Branch
from tb_modelview.model.refs import Tensor
from tb_modelview.transforms.extract import Flow


@dataclass(eq=False, kw_only=True)
class Region:
    """The whole flow, or a part of it that runs some number of times whenever its parent does."""

    parent: Region | None = None
    depth: int = 0
    node: Node | None = None  # its While, If or Case; in TF1, its LoopCond or first Switch
    is_loop: bool = False
    is_test: bool = False  # a loop's condition, which runs once more than its body
    selector: Tensor | None = None  # of a branch: the value that chooses among it and its rivals
    choice: int = 0  # the selector's value for it
    children: dict[Hashable, Region] = field(default_factory=dict)


class Regions:
    def __init__(self, flow: Flow) -> None:
        self._flow = flow
        self.root = Region()
        self.all = [self.root]  # parents before their children
        self._of: dict[str, Region] = {}
        if any(node.op in groups.SWITCHES for node in flow.body.listed):
            self._follow_edges()
        else:
            self._follow_branches()

    def of(self, name: str) -> Region:
        return self._of.get(name, self.root)

    def _child(self, parent: Region, key: Hashable, made: Region) -> Region:
        if key not in parent.children:
            made.parent, made.depth = parent, parent.depth + 1
            parent.children[key] = made
            self.all.append(made)
        return parent.children[key]

    def _follow_branches(self) -> None:
        """An outer body is opened before those in it."""
        for branch in self._flow.branches:
            self._of.update(dict.fromkeys(branch.nodes, self._opened(branch)))

    def _opened(self, branch: Branch) -> Region:
        owner = self._flow.body.nodes[branch.owner]
        parent, key = self.of(owner.name), (owner.name, branch.role)
        if owner.op in groups.LOOPS:
            made = Region(node=owner, is_loop=True, is_test=branch.role == "cond")
        elif owner.op in groups.IFS | groups.CASES and owner.inputs:
            made = Region(node=owner, selector=owner.inputs[0], choice=branch.choice)
        else:
            return parent
        return self._child(parent, key, made)

    def _follow_edges(self) -> None:
        """A node lies where the innermost of its inputs does."""
        for node in self._flow.body.ordered:
            before = [*map(self._given, node.inputs), *map(self._left, node.controls)]
            if branch := self._flow.branch_of.get(node.name):
                before.insert(0, self._opened(branch))
            region = max(before, key=lambda region: region.depth, default=self.root)
            if node.op in groups.ENTERS:
                frame = node.proto.attr["frame_name"].s if "frame_name" in node.proto.attr else b""
                region = self._child(region, frame, Region(node=node, is_loop=True))
            elif node.op == "LoopCond" and region.is_loop:
                region.node = node
            elif node.op in groups.MERGES and region.selector and region.parent:
                region = region.parent
            self._of[node.name] = region

    def _given(self, tensor: Tensor) -> Region:
        """Where a node's output is, which for a Switch or an Exit is not where the node is."""
        nodes = self._flow.body.nodes
        node = nodes.get(tensor[0])
        if node is None or node.op not in groups.SWITCHES or len(node.inputs) < 2:
            return self._left(tensor[0])
        test = nodes.get(node.inputs[1][0])
        if test and test.op == "LoopCond":
            return self.of(node.name)
        selector = self._flow.tracer.source(node.inputs[1])
        made = Region(node=node, selector=selector, choice=tensor[1])
        return self._child(self.of(node.name), (selector, tensor[1]), made)

    def _left(self, name: str) -> Region:
        node, region = self._flow.body.nodes.get(name), self.of(name)
        is_exit = node is not None and node.op in groups.EXITS and region.is_loop
        return region.parent if is_exit and region.parent else region
