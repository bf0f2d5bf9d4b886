"""One meta graph: its tags, signatures, graph and the ops that run when it is loaded."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace

from tb_modelview.errors import NotFound, unknown
from tb_modelview.formats import schema
from tb_modelview.formats.source import Part
from tb_modelview.memo import Results, once
from tb_modelview.model.assets import AssetRef, assets_of
from tb_modelview.model.body import Node
from tb_modelview.model.endpoints import (
    INFERRED_KEY,
    infer_signature,
    saver_calls,
    step_inputs,
    useful_sinks,
)
from tb_modelview.model.files import ModelFiles
from tb_modelview.model.graph import Graph
from tb_modelview.model.refs import Tensor, parse_tensor
from tb_modelview.model.signatures import INTERNAL_PREFIX, Signature, read_signature, tensor_names
from tb_modelview.phrases import listed

_DEFAULT_KEYS = ("serving_default", "default")
_LIKELY_KEYS = ("serve", "predict")
INIT_KEY = f"{INTERNAL_PREFIX}init_op"
INIT_COLLECTIONS = ("saved_model_main_op", "legacy_init_op", "table_initializer")


class MetaGraph:
    def __init__(
        self, model: ModelFiles, part: Part, index: int, siblings: Sequence[MetaGraph]
    ) -> None:
        self.model = model
        self.part = part
        self.index = index
        self.siblings = siblings  # all of the model's meta graphs, this one too
        self.tags: tuple[str, ...] = tuple(sorted(part.head.meta_info_def.tags))
        self.label = part.label or ",".join(self.tags) or "untagged"
        self.memo = Results()  # for what the layers above derive from this meta graph

    def __str__(self) -> str:
        return f"{self.model}" if len(self.siblings) == 1 else f"{self.model} ({self.label})"

    @once
    def head(self) -> schema.MetaGraphDef:
        return self.part.head

    def with_graph(self, graph: schema.GraphDef) -> MetaGraph:
        """The same meta graph around other nodes, which may call only functions that it has."""

        def whole() -> schema.MetaGraphDef:
            message = self.part.whole()
            del message.graph_def.node[:]
            message.graph_def.node.extend(graph.node)
            self.model.source.restore_tensors(message.graph_def)
            return message

        part = replace(self.part, graph=lambda: graph, whole=whole)
        return MetaGraph(self.model, part, self.index, self.siblings)

    @once
    def graph(self) -> Graph:
        return Graph(self.part.graph(), self.head.meta_info_def.stripped_op_list.op)

    @once
    def object_graph(self) -> schema.SavedObjectGraph:
        return self.part.object_graph()

    @property
    def stored_ops(self) -> tuple[str, ...] | None:
        info = self.head.meta_info_def
        has_list = info.HasField("stripped_op_list")
        return tuple(sorted(op.name for op in info.stripped_op_list.op)) if has_list else None

    @once
    def signatures(self) -> dict[str, Signature]:
        stored = self.head.signature_def
        keys = sorted(key for key in stored if not key.startswith(INTERNAL_PREFIX))
        return {key: read_signature(key, stored[key]) for key in keys}

    @property
    def names_its_signatures(self) -> bool:
        return bool(self.signatures)

    @property
    def signature_keys(self) -> tuple[str, ...]:
        return tuple(self.signatures)

    @once
    def sinks(self) -> list[Node]:
        return useful_sinks(self.graph.main, self.housekeeping_nodes() + saver_calls(self.graph))

    @once
    def inferred_signature(self) -> Signature:
        return infer_signature(self.graph, self.sinks)

    @once
    def whole_signature(self) -> Signature:
        """The inferred one, with every input that any part of the graph needs."""
        inferred = self.inferred_signature
        others = step_inputs(self.graph, self.sinks, inferred)
        return replace(inferred, inputs=inferred.inputs | others)

    def signature(self, key: str | None = None, must_be_clear: bool = False) -> Signature:
        """With no key, the one that a user most likely means.

        `must_be_clear` is for running: it never picks among equals, and never infers a signature
        for a SavedModel.
        """
        declared = self.signatures
        if not declared and key in (None, INFERRED_KEY):
            if must_be_clear and self.model.kind == "saved_model":
                step = "Export it again with `signatures=`, or name tensors with --outputs."
                raise NotFound(f"{self} has no signature. {step}")
            return self.inferred_signature
        if key is None:
            key = next((name for name in _DEFAULT_KEYS if name in declared), None)
            if key is None and must_be_clear and len(declared) > 1:
                choices = listed(declared, 20)
                raise NotFound(f"{self} has no default signature. Pass --signature: {choices}.")
            key = key or next((k for k in _LIKELY_KEYS if k in declared), next(iter(declared)))
        if key not in declared:
            raise unknown("signature", key, str(self), declared)
        return declared[key]

    def stated_signature(self, key: str | None = None) -> Signature:
        """For who needs only its tensors, and not the types that a file leaves to be worked out."""
        return self.signature(key)

    def all_signatures(self) -> list[Signature]:
        return list(self.signatures.values()) or [self.inferred_signature]

    def running(self, roots: Iterable[str], fed: Iterable[str]) -> set[str]:
        """The nodes of the main graph that run when these tensors or nodes are asked for."""
        feeds = set(map(parse_tensor, fed))
        tensors = map(parse_tensor, roots)
        return self.graph.main.upstream((t[0] for t in tensors if t not in feeds), feeds)

    def reach(self, roots: Iterable[str], fed: Iterable[str] = ()) -> dict[str | None, list[Node]]:
        """The nodes that these tensors or nodes need, by function; None is the main graph."""
        graph, feeds = self.graph, list(fed)
        names = self.running(roots, feeds)
        functions = graph.reachable_functions(node.proto for node in graph.main.in_order(names))
        main = graph.main.in_order(names.union(parse_tensor(name)[0] for name in feeds))
        return {None: main, **{name: graph.body(name).listed for name in functions}}

    def signature_reach(self, signature: Signature) -> dict[str | None, list[Node]]:
        return self.reach(tensor_names(signature.outputs), tensor_names(signature.inputs))

    @once
    def served(self) -> dict[str | None, list[Node]]:
        """What any signature needs, as `reach` gives it. What they share is walked once."""
        graph, main = self.graph, self.graph.main
        roots: dict[frozenset[Tensor], list[str]] = {}
        fed: set[str] = set()
        for signature in self.all_signatures():
            feeds = {parse_tensor(name) for name in tensor_names(signature.inputs)}
            outputs = map(parse_tensor, tensor_names(signature.outputs))
            roots.setdefault(main.cutting(feeds), []).extend(
                t[0] for t in outputs if t not in feeds
            )
            fed.update(name for name, _ in feeds)
        names = {name for cuts, ends in roots.items() for name in main.upstream(ends, cuts)}
        functions = graph.reachable_functions(node.proto for node in main.in_order(names))
        return {None: main.in_order(names | fed), **{n: graph.body(n).listed for n in functions}}

    def collection(self, name: str) -> schema.CollectionDef:
        return self.head.collection_def.get(name) or schema.CollectionDef()

    @once
    def assets(self) -> list[AssetRef]:
        return assets_of(self.head)

    @once
    def init_nodes(self) -> list[str]:
        """What a loader runs after restoring the variables."""
        if (signature := self.head.signature_def.get(INIT_KEY)) is not None:
            return [parse_tensor(info.name)[0] for info in signature.outputs.values()]
        for name in INIT_COLLECTIONS:
            if values := self.collection(name).node_list.value:
                return [parse_tensor(value)[0] for value in values]
        return []

    @property
    def has_loose_table_initializers(self) -> bool:
        """Python's loader runs them if there is no init op; the C++ loader never does."""
        main_op, legacy, tables = (self.collection(n).node_list.value for n in INIT_COLLECTIONS)
        return bool(tables) and not (main_op or legacy or INIT_KEY in self.head.signature_def)

    def housekeeping_nodes(self) -> list[str]:
        saver = self.head.saver_def
        names = [saver.restore_op_name, saver.save_tensor_name, saver.filename_tensor_name]
        return [parse_tensor(name)[0] for name in names if name] + self.init_nodes
