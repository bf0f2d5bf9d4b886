"""Names for new nodes and functions."""

from collections.abc import Container, Iterable


class Names:
    """Hands out node names that are not yet taken."""

    def __init__(self, taken: Iterable[str], reserved: Container[str] = ()) -> None:
        self._taken = set(taken)
        self._reserved = reserved  # also taken, but too many to copy
        self._next: dict[str, int] = {}

    def __contains__(self, name: str) -> bool:
        return name in self._taken or name in self._reserved

    def fresh(self, wanted: str) -> str:
        name = wanted
        while name in self._taken or name in self._reserved:
            self._next[wanted] = self._next.get(wanted, 0) + 1
            name = f"{wanted}_{self._next[wanted]}"
        self._taken.add(name)
        return name
