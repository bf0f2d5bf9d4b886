"""What one file adds to a listing. A file that has not changed is never read twice."""

from __future__ import annotations

import contextlib
import hashlib
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from tb_modelview.errors import Busy, Changed, Refused, StorageError, Unreadable
from tb_modelview.formats.kinds import KERAS_SUFFIXES, MODEL_SUFFIXES
from tb_modelview.formats.source import Identity
from tb_modelview.model.layout import SAVED_MODEL_NAMES
from tb_modelview.model.questions import unanswered
from tb_modelview.model.stored import StoredModel
from tb_modelview.operations.listing import ModelSummary, TagSetSummary
from tb_modelview.operations.reading import identified, read_model
from tb_modelview.storage.location import File, Location

if TYPE_CHECKING:
    from tb_modelview.formats.events.records import EventScan

Stamp = tuple[tuple[str, int, Hashable], ...]  # the name, size and version of each file
# Lends the model in a file that can only be read whole, so that a server can keep it.
Lender = Callable[[File, Identity], AbstractContextManager[StoredModel]]


@dataclass(frozen=True, kw_only=True)
class Entry:
    summary: ModelSummary  # without its group, which depends on the other rows
    location: Location
    graph_size: int = 0
    passing: type[StorageError | Busy] | None = None  # its error, if the model is not to blame

    def require_readable(self) -> None:
        if self.passing:
            raise self.passing(self.summary.error)
        if self.summary.error:
            raise Unreadable(self.summary.error, self.summary.kind)

    def open(self) -> StoredModel:
        self.require_readable()
        if (file := self.location.file()) is None:
            raise Changed(self.location)
        return read_model(*identified(file))


@dataclass(frozen=True, kw_only=True)
class Sighting:
    """What a file turned out to be, and the state of its model's files at the time."""

    stamp: Stamp | None  # None if the next walk should try again
    entry: Entry | None = None
    is_archive: bool = False
    events: tuple[File, EventScan] | None = None


@contextlib.contextmanager
def unkept(file: File, identity: Identity) -> Iterator[StoredModel]:
    yield read_model(file, identity)


def failed(location: Location, path: str, kind: str, error: str) -> Entry:
    return Entry(summary=ModelSummary(path=path, kind=kind, error=error), location=location)


def unread(location: Location, path: str, kind: str, error: StorageError | Busy) -> Entry:
    """The next walk may go better, so a request for it is told to try again."""
    entry = failed(location, path, kind, str(error))
    return replace(entry, passing=Busy if isinstance(error, Busy) else StorageError)


def sight(
    file: File, path: str, parts: Iterable[File], before: Sighting | None, lend: Lender
) -> Sighting:
    """`parts` are all files of the model that `file` would be the graph of."""
    stamp = tuple((part.location.name, part.size, part.stat.version) for part in parts)
    if before and before.stamp == stamp:
        return before
    try:
        return _read(file, path, stamp, before, lend)
    except Changed as error:
        # Logs are written to all the time. Only what is named as a model is worth a row for that.
        if file.location.name.endswith((*MODEL_SUFFIXES, *KERAS_SUFFIXES, ".meta")):
            return Sighting(stamp=None, entry=unread(file.location, path, "unknown", error))
        return replace(before, stamp=None) if before and before.events else Sighting(stamp=None)
    except (StorageError, Busy) as error:
        return Sighting(stamp=None, entry=unread(file.location, path, "unknown", error))


def _read(file: File, path: str, stamp: Stamp, before: Sighting | None, lend: Lender) -> Sighting:
    kind, events = None, None
    try:
        file, identity = identified(file)
        kind = identity.kind
        if kind == "archive":
            return Sighting(stamp=stamp, is_archive=True)
        if kind == "event_file":
            known = _known_events(file, before)
            events = (file, _scan_events(file, known))
            if not events[1].graphs:
                return Sighting(stamp=stamp, events=events)
            if before and before.entry and known and known.graphs == events[1].graphs:
                return Sighting(stamp=stamp, entry=before.entry, events=events)
        with (lend if identity.is_read_whole else unkept)(file, identity) as model:
            entry = Entry(
                summary=_summary(model, path, stamp),
                location=file.location,
                graph_size=_graph_size(file, events),
            )
        return Sighting(stamp=stamp, entry=entry, events=events)
    except (Unreadable, Refused) as error:
        kind = error.kind if isinstance(error, Unreadable) else kind
        if kind is None and file.location.name not in SAVED_MODEL_NAMES:
            return Sighting(stamp=stamp)
        return Sighting(
            stamp=stamp, entry=failed(file.location, path, kind or "unknown", str(error))
        )


def _graph_size(file: File, events: tuple[File, EventScan] | None) -> int:
    return sum(graph.end - graph.start for graph in events[1].graphs) if events else file.size


def _known_events(file: File, before: Sighting | None) -> EventScan | None:
    """An earlier scan holds only if the file was added to, and not replaced."""
    if before is None or before.events is None:
        return None
    earlier, scan = before.events
    return scan if earlier.is_continued_by(file) else None


def _scan_events(file: File, known: EventScan | None) -> EventScan:
    from tb_modelview.formats.events.records import scan_events

    return scan_events(file, known)


def _summary(model: StoredModel, path: str, stamp: Stamp) -> ModelSummary:
    model.source.check_complete()
    metas = model.meta_graphs
    has_parts = model.folder or model.kind == "meta_graph" or model.is_foreign
    return ModelSummary(
        path=path,
        kind=model.kind,
        encoding=model.encoding,
        default_meta_graph=model.select().index,
        size=sum(size for _, size, _ in stamp) if has_parts else model.file.size,
        modified=model.file.stat.modified,
        state=hashlib.sha256(ascii(stamp).encode()).hexdigest()[:16],
        tensorflow_version=metas[-1].part.head.meta_info_def.tensorflow_version or None,
        unanswered=unanswered(model.kind),
        meta_graphs=tuple(
            TagSetSummary(label=m.label, tags=m.tags, signatures=m.signature_keys) for m in metas
        ),
    )
