"""Reading by offset: each meta graph's head at once, and the rest when it is wanted."""

from functools import partial

from tb_modelview import limits
from tb_modelview.formats import schema, wire
from tb_modelview.formats.binary.signs import binary_kind
from tb_modelview.formats.schema import AnyMessage, Message
from tb_modelview.formats.skim import skim_graph, skipped_span
from tb_modelview.formats.source import Identity, Part, Source, explaining_damage
from tb_modelview.formats.wire import Span
from tb_modelview.storage.location import File

_META_GRAPHS, _GRAPH, _OBJECT_GRAPH = 2, 2, 7


def recognize(file: File, head: bytes) -> Identity | None:
    kind = binary_kind(file if file.size > len(head) else wire.InMemory(head), file.size)
    if kind is None:
        return None
    return Identity(kind=kind, encoding="binary", read=partial(BinarySource, file, kind))


class BinarySource(Source):
    def __init__(self, file: File, kind: str) -> None:
        super().__init__(file, kind, "binary")
        with explaining_damage(file, kind):
            self.parts = self._parts()

    def _parts(self) -> list[Part]:
        limits.require(self.file.size, limits.PROTO_BYTES, f"Bytes in {self.file}")
        if self.kind != "saved_model":
            return [self._part(self.kind, (0, self.file.size))]
        fields = list(wire.fields(self.file, 0, self.file.size))
        return [
            self._part("meta_graph", (f.start, f.end)) for f in fields if f.number == _META_GRAPHS
        ]

    def _part(self, kind: str, span: Span, label: str = "") -> Part:
        if kind == "graph_def":
            return Part(
                head=schema.MetaGraphDef(),
                graph=partial(self._graph, [span]),
                object_graph=schema.SavedObjectGraph,
                whole=lambda: schema.MetaGraphDef(graph_def=self._parse(schema.GraphDef, [span])),
                label=label,
            )
        lazy: dict[int, list[Span]] = {_GRAPH: [], _OBJECT_GRAPH: []}
        head: list[Span] = []
        for field in wire.fields(self.file, *span):
            if field.number in lazy:
                lazy[field.number].append((field.start, field.end))
            else:
                joins = bool(head) and head[-1][1] == field.tag_start
                head.append((head.pop()[0] if joins else field.tag_start, field.end))
        return Part(
            head=self._parse(schema.MetaGraphDef, head),
            graph=partial(self._graph, lazy[_GRAPH]),
            object_graph=partial(self._parse, schema.SavedObjectGraph, lazy[_OBJECT_GRAPH]),
            whole=partial(self._parse, schema.MetaGraphDef, [span]),
            label=label,
        )

    def _parse(self, message_class: type[AnyMessage], spans: list[Span]) -> AnyMessage:
        with explaining_damage(self.file, self.kind):
            data = b"".join(self.file.read(start, end - start) for start, end in spans)
            return message_class.FromString(data)

    def _graph(self, spans: list[Span]) -> schema.GraphDef:
        with explaining_damage(self.file, self.kind):
            data = b"".join(skim_graph(self.file, *span) for span in spans)
            self.parsed_bytes += len(data)
            return schema.GraphDef.FromString(data)

    def check_complete(self) -> None:
        if self.kind == "graph_def":  # the others were walked to their end to find their parts
            with explaining_damage(self.file, self.kind):
                for _ in wire.fields(self.file, 0, self.file.size, at_least=self.file.size):
                    pass

    def whole(self) -> Message:
        return self._parse(schema.MODEL_CLASSES[self.kind], [(0, self.file.size)])

    def unskipped(self, tensor: schema.TensorProto) -> schema.TensorProto:
        span = skipped_span(tensor)
        return self._parse(schema.TensorProto, [span]) if span else tensor
