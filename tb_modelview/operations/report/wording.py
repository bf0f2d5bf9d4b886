"""Stored values in the sentences of a diff, which a report must not hold."""

import re
from typing import Any

from tb_modelview.analysis.graph_view.details import ATTRIBUTES_WITH_VALUES

# As `analysis/diff/` spells them. Constants of int32 and bool are shapes, axes and switches.
_CONSTANT = r"\b(?:b?float\w+|complex\d+|qu?int\d+|u?int(?:4|8|64)|string)\[[^\]]+\]"
_LIST = r"""\[(?:'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|[^\]'"])*\]"""
_ATTRIBUTE = "|".join(sorted(ATTRIBUTES_WITH_VALUES))
_REWORDINGS = [
    (re.compile(rf"({_CONSTANT}) {_LIST}"), r"\1 […]"),
    (re.compile(rf"({_CONSTANT}, first changed at element [\d,]+): [^ ]+ → [^ ;]*\w"), r"\1"),
    (re.compile(rf"\b({_ATTRIBUTE}): .* → [^;]*"), r"\1: other values"),
    (re.compile(r"( gone| another value| other values) \(.*?\)(?=; \d|\.$)", re.DOTALL), r"\1"),
]


def without_values(result: Any) -> Any:
    """Of a result as JSON."""
    if isinstance(result, dict):
        return {key: without_values(item) for key, item in result.items()}
    if isinstance(result, list):
        return list(map(without_values, result))
    if isinstance(result, str) and ("→" in result or "lookup table" in result):
        for pattern, replacement in _REWORDINGS:
            result = pattern.sub(replacement, result)
    return result
