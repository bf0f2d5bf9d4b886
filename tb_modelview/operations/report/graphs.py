"""The graphs of a report, each as the explorer first shows it."""

from tb_modelview.analysis.cost.nodes import node_costs
from tb_modelview.analysis.dataflow.flows import Subject
from tb_modelview.analysis.diff.drawing import diff_outline
from tb_modelview.analysis.graph_view.atlas import Atlas, atlas
from tb_modelview.analysis.graph_view.outline import outline, with_all_sides
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.programs.opened import opened, wholly_opened

_MEASURES = ("flops", "parameters", "activation_bytes")


def atlas_of(
    meta: MetaGraph, key: str, base: MetaGraph | None, room: int, names: list[str]
) -> Atlas:
    """With a `base`, of the changes since that."""
    if base:
        changes = diff_outline(base, meta, key)
        return atlas(
            wholly_opened(meta), Subject(key), changes, room=room, names=names, measures={}
        )
    meta = opened(meta)
    subject = with_all_sides(meta, Subject(key))
    rows = node_costs(meta, subject, ()).rows.values()
    measures = {name: {row.name: getattr(row, name) for row in rows} for name in _MEASURES}
    return atlas(meta, subject, outline(meta, subject), room=room, names=names, measures=measures)
