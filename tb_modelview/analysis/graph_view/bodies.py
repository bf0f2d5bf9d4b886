"""The ends of each If and While body as boxes, so that each value can be followed by itself.

    x -> argument 1 -> Tanh -> result 1 -> While -> y       and back: result 1 -> argument 1

A loop variable that the body hands back unchanged has no result and no back edge.
"""

from __future__ import annotations

from dataclasses import replace

from tb_modelview.analysis.graph_view.picture import CONTROL, Box, Link, Picture
from tb_modelview.model import op_groups as groups
from tb_modelview.model.body import Node
from tb_modelview.model.inlined import Branch
from tb_modelview.model.refs import Tensor


def with_bodies(shown: Picture) -> Picture:
    by_owner: dict[str, list[Branch]] = {}
    for branch in shown.flow.branches:
        if branch.owner in shown.boxes:
            by_owner.setdefault(branch.owner, []).append(branch)
    if not by_owner:
        return shown
    ends = _Ends(shown)
    for owner, branches in by_owner.items():
        ends.add(shown.boxes[owner], branches)
    ends.finish()
    return replace(shown, boxes=ends.boxes)


class _Ends:
    def __init__(self, shown: Picture) -> None:
        self._shown = shown
        self._nodes = shown.flow.body.nodes
        self.boxes = dict(shown.boxes)
        self._used = {link for box in shown.boxes.values() for link in box.links}
        results = (tensor for branch in shown.flow.branches for tensor in branch.results)
        self._used.update(Link(*shown.folded.get(tensor, tensor)) for tensor in results)
        self._arguments = {
            name: (index, outer)
            for branch in shown.flow.branches
            for index, (name, outer) in enumerate(zip(branch.arguments, branch.outer, strict=True))
        }
        self._wanted: list[str] = []  # arguments that may have no box yet
        self._back: dict[str, Link] = {}

    def add(self, original: Box, branches: list[Branch]) -> None:
        node, owner = original.node, original.with_links([])
        self.boxes[owner.id] = owner
        for tensor in node.inputs[: groups.BRANCHING[node.op][1]]:
            self._connect(owner, tensor)
        for link in original.links:
            source = self.boxes.get(link.source)
            if link.port == CONTROL or (source and source.status == "removed"):
                owner.links.append(link)
        passes: list[tuple[Link, int]] = []
        for branch in branches:
            for port in range(len(branch.results)):
                if node.op not in groups.LOOPS:
                    passes.append((self._result(owner, branch, port), port))
                elif branch.role == "cond":
                    self.boxes[self._result(owner, branch, port).source].key = "condition"
                elif port < len(branch.arguments):
                    passes += [(link, port) for link in self._loop_variable(owner, branches, port)]
        owner.passes = tuple(passes)

    def _loop_variable(self, owner: Box, branches: list[Branch], port: int) -> list[Link]:
        """What it may be when the loop ends."""
        body, arguments = branches[-1], [branch.arguments[port] for branch in branches]
        if self._shown.flow.tracer.outer(arguments[-1]) is None:
            result = self._result(owner, body, port)
            self._back.update(dict.fromkeys(arguments, result))
            self._wanted.append(arguments[-1])
            return [result, Link(arguments[-1], 0)]  # the body may never run
        is_used_within = any(name in self.boxes for name in arguments)
        if is_used_within and (owner.id, port) not in self._used:
            return []
        link = self._connect(owner, body.outer[port], attach=False)
        return [link] if link else []

    def _result(self, owner: Box, branch: Branch, port: int) -> Link:
        name, tensor = f"{branch.scope}result:{port}", branch.results[port]
        box = self.boxes[name] = Box(name, Node.new(name, "Result", [tensor]), [], [])
        box.role, box.key = "result", f"result {port}"
        box.status = "added" if owner.status == "added" else ""
        self._connect(box, tensor)
        owner.links.append(Link(name, 0))
        return owner.links[-1]

    def _connect(self, box: Box, tensor: Tensor, attach: bool = True) -> Link | None:
        """None if the tensor is a variable or a constant, which sits on the box."""
        name, port = self._shown.folded.get(tensor, tensor)
        if name in self._arguments:
            self._wanted.append(name)
        elif name not in self.boxes:
            if attach and name in self._nodes:
                box.attached.append(self._nodes[name])
            return None
        box.links.append(Link(name, port))
        return box.links[-1]

    def finish(self) -> None:
        for name in self._wanted:
            if name not in self.boxes:
                box = self.boxes[name] = Box(name, self._nodes[name], [], [])
                self._connect(box, self._arguments[name][1])
        for name, (index, _) in self._arguments.items():
            if name in self.boxes:
                back = [self._back[name]] if name in self._back else []
                box = self.boxes[name] = self.boxes[name].with_links(self.boxes[name].links + back)
                box.role, box.key = "argument", f"argument {index}"
