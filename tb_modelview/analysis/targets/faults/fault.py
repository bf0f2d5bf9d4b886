"""Gathering the nodes at which one thing is wrong into one finding."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from tb_modelview.findings import Finding
from tb_modelview.phrases import counted

EXPORT_AGAIN = "Export the model again, or undo the edit."


class Fault(NamedTuple):
    code: str
    origin: str
    text: str  # follows the node's name


def gathered(faults: Iterable[Fault], step: str = EXPORT_AGAIN) -> Iterator[Finding]:
    """The first of each kind speaks for the rest."""
    by_code: dict[str, list[Fault]] = {}
    for fault in faults:
        by_code.setdefault(fault.code, []).append(fault)
    for code, (first, *others) in by_code.items():
        nodes = tuple(dict.fromkeys(fault.origin for fault in (first, *others)))
        message = f'"{first.origin}" {first.text}.'
        if len(nodes) > 1:
            message += f" There is such a fault at {counted(len(nodes) - 1, 'more node')}."
        yield Finding(code, "error", message, nodes=nodes, next_step=step)
