"""A file that holds no messages of TensorFlow's. `model/` makes a graph of what it does hold."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from tb_modelview.errors import Refused
from tb_modelview.formats import schema
from tb_modelview.formats.dtypes import Shape, dtype_number, shape_proto
from tb_modelview.formats.kinds import KIND_NAMES
from tb_modelview.formats.skim import skipped_note
from tb_modelview.formats.source import Source
from tb_modelview.storage.location import File, Location

if TYPE_CHECKING:
    from tb_modelview.formats.values import Values


class ForeignSource(Source):
    def __init__(self, file: File, kind: str, encoding: str) -> None:
        super().__init__(file, kind, encoding)
        self.parts = []
        self.location: Location = file.location  # by which a person names the model
        self.side_files: dict[str, File] = {}
        self._held: dict[int, Callable[[], Values]] = {}
        self._end = 0

    def whole(self) -> schema.Message:
        raise Refused(f"{self.location} is a {KIND_NAMES[self.kind]}, which has no GraphDef.")

    def hold(
        self, dtype: str | None, shape: Shape, size: int, values: Callable[[], Values]
    ) -> schema.TensorProto:
        """A tensor that is skipped like a large constant, as if its `size` bytes came next."""
        start = self._end
        self._held[start], self._end = values, start + size + 1
        note = skipped_note(start, start + size)
        return schema.TensorProto(
            dtype=dtype_number(dtype), tensor_shape=shape_proto(shape), tensor_content=note
        )

    def held_values(self, start: int) -> Values:
        return self._held[start]()

    def failed_checksum(self) -> str | None:
        """The part whose bytes are not what the file says, if it says. It reads them all."""
        return None
