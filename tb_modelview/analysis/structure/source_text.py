"""A node or function in protobuf text, without its weights."""

from dataclasses import dataclass

from tb_modelview import limits
from tb_modelview.errors import unknown
from tb_modelview.formats.elision import elide
from tb_modelview.formats.text.codec import to_text
from tb_modelview.formats.traversal import copied
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.refs import split_qualified


@dataclass(frozen=True)
class SourceText:
    text: str


def source_text(meta: MetaGraph, node: str | None, function: str | None) -> SourceText:
    if node is not None:
        node, function = split_qualified(node)
    body = meta.graph.body(function)
    if node is not None and node not in body.nodes:
        raise unknown("node", node, function or str(meta), body.nodes)
    whole = meta.graph.proto if function is None else meta.graph.functions[function]
    message = copied(whole if node is None else body.nodes[node].proto)
    if node is None and function is None:
        message.ClearField("library")
    limits.require(message.ByteSize(), limits.TEXT_VIEW_BYTES, "Bytes to show as text")
    elide(message)
    return SourceText(to_text(message))
