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
    found = slice_ranges(text)
    return found and tuple(map(len, found[1]))


def slice_ranges(text: bytes) -> tuple[tuple[int, ...], list[range]] | None:
    """The shape of the whole, and the part's range on each axis. None if it cannot be read."""
    if not _SLICE.fullmatch(text):
        return None
    *numbers, listing = text.split()
    sizes, parts = tuple(map(int, numbers)), listing.split(b":")
    if len(parts) != len(sizes):
        return None
    ranges = []
    for size, part in zip(sizes, parts, strict=True):
        start, length = (0, size) if part == b"-" else map(int, part.split(b","))
        ranges.append(range(start, start + length))
    return sizes, ranges
