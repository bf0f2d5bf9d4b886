"""Write TensorFlow's and TF Serving's message definitions as one FileDescriptorSet.

Usage: python -m tools.make_schema
"""

import gzip
import importlib
from pathlib import Path
from typing import Any

from google.protobuf import descriptor_pb2
from tensorflow_serving.apis import prediction_log_pb2

OUT = Path(__file__).parents[1] / "tb_modelview" / "formats" / "schema.pb.gz"
MODULES = (
    "example.example",
    "framework.summary",
    "framework.variable",
    "protobuf.config",
    "protobuf.control_flow",
    "protobuf.fingerprint",
    "protobuf.queue_runner",
    "protobuf.saved_model",
    "protobuf.tensor_bundle",
    "protobuf.trackable_object_graph",
    "util.event",
    "util.saved_tensor_slice",
)

# Messages that `tensorflow.core` does not ship, cut down to the fields we use.
# A field is (number, name, type); "*" marks a repeated one.
EXTRA = {
    "ChunkMetadata": [(2, "chunks", "*ChunkInfo"), (3, "message", "ChunkedMessage")],
    "ChunkInfo": [(1, "type", "int32"), (2, "size", "uint64"), (3, "offset", "uint64")],
    "ChunkedMessage": [(1, "chunk_index", "uint64"), (2, "chunked_fields", "*ChunkedField")],
    "ChunkedField": [(1, "field_tag", "*FieldIndex"), (3, "message", "ChunkedMessage")],
    "FieldIndex": [(1, "field", "uint32"), (2, "map_key", "MapKey"), (3, "index", "uint64")],
    "MapKey": [
        (1, "s", "string"),
        (2, "boolean", "bool"),
        (3, "ui32", "uint32"),
        (4, "ui64", "uint64"),
        (5, "i32", "int32"),
        (6, "i64", "int64"),
    ],
    "CheckpointState": [
        (1, "model_checkpoint_path", "string"),
        (2, "all_model_checkpoint_paths", "*string"),
        (3, "all_model_checkpoint_timestamps", "*double"),
        (4, "last_preserved_timestamp", "double"),
    ],
    "KerasMetadata": [(1, "nodes", "*KerasObject")],
    "KerasObject": [
        (3, "node_path", "bytes"),
        (4, "identifier", "bytes"),
        (5, "metadata", "bytes"),
    ],
}


def extra_file() -> Any:
    field_class: Any = descriptor_pb2.FieldDescriptorProto
    file = descriptor_pb2.FileDescriptorProto(
        name="modelview.proto",
        package="modelview",
    )
    for name, fields in EXTRA.items():
        message = file.message_type.add(name=name)
        for number, field_name, spelled in fields:
            field = message.field.add(name=field_name, number=number)
            kind = spelled.lstrip("*")
            field.label = field.LABEL_OPTIONAL if kind == spelled else field.LABEL_REPEATED
            field.type = getattr(field_class, f"TYPE_{kind.upper()}", field.TYPE_MESSAGE)
            if field.type == field.TYPE_MESSAGE:
                field.type_name = f".modelview.{kind}"
    return file


def main() -> None:
    files = descriptor_pb2.FileDescriptorSet()

    def add(file: Any) -> None:
        if all(added.name != file.name for added in files.file):
            for dependency in file.dependencies:
                add(dependency)
            file.CopyToProto(files.file.add())

    for module in MODULES:
        add(importlib.import_module(f"tensorflow.core.{module}_pb2").DESCRIPTOR)
    add(prediction_log_pb2.DESCRIPTOR)
    files.file.append(extra_file())
    OUT.write_bytes(gzip.compress(files.SerializeToString(), mtime=0))


if __name__ == "__main__":
    main()
