"""Lookup tables: where each gets its entries, how many, and the first few."""

import itertools
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from tb_modelview.analysis.dataflow.constants import (
    asset_holders,
    constant_strings,
    constant_tensor,
)
from tb_modelview.analysis.weights.variables import load_flow
from tb_modelview.errors import Refused, Unreadable
from tb_modelview.formats.values import Values, constant_values, plain
from tb_modelview.model import op_groups as groups
from tb_modelview.model.body import Node
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.refs import Tensor
from tb_modelview.storage.location import File

_SHOWN = 10
WHOLE_LINE, LINE_NUMBER = -2, -1


@dataclass(frozen=True, kw_only=True)
class LookupTable:
    node: str
    key_dtype: str | None
    value_dtype: str | None
    source: Literal["asset", "constants", "checkpoint", "unknown"] = "unknown"
    asset: str | None = None
    size: int | None = None
    entries: tuple[tuple[Any, Any], ...] = ()
    identity: str = field(default="", repr=False, compare=False)
    checksum: int = field(default=0, repr=False)  # of all entries, for diffs


def lookup_tables(meta: MetaGraph) -> tuple[LookupTable, ...]:
    return meta.memo.only("lookup tables", lambda: _lookup_tables(meta))


def table_identity(meta: MetaGraph, node: Node) -> str:
    """Nodes with one shared name are one table, wherever they stand."""
    return str(meta.graph.attr(node, "shared_name") or node.origin)


def _lookup_tables(meta: MetaGraph) -> tuple[LookupTable, ...]:
    graph = meta.graph
    if groups.TABLES.isdisjoint(graph.op_counts):
        return ()
    flow = load_flow(meta)
    assets = asset_holders(meta, flow.tracer)

    tables = {
        table_identity(meta, node): LookupTable(
            node=node.origin,
            identity=table_identity(meta, node),
            key_dtype=graph.attr(node, "key_dtype"),
            value_dtype=graph.attr(node, "value_dtype"),
        )
        for node in (*flow.body.listed, *graph.main.listed)
        if node.op in groups.TABLES
    }
    for node in flow.body.listed:
        if node.op not in groups.TABLE_INITIALIZERS or len(node.inputs) < 2:
            continue
        table = flow.tracer.source_node(node.inputs[0])
        if table is None or table.op not in groups.TABLES:
            continue
        name = table_identity(meta, table)
        if node.op in groups.TABLE_FILES:
            filename = assets.get(flow.tracer.source(node.inputs[1])[0])
            tables[name] = _from_file(meta, tables[name], node, filename)
        else:
            tables[name] = _from_tensors(meta, tables[name], node)
    return tuple(tables.values())


def _from_file(
    meta: MetaGraph, table: LookupTable, node: Node, filename: str | None
) -> LookupTable:
    file = meta.model.asset(filename) if filename else None
    table = replace(table, source="asset" if filename else "unknown", asset=filename)
    if file is None:
        return table
    delimiter = meta.graph.attr(node, "delimiter") or "\t"
    offset = meta.graph.attr(node, "offset", 0)

    def cell(number: int, line: str, attribute: str) -> Any:
        column = meta.graph.attr(node, attribute, WHOLE_LINE)
        if column < 0:
            return number + offset if column == LINE_NUMBER else line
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


def _from_tensors(meta: MetaGraph, table: LookupTable, node: Node) -> LookupTable:
    tracer = load_flow(meta).tracer

    def values_of(tensor: Tensor) -> Values | None:
        source, checkpoint = tracer.source_node(tensor), meta.model.checkpoint
        if source and source.op == "Cast" and source.inputs:
            tensor = source.inputs[0]
            source = tracer.source_node(tensor)
        if (constant := constant_tensor(source)) is not None:
            return constant_values(constant, meta.model.source)
        if source and source.op in groups.RESTORES and checkpoint and len(source.inputs) > 1:
            keys = constant_strings(meta, tracer.source_node(source.inputs[1]))
            port = tracer.source(tensor)[1]
            if port < len(keys) and keys[port] in checkpoint.entries:
                return checkpoint.values(checkpoint.entries[keys[port]])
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
    except (Unreadable, Refused):
        return table
    source = tracer.source_node(node.inputs[1])
    is_restored = source is not None and source.op in groups.RESTORES
    return replace(
        table,
        source="checkpoint" if is_restored else "constants",
        size=keys.size,
        entries=entries,
        checksum=checksum,
    )
