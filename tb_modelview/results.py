"""One JSON form of every result, shared by the API, `--json` and the routes."""

import dataclasses
import json
import math
from typing import Any

# Field metadata: leave the key out of the JSON when the value is None.
OPTIONAL = {"optional": True}

_PLAIN = frozenset({str, int, bool, type(None)})
_LAYOUTS: dict[type, list[tuple[str, bool]]] = {}


def to_json(value: Any) -> Any:
    """A result as plain dicts and lists. NaN and Inf, which JSON lacks, become strings."""
    kind = type(value)
    if kind in _PLAIN:
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else json.dumps(value)
    if isinstance(value, list | tuple):
        return [to_json(item) for item in value]
    if isinstance(value, dict):
        return {key: to_json(item) for key, item in value.items()}
    if kind not in _LAYOUTS:
        fields = dataclasses.fields(value)
        _LAYOUTS[kind] = [(f.name, "optional" in f.metadata) for f in fields if f.repr]
    return {
        name: to_json(item)
        for name, optional in _LAYOUTS[kind]
        if (item := getattr(value, name)) is not None or not optional
    }


def dumps(value: Any, indent: int | None = None) -> str:
    return json.dumps(to_json(value), indent=indent)
