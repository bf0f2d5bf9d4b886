"""MLIR's types in TensorFlow's words, and the bytes of its constants."""

import contextlib
import math
import re
from typing import Any

import numpy as np
from jaxlib.mlir import ir

from tb_modelview.errors import Refused
from tb_modelview.formats.dtypes import Shape, dtype_number, numpy_dtype

_RESPELLED = {
    "i1": "bool",
    "bf16": "bfloat16",
    "complex<f32>": "complex64",
    "complex<f64>": "complex128",
}
_PREFIXES = {"f": "float", "i": "int", "ui": "uint"}
_ELEMENT = re.compile(r"(f|i|ui)(\d+)(E\w+)?")
# Asking for the buffer of any other, such as bfloat16, aborts jaxlib before 0.8.
_BUFFERED = re.compile(r"bool|(float|u?int)(8|16|32|64)")
_PRINTED = re.compile(r"value = dense<([^>]*)>")


def described_type(kind: Any) -> tuple[str, str | None, Shape]:
    """A token or a tuple is a handle to us."""
    if not isinstance(kind, ir.ShapedType):
        return str(kind), "variant", ()
    shape = tuple(max(size, -1) for size in kind.shape) if kind.has_rank else None
    return str(kind), _dtype(kind), shape


def _dtype(kind: Any) -> str | None:
    element = str(kind.element_type)
    name = _RESPELLED.get(element)
    if name is None and (found := _ELEMENT.fullmatch(element)):
        name = _PREFIXES[found[1]] + found[2] + (f"_{found[3].lower()}" if found[3] else "")
    return name if dtype_number(name) else None


def constant_data(operation: Any) -> tuple[bytes, bool]:
    """Its elements as a TensorProto has them, and whether one of them stands for all.

    Of a type that TensorFlow lacks, their text.
    """
    kind = operation.results[0].type
    dtype = _dtype(kind)
    if dtype is None:
        return _printed(operation).encode(), False
    if _BUFFERED.fullmatch(dtype):
        with contextlib.suppress(BufferError, TypeError):
            attribute = operation.attributes["value"]
            values = np.asarray(memoryview(attribute))
            is_splat = attribute.is_splat and values.size > 0
            return (values.flat[:1] if is_splat else values).tobytes(), is_splat
    values = _parsed(_printed(operation), numpy_dtype(dtype))
    return values.tobytes(), values.size == 1 and math.prod(kind.shape) > 0


def _printed(operation: Any) -> str:
    found = _PRINTED.search(operation.get_asm(print_generic_op_form=True, use_local_scope=True))
    if found is None:
        raise Refused("it keeps values outside its ops")
    return found[1]


def _parsed(text: str, dtype: Any) -> np.ndarray[Any, Any]:
    """MLIR prints many elements as one hexadecimal string, and a NaN or Inf as its bits."""
    if text.startswith('"0x'):
        return np.frombuffer(bytes.fromhex(text[3:-1]), dtype)
    part = np.dtype(f"f{dtype.itemsize // 2}") if dtype.kind == "c" else dtype
    numbers = (
        int(word, 16).to_bytes(part.itemsize, "little")
        if word.startswith("0x")
        else np.array(float(word)).astype(part).tobytes()
        for word in re.findall(r"[^\s\[\](),]+", text)
    )
    return np.frombuffer(b"".join(numbers), dtype)
