"""Lookup tables: where each gets its entries, how many, and the first few."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from tb_modelview.analysis.dataflow.tracing import constant_strings, constant_tensor, origins
from tb_modelview.analysis.weights.variables import load_flow
from tb_modelview.errors import Refused, Unreadable
from tb_modelview.formats.values import Values, constant_values, plain
from tb_modelview.model import op_groups as groups
from tb_modelview.model.body import Node
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.refs import Tensor, parse_tensor
from tb_modelview.storage.location import File

_SHOWN = 10
_WHOLE_LINE, _LINE_NUMBER = -2, -1


@dataclass(frozen=True)
class LookupTable:
    node: str
    key_dtype: str | None
    value_dtype: str | None
    source: Literal["asset", "constants", "checkpoint", "unknown"] = "unknown"
    asset: str | None = None
    size: int | None = None
    entries: tuple[tuple[Any, Any], ...] = ()
    checksum: int = field(default=0, repr=False)  # of all entries, for diffs


def lookup_tables(meta: MetaGraph) -> tuple[LookupTable, ...]:
    return meta.memo.only("lookup tables", lambda: _lookup_tables(meta))


def _lookup_tables(meta: MetaGraph) -> tuple[LookupTable, ...]:
    graph = meta.graph
    if groups.TABLES.isdisjoint(graph.op_counts):
        return ()
    flow = load_flow(meta)
    origin = origins(flow)

    def shared_name(node: Node) -> str:
        """Nodes with one shared name are one table, wherever they stand."""
        return str(graph.attr(node, "shared_name") or node.origin)

    tables = {
        shared_name(node): LookupTable(
            node.origin, graph.attr(node, "key_dtype"), graph.attr(node, "value_dtype")
        )
        for node in (*flow.body.listed, *graph.main.listed)
        if node.op in groups.TABLES
    }
    for node in flow.body.listed:
        if node.op in groups.TABLE_INITIALIZERS and len(node.inputs) > 1:
            table = flow.body.nodes.get(origin(node.inputs[0])[0])
            if table and table.op in groups.TABLES:
                fill = _from_file if node.op in groups.TABLE_FILES else _from_tensors
                tables[shared_name(table)] = fill(meta, tables[shared_name(table)], node, origin)
    return tuple(tables.values())


def asset_behind(meta: MetaGraph, tensor: Tensor, origin: Callable[[Tensor], Tensor]) -> str | None:
    """The asset whose path a tensor holds. TF2 passes it through a variable."""
    body = load_flow(meta).body
    fed = meta.memo.only(
        "asset nodes", lambda: {parse_tensor(a.tensor)[0]: a.filename for a in meta.assets}
    )
    source = origin(tensor)[0]
    assigns = [node for node in body.consumers.get(source, ()) if node.op in groups.ASSIGNS]
    candidates = [source, *(origin(node.inputs[-1])[0] for node in assigns)]
    return next((fed[name] for name in candidates if name in fed), None)


def _from_file(
    meta: MetaGraph, table: LookupTable, node: Node, origin: Callable[[Tensor], Tensor]
) -> LookupTable:
    filename = asset_behind(meta, node.inputs[1], origin)
    file = meta.model.asset(filename) if filename else None
    table = replace(table, source="asset" if filename else "unknown", asset=filename)
    if file is None:
        return table
    delimiter, offset = (
        meta.graph.attr(node, "delimiter") or "\t",
        meta.graph.attr(node, "offset", 0),
    )

    def cell(number: int, line: str, attribute: str) -> Any:
        column = meta.graph.attr(node, attribute, _WHOLE_LINE)
        if column < 0:
            return number + offset if column == _LINE_NUMBER else line
        return next(itertools.islice(line.split(delimiter), column, None), None)

    size, declared = _line_count(file), meta.graph.attr(node, "vocab_size", -1)
    size = min(size, declared) if declared > 0 else size
    lines = [
        line.decode("utf-8", "backslashreplace")[:200] for line in file.read(0, 2**16).splitlines()
    ]
    first = enumerate(lines[: min(size, _SHOWN)])
    entries = tuple((cell(i, line, "key_index"), cell(i, line, "value_index")) for i, line in first)
    return replace(table, size=size, entries=entries)


def _line_count(file: File) -> int:
    ends_open = file.size > 0 and file.read(file.size - 1, 1) != b"\n"
    return sum(piece.count(b"\n") for piece in file.pieces()) + ends_open


def _from_tensors(
    meta: MetaGraph, table: LookupTable, node: Node, origin: Callable[[Tensor], Tensor]
) -> LookupTable:
    nodes = load_flow(meta).body.nodes

    def values_of(tensor: Tensor) -> Values | None:
        name, port = origin(tensor)
        source, checkpoint = nodes.get(name), meta.model.checkpoint
        if source and source.op == "Cast" and source.inputs:
            source = nodes.get(origin(source.inputs[0])[0])
        if (constant := constant_tensor(source)) is not None:
            return constant_values(constant, meta.model.source)
        if source and source.op in groups.RESTORES and checkpoint:
            key = constant_strings(meta, nodes.get(origin(source.inputs[1])[0]))[port]
            return checkpoint.values(checkpoint.entries[key])
        return None

    try:
        keys, values = values_of(node.inputs[1]), values_of(node.inputs[-1])
        if keys is None:
            return table
        count = min(keys.size, _SHOWN)
        is_paired = values is not None and values.size == keys.size
        seconds = plain(values.read(0, count)) if values and is_paired else [None] * count
        entries = tuple(zip(plain(keys.read(0, count)), seconds, strict=True))
        checksum = hash((keys.checksum(), values.checksum() if values else 0))
    except (Unreadable, Refused, LookupError):
        return table
    is_restored = nodes[origin(node.inputs[1])[0]].op in groups.RESTORES
    return replace(
        table,
        source="checkpoint" if is_restored else "constants",
        size=keys.size,
        entries=entries,
        checksum=checksum,
    )
