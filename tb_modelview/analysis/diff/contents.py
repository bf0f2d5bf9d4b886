"""A constant's values as a label, the same however the file spells them."""

import hashlib
from collections.abc import Hashable

import numpy as np

from tb_modelview.errors import Refused, Unreadable
from tb_modelview.formats import schema
from tb_modelview.formats.elision import is_elided
from tb_modelview.formats.skim import skipped_span
from tb_modelview.formats.source import Source
from tb_modelview.formats.values import PIECE, Array, Values, constant_values


class Contents:
    """Of one file's constants. Small ones recur by the thousand."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._known: dict[bytes, Hashable] = {}
        self.failure: str | None = None  # why some could not be read

    def label(self, tensor: schema.TensorProto) -> Hashable:
        spelled = tensor.SerializeToString(deterministic=True)
        if len(spelled) > 256:
            return self._label(tensor)
        if spelled not in self._known:
            self._known[spelled] = self._label(tensor)
        return self._known[spelled]

    def _label(self, tensor: schema.TensorProto) -> Hashable:
        try:
            values = constant_values(tensor, self._source)
            return values.dtype, values.shape, values_digest(values)
        except (Unreadable, Refused) as error:
            # A variant, say, has no values for us, but its bytes can be compared.
            whole = self._source.unskipped(tensor)
            if is_elided(whole) or skipped_span(whole):
                self.failure = str(error)
            return hashlib.sha256(whole.SerializeToString(deterministic=True)).digest()


def values_digest(values: Values) -> bytes:
    digest, end = hashlib.sha256(), _before_repeats(values)
    for start in range(0, end, PIECE):
        piece = values.read(start, min(PIECE, end - start))
        if values.dtype == "string":
            digest.update(b"".join(b"%d:%s" % (len(item), item) for item in piece))
        else:
            digest.update(piece.tobytes())
    return digest.digest()


def _before_repeats(values: Values) -> int:
    """The elements up to where the last only repeats, which it may do without being stored."""
    end = values.explicit
    if end < 2:
        return end
    last = comparable(values.read(end - 1, 1))
    while end > 0:
        start = max(0, end - PIECE)
        (other,) = (comparable(values.read(start, end - start)) != last).nonzero()
        if len(other):
            return start + int(other[-1]) + 2
        end = start
    return 1


def comparable(array: Array) -> Array:
    """By their bits, so that NaN equals itself and 0 is not -0."""
    return array if array.dtype == object else array.view(np.dtype((np.void, array.itemsize)))
