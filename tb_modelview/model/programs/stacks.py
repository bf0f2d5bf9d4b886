"""Scopes from the Python stacks of ops, for code that names none, as Flax NNX and plain JAX do.

    Model.__call__:27 -> Block.__call__:21 -> Linear.__call__:422    is in    Block_0/Linear_0

Each call of a module, or where there is none of a function, is a scope. If it takes weights with
names, such as `state['blocks'][0]['up']['kernel']`, it is named after them: `blocks_0/up`.
"""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Sequence

from tb_modelview.formats.stablehlo.program import Block, Frame, Operation
from tb_modelview.model.programs.paths import usable

_KEY = re.compile(r"\['([^']*)'\]|\[(\d+)\]|\.(\w+)")
_METHODS = ("__call__", "call")


def module_class(frame: Frame) -> str | None:
    owner, _, method = frame.function.rpartition(".")
    return owner.rpartition(".")[2].lstrip("_") or None if method in _METHODS else None


def label_keys(label: str) -> list[str]:
    """`params['dense'][0].kernel.value` has `dense`, `0` and `kernel`."""
    keys = ["".join(groups) for groups in _KEY.findall(label)]
    return keys[:-1] if keys[-1:] == ["value"] else keys


class _Call:
    def __init__(self, parent: _Call | None, title: str, site: tuple[Frame, ...]) -> None:
        self.parent = parent
        self.title = title
        self.site = site  # the frames that lead to it from its parent's
        self.label = ""
        self.numbers = Counter[str]()  # of the calls within it
        self.first: tuple[Frame, ...] | None = None  # the frames of its first op, from its own on
        self.lines: set[Frame] = set()  # of its own code, as far as it has got
        self.folders: list[list[str]] = []  # of the weights that it takes

    def scope(self) -> tuple[str, ...]:
        if self.parent is None:
            return ()
        if not self.folders:
            return (*self.parent.scope(), self.label)
        shared = "/".join(os.path.commonprefix(self.folders))  # noqa: RUF071 - of lists
        return tuple(filter(None, re.sub(r"/(?=\d+(/|$))", "_", shared).split("/")))


def scopes_by_stack(block: Block, outer: Sequence[Frame]) -> dict[Operation, tuple[str, ...]]:
    """`outer` is the stack of the op that runs the block."""
    traced = [op for op in block.operations if op.frames and op.constant is None]
    if outer:  # JAX traces a function once, so its stacks may be those of another call
        traced = [op for op in traced if op.frames[: len(outer) - 1] == tuple(outer[:-1])]
    elif len({op.frames[0] for op in traced}) != 1:  # they were cut short
        return {}
    start = len(outer) or _shared_depth(traced)
    has_modules = any(module_class(frame) for op in traced for frame in op.frames[start:])
    folders, root = _weight_folders(block), _Call(None, "", ())
    running: list[_Call] = []
    calls = {}
    for operation in traced:
        running = _entered(root, running, operation.frames[start:], has_modules)
        for call in running:
            call.folders += [folders[value] for value in operation.operands if value in folders]
        calls[operation] = running[-1] if running else root
    scopes = {call: call.scope() for call in dict.fromkeys(calls.values())}
    return {operation: scopes[call] for operation, call in calls.items()}


def _shared_depth(operations: Sequence[Operation]) -> int:
    """The frames down to the one in which the ops part ways belong to the export, not the model."""
    return len(os.path.commonprefix([op.frames for op in operations])) + 1  # noqa: RUF071


def _weight_folders(block: Block) -> dict[int, list[str]]:
    """For each argument in the largest tree of them, the keys that lead to it."""
    roots = [re.split(r"[\[.]", label)[0] for label in block.labels]
    largest = max(roots, key=Counter(roots).__getitem__, default="")
    found = {}
    for value, label, root in zip(block.arguments, block.labels, roots, strict=False):
        folder = [usable(key) for key in label_keys(label)[:-1]]
        if root == largest and not all(key.isdecimal() for key in folder):
            found[value] = folder
    return found


def _entered(
    root: _Call, running: list[_Call], frames: tuple[Frame, ...], has_modules: bool
) -> list[_Call]:
    """The calls that an op with these frames is in, given those that the op before it was in."""
    entered: list[_Call] = []
    start = 0
    for depth, frame in enumerate(frames):
        title = module_class(frame) if has_modules else frame.function.rpartition(".")[2]
        if not title or title.startswith("<"):
            continue
        parent, site = entered[-1] if entered else root, frames[start:depth]
        call = running[len(entered)] if len(entered) < len(running) else None
        is_open = call and call.parent is parent and (call.title, call.site) == (title, site)
        # A loop calls equal modules from one place. Each begins where the one before it did.
        if not call or not is_open or (call.first == frames[depth:] and len(call.lines) > 1):
            call = _Call(parent, title, site)
            call.label, call.first = f"{usable(title)}_{parent.numbers[title]}", frames[depth:]
            parent.numbers[title] += 1
        call.lines.add(frame)
        entered.append(call)
        start = depth
    return entered
