"""Questions about many models at once: a model's versions, and which models use an op."""

import threading
from dataclasses import dataclass

from tb_modelview.analysis.diff.models import interface_changes
from tb_modelview.analysis.paging import matcher
from tb_modelview.errors import ModelViewError
from tb_modelview.memo import Memo
from tb_modelview.operations.discover import Entry
from tb_modelview.operations.scan import ScanRow, scan_row
from tb_modelview.plugin.cache import ModelCache
from tb_modelview.plugin.catalog import Catalog

_PAGE, _LARGEST_PAGE = 50, 200


@dataclass(frozen=True)
class VersionPoint:
    path: str
    version: int | None
    size: int | None
    parameter_count: int | None
    breaking: tuple[str, ...]  # since the readable version before
    error: str | None


@dataclass(frozen=True)
class Timeline:
    total: int
    versions: tuple[VersionPoint, ...]  # one page, oldest first


@dataclass(frozen=True)
class OpSearch:
    searched: int
    total: int
    matches: dict[str, tuple[str, ...]]  # model to the ops that match


class Repository:
    def __init__(self, catalog: Catalog, cache: ModelCache) -> None:
        self._catalog = catalog
        self._cache = cache
        self._facts = Memo(most=10_000)
        self._ops: dict[str, tuple[Entry, list[str]]] = {}
        self._indexing = threading.Lock()

    def _row(self, entry: Entry) -> ScanRow:
        return self._facts.get(
            entry, lambda: scan_row(entry.summary, lambda: self._cache.get(entry))
        )

    def _breaking(self, old: Entry, new: Entry) -> tuple[str, ...]:
        def compare() -> tuple[str, ...]:
            changes = interface_changes(*(self._cache.get(entry).select() for entry in (old, new)))
            return tuple(change.message for change in changes if change.severity == "breaking")

        return self._facts.get((old, new), compare)

    def timeline(self, group: str, offset: int | None = 0, limit: int | None = None) -> Timeline:
        """`offset` counts back from the newest version."""
        entries = [entry for entry in self._catalog.entries() if entry.summary.group == group]
        entries.sort(key=lambda entry: (entry.summary.version or 0, entry.summary.path))
        end = max(len(entries) - (offset or 0), 0)
        start = max(end - min(limit or _PAGE, _LARGEST_PAGE), 0)
        previous = next((e for e in reversed(entries[:start]) if not self._row(e).error), None)
        points = []
        for entry in entries[start:end]:
            row, summary = self._row(entry), entry.summary
            breaking = self._breaking(previous, entry) if previous and not row.error else ()
            previous = previous if row.error else entry
            points.append(
                VersionPoint(
                    row.path, summary.version, row.size, row.parameter_count, breaking, row.error
                )
            )
            self._cache.trim()
        return Timeline(len(entries), tuple(points))

    def search(self, op: str) -> OpSearch:
        """Gives what is indexed so far, and indexes the rest in the background."""
        matches, entries = matcher(op), self._catalog.entries()
        known = {
            e.summary.path: held[1]
            for e in entries
            if (held := self._ops.get(e.summary.path)) and held[0] == e
        }
        if len(known) < len(entries) and self._indexing.acquire(blocking=False):
            missing = [entry for entry in entries if entry.summary.path not in known]
            threading.Thread(target=self._index, args=(missing,), daemon=True).start()
        wanted = set(filter(matches, {name for ops in known.values() for name in ops}))
        found = {
            path: hits
            for path, ops in known.items()
            if (hits := tuple(n for n in ops if n in wanted))
        }
        return OpSearch(len(known), len(entries), found)

    def _index(self, entries: list[Entry]) -> None:
        try:
            for entry in entries:
                try:
                    ops = sorted(
                        {op for meta in entry.open().meta_graphs for op in meta.graph.used_ops}
                    )
                except ModelViewError:
                    ops = []
                self._ops[entry.summary.path] = (entry, ops)
        finally:
            self._indexing.release()
