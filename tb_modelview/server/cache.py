"""Open models. Each is loaded once, however many ask, and again only if its files change."""

import contextlib
import threading
import time
import weakref
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from tb_modelview.errors import Changed
from tb_modelview.formats.source import Identity
from tb_modelview.model.stored import StoredModel
from tb_modelview.operations.entries import Entry
from tb_modelview.operations.reading import read_model
from tb_modelview.server.budget import Budget, Tenant
from tb_modelview.storage.location import File, Location

# Forecasts for a request that has yet to run, as the most that the benchmark models take for each
# byte of their graph. What a model is charged afterwards is measured.
_CLAIM_PER_BYTE = {"binary": 64, "chunked": 16, "text": 16}
_CLAIM_PER_COPIED_BYTE = 4
_SMALLEST_CLAIM = 2**18
_REMOTE_TRUST_SECONDS = 2.0  # asking a store whether a model has changed takes several requests


class _Wanted(NamedTuple):
    location: Location
    encoding: str
    size: int  # of the graph file
    open: Callable[[], StoredModel]
    state: str | None = None  # as the listing saw it


@dataclass(kw_only=True)
class _Open:
    lock: threading.Lock = field(default_factory=threading.Lock)
    model: StoredModel | None = None
    state: str | None = None
    checked_at: float = 0


class ModelCache:
    def __init__(self, budget: int) -> None:
        self._budget = Budget(budget)
        self._lock = threading.Lock()
        # A job or a download may outlast its model's stay. It is then taken back, not loaded twice.
        self._alive: weakref.WeakValueDictionary[Location, StoredModel]
        self._alive = weakref.WeakValueDictionary()

    def holding(
        self, *entries: Entry, copies: bool = False, is_wanted: bool = True
    ) -> contextlib.AbstractContextManager[list[StoredModel]]:
        """The models as they are now. `copies` is for work that reads a graph with its weights."""
        wanted = [
            _Wanted(
                e.location, e.summary.encoding or "binary", e.graph_size, e.open, e.summary.state
            )
            for e in entries
        ]
        for entry in entries:
            entry.require_readable()
        return self._holding(wanted, copies, is_wanted)

    @contextlib.contextmanager
    def lend(self, file: File, identity: Identity) -> Iterator[StoredModel]:
        """For the listing, so that a file which it must parse whole is not parsed again."""
        wanted = _Wanted(
            file.location, identity.encoding, file.size, lambda: read_model(file, identity)
        )
        with self._holding([wanted], copies=False, is_wanted=False) as (model,):
            if model.file.stat.version != file.stat.version:
                raise Changed(file)
            yield model

    @contextlib.contextmanager
    def _holding(
        self, wanted: list[_Wanted], copies: bool, is_wanted: bool
    ) -> Iterator[list[StoredModel]]:
        claims: dict[Hashable, float] = {w.location: self._claim(w, copies) for w in wanted}
        with self._budget.admitted(claims, is_wanted) as tenants:
            places = {key: self._place(tenant) for key, tenant in zip(claims, tenants, strict=True)}
            models = [self._current(places[each.location], each) for each in wanted]
            try:
                yield models
            except Changed:
                for place in places.values():
                    place.checked_at = 0
                raise
            finally:
                # Nothing here may keep a model from being collected when its tenant is closed.
                models.clear()
                places.clear()

    def _claim(self, wanted: _Wanted, copies: bool) -> float:
        place: _Open | None = self._budget.content(wanted.location)
        parsed = place.model.source.parsed_bytes if place and place.model else 0
        size = parsed or wanted.size  # once it is parsed, the weights are known to be skipped
        copied = wanted.size * _CLAIM_PER_COPIED_BYTE if copies else 0
        per_byte = _CLAIM_PER_BYTE.get(wanted.encoding, _CLAIM_PER_BYTE["binary"])
        return _SMALLEST_CLAIM + size * per_byte + copied

    def _place(self, tenant: Tenant) -> _Open:
        with self._lock:
            place: _Open = tenant.content or _Open()
            tenant.content = place
            return place

    def _current(self, place: _Open, wanted: _Wanted) -> StoredModel:
        with place.lock:
            model, place.model = place.model or self._alive.get(wanted.location), None
            if model is None or not self._is_current(model, place, wanted):
                model = None  # the old one goes before the new one comes
                model = self._alive[wanted.location] = wanted.open()
                place.checked_at = time.monotonic()
            place.model, place.state = model, wanted.state
            return model

    @staticmethod
    def _is_current(model: StoredModel, place: _Open, wanted: _Wanted) -> bool:
        is_relisted = wanted.state != place.state
        if model.file.may_grow and is_relisted:
            return False  # the listing has found another graph in it
        is_recent = time.monotonic() < place.checked_at + _REMOTE_TRUST_SECONDS
        if wanted.location.backend.remote and is_recent and wanted.state and not is_relisted:
            return True
        place.checked_at = time.monotonic()
        return model.is_current()
