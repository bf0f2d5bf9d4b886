"""TensorFlow's message classes, in a private pool that can live beside TensorFlow's own."""

import gzip
import pkgutil
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

POOL: Any = descriptor_pool.DescriptorPool()

# protobuf 4.23 crashes once the class of any message, even a nested one, is collected.
_CLASSES: dict[str, Any] = {}


def _load() -> None:
    packed = pkgutil.get_data(__package__, "schema.pb.gz") or b""
    for file in descriptor_pb2.FileDescriptorSet.FromString(gzip.decompress(packed)).file:
        pending = list(
            POOL.AddSerializedFile(file.SerializeToString()).message_types_by_name.values()
        )
        while pending:
            descriptor = pending.pop()
            _CLASSES[descriptor.full_name] = message_factory.GetMessageClass(descriptor)
            pending.extend(descriptor.nested_types)


def message_class(full_name: str) -> Any:
    """The class of a message such as `tensorflow.AssetFileDef`, or None if it is not known."""
    return _CLASSES.get(full_name)


def is_repeated(field: Any) -> bool:
    # protobuf 4 has only `label`, and protobuf 7 only `is_repeated`.
    return bool(field.is_repeated if hasattr(field, "is_repeated") else field.label == 3)


def is_map(field: Any) -> bool:
    return bool(field.message_type and field.message_type.GetOptions().map_entry)


_load()

Message = Any
AssetFileDef: Any = _CLASSES["tensorflow.AssetFileDef"]
AttrValue: Any = _CLASSES["tensorflow.AttrValue"]
BundleEntryProto: Any = _CLASSES["tensorflow.BundleEntryProto"]
BundleHeaderProto: Any = _CLASSES["tensorflow.BundleHeaderProto"]
CollectionDef: Any = _CLASSES["tensorflow.CollectionDef"]
Event: Any = _CLASSES["tensorflow.Event"]
Example: Any = _CLASSES["tensorflow.Example"]
FingerprintDef: Any = _CLASSES["tensorflow.FingerprintDef"]
FunctionDef: Any = _CLASSES["tensorflow.FunctionDef"]
GraphDef: Any = _CLASSES["tensorflow.GraphDef"]
MetaGraphDef: Any = _CLASSES["tensorflow.MetaGraphDef"]
NodeDef: Any = _CLASSES["tensorflow.NodeDef"]
OpDef: Any = _CLASSES["tensorflow.OpDef"]
OpList: Any = _CLASSES["tensorflow.OpList"]
RunMetadata: Any = _CLASSES["tensorflow.RunMetadata"]
SavedModel: Any = _CLASSES["tensorflow.SavedModel"]
SavedObjectGraph: Any = _CLASSES["tensorflow.SavedObjectGraph"]
SavedTensorSlices: Any = _CLASSES["tensorflow.SavedTensorSlices"]
SequenceExample: Any = _CLASSES["tensorflow.SequenceExample"]
SignatureDef: Any = _CLASSES["tensorflow.SignatureDef"]
TensorInfo: Any = _CLASSES["tensorflow.TensorInfo"]
TensorProto: Any = _CLASSES["tensorflow.TensorProto"]
TensorShapeProto: Any = _CLASSES["tensorflow.TensorShapeProto"]
TrackableObjectGraph: Any = _CLASSES["tensorflow.TrackableObjectGraph"]
VariableDef: Any = _CLASSES["tensorflow.VariableDef"]
ChunkMetadata: Any = _CLASSES["modelview.ChunkMetadata"]
PredictionLog: Any = _CLASSES["modelview.PredictionLog"]

MODEL_CLASSES = {"saved_model": SavedModel, "graph_def": GraphDef, "meta_graph": MetaGraphDef}
