"""Restoring variables, with each key of the checkpoint replaced by the tensor that it names."""

from tb_modelview.analysis.dataflow.constants import constant_strings
from tb_modelview.analysis.diff.exact.nodes import Nodes, Scope
from tb_modelview.analysis.diff.exact.vertex import Vertex
from tb_modelview.formats.checkpoint.tensors import OBJECT_GRAPH_KEY, Checkpoint
from tb_modelview.model import op_groups as groups
from tb_modelview.model.body import Node
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.refs import Tensor, parse_tensor
from tb_modelview.model.tracing import Tracer
from tb_modelview.transforms.inline import inline


class Stored:
    """A checkpoint's tensors, which all meta graphs share."""

    def __init__(self, checkpoint: Checkpoint | None) -> None:
        self.checkpoint = checkpoint
        self._entries = checkpoint.entries if checkpoint else {}
        self._made: dict[str, Vertex] = {}

    def vertex(self, key: str) -> Vertex:
        if key not in self._made:
            vertex = self._made[key] = Vertex(("not stored", key), name=key)
            if entry := self._entries.get(key):
                vertex.label, vertex.weight = ("stored", entry.dtype, entry.shape), key
        return self._made[key]

    def others(self) -> Vertex:
        """Those that nothing has asked for so far. They are known by their keys."""
        keys = sorted(self._entries.keys() - self._made.keys() - {OBJECT_GRAPH_KEY})
        return Vertex(("other tensors", *keys), [*map(self.vertex, keys)])


def restore_ends(meta: MetaGraph) -> list[str]:
    """The saver's restore op, and that of any other saver."""
    main = meta.graph.main
    after = main.downstream(node.name for node in main.listed if node.op in groups.RESTORES)
    others = [node.name for node in main.ends if node.op == "NoOp" and node.name in after]
    own = meta.head.saver_def.restore_op_name
    return [parse_tensor(own)[0], *others] if own else others


def restoring(meta: MetaGraph, nodes: Nodes, stored: Stored) -> Vertex:
    saver, ends = meta.head.saver_def, restore_ends(meta)
    scope = _Restoring(meta, nodes, stored, ends)
    edges = []
    if saver.restore_op_name:
        edges = [scope.end_of(ends[0]), nodes.main.vertex(scope.filename)]
    elif stored.checkpoint:  # a Hub module: variables are restored by name
        names = sorted(n.name for n in meta.graph.main.listed if n.op in groups.VARIABLES)
        by_name = [Vertex(("by name",), [nodes.main.vertex(n), stored.vertex(n)]) for n in names]
        edges = [Vertex(("variables",), group=by_name)]
    return Vertex(("restore",), edges, [scope.vertex(node.name) for node in scope.body.ends])


class _Restoring(Scope):
    """Calls are inlined, since a restore function takes variables in the order of their keys."""

    def __init__(self, meta: MetaGraph, nodes: Nodes, stored: Stored, ends: list[str]) -> None:
        main = meta.graph.main
        self._inlined = inline(meta.graph, main.pruned(ends))
        body = self._inlined.body
        super().__init__(nodes, body)
        self._meta, self._stored, self._main = meta, stored, nodes.main
        self.filename = parse_tensor(meta.head.saver_def.filename_tensor_name)[0]
        tracer = Tracer(body)
        restores = [node for node in body.listed if node.op == "RestoreV2"]
        self._requests = {node.name: self._requested(node, tracer) for node in restores}
        inner = [name for name in body.nodes if name not in main.nodes]
        self._own = body.downstream([*inner, *self._requests])

    def end_of(self, name: str) -> Vertex:
        return self.vertex(self._inlined.finished.get(name, name))

    def _requested(self, restore: Node, tracer: Tracer) -> list[tuple[str, str]]:
        """The key and slice for each output, unless it reads some file of its own."""
        sources = [tracer.source_node(tensor) for tensor in restore.inputs]
        if len(sources) != 3 or sources[0] is None:
            return []
        if sources[0].name != self.filename and sources[0].op not in groups.PLACEHOLDERS:
            return []
        keys, slices = (constant_strings(self._meta, source) for source in sources[1:])
        is_whole = len(keys) == len(slices) == self._meta.graph.output_count(restore)
        return list(zip(keys, slices, strict=True)) if is_whole else []

    def vertex(self, name: str) -> Vertex:
        return super().vertex(name) if name in self._own else self._main.vertex(name)

    def tensor(self, tensor: Tensor) -> tuple[Vertex, int]:
        name, port = tensor
        requests = self._requests.get(name, ())
        if port >= len(requests):
            return super().tensor(tensor)
        restore, (key, part) = self.body.nodes[name], requests[port]
        label = ("restored", part, self._meta.graph.output_dtype(restore, port))
        edges = [self._stored.vertex(key), self.vertex(restore.inputs[0][0])]
        return Vertex(label, edges, [*map(self.vertex, restore.controls)], name=key), 0
