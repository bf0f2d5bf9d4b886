"""Whether given inputs can get through a signature, as far as that shows without running it."""

import base64
import binascii

from google.protobuf.message import DecodeError

from tb_modelview.analysis.calling.features import ExampleSpec, example_specs
from tb_modelview.analysis.calling.media import MARKS
from tb_modelview.analysis.calling.sizes import first_conflict
from tb_modelview.analysis.calling.uses import Use, input_use
from tb_modelview.formats import schema
from tb_modelview.formats.dtypes import compatible, element_count
from tb_modelview.formats.values import Array
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.signatures import Signature
from tb_modelview.phrases import counted, shape_text

_LISTS = {"string": "bytes_list", "int64": "int64_list", "float32": "float_list"}


def misfit(meta: MetaGraph, signature: Signature, inputs: dict[str, Array]) -> str | None:
    """Why the call would fail, if that is certain."""
    examples = {spec.input: spec for spec in example_specs(meta, signature)}
    for key, array in inputs.items():
        wanted = signature.inputs[key].shape
        if not compatible(array.shape, wanted):
            return f'"{key}" is {shape_text(array.shape)}, not {shape_text(wanted)}'
        if key in examples and examples[key].message == "Example":
            reasons = (_example_misfit(examples[key], row) for row in array.flat)
            reason = next(filter(None, reasons), None)
        else:
            reason = _value_misfit(input_use(meta, signature, key), array)
        if reason:
            return f'"{key}" {reason}'
    conflict = first_conflict(meta, signature, {key: a.shape for key, a in inputs.items()})
    return conflict and f'the sizes do not fit "{conflict.origin}" ({conflict.text})'


def _value_misfit(use: Use, array: Array) -> str | None:
    if not array.size:
        return None
    if array.dtype == object and use.decoders.keys() & MARKS.keys():
        try:
            first = (
                base64.urlsafe_b64decode(array.flat[0] + b"==") if use.is_base64 else array.flat[0]
            )
        except binascii.Error:
            return "is not in base64"
        return None if first.startswith((*MARKS.values(), b"RIFF")) else "holds no image"
    if (
        use.rows
        and use.is_bound
        and not use.is_computed_with
        and array.dtype.kind in "iuf"
        and array.max() >= use.rows
    ):
        return f"has the id {array.max()}, for a table of {counted(use.rows, 'row')}"
    return None


def _example_misfit(spec: ExampleSpec, row: bytes) -> str | None:
    try:
        given = schema.Example.FromString(row).features.feature
    except DecodeError:
        return "holds no tf.Example"
    for feature in spec.features:
        kind = given[feature.key].WhichOneof("kind") if feature.key in given else None
        if kind is None:
            if feature.required:
                return f'lacks the feature "{feature.key}"'
        elif kind != _LISTS.get(feature.dtype or ""):
            return f'has a {kind} for the feature "{feature.key}", which is {feature.dtype}'
        elif feature.kind == "dense" and (wanted := element_count(feature.shape)) is not None:
            count = len(getattr(given[feature.key], kind).value)
            if count != wanted:
                return f'has {counted(count, "value")} for "{feature.key}", which takes {wanted}'
    return None
