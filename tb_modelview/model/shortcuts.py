"""Finding a few wanted things from many starting points, without walking all the graph for each.

    head_1, head_2, ... head_500 -> (10,000 nodes) -> ReadFile

The first head walks the 10,000 and notes that each leads only to the ReadFile. Every other head
then takes one step.
"""

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Generic, TypeVar

Vertex = TypeVar("Vertex", bound=Hashable)
Wanted = TypeVar("Wanted")


class Shortcuts(Generic[Vertex, Wanted]):
    """Stretches of the graph that add nothing wanted are walked once, and then skipped."""

    def __init__(
        self,
        needed_by: Callable[[Vertex], Sequence[Vertex]],
        wanted_at: Callable[[Vertex], Sequence[Wanted]],
    ) -> None:
        self._needed_by = needed_by
        self._wanted_at = wanted_at
        # For each vertex, the nearest that leads to the same wanted things; None if there are none.
        self._shortcut: dict[Vertex, Vertex | None] = {}
        self._kept: dict[Vertex, tuple[Sequence[Wanted], set[Vertex]]] = {}

    def wanted_from(self, roots: Iterable[Vertex]) -> list[Wanted]:
        """In no particular order."""
        pending, seen = list(roots), set()
        found: list[Wanted] = []
        for root in pending:
            self._explore(root)
        while pending:
            vertex = self._shortcut[pending.pop()]
            if vertex is not None and vertex not in seen:
                seen.add(vertex)
                wanted, further = self._kept[vertex]
                found += wanted
                pending += further
        return found

    def _explore(self, root: Vertex) -> None:
        """Each vertex is settled after those that it needs, unless a cycle leads back to it."""
        pending: list[tuple[Vertex, Sequence[Vertex] | None]] = [(root, None)]
        while pending:
            vertex, needed = pending.pop()
            if needed is not None:
                self._settle(vertex, needed)
            elif vertex not in self._shortcut:
                self._shortcut[vertex], needed = vertex, self._needed_by(vertex)
                pending += [(vertex, needed), *((other, None) for other in needed)]

    def _settle(self, vertex: Vertex, needed: Sequence[Vertex]) -> None:
        wanted = self._wanted_at(vertex)
        further = {found for other in needed if (found := self._shortcut[other]) is not None}
        further.discard(vertex)
        covering = (other for other in further if self._covers(other, further))
        shortcut = vertex if wanted else next(covering, vertex if further else None)
        self._shortcut[vertex] = shortcut
        if shortcut == vertex:
            self._kept[vertex] = wanted, further

    def _covers(self, vertex: Vertex, others: set[Vertex]) -> bool:
        """Whether it leads straight to all the others. One that is not yet settled never does."""
        kept = self._kept.get(vertex)
        return kept is not None and all(other == vertex or other in kept[1] for other in others)
