"""Starting the child on some payloads. Whatever becomes of it, each payload gets an answer."""

import importlib.util
import io
import json
import subprocess
import time
from collections.abc import Sequence
from typing import Any

from tb_modelview import limits
from tb_modelview.children import python_running, read_piece, write_piece
from tb_modelview.formats.stablehlo.program import (
    Block,
    Constant,
    Decoded,
    Frame,
    Function,
    Operation,
    Program,
    Unread,
    ValueType,
)

_CHILD = "tb_modelview.runtime.stablehlo.child"


def decode(payloads: Sequence[bytes]) -> list[Decoded]:
    """One child takes them all. If it dies on one, another takes the rest."""
    if importlib.util.find_spec("jaxlib") is None:
        return [Unread("no jaxlib", "jaxlib is not installed")] * len(payloads)
    found: list[Decoded] = []
    deadline = time.monotonic() + limits.DECODING_SECONDS
    late = Unread("failed", f"jaxlib took more than {limits.DECODING_SECONDS:g} s")
    while len(found) < len(payloads):
        if (seconds := deadline - time.monotonic()) <= 0:
            return found + [late] * (len(payloads) - len(found))
        output, failure = _run(payloads[len(found) :], seconds)
        found += _answers(output)
        if failure and len(found) < len(payloads):
            found.append(Unread("failed", failure))
    return found


def _run(payloads: Sequence[bytes], seconds: float) -> tuple[bytes, str | None]:
    """What the child wrote and, unless its time was up, why it may have stopped early."""
    given = io.BytesIO()
    for payload in payloads:
        write_piece(given, payload)
    command = [*python_running(_CHILD), str(int(seconds) + 2)]
    try:
        ended = subprocess.run(
            command, input=given.getbuffer(), capture_output=True, timeout=seconds
        )
    except subprocess.TimeoutExpired as expired:
        return expired.stdout or b"", None
    except OSError as error:
        return b"", f"jaxlib could not be started: {error}"
    last = "".join(ended.stderr.decode(errors="replace").strip().splitlines()[-1:])
    return ended.stdout, f"jaxlib crashed on it (status {ended.returncode}) {last[:200]}".strip()


def _answers(output: bytes) -> list[Decoded]:
    stream, found = io.BytesIO(output), list[Decoded]()
    while (text := read_piece(stream)) and (constants := read_piece(stream)) is not None:
        answer = json.loads(text)
        is_unread = "cause" in answer
        found.append(Unread(**answer) if is_unread else _program(answer, memoryview(constants)))
    return found


def _program(answer: dict[str, Any], constants: memoryview) -> Program:
    """The lists are those of `walking.py`."""
    frames = [Frame(*row) for row in answer["frames"]]
    stacks = [tuple(frames[index] for index in row) for row in answer["stacks"]]
    types = [
        ValueType(text, dtype, None if shape is None else tuple(shape))
        for text, dtype, shape in answer["types"]
    ]

    def operation(row: list[Any]) -> Operation:
        name, operands, results, fields, path, stack, regions, constant = row
        attributes, callees = answer["fields"][fields]
        return Operation(
            name=name,
            operands=operands,
            results=results,
            attributes=attributes,
            callees=callees,
            path=path,
            frames=stacks[stack],
            regions=[*map(block, regions)],
            constant=constant and Constant(constants[constant[0] : constant[1]], constant[2]),
        )

    def block(row: list[Any]) -> Block:
        return Block(arguments=row[0], labels=row[1], operations=[*map(operation, row[2])])

    return Program(
        version=answer["version"],
        notes=answer["notes"],
        functions={
            n: Function(block(body), told) for n, (body, told) in answer["functions"].items()
        },
        types=[types[index] for index in answer["value_types"]],
        walked=answer["counts"],
    )
