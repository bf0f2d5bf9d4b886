"""The members of a flow in a tree of name scopes."""

from __future__ import annotations

import re
from collections.abc import Iterable

from tb_modelview import limits
from tb_modelview.model.body import Node
from tb_modelview.model.refs import scope_of

_NUMBER = re.compile(r"_\d+$")


def unnumbered(name: str) -> str:
    """Without the suffix by which TensorFlow keeps names apart."""
    return _NUMBER.sub("", name)


def function_name(label: str) -> str | None:
    """Of a scope such as `relu_1()`, which is one call in a JAX export."""
    return unnumbered(label[:-2]) if label.endswith("()") else None


class Scope:
    __slots__ = ("children", "direct", "label", "namesake", "nodes", "path")

    def __init__(self, path: str, label: str) -> None:
        self.path = path  # with its trailing slash
        self.label = label
        self.children: dict[str, Scope] = {}
        self.direct: list[Node] = []
        self.nodes: list[Node] = []  # at any depth, in running order
        self.namesake: Node | None = None  # the node `a` of the scope `a/`, which is in it


def scope_tree(nodes: Iterable[Node]) -> Scope:
    root = Scope("", "")
    trails: dict[str, list[Scope]] = {"": [root]}
    placed = [(node, scope_of(node.name)) for node in nodes]
    for path in dict.fromkeys(path for _, path in placed):
        trail = [root]
        for label in path.split("/", limits.NESTING)[:-1]:
            parent = trail[-1]
            if label not in parent.children:
                parent.children[label] = Scope(f"{parent.path}{label}/", label)
            trail = trails.setdefault(parent.children[label].path, [*trail, parent.children[label]])
        trails[path] = trail
    for node, path in placed:
        trail = trails[path]
        if trail[-1].children and (own := trails.get(f"{node.name}/")):
            trail, own[-1].namesake = own, node
        trail[-1].direct.append(node)
        for scope in trail:
            scope.nodes.append(node)
    return root
