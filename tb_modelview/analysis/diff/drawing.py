"""One picture of two graphs: the new one, with the nodes that were removed put back in."""

import re
from collections import Counter
from collections.abc import Callable
from itertools import islice

from tb_modelview import limits
from tb_modelview.analysis.dataflow.flows import Subject
from tb_modelview.analysis.diff.structure import compared_picture, signature_pair, structure
from tb_modelview.analysis.graph_view.outline import Outline
from tb_modelview.analysis.graph_view.picture import Link, Picture
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.programs.opened import wholly_opened
from tb_modelview.model.refs import scope_of


def diff_outline(old: MetaGraph, new: MetaGraph, signature: str | None) -> Outline:
    old, new = wholly_opened(old), wholly_opened(new)
    old_key, key = signature_pair(old, new, signature)
    memo_key = ("diff outline", old.model.file.location, old.model.file.stat, old.index, key)

    def arrange() -> Outline:
        # Equal blocks of the new model may each have changed in its own way.
        return Outline(new, Subject(key), _merged(old, new, old_key, key), "off")

    return new.memo.get(memo_key, arrange, Outline.size)


def _merged(old: MetaGraph, new: MetaGraph, old_key: str, key: str) -> Picture:
    found = structure(old, new, old_key, key)
    before, after = compared_picture(old, old_key, new), compared_picture(new, key, old)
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
    homes = _new_scopes(found.pairs, after)
    scopes = {names[name]: homes(scope_of(name)) for name in gone}
    return Picture(flow=after.flow, boxes=boxes, folded=after.folded, is_diff=True, scopes=scopes)


def _prefixes(name: str) -> list[str]:
    return [name[: slash.end()] for slash in islice(re.finditer("/", name), limits.NESTING)]


def _new_scopes(pairs: dict[str, str], after: Picture) -> Callable[[str], str]:
    """Where an old scope lies in the new model, whose generated names may have other numbers."""
    votes = Counter(
        scopes for a, b in pairs.items() for scopes in zip(_prefixes(a), _prefixes(b), strict=False)
    )
    renamed = dict(scopes for scopes, _ in reversed(votes.most_common()))
    taken = {prefix for name in after.boxes for prefix in _prefixes(name)}

    def home(scope: str) -> str:
        known = next((prefix for prefix in reversed(_prefixes(scope)) if prefix in renamed), "")
        start, (label, slash, rest) = renamed.get(known, ""), scope[len(known) :].partition("/")
        is_another = label and f"{start}{label}/" in taken and start != known
        return start + label + " (removed)" * bool(is_another) + slash + rest

    return home
