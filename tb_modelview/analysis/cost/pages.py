"""One page of a cost's rows, sorted over all of them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from tb_modelview.analysis.cost.nodes import CostRow
from tb_modelview.analysis.cost.totals import Cost
from tb_modelview.analysis.structure.paging import Query, natural, select

# Saved links name a column by its title.
_COLUMNS: dict[str, Callable[[CostRow], Any]] = {
    **dict.fromkeys(("Layer", "Node", "Op"), lambda row: natural(row.name)),
    "Parameters": lambda row: row.parameters,
    "FLOPs": lambda row: row.flops,
    "Activations": lambda row: row.activation_bytes,
}


@dataclass(frozen=True, kw_only=True)
class CostPage:
    totals: Cost  # without its rows
    rows: tuple[CostRow, ...]
    row_count: int
    most_flops: int  # of any row


def cost_page(cost: Cost, by: str, query: Query) -> CostPage:
    rows = {"op": cost.by_op, "node": cost.by_node}.get(by, cost.layers)
    if (query.sort or "").removeprefix("-") not in _COLUMNS:
        query = replace(query, sort="-FLOPs" if by == "node" else None)
    count, page = select(rows, query, lambda row: row.name, _COLUMNS)
    return CostPage(
        totals=replace(cost, layers=(), by_op=(), by_node=()),
        rows=tuple(page),
        row_count=count,
        most_flops=max((row.flops for row in rows), default=0),
    )
