"""TensorFlow's data types and shapes, as stored."""

import math
from typing import Any, cast

from tb_modelview.formats import schema

Shape = tuple[int, ...] | None  # -1 is an unknown size, and None an unknown rank

_REF_OFFSET = 100
_RESPELLED = {"float": "float32", "double": "float64", "half": "float16"}
_NAMES: dict[int, str] = {
    value.number: _RESPELLED.get(value.name[3:].lower(), value.name[3:].lower())
    for value in schema.POOL.FindEnumTypeByName("tensorflow.DataType").values
    if 0 < value.number < _REF_OFFSET
}
_NUMBERS = {name: number for number, name in _NAMES.items()}
_BYTES = {
    **dict.fromkeys(_NUMBERS, 1),
    **dict.fromkeys(("int16", "uint16", "qint16", "quint16", "float16", "bfloat16"), 2),
    **dict.fromkeys(("int32", "uint32", "qint32", "float32"), 4),
    **dict.fromkeys(("int64", "uint64", "float64", "complex64"), 8),
    "complex128": 16,
    **dict.fromkeys(("string", "resource", "variant"), 0),
}


def dtype_name(number: int) -> str | None:
    """As Python spells it. A TF1 reference type is given as the type that it refers to."""
    if number <= 0:
        return None
    return _NAMES.get(number % _REF_OFFSET, f"dtype_{number}")


def dtype_number(name: str | None) -> "schema.DataType.ValueType":
    return cast("schema.DataType.ValueType", _NUMBERS.get(name or "", 0))


def item_size(name: str | None) -> int | None:
    """None where elements have no fixed size."""
    return _BYTES.get(name or "") or None


def is_float(name: str | None) -> bool:
    return "float" in (name or "")


def is_quantized(name: str | None) -> bool:
    return (name or "").startswith("q")


def numpy_dtype(name: str) -> Any:
    import numpy as np

    if name == "string":
        return np.dtype(object)
    plain = name.removeprefix("q")
    if plain != "bool" and not hasattr(np, plain):
        import ml_dtypes

        return np.dtype(getattr(ml_dtypes, plain))
    return np.dtype(plain)


def shape_of(proto: schema.TensorShapeProto) -> Shape:
    if proto.unknown_rank:
        return None
    return tuple([size if (size := dim.size) >= 0 else -1 for dim in proto.dim])


def shape_proto(shape: Shape) -> schema.TensorShapeProto:
    if shape is None:
        return schema.TensorShapeProto(unknown_rank=True)
    return schema.TensorShapeProto(dim=[schema.TensorShapeProto.Dim(size=size) for size in shape])


def element_count(shape: Shape) -> int | None:
    if shape is None or min(shape, default=0) < 0:
        return None
    return math.prod(shape)


def compatible(a: Shape, b: Shape) -> bool:
    if a is None or b is None:
        return True
    return len(a) == len(b) and all(x == y or x < 0 or y < 0 for x, y in zip(a, b, strict=True))


def most_specific(a: Shape, b: Shape) -> Shape:
    """What both say of one tensor. Where they contradict, `a` wins."""
    if a is None or b is None or not compatible(a, b):
        return b if a is None else a
    return tuple(map(max, a, b))


def most_general(a: Shape, b: Shape) -> Shape:
    """What holds of a tensor that has one shape or the other."""
    if a is None or b is None or len(a) != len(b):
        return None
    return tuple(x if x == y else -1 for x, y in zip(a, b, strict=True))
