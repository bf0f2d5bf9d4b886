"""A flow as layers within layers.

    net/block/dense/Tensordot/MatMul(kernel)   net/block/dense/BiasAdd(bias)   net/block/add

gives the container `block` with the layer `block/dense`, and a layer `block` for the work that the
container does itself. `net` holds everything, so it is in no name, and `Tensordot` is one call of
TensorFlow's. Keras's metadata decides where there is some; otherwise `reading.py` does.
"""

from __future__ import annotations

from collections.abc import Iterator

from tb_modelview.analysis.dataflow.flows import Subject, shown_flow
from tb_modelview.analysis.layers.authored import Authored, authored_layers
from tb_modelview.analysis.layers.chains import chains
from tb_modelview.analysis.layers.kinds import COMPOSITES, kind_by_ops
from tb_modelview.analysis.layers.members import Members
from tb_modelview.analysis.layers.nested import leaves
from tb_modelview.analysis.layers.reading import Reading
from tb_modelview.analysis.layers.scopes import Scope, function_name, scope_tree
from tb_modelview.analysis.layers.sides import SIDES, sides
from tb_modelview.memo import once
from tb_modelview.model import op_groups as groups
from tb_modelview.model.body import Node
from tb_modelview.model.endpoints import is_branch_marker
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.refs import Tensor
from tb_modelview.transforms.extract import Flow

_COPIES = groups.IDENTITIES | groups.CALLS | groups.MARKERS


class Layer:
    """One call of a layer, or of a container. What is inside is worked out when asked for."""

    def __init__(
        self,
        tree: LayerTree,
        name: str,
        label: str,
        nodes: list[Node],
        *,
        scope: Scope | None = None,
        authored: Authored | None = None,
        kind: str | None = None,
    ) -> None:
        self._tree = tree
        self.name = name  # the labels from the model down to it
        self.label = label
        self.nodes = nodes  # with those of the layers in it
        self.scope = scope
        self.authored = authored
        self.is_side = False
        self.container: Layer | None = None  # if this is the work that one does itself
        self._kind = kind or (authored and authored.kind)

    @property
    def path(self) -> str:
        """A name by which the explorer finds it."""
        if self.scope:
            return self.scope.path
        if self.is_side:
            return f"{self.name}/"
        return next((node for node in self.nodes if node.op not in _COPIES), self.nodes[0]).name

    @once
    def is_container(self) -> bool:
        if self.scope is None:
            return False
        if self.authored is None:
            return self._tree.reading.holds_layers(self.scope)
        if self.authored.kind in COMPOSITES:
            return False
        return self.authored.is_model or any(self._tree.authored_within(self))

    @once
    def kind(self) -> str:
        """Empty for a container of which only the name is known."""
        known = self._kind or (self.scope and self._tree.reading.kind(self.scope, self.label))
        if known or self.is_container:
            return known or ""
        return kind_by_ops(self._tree.meta, self._tree.members, self.nodes)

    @once
    def children(self) -> list[Layer]:
        """In running order."""
        return self._tree.layers_within(self) if self.is_container else []

    @once
    def by_scope(self) -> dict[str, Layer]:
        return {child.scope.path: child for child in self.children if child.scope}


class LayerTree:
    def __init__(self, meta: MetaGraph, flow: Flow) -> None:
        self.meta = meta
        self.flow = flow
        self.members = Members(flow)
        self.sides = {} if meta.graph.translation else sides(flow)
        self._authored = authored_layers(meta)
        scope = scope_tree(node for node in self.members.nodes if node.name not in self.sides)
        self.reading = Reading(meta, self.members, scope)
        self.root = self._model(scope)

    def _model(self, scope: Scope) -> Layer:
        """The innermost container that does all the work."""
        translation = self.meta.graph.translation
        stated = translation.layers if translation else {}
        # Each of several TFLite signatures has a scope of its own, which is no layer.
        scope = next((inner for inner in _children(scope) if inner.path in stated), scope)
        model = Layer(self, "", "", scope.nodes, scope=scope)
        model.is_container = True
        while model.scope and len(model.scope.children) == 1 and not self._is_authors_model(model):
            (inner,) = model.scope.children.values()
            authored = self._authored.get(inner.label)
            layer = Layer(
                self, "", self.reading.label(inner), inner.nodes, scope=inner, authored=authored
            )
            has_own_work = any(node.op not in _COPIES for node in model.scope.direct)
            if has_own_work or self.reading.is_one_call(inner) or not layer.is_container:
                break
            model = layer
        return model

    def _is_authors_model(self, layer: Layer) -> bool:
        """Then what is in it keeps its name, even a single model."""
        if self._authored:
            return layer.authored is not None
        return self.reading.is_keras and layer.label != "" and "PartitionedCall" not in layer.label

    def authored_within(self, parent: Layer) -> Iterator[tuple[Scope, str, Authored]]:
        """The scopes that the metadata names. A name such as `conv1/bn` spans two."""
        own = parent.authored.children if parent.authored else {}
        is_open = parent.authored is None or parent.authored.is_model
        pending = (
            [(scope, scope.label) for scope in _children(parent.scope)] if self._authored else []
        )
        for scope, label in pending:
            authored = own.get(label) or (self._authored.get(label) if is_open else None)
            if authored:
                yield scope, label, authored
            if own or is_open:
                names = own if not is_open else self._authored
                inner = [(child, f"{label}/{child.label}") for child in _children(scope)]
                pending += [pair for pair in inner if not authored or pair[1] in names]

    def layers_within(self, parent: Layer) -> list[Layer]:
        prefix = f"{parent.name}/" if parent.name else ""
        named = [
            (scope, label, authored)
            for scope, label, authored in self.authored_within(parent)
            if parent.authored or label == scope.label
        ]
        taken = {scope.path for scope, _, _ in named}
        layers = []
        for scope, label, authored in named:
            nodes = _without(scope, taken)
            layers.append(Layer(self, prefix + label, label, nodes, scope=scope, authored=authored))
        units = [[node] for node in parent.scope.direct] if parent.scope else []
        for scope in _children(parent.scope):
            if scope.path in taken or not (nodes := _without(scope, taken)):
                continue
            if parent.authored or self.reading.is_one_call(scope):
                units.append(nodes)
            else:
                label = self.reading.label(scope)
                layers.append(Layer(self, prefix + label, label, nodes, scope=scope))
        positions = self.members.positions
        placed = [(self._first_work(layer.nodes), layer) for layer in layers if layer.nodes]
        idle = _COPIES | {"_Arg"} if self.meta.graph.programs else _COPIES
        units = [unit for unit in units if any(node.op not in idle for node in unit)]
        if units and parent is not self.root and self.reading.is_keras:
            nodes = sorted((n for unit in units for n in unit), key=lambda n: positions[n.name])
            kind = parent.kind or None
            own = Layer(self, parent.name, parent.label, nodes, authored=parent.authored, kind=kind)
            own.container = parent
            placed.append((positions[parent.nodes[-1].name] + 1, own))
        else:
            for chain in chains(self.members, units):
                label = _chain_label(chain, parent)
                layer = Layer(self, prefix + label, label, chain, kind=function_name(label))
                placed.append((self._first_work(chain), layer))
        ordered = [layer for _, layer in sorted(placed, key=lambda pair: pair[0])]
        return ordered + self._side_layers() if parent is self.root else ordered

    def _first_work(self, nodes: list[Node]) -> int:
        """Sizes and weights may be made ready long before the data comes."""
        first = next((node for node in nodes if node.name not in self.members.preparing), nodes[0])
        return self.members.positions[first.name]

    def _side_layers(self) -> list[Layer]:
        found: dict[str, list[Node]] = {}
        for node in self.members.nodes if self.sides else ():
            if side := self.sides.get(node.name):
                found.setdefault(side, []).append(node)
        present = (side for side in SIDES if side in found)
        layers = [Layer(self, f"({side})", side, found[side], kind=side) for side in present]
        for layer in layers:
            layer.is_side = True
        return layers

    def results(self, layer: Layer) -> list[Tensor]:
        """What it gives to the rest of the model, without the masks and sizes beside that."""
        layer = layer.container or layer
        inside = {node.name for node in layer.nodes}
        users, positions = self.members.users, self.members.positions
        leaving: set[Tensor] = set()
        for node in layer.nodes:
            for user in users.get(node.name, ()):
                is_outside = user.name not in inside and user.name in positions
                if is_outside and self._is_on_the_side_of(user, node):
                    leaving.update(tensor for tensor in user.inputs if tensor[0] == node.name)
        leaving = {tensor for tensor in leaving if not self._is_stored(tensor)}
        leaving.update(tensor for tensor in self._ends if tensor[0] in inside)
        ordered = sorted(leaving, key=lambda tensor: (positions[tensor[0]], tensor[1]))
        data = [tensor for tensor in ordered if tensor[0] not in self.members.preparing]
        return data or ordered or [(self._last(layer).name, 0)]

    def _last(self, layer: Layer) -> Node:
        ends = (n for n in reversed(layer.nodes) if not is_branch_marker(n, self.flow.body))
        return next(ends, layer.nodes[-1])

    def _is_stored(self, tensor: Tensor) -> bool:
        """A loop hands on the variables that it was given."""
        source = self.flow.tracer.source_node(tensor)
        return source is not None and source.op in groups.HOLDERS | groups.TABLES

    def _is_on_the_side_of(self, user: Node, node: Node) -> bool:
        return self.sides.get(user.name) == self.sides.get(node.name)

    @once
    def _ends(self) -> set[Tensor]:
        return set(self.flow.outputs.values())

    @once
    def leaf_of(self) -> dict[str, Layer]:
        return {node.name: layer for layer in leaves(self.root) for node in layer.nodes}

    def at_scope(self, path: str) -> Layer | None:
        """The layer whose scope this is. A name such as `conv1/bn` leaves out the one between."""
        layer, start = self.root, self.root.path
        if not path.startswith(start):
            return None
        end = path.find("/", len(start))
        while end >= 0:
            layer = layer.by_scope.get(path[: end + 1], layer)
            end = path.find("/", end + 1)
        return layer if layer.path == path else None


def _children(scope: Scope | None) -> list[Scope]:
    return list(scope.children.values()) if scope else []


def _without(scope: Scope, taken: set[str]) -> list[Node]:
    """Its nodes, but for those of the scopes in it that are taken."""
    if not taken or not scope.children:
        return scope.nodes
    gone: set[str] = set()
    pending = _children(scope)
    for inner in pending:
        if inner.path in taken:
            gone.update(node.name for node in inner.nodes)
        else:
            pending += _children(inner)
    return [node for node in scope.nodes if node.name not in gone]


def _chain_label(chain: list[Node], parent: Layer) -> str:
    if parent.scope and chain[0] is parent.scope.namesake:
        return parent.label
    name = chain[0].name.removeprefix(parent.scope.path if parent.scope else "")
    return name.partition("/")[0]


class StatedTree(LayerTree):
    """Of a Keras file, which states its layers, so that nothing has to be inferred."""

    def _model(self, scope: Scope) -> Layer:
        model = Layer(self, "", "", scope.nodes, scope=scope)
        model.is_container = True
        return model

    def layers_within(self, parent: Layer) -> list[Layer]:
        assert self.meta.graph.translation and parent.scope
        prefix, layers = f"{parent.name}/" if parent.name else "", []
        for scope in parent.scope.children.values():
            stated = self.meta.graph.translation.layers[scope.path]
            layer = Layer(
                self,
                prefix + stated.label,
                stated.label,
                scope.nodes,
                scope=scope,
                kind=stated.kind,
            )
            layer.is_container = stated.is_container
            layers.append(layer)
        return sorted(layers, key=lambda layer: self.members.positions[layer.nodes[0].name])

    def results(self, layer: Layer) -> list[Tensor]:
        """As Keras lists them, even those that nothing uses."""
        if layer.is_container:
            return super().results(layer)
        node = layer.nodes[-1]
        return [(node.name, port) for port in range(self.meta.graph.output_count(node) or 1)]


def layer_tree(meta: MetaGraph, subject: Subject) -> LayerTree:
    kind = StatedTree if meta.model.kind == "keras" else LayerTree
    return meta.memo.get(
        ("layers", subject),
        lambda: kind(meta, shown_flow(meta, subject)),
        lambda tree: len(tree.members.nodes),
    )
