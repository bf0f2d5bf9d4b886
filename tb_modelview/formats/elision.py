"""Leaving large tensors out of a message, marked so that nobody takes it for the model."""

from tb_modelview.errors import Refused
from tb_modelview.formats import schema
from tb_modelview.formats.skim import skipped_span
from tb_modelview.formats.traversal import tensors_in

HEADER = b"# Weights are elided: this text is for reading, and cannot be converted back.\n"
_MARK = b"<elided by tb-modelview: "
_SMALL = 256


def stored_size(tensor: schema.TensorProto) -> int:
    span = skipped_span(tensor)
    return span[1] - span[0] if span else int(tensor.ByteSize())


def elide(message: schema.Message) -> int:
    """Changes `message` in place, and returns the number of tensors that lost their values."""
    count = 0
    for tensor in tensors_in(message):
        if (size := stored_size(tensor)) > _SMALL:
            note = b"%s%d bytes>" % (_MARK, size)
            shape = tensor.tensor_shape
            tensor.CopyFrom(
                schema.TensorProto(dtype=tensor.dtype, tensor_shape=shape, tensor_content=note)
            )
            count += 1
    return count


def is_elided(tensor: schema.TensorProto) -> bool:
    return bool(tensor.tensor_content.startswith(_MARK))


def require_weights(message: schema.Message, where: object) -> None:
    if any(map(is_elided, tensors_in(message))):
        raise Refused(
            f"{where} was written with --elide-weights: its weights are gone. Use the original."
        )
