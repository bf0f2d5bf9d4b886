"""Lookup tables: where each gets its entries, how many, and the first few."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from tb_modelview import limits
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
_MOST_READ = 5_000_000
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
    initializer: Node | None = field(default=None, repr=False, compare=False)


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
        tables[name] = replace(tables[name], initializer=node)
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
    size, declared = _line_count(file), meta.graph.attr(node, "vocab_size", -1)
    size = min(size, declared) if declared > 0 else size
    lines = [
        line.decode("utf-8", "backslashreplace")[:200] for line in file.read(0, 2**16).splitlines()
    ]
    entries = tuple(_file_entries(meta, node, lines[: min(size, _SHOWN)]))
    return replace(table, size=size, entries=entries)


def _file_entries(meta: MetaGraph, node: Node, lines: list[str]) -> Iterator[tuple[Any, Any]]:
    delimiter = meta.graph.attr(node, "delimiter") or "\t"
    offset = meta.graph.attr(node, "offset", 0)
    key, value = (meta.graph.attr(node, name, WHOLE_LINE) for name in ("key_index", "value_index"))

    def cell(number: int, line: str, column: int) -> Any:
        if column < 0:
            return number + offset if column == LINE_NUMBER else line
        return next(itertools.islice(line.split(delimiter), column, None), None)

    return ((cell(i, line, key), cell(i, line, value)) for i, line in enumerate(lines))


def all_entries(meta: MetaGraph, table: LookupTable) -> dict[Any, Any] | None:
    """None if they are unknown, or too many."""
    node = table.initializer
    if node is None or table.size is None or table.size > _MOST_READ:
        return None
    if file := table.asset and meta.model.asset(table.asset):
        if file.size > limits.VOCABULARY_BYTES:
            return None
        # TensorFlow drops every carriage return.
        lines = file.read().decode("utf-8", "backslashreplace").replace("\r", "").split("\n")
        return dict(_file_entries(meta, node, lines[: table.size]))
    keys, values = _values_of(meta, node.inputs[1]), _values_of(meta, node.inputs[-1])
    if keys is None or values is None or keys.size != values.size:
        return None
    return dict(zip(_whole(keys), _whole(values), strict=True))


def _whole(values: Values) -> list[Any]:
    items = values.read(0, values.size).tolist()
    return [i.decode("utf-8", "backslashreplace") if isinstance(i, bytes) else i for i in items]


def _line_count(file: File) -> int:
    ends_open = file.size > 0 and file.read(file.size - 1, 1) != b"\n"
    return sum(piece.count(b"\n") for piece in file.pieces()) + ends_open


def _values_of(meta: MetaGraph, tensor: Tensor) -> Values | None:
    tracer = load_flow(meta).tracer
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


def _from_tensors(meta: MetaGraph, table: LookupTable, node: Node) -> LookupTable:
    try:
        keys, values = _values_of(meta, node.inputs[1]), _values_of(meta, node.inputs[-1])
        if keys is None:
            return table
        count = min(keys.size, _SHOWN)
        is_paired = values is not None and values.size == keys.size
        seconds = plain(values.read(0, count)) if values and is_paired else [None] * count
        entries = tuple(zip(plain(keys.read(0, count)), seconds, strict=True))
        checksum = hash((keys.checksum(), values.checksum() if values else 0))
    except (Unreadable, Refused):
        return table
    source = load_flow(meta).tracer.source_node(node.inputs[1])
    is_restored = source is not None and source.op in groups.RESTORES
    return replace(
        table,
        source="checkpoint" if is_restored else "constants",
        size=keys.size,
        entries=entries,
        checksum=checksum,
    )
