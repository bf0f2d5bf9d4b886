"""A whole model as named parts, each a vertex that leads to all that the part depends on."""

from collections.abc import Container, Hashable, Iterator, Sequence
from typing import Literal, NamedTuple

from google.protobuf.message import DecodeError

from tb_modelview import limits
from tb_modelview.analysis.diff.contents import Contents
from tb_modelview.analysis.diff.exact import ignored
from tb_modelview.analysis.diff.exact.keras_notes import without_layer_names
from tb_modelview.analysis.diff.exact.nodes import Nodes
from tb_modelview.analysis.diff.exact.objects import Objects
from tb_modelview.analysis.diff.exact.restoring import Stored, restore_ends, restoring
from tb_modelview.analysis.diff.exact.vertex import Vertex
from tb_modelview.formats import schema
from tb_modelview.formats.checkpoint.tensors import Checkpoint
from tb_modelview.formats.traversal import copied
from tb_modelview.model import op_groups as groups
from tb_modelview.model.files import ModelFiles
from tb_modelview.model.meta_graph import INIT_KEY, MetaGraph
from tb_modelview.model.refs import parse_tensor
from tb_modelview.model.signatures import tensor_names

Kind = Literal[
    "signature",
    "init",
    "function",
    "restore",
    "generated function",
    "objects",
    "collection",
    "rest",
    "notes",
    "stored",
]
_OLDEST_CONSUMER = 21  # the graph version of TensorFlow 1.0
_VARIABLE_NAMES = ("variable_name", "initial_value_name", "initializer_name", "snapshot_name")


class Part(NamedTuple):
    meta: int  # among those that are compared
    kind: Kind
    name: str = ""


class Form:
    def __init__(
        self,
        metas: Sequence[MetaGraph],
        checkpoint: Checkpoint | None,
        weights: Container[str],
        *,
        is_whole: bool,
    ) -> None:
        """`weights` are the first meta graph's constants whose values are compared elsewhere.

        Unless it `is_whole`, it has only those Python objects that authored functions need.
        """
        self.metas = metas
        self.contents = Contents(metas[0].model.source)
        self.parts: dict[Part, Vertex] = {}
        stored = Stored(checkpoint)
        for index, meta in enumerate(metas):
            nodes = Nodes(meta, () if index else weights, self.contents)
            for kind, name, vertex in _parts(meta, nodes, stored, is_whole):
                self.parts[Part(index, kind, name)] = vertex
            nodes.finish()
        self.parts[Part(0, "stored")] = stored.others()
        if is_whole:
            self.parts[Part(0, "notes", "keras_metadata.pb")] = Vertex(_keras_notes(metas[0].model))


def _parts(
    meta: MetaGraph, nodes: Nodes, stored: Stored, is_whole: bool
) -> Iterator[tuple[Kind, str, Vertex]]:
    head, main = meta.head, nodes.main
    for key in sorted(head.signature_def.keys() - {INIT_KEY}):
        yield "signature", key, _signature(head.signature_def[key], nodes)
    if not meta.signatures and not meta.object_graph.nodes:
        yield "signature", meta.inferred_signature.key, _named_ends(meta, nodes)
    assets = [
        Vertex(("asset", asset.filename), [main.vertex(parse_tensor(asset.tensor)[0])])
        for asset in meta.assets
    ]
    init = Vertex(("init",), group=[*map(main.vertex, meta.init_nodes)])
    yield "init", "", Vertex(("loading", INIT_KEY in head.signature_def), [init], assets)
    objects = Objects(meta, nodes, stored, assets)
    for path, index in objects.authored_functions().items():
        yield "function", path, objects.vertex(index)
    yield "restore", "", restoring(meta, nodes, stored)
    if is_whole:
        for path, index in objects.other_functions().items():
            yield "generated function", path, objects.vertex(index)
        every = [*map(objects.vertex, range(len(meta.object_graph.nodes)))]
        yield "objects", "", Vertex(("objects",), every[:1], every)
    for name in sorted(head.collection_def.keys() - ignored.COLLECTIONS.keys()):
        if name != "saved_model_assets":
            yield "collection", name, _collection(name, head.collection_def[name], nodes)
    accounted = [*_save_ends(meta), *restore_ends(meta)]
    yield "rest", "", Vertex(("rest",), group=main.loose_ends(accounted))
    about = (
        "its metadata and packed files"
        if meta.model.is_foreign
        else "the graph's versions and op list"
    )
    yield "notes", about, Vertex(_notes(meta))


def _signature(signature: schema.SignatureDef, nodes: Nodes) -> Vertex:
    nameless, names = copied(signature), []
    pending = [side[key] for side in (nameless.inputs, nameless.outputs) for key in sorted(side)]
    for info in pending:
        encoding = info.WhichOneof("encoding")
        if encoding == "composite_tensor":
            pending += info.composite_tensor.components
        elif encoding == "coo_sparse":
            sparse = info.coo_sparse
            names += [sparse.indices_tensor_name, sparse.values_tensor_name]
            names.append(sparse.dense_shape_tensor_name)
            sparse.Clear()
        else:
            names.append(info.name)
            info.name = ""
    tensors = [nodes.main.tensor(parse_tensor(name)) for name in names]
    spelled = nameless.SerializeToString(deterministic=True)
    return Vertex(("signature", spelled, *(port for _, port in tensors)), [v for v, _ in tensors])


def _named_ends(meta: MetaGraph, nodes: Nodes) -> Vertex:
    """Without a signature, callers feed and fetch by these names."""
    names = {node.name for node in meta.graph.main.listed if node.op == "Placeholder"}
    for specs in (meta.inferred_signature.inputs, meta.inferred_signature.outputs):
        names.update(parse_tensor(name)[0] for name in tensor_names(specs))
    return Vertex(("signature", *sorted(names)), [*map(nodes.main.vertex, sorted(names))])


def _save_ends(meta: MetaGraph) -> list[str]:
    """The saver's save op, and that of any other saver."""
    main, own = meta.graph.main, meta.head.saver_def.save_tensor_name
    saving = {node.name for node in main.listed if node.op in groups.SAVES}
    others = [n.name for n in main.ends if n.op == "Identity" and saving.intersection(n.controls)]
    return [parse_tensor(own)[0], *others]


def _collection(name: str, collection: schema.CollectionDef, nodes: Nodes) -> Vertex:
    if collection.HasField("node_list"):
        tensors = (nodes.main.tensor(parse_tensor(text)) for text in collection.node_list.value)
        members = [Vertex(("member", port), [vertex], name=vertex.name) for vertex, port in tensors]
        if name in ignored.UNORDERED_COLLECTIONS:
            return Vertex(("collection",), group=members)
        return Vertex(("collection",), members)
    if collection.HasField("bytes_list") and name.endswith(("variables", "global_step")):
        return Vertex(
            ("variables",), group=[_variable(v, nodes) for v in collection.bytes_list.value]
        )
    return Vertex(("collection", collection.SerializeToString(deterministic=True)))


def _variable(serialized: bytes, nodes: Nodes) -> Vertex:
    try:
        variable = schema.VariableDef.FromString(serialized)
    except DecodeError:
        return Vertex(("bytes", serialized))
    names = [parse_tensor(getattr(variable, field))[0] for field in _VARIABLE_NAMES]
    for field in _VARIABLE_NAMES:
        setattr(variable, field, "")
    variable.save_slice_info_def.full_name = ""
    label = ("variable", variable.SerializeToString())
    return Vertex(label, [*map(nodes.main.vertex, names)], name=names[0])


def _notes(meta: MetaGraph) -> Hashable:
    """What can stop the graph from loading, wherever in it that is."""
    graph, versions = meta.graph, meta.graph.proto.versions
    return (
        max(versions.min_consumer, _OLDEST_CONSUMER),
        tuple(sorted(versions.bad_consumers)),
        tuple(op for op in graph.op_counts if graph.is_custom(op)),
        len(graph.main.listed) - len(graph.main.nodes),
        len(graph.proto.library.function) - len(graph.functions),
        meta.head.meta_info_def.any_info.SerializeToString(),
    )


def _keras_notes(model: ModelFiles) -> Hashable:
    """Keras 2 rebuilds its layers from these, and does not use the graph."""
    file = model.side_file("keras_metadata.pb")
    if file is None:
        return None
    limits.require(file.size, limits.KERAS_METADATA_BYTES, f"Bytes in {file}")
    data = file.read()
    try:
        layers = schema.KerasMetadata.FromString(data).nodes
    except DecodeError:
        return data
    texts = (layer.metadata.decode(errors="backslashreplace") for layer in layers)
    return tuple(layer.identifier for layer in layers), *map(without_layer_names, texts)
