"""MLIR bytecode's container: its numbers, its sections, and the tables that a program indexes."""

from array import array
from collections.abc import Iterator

_MAGIC = b"ML\xefR"
# The version that brought each feature. The newest changed only ops that StableHLO does not have.
DIALECT_VERSIONS, REGION_SECTIONS, USE_ORDERS, OPTIONAL_LOCATIONS, PROPERTIES, _NEWEST = range(1, 7)
_STRINGS, _DIALECTS, _ENTRIES, _ENTRY_SIZES, IR = range(5)
_RESOURCES, _RESOURCE_SIZES, _DIALECT_VERSION, _PROPERTIES = range(5, 9)
_MOST_ROWS = 2_000_000
_MOST_NAMES = 4096  # of dialects, and of kinds of op
_LONGEST_NAME = 256


class NotUnderstood(Exception):
    """Damage, a feature that is not known here, or a limit passed."""


def expect(condition: object) -> None:
    if not condition:
        raise NotUnderstood


class Reader:
    """Every read takes at least a byte or fails, so a false count cannot make a long loop."""

    def __init__(self, data: memoryview) -> None:
        self._data = data
        self.position = 0

    @property
    def left(self) -> int:
        return len(self._data) - self.position

    def take(self, size: int) -> memoryview:
        expect(size <= self.left)
        self.position += size
        return self._data[self.position - size : self.position]

    def byte(self) -> int:
        try:
            value = self._data[self.position]
        except IndexError:
            raise NotUnderstood from None
        self.position += 1
        return value

    def number(self) -> int:
        """The first byte has as many trailing zero bits as there are further bytes."""
        first = self.byte()
        if first & 1:
            return first >> 1
        if not first:
            return int.from_bytes(self.take(8), "little")
        size = (first & -first).bit_length()
        return (int.from_bytes(self.take(size - 1), "little") << 8 | first) >> size

    def flagged(self) -> tuple[int, int]:
        """A number, and the flag in the bit below it."""
        return divmod(self.number(), 2)

    def flagged_if(self, has_flag: bool, otherwise: int) -> tuple[int, int]:
        return self.flagged() if has_flag else (self.number(), otherwise)

    def optional(self) -> int | None:
        index, present = self.flagged()
        expect(present or not index)
        return index if present else None

    def section(self, identifier: int) -> memoryview:
        expect(self.byte() == identifier)
        return self.take(self.number())


class Table:
    """Rows of bytes, kept as offsets because an object for each would dwarf the file."""

    def __init__(self, data: memoryview) -> None:
        self._data = data
        self._spans = array("Q")

    def __len__(self) -> int:
        return len(self._spans) // 2

    def __getitem__(self, index: int) -> memoryview:
        expect(index < len(self))
        return self._data[self._spans[2 * index] : self._spans[2 * index + 1]]

    def add(self, start: int, size: int) -> None:
        expect(len(self) < _MOST_ROWS and 0 <= start <= len(self._data) - size)
        self._spans.extend((start, start + size))


class Bytecode:
    """A payload cut into its tables. No attribute, type or op has been decoded yet."""

    def __init__(self, payload: bytes) -> None:
        reader = Reader(memoryview(payload))
        expect(reader.take(len(_MAGIC)) == _MAGIC)
        self.version = reader.number()
        expect(self.version <= _NEWEST)
        end = payload.find(b"\0", reader.position)
        expect(end >= 0)
        self.producer = reader.take(end + 1 - reader.position)

        sections = self._read_sections(reader)
        self.ir = sections[IR]
        self._read_strings(sections[_STRINGS])
        self._read_dialects(Reader(sections[_DIALECTS]))
        self._read_entries(sections[_ENTRIES], Reader(sections[_ENTRY_SIZES]))
        self._read_properties(sections.get(_PROPERTIES, memoryview(b"")))

    def string(self, index: int) -> memoryview:
        """With its closing zero byte."""
        expect(index < len(self._strings))
        return self._strings[len(self._strings) - 1 - index]

    def _read_sections(self, reader: Reader) -> dict[int, memoryview]:
        sections: dict[int, memoryview] = {}
        while reader.left:
            identifier = reader.byte()
            expect(identifier <= _PROPERTIES and identifier not in sections)
            sections[identifier] = reader.take(reader.number())
        # Resources are blobs outside the program. Writers emit both sections even for none.
        resources = sections.pop(_RESOURCES, None), sections.pop(_RESOURCE_SIZES, None)
        expect(resources in ((None, None), (b"", b"\x01")))
        needed = {_STRINGS, _DIALECTS, _ENTRIES, _ENTRY_SIZES, IR}
        expect(set(sections) == (needed | {_PROPERTIES} if self.version >= PROPERTIES else needed))
        return sections

    def _read_strings(self, data: memoryview) -> None:
        # The sizes come first, that of the last string foremost.
        self._strings = Table(data)
        reader, start = Reader(data), len(data)
        for _ in range(reader.number()):
            size = reader.number()
            expect(size)
            start -= size
            self._strings.add(start, size)
        expect(start == reader.position)

    def _name(self, index: int) -> str:
        name = self.string(index)
        expect(len(name) <= _LONGEST_NAME and name[-1] == 0)
        return str(name[:-1], "latin-1")

    def _read_dialects(self, reader: Reader) -> None:
        self.dialects: list[tuple[str, bytes]] = []  # each with its encoded version, if it has one
        count = reader.number()
        expect(count <= _MOST_NAMES)
        for _ in range(count):
            index, versioned = reader.flagged_if(self.version >= DIALECT_VERSIONS, 0)
            version = bytes(reader.section(_DIALECT_VERSION)) if versioned else b""
            self.dialects.append((self._name(index), version))

        self.op_names: list[str] = []
        promised = reader.number() if self.version >= OPTIONAL_LOCATIONS else None
        while reader.left:
            for dialect in self._group(reader):
                index, registered = reader.flagged_if(self.version >= PROPERTIES, 1)
                # An op that its writer did not know stores its properties in another way.
                expect(registered and len(self.op_names) < _MOST_NAMES)
                self.op_names.append(f"{dialect}.{self._name(index)}")
        expect(promised in (None, len(self.op_names)))

    def _group(self, reader: Reader) -> Iterator[str]:
        """A dialect's name, once for each row that follows."""
        index = reader.number()
        expect(index < len(self.dialects))
        return (self.dialects[index][0] for _ in range(reader.number()))

    def _read_entries(self, data: memoryview, sizes: Reader) -> None:
        self.entries = Table(data)  # the attributes, then the types
        self.entry_dialects: list[str] = []
        self.attribute_count, type_count = sizes.number(), sizes.number()
        start = 0
        for end in (self.attribute_count, self.attribute_count + type_count):
            while len(self.entries) < end:
                for dialect in self._group(sizes):
                    size, binary = sizes.flagged()
                    expect(binary)
                    self.entries.add(start, size)
                    self.entry_dialects.append(dialect)
                    start += size
            expect(len(self.entries) == end)
        expect(start == len(data) and not sizes.left)

    def _read_properties(self, data: memoryview) -> None:
        self.properties = Table(data)
        reader = Reader(data)
        for _ in range(reader.number() if data else 0):
            size = reader.number()
            self.properties.add(reader.position, size)
            reader.take(size)
        expect(not reader.left)
