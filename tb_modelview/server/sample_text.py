"""Made-up inputs as a person would type them into Try it."""

import base64
import json
from dataclasses import dataclass
from typing import Any

from tb_modelview.formats import schema
from tb_modelview.server.call import Call


@dataclass(frozen=True)
class SampleInputs:
    text: str  # JSON to edit, which `run` takes


def _typed_value(item: bytes | float) -> Any:
    from tb_modelview.analysis.calling.drawn import json_string

    # Made-up floats have three decimals, which float32 blurs.
    return json_string(item) if isinstance(item, bytes) else round(item, 3)


def _typed_feature(feature: schema.Message) -> Any:
    listed = getattr(feature, feature.WhichOneof("kind") or "float_list")
    items = [_typed_value(item) for item in listed.value]
    return items[0] if len(items) == 1 else items


def _features_of(row: Any) -> Any:
    """Of a serialized example as a REST body holds it, or of nested lists of them."""
    if isinstance(row, list):
        return [_features_of(item) for item in row]
    message = schema.SequenceExample.FromString(base64.b64decode(row["b64"]))
    features = {key: _typed_feature(feature) for key, feature in message.context.feature.items()}
    for key, steps in message.feature_lists.feature_list.items():
        features[key] = [_typed_feature(step) for step in steps.feature]
    return dict(sorted(features.items()))


def sample_inputs(call: Call) -> SampleInputs:
    from tb_modelview.analysis.calling.features import example_specs
    from tb_modelview.analysis.calling.sample_inputs import made_up
    from tb_modelview.analysis.naming.ends import keyed_shapes
    from tb_modelview.analysis.naming.resolver import Resolver
    from tb_modelview.shapes.inputs import overrides

    meta = call.meta()
    signature = meta.signature(call.text("signature"), must_be_clear=True)
    examples = example_specs(meta, signature)
    binary = {example.input for example in examples}
    shapes = keyed_shapes(Resolver(meta, signature.key), signature, overrides(call.shapes()))
    drawn = made_up(meta, signature, batch=1, shapes=shapes).inputs
    inputs = {key: value.json_values(key in binary) for key, value in drawn.items()}
    for example in examples:
        inputs[example.input] = _features_of(inputs[example.input])
    if examples and len(inputs) == 1:
        ((name, rows),) = inputs.items()
        is_one_row = isinstance(rows, list) and len(rows) == 1 and isinstance(rows[0], dict)
        # The features can stand alone, unless one's name would be taken for a wrapper.
        if is_one_row and rows[0].keys().isdisjoint({name, "inputs", "instances"}):
            inputs = rows[0]
    return SampleInputs(json.dumps(inputs, ensure_ascii=False))
