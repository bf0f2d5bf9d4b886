"""A node or function in protobuf text, without its weights."""

from dataclasses import dataclass

from tb_modelview import limits
from tb_modelview.analysis.naming.resolver import Resolver
from tb_modelview.formats import schema
from tb_modelview.formats.elision import elide
from tb_modelview.formats.text.codec import to_text
from tb_modelview.formats.traversal import copied
from tb_modelview.model.meta_graph import MetaGraph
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
        message = copied(Resolver(meta, signature).stored_node(name).proto)
    elif function is not None:
        meta.graph.body(function)  # refuses an unknown name
        message = copied(meta.graph.functions[function])
    else:
        message = copied(meta.graph.proto)
        message.ClearField("library")
    limits.require(message.ByteSize(), limits.TEXT_VIEW_BYTES, "Bytes to show as text")
    elide(message)
    return SourceText(to_text(message))
