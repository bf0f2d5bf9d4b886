"""Files that hold no model that can be opened, and what to say about each."""

import re

from tb_modelview.errors import Unreadable
from tb_modelview.formats.binary.signs import OP_NAME, first_fields, has_text, within
from tb_modelview.formats.kinds import KERAS_SUFFIXES, KIND_NAMES, LFS_POINTER, MODEL_SUFFIXES
from tb_modelview.formats.source import Identity, Source
from tb_modelview.formats.wire import VARINT
from tb_modelview.storage.location import File

_LFS_SUFFIXES = (*MODEL_SUFFIXES, ".meta", ".onnx", *KERAS_SUFFIXES, ".zip", ".tar.gz")
_ARCHIVE_STARTS = (b"PK\x03\x04", b"\x1f\x8b", b"BZh", b"\xfd7zXZ\0")  # zip, gzip, bzip2, xz
_FOREIGN = {
    "onnx": "an ONNX model, not a TensorFlow one. View it with Netron, or convert it with onnx2tf",
    "tfjs": "a TensorFlow.js model. Open the model that it was converted from, or use Netron",
}
_TFJS = re.compile(rb'[^{]{0,8}\{\s*"(modelTopology"|format"\s*:\s*"(graph|layers)-model")')
_PROMISED = {"tflite": "tflite", "keras": "keras", "h5": "keras"}
_SIDE_FILES = (
    "fingerprint.pb",
    "keras_metadata.pb",
    "tfhub_module.pb",
    "saved_model_debug_info.pb",
)


def recognize_foreign(file: File, head: bytes) -> None:
    if kind := _foreign_kind(file, head):
        raise Unreadable(f"{file} is {_FOREIGN[kind]}.", kind)


def recognize_archive(file: File, head: bytes) -> Identity | None:
    """It is opened as a folder, by `storage`, and never read as a model."""

    def refuse() -> Source:
        raise Unreadable(f"{file} is an archive. Name the model within it.", "archive")

    if head.startswith(_ARCHIVE_STARTS) or head[257:262] == b"ustar":
        return Identity(kind="archive", encoding="binary", read=refuse)
    return None


def _foreign_kind(file: File, head: bytes) -> str | None:
    if _TFJS.match(head):
        return "tfjs"
    # ONNX: an IR version, then a graph (7) of nodes (1) that each have an op type (4).
    found = first_fields(file, 0, file.size)
    if found and (found[0].number, found[0].wire_type) == (1, VARINT):
        nodes = [node for graph in within(file, found, 7) for node in within(file, graph, 1)]
        if any(has_text(file, node, 4, OP_NAME) for node in nodes):
            return "onnx"
    return None


def refusal(file: File, head: bytes) -> Unreadable:
    """`kind` is set where the file was meant to be a model, so that a listing shows it."""
    name = file.location.name
    if name in _SIDE_FILES:
        return Unreadable(f"{file} is a side file of a SavedModel. Open its folder instead.")
    meant = "unknown" if name.endswith(MODEL_SUFFIXES) else None
    if not head.strip():
        return Unreadable(f"{file} is empty. The export may be unfinished or have failed.", meant)
    if head.startswith(LFS_POINTER):
        message = f"{file} is a Git LFS pointer, not the model. Run `git lfs pull`."
        return Unreadable(message, "unknown" if name.endswith(_LFS_SUFFIXES) else None)
    if head.startswith((b"\xff\xfe", b"\xfe\xff")):
        return Unreadable(f"{file} is UTF-16 or UTF-32 text. Save it as UTF-8.", meant)
    if re.search(r"\.data-\d+-of-\d+$", name):
        return Unreadable(
            f"{file} is a checkpoint shard. Run `tb-modelview weights` on its .index."
        )
    if promised := _PROMISED.get(name.rpartition(".")[2]):
        message = (
            f"{file} does not begin as a {KIND_NAMES[promised]} does: it is damaged or misnamed."
        )
        return Unreadable(message, promised)
    first = re.match(rb"(?:\s|#.*\n)*([A-Za-z_]\w*)\s*[:{]", head[:4096])
    content = f'text that starts with "{first[1].decode()}"' if first else "something else"
    kinds = "SavedModel, MetaGraphDef, GraphDef, Keras or TFLite file"
    return Unreadable(f"{file} is no {kinds}: it holds {content}.")
