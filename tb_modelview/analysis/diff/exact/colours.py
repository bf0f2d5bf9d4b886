"""A hash of each vertex with all that it leads to, whatever the order of the walk.

Colours sort what has no order, and lead to a difference. They never prove two things the same:
they do not tell one shared vertex from two equal ones.
"""

import hashlib
from collections.abc import Hashable, Iterator, Mapping
from functools import lru_cache
from itertools import chain

from tb_modelview.analysis.diff.exact.vertex import Vertex


@lru_cache(maxsize=2**12)
def _own(label: Hashable) -> int:
    """Python's own hash of a text differs from run to run, and so would what is told."""
    return int.from_bytes(hashlib.blake2b(repr(label).encode(), digest_size=7).digest(), "big")


class Colours:
    def __init__(
        self,
        numbers: Mapping[Vertex, int] | None = None,
        marks: Mapping[str, Hashable] | None = None,
    ) -> None:
        """With `numbers`, the walk stops at those vertices and enters no group.

        `marks` tell weights apart, by their keys.
        """
        self._numbers = numbers or {}
        self._is_deep = numbers is None
        self._marks = marks or {}
        self._known: dict[Vertex, int] = {}

    def of(self, vertex: Vertex) -> int:
        if vertex not in self._known:
            for component in self._components(vertex):
                self._colour(component)
        return self._known[vertex]

    def _next(self, vertex: Vertex) -> Iterator[Vertex]:
        return chain(vertex.edges, vertex.group) if self._is_deep else iter(vertex.edges)

    def _components(self, start: Vertex) -> Iterator[list[Vertex]]:
        """Each cycle as a whole, after all that it leads to: the path-based algorithm."""
        places, unfinished, heads = {start: 0}, [start], [0]
        walk = [(start, self._next(start))]
        while walk:
            vertex, rest = walk[-1]
            for other in rest:
                if other in self._known or other in self._numbers:
                    continue
                if other not in places:
                    places[other] = len(unfinished)
                    heads.append(len(unfinished))
                    unfinished.append(other)
                    walk.append((other, self._next(other)))
                    break
                while heads[-1] > places[other]:
                    heads.pop()
            else:
                walk.pop()
                if heads[-1] == places[vertex]:
                    first = heads.pop()
                    yield unfinished[first:]
                    del unfinished[first:]

    def _colour(self, component: list[Vertex]) -> None:
        own = [self._mixed(vertex) for vertex in component]
        whole = hash(tuple(sorted(own)))
        for vertex, colour in zip(component, own, strict=True):
            self._known[vertex] = hash((colour, whole))

    def _mixed(self, vertex: Vertex) -> int:
        edges = [self._so_far(other) for other in vertex.edges]
        group = sorted(map(self._so_far if self._is_deep else self._at_a_glance, vertex.group))
        return hash(
            (_own(vertex.label), self._marks.get(vertex.weight or "", ()), *edges, (), *group)
        )

    def _so_far(self, vertex: Vertex) -> int:
        return self._known.get(vertex) or self._at_a_glance(vertex)

    def _at_a_glance(self, vertex: Vertex) -> int:
        number = self._numbers.get(vertex)
        return _own(vertex.label) if number is None else number
