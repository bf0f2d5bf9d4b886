"""Results that are computed once, however many threads ask at the same time."""

import heapq
import itertools
import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any, Generic, TypeVar, cast

T = TypeVar("T")


class _Slot:
    """A slow result never holds up those in other slots."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.is_filled = False
        self.value: Any = None
        self.seconds = 0.0
        self.size = 0
        self.worth = (0.0, 0)  # of two that are worth the same, the later used ranks higher

    def get(self, compute: Callable[[], T]) -> T:
        with self.lock:
            if not self.is_filled:
                started = time.thread_time()
                self.value = compute()
                self.seconds, self.is_filled = time.thread_time() - started, True
            return cast(T, self.value)


class Memo:
    """Keeps the `most` latest results."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._guard = threading.Lock()
        self._slots: OrderedDict[Hashable, _Slot] = OrderedDict()

    def get(self, key: Hashable, compute: Callable[[], T]) -> T:
        with self._guard:
            slot = self._slots.setdefault(key, _Slot())
            self._slots.move_to_end(key)
            if len(self._slots) > self._most:
                self._slots.popitem(last=False)
        return slot.get(compute)


class Results:
    """What is derived from one graph, kept by what it cost and by its size in nodes.

    A result's worth is its seconds for each node, plus a floor that rises to the worth of whatever
    was last dropped; using it again renews that (the GreedyDual-Size rule). So shapes that took 4 s
    outlast a hundred views of functions that took 2 ms each, but not for ever if nobody asks again.
    """

    _LEAST_ROOM, _ROOM_FOR_LARGEST, _LEAST_SIZE = 50_000, 16, 100

    def __init__(self) -> None:
        self._guard = threading.Lock()
        self._slots: dict[Hashable, _Slot] = {}
        # A heap, whose worths may lag.
        self._cheapest: list[tuple[tuple[float, int], Hashable]] = []
        self._order = itertools.count()
        self._floor = 0.0
        self._total = 0
        self._room = self._LEAST_ROOM

    def only(self, name: str, compute: Callable[[], T]) -> T:
        """For a result of which a graph has just one. It stays."""
        with self._guard:
            slot = self._slots.setdefault(name, _Slot())
        return slot.get(compute)

    def get(
        self, key: tuple[Hashable, ...], compute: Callable[[], T], size: Callable[[T], int]
    ) -> T:
        with self._guard:
            slot = self._slots.setdefault(key, _Slot())
        try:
            value = slot.get(compute)
        finally:
            with self._guard:
                if self._slots.get(key) is slot:
                    self._account(key, slot, size)
        return value

    def _account(self, key: Hashable, slot: _Slot, size: Callable[[Any], int]) -> None:
        if not slot.is_filled:  # it was refused
            del self._slots[key]
            return
        is_new = not slot.size
        if is_new:
            slot.size = max(size(slot.value), self._LEAST_SIZE)
            self._room = max(self._room, slot.size * self._ROOM_FOR_LARGEST)
            self._total += slot.size
            while self._total > self._room:
                self._drop_cheapest()
        slot.worth = (self._floor + slot.seconds / slot.size, next(self._order))
        if is_new:
            heapq.heappush(self._cheapest, (slot.worth, key))

    def _drop_cheapest(self) -> None:
        worth, key = heapq.heappop(self._cheapest)
        if (renewed := self._slots[key].worth) > worth:
            heapq.heappush(self._cheapest, (renewed, key))
        else:
            self._floor = worth[0]
            self._total -= self._slots.pop(key).size


class once(Generic[T]):  # noqa: N801 - used as a decorator
    """Like `cached_property`, whose lock is class-wide before Python 3.12 and absent after."""

    def __init__(self, compute: Callable[[Any], T]) -> None:
        self._compute = compute
        self._name = compute.__name__
        self._lock_name = f"_{self._name}_lock"
        self.__doc__ = compute.__doc__

    def __get__(self, instance: Any, owner: type | None = None) -> T:
        if instance is None:
            return cast(T, self)
        state = instance.__dict__
        with state.setdefault(self._lock_name, threading.RLock()):
            if self._name not in state:
                state[self._name] = self._compute(instance)
            state.pop(self._lock_name, None)  # each of a large graph's layers would keep several
        return cast(T, state[self._name])
