"""The models under the logdir, found in the background and kept up to date."""

import gc
import logging
import secrets
import threading
import time
from collections.abc import Container
from dataclasses import replace

from tb_modelview.errors import ModelViewError, NotFound, unknown
from tb_modelview.memo import Memo
from tb_modelview.operations.discover import Discovery
from tb_modelview.operations.entries import Entry, Lender
from tb_modelview.operations.listing import ModelSummary, in_versions, real_path
from tb_modelview.phrases import as_unicode
from tb_modelview.storage.locate import locate

_LOG = logging.getLogger(__name__)
_FRESH_SECONDS = 1.0
_MODELS_BETWEEN_COLLECTIONS = 200
_IDLE_FACTOR = 4  # rest this many times as long as a walk took


def _addressable(entry: Entry, taken: Container[str]) -> Entry:
    """Under a path that no other model has, and that a browser can send back."""
    path = wanted = as_unicode(entry.summary.path)
    count = 1
    while path in taken:
        count += 1
        path = f"{wanted} ({count})"
    if path == entry.summary.path:
        return entry
    return replace(entry, summary=replace(entry.summary, path=path))


class Catalog:
    """Routes reach a model only by its path here, so no request can name another file."""

    def __init__(self, roots: dict[str, str], follow_links: bool, lend: Lender) -> None:
        self.roots = roots
        # It changes whenever the list does. A page may outlive a server, so none starts at 0.
        self.revision = secrets.randbelow(10**14)
        self.problem: str | None = None
        self.links: dict[str, str] = {}
        self._follow_links = follow_links
        self._lend = lend
        self._grouped = Memo(most=1)
        self._discoveries: dict[str, Discovery] = {}
        self._paths: dict[str, set[str]] = {}  # of each root
        self._entries: dict[str, Entry] = {}
        self._changed = threading.Condition()
        self._wanted = threading.Event()
        self._walks = 0
        self._fresh_until = 0.0
        threading.Thread(target=self._watch, name="modelview-catalog", daemon=True).start()

    @property
    def complete(self) -> bool:
        return self._walks > 0

    def _watch(self) -> None:
        """Walks only when somebody is looking."""
        while True:
            started = time.monotonic()
            try:
                self._walk()
            except Exception as error:
                self.problem = str(error)
                if not isinstance(error, ModelViewError):
                    _LOG.exception("tb-modelview could not walk the logdir")
            rest = (time.monotonic() - started) * _IDLE_FACTOR if self._walks else 0
            with self._changed:
                self._walks += 1
                self._fresh_until = time.monotonic() + max(_FRESH_SECONDS, rest)
                self._wanted.clear()
                self._changed.notify_all()
            self._wanted.wait()
            time.sleep(max(0, self._fresh_until - time.monotonic()))

    def _walk(self) -> None:
        seen: set[str] = set()
        problems = []
        for root in self.roots:
            before = set(seen)
            try:
                self._walk_root(root, seen)
                self._paths[root] = seen - before
            except NotFound as error:
                problems.append(str(error))
            except ModelViewError as error:  # its models are likely still there
                problems.append(str(error))
                seen.update(self._paths.get(root, ()))
        links = {
            as_unicode(link): as_unicode(real)
            for discovery in self._discoveries.values()
            for link, real in discovery.links.items()
        }
        with self._changed:
            for path in self._entries.keys() - seen:
                del self._entries[path]
                self.revision += 1
            if links != self.links:
                self.links = links
                self.revision += 1
        self.problem = " ".join(problems) or None

    def _walk_root(self, root: str, seen: set[str]) -> None:
        if root not in self._discoveries:
            location = locate(root, confined=not self._follow_links)
            self._discoveries[root] = Discovery(
                root=location, prefix=self.roots[root], lend=self._lend
            )
        discovery = self._discoveries[root]
        discovery.root.require()
        for found in discovery.walk():
            entry = _addressable(found, seen)
            seen.add(entry.summary.path)
            if self._entries.get(entry.summary.path) != entry:
                with self._changed:
                    self._entries[entry.summary.path] = entry
                    self.revision += 1
                    self._changed.notify_all()
                if len(seen) % _MODELS_BETWEEN_COLLECTIONS == 0:
                    gc.collect(0)  # each model that was read is a cycle, with memory outside Python

    def entries(self, wait: float = 0) -> list[Entry]:
        """Asks for another walk, and waits up to `wait` seconds for it if the last is old."""
        with self._changed:
            is_stale = time.monotonic() > self._fresh_until + _FRESH_SECONDS
            needed = self._walks + is_stale
            self._wanted.set()
            self._changed.wait_for(lambda: self._walks >= max(needed, 1), wait)
            return list(self._entries.values())

    def summaries(self, wait: float = 0) -> tuple[ModelSummary, ...]:
        self.entries(wait)
        with self._changed:
            revision, entries = self.revision, list(self._entries.values())
        return self._grouped.get(revision, lambda: in_versions(e.summary for e in entries))

    def entry(self, path: str) -> Entry:
        """A path through a link leads to the model too."""
        self._wanted.set()
        with self._changed:
            self._changed.wait_for(lambda: path in self._entries or self.complete, 60)
            found = self._entries.get(path) or self._entries.get(real_path(path, self.links))
            if found is None:
                raise unknown("model", path, "the logdir", self._entries)
            return found
