"""Tensor references: `a`, `a:1`, `^a`, and inside a function `a:out:0`."""

import bisect
import os
from collections.abc import Sequence
from typing import NamedTuple

Tensor = tuple[str, int]  # node name and output index


class Ref(NamedTuple):
    node: str
    port: int = 0
    output_name: str | None = None  # in a function, `port` counts within this output
    is_control: bool = False


def parse_ref(text: str) -> Ref:
    if text.startswith("^"):
        return Ref(text[1:], is_control=True)
    node, *rest = text.split(":")
    port = int(rest.pop()) if rest and rest[-1].isdecimal() and len(rest[-1]) < 10 else 0
    return Ref(node, port, ":".join(rest) or None)


def parse_tensor(text: str) -> Tensor:
    return parse_ref(text)[:2]


def tensor_name(tensor: Tensor) -> str:
    return f"{tensor[0]}:{tensor[1]}"


def input_name(tensor: Tensor) -> str:
    """As a GraphDef lists it among a node's inputs: without `:0`."""
    return tensor_name(tensor) if tensor[1] else tensor[0]


def qualified(node: str, function: str | None) -> str:
    """One string that finds a node anywhere in a graph: `node` or `node@function`."""
    return node if function is None else f"{node}@{function}"


def parse_name(text: str) -> tuple[Ref, str | None]:
    """A reference and the function that it is in. The port may stand before or after that."""
    reference, at, rest = text.partition("@")
    function, colon, port = rest.partition(":")
    return parse_ref(reference + colon + port), function if at else None


def scope_of(name: str) -> str:
    """With its trailing slash; empty at the root."""
    return name[: name.rfind("/") + 1]


def within(sorted_names: list[str], scope: str) -> list[str]:
    start = bisect.bisect_left(sorted_names, scope)
    end = bisect.bisect_right(sorted_names, scope, key=lambda name: name[: len(scope)])
    return sorted_names[start:end]


def shared_scope(names: Sequence[str]) -> str:
    return scope_of(os.path.commonprefix(list(names)))  # noqa: RUF071 - cut back to a whole scope
