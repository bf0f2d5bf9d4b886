"""One picture of two graphs: the new one, with the nodes that were removed put back in."""

from tb_modelview.analysis.dataflow.flows import Subject
from tb_modelview.analysis.diff.models import structure
from tb_modelview.analysis.graph_view.outline import Outline
from tb_modelview.analysis.graph_view.picture import Link, Picture, picture
from tb_modelview.model.meta_graph import MetaGraph


def diff_outline(old: MetaGraph, new: MetaGraph, signature: str | None) -> Outline:
    key = new.signature(signature).key
    old_key = key if key in old.signatures else old.signature().key
    memo_key = ("diff outline", old.model.file.location, old.model.file.stat, old.index, key)

    def arrange() -> Outline:
        # Equal blocks of the new model may each have changed in its own way.
        return Outline(new, Subject(key), _merged(old, new, old_key, key), "off")

    return new.memo.get(memo_key, arrange, Outline.size)


def _merged(old: MetaGraph, new: MetaGraph, old_key: str, key: str) -> Picture:
    found = structure(old, new, old_key, key)
    before, after = picture(old, Subject(old_key)), picture(new, Subject(key))
    statuses = {change.node: change for change in found.changes if change.status != "removed"}
    gone = [name for name in before.boxes if name not in found.pairs]
    names = {
        **found.pairs,
        **{name: f"{name} (removed)" if name in after.boxes else name for name in gone},
    }

    boxes = {name: box.with_links(list(box.links)) for name, box in after.boxes.items()}
    for name, change in statuses.items():
        boxes[name].status, boxes[name].changes = change.status, change.details
    for name, box in before.boxes.items():
        links = [Link(names[link.source], link.port) for link in box.links if link.source in names]
        if name in found.pairs:
            boxes[names[name]].links += [link for link in links if link.source not in after.boxes]
        else:
            removed = boxes[names[name]] = box.with_links(links)
            removed.id, removed.status = names[name], "removed"
    return Picture(flow=after.flow, boxes=boxes, folded=after.folded, is_diff=True)
