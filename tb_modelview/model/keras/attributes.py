"""A layer's settings, and the arguments of a call, as a node shows them."""

from __future__ import annotations

import json
from typing import Any

from tb_modelview.model.keras.config import Arguments, Ref, field_of, is_of_keras

# They say what a layer is called and where it is defined, and not what it does.
_NAMES = ("name", "shared_object_id", "registered_name", "build_config")
_HELD_LAYERS = ("layer", "backward_layer", "cell")


def settings(config: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in config.items():
        if key in _HELD_LAYERS and (inner := field_of(value, "config", dict)) is not None:
            found |= {prefix + key: value.get("class_name")} | settings(inner, f"{prefix}{key}.")
        elif key == "dtype" and isinstance(value, dict):
            found[prefix + key] = field_of(value.get("config"), "name", str) or _text(value)
        elif key not in _NAMES:
            is_flat = isinstance(value, list) and all(type(item) is int for item in value)
            is_nested = isinstance(value, dict | list) and not is_flat
            found[prefix + key] = _text(value) if is_nested else value
    return found


def call_text(arguments: Arguments, refs: list[Ref]) -> str | None:
    """Such as `input_0, 2.0, axis=1`. None where it is only given tensors."""
    args, keywords = arguments.args, {k: v for k, v in arguments.kwargs.items() if v is not None}
    if keywords.get("training") is False:
        del keywords["training"]
    if not keywords and args in (refs, [refs]):
        return None
    numbers = iter(range(len(refs)))
    texts = [_text(value, numbers) for value in args]
    return ", ".join(texts + [f"{key}={_text(keywords[key], numbers)}" for key in sorted(keywords)])


def _text(value: Any, numbers: Any = None) -> str:
    if isinstance(value, Ref):
        return f"input_{next(numbers, '')}"
    if isinstance(value, list):
        return f"[{', '.join(_text(item, numbers) for item in value)}]"
    if not isinstance(value, dict):
        return value if isinstance(value, str) and value.isidentifier() else json.dumps(value)
    kind, inner = field_of(value, "class_name", str), value.get("config")
    if kind is None:
        return f"{{{', '.join(f'{key}: {_text(value[key], numbers)}' for key in sorted(value))}}}"
    module = field_of(value, "module", str)
    kind = kind if module is None or is_of_keras(module) else f"{module}.{kind}"
    if not isinstance(inner, dict):
        return f"{kind}({_text(inner, numbers)})"
    has_own_name = "trainable" in inner  # a layer's; any other name may matter
    keys = (k for k in sorted(inner) if inner[k] is not None and not (has_own_name and k == "name"))
    return f"{kind}({', '.join(f'{key}={_text(inner[key], numbers)}' for key in keys)})"
