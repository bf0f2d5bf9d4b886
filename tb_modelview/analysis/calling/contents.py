"""The values to choose among for an input, given what the graph does with it."""

import base64

from tb_modelview import limits
from tb_modelview.analysis.calling import media
from tb_modelview.analysis.calling.uses import Use
from tb_modelview.model.body import Node
from tb_modelview.model.meta_graph import MetaGraph

IMAGE_SIDE = 96
_MOST_SIDE = 4096
_MOST_IDS = 1000


def fitting_strings(meta: MetaGraph, use: Use) -> list[bytes]:
    """Empty if any will do."""
    if (content := _decodable(meta, use)) is not None:
        return [base64.urlsafe_b64encode(content) if use.is_base64 else content]
    return [key.encode() for key in use.keys if isinstance(key, str) and key]


def _decodable(meta: MetaGraph, use: Use) -> bytes | None:
    height, width = use.image_size or (IMAGE_SIDE, IMAGE_SIDE)
    for kind, image in media.IMAGES.items():
        if kind in use.decoders and max(height, width) <= _MOST_SIDE:
            return image(height, width)
    if "wav" in use.decoders:
        return media.wav()
    if "raw" in use.decoders:
        limits.require(use.raw_bytes, limits.MADE_UP_ELEMENTS, "Bytes to make up for DecodeRaw")
        return bytes(use.raw_bytes)
    if "csv" in use.decoders:
        return _record(meta, use.decoders["csv"])
    return b"1" if "number" in use.decoders else None


def _record(meta: MetaGraph, decoder: Node) -> bytes:
    """A 1 reads as every type."""
    chosen = meta.graph.attr(decoder, "select_cols") or [len(decoder.inputs) - 2]
    count = min(max(chosen) + 1, limits.OUTPUTS_PER_NODE)
    return str(meta.graph.attr(decoder, "field_delim", ",")).join("1" * count).encode()


def fitting_numbers(use: Use, most: int) -> list[int]:
    """Spread over a table's rows, and none above `most`. Empty if nothing is known."""
    if use.safe_number is not None:
        return [use.safe_number]
    if use.rows and not use.is_computed_with:
        last = min(use.rows - 1, most)
        return sorted({last * step // _MOST_IDS for step in range(_MOST_IDS + 1)})
    if use.rows == 1:
        return [0]
    return [key for key in use.keys if isinstance(key, int) and 0 <= key <= most]
