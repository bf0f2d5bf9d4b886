"""The graphs of a model for TensorBoard's Graphs tab: as they are served, or as event files."""

import re
import sys
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from google.protobuf.message import DecodeError

from tb_modelview.errors import Refused
from tb_modelview.formats import schema, wire
from tb_modelview.formats.dtypes import dtype_number
from tb_modelview.formats.events.records import event_records, read_records
from tb_modelview.formats.traversal import copied
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.questions import require_answer
from tb_modelview.model.stored import StoredModel
from tb_modelview.operations.outputs import Content, FolderOutput
from tb_modelview.storage.locate import PathLike
from tb_modelview.storage.location import File, Location
from tb_modelview.transforms.for_graphs_tab import drop_large_constants, graphs_tab_graph
from tb_modelview.transforms.naming import node_name_for

TAGGED_GRAPH_PLUGIN = "graph_run_metadata_graph"
_OUR_NAME = re.compile(r"(?:[^/]+/)?events\.out\.tfevents\.\d+\.modelview")


@dataclass(frozen=True, kw_only=True)
class EventFiles:
    files: tuple[str, ...]
    graphs: tuple[str, ...]


def graph_tags(label: str, signatures: Sequence[str]) -> dict[str, str | None]:
    """The tag of each graph of a meta graph, with its signature; None is the whole graph."""
    return {**{f"{label}: {key}": key for key in signatures}, f"{label}: (whole graph)": None}


def default_graph(meta: MetaGraph) -> schema.GraphDef:
    return graphs_tab_graph(meta.graph, meta.signature() if meta.signatures else None)


def tagged_graph(meta: MetaGraph, key: str | None) -> bytes:
    """The Graphs tab takes a run's further graphs wrapped in a RunMetadata."""
    graph = graphs_tab_graph(meta.graph, None if key is None else meta.signature(key))
    wrapped = schema.RunMetadata()
    wrapped.function_graphs.add(pre_optimization_graph=graph)
    return bytes(wrapped.SerializeToString())


def _events(meta: MetaGraph) -> Iterator[schema.Event]:
    whole = copied(meta.head)
    whole.graph_def.CopyFrom(meta.graph.proto)
    drop_large_constants(whole.graph_def)
    # First, so that the inlined graph after it is the one that the tab shows.
    yield schema.Event(meta_graph_def=whole.SerializeToString())
    yield schema.Event(graph_def=default_graph(meta).SerializeToString())
    for tag, key in graph_tags(meta.label, list(meta.signatures)).items():
        event = schema.Event()
        value = event.summary.value.add(tag=tag)
        value.tensor.dtype = dtype_number("string")
        value.tensor.string_val.append(tagged_graph(meta, key))
        value.metadata.plugin_data.plugin_name = TAGGED_GRAPH_PLUGIN
        value.metadata.plugin_data.content = b"1"
        yield event


def _earlier_events(folder: Location) -> list[str]:
    return [name for name, file in folder.files() if _OUR_NAME.fullmatch(name) and _is_ours(file)]


def _is_ours(file: File) -> bool:
    """The name is no proof: TensorFlow ends its own in the name of the host."""
    try:
        events = map(schema.Event.FromString, read_records(file, sys.maxsize))
        return not any(map(_holds_more_than_graphs, events))
    except (wire.WireError, DecodeError):
        return False


def _holds_more_than_graphs(event: schema.Event) -> bool:
    if event.HasField("summary"):
        plugins = {value.metadata.plugin_data.plugin_name for value in event.summary.value}
        return plugins != {TAGGED_GRAPH_PLUGIN}
    return event.WhichOneof("what") not in ("file_version", "graph_def", "meta_graph_def")


def to_events(model: StoredModel, metas: list[MetaGraph], out: PathLike, force: bool) -> EventFiles:
    """One run for each meta graph; a single one is written into `out` itself."""
    require_answer(model, "events")
    if str(out).endswith((".pb", ".pbtxt")):
        raise Refused(f"{out} names a file, but event files go in a folder.")
    output = FolderOutput(out, force, model.parts.values(), _earlier_events)
    name = f"events.out.tfevents.{int(time.time())}.modelview"
    files: dict[str, Content] = {}
    for meta in metas:
        run = node_name_for(meta.label.replace("/", "_").replace(".", "_"))
        if f"{run}/{name}" in files:
            run += f"_{meta.index}"
        files[f"{run}/{name}" if len(metas) > 1 else name] = event_records(_events(meta))
    output.write(files)
    graphs = (tag for meta in metas for tag in graph_tags(meta.label, list(meta.signatures)))
    return EventFiles(files=tuple(files), graphs=tuple(graphs))
