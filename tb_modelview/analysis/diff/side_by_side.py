"""The layers of two versions in running order, each beside its counterpart."""

from dataclasses import dataclass

from tb_modelview.analysis.cost.summary import SummaryRow, summary
from tb_modelview.analysis.dataflow.flows import Subject
from tb_modelview.analysis.diff.by_layer import layer_pairs
from tb_modelview.analysis.diff.structure import compared_picture, signature_pair
from tb_modelview.analysis.layers.tree import layer_tree
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.programs.opened import wholly_opened


@dataclass(frozen=True, kw_only=True)
class LayerPair:
    old: SummaryRow | None
    new: SummaryRow | None


@dataclass(frozen=True, kw_only=True)
class SideBySide:
    signature: str
    rows: tuple[LayerPair, ...]


def side_by_side(old: MetaGraph, new: MetaGraph, signature: str | None) -> SideBySide:
    old, new = wholly_opened(old), wholly_opened(new)
    old_key, key = signature_pair(old, new, signature)
    before, after = _working(old, old_key, new), _working(new, key, old)
    names = {a.name: b.name for a, b in layer_pairs(old, new, old_key, key).items()}
    places = {row.name: place for place, row in enumerate(after)}
    partners: dict[int, SummaryRow] = {}
    gone: dict[int, list[SummaryRow]] = {}  # by the place of the layer that they came after
    last = -1
    for row in before:
        place = places.get(names.get(row.name, ""))
        if place is None or place in partners:
            gone.setdefault(last, []).append(row)
        else:
            partners[last := place] = row
    rows = [LayerPair(old=row, new=None) for row in gone.get(-1, ())]
    for place, row in enumerate(after):
        rows.append(LayerPair(old=partners.get(place), new=row))
        rows += [LayerPair(old=other, new=None) for other in gone.get(place, ())]
    return SideBySide(signature=key, rows=tuple(rows))


def _working(meta: MetaGraph, key: str, other: MetaGraph) -> list[SummaryRow]:
    """Without the layers that only copy a value, as a freezer leaves them."""
    leaf_of = layer_tree(meta, Subject(key)).leaf_of
    drawn = {
        leaf_of[box].name for box in compared_picture(meta, key, other).boxes if box in leaf_of
    }
    idle = {layer.name for layer in leaf_of.values()} - drawn
    return [row for row in summary(meta, Subject(key)).layers if row.name not in idle]
