"""The models under the logdir, found in the background and kept up to date."""

import logging
import re
import secrets
import threading
import time
from collections.abc import Callable

from tb_modelview.errors import ModelViewError, unknown
from tb_modelview.model.stored import StoredModel
from tb_modelview.operations.discover import Discovery, Entry, ModelSummary, in_order
from tb_modelview.storage.locate import locate

_LOG = logging.getLogger(__name__)
_FRESH_SECONDS = 1.0
_IDLE_FACTOR = 4  # rest this many times as long as a walk took


def roots_of(logdir: str, logdir_spec: str) -> dict[str, str]:
    """Each root with the prefix of its models' paths. A spec is `name:path,name:path`."""
    if logdir or not logdir_spec:
        return {logdir: ""} if logdir else {}
    roots: dict[str, str] = {}
    for part in logdir_spec.split(","):
        is_named = re.match(r"[^/:]+:(?!//|\\)", part)
        name, path = part.split(":", 1) if is_named else (part.rstrip("/").rpartition("/")[2], part)
        roots[path] = name if name not in roots.values() else f"{name}_{len(roots)}"
    return roots


class Catalog:
    """Routes reach a model only by its path here, so no request can name another file."""

    def __init__(
        self,
        roots: dict[str, str],
        follow_links: bool,
        on_open: Callable[[Entry, StoredModel], None],
    ) -> None:
        self.roots = roots
        # It changes whenever the list does. A page may outlive a server, so none starts at 0.
        self.revision = secrets.randbelow(10**14)
        self.problem: str | None = None
        self._follow_links = follow_links
        self._on_open = on_open
        self._discoveries: dict[str, Discovery] = {}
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
        seen, missing = set(), []
        for root, prefix in self.roots.items():
            if root not in self._discoveries:
                location = locate(root, confined=not self._follow_links)
                self._discoveries[root] = Discovery(location, prefix, self._on_open)
            missing += [root] * (self._discoveries[root].root.stat() is None)
            for entry in self._discoveries[root].walk():
                seen.add(entry.summary.path)
                if self._entries.get(entry.summary.path) != entry:
                    with self._changed:
                        self._entries[entry.summary.path] = entry
                        self.revision += 1
                        self._changed.notify_all()
        with self._changed:
            for path in self._entries.keys() - seen:
                del self._entries[path]
                self.revision += 1
        self.problem = f"{missing[0]} does not exist." if missing else None

    def entries(self, wait: float = 0) -> list[Entry]:
        """Asks for another walk, and waits up to `wait` seconds for it if the last is old."""
        with self._changed:
            is_stale = time.monotonic() > self._fresh_until + _FRESH_SECONDS
            needed = self._walks + is_stale
            self._wanted.set()
            self._changed.wait_for(lambda: self._walks >= max(needed, 1), wait)
            return list(self._entries.values())

    def summaries(self, wait: float = 0) -> tuple[ModelSummary, ...]:
        return in_order([entry.summary for entry in self.entries(wait)])

    def entry(self, path: str) -> Entry:
        self._wanted.set()
        with self._changed:
            self._changed.wait_for(lambda: path in self._entries or self.complete, 60)
            if path not in self._entries:
                raise unknown("model", path, "the logdir", self._entries)
            return self._entries[path]
