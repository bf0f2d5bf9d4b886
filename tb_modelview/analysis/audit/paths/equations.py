"""Sets of texts that are defined by each other, as in a loop, solved without recursion."""

from collections.abc import Callable, Collection, Hashable, Sequence
from typing import Generic, NamedTuple, TypeVar

from tb_modelview.analysis.audit.paths.texts import ANYTHING, MOST_TEXTS, Text

Key = TypeVar("Key", bound=Hashable)


class Equation(NamedTuple):
    """A set is `known` with all its sources' texts, or with what `combine` makes of them."""

    known: Collection[Text] = ()
    sources: Sequence[Hashable] = ()
    combine: Callable[[list[set[Text]]], set[Text]] | None = None


class Solver(Generic[Key]):
    """Each set is worked out once, and only if it is needed. One that grows too large is cut off
    and given ANYTHING, so every cycle ends."""

    def __init__(self, equation_of: Callable[[Key], Equation]) -> None:
        self._equation_of = equation_of
        self._solved: dict[Hashable, set[Text]] = {}

    def texts(self, key: Key) -> set[Text]:
        if key not in self._solved:
            self._solve(self._discover(key))
        return self._solved[key]

    def _discover(self, first: Key) -> dict[Hashable, Equation]:
        equations: dict[Hashable, Equation] = {}
        pending: list[Hashable] = [first]
        while pending:
            key = pending.pop()
            if key not in equations and key not in self._solved:
                equations[key] = self._equation_of(key)  # type: ignore[arg-type]
                pending += equations[key].sources
        return equations

    def _solve(self, equations: dict[Hashable, Equation]) -> None:
        solved = self._solved
        users: dict[Hashable, list[Hashable]] = {}
        for key, equation in equations.items():
            solved[key] = set()
            _grow(solved[key], equation.known)
            for source in dict.fromkeys(equation.sources):
                users.setdefault(source, []).append(key)
        changed = dict.fromkeys(users)
        while changed:
            source, _ = changed.popitem()
            for key in users.get(source, ()):
                _, sources, combine = equations[key]
                fresh = combine([solved[s] for s in sources]) if combine else solved[source]
                if _grow(solved[key], fresh):
                    changed[key] = None


def _grow(held: set[Text], texts: Collection[Text]) -> bool:
    size = len(held)
    for text in [text for text in texts if text not in held]:
        held.add(text if len(held) < MOST_TEXTS else ANYTHING)
    return len(held) > size
