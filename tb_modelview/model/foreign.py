"""The meta graph and graph of a file that is not TensorFlow's."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NoReturn

from tb_modelview.errors import Refused
from tb_modelview.formats import schema
from tb_modelview.formats.dtypes import dtype_number, shape_proto
from tb_modelview.formats.source import Part
from tb_modelview.memo import once
from tb_modelview.model import op_groups as groups
from tb_modelview.model.body import Node
from tb_modelview.model.files import ModelFiles
from tb_modelview.model.graph import Graph, Op
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.payloads import OUTPUT_TYPES
from tb_modelview.model.questions import require_answer
from tb_modelview.model.signatures import Signature
from tb_modelview.model.translation import INPUT_ROLES, Translation

# Fills in the types that a file leaves to be worked out. That takes rules from a later layer.
Completer = Callable[[Graph, Signature], Signature]
_TENSORFLOWS = groups.ops("Placeholder _Arg IdentityN Output Result Missing NoOp")


class ForeignGraph(Graph):
    def __init__(self, translation: Translation) -> None:
        super().__init__(translation.graph)
        self.translation = translation
        definition = schema.OpDef()
        definition.output_arg.add(name="output", type_list_attr=OUTPUT_TYPES)
        definition.attr.add(name="callee", type="func")
        self._any_op = Op(definition)

    def _op(self, name: str) -> Op | None:
        return super()._op(name) if name in _TENSORFLOWS else self._any_op

    def op_def(self, name: str) -> schema.OpDef | None:
        return super().op_def(name) if name in _TENSORFLOWS else None

    def _stated(self, node: Node, name: str) -> schema.AttrValue | None:
        return node.proto.attr.get(name)

    def input_count(self, node: Node) -> int:
        return len(node.inputs)

    def input_names(self, node: Node) -> list[tuple[str, int]]:
        assert self.translation is not None
        # A weight's name depends on the kind of Keras file, so it is no part of the node.
        is_keras = self.translation.kind == "keras"
        call = self.translation.records.get(node.origin) if is_keras else None
        return [(role, 0) for role in (call.roles if call else self.attr(node, INPUT_ROLES, ()))]

    def named_functions(self, proto: schema.NodeDef) -> list[str]:
        return [name for name in super().named_functions(proto) if name != proto.op]

    def callee(self, node: Node) -> str | None:
        name: Any = self.attr(node, "decomposition") if node.op == "STABLEHLO_COMPOSITE" else None
        return name if isinstance(name, str) and name in self.functions else None

    def count_ops(self, node_lists: Iterable[Iterable[schema.NodeDef]]) -> dict[str, int]:
        counts = super().count_ops(node_lists)
        return {op: count for op, count in counts.items() if op in self.op_counts}

    @once
    def op_counts(self) -> dict[str, int]:
        """Without the inputs and stored tensors, which are no ops in the file."""
        assert self.translation is not None
        return dict(sorted(self.translation.op_counts.items()))

    @once
    def used_ops(self) -> list[str]:
        return list(self.op_counts)

    def is_custom(self, op: str) -> bool:
        assert self.translation is not None
        return op in self.translation.custom_ops


class ForeignMetaGraph(MetaGraph):
    def __init__(
        self, model: ModelFiles, siblings: Sequence[MetaGraph], complete: Completer | None
    ) -> None:
        def refuse() -> NoReturn:
            raise Refused(f"{model} has no MetaGraphDef.")

        part = Part(
            head=schema.MetaGraphDef(),
            graph=lambda: self.graph.proto,
            object_graph=schema.SavedObjectGraph,
            whole=refuse,
        )
        super().__init__(model, part, 0, siblings)
        self._complete = complete

    @once
    def graph(self) -> Graph:
        if self.model.kind == "tflite":
            from tb_modelview.model.tflite.translating import translate
        else:
            from tb_modelview.model.keras.translating import translate
        translation = translate(self.model.source)
        self.model.source.parsed_bytes = translation.graph.ByteSize()
        return ForeignGraph(translation)

    @property
    def _translation(self) -> Translation:
        assert self.graph.translation is not None
        return self.graph.translation

    @once
    def signatures(self) -> dict[str, Signature]:
        stated = self._translation.signatures
        if self._complete is None or self.model.kind == "tflite":
            return stated
        return {key: self._complete(self.graph, each) for key, each in stated.items()}

    def signature(self, key: str | None = None, must_be_clear: bool = False) -> Signature:
        require_answer(self.model, "graph")
        return super().signature(key, must_be_clear)

    def stated_signature(self, key: str | None = None) -> Signature:
        stated = self._translation.signatures
        if self.model.kind == "keras" and key in (None, *stated):
            return next(iter(stated.values()))
        return self.signature(key)

    @property
    def names_its_signatures(self) -> bool:
        from tb_modelview.model.tflite.ends import contents_of

        return self.model.kind == "tflite" and bool(contents_of(self.model.source).signatures)

    @property
    def signature_keys(self) -> tuple[str, ...]:
        """A listing does not wait for the graph."""
        if self.model.kind == "tflite":
            from tb_modelview.model.tflite.ends import signature_defs

            return tuple(each.key for each in signature_defs(self.model.source))
        from tb_modelview.model.keras.config import SIGNATURE_KEY

        return (SIGNATURE_KEY,) if self.model.kind == "keras" else ()

    @once
    def head(self) -> schema.MetaGraphDef:
        head = schema.MetaGraphDef()
        head.meta_info_def.any_info.value = self._translation.rest
        for key, signature in self.signatures.items():
            stated = head.signature_def[key]
            sides = (stated.inputs, signature.inputs), (stated.outputs, signature.outputs)
            for infos, specs in sides:
                for name, spec in specs.items():
                    infos[name].name, infos[name].dtype = spec.name or "", dtype_number(spec.dtype)
                    infos[name].tensor_shape.CopyFrom(shape_proto(spec.shape))
        return head
