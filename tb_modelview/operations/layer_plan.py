"""What the two children are told, to compare their models layer by layer."""

from pathlib import Path
from typing import Any

from tb_modelview import limits
from tb_modelview.analysis.cost.nodes import node_costs
from tb_modelview.analysis.dataflow.flows import Subject
from tb_modelview.analysis.diff.result import LayerError
from tb_modelview.analysis.diff.stages.matching import Matching
from tb_modelview.formats.dtypes import element_count
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.refs import parse_tensor
from tb_modelview.model.signatures import Signature
from tb_modelview.operations.batching import Feed
from tb_modelview.shapes.engine import fact_of

_ROWS_OF_UNKNOWN_SIZE = 4


def layer_plan(
    metas: tuple[MetaGraph, MetaGraph],
    signatures: list[Signature],
    ends: tuple[dict[str, str], dict[str, str]],
    feeds: list[Feed],
    scratch: Path,
) -> dict[str, Any]:
    matching = Matching(*metas, (signatures[0].key, signatures[1].key))
    old, new = matching.points(*ends)
    rows = limits.LAYER_ROWS
    for stage, points in ((matching.old, old), (matching.new, new)):
        facts = node_costs(stage.meta, Subject(stage.key)).facts
        sizes = [element_count(fact_of(facts, parse_tensor(p.tensor)).shape) for p in points]
        rows = min(rows, limits.LAYER_BYTES // (4 * sum(filter(None, sizes)) + 1))
        rows = min(rows, _ROWS_OF_UNKNOWN_SIZE) if None in sizes else rows
    return {
        "old": old,
        "new": new,
        "postponed": matching.postponed_scalings(),
        "rows": max(rows, 1),
        "may_cut": not any(feed.is_fixed for feed in feeds)
        and all(feed.calls > 1 or (feed.rows or 0) > 2 for feed in feeds),
        "path": str(scratch / "layers"),
        # A TFLite op has the name of one layer, but gives the result of several.
        "has_same_names": all(meta.model.kind != "tflite" for meta in metas),
    }


def layer_rows(answer: dict[str, Any]) -> tuple[LayerError, ...]:
    """JSON has turned tuples into lists, and Inf into text."""
    lists, numbers = ("covers", "other_nodes"), ("error", "added")
    return tuple(
        LayerError(
            **row
            | {key: tuple(row[key]) for key in lists}
            | {key: float(row[key]) for key in numbers}
        )
        for row in answer["layers"]
    )
