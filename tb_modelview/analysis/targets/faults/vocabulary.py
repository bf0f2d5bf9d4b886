"""Whether a text file can fill a table, by the rules of `TextFileLineIterator`."""

import re

from tb_modelview import limits
from tb_modelview.analysis.weights.lookup_tables import LINE_NUMBER, WHOLE_LINE
from tb_modelview.analysis.weights.variables import load_flow
from tb_modelview.model.body import Node
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.phrases import counted
from tb_modelview.storage.location import File

_WHOLE_NUMBER = re.compile(rb"\s*-?\d+\s*")


def vocabulary_fault(meta: MetaGraph, reader: Node, file: File) -> str | None:
    table = load_flow(meta).tracer.source_node(reader.inputs[0])
    if table is None or file.size > limits.VOCABULARY_BYTES:
        return None
    graph = meta.graph
    lines = file.read().replace(b"\r", b"").split(b"\n")
    lines = lines if lines[-1] else lines[:-1]
    size = graph.attr(reader, "vocab_size", -1)
    if size > len(lines):
        return f"it has {counted(len(lines), 'line')}, where the graph expects {size:,}"
    lines = lines[:size] if size > 0 else lines
    if not lines:
        return "it is empty"
    if b"" in lines:
        return f"line {lines.index(b'') + 1:,} is empty"
    delimiter = (graph.attr(reader, "delimiter") or "\t").encode()[:1]
    columns = []
    for side in ("key", "value"):
        index = graph.attr(reader, f"{side}_index", WHOLE_LINE)
        try:
            columns.append(_column(lines, index, delimiter, graph.attr(table, f"{side}_dtype")))
        except _BadLine as error:
            return str(error)
    seen: dict[object, object] = {}
    for number, (key, value) in enumerate(zip(*columns, strict=True), 1):
        if seen.setdefault(key, value) != value:
            return f"line {number:,} repeats an earlier key with another value"
    return None


class _BadLine(Exception):
    pass


def _column(lines: list[bytes], index: int, delimiter: bytes, dtype: str | None) -> list[object]:
    if index <= LINE_NUMBER and index != WHOLE_LINE:
        return list(range(len(lines)))
    cells: list[object] = []
    for number, line in enumerate(lines, 1):
        parts = [line] if index == WHOLE_LINE else line.split(delimiter)[index:]
        if not parts:
            raise _BadLine(f"line {number:,} has no column {index}")
        if dtype in ("int32", "int64") and not _WHOLE_NUMBER.fullmatch(parts[0]):
            raise _BadLine(f"line {number:,} has no whole number where the table needs one")
        cells.append(parts[0])
    return cells
