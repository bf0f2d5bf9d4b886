"""What a reader gives: a file's meta graphs, parsed only as far as they are asked about."""

from __future__ import annotations

import contextlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Protocol

from google.protobuf.message import DecodeError

from tb_modelview.errors import Unreadable
from tb_modelview.formats import schema, wire
from tb_modelview.formats.kinds import KIND_NAMES
from tb_modelview.formats.schema import Message
from tb_modelview.formats.skim import skipped_span
from tb_modelview.formats.traversal import copied, meta_graphs_in, tensors_in
from tb_modelview.storage.location import File


class Reader(Protocol):
    """A format's row in `readers.py`. It is tried on every file, so it imports little."""

    def __call__(self, file: File, head: bytes, /) -> Identity | None:
        """None if the file is not of this format. `head` is its beginning."""


@dataclass(frozen=True, kw_only=True)
class Identity:
    kind: str | None  # None if the file must be read to be told
    encoding: str
    read: Callable[[], Source]
    is_read_whole: bool = False  # even to list it


@dataclass(frozen=True, kw_only=True)
class Part:
    """One meta graph of a file. A bare GraphDef has an empty head."""

    head: schema.MetaGraphDef  # its graph_def and object_graph_def are not to be used
    graph: Callable[[], schema.GraphDef]  # large tensors may be skipped: see `skim`
    object_graph: Callable[[], schema.SavedObjectGraph]
    whole: Callable[[], schema.MetaGraphDef]  # a fresh copy with nothing skipped
    label: str = ""
    is_trace: bool = False  # of one call, in an event file


class Source(ABC):
    """One file that holds graphs."""

    parts: list[Part]

    def __init__(self, file: File, kind: str, encoding: str) -> None:
        self.file = file
        self.kind = kind
        self.encoding = encoding
        self.parsed_bytes = 0

    @abstractmethod
    def whole(self) -> Message:
        """A fresh copy of the file's own message, with nothing skipped."""

    @abstractmethod
    def check_complete(self) -> None:
        """Notices a file that is cut off, where opening it does not."""

    def unskipped(self, tensor: schema.TensorProto) -> schema.TensorProto:
        return tensor

    def held_values(self, start: int) -> object:
        """The `Values` of a skipped tensor that is no message in the file: see `foreign.py`."""
        return None

    def restore_tensors(self, message: Message) -> None:
        """Puts the values back into a message that was built from a skimmed graph."""
        for tensor in tensors_in(message):
            if skipped_span(tensor):
                tensor.CopyFrom(self.unskipped(tensor))


class ParsedSource(Source):
    """Of a format that can only be parsed whole."""

    def __init__(self, file: File, kind: str, encoding: str, message: Message) -> None:
        super().__init__(file, kind, encoding)
        self._message = message
        self.parsed_bytes = file.size
        if isinstance(message, schema.GraphDef):
            whole = partial(schema.MetaGraphDef, graph_def=message)
            self.parts = [
                Part(
                    head=schema.MetaGraphDef(),
                    graph=lambda: message,
                    object_graph=schema.SavedObjectGraph,
                    whole=whole,
                )
            ]
        else:
            self.parts = [_parsed_part(meta) for meta in meta_graphs_in(message)]

    def whole(self) -> Message:
        return copied(self._message)

    def check_complete(self) -> None:
        return None


def _parsed_part(meta: schema.MetaGraphDef) -> Part:
    return Part(
        head=meta,
        graph=lambda: meta.graph_def,
        object_graph=lambda: meta.object_graph_def,
        whole=partial(copied, meta),
    )


@contextlib.contextmanager
def explaining_damage(file: File, kind: str) -> Iterator[None]:
    what = f"{file} is a {KIND_NAMES.get(kind, 'chunked file')} that is"
    try:
        yield
    except wire.Truncated as error:
        step = "If it is not still being written, copy or export it again."
        raise Unreadable(f"{what} truncated: {error}. {step}", kind) from error
    except (wire.WireError, DecodeError) as error:
        raise Unreadable(f"{what} damaged: {error}.", kind) from error
