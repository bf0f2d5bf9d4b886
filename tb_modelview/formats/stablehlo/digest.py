"""Whether two payloads are the same program, apart from where its source code stood.

The ops are hashed as they are written, but with contents in place of indices. Left out are the
locations of ops and arguments, and the outer module's name, which is that of a Python function.
"""

from hashlib import sha256

from tb_modelview import limits
from tb_modelview.formats.stablehlo import bytecode, layouts
from tb_modelview.formats.stablehlo.bytecode import Bytecode, NotUnderstood, Reader, expect
from tb_modelview.formats.stablehlo.contents import Contents, copy_number

_NAME_KEY = memoryview(b"sym_name\0")
# The bits that say which parts an op has.
_ATTRIBUTES, _RESULTS, _OPERANDS, _SUCCESSORS, _REGIONS, _USE_ORDERS, _PROPERTIES, _UNKNOWN = (
    1 << bit for bit in range(8)
)


def module_digest(payload: bytes) -> bytes:
    """A SHA-256 of the program, or of the raw bytes if any part of them is not understood."""
    try:
        return _Program(Bytecode(payload)).digest()
    except NotUnderstood:
        state = sha256(b"raw ")
        state.update(payload)
        return state.digest()


class _Program:
    def __init__(self, file: Bytecode) -> None:
        self._file = file
        self._contents = Contents(file)
        self._state = sha256(b"program ")
        self._write = self._state.update

    def digest(self) -> bytes:
        file = self._file
        expect(all(version in layouts.DIALECTS.get(name, ()) for name, version in file.dialects))
        expect(len(dict(file.dialects)) == len(file.dialects))
        # The producer is a StableHLO version, which decides who can load the program.
        self._write(file.producer)
        self._write(f"{file.version} {sorted(file.dialects)}\0".encode())
        reader = Reader(file.ir)
        expect(reader.flagged() == (1, 0))  # one op, in a block without arguments
        self._op(reader, 0)
        expect(not reader.left)
        return self._state.digest()

    def _number(self, reader: Reader) -> int:
        return copy_number(reader, self._write)

    def _numbers(self, reader: Reader, count: int) -> None:
        for _ in range(count):
            self._number(reader)

    def _op(self, reader: Reader, depth: int) -> None:
        index, parts = reader.number(), reader.byte()
        expect(index < len(self._file.op_names) and not parts & (_SUCCESSORS | _UNKNOWN))
        name = self._file.op_names[index]
        expect(depth <= limits.NESTING if depth else name == layouts.MODULE)
        self._write(f"{len(name)} {name} {parts} ".encode())
        # A location is decoded all the same, because damage in it keeps the model from loading.
        self._contents.of("location", reader.number())
        if parts & _ATTRIBUTES:
            self._attributes(reader.number(), outermost=not depth)
        if parts & _PROPERTIES:
            self._properties(name, reader.number(), outermost=not depth)
        results = self._number(reader) if parts & _RESULTS else 0
        for _ in range(results):
            self._write(self._contents.of("type", reader.number()))
        if parts & _OPERANDS:
            # Values are numbered in the order of their definitions, which locations do not touch.
            self._numbers(reader, self._number(reader))
        if parts & _USE_ORDERS:
            self._use_orders(reader, results)
        if parts & _REGIONS:
            self._regions(reader, depth + 1)

    def _attributes(self, index: int, *, outermost: bool) -> None:
        whole = self._contents.of("dictionary", index)
        if not outermost or self._file.version >= bytecode.PROPERTIES:
            self._write(whole)
            return
        # Before there were properties, the module's name was one of its attributes.
        _, pairs = self._contents.open(index)
        for _ in range(self._number(pairs)):
            key, value = pairs.number(), pairs.number()
            self._write(self._contents.of("name", key))
            if self._file.string(self._contents.open(key)[1].number()) == _NAME_KEY:
                self._contents.of("name", value)
            else:
                self._write(self._contents.of("attr", value))

    def _properties(self, name: str, index: int, *, outermost: bool) -> None:
        expect(name in layouts.OP_PROPERTIES)
        reader, layout = Reader(self._file.properties[index]), layouts.OP_PROPERTIES[name]
        if outermost:
            if (own_name := reader.optional()) is not None:
                self._contents.of("name", own_name)
            layout = layout[1:]
        self._contents.copy(reader, layout, self._write)

    def _use_orders(self, reader: Reader, values: int) -> None:
        expect(self._file.version >= bytecode.USE_ORDERS)
        for _ in range(self._number(reader) if values > 1 else 1):
            if values > 1:
                self._number(reader)  # which value
            self._numbers(reader, self._number(reader) >> 1)

    def _regions(self, reader: Reader, depth: int) -> None:
        count, isolated = divmod(self._number(reader), 2)
        expect(count)
        apart = isolated and self._file.version >= bytecode.REGION_SECTIONS
        if apart:
            reader = Reader(reader.section(bytecode.IR))
        for _ in range(count):
            if blocks := self._number(reader):
                self._number(reader)  # how many values they define
                for _ in range(blocks):
                    self._block(reader, depth)
        expect(not (apart and reader.left))

    def _block(self, reader: Reader, depth: int) -> None:
        ops, has_arguments = divmod(self._number(reader), 2)
        if has_arguments:
            count = self._number(reader)
            optional = self._file.version >= bytecode.OPTIONAL_LOCATIONS
            for _ in range(count):
                index, located = reader.flagged_if(optional, 1)
                self._write(self._contents.of("type", index))
                if located:
                    self._contents.of("location", reader.number())
            if self._file.version >= bytecode.USE_ORDERS:
                has_orders = reader.byte()
                self._write(bytes([has_orders]))
                if has_orders:
                    self._use_orders(reader, count)
        for _ in range(ops):
            self._op(reader, depth)
