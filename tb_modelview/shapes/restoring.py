"""The shapes that a restore op states for the parts of partitioned variables."""

import re

from tb_modelview.formats.dtypes import Shape
from tb_modelview.model import op_groups as groups
from tb_modelview.model.body import Body, Node

# `6 4 0,3:-` is the whole's sizes, then for each a start and a length, or `-` for all of it.
_RANGE = rb"(-|\d{1,18},\d{1,18})"
_SLICE = re.compile(rb"(\d{1,18} )+" + _RANGE + rb"(:" + _RANGE + rb")*")


def restored_shapes(body: Body, restore: Node) -> list[Shape]:
    """No rule can tell these, since strings are not folded."""
    listing = body.nodes.get(restore.inputs[2][0]) if len(restore.inputs) > 2 else None
    if listing is None or listing.op not in groups.CONSTANTS or "value" not in listing.proto.attr:
        return []
    return [_slice_shape(text) for text in listing.proto.attr["value"].tensor.string_val]


def _slice_shape(text: bytes) -> Shape:
    if not _SLICE.fullmatch(text):
        return None
    *sizes, ranges = text.split()
    parts = ranges.split(b":")
    if len(parts) != len(sizes):
        return None
    return tuple(
        int(size if part == b"-" else part.partition(b",")[2])
        for size, part in zip(sizes, parts, strict=True)
    )
