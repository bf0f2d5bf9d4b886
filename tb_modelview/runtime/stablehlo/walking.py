"""An MLIR module as plain lists, which `decoding.py` turns into a `Program`.

Types, attributes and Python stacks recur by the thousand, so each is worked out and sent once.
"""

import re
from collections import Counter
from collections.abc import Hashable
from typing import Any

from tb_modelview import limits
from tb_modelview.runtime.stablehlo.attributes import (
    attribute_fields,
    callees,
    named_attributes,
    notes,
)
from tb_modelview.runtime.stablehlo.tensors import constant_data, described_type

_QUOTED = r'"([^"]*)"'  # MLIR writes a quote within as \22
_NAME = re.compile(rf"loc\((?:fused(?:<[^>]*>)?\[)?(?:{_QUOTED}\((?<=:\"\())?{_QUOTED}(?!:)")
_FRAME = re.compile(rf"(?:{_QUOTED}\()?{_QUOTED}:(\d+):(\d+)")
_ESCAPE = re.compile(rb"\\([0-9A-F]{2}|\\)")


class Walk:
    def __init__(self) -> None:
        self.constants = bytearray()
        self._tables: dict[str, list[Any]] = {"types": [], "fields": [], "frames": [], "stacks": []}
        self._rows: dict[Hashable, int] = {}
        self._numbers: dict[Any, int] = {}
        self._value_types: list[int] = []
        self._counts = Counter[str]()
        self._functions: set[str] = set()
        self._size = 0

    def module(self, module: Any, version: str) -> dict[str, Any]:
        members = [view.operation for view in module.regions[0].blocks[0].operations]
        self._counts.update(member.name for member in members)
        defined = {m.attributes["sym_name"].value: m for m in members if m.name == "func.func"}
        self._functions = {name for name, found in defined.items() if found.regions[0].blocks}
        functions = {
            name: [self._block(found.regions[0], 0), notes(found)]
            for name, found in defined.items()
            if name in self._functions
        }
        declared = [str(member) for member in members if member.name != "func.func"]
        return {
            "version": version,
            "notes": "; ".join([notes(module), *declared]),
            "functions": functions,
            "value_types": self._value_types,
            "counts": self._counts,
            **self._tables,
        }

    def _add(self, table: str, key: Hashable, row: Any) -> None:
        self._rows[key] = len(self._tables[table])
        self._tables[table].append(row)

    def _define(self, value: Any) -> int:
        kind = value.type
        if kind not in self._rows:
            self._add("types", kind, described_type(kind))
        self._value_types.append(self._rows[kind])
        self._numbers[value] = len(self._value_types) - 1
        return len(self._value_types) - 1

    def _block(self, region: Any, depth: int) -> list[Any]:
        limits.require(depth, limits.NESTING, "Nesting of regions")
        limits.require(len(region.blocks), 1, "Blocks in a region")
        block = region.blocks[0]
        arguments = [self._define(argument) for argument in block.arguments]
        labels = [] if depth else [_name(str(a.location))[0] for a in block.arguments]
        return [arguments, labels, [self._operation(v.operation, depth) for v in block.operations]]

    def _operation(self, operation: Any, depth: int) -> list[Any]:
        name = operation.name
        self._counts[name] += 1
        self._size += 1
        limits.require(self._size, limits.NODES, "Ops in the program")
        path, stack = _name(str(operation.location))
        is_constant = name == "stablehlo.constant"
        return [
            name,
            [self._numbers[operand] for operand in operation.operands],
            [self._define(result) for result in operation.results],
            self._fields(operation, "value" if is_constant else ""),
            path,
            self._stack(stack),
            [self._block(region, depth + 1) for region in operation.regions],
            self._constant(operation) if is_constant else None,
        ]

    def _fields(self, operation: Any, left_out: str) -> int:
        key = tuple(named_attributes(operation, left_out))
        if key not in self._rows:
            called = {name: callees(value, self._functions) for name, value in key}
            fields: dict[str, Any] = {}
            for name, value in key:
                fields |= {} if called[name] else attribute_fields(name, value)
            self._add("fields", key, [fields, {name: to for name, to in called.items() if to}])
        return self._rows[key]

    def _stack(self, text: str) -> int:
        if text not in self._rows:
            frames = _FRAME.findall(text)
            for frame in frames:
                if frame not in self._rows:
                    function, file, line, column = frame
                    row = [_unescaped(function), _unescaped(file), int(line), int(column)]
                    self._add("frames", frame, row)
            self._add("stacks", text, [self._rows[frame] for frame in reversed(frames)])
        return self._rows[text]

    def _constant(self, operation: Any) -> list[Any]:
        start = len(self.constants)
        data, is_splat = constant_data(operation)
        self.constants += data
        return [start, len(self.constants), is_splat]


def _name(location: str) -> tuple[str, str]:
    """The name that a location begins with, and the text of the stack behind it.

    Some releases of JAX put the primitive first, as in `"add:"("jit(f)/add"(...))`.
    """
    found = _NAME.match(location)
    return (_unescaped(found[2]), location[found.end() :]) if found else ("", location)


def _unescaped(text: str) -> str:
    if "\\" not in text:
        return text
    data = _ESCAPE.sub(lambda m: m[1] if m[1] == b"\\" else bytes([int(m[1], 16)]), text.encode())
    return data.decode(errors="replace")
