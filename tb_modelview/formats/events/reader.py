"""An event file as a model, with a meta graph for each graph that was logged."""

from functools import partial

from tb_modelview.formats import schema
from tb_modelview.formats.binary.reader import BinarySource
from tb_modelview.formats.kinds import KIND_NAMES
from tb_modelview.formats.source import Identity, Part
from tb_modelview.formats.wire import Span
from tb_modelview.storage.location import File

_WALL_TIME = b"\x09"  # the tag that every event starts with, after its record's 12-byte header


def recognize(file: File, head: bytes) -> Identity | None:
    if head[12:13] != _WALL_TIME:
        return None
    from tb_modelview.formats.events.records import has_record_header

    if not has_record_header(head):
        return None
    read = partial(_EventSource, file, "event_file")
    return Identity(kind="event_file", encoding="binary", read=read)


class _EventSource(BinarySource):
    def _parts(self) -> list[Part]:
        from tb_modelview.formats.events.records import scan_events

        runs, traces = [], []
        for kind, step, spans, tag in scan_events(self.file).graphs:
            if tag is None:
                runs.append(self._part(kind, spans[0], f"{KIND_NAMES[kind]} at step {step}"))
            else:
                traces.append(self._trace_part(spans, f"{tag} at step {step}"))
        return [*runs, *traces]

    def _trace_part(self, spans: tuple[Span, ...], label: str) -> Part:
        from tb_modelview.formats.events.traces import merged

        def whole() -> schema.MetaGraphDef:
            graphs = [self._parse(schema.GraphDef, [span]) for span in spans]
            return schema.MetaGraphDef(graph_def=merged(graphs))

        def graph() -> schema.GraphDef:
            return merged([self._graph([span]) for span in spans])

        return Part(
            head=schema.MetaGraphDef(),
            graph=graph,
            object_graph=schema.SavedObjectGraph,
            whole=whole,
            label=label,
            is_trace=True,
        )
