"""Writing a message in the form that its target's name asks for."""

import os
from collections.abc import Callable, Iterator

from google.protobuf.message import EncodeError

from tb_modelview import limits
from tb_modelview.errors import Refused
from tb_modelview.formats import schema
from tb_modelview.model.stored import StoredModel
from tb_modelview.storage.locate import PathLike, locate

Progress = Callable[[str], None]
_SUFFIXES = {".pb": "binary", ".pbtxt": "text"}


def silent(step: str) -> None:
    """The Progress of a caller who wants none."""


def file_encoding(out: PathLike) -> str | None:
    """None means that `out` is a folder."""
    return _SUFFIXES.get(os.path.splitext(out)[1])


def encoded(message: schema.Message, encoding: str) -> Iterator[bytes]:
    if encoding == "text":
        from tb_modelview.formats.text import text_pieces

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


def guard_folder(
    out: PathLike,
    force: bool,
    source: StoredModel,
    is_ours: Callable[[str], bool],
    every: bool = False,
) -> None:
    """`--force` replaces an earlier output, and never a folder that holds something else."""
    from tb_modelview.storage.output import check_target

    folder = locate(check_target(out, force, folder=True))
    names = [name for name, _ in folder.files()] if every else list(folder.children())
    if names and not (all if every else any)(map(is_ours, names)):
        raise Refused(f"{out} holds other files, which would be lost. Choose a new folder.")
    holds_input = (
        folder.contains(source.location) and folder.resolved() != source.location.resolved()
    )
    if holds_input:
        raise Refused(f"{out} holds the input, which would be lost. Choose a new folder.")
