"""Stored values in the sentences of a diff, which a report must not hold."""

import contextlib
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from tb_modelview.analysis.diff.values import WeightChange
from tb_modelview.analysis.diff.wording import UNSET, attribute_text, share_text
from tb_modelview.analysis.weights.settings import holds_values
from tb_modelview.errors import Refused, Unreadable
from tb_modelview.formats import schema
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.programs.opened import wholly_opened

# As `analysis/diff/` spells them. Constants of int32 and bool are shapes, axes and switches.
_CONSTANT = r"\b(?:b?float\w+|complex\d+|qu?int\d+|u?int(?:4|8|64)|string)\[[^\]]+\]"
_LIST = r"""\[(?:'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|[^\]'"])*\]"""
_OF_CONSTANTS = [
    (re.compile(rf"({_CONSTANT}) {_LIST}"), r"\1 […]"),
    (re.compile(rf"({_CONSTANT}, first changed at element [\d,]+): [^ ]+ → [^ ;]*\w"), r"\1"),
]
_OF_KEYS = re.compile(
    r"(keys? (?:is gone|are gone|has another value|have other values)) \(.*?\)"
    r"(?=; [\d,]+ keys? (?:is|are) (?:gone|new)|\.\Z)",
    re.DOTALL,
)


class Rewording:
    def __init__(self, compared: Sequence[MetaGraph], small: Iterable[WeightChange]) -> None:
        """`small` are the tensors of which it must not be told how far they moved."""
        self._patterns = [*_of_attributes(compared), *_OF_CONSTANTS]
        self._shares = set(map(share_text, small))

    def without_values(self, result: Any) -> Any:
        """Of a result as JSON."""
        if isinstance(result, dict):
            return {key: self.without_values(item) for key, item in result.items()}
        if isinstance(result, list):
            return list(map(self.without_values, result))
        return self._sentence(result) if isinstance(result, str) else result

    def _sentence(self, text: str) -> str:
        for pattern, replacement in self._patterns if "→" in text else ():
            text = pattern.sub(replacement, text)
        for share in self._shares if "%" in text else ():
            text = text.replace(share, "")
        return _OF_KEYS.sub(r"\1", text)


def _of_attributes(compared: Sequence[MetaGraph]) -> Iterator[tuple[re.Pattern[str], str]]:
    """A value may hold any character, so only the models can tell where its text ends."""
    held: dict[str, set[str]] = {}
    for proto in _protos(compared):
        for name, attribute in proto.attr.items():
            if holds_values(name, attribute):
                held.setdefault(name, set()).add(attribute_text(proto, name))
    others = {name: {UNSET} for name in held}
    for proto in _protos(compared) if held else ():
        for name in held.keys() & proto.attr.keys():
            others[name].add(attribute_text(proto, name))
    for name, texts in held.items():
        secret, anything = _one_of(texts), _one_of(others[name])
        change = f"(?:{secret} → {anything}|{anything} → {secret})"
        yield re.compile(rf"(?<![\w.])({re.escape(name)}): {change}"), r"\1: other values"


def _protos(compared: Sequence[MetaGraph]) -> Iterator[schema.NodeDef]:
    for meta in (sibling for each in compared for sibling in each.siblings):
        with contextlib.suppress(Unreadable, Refused):  # then the diff has not read it either
            graph = wholly_opened(meta).graph
            for function in (None, *graph.functions):
                yield from graph.node_protos(function)


def _one_of(texts: set[str]) -> str:
    longest_first = sorted(texts, key=len, reverse=True)
    return f"(?:{'|'.join(map(re.escape, longest_first))})"
