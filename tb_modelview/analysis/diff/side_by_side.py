"""The layers of two versions in running order, each beside its counterpart."""

from dataclasses import dataclass

from tb_modelview.analysis.cost.summary import SummaryRow, summary
from tb_modelview.analysis.dataflow.flows import Subject
from tb_modelview.analysis.diff.by_layer import layer_pairs
from tb_modelview.analysis.diff.structure import signature_pair
from tb_modelview.model.meta_graph import MetaGraph


@dataclass(frozen=True, kw_only=True)
class LayerPair:
    old: SummaryRow | None
    new: SummaryRow | None


@dataclass(frozen=True, kw_only=True)
class SideBySide:
    signature: str
    rows: tuple[LayerPair, ...]


def side_by_side(old: MetaGraph, new: MetaGraph, signature: str | None) -> SideBySide:
    old_key, key = signature_pair(old, new, signature)
    before, after = summary(old, Subject(old_key)).layers, summary(new, Subject(key)).layers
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
