"""Writing a message in the form that its target's name asks for."""

import os
from collections.abc import Callable, Iterator

from google.protobuf.message import EncodeError

from tb_modelview import limits
from tb_modelview.errors import Refused
from tb_modelview.formats import schema
from tb_modelview.storage.locate import PathLike

Progress = Callable[[str], None]
_SUFFIXES = {".pb": "binary", ".pbtxt": "text"}


def silent(step: str) -> None:
    """The Progress of a caller who wants none."""


def file_encoding(out: PathLike) -> str | None:
    """None means that `out` is a folder."""
    return _SUFFIXES.get(os.path.splitext(out)[1])


def encoded(message: schema.Message, encoding: str) -> Iterator[bytes]:
    if encoding == "text":
        from tb_modelview.formats.text.codec import text_pieces

        yield from text_pieces(message)
        return
    too_large = "The model is over protobuf's limit of 2 GB for one file; it must stay chunked."
    try:
        data = message.SerializeToString(deterministic=True)
    except (EncodeError, ValueError) as error:
        raise Refused(too_large) from error
    if len(data) > limits.PROTO_BYTES:
        raise Refused(too_large)
    yield data
