"""Telling the kind of a binary message from its first few fields, without parsing it."""

import contextlib
import itertools
import re

from tb_modelview.formats import wire
from tb_modelview.formats.wire import LENGTH, VARINT, Field

OP_NAME = re.compile(rb"[A-Za-z_][\w>.<\-/]*")
_NODE_NAME = re.compile(rb"(?:[^\x00-\x1f][^\x00-\x08]*)?")


def first_fields(source: wire.Source, start: int, end: int, most: int = 12) -> list[Field]:
    """What a message begins with, even if it is cut off or damaged further on."""
    found: list[Field] = []
    with contextlib.suppress(wire.WireError):
        found.extend(itertools.islice(wire.fields(source, start, end, clamp=True), most))
    return found


def within(source: wire.Source, outer: list[Field], number: int) -> list[list[Field]]:
    """The beginnings of the first few messages in field `number`."""
    nested = [field for field in outer if (field.number, field.wire_type) == (number, LENGTH)]
    return [first_fields(source, field.start, field.end) for field in nested[:3]]


def has_text(source: wire.Source, found: list[Field], number: int, form: re.Pattern[bytes]) -> bool:
    return any(
        form.fullmatch(source.read(field.start, min(field.end - field.start, 512)))
        for field in found
        if (field.number, field.wire_type) == (number, LENGTH)
    )


def _all_messages(found: list[Field], *numbers: int) -> bool:
    return all(field.wire_type == LENGTH for field in found if field.number in numbers)


def _is_graph(source: wire.Source, found: list[Field]) -> bool:
    if not _all_messages(found, 1, 2, 4):
        return False
    if nodes := within(source, found, 1):
        return any(
            _all_messages(node, 1, 2, 3, 4, 5)
            and [field.number for field in node].count(1) == 1
            and has_text(source, node, 1, _NODE_NAME)
            and has_text(source, node, 2, OP_NAME)
            and all(has_text(source, [f], 3, _NODE_NAME) for f in node if f.number == 3)
            for node in nodes
        )
    return any(
        has_text(source, signature, 1, OP_NAME) and within(source, function, 3)
        for library in within(source, found, 2)
        for function in within(source, library, 1)
        for signature in within(source, function, 1)
    )


def _is_meta_graph(source: wire.Source, found: list[Field]) -> bool:
    if not _all_messages(found, 1, 2, 3, 4, 5, 6, 7):
        return False
    # The op list comes first, so a file that is cut off may hold nothing else.
    return any(_is_graph(source, graph) for graph in within(source, found, 2)) or any(
        has_text(source, op, 1, OP_NAME) and any(f.number in (2, 3, 4) for f in op)
        for info in within(source, found[:1], 1)
        for op_list in within(source, info, 2)
        for op in within(source, op_list, 1)
        if op_list[0].number == 1 and {field.number for field in op_list} == {1}
    )


def binary_kind(source: wire.Source, size: int) -> str | None:
    found = first_fields(source, 0, size)
    if _is_graph(source, found):
        return "graph_def"
    has_only_version = all(field.wire_type == VARINT for field in found if field.number == 1)
    if has_only_version and any(_is_meta_graph(source, m) for m in within(source, found, 2)):
        return "saved_model"
    return "meta_graph" if _is_meta_graph(source, found) else None
