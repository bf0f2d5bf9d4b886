"""Which models may be worked on at once, and which stay open, within a budget of memory.

Sizes are measured: what the process gains while requests run is charged to their models. Only a
request that has not run yet needs a forecast, its *claim*. The rule is that all models but the
largest fit in the budget, so the process stays under its idle size, plus the budget, plus the
largest model. With a budget of 256 MB and two models that claim 400 MB each, the second waits
until the first is idle and has been closed. One that claims 20 MB goes ahead beside either.
"""

import contextlib
import threading
import time
from collections import OrderedDict
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from tb_modelview.errors import Busy
from tb_modelview.server import memory

WAIT_SECONDS = 120.0
_SHARE_FOR_MODELS = 7 / 8  # the rest is for what no model is charged: threads, answers, the listing
_LARGE_SHARE = 8  # a claim of over an eighth of the budget takes its turn
_REQUESTS_PER_LARGE_MODEL = 3  # each has working memory of its own


@dataclass(eq=False, kw_only=True)
class Tenant:
    """The place of one model. When it is turned out, `content` is let go of."""

    content: Any = None
    size: float = 0
    claim: float = 0
    users: int = 0

    @property
    def reach(self) -> float:
        return max(self.size, self.claim) if self.users else self.size


class Budget:
    def __init__(self, limit: int) -> None:
        memory.use_one_heap()
        self._limit = limit * _SHARE_FOR_MODELS
        self._tenants: OrderedDict[Hashable, Tenant] = OrderedDict()  # the latest used is last
        self._turns: list[object] = []
        self._changed = threading.Condition()
        self._resident = memory.resident_bytes()
        self._unreturned = 0.0  # of closed models, which the allocator keeps for the next

    def content(self, key: Hashable) -> Any:
        tenant = self._tenants.get(key)
        return tenant and tenant.content

    @contextlib.contextmanager
    def admitted(self, claims: Mapping[Hashable, float], is_wanted: bool) -> Iterator[list[Tenant]]:
        """All at once, so that two requests never each hold what the other waits for.

        What is opened though not `is_wanted`, as for an index, is the first to be closed.
        """
        with self._changed:
            self._wait_for_room(claims)
            tenants = [self._enter(key, claim, is_wanted) for key, claim in claims.items()]
        try:
            yield tenants
        finally:
            with self._changed:
                self._measure()
                for tenant in tenants:
                    tenant.users -= 1
                self._make_room({})
                self._changed.notify_all()

    def _enter(self, key: Hashable, claim: float, is_wanted: bool) -> Tenant:
        is_new = key not in self._tenants
        tenant = self._tenants.setdefault(key, Tenant())
        if is_wanted or is_new:
            self._tenants.move_to_end(key, last=is_wanted)
        tenant.claim = max(claim, tenant.claim if tenant.users else 0)
        tenant.users += 1
        return tenant

    def _wait_for_room(self, claims: Mapping[Hashable, float]) -> None:
        turn, deadline = object(), time.monotonic() + WAIT_SECONDS
        is_large = sum(claims.values()) > self._limit / _LARGE_SHARE
        if is_large:
            self._turns.append(turn)
        try:
            while True:
                self._measure()
                is_next = not is_large or (self._turns[0] is turn and not self._is_crowded(claims))
                if is_next and self._make_room(claims):
                    return
                if not self._changed.wait(deadline - time.monotonic()):
                    raise Busy(
                        "The server's memory is taken by other models. Try again, or start it "
                        "with a larger --modelview_cache_mb."
                    )
        finally:
            if is_large:
                self._turns.remove(turn)
                self._changed.notify_all()

    def _is_crowded(self, claims: Mapping[Hashable, float]) -> bool:
        tenants = (self._tenants[key] for key in claims if key in self._tenants)
        return any(
            tenant.users >= _REQUESTS_PER_LARGE_MODEL and tenant.reach > self._limit
            for tenant in tenants
        )

    def _measure(self) -> None:
        """Growth while no request runs is the host's own, and is charged to nobody."""
        before, self._resident = self._resident, memory.resident_bytes()
        busy = [tenant for tenant in self._tenants.values() if tenant.users]
        claimed = sum(tenant.claim for tenant in busy)
        for tenant in busy:
            share = (self._resident - before) * tenant.claim / claimed
            tenant.size = max(tenant.size + share, 0)

    def _excess(self, claims: Mapping[Hashable, float]) -> float:
        """How far all but the largest would be over the budget, with these claims granted."""
        reaches = {key: tenant.reach for key, tenant in self._tenants.items()}
        reaches.update({key: max(claim, reaches.get(key, 0)) for key, claim in claims.items()})
        spared = [reaches[key] for key in self._needed(claims)]
        return sum(reaches.values()) + self._unreturned - max(spared, default=0) - self._limit

    def _needed(self, claims: Mapping[Hashable, float]) -> set[Hashable]:
        """What cannot be closed: the busy, the wanted and, if nothing is, the latest."""
        busy = {key for key, tenant in self._tenants.items() if tenant.users}
        return busy.union(claims or list(self._tenants)[-1:])

    def _make_room(self, claims: Mapping[Hashable, float]) -> bool:
        """Closes idle models as needed, and tells whether the claims can be granted."""
        if (excess := self._excess(claims)) <= 0:
            return True
        needed = self._needed(claims)
        is_alone = needed <= claims.keys()  # then it goes ahead whatever it takes
        idle = [key for key in self._tenants if key not in needed]
        if claims and not is_alone and excess > sum(self._tenants[key].size for key in idle):
            return False
        # Collecting is slow, so a little more goes than must.
        wanted, closed = excess + self._limit / _LARGE_SHARE, 0.0
        for key in idle:
            if closed < wanted:
                tenant = self._tenants.pop(key)
                closed, tenant.content = closed + tenant.size, None
        if idle:
            self._collect(closed)
        return is_alone or self._excess(claims) <= 0

    def _collect(self, closed: float) -> None:
        memory.give_back()
        before, self._resident = self._resident, memory.resident_bytes()
        # The next models will seem smaller than they are by what was not returned.
        unreturned = self._unreturned + closed - (before - self._resident)
        self._unreturned = min(max(unreturned, 0), self._limit / 2)
