"""Keras 2's JSON about its layers, without their names, Python's object ids and asset paths."""

import json
import posixpath
from typing import Any

_WIRING = ("inbound_nodes", "input_layers", "output_layers")
_NAMING = ("name", "shared_object_id")


def without_layer_names(metadata: str) -> str:
    try:
        notes = json.loads(metadata)
        places = _places(notes.get("config")) if isinstance(notes, dict) else {}
        return json.dumps(_nameless(notes, places))
    except (ValueError, RecursionError):
        return metadata


def _places(config: Any) -> dict[str, int]:
    """Of a model's layers, by their names."""
    layers = config.get("layers") if isinstance(config, dict) else None
    named = (
        [layer for layer in layers if isinstance(layer, dict)] if isinstance(layers, list) else []
    )
    configs = (layer.get("config") for layer in named)
    return {str(c.get("name")): place for place, c in enumerate(configs) if isinstance(c, dict)}


def _nameless(value: Any, places: dict[str, int]) -> Any:
    if isinstance(value, list):
        return [_nameless(item, places) for item in value]
    if not isinstance(value, dict):
        return value
    places = _places(value) or places
    found = []
    for key, item in value.items():
        if key in _WIRING:
            # A layer's own notes repeat the wiring that its model's have.
            found.append((key, _placed(item, places) if places else None))
        elif key in ("loss", "loss_weights", "metrics", "weighted_metrics") and _is_by_layer(
            item, places
        ):
            found.append(
                (key, [(places[name], _nameless(each, {})) for name, each in item.items()])
            )
        elif key == "vocabulary" and isinstance(item, str):
            found.append((key, posixpath.basename(item)))
        elif key == "serialized" and value.get("type_spec") == "tf.TensorSpec":
            found.append((key, item[:2] if isinstance(item, list) else item))  # a name is third
        elif key not in _NAMING:
            found.append((key, _nameless(item, places)))
    return found


def _is_by_layer(value: Any, places: dict[str, int]) -> bool:
    return isinstance(value, dict) and value.keys() <= places.keys()


def _placed(value: Any, places: dict[str, int]) -> Any:
    """Wiring, in which a layer's name leads a list."""
    if isinstance(value, dict):
        return [(key, _placed(item, places)) for key, item in value.items() if key != "name"]
    if not isinstance(value, list):
        return value
    if value and isinstance(value[0], str) and value[0] in places:
        return [{"layer": places[value[0]]}, *_placed(value[1:], places)]
    return [_placed(item, places) for item in value]
