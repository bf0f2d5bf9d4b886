"""From a file to the model in it."""

from collections.abc import Sequence

from tb_modelview.errors import Changed, Unreadable
from tb_modelview.formats.readers import identify
from tb_modelview.formats.source import Identity
from tb_modelview.formats.stablehlo.program import Decoded
from tb_modelview.model.graph import Graph
from tb_modelview.model.signatures import Signature
from tb_modelview.model.stored import StoredModel
from tb_modelview.storage.location import File

_TRIES = 3


def identified(file: File) -> tuple[File, Identity]:
    """What a file is. If it has just been written to, as a log is, it is looked at afresh."""
    for _ in range(_TRIES - 1):
        try:
            return file, identify(file)
        except Changed:
            file = file.location.file() or file
    return file, identify(file)


def read_model(file: File, identity: Identity) -> StoredModel:
    model = StoredModel(identity.read(), _decode, _complete)
    if model.meta_graphs:
        return model
    if model.kind == "event_file":
        raise Unreadable(f"{file} is an event file that holds no graph. Open the exported model.")
    raise Unreadable(f"{file} is a SavedModel without a meta graph. Export it again.", model.kind)


def _complete(graph: Graph, signature: Signature) -> Signature:
    from tb_modelview.analysis.dataflow.flows import with_output_types

    return with_output_types(graph, signature)


def _decode(payloads: Sequence[bytes]) -> list[Decoded]:
    from tb_modelview.runtime.stablehlo.decoding import decode

    return decode(payloads)
