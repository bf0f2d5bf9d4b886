"""Anything that a model is made of: a node, a function, a stored tensor, a shared name."""

from collections.abc import Hashable, Sequence

from tb_modelview.model.body import Node
from tb_modelview.model.meta_graph import MetaGraph


class Vertex:
    """Two are the same if they have one label and lead to the same vertices."""

    __slots__ = ("edges", "group", "label", "meta", "name", "node", "weight")

    def __init__(
        self,
        label: Hashable = None,
        edges: Sequence["Vertex"] = (),
        group: Sequence["Vertex"] = (),
        *,
        name: str = "",
    ) -> None:
        self.label = label
        self.edges = edges  # in an order that counts
        self.group = group  # in an order that does not
        self.name = name  # for people, and to choose among equals; it is never compared
        self.node: Node | None = None
        self.meta: MetaGraph | None = None  # that has the node, unless it is an argument
        self.weight: str | None = None  # its key, if its values are left to the weights' diff
