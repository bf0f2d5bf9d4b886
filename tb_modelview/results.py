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
    return {name: to_json(item) for name, item in _fields(value).items()}


def dumps(value: Any, indent: int | None = None) -> str:
    """A large result is written as it stands: its plain copy would be several times its text."""
    try:
        return json.dumps(value, indent=indent, default=_fields, allow_nan=False)
    except ValueError:  # it holds NaN or Inf
        return json.dumps(to_json(value), indent=indent)


def _fields(result: Any) -> dict[str, Any]:
    kind = type(result)
    if kind not in _LAYOUTS:
        fields = dataclasses.fields(result)
        _LAYOUTS[kind] = [(f.name, "optional" in f.metadata) for f in fields if f.repr]
    return {
        name: item
        for name, optional in _LAYOUTS[kind]
        if (item := getattr(result, name)) is not None or not optional
    }
