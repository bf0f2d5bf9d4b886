"""A caller's inputs, from `.npz`, `.npy` or JSON, fitted to a signature. Nothing is evaluated."""

import io
import json
import zipfile
import zlib
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from tb_modelview import limits
from tb_modelview.analysis.calling.features import ExampleSpec
from tb_modelview.errors import Refused, Unreadable, unknown
from tb_modelview.formats.dtypes import compatible, numpy_dtype
from tb_modelview.formats.values import Array, strings_array
from tb_modelview.model.names import input_key
from tb_modelview.model.signatures import Signature, TensorSpec, dense_parts
from tb_modelview.operations.typed_examples import (
    as_bytes,
    as_float,
    as_whole,
    is_base64,
    with_examples_serialized,
)
from tb_modelview.phrases import listed, shape_text
from tb_modelview.storage.locate import PathLike, locate
from tb_modelview.storage.location import Location

Inputs = Mapping[str, Any] | PathLike
_NUMPY_FAULTS = (ValueError, OSError, EOFError, MemoryError, zipfile.BadZipFile, zlib.error)


def parse_json(text: str | bytes, name: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise Unreadable(f"{name} is no .npz, .npy or valid JSON: {error}.") from error


def input_file(inputs: Inputs | None) -> Location | None:
    """The file that holds the inputs, unless they are given in place."""
    if inputs is None or isinstance(inputs, Mapping):
        return None
    is_json = isinstance(inputs, str) and inputs.lstrip().startswith(("{", "["))
    return None if is_json else locate(inputs)


def _read(inputs: Inputs) -> Any:
    if isinstance(inputs, Mapping):
        return dict(inputs)
    location = input_file(inputs)
    if location is None:
        return parse_json(str(inputs), "The input")
    file = location.open()
    limits.require(file.size, limits.PROTO_BYTES, f"Bytes in {file}")
    data = file.read()
    if not data.startswith((b"PK", b"\x93NUMPY")):
        return parse_json(data, str(file))
    try:
        loaded = np.load(io.BytesIO(data), allow_pickle=False)
        return loaded if isinstance(loaded, np.ndarray) else dict(loaded)
    except _NUMPY_FAULTS as error:
        message = f"Cannot read {file}: {error}."
        if "pickle" in str(error):
            message += " Save strings with dtype S or U, since pickles are never loaded."
        raise Unreadable(message) from error


def _unwrapped(given: Any, keys: list[str], takes_features: bool) -> Any:
    """A TF Serving REST body, in either of its forms, stands for the inputs in it."""
    if (
        isinstance(given, dict)
        and isinstance(rows := given.get("instances"), list)
        and "instances" not in keys
    ):
        is_named = rows and all(isinstance(row, dict) and not is_base64(row) for row in rows)
        if is_named and (not takes_features or all(row.keys() == set(keys) for row in rows)):
            return {key: [row.get(key) for row in rows] for key in rows[0]}
        return rows
    if isinstance(given, dict) and "inputs" in given:
        is_named = isinstance(given["inputs"], dict) and not is_base64(given["inputs"])
        if is_named or "inputs" not in keys or "signature_name" in given:
            return given["inputs"]
    return given


def read_inputs(
    inputs: Inputs,
    signature: Signature,
    examples: Sequence[ExampleSpec],
    optional: frozenset[str] = frozenset(),
) -> dict[str, Array]:
    """`examples` describes the inputs that hold `tf.Example`s, whose features may be typed."""
    specs = dense_parts(signature.inputs)
    takes_features = len(examples) == 1 and specs.keys() - optional <= {examples[0].input}
    given = _unwrapped(_read(inputs), list(specs), takes_features)
    if takes_features and _is_bare_features(given, specs, examples[0]):
        given = {examples[0].input: given}
    if not isinstance(given, Mapping):
        if len(specs) != 1:
            raise Refused(
                f"One array was given, but the inputs are: {listed(specs, 20)}. Key them by name."
            )
        given = dict.fromkeys(specs, given)
    given = _keyed(given, signature)
    if missing := sorted(specs.keys() - given.keys() - optional):
        raise Refused(f"No value is given for the input {listed(missing, 20)}.")
    for example in examples:
        if example.input in given:
            given[example.input] = _serialized(given[example.input], example, specs[example.input])
    return {key: fitted(key, value, specs[key]) for key, value in given.items()}


def _keyed(given: Mapping[str, Any], signature: Signature) -> dict[str, Any]:
    specs, keyed = dense_parts(signature.inputs), {}
    for name, value in given.items():
        key = input_key(specs, str(name))
        if key is None:
            raise unknown("input", str(name), f'the signature "{signature.key}"', specs)
        if key in keyed:
            raise Refused(f'The input "{key}" is given twice.')
        keyed[key] = value
    return keyed


def _is_bare_features(given: Any, specs: Mapping[str, TensorSpec], example: ExampleSpec) -> bool:
    """Whether `given` is rows or features, rather than being keyed by the names of inputs."""
    if not isinstance(given, Mapping):
        return True
    if given.keys().isdisjoint(specs):
        return True
    return any(f.key in given and f.key not in specs for f in example.features)


def _serialized(value: Any, example: ExampleSpec, spec: TensorSpec) -> Any:
    is_one_row = isinstance(value, Mapping) and not is_base64(value) and spec.shape != ()
    try:
        return with_examples_serialized([value] if is_one_row else value, example)
    except RecursionError as error:
        raise Refused(f'The input "{example.input}" is nested too deeply.') from error


def _numbers(value: Any, dtype: str | None) -> Array:
    given = np.asarray(value)
    target = numpy_dtype(dtype) if dtype else given.dtype
    may_lose = given.dtype.kind in "OU" or (given.dtype.kind == "f" and target.kind in "iu")
    if may_lose and not isinstance(value, np.ndarray):
        given = _exactly(value, target)
    if given.dtype.kind in "OSU":
        raise TypeError("it does not hold only numbers")
    with np.errstate(invalid="ignore"):
        array = given.astype(target)
    if array.dtype.kind in "iub" and not np.array_equal(array, given):
        raise ValueError("its values would change")
    return array


def _exactly(value: Any, target: np.dtype[Any]) -> Array:
    """Left to itself, NumPy makes floats of a list of large and small whole numbers."""
    items = np.asarray(value, object)
    if target.kind not in "iu":
        return np.array([as_float(item) for item in items.flat]).reshape(items.shape)
    allowed = range(np.iinfo(target).min, np.iinfo(target).max + 1)
    whole = [as_whole(item, allowed) for item in items.flat]
    return np.array(whole, target).reshape(items.shape)


def fitted(key: str, value: Any, spec: TensorSpec) -> Array:
    try:
        if spec.dtype == "string":
            items = np.asarray(value, object)
            array = strings_array([as_bytes(item) for item in items.flat]).reshape(items.shape)
        else:
            array = _numbers(value, spec.dtype)
    except (ValueError, TypeError, OverflowError) as error:
        raise Refused(f'The input "{key}" cannot be read as {spec.dtype}: {error}.') from error
    if not compatible(array.shape, spec.shape):
        raise Refused(
            f'The input "{key}" must be {shape_text(spec.shape)}, but is {shape_text(array.shape)}.'
        )
    return array
