"""Questions about many models at once: a model's versions, and which models use an op."""

import contextlib
import threading
from dataclasses import dataclass

from tb_modelview.analysis.structure.paging import matcher
from tb_modelview.errors import Busy, Changed, ModelViewError
from tb_modelview.memo import Memo
from tb_modelview.operations.entries import Entry
from tb_modelview.operations.scan import ScanRow, model_row
from tb_modelview.server.cache import ModelCache
from tb_modelview.server.catalog import Catalog

_PAGE, _LARGEST_PAGE = 50, 200


@dataclass(frozen=True, kw_only=True)
class VersionPoint:
    path: str
    version: int | None
    size: int | None
    parameter_count: int | None
    breaking: tuple[str, ...]  # since the readable version before
    error: str | None


@dataclass(frozen=True, kw_only=True)
class Timeline:
    total: int
    versions: tuple[VersionPoint, ...]  # one page, oldest first


@dataclass(frozen=True, kw_only=True)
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
        def read() -> ScanRow:
            with self._cache.holding(entry, is_wanted=False) as (model,):
                return model_row(entry.summary, model)

        try:
            return self._facts.get(entry, read)
        except ModelViewError as error:  # not kept: the next try may go better
            return ScanRow(path=entry.summary.path, kind=entry.summary.kind, error=str(error))

    def _breaking(self, old: Entry, new: Entry) -> tuple[str, ...]:
        from tb_modelview.analysis.diff.interface import interface_changes

        def compare() -> tuple[str, ...]:
            with self._cache.holding(old, new, is_wanted=False) as models:
                changes = interface_changes(*(model.select() for model in models))
                return tuple(change.message for change in changes if change.severity == "breaking")

        return self._facts.get((old, new), compare)

    def timeline(self, group: str, offset: int | None = 0, limit: int | None = None) -> Timeline:
        """`offset` counts back from the newest version."""
        versions = {
            row.path: row.version for row in self._catalog.summaries() if row.group == group
        }
        listed = {entry.summary.path: entry for entry in self._catalog.entries()}
        entries = [listed[path] for path in versions if path in listed]
        end = max(len(entries) - (offset or 0), 0)
        start = max(end - min(limit or _PAGE, _LARGEST_PAGE), 0)
        previous = next((e for e in reversed(entries[:start]) if not self._row(e).error), None)
        points = []
        for entry in entries[start:end]:
            row = self._row(entry)
            breaking = self._breaking(previous, entry) if previous and not row.error else ()
            previous = previous if row.error else entry
            points.append(
                VersionPoint(
                    path=row.path,
                    version=versions[row.path],
                    size=row.size,
                    parameter_count=row.parameter_count,
                    breaking=breaking,
                    error=row.error,
                )
            )
        return Timeline(total=len(entries), versions=tuple(points))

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
        return OpSearch(searched=len(known), total=len(entries), matches=found)

    def _index(self, entries: list[Entry]) -> None:
        try:
            for entry in entries:
                # It stays unindexed, so the next search asks again.
                with contextlib.suppress(Changed, Busy):
                    self._ops[entry.summary.path] = (entry, self._used_ops(entry))
        finally:
            self._indexing.release()

    def _used_ops(self, entry: Entry) -> list[str]:
        try:
            with self._cache.holding(entry, is_wanted=False) as (model,):
                return sorted({op for meta in model.meta_graphs for op in meta.graph.used_ops})
        except (Changed, Busy):
            raise
        except ModelViewError:
            return []
