"""Telling a model in text from other text, by the fields that it starts with."""

import re
from functools import partial

from tb_modelview import limits
from tb_modelview.errors import Unreadable
from tb_modelview.formats import schema
from tb_modelview.formats.kinds import MODEL_SUFFIXES
from tb_modelview.formats.source import Identity, ParsedSource, Source
from tb_modelview.storage.location import File

_TEXT_FIELDS = {
    "saved_model": rb"saved_model_schema_version\s*:|meta_graphs\s*:?\s*[{<\[]",
    "meta_graph": rb"(?:meta_info|graph|saver|collection|signature)_def\s*:?\s*[{<]",
    "graph_def": rb"(?:node|library|versions|debug_info)\s*:?\s*[{<\[]|version\s*:\s*\d+\s+node\b",
}
# MediaPipe configs and others also start with `node {`; only a graph goes on like this.
_TEXT_GRAPH = re.compile(rb"\bop\s*:\s*[\"']|\bsignature\s*:?\s*[{<]|\bproducer\s*:")


def recognize(file: File, head: bytes) -> Identity | None:
    kind = _text_kind(head, file.location.name.endswith(MODEL_SUFFIXES))
    if kind is None:
        return None
    return Identity(kind=kind, encoding="text", read=partial(_read, file, kind), is_read_whole=True)


def _code(text: bytes) -> bytes:
    return re.sub(rb"(?m)^[ \t]*#.*", b"", text.removeprefix(b"\xef\xbb\xbf")).lstrip()


def _text_kind(head: bytes, named_as_model: bool) -> str | None:
    # Most files are binary, and their first bytes show it.
    if b"\0" in _code(head[:512])[:256] or b"\0" in (code := _code(head))[:256]:
        return None
    # A slip in the first field of an edited model should be a syntax error, not "no model".
    for anchor in (rb"\A", rb"(?m)^") if named_as_model else (rb"\A",):
        for kind, pattern in _TEXT_FIELDS.items():
            found = re.search(anchor + rb"(?:" + pattern + rb")", code)
            if found and (kind != "graph_def" or _TEXT_GRAPH.search(code)):
                return kind
    return None


def _read(file: File, kind: str) -> Source:
    from tb_modelview.formats.text.codec import parse_text

    limits.require(file.size, limits.TEXT_BYTES, f"Bytes in {file}")
    try:
        message = parse_text(file.read(), schema.MODEL_CLASSES[kind], str(file))
    except Unreadable as error:
        error.kind = kind
        raise
    return ParsedSource(file, kind, "text", message)
