"""Walking a tree of layers, or of a table's entries."""

from collections.abc import Iterator, Sequence
from typing import Protocol, TypeVar

T = TypeVar("T", bound="Nested")


class Nested(Protocol):
    @property
    def is_container(self) -> bool: ...

    @property
    def children(self: T) -> Sequence[T]: ...


def leaves(top: T) -> Iterator[T]:
    """In running order. What is no container is its own leaf."""
    pending = [top]
    while pending:
        item = pending.pop()
        if item.is_container:
            pending += reversed(item.children)
        else:
            yield item
