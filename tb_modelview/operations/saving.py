"""Saving a piece of a model as a file of its own: one tensor, or the op list."""

import os
from typing import NamedTuple

from tb_modelview.analysis.naming.tensors import weight_key
from tb_modelview.analysis.weights.listing import WeightStore
from tb_modelview.analysis.weights.store import checkpoint_weights, model_weights
from tb_modelview.analysis.weights.tensor_values import npy_pieces
from tb_modelview.formats.checkpoint.reader import BareCheckpoint
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.questions import require_answer
from tb_modelview.model.stored import Tags
from tb_modelview.operations.opening import open_model
from tb_modelview.operations.outputs import FileOutput
from tb_modelview.operations.writing import encoded
from tb_modelview.storage.locate import PathLike
from tb_modelview.storage.location import File, Location
from tb_modelview.transforms.wrap import stripped_op_list


class OpenWeights(NamedTuple):
    store: WeightStore
    files: dict[str, File]
    meta: MetaGraph | None = None

    def key(self, name: str) -> str:
        return weight_key(self.meta, name) if self.meta else name


def open_weights(location: Location, tags: Tags, index: int | None) -> OpenWeights:
    """Of a model or a bare checkpoint."""
    try:
        model = open_model(location)
    except BareCheckpoint as bare:
        checkpoint = bare.open()
        return OpenWeights(checkpoint_weights(checkpoint), checkpoint.files.by_name())
    meta = model.select(tags, index)
    return OpenWeights(model_weights(meta), model.parts, meta)


def save_tensor(
    weights: OpenWeights, name: str, out: PathLike, force: bool, dequantize: bool = False
) -> None:
    output = FileOutput(out, force, weights.files.values())
    output.write(npy_pieces(weights.store.values(weights.key(name), dequantize)))


def save_op_list(meta: MetaGraph, out: PathLike, force: bool) -> None:
    require_answer(meta.model, "op_list_file")
    output = FileOutput(out, force, meta.model.parts.values())
    encoding = "binary" if os.fspath(out).endswith(".pb") else "text"
    output.write(encoded(stripped_op_list(meta.graph), encoding))
