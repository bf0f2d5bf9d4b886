"""Understand, check, convert and freeze TensorFlow models. See docs/api.md.

The names are loaded on first use, because TensorBoard imports this package at every start.
"""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tb_modelview.api import Model, ModelViewError, diff, gate, ls, open, scan, to_json, weights

__all__ = ["Model", "ModelViewError", "diff", "gate", "ls", "open", "scan", "to_json", "weights"]
__version__ = "0.1.0"


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from tb_modelview import api

    return getattr(api, name)


def __dir__() -> list[str]:
    return __all__
