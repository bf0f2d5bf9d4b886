"""A flatbuffer's tables as dicts, by the generated schema. Byte vectors stay in the file.

The `flatbuffers` runtime wants the file in memory, and checks no offset. So it gets blank memory of
the file's size, into which each page is read just before the runtime looks at it.
"""

import functools
import gzip
import json
import mmap
import pkgutil
import struct
from typing import Any

from flatbuffers import number_types
from flatbuffers.table import Table

from tb_modelview import limits
from tb_modelview.formats.wire import Truncated, WireError
from tb_modelview.storage.location import File

Record = dict[str, Any]
_PAGE = 2**14
_FIRST_SLOT = 4
_TABLE_COST = 16  # what a table counts as, in bytes, against what may be decoded


@functools.cache
def tflite_schema() -> Any:
    return json.loads(gzip.decompress(pkgutil.get_data(__package__, "schema.json.gz") or b""))


def enum_name(enum: str, number: int) -> str | None:
    name: str | None = tflite_schema()["enums"][enum].get(str(number))
    return name


class Flatbuffer:
    def __init__(self, file: File) -> None:
        self._file = file
        self._size = min(file.size, limits.PROTO_BYTES)
        self._memory = mmap.mmap(-1, self._size)
        self._pages: set[int] = set()
        # Many offsets may lead to one vector, so a small file could stand for a huge model.
        self._allowance = min(4 * file.size + 2**20, limits.TFLITE_STRUCTURE_BYTES)
        self.has_unknown_parts = False  # fields or options that are newer than the schema

    def __enter__(self) -> "Flatbuffer":
        return self

    def __exit__(self, *_: object) -> None:
        self._memory.close()

    def root(self, table: str, start: int = 0) -> Record:
        return self._record(table, self._follow(start))

    def _require_within(self, start: int, size: int) -> None:
        if start < 0:
            raise WireError("an offset leads out of the file")
        if start + size > self._size:
            raise Truncated(
                f"it has {self._file.size:,} bytes, but refers to byte {start + size:,}"
            )

    def _load(self, start: int, size: int) -> None:
        self._require_within(start, size)
        for page in range(start // _PAGE, (start + size - 1) // _PAGE + 1):
            if page not in self._pages:
                data = self._file.read(page * _PAGE, min(_PAGE, self._size - page * _PAGE))
                self._memory[page * _PAGE : page * _PAGE + len(data)] = data
                self._pages.add(page)

    def _spend(self, size: int) -> None:
        self._allowance -= size
        if self._allowance < 0:
            raise WireError("its tables stand for far more than the file holds")

    def _number(self, flags: Any, position: int) -> Any:
        self._load(position, flags.bytewidth)
        return flags.packer_type.unpack_from(self._memory, position)[0]

    def _follow(self, position: int) -> int:
        return position + int(self._number(number_types.UOffsetTFlags, position))

    def _record(self, name: str, position: int) -> Record:
        self._spend(_TABLE_COST)
        vtable = position - self._number(number_types.SOffsetTFlags, position)
        length = self._number(number_types.VOffsetTFlags, vtable)
        if length % 2:
            raise WireError("a table has no valid list of fields")
        self._load(vtable, length)
        table, fields = Table(self._memory, position), tflite_schema()["tables"][name]
        known = fields[-1]["slot"] + 2 if fields else _FIRST_SLOT
        if length > known and any(self._memory[vtable + known : vtable + length]):
            self.has_unknown_parts = True
        record: Record = {}
        for field in fields:
            offset = table.Offset(field["slot"]) if field["slot"] < length else 0
            record[field["name"]] = self._field(
                field, position + offset if offset else None, record
            )
        return record

    def _field(self, field: Record, position: int | None, earlier: Record) -> Any:
        kind = field["type"]
        if field["is_vector"]:
            return None if position is None else self._vector(field, self._follow(position))
        if "default" in field:
            flags = getattr(number_types, f"{kind}Flags")
            number = field["default"] if position is None else self._number(flags, position)
            return (enum_name(field["of"], number) or number) if "of" in field else number
        if position is None:
            return None
        if kind == "union":
            member = enum_name(field["of"], earlier[f"{field['name']}_type"])
            self.has_unknown_parts |= member is None
            if member is None or member == "NONE":
                return None
            return self._record(member, self._follow(position))
        return self._item(field, self._follow(position))

    def _item(self, field: Record, position: int) -> Any:
        if field["type"] == "table":
            return self._record(field["of"], position)
        span = self._span(position, 1)
        return self._bytes(span).decode(errors="backslashreplace")

    def _span(self, position: int, width: int) -> range:
        size = self._number(number_types.UOffsetTFlags, position) * width
        self._require_within(position + 4, size)
        return range(position + 4, position + 4 + size)

    def _bytes(self, span: range) -> bytes:
        self._spend(len(span))
        self._load(span.start, len(span))
        return self._memory[span.start : span.stop]

    def _vector(self, field: Record, position: int) -> Any:
        if field["type"] in ("table", "string"):
            items = self._span(position, 4)[::4]
            return [self._item(field, self._follow(item)) for item in items]
        flags = getattr(number_types, f"{field['type']}Flags")
        span = self._span(position, flags.bytewidth)
        if field["type"] == "Uint8" or field["name"] == "values":  # a sparse tensor's indices
            return span
        count = len(span) // flags.bytewidth
        return struct.unpack(f"<{count}{flags.packer_type.format[1:]}", self._bytes(span))
