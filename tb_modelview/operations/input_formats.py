"""Opening a caller's inputs. A file's content tells its format, and its name plays no part."""

import gzip
import io
import itertools
import json
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import IO, Any, NamedTuple, cast

from google.protobuf.message import DecodeError

from tb_modelview import limits
from tb_modelview.errors import Unreadable
from tb_modelview.formats import schema, wire
from tb_modelview.formats.arrays import MAGICS, stored_arrays
from tb_modelview.formats.events.records import has_record_header, stream_records
from tb_modelview.storage.locate import PathLike, locate
from tb_modelview.storage.location import File, Location

Inputs = Mapping[str, Any] | PathLike
_GZIP = b"\x1f\x8b"
_HEAD = 16
_STREAM_FAULTS = (EOFError, gzip.BadGzipFile, zlib.error, UnicodeError, wire.WireError)


class Row(NamedTuple):
    number: int  # from 0
    line: int | None  # from 1, in a text file
    value: Any  # what the line holds, or a record's features
    record: bytes | None = None


@dataclass(frozen=True, kw_only=True)
class RowFile:
    """JSON lines or a TFRecord of Examples. Each pass reads the file anew."""

    file: File
    has_records: bool

    def __iter__(self) -> Iterator[Row]:
        done = 0
        try:
            for row in self._records() if self.has_records else self._lines():
                yield row
                done += 1
        except _STREAM_FAULTS as error:
            raise Unreadable(f"{self.place(done)}: cannot read it, since {error}.") from error

    def place(self, row: int, line: int | None = None) -> str:
        if line is None:
            return f"{self.file}, row {row:,} (counted from 0)"
        return f"{self.file}, line {line:,} (row {row:,})"

    def _records(self) -> Iterator[Row]:
        records = stream_records(_unpacked(self.file), _most_bytes(self.file))
        for number, record in enumerate(records):
            try:  # an Example's bytes are those of a SequenceExample with a context alone
                features = schema.SequenceExample.FromString(record).context.feature
            except DecodeError as error:
                raise Unreadable(f"{self.place(number)}: it is no tf.Example.") from error
            yield Row(number, None, features, record)

    def _lines(self) -> Iterator[Row]:
        for number, (line, text) in enumerate(_filled_lines(self.file)):
            try:
                value = json.loads(text)
            except (ValueError, RecursionError) as error:
                cause = str(error)
                if isinstance(error, json.JSONDecodeError):  # its own count of lines would mislead
                    cause = f"{error.msg}: column {error.pos + 1}"
                message = f"{self.place(number, line)}: it is no valid JSON. {cause}."
                raise Unreadable(message) from error
            yield Row(number, line, value)


@dataclass(frozen=True, kw_only=True)
class Whole:
    """Arrays or nested lists, alone or keyed."""

    value: Any
    file: File | None = None
    as_row: RowFile | None = None  # a JSON file of one line may as well be JSON lines
    is_made_up: bool = False


def parse_json(text: str | bytes, name: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        kinds = ".npz, .npy, TFRecord, JSON lines or valid JSON"
        raise Unreadable(f"{name} is no {kinds}: {error}.") from error


def input_file(inputs: Inputs | None) -> Location | None:
    """The file that holds the inputs, unless they are given in place."""
    if inputs is None or isinstance(inputs, Mapping):
        return None
    is_json = isinstance(inputs, str) and inputs.lstrip().startswith(("{", "["))
    return None if is_json else locate(inputs)


def open_inputs(inputs: Inputs) -> Whole | RowFile:
    if isinstance(inputs, Mapping):
        return Whole(value=dict(inputs))
    location = input_file(inputs)
    if location is None:
        return Whole(value=parse_json(str(inputs), "The input"))
    file = location.open()
    try:
        return _identified(file)
    except _STREAM_FAULTS as error:
        raise Unreadable(f"Cannot read {file}: {error}.") from error


def _identified(file: File) -> Whole | RowFile:
    head = _unpacked(file).read(_HEAD)
    if has_record_header(head):
        return RowFile(file=file, has_records=True)
    if head.startswith(MAGICS):
        return Whole(value=stored_arrays(_unpacked(file), str(file)), file=file)
    lines = [text for _, text in itertools.islice(_filled_lines(file), 2)]
    if not lines:
        raise Unreadable(f"{file} is empty.")
    rows = RowFile(file=file, has_records=False)
    if len(lines) == 2 and _is_json(lines[0]):
        return rows
    data = _unpacked(file).read(_most_bytes(file) + 1)
    limits.require(len(data), _most_bytes(file), f"Bytes in {file}")
    value = parse_json(data, str(file))
    return Whole(value=value, file=file, as_row=rows if len(lines) == 1 else None)


def _is_json(text: str) -> bool:
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True


def _is_packed(file: File) -> bool:
    head = file.read(0, _HEAD)  # a record's length can spell any magic number
    return head.startswith(_GZIP) and not has_record_header(head)


def _unpacked(file: File) -> IO[bytes]:
    stream = file.stream()
    return cast(IO[bytes], gzip.GzipFile(fileobj=stream)) if _is_packed(file) else stream


def _most_bytes(file: File) -> int:
    """Of what is read in one piece: a line, a record or a JSON document."""
    if _is_packed(file):
        return limits.expansion_limit(file.size, limits.PROTO_BYTES)
    return min(file.size, limits.PROTO_BYTES)


def _filled_lines(file: File) -> Iterator[tuple[int, str]]:
    """A stray byte is kept, so that it is refused with the row that holds it."""
    encoding, most = json.detect_encoding(_unpacked(file).read(4)), _most_bytes(file)
    with io.TextIOWrapper(_unpacked(file), encoding, "surrogateescape") as text:
        for number, line in enumerate(iter(lambda: text.readline(most + 1), ""), 1):
            if len(line) > most:
                limits.require(len(line), most, f"Characters in line {number:,} of {file}")
            if not line.isspace():
                yield number, line
