"""All that a box depends on, or that depends on it. An If or While is followed value by value."""

from collections.abc import Iterator

from tb_modelview.analysis.graph_view.groups import members
from tb_modelview.analysis.graph_view.outline import Outline
from tb_modelview.analysis.graph_view.picture import CONTROL, Box, Link

Vertex = tuple[str, int | None]  # a box as a whole, or one output of an If or While


def traced(outline: Outline, start: str, downstream: bool) -> dict[str, float]:
    boxes = outline.picture.boxes
    neighbours: dict[Vertex, list[Vertex]] = {}
    for box in boxes.values():
        for before, after in _steps(boxes, box):
            origin, end = (before, after) if downstream else (after, before)
            neighbours.setdefault(origin, []).append(end)
    item = outline.groups.get(start) or boxes.get(start)
    found: list[Vertex] = []
    for box in members(item) if item else []:
        found += [(box.id, None), *((box.id, port) for _, port in box.passes)]
    seen = set(found)
    for vertex in found:
        fresh = [other for other in dict.fromkeys(neighbours.get(vertex, ())) if other not in seen]
        seen.update(fresh)
        found += fresh
    return {name: 1.0 for name, _ in seen}


def _steps(boxes: dict[str, Box], box: Box) -> Iterator[tuple[Vertex, Vertex]]:
    def given(link: Link) -> Vertex:
        source = boxes.get(link.source)
        return link if source and source.passes else (link.source, None)

    whole, passed = (box.id, None), {link for link, _ in box.passes}
    for link in box.links:
        if link not in passed:  # a condition decides about every output
            yield given(link), whole
        if given(link)[1] is not None:
            yield (link.source, None), link
    for link, port in box.passes:
        yield given(link), (box.id, port)
        yield whole, (box.id, port)
        yield (box.id, port), (box.id, CONTROL)
