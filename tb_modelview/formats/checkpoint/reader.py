"""A checkpoint that is opened as a model. It has no graph, so only its weights can be had."""

from tb_modelview.errors import Unreadable
from tb_modelview.formats.checkpoint.files import checkpoint_with
from tb_modelview.formats.checkpoint.table import MAGIC
from tb_modelview.formats.checkpoint.tensors import Checkpoint
from tb_modelview.storage.location import File


def recognize(file: File, head: bytes) -> None:
    if file.read(file.size - len(MAGIC), len(MAGIC)) == MAGIC:
        raise BareCheckpoint(file)


class BareCheckpoint(Unreadable):
    def __init__(self, table: File) -> None:
        step = (
            "Run `tb-modelview weights` on it, or open the .meta file or SavedModel it belongs to."
        )
        super().__init__(f"{table} is a checkpoint: it holds weights but no graph. {step}")
        self._table = table

    def open(self) -> Checkpoint:
        return Checkpoint(checkpoint_with(self._table))
