"""Results that are computed once, however many threads ask at the same time."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any, Generic, TypeVar, cast

T = TypeVar("T")
_Slot = tuple["threading.RLock", list[Any]]


class Memo:
    """Keeps the `most` latest results. A slow key never holds up the others.

    With `keep_named`, a result whose key is a plain string stays for good: there are few of them,
    and a walk over many signatures must not push them out.
    """

    def __init__(self, most: int = 32, keep_named: bool = False) -> None:
        self._most = most
        self._keep_named = keep_named
        self._guard = threading.Lock()
        self._slots: OrderedDict[Hashable, _Slot] = OrderedDict()
        self._named: dict[str, _Slot] = {}

    def get(self, key: Hashable, compute: Callable[[], T]) -> T:
        with self._guard:
            if self._keep_named and isinstance(key, str):
                lock, held = self._named.setdefault(key, (threading.RLock(), []))
            else:
                lock, held = self._slots.setdefault(key, (threading.RLock(), []))
                self._slots.move_to_end(key)
                if len(self._slots) > self._most:
                    self._slots.popitem(last=False)
        with lock:
            if not held:
                held.append(compute())
            return cast(T, held[0])

    def values(self) -> list[Any]:
        with self._guard:
            return [held[0] for _, held in (*self._named.values(), *self._slots.values()) if held]


class once(Generic[T]):  # noqa: N801 - used as a decorator
    """Like `cached_property`, whose lock is class-wide before Python 3.12 and absent after."""

    def __init__(self, compute: Callable[[Any], T]) -> None:
        self._compute = compute
        self._name = compute.__name__
        self.__doc__ = compute.__doc__

    def __get__(self, instance: Any, owner: type | None = None) -> T:
        if instance is None:
            return cast(T, self)
        state = instance.__dict__
        with state.setdefault(f"_{self._name}_lock", threading.RLock()):
            if self._name not in state:
                state[self._name] = self._compute(instance)
        return cast(T, state[self._name])
