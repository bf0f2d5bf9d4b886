"""Telling a TFLite file, and opening it."""

from __future__ import annotations

from typing import TYPE_CHECKING

from tb_modelview.formats.foreign import ForeignSource
from tb_modelview.formats.source import Identity, explaining_damage
from tb_modelview.memo import once
from tb_modelview.storage.location import File

if TYPE_CHECKING:
    from tb_modelview.formats.tflite.contents import Contents


def recognize(file: File, head: bytes) -> Identity | None:
    if head[4:8] != b"TFL3":
        return None
    return Identity(
        kind="tflite", encoding="binary", read=lambda: TfliteSource(file), is_read_whole=True
    )


class TfliteSource(ForeignSource):
    def __init__(self, file: File) -> None:
        super().__init__(file, "tflite", "binary")
        self.check_complete()

    @once
    def contents(self) -> Contents:
        from tb_modelview.formats.tflite.contents import Contents

        with explaining_damage(self.file, self.kind):
            return Contents(self.file)

    def check_complete(self) -> None:
        _ = self.contents
