"""The canonical order of a graph of vertices, and the comparison of two.

Vertices are numbered as a walk from the roots meets them. Edges have an order of their own; the
members of a group are sorted by what they lead to. Two graphs that agree number for number are the
same, however the order was chosen, so a poor choice among equals can only give a false difference.
"""

from collections.abc import Hashable, Mapping, Sequence

from tb_modelview.analysis.diff.exact.colours import Colours
from tb_modelview.analysis.diff.exact.vertex import Vertex
from tb_modelview.phrases import natural_order

_ROUNDS = 2  # in which ties may resolve themselves, before names decide


class Order:
    def __init__(self, roots: Sequence[Vertex], marks: Mapping[str, Hashable]) -> None:
        self.vertices: list[Vertex] = []
        self.numbers: dict[Vertex, int] = {}
        self._marks = marks
        self._deep = Colours(marks=marks)
        self._seen = 0  # how many vertices' groups
        self._ties: list[list[Vertex]] = []
        for root in roots:
            self._walk(root)
        self._place_groups()
        while self._ties:
            self._break_ties()

    def _walk(self, start: Vertex) -> None:
        numbers, met = self.numbers, [start]
        for vertex in met:
            if vertex not in numbers:
                numbers[vertex] = len(numbers)
                self.vertices.append(vertex)
                met += vertex.edges

    def _place_groups(self) -> None:
        """Only the members that stand out. The others wait, since these may tell them apart."""
        while self._seen < len(self.vertices):
            group = self.vertices[self._seen].group
            self._seen += 1
            if group:
                self._place(self._by_colour([group]))

    def _place(self, classes: list[list[Vertex]]) -> None:
        for alike in classes:
            if len(alike) == 1:
                self._walk(alike[0])
            else:
                self._ties.append(alike)

    def _break_ties(self) -> None:
        for _ in range(_ROUNDS):
            ties, self._ties = self._ties, []
            self._place(self._by_colour(ties))
            self._place_groups()
        ties, self._ties = self._ties, []
        for alike in ties:
            for tied in self._by_colour([alike]):
                if len(tied) > 1:
                    tied.sort(key=lambda v: (self._deep.of(v), natural_order(v.name)))
                for vertex in tied:
                    self._walk(vertex)
            self._place_groups()

    def _by_colour(self, groups: Sequence[Sequence[Vertex]]) -> list[list[Vertex]]:
        """The members that have no number yet, in classes, the smallest of each group first."""
        colours, classes = Colours(self.numbers, self._marks), []
        for group in groups:
            waiting = [vertex for vertex in dict.fromkeys(group) if vertex not in self.numbers]
            found: dict[int, list[Vertex]] = {}
            for vertex in waiting:
                found.setdefault(colours.of(vertex) if len(waiting) > 1 else 0, []).append(vertex)
            classes += [found[c] for _, c in sorted((len(found[c]), c) for c in found)]
        return classes


def first_mismatch(old: Order, new: Order) -> tuple[Vertex, Vertex] | None:
    """None if the graphs are the same. Then they also have the same number of vertices."""
    before, after = old.numbers.__getitem__, new.numbers.__getitem__
    for a, b in zip(old.vertices, new.vertices, strict=False):
        if a.label != b.label or [*map(before, a.edges)] != [*map(after, b.edges)]:
            return a, b
        if (a.group or b.group) and sorted(map(before, a.group)) != sorted(map(after, b.group)):
            return a, b
    return None
