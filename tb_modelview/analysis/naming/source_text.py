"""A node or function in protobuf text, without its weights."""

from dataclasses import dataclass

from tb_modelview import limits
from tb_modelview.analysis.naming.resolver import Resolver
from tb_modelview.formats import schema
from tb_modelview.formats.elision import elide
from tb_modelview.formats.text.codec import to_text
from tb_modelview.formats.traversal import copied
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.programs.opened import opened_for, wholly_opened
from tb_modelview.model.refs import qualified


@dataclass(frozen=True)
class SourceText:
    text: str


def source_text(
    meta: MetaGraph, node: str | None, function: str | None, signature: str | None = None
) -> SourceText:
    message: schema.Message
    if node is not None:
        name = node if "@" in node else qualified(node, function)
        found = Resolver(opened_for(meta, name), signature).stored_node(name)
        is_stored = found.function is None or found.function in meta.graph.functions
        stored = meta.graph.body(found.function).nodes[found.proto.name] if is_stored else found
        message = copied(stored.proto)
    elif function is not None:
        graph = (meta if function in meta.graph.functions else wholly_opened(meta)).graph
        graph.body(function)  # refuses an unknown name
        message = copied(graph.functions[function])
    else:
        message = copied(meta.graph.proto)
        message.ClearField("library")
    limits.require(message.ByteSize(), limits.TEXT_VIEW_BYTES, "Bytes to show as text")
    elide(message)
    return SourceText(to_text(message))
