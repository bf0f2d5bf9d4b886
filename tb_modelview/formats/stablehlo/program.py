"""A StableHLO program once it is decoded, or the reason why it was not."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from tb_modelview.formats.dtypes import Shape

# MLIR's bytecode begins with a mark, its own version, and the name of what wrote it.
_PRODUCER = re.compile(rb"ML\xefR.StableHLO_v(\d{1,4})\.(\d{1,4})\.(\d{1,4})", re.DOTALL)
_STRUCTURE = ("func.", "builtin.")


class ValueType(NamedTuple):
    text: str  # as MLIR prints it
    dtype: str | None
    shape: Shape


class Frame(NamedTuple):
    """One level of the Python stack that made an op."""

    function: str
    file: str
    line: int
    column: int


class Constant(NamedTuple):
    data: memoryview
    is_splat: bool  # then `data` is one element, which stands for all


@dataclass(eq=False, slots=True, kw_only=True)
class Operation:
    """Values are numbered through the whole program."""

    name: str
    operands: list[int]
    results: list[int]
    attributes: dict[str, Any]  # numbers, text and lists of whole numbers
    callees: dict[str, list[str]]  # the attributes that name functions
    path: str  # JAX's stack of names, such as `jit(f)/CNN/Conv_0/add`
    frames: tuple[Frame, ...]  # the outermost first
    regions: list["Block"]
    constant: Constant | None


@dataclass(eq=False, slots=True, kw_only=True)
class Block:
    arguments: list[int]
    labels: list[str]  # of the arguments, such as `params['Conv_0']['kernel']`; may be empty
    operations: list[Operation]  # the last one returns

    def walk(self) -> Iterator[Operation]:
        for operation in self.operations:
            yield operation
            for region in operation.regions:
                yield from region.walk()


class Function(NamedTuple):
    body: Block
    notes: str  # on its arguments and results, such as their shardings


@dataclass(eq=False, kw_only=True)
class Program:
    version: str
    notes: str  # the module's attributes, and what it declares beside functions
    functions: dict[str, Function]
    types: list[ValueType]  # of each value
    walked: dict[str, int]  # how many there are of each op

    def operations(self) -> Iterator[Operation]:
        for function in self.functions.values():
            yield from function.body.walk()

    @property
    def op_counts(self) -> dict[str, int]:
        """Without the module, and without what only defines, calls or ends a function."""
        return {op: count for op, count in self.walked.items() if not op.startswith(_STRUCTURE)}


@dataclass(frozen=True)
class Unread:
    cause: Literal["no jaxlib", "newer", "damaged", "failed"]
    reason: str  # it ends a sentence


Decoded = Program | Unread
Decoder = Callable[[Sequence[bytes]], list[Decoded]]


def written_version(payload: bytes) -> tuple[int, ...]:
    """Of StableHLO. Empty if the payload does not begin as a portable one does."""
    found = _PRODUCER.match(payload[:64])
    return tuple(map(int, found.groups())) if found else ()
