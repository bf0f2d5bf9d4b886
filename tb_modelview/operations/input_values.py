"""One given value as the array that an input takes. No whole number may change on the way."""

from typing import Any

import numpy as np

from tb_modelview.errors import Refused
from tb_modelview.formats.arrays import StoredArray
from tb_modelview.formats.dtypes import compatible, numpy_dtype
from tb_modelview.formats.values import Array, strings_array
from tb_modelview.model.signatures import TensorSpec
from tb_modelview.operations.typed_examples import as_bytes, as_float, as_whole
from tb_modelview.phrases import shape_text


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
    if isinstance(value, StoredArray):
        value = value.whole()
    try:
        if spec.dtype == "string":
            items = np.asarray(value, object)
            array = strings_array([as_bytes(item) for item in items.flat]).reshape(items.shape)
        else:
            array = _numbers(value, spec.dtype)
    except (ValueError, TypeError, OverflowError) as error:
        raise Refused(f'The input "{key}" cannot be read as {spec.dtype}: {error}.') from error
    require_shape(key, array.shape, spec)
    return array


def require_shape(key: str, shape: tuple[int, ...], spec: TensorSpec) -> None:
    if not compatible(shape, spec.shape):
        raise Refused(
            f'The input "{key}" must be {shape_text(spec.shape)}, but is {shape_text(shape)}.'
        )
