"""Signatures and the tensors that they name."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from tb_modelview.formats import schema
from tb_modelview.formats.dtypes import Shape, dtype_name, shape_of
from tb_modelview.formats.quantization import Quantization
from tb_modelview.results import OPTIONAL

INTERNAL_PREFIX = "__saved_model_"
_COMPOSITE_KINDS = {"SPARSE_TENSOR_SPEC": "sparse", "RAGGED_TENSOR_SPEC": "ragged"}
_SPARSE_PARTS = ("indices", "values", "dense_shape")


@dataclass(frozen=True, kw_only=True)
class TensorSpec:
    """A sparse, ragged or other composite tensor has components in place of a name."""

    name: str | None
    dtype: str | None
    shape: Shape
    encoding: str | None = field(default=None, metadata=OPTIONAL)
    composite: str | None = field(default=None, metadata=OPTIONAL)
    components: dict[str, "TensorSpec"] | None = field(default=None, metadata=OPTIONAL)
    quantization: Quantization | None = field(default=None, metadata=OPTIONAL)


@dataclass(frozen=True, kw_only=True)
class Signature:
    key: str
    method_name: str | None
    inputs: dict[str, TensorSpec]
    outputs: dict[str, TensorSpec]
    inferred: bool = False  # worked out from the graph, not declared in the file


def dense_parts(specs: dict[str, TensorSpec]) -> dict[str, TensorSpec]:
    """The plain tensors behind the keys; a component is keyed `key/component`."""
    return dict(_dense_parts(specs))


def _dense_parts(specs: dict[str, TensorSpec]) -> Iterator[tuple[str, TensorSpec]]:
    for key, spec in specs.items():
        if spec.components is None:
            yield key, spec
        else:
            yield from ((f"{key}/{role}", part) for role, part in spec.components.items())


def tensor_names(specs: dict[str, TensorSpec]) -> Iterator[str]:
    """Of every plain tensor, however deep among the components."""
    for spec in specs.values():
        if spec.components is None:
            yield spec.name or ""
        else:
            yield from tensor_names(spec.components)


def read_signature(key: str, proto: schema.SignatureDef) -> Signature:
    inputs = {name: _spec(proto.inputs[name]) for name in sorted(proto.inputs)}
    outputs = {name: _spec(proto.outputs[name]) for name in sorted(proto.outputs)}
    return Signature(key=key, method_name=proto.method_name or None, inputs=inputs, outputs=outputs)


def _spec(info: schema.TensorInfo) -> TensorSpec:
    dtype = dtype_name(info.dtype)
    shape = shape_of(info.tensor_shape) if info.HasField("tensor_shape") else None
    encoding = info.WhichOneof("encoding")
    if encoding == "coo_sparse":
        sparse, rank = info.coo_sparse, -1 if shape is None else len(shape)
        parts = {
            "indices": TensorSpec(name=sparse.indices_tensor_name, dtype="int64", shape=(-1, rank)),
            "values": TensorSpec(name=sparse.values_tensor_name, dtype=dtype, shape=(-1,)),
            "dense_shape": TensorSpec(
                name=sparse.dense_shape_tensor_name, dtype="int64", shape=(rank,)
            ),
        }
        return TensorSpec(
            name=None,
            dtype=dtype,
            shape=shape,
            encoding=encoding,
            composite="sparse",
            components=parts,
        )
    if encoding == "composite_tensor":
        kind, dtype, shape = describe_type_spec(info.composite_tensor.type_spec)
        specs = [_spec(component) for component in info.composite_tensor.components]
        roles = component_roles(kind, len(specs))
        return TensorSpec(
            name=None,
            dtype=dtype,
            shape=shape,
            encoding=encoding,
            composite=kind,
            components=dict(zip(roles, specs, strict=True)),
        )
    return TensorSpec(name=info.name, dtype=dtype, shape=shape)


def describe_type_spec(spec: schema.TypeSpecProto) -> tuple[str, str | None, Shape]:
    """The kind of a composite tensor, with its dtype and shape where it has them."""
    named = spec.TypeSpecClass.DESCRIPTOR.values_by_number.get(spec.type_spec_class)
    kind = _COMPOSITE_KINDS.get(named.name if named else "") or spec.type_spec_class_name
    state = spec.type_state.tuple_value.values
    shapes = [shape_of(v.tensor_shape_value) for v in state if v.HasField("tensor_shape_value")]
    dtypes = [dtype_name(v.tensor_dtype_value) for v in state if v.HasField("tensor_dtype_value")]
    return kind or "composite", next(iter(dtypes), None), next(iter(shapes), None)


def component_roles(kind: str, count: int) -> list[str]:
    if kind == "sparse" and count == len(_SPARSE_PARTS):
        return list(_SPARSE_PARTS)
    if kind == "ragged" and count:
        return ["flat_values", *(f"row_splits_{level}" for level in range(count - 1))]
    return [str(index) for index in range(count)]
