"""Features as a person types them, such as `{"age": 3}`, made into serialized `tf.Example`s."""

import base64
import binascii
from collections.abc import Callable, Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np

from tb_modelview.analysis.calling.features import ExampleSpec, Feature
from tb_modelview.errors import Refused, unknown
from tb_modelview.formats import schema
from tb_modelview.formats.dtypes import element_count
from tb_modelview.phrases import counted, listed

_INT64 = range(-(2**63), 2**63)
_NOT_FINITE = ("NaN", "Infinity", "-Infinity")  # as our own JSON spells them
_LISTS = {"string": "bytes_list", "int64": "int64_list", "float32": "float_list"}


def is_base64(item: Any) -> bool:
    """Whether this is how a REST body holds bytes."""
    return isinstance(item, Mapping) and list(item) == ["b64"]


def as_bytes(item: Any) -> bytes:
    if is_base64(item):
        try:
            return base64.b64decode(item["b64"], validate=True)
        except binascii.Error as error:
            raise ValueError(f"its base64 is not valid ({error})") from error
    if isinstance(item, Mapping):
        raise TypeError('an object is no string; bytes are written {"b64": "..."}')
    if not isinstance(item, str | bytes):
        raise TypeError(f"{item!r} is no string")
    return item.encode() if isinstance(item, str) else bytes(item)


def with_examples_serialized(value: Any, spec: ExampleSpec) -> Any:
    """Each object of features in `value`, a nested list, becomes the bytes of one message."""
    if isinstance(value, list | tuple):
        return [with_examples_serialized(item, spec) for item in value]
    if isinstance(value, Mapping) and not is_base64(value):
        return _serialized(value, spec)
    return value


def _serialized(given: Mapping[str, Any], spec: ExampleSpec) -> bytes:
    features = {feature.key: feature for feature in spec.features}
    if not features:
        step = 'Give a TFRecord, or serialized Examples as {"b64": "..."}.'
        raise Refused(f'The graph does not show the features of "{spec.input}". {step}')
    for key in given:
        if key not in features:
            raise unknown("feature", key, f'the input "{spec.input}"', features)
    missing = [f.key for f in spec.features if f.required and given.get(f.key) is None]
    if missing:
        raise Refused(f"No value is given for the required feature {listed(missing, 20)}.")
    message = schema.SequenceExample()  # with a context alone, its bytes are an Example's
    for key, value in given.items():
        if value is None:
            continue
        feature = features[key]
        if feature.in_feature_list:
            steps = message.feature_lists.feature_list[key].feature
            for step in value if isinstance(value, list | tuple | np.ndarray) else [value]:
                _fill(steps.add(), feature, step)
        else:
            _fill(message.context.feature[key], feature, value)
    return bytes(message.SerializeToString(deterministic=True))


def feature_values(slot: schema.Feature) -> Any:
    """None if it has no list at all."""
    kind = slot.WhichOneof("kind")
    return getattr(slot, kind).value if kind else None


def record_check(spec: ExampleSpec) -> Callable[[Mapping[str, schema.Feature]], bool]:
    """It refuses the features that the parser would, and says whether the parser reads any."""
    plain = [feature for feature in spec.features if not feature.in_feature_list]
    rules = [(f, _LISTS.get(f.dtype or ""), element_count(f.shape)) for f in plain]
    may_read_more = len(plain) < len(spec.features) or not plain

    def check(features: Mapping[str, schema.Feature]) -> bool:
        is_read = may_read_more
        for feature, wanted, needed in rules:
            slot = features.get(feature.key)
            if slot is None or (kind := slot.WhichOneof("kind")) is None:
                if feature.required:
                    raise Refused(f"No value is given for the required feature {feature.key}.")
                continue
            is_read, count = True, len(getattr(slot, kind).value)
            if count and wanted not in (kind, None):
                raise Refused(f'The feature "{feature.key}" has type {kind}, not {wanted}.')
            if count or feature.required:
                _require_count(feature, needed, count)
        return is_read

    return check


def _require_count(feature: Feature, needed: int | None, count: int) -> None:
    if needed is not None and count != needed:
        raise Refused(
            f'The feature "{feature.key}" takes {counted(needed, "value")}, not {count:,}.'
        )


def _fill(slot: schema.Feature, feature: Feature, value: Any) -> None:
    items = flattened(value)
    _require_count(feature, element_count(feature.shape), len(items))
    try:
        if feature.dtype == "string":
            slot.bytes_list.value.extend([as_bytes(item) for item in items])
        elif feature.dtype == "int64":
            slot.int64_list.value.extend([as_whole(item, _INT64) for item in items])
        else:
            slot.float_list.value.extend([as_float(item) for item in items])
    except (TypeError, ValueError, OverflowError) as error:
        message = f'The feature "{feature.key}" cannot be read as {feature.dtype}: {error}.'
        raise Refused(message) from error


def flattened(value: Any) -> list[Any]:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, list | tuple):
        return [item for part in value for item in flattened(part)]
    return [value]


def as_float(item: Any) -> float:
    if not isinstance(item, Real) and item not in _NOT_FINITE:
        raise TypeError(f"{item!r} is no number")
    return float(item)


def as_whole(item: Any, allowed: range) -> int:
    if not isinstance(item, Integral) and not (isinstance(item, float) and item.is_integer()):
        raise ValueError(f"{item!r} is no whole number")
    if int(item) not in allowed:
        raise ValueError(f"{item!r} is out of its range")
    return int(item)
