"""TensorFlow's message classes, in a private pool that can live beside TensorFlow's own."""

import gzip
import pkgutil
from typing import TYPE_CHECKING, Any, TypeVar

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from google.protobuf.message import Message as Message

AnyMessage = TypeVar("AnyMessage", bound=Message)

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


def message_class(full_name: str) -> type[Message] | None:
    """The class of a message such as `tensorflow.AssetFileDef`, or None if it is not known."""
    return _CLASSES.get(full_name)


def is_repeated(field: Any) -> bool:
    # protobuf 4 has only `label`, and protobuf 7 only `is_repeated`.
    return bool(field.is_repeated if hasattr(field, "is_repeated") else field.label == 3)


def is_map(field: Any) -> bool:
    return bool(field.message_type and field.message_type.GetOptions().map_entry)


_load()

# The type checker takes the classes from `types-tensorflow`. TensorFlow is never imported here.
if TYPE_CHECKING:
    from tensorflow.core.example.example_pb2 import Example as Example
    from tensorflow.core.example.example_pb2 import SequenceExample as SequenceExample
    from tensorflow.core.example.feature_pb2 import Feature as Feature
    from tensorflow.core.framework.attr_value_pb2 import AttrValue as AttrValue
    from tensorflow.core.framework.attr_value_pb2 import NameAttrList as NameAttrList
    from tensorflow.core.framework.function_pb2 import FunctionDef as FunctionDef
    from tensorflow.core.framework.function_pb2 import FunctionDefLibrary as FunctionDefLibrary
    from tensorflow.core.framework.graph_debug_info_pb2 import GraphDebugInfo as GraphDebugInfo
    from tensorflow.core.framework.graph_pb2 import GraphDef as GraphDef
    from tensorflow.core.framework.node_def_pb2 import NodeDef as NodeDef
    from tensorflow.core.framework.op_def_pb2 import OpDef as OpDef
    from tensorflow.core.framework.op_def_pb2 import OpList as OpList
    from tensorflow.core.framework.summary_pb2 import Summary as Summary
    from tensorflow.core.framework.summary_pb2 import SummaryMetadata as SummaryMetadata
    from tensorflow.core.framework.tensor_pb2 import TensorProto as TensorProto
    from tensorflow.core.framework.tensor_shape_pb2 import TensorShapeProto as TensorShapeProto
    from tensorflow.core.framework.tensor_slice_pb2 import TensorSliceProto as TensorSliceProto
    from tensorflow.core.framework.types_pb2 import DataType as DataType
    from tensorflow.core.framework.variable_pb2 import VariableDef as VariableDef
    from tensorflow.core.protobuf.config_pb2 import RunMetadata as RunMetadata
    from tensorflow.core.protobuf.fingerprint_pb2 import FingerprintDef as FingerprintDef
    from tensorflow.core.protobuf.meta_graph_pb2 import AssetFileDef as AssetFileDef
    from tensorflow.core.protobuf.meta_graph_pb2 import CollectionDef as CollectionDef
    from tensorflow.core.protobuf.meta_graph_pb2 import MetaGraphDef as MetaGraphDef
    from tensorflow.core.protobuf.meta_graph_pb2 import SignatureDef as SignatureDef
    from tensorflow.core.protobuf.meta_graph_pb2 import TensorInfo as TensorInfo
    from tensorflow.core.protobuf.saved_model_pb2 import SavedModel as SavedModel
    from tensorflow.core.protobuf.saved_object_graph_pb2 import (
        SavedBareConcreteFunction as SavedBareConcreteFunction,
    )
    from tensorflow.core.protobuf.saved_object_graph_pb2 import SavedObject as SavedObject
    from tensorflow.core.protobuf.saved_object_graph_pb2 import SavedObjectGraph as SavedObjectGraph
    from tensorflow.core.protobuf.struct_pb2 import StructuredValue as StructuredValue
    from tensorflow.core.protobuf.struct_pb2 import TypeSpecProto as TypeSpecProto
    from tensorflow.core.protobuf.tensor_bundle_pb2 import BundleEntryProto as BundleEntryProto
    from tensorflow.core.protobuf.tensor_bundle_pb2 import BundleHeaderProto as BundleHeaderProto
    from tensorflow.core.protobuf.trackable_object_graph_pb2 import (
        TrackableObjectGraph as TrackableObjectGraph,
    )
    from tensorflow.core.util.event_pb2 import Event as Event
    from tensorflow.core.util.saved_tensor_slice_pb2 import SavedSlice as SavedSlice
    from tensorflow.core.util.saved_tensor_slice_pb2 import SavedTensorSlices as SavedTensorSlices
else:

    def __getattr__(name: str) -> Any:
        if f"tensorflow.{name}" not in _CLASSES:
            raise AttributeError(name)
        return globals().setdefault(name, _CLASSES[f"tensorflow.{name}"])


# There are no types for these.
CheckpointState: Any = _CLASSES["modelview.CheckpointState"]
KerasMetadata: Any = _CLASSES["modelview.KerasMetadata"]
ChunkMetadata: Any = _CLASSES["modelview.ChunkMetadata"]
PredictionLog: Any = _CLASSES["tensorflow.serving.PredictionLog"]

MODEL_CLASSES: dict[str, type[Message]] = {
    "saved_model": _CLASSES["tensorflow.SavedModel"],
    "graph_def": _CLASSES["tensorflow.GraphDef"],
    "meta_graph": _CLASSES["tensorflow.MetaGraphDef"],
}
