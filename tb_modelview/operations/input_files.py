"""A caller's inputs, from `.npz`, `.npy` or JSON, fitted to a signature. Nothing is evaluated."""

import base64
import binascii
import io
import json
import zipfile
import zlib
from collections.abc import Mapping
from typing import Any

import numpy as np

from tb_modelview import limits
from tb_modelview.errors import Refused, Unreadable, unknown
from tb_modelview.formats.dtypes import compatible, numpy_dtype
from tb_modelview.formats.values import Array, strings_array
from tb_modelview.model.signatures import Signature, TensorSpec, dense_parts
from tb_modelview.phrases import listed, shape_text
from tb_modelview.storage.locate import PathLike, locate

Inputs = Mapping[str, Any] | PathLike
_NUMPY_FAULTS = (ValueError, OSError, EOFError, MemoryError, zipfile.BadZipFile, zlib.error)


def parse_json(text: str | bytes, name: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise Unreadable(f"{name} is no .npz, .npy or valid JSON: {error}.") from error


def _read(path: PathLike) -> Any:
    if isinstance(path, str) and path.lstrip().startswith(("{", "[")):
        return parse_json(path, "The input")
    file = locate(path).open()
    limits.require(file.size, limits.PROTO_BYTES, f"Bytes in {file}")
    data = file.read()
    if not data.startswith((b"PK", b"\x93NUMPY")):
        return parse_json(data, str(file))
    try:
        loaded = np.load(io.BytesIO(data), allow_pickle=False)
        return loaded if isinstance(loaded, np.ndarray) else dict(loaded)
    except _NUMPY_FAULTS as error:
        hint = " Save strings with dtype S or U, since pickles are never loaded." * (
            "pickle" in str(error)
        )
        raise Unreadable(f"Cannot read {file}: {error}.{hint}") from error


def _unwrapped(given: Any, keys: list[str]) -> Any:
    """A TF Serving REST body, in either of its forms, stands for the inputs in it."""
    if (
        isinstance(given, dict)
        and isinstance(rows := given.get("instances"), list)
        and "instances" not in keys
    ):
        is_named = rows and all(isinstance(row, dict) and "b64" not in row for row in rows)
        return {key: [row.get(key) for row in rows] for key in rows[0]} if is_named else rows
    if isinstance(given, dict) and "inputs" in given:
        is_named = isinstance(given["inputs"], dict) and "b64" not in given["inputs"]
        if is_named or "inputs" not in keys or "signature_name" in given:
            return given["inputs"]
    return given


def fitted_inputs(
    given: Any, signature: Signature, optional: frozenset[str] = frozenset()
) -> dict[str, Array]:
    specs = dense_parts(signature.inputs)
    given = _unwrapped(given, list(specs))
    if not isinstance(given, Mapping):
        if len(specs) != 1:
            raise Refused(
                f"One array was given, but the inputs are: {listed(specs, 20)}. Key them by name."
            )
        given = dict.fromkeys(specs, given)
    for key in given.keys() - specs.keys():
        raise unknown("input", key, f'the signature "{signature.key}"', specs)
    if missing := sorted(specs.keys() - given.keys() - optional):
        raise Refused(f"No value is given for the input {listed(missing, 20)}.")
    return {key: fitted(key, value, specs[key]) for key, value in given.items()}


def read_inputs(
    inputs: Inputs, signature: Signature, optional: frozenset[str] = frozenset()
) -> dict[str, Array]:
    return fitted_inputs(
        dict(inputs) if isinstance(inputs, Mapping) else _read(inputs), signature, optional
    )


def _as_bytes(item: Any) -> bytes:
    if isinstance(item, dict):
        return base64.b64decode(item["b64"], validate=True)
    if not isinstance(item, str | bytes):
        raise TypeError(f"{item!r} is no string")
    return item.encode() if isinstance(item, str) else bytes(item)


def fitted(key: str, value: Any, spec: TensorSpec) -> Array:
    try:
        if spec.dtype == "string":
            items = np.asarray(value, object)
            array = strings_array([_as_bytes(item) for item in items.flat]).reshape(items.shape)
        else:
            given = np.asarray(value)
            if given.dtype.kind in "OSU":
                raise TypeError("it does not hold only numbers")
            array = given.astype(numpy_dtype(spec.dtype)) if spec.dtype else given
            if array.dtype.kind in "iub" and not np.array_equal(array, given):
                raise ValueError("its values would change")
    except (ValueError, TypeError, KeyError, binascii.Error) as error:
        raise Refused(f'The input "{key}" cannot be read as {spec.dtype}: {error}.') from error
    if not compatible(array.shape, spec.shape):
        raise Refused(
            f'The input "{key}" must be {shape_text(spec.shape)}, but is {shape_text(array.shape)}.'
        )
    return array
