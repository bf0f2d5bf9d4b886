"""Protobuf's text format.

The library does the grammar. Its one slow part on models is long `tensor_content` strings, so
those are swapped for short tokens around the call and coded in bulk.
"""

import codecs
import os
import re
from collections.abc import Iterator

from google.protobuf import text_format

from tb_modelview import limits
from tb_modelview.errors import Unreadable
from tb_modelview.formats import schema
from tb_modelview.formats.schema import AnyMessage, Message
from tb_modelview.formats.traversal import tensors_in

_LONG = 256
_TOKEN = os.urandom(12).hex().encode()
_TOKEN_SIZE = len(_TOKEN) + 8
_CONTENT_START = re.compile(rb'tensor_content[ \t]*:[ \t]*"')
# Passes over the many quotes that are plainly escaped.
_MAYBE_CLOSING = re.compile(rb'"(?<![^\\]\\")')
# What the library decodes and Python leaves as it is. The bytes are searched, being fewer.
_CHARACTER_ESCAPE = re.compile(rb"\\(?:[uU][0-9a-fA-F]{4}|N\{)")
_ESCAPE_BYTES = 2**20


def _token(index: int) -> bytes:
    return b"%s%08d" % (_TOKEN, index)


def parse_text(data: bytes, message_class: type[AnyMessage], name: str) -> AnyMessage:
    structure, contents = _lift_contents(data)
    limits.require(len(structure), limits.TEXT_STRUCTURE_BYTES, f"Bytes of text in {name}")
    message = _parse(structure, message_class, name, data)
    if not contents:
        return message
    restored = 0
    for tensor in tensors_in(message):
        if (content := tensor.tensor_content).startswith(_TOKEN):
            index = int(content[len(_TOKEN) : _TOKEN_SIZE])
            tensor.tensor_content = contents[index] + content[_TOKEN_SIZE:]
            restored += 1
    # A token that went elsewhere was in a comment, another string or an Any.
    return message if restored == len(contents) else _parse(data, message_class, name, data)


def _lift_contents(data: bytes) -> tuple[bytes, list[bytes]]:
    pieces: list[bytes] = []
    contents: list[bytes] = []
    copied = position = 0
    while match := _CONTENT_START.search(data, position):
        start = match.end()
        end = position = _string_end(data, start)
        if end - start < _LONG or data.find(b"\n", start, end) >= 0 or end == len(data):
            continue
        if (content := _unescaped(data, start, end)) is None:
            continue
        pieces += [data[copied:start], _token(len(contents))]
        contents.append(content)
        copied = end
    return b"".join([*pieces, data[copied:]]), contents


def _unescaped(data: bytes, start: int, end: int) -> bytes | None:
    """None for an escape that only the library knows, or a wrong one that it will report."""
    try:
        content = codecs.escape_decode(data[start:end])[0]
    except (ValueError, DeprecationWarning):
        return None
    if not _CHARACTER_ESCAPE.search(content):
        return content
    # Such letters may also follow an escaped backslash by chance.
    is_chance = content.count(b"\\") == data.count(b"\\\\", start, end)
    return content if is_chance else None


def _is_escaped(data: bytes, position: int) -> bool:
    before = position - 1
    while data[before] == ord("\\"):
        before -= 1
    return (position - before) % 2 == 0


def _string_end(data: bytes, start: int) -> int:
    for quote in _MAYBE_CLOSING.finditer(data, start):
        if not _is_escaped(data, quote.start()):
            return quote.start()
    return len(data)


def _parse(data: bytes, message_class: type[AnyMessage], name: str, original: bytes) -> AnyMessage:
    try:
        lines = [line.decode("utf-8-sig") for line in data.splitlines()]
        return text_format.Parse("\n".join(lines), message_class(), descriptor_pool=schema.POOL)
    except UnicodeDecodeError as error:
        number = data.count(b"\n", 0, data.find(error.object)) + 1
        raise Unreadable(f"{name}:{number}: this line is not UTF-8. Save it as UTF-8.") from error
    except text_format.ParseError as error:
        raise _syntax_error(error, name, original) from error
    except RecursionError as error:
        raise Unreadable(f"{name} is nested too deeply to be a model.") from error
    except (ValueError, TypeError) as error:
        raise Unreadable(f"{name} holds a value that its field cannot take: {error}") from error


def _syntax_error(error: text_format.ParseError, name: str, data: bytes) -> Unreadable:
    lines = data.splitlines()
    number = min(error.GetLine() or len(lines), len(lines))
    column = error.GetColumn() or 1
    cause = re.sub(r"(?s)^\d+(:\d+)? : ('.*?': )?", "", str(error))[:300]
    line = lines[number - 1].decode("utf-8-sig", "replace")
    if not b"".join(lines[number:]).strip() and data.count(b"{") > data.count(b"}"):
        cause += " The text ends inside a block: it is truncated, or a } is missing."
    shown_from = max(0, column - 80)
    excerpt = line[shown_from : column + 80]
    caret = re.sub(r"[^\t]", " ", line[shown_from : column - 1]) + "^"
    return Unreadable(f"{name}:{number}:{column}: {cause}", excerpt=(excerpt, caret))


def to_text(message: Message) -> str:
    """For small messages. Unknown fields are left out."""
    return text_format.MessageToString(message, descriptor_pool=schema.POOL, as_utf8=False)


def text_pieces(message: Message) -> Iterator[bytes]:
    """The text of a message of any size. It empties the message's large tensors as it goes."""
    contents: list[bytes] = []
    for tensor in tensors_in(message):
        if len(content := tensor.tensor_content) >= _LONG:
            tensor.tensor_content = _token(len(contents))
            contents.append(content)
    first, *rest = to_text(message).encode().split(_TOKEN)
    yield first
    for piece in rest:
        yield from _escaped(contents[int(piece[:8])])
        yield piece[8:]


def _escaped(content: bytes) -> Iterator[bytes]:
    import numpy as np
    from google.protobuf.text_encoding import CEscape

    spellings = (CEscape(bytes([byte]), False).encode().ljust(4, b"\0") for byte in range(256))
    table = np.frombuffer(b"".join(spellings), np.uint32)
    values = np.frombuffer(content, np.uint8)
    for start in range(0, len(values), _ESCAPE_BYTES):
        yield table[values[start : start + _ESCAPE_BYTES]].tobytes().translate(None, b"\0")
