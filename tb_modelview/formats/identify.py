"""Telling what a file is from its content. Names only choose the wording of a refusal."""

import contextlib
import itertools
import re
from typing import NamedTuple

from tb_modelview.errors import Unreadable
from tb_modelview.formats import wire
from tb_modelview.formats.wire import LENGTH, VARINT, Field
from tb_modelview.storage.location import File

HEAD = 2**16
MODEL_SUFFIXES = (".pb", ".pbtxt", ".cpb", ".graphdef")
_LFS_SUFFIXES = (*MODEL_SUFFIXES, ".meta", ".onnx", ".tflite", ".keras", ".h5", ".zip", ".tar.gz")
_RIEGELI = bytes.fromhex("83af70d10d884a3f")
_ARCHIVE_STARTS = (b"PK\x03\x04", b"\x1f\x8b", b"BZh", b"\xfd7zXZ\0")  # zip, gzip, bzip2, xz
_TABLE_FOOTER = bytes.fromhex("57fb808b247547db")

KIND_NAMES = {
    "saved_model": "SavedModel",
    "meta_graph": "MetaGraphDef",
    "graph_def": "GraphDef",
    "event_file": "event file",
}
_EXPORT = "keras.models.load_model(path).export(folder)"
FOREIGN = {
    "onnx": "an ONNX model, not a TensorFlow one. View it with Netron, or convert it with onnx2tf",
    "tflite": "a TFLite model. Open the SavedModel it was converted from, or view it with Netron",
    "keras": f"a Keras archive, which holds no graph. Export a SavedModel: {_EXPORT}",
    "h5": f"an HDF5 (Keras .h5) file, which holds no graph. Export a SavedModel: {_EXPORT}",
}
_SIDE_FILES = ("fingerprint.pb", "keras_metadata.pb", "tfhub_module.pb")

_TEXT_FIELDS = {
    "saved_model": rb"saved_model_schema_version\s*:|meta_graphs\s*:?\s*[{<\[]",
    "meta_graph": rb"(?:meta_info|graph|saver|collection|signature)_def\s*:?\s*[{<]",
    "graph_def": rb"(?:node|library|versions|debug_info)\s*:?\s*[{<\[]|version\s*:\s*\d+\s+node\b",
}
# MediaPipe configs and others also start with `node {`; only a graph goes on like this.
_TEXT_GRAPH = re.compile(rb"\bop\s*:\s*[\"']|\bsignature\s*:?\s*[{<]|\bproducer\s*:")
_OP_NAME = re.compile(rb"[A-Za-z_][\w>.<\-/]*")
_NODE_NAME = re.compile(rb"(?:[^\x00-\x1f][^\x00-\x08]*)?")


class Identity(NamedTuple):
    kind: str | None  # None for a chunked file, which must be read to be told
    encoding: str


def identify(file: File) -> Identity:
    """A model's kind, or `archive` or `checkpoint`. Anything else raises Unreadable."""
    head = file.read(0, HEAD)
    name = file.location.name
    if head.startswith(_RIEGELI):
        return Identity(None, "chunked")
    if head[12:13] == b"\x09" and _is_event_record(head):
        return Identity("event_file", "binary")
    if kind := _text_kind(head, name.endswith(MODEL_SUFFIXES)):
        return Identity(kind, "text")
    if kind := binary_kind(file if file.size > HEAD else wire.InMemory(head), file.size):
        return Identity(kind, "binary")
    if kind := _foreign_kind(file, head):
        raise Unreadable(f"{file} is {FOREIGN[kind]}.", kind)
    if head.startswith(_ARCHIVE_STARTS) or head[257:262] == b"ustar":
        return Identity("archive", "binary")
    if file.read(file.size - 8, 8) == _TABLE_FOOTER:
        return Identity("checkpoint", "binary")
    raise _refusal(file, head)


def _is_event_record(head: bytes) -> bool:
    from tb_modelview.formats.events import has_record_header

    return has_record_header(head)


def _text_kind(head: bytes, named_as_model: bool) -> str | None:
    code = re.sub(rb"(?m)^[ \t]*#.*", b"", head.removeprefix(b"\xef\xbb\xbf")).lstrip()
    if b"\0" in code[:256]:
        return None
    # A slip in the first field of an edited model should be a syntax error, not "no model".
    for anchor in (rb"\A", rb"(?m)^") if named_as_model else (rb"\A",):
        for kind, pattern in _TEXT_FIELDS.items():
            found = re.search(anchor + rb"(?:" + pattern + rb")", code)
            if found and (kind != "graph_def" or _TEXT_GRAPH.search(code)):
                return kind
    return None


def _first_fields(source: wire.Source, start: int, end: int, most: int = 12) -> list[Field]:
    """What a message begins with, even if it is cut off or damaged further on."""
    found: list[Field] = []
    with contextlib.suppress(wire.WireError):
        found.extend(itertools.islice(wire.fields(source, start, end, clamp=True), most))
    return found


def _within(source: wire.Source, outer: list[Field], number: int) -> list[list[Field]]:
    """The beginnings of the first few messages in field `number`."""
    nested = [field for field in outer if (field.number, field.wire_type) == (number, LENGTH)]
    return [_first_fields(source, field.start, field.end) for field in nested[:3]]


def _has_text(
    source: wire.Source, found: list[Field], number: int, form: re.Pattern[bytes]
) -> bool:
    return any(
        form.fullmatch(source.read(field.start, min(field.end - field.start, 512)))
        for field in found
        if (field.number, field.wire_type) == (number, LENGTH)
    )


def _all_messages(found: list[Field], *numbers: int) -> bool:
    return all(field.wire_type == LENGTH for field in found if field.number in numbers)


def _is_graph(source: wire.Source, found: list[Field]) -> bool:
    if not _all_messages(found, 1, 2, 4):
        return False
    if nodes := _within(source, found, 1):
        return any(
            _all_messages(node, 1, 2, 3, 4, 5)
            and [field.number for field in node].count(1) == 1
            and _has_text(source, node, 1, _NODE_NAME)
            and _has_text(source, node, 2, _OP_NAME)
            and all(_has_text(source, [f], 3, _NODE_NAME) for f in node if f.number == 3)
            for node in nodes
        )
    return any(
        _has_text(source, signature, 1, _OP_NAME) and _within(source, function, 3)
        for library in _within(source, found, 2)
        for function in _within(source, library, 1)
        for signature in _within(source, function, 1)
    )


def _is_meta_graph(source: wire.Source, found: list[Field]) -> bool:
    if not _all_messages(found, 1, 2, 3, 4, 5, 6, 7):
        return False
    # The op list comes first, so a file that is cut off may hold nothing else.
    return any(_is_graph(source, graph) for graph in _within(source, found, 2)) or any(
        _has_text(source, op, 1, _OP_NAME) and any(f.number in (2, 3, 4) for f in op)
        for info in _within(source, found[:1], 1)
        for op_list in _within(source, info, 2)
        for op in _within(source, op_list, 1)
        if op_list[0].number == 1 and {field.number for field in op_list} == {1}
    )


def binary_kind(source: wire.Source, size: int) -> str | None:
    found = _first_fields(source, 0, size)
    if _is_graph(source, found):
        return "graph_def"
    has_only_version = all(field.wire_type == VARINT for field in found if field.number == 1)
    if has_only_version and any(_is_meta_graph(source, m) for m in _within(source, found, 2)):
        return "saved_model"
    return "meta_graph" if _is_meta_graph(source, found) else None


def _foreign_kind(file: File, head: bytes) -> str | None:
    if head[4:8] == b"TFL3":
        return "tflite"
    if head.startswith(b"\x89HDF\r\n"):
        return "h5"
    if head.startswith(b"PK\x03\x04") and b"keras_version" in head:
        return "keras"
    # ONNX: an IR version, then a graph (7) of nodes (1) that each have an op type (4).
    found = _first_fields(file, 0, file.size)
    if found and (found[0].number, found[0].wire_type) == (1, VARINT):
        nodes = [node for graph in _within(file, found, 7) for node in _within(file, graph, 1)]
        if any(_has_text(file, node, 4, _OP_NAME) for node in nodes):
            return "onnx"
    return None


def _refusal(file: File, head: bytes) -> Unreadable:
    """`kind` is set where the file was meant to be a model, so that a listing shows it."""
    name = file.location.name
    if name in _SIDE_FILES:
        return Unreadable(f"{file} is a side file of a SavedModel. Open its folder instead.")
    meant = "unknown" if name.endswith(MODEL_SUFFIXES) else None
    if not head.strip():
        return Unreadable(f"{file} is empty. The export may be unfinished or have failed.", meant)
    if head.startswith(b"version https://git-lfs"):
        message = f"{file} is a Git LFS pointer, not the model. Run `git lfs pull`."
        return Unreadable(message, "unknown" if name.endswith(_LFS_SUFFIXES) else None)
    if head.startswith((b"\xff\xfe", b"\xfe\xff")):
        return Unreadable(f"{file} is UTF-16 or UTF-32 text. Save it as UTF-8.", meant)
    if re.search(r"\.data-\d+-of-\d+$", name):
        return Unreadable(
            f"{file} is a checkpoint shard. Run `tb-modelview weights` on its .index."
        )
    first = re.match(rb"(?:\s|#.*\n)*([A-Za-z_]\w*)\s*[:{]", head[:4096])
    content = f'text that starts with "{first[1].decode()}"' if first else "something else"
    return Unreadable(f"{file} is no SavedModel, MetaGraphDef or GraphDef: it holds {content}.")
