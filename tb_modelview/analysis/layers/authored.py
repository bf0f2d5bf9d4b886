"""What Keras 2 wrote down about its layers: in `keras_metadata.pb`, or in the object graph."""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from google.protobuf.message import DecodeError

from tb_modelview import limits
from tb_modelview.formats import schema
from tb_modelview.memo import once
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.objects import object_paths

_MODELS = ("_tf_keras_network", "_tf_keras_sequential", "_tf_keras_model")
_LAYERS = (*_MODELS, "_tf_keras_layer", "_tf_keras_rnn_layer")
_LAST_WITH_INLINE_METADATA = (2, 4)


@dataclass(eq=False, kw_only=True)
class Authored:
    name: str
    kind: str
    path: str  # in the object graph, and so the start of its weights' keys
    is_model: bool
    record: bytes  # its JSON
    children: dict[str, Authored] = field(default_factory=dict)

    @once
    def feeders(self) -> dict[str, list[str]]:
        """Of a Functional or Sequential model: each layer in order, with what feeds each call."""
        return _feeders(_field(_field(_decoded(self.record), "config"), "layers"))


def authored_layers(meta: MetaGraph) -> dict[str, Authored]:
    """By name. Where two have one name, the outer; `children` has the other."""
    return meta.memo.only("authored layers", lambda: _authored_layers(meta))


def _authored_layers(meta: MetaGraph) -> dict[str, Authored]:
    by_path: dict[str, Authored] = {}
    for path, identifier, text in _records(meta):
        if identifier in _LAYERS and (layer := _parsed(path, identifier, text)):
            by_path[path] = layer
    by_name: dict[str, Authored] = {}
    for path in sorted(by_path, key=len):
        layer = by_path[path]
        by_name.setdefault(layer.name, layer)
        while path:
            path = path.rpartition("/")[0]
            if path in by_path:
                by_path[path].children.setdefault(layer.name, layer)
                break
    return by_name


def _records(meta: MetaGraph) -> Iterator[tuple[str, str, bytes]]:
    """Each object's path, identifier and JSON."""
    if file := meta.model.side_file("keras_metadata.pb"):
        if file.size > limits.KERAS_METADATA_BYTES:
            return
        try:
            nodes = schema.KerasMetadata.FromString(file.read()).nodes
        except DecodeError:
            return  # the graph's scopes still tell the layers
        for node in nodes:
            path = "/".join(node.node_path.decode(errors="replace").split(".")[1:])
            yield path[-1000:], node.identifier.decode(errors="replace"), node.metadata
    elif not meta.model.is_foreign and _may_have_inline_metadata(meta):
        objects = meta.object_graph.nodes
        for index, path in object_paths(objects).items():
            saved = objects[index].user_object
            yield path, saved.identifier, saved.metadata.encode()


def _may_have_inline_metadata(meta: MetaGraph) -> bool:
    release = meta.head.meta_info_def.tensorflow_version.split(".")[:2]
    is_numeric = all(part.isdecimal() and len(part) < 5 for part in release)
    return not is_numeric or tuple(map(int, release)) <= _LAST_WITH_INLINE_METADATA


def _decoded(record: bytes) -> Any:
    try:
        return json.loads(record)
    except (ValueError, RecursionError):
        return None


def _parsed(path: str, identifier: str, record: bytes) -> Authored | None:
    # The configuration is nearly all of a record, and only some releases write a name after it.
    fields = _decoded(record.partition(b', "config": ')[0] + b"}")
    if not _text(fields, "name") or not _text(fields, "class_name"):
        fields = _decoded(record)
    name, kind = _text(fields, "name"), _text(fields, "class_name")
    if not name or not kind:
        return None
    return Authored(
        name=name,
        kind=kind.rpartition(">")[2],  # a registered class is `package>Name`
        path=path,
        is_model=identifier in _MODELS,
        record=record,
    )


def _feeders(layers: Any) -> dict[str, list[str]]:
    feeders: dict[str, list[str]] = {}
    previous: list[str] = []
    for layer in layers if isinstance(layers, list) else ():
        name, calls = _text(_field(layer, "config"), "name"), _field(layer, "inbound_nodes")
        feeders[name] = previous if calls is None else _first_inputs(calls)
        previous = [name]
    return feeders


def _first_inputs(calls: Any) -> list[str]:
    """`calls` is `[[[layer, call, output, keywords], ...], ...]`. Only a first output is named."""
    names = []
    for call in calls if isinstance(calls, list) else ():
        match call:
            case [[str(name), _, 0, *_], *_]:
                names.append(name)
            case _:
                names.append("")
    return names


def _field(value: Any, key: str) -> Any:
    return value.get(key) if isinstance(value, dict) else None


def _text(value: Any, key: str) -> str:
    found = _field(value, key)
    return found if isinstance(found, str) else ""
