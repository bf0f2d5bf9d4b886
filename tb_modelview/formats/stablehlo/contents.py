"""Hashes of what indices point to, since the indices themselves shift with the locations."""

from collections.abc import Callable, Iterator
from hashlib import sha256

from tb_modelview.formats.stablehlo import layouts
from tb_modelview.formats.stablehlo.bytecode import Bytecode, Reader, expect

Write = Callable[[bytes | memoryview], None]
_KINDS = {
    "attr": layouts.ATTRIBUTES,
    "type": layouts.TYPES,
    "location": layouts.LOCATIONS,
    "name": {layouts.STRING},
    "dictionary": {layouts.DICTIONARY},
}
_DEEPEST = 20_000  # a location nests once for each frame of the exporter's stack


def copy_number(reader: Reader, write: Write) -> int:
    value = reader.number()
    write(value.to_bytes(8, "little"))
    return value


class Contents:
    """Each entry and string is hashed once, however often it is shared."""

    def __init__(self, bytecode: Bytecode) -> None:
        self._bytecode = bytecode
        self._entries: dict[int, bytes] = {}  # by row; empty while it is being hashed
        self._kinds: dict[int, tuple[str, int]] = {}
        self._strings: dict[int, bytes] = {}

    def of(self, field: str, index: int) -> bytes:
        """The hash of an attribute or type."""
        row = self._row(field, index)
        if row not in self._entries:
            self._finish(self._hash_entry(row))
        return self._entries[row]

    def copy(self, reader: Reader, layout: layouts.Layout, write: Write) -> None:
        """Writes all that the reader has left, with a hash in place of each index."""
        self._finish(self._fields(reader, layout, write))

    def open(self, row: int) -> tuple[tuple[str, int], Reader]:
        """An entry's dialect and code, and a reader of its fields."""
        reader = Reader(self._bytecode.entries[row])
        return (self._bytecode.entry_dialects[row], reader.number()), reader

    def _row(self, field: str, index: int) -> int:
        if field == "type":
            index += self._bytecode.attribute_count
        else:
            expect(index < self._bytecode.attribute_count)
        if index not in self._kinds:
            self._kinds[index] = self.open(index)[0]
        expect(self._kinds[index] in _KINDS[field])
        return index

    def _finish(self, task: Iterator[int]) -> None:
        """A task yields each row that it needs hashed first, in place of recursion."""
        stack = [task]
        while stack:
            row = next(stack[-1], None)
            if row is None:
                stack.pop()
            else:
                expect(len(stack) < _DEEPEST)
                stack.append(self._hash_entry(row))

    def _hash_entry(self, row: int) -> Iterator[int]:
        self._entries[row] = b""
        kind, reader = self.open(row)
        table = layouts.ATTRIBUTES if row < self._bytecode.attribute_count else layouts.TYPES
        state = sha256(f"{kind[0]} {kind[1]} ".encode())
        yield from self._fields(reader, table[kind], state.update)
        self._entries[row] = state.digest()

    def _fields(self, reader: Reader, layout: layouts.Layout, write: Write) -> Iterator[int]:
        for field in layout:
            count = 1
            if field.endswith("[]"):
                field, count = field[:-2], copy_number(reader, write)
            if field == "pair":
                field, count = "attr", 2 * count
            for _ in range(count):
                row = self._field(reader, field, write)
                if row is not None:
                    if row not in self._entries:
                        yield row
                    expect(self._entries[row])  # or it contains itself
                    write(self._entries[row])
        expect(not reader.left)

    def _field(self, reader: Reader, field: str, write: Write) -> int | None:
        """Writes a field, unless it points to an entry. Then it returns that entry's row."""
        if field in _KINDS:
            return self._row(field, reader.number())
        if field.endswith("?"):
            index = reader.optional()
            write(bytes([index is not None]))
            return None if index is None else self._row(field[:-1], index)
        if field == "string":
            index = reader.number()
            if index not in self._strings:
                self._strings[index] = sha256(self._bytecode.string(index)).digest()
            write(self._strings[index])
        elif field == "number":
            copy_number(reader, write)
        elif field == "blob":
            write(reader.take(copy_number(reader, write)))
        else:
            write(reader.take({"byte": 1, "rest": reader.left}[field]))
        return None
