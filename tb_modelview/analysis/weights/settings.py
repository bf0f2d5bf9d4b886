"""Attributes that look like settings, but hold a weight or what was learned from data."""

import re

from tb_modelview.formats import schema

_LEARNED = ("vocabulary", "idf_weights", "mean", "variance", "bin_boundaries")
# Keras nests settings, and its node has them as text: `Constant(value=[[0.1, ...`.
_NESTED = re.compile(
    rf"\b(?:value|{'|'.join(_LEARNED)})(?:=|: )\[|\[(?:-?\d+, )*-?\d+(?:\.\d|e[-+]\d)".encode()
)


def holds_values(name: str, attribute: schema.AttrValue) -> bool:
    """As with constants, a list of floats counts and a lone number does not."""
    if name.rpartition(".")[2] in _LEARNED:
        return True
    return bool(attribute.list.f or _NESTED.search(attribute.s))
