"""One file that holds graphs, in any encoding, parsed only as far as it is asked about."""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from google.protobuf.message import DecodeError

from tb_modelview import limits
from tb_modelview.errors import Unreadable
from tb_modelview.formats import schema, wire
from tb_modelview.formats.identify import KIND_NAMES, Identity
from tb_modelview.formats.schema import Message
from tb_modelview.formats.skim import skim_graph, skipped_span
from tb_modelview.formats.traversal import tensors_in
from tb_modelview.formats.wire import Span
from tb_modelview.storage.location import File

_META_GRAPHS, _GRAPH, _OBJECT_GRAPH = 2, 2, 7


@dataclass(frozen=True)
class Part:
    """One meta graph of a file. A bare GraphDef has an empty head."""

    head: schema.MetaGraphDef  # its graph_def and object_graph_def are not to be used
    graph: Callable[[], schema.GraphDef]  # large tensors may be skipped: see `skim`
    object_graph: Callable[[], schema.SavedObjectGraph]
    whole: Callable[[], schema.MetaGraphDef]  # a fresh copy with nothing skipped
    label: str = ""
    is_trace: bool = False  # of one call, in an event file


class ProtoFile:
    def __init__(self, file: File, identity: Identity) -> None:
        self.file = file
        self.encoding = identity.encoding
        self.kind = identity.kind or "unknown"
        self.parsed_bytes = 0
        self._message: Message = None
        with self._translated():
            self.parts = self._binary_parts() if self.encoding == "binary" else self._parsed_parts()

    @contextlib.contextmanager
    def _translated(self) -> Iterator[None]:
        what = f"{self.file} is a {KIND_NAMES.get(self.kind, 'chunked file')} that is"
        try:
            yield
        except wire.Truncated as error:
            step = "If it is not still being written, copy or export it again."
            raise Unreadable(f"{what} truncated: {error}. {step}", self.kind) from error
        except (wire.WireError, DecodeError) as error:
            raise Unreadable(f"{what} damaged: {error}.", self.kind) from error

    def _parsed_parts(self) -> list[Part]:
        if self.encoding == "chunked":
            from tb_modelview.formats.chunked import read_chunked

            self.kind, self._message = read_chunked(self.file)
        else:
            from tb_modelview.formats.text import parse_text

            limits.require(self.file.size, limits.TEXT_BYTES, f"Bytes in {self.file}")
            try:
                self._message = parse_text(
                    self.file.read(), schema.MODEL_CLASSES[self.kind], str(self.file)
                )
            except Unreadable as error:
                error.kind = self.kind
                raise
        self.parsed_bytes = self.file.size
        if self.kind == "graph_def":
            whole = partial(schema.MetaGraphDef, graph_def=self._message)
            return [
                Part(schema.MetaGraphDef(), lambda: self._message, schema.SavedObjectGraph, whole)
            ]
        metas = self._message.meta_graphs if self.kind == "saved_model" else [self._message]
        return [_parsed_part(meta) for meta in metas]

    def _binary_parts(self) -> list[Part]:
        if self.kind == "event_file":
            return self._event_parts()
        limits.require(self.file.size, limits.PROTO_BYTES, f"Bytes in {self.file}")
        if self.kind != "saved_model":
            return [self._part(self.kind, (0, self.file.size))]
        fields = list(wire.fields(self.file, 0, self.file.size))
        return [
            self._part("meta_graph", (f.start, f.end)) for f in fields if f.number == _META_GRAPHS
        ]

    def _event_parts(self) -> list[Part]:
        from tb_modelview.formats.events import scan_events

        runs, traces = [], []
        for kind, step, spans, tag in scan_events(self.file).graphs:
            if tag is None:
                runs.append(self._part(kind, spans[0], f"{KIND_NAMES[kind]} at step {step}"))
            else:
                traces.append(self._trace_part(spans, f"{tag} at step {step}"))
        return [*runs, *traces]

    def _trace_part(self, spans: tuple[Span, ...], label: str) -> Part:
        from tb_modelview.formats.traces import merged

        def whole() -> schema.MetaGraphDef:
            graphs = [self._parse(schema.GraphDef, [span]) for span in spans]
            return schema.MetaGraphDef(graph_def=merged(graphs))

        def graph() -> schema.GraphDef:
            return merged([self._graph([span]) for span in spans])

        return Part(schema.MetaGraphDef(), graph, schema.SavedObjectGraph, whole, label, True)

    def _part(self, kind: str, span: Span, label: str = "") -> Part:
        if kind == "graph_def":
            return Part(
                schema.MetaGraphDef(),
                partial(self._graph, [span]),
                schema.SavedObjectGraph,
                lambda: schema.MetaGraphDef(graph_def=self._parse(schema.GraphDef, [span])),
                label,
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
            self._parse(schema.MetaGraphDef, head),
            partial(self._graph, lazy[_GRAPH]),
            partial(self._parse, schema.SavedObjectGraph, lazy[_OBJECT_GRAPH]),
            partial(self._parse, schema.MetaGraphDef, [span]),
            label,
        )

    def _parse(self, message_class: Message, spans: list[Span]) -> Message:
        with self._translated():
            data = b"".join(self.file.read(start, end - start) for start, end in spans)
            return message_class.FromString(data)

    def _graph(self, spans: list[Span]) -> schema.GraphDef:
        with self._translated():
            data = b"".join(skim_graph(self.file, *span) for span in spans)
            self.parsed_bytes += len(data)
            return schema.GraphDef.FromString(data)

    def check_complete(self) -> None:
        """Notices a bare GraphDef that is cut off, which opening alone does not."""
        if (self.kind, self.encoding) == ("graph_def", "binary"):
            with self._translated():
                for _ in wire.fields(self.file, 0, self.file.size, at_least=self.file.size):
                    pass

    def whole(self) -> Message:
        """A fresh copy of the file's own message, with nothing skipped."""
        if self._message is not None:
            return copied(self._message)
        return self._parse(schema.MODEL_CLASSES[self.kind], [(0, self.file.size)])

    def unskipped(self, tensor: schema.TensorProto) -> schema.TensorProto:
        span = skipped_span(tensor)
        return self._parse(schema.TensorProto, [span]) if span else tensor

    def restore_tensors(self, message: Message) -> None:
        """Puts the values back into a message that was built from a skimmed graph."""
        for tensor in tensors_in(message):
            if skipped_span(tensor):
                tensor.CopyFrom(self.unskipped(tensor))


def copied(message: Message) -> Message:
    copy = type(message)()
    copy.CopyFrom(message)
    return copy


def _parsed_part(meta: schema.MetaGraphDef) -> Part:
    return Part(meta, lambda: meta.graph_def, lambda: meta.object_graph_def, partial(copied, meta))
