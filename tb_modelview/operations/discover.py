"""Finding the models under a root. A file that has not changed is never read twice."""

from __future__ import annotations

import posixpath
import re
import zlib
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from tb_modelview.errors import ModelViewError, StorageError, Unreadable
from tb_modelview.formats.identify import Identity, identify
from tb_modelview.model.stored import SAVED_MODEL_NAMES, StoredModel
from tb_modelview.operations.opening import read_model
from tb_modelview.storage.location import File, Location, Stat

if TYPE_CHECKING:
    from tb_modelview.formats.events import EventScan

_PARTS_OF_AN_EXPORT = ("variables", "assets", "assets.extra")
_SIDE_FILES = ("fingerprint.pb", "keras_metadata.pb", "tfhub_module.pb", "debug")
_SKIPPED = re.compile(r"\.git|\.svn|\.hg|__MACOSX|\._.*|\.tb-modelview-.*|.*\.data-\d+-of-\d+")
_VERSION_FOLDER = re.compile(r"(?:(.*)/)?v?(\d{1,18})(?:/([^/]+\.[^/]+))?")
_VERSION_STEP = re.compile(r"(.*)-(\d{1,18})\.meta")


@dataclass(frozen=True)
class TagSetSummary:
    label: str
    tags: tuple[str, ...]
    signatures: tuple[str, ...]


@dataclass(frozen=True)
class ModelSummary:
    path: str  # relative to the root; "." is the root itself
    kind: str
    error: str | None = None
    encoding: str | None = None
    size: int | None = None
    modified: float | None = None
    tensorflow_version: str | None = None
    meta_graphs: tuple[TagSetSummary, ...] = ()
    default_meta_graph: int = 0
    group: str = ""  # the versions of one model share it
    version: int | None = None
    state: str | None = None  # changes whenever any of its files does


@dataclass(frozen=True)
class Listing:
    complete: bool
    models: tuple[ModelSummary, ...]


@dataclass(frozen=True)
class Entry:
    summary: ModelSummary
    location: Location
    stamp: Hashable = None  # changes with any file of the model

    def open(self) -> StoredModel:
        if self.summary.error:
            raise Unreadable(self.summary.error, self.summary.kind)
        file = self.location.open()
        return read_model(file, identify(file))


@dataclass
class _Seen:
    stamp: Hashable
    entries: list[Entry]
    events: EventScan | None = None
    is_archive: bool = False


def grouped(summary: ModelSummary) -> ModelSummary:
    """`name/3`, `name/3/model.graphdef` and `model.ckpt-3.meta` are each version 3."""
    match = _VERSION_STEP.fullmatch(summary.path) or _VERSION_FOLDER.fullmatch(summary.path)
    if not match or summary.kind == "event_file":
        return replace(summary, group=summary.path, version=None)
    return replace(summary, group=match[1] or ".", version=int(match[2]))


def in_order(summaries: list[ModelSummary]) -> tuple[ModelSummary, ...]:
    return tuple(sorted(summaries, key=lambda row: (row.group, row.version or 0, row.path)))


def discover(root: Location) -> Iterator[Entry]:
    return Discovery(root).walk()


def list_models(root: Location) -> Listing:
    root.require()
    return Listing(True, in_order([entry.summary for entry in discover(root)]))


@dataclass
class Discovery:
    """Each `walk` gives all models as they are now."""

    root: Location
    prefix: str = ""  # put before each path
    on_open: Callable[[Entry, StoredModel], None] | None = None  # to keep what was parsed
    _seen: dict[str, _Seen] = field(default_factory=dict)

    def walk(self) -> Iterator[Entry]:
        stat = self.root.stat()
        earlier, self._seen = self._seen, {}
        if stat is None:
            return
        is_export_file = not stat.is_dir and self.root.name in SAVED_MODEL_NAMES
        path = self.prefix or ("." if stat.is_dir or is_export_file else self.root.name)
        pending, visited = [(self.root, path, stat)], set()
        archives: list[tuple[File, str]] = []
        while pending:
            location, path, stat = pending.pop()
            if stat.leads_outside:
                step = "Start TensorBoard with --modelview_follow_links to follow it."
                yield _failed(location, path, "link", f"{path} is a link out of the logdir. {step}")
            elif not stat.is_dir:
                file = File(location, stat)
                seen = self._read(file, path, (stat, self._beside(file)), earlier)
                archives += [(file, path)] * seen.is_archive
                yield from seen.entries
            elif (real := location.resolved()) not in visited:
                visited.add(real)
                yield from self._folder(location, path, pending, earlier)
        # Last, since even listing a tar.gz means unpacking all of it.
        for file, path in archives:
            self._seen[path] = _Seen(self._seen[path].stamp, self._archive(file, path))
            yield from self._seen[path].entries

    def _beside(self, file: File) -> Stat | None:
        if not file.location.name.endswith(".meta"):
            return None
        return (file.location.parent / f"{file.location.name.removesuffix('.meta')}.index").stat()

    def _folder(
        self,
        folder: Location,
        path: str,
        pending: list[tuple[Location, str, Stat]],
        earlier: dict[str, _Seen],
    ) -> Iterator[Entry]:
        try:
            children = folder.children()
            main = next((n for n in SAVED_MODEL_NAMES if n in children), None)
            names = [n for n in _PARTS_OF_AN_EXPORT if n in children and (main or n == "variables")]
            parts = {name: (folder / name).children() for name in names}
        except StorageError as error:
            yield _failed(folder, path, "unknown", str(error))
            return
        own: tuple[str, ...] = ()
        if main and not children[main].is_dir and not children[main].leads_outside:
            own = (*SAVED_MODEL_NAMES, *_PARTS_OF_AN_EXPORT, *_SIDE_FILES)
            stats = [children[name] for name in own if name in children]
            stats += [stat for part in parts.values() for stat in part.values()]
            file = File(folder / main, children[main])
            size = sum(stat.size for stat in stats)
            yield from self._read(file, path, tuple(stats), earlier, size).entries
        elif not main and any(n.startswith("variables") for n in parts.get("variables", ())):
            cause = "has variables but no saved_model.pb. The export is unfinished or has failed."
            yield _failed(folder, path, "saved_model", f"{folder} {cause}")
        for name, stat in reversed(children.items()):
            if name not in own and not _SKIPPED.fullmatch(name):
                pending.append((folder / name, name if path == "." else f"{path}/{name}", stat))

    def _read(
        self, file: File, path: str, stamp: Hashable, earlier: dict[str, _Seen], size: int = 0
    ) -> _Seen:
        seen = earlier.get(path)
        if seen is None or seen.stamp != stamp:
            before, seen = seen, _Seen(stamp, [])
            identity = Identity(None, "")
            try:
                identity = identify(file)
                self._describe(file, identity, path, seen, before, size or file.size)
            except ModelViewError as error:
                is_export = file.location.name in SAVED_MODEL_NAMES
                is_storage = isinstance(error, StorageError)
                kind = getattr(error, "kind", identity.kind) or (
                    "unknown" * (is_export or is_storage)
                )
                seen.entries = [_failed(file.location, path, kind, str(error))] if kind else []
                seen.stamp = None if is_storage else stamp  # storage may recover: try again
        self._seen[path] = seen
        return seen

    def _describe(
        self,
        file: File,
        identity: Identity,
        path: str,
        seen: _Seen,
        before: _Seen | None,
        size: int,
    ) -> None:
        if identity.kind == "archive":
            seen.is_archive = True
            return
        if identity.kind == "event_file":
            from tb_modelview.formats.events import scan_events

            known = before.events if before else None
            known = known if known and known.scanned <= file.size else None
            seen.events = scan_events(file, known)
            if not seen.events.graphs or (known and known.graphs == seen.events.graphs):
                seen.entries = before.entries if before and known else []
                return
        model = read_model(file, identity)
        model.source.check_complete()
        metas = model.meta_graphs
        if model.kind == "meta_graph" and not model.folder:
            size = sum(part.size for part in model.files.values())
        summary = ModelSummary(
            path,
            model.kind,
            encoding=model.encoding,
            default_meta_graph=model.select().index,
            size=size,
            modified=file.stat.modified,
            state=f"{zlib.crc32(repr(seen.stamp).encode()):08x}",
            tensorflow_version=metas[-1].head.meta_info_def.tensorflow_version or None,
            meta_graphs=tuple(TagSetSummary(m.label, m.tags, tuple(m.signatures)) for m in metas),
        )
        seen.entries = [Entry(grouped(summary), file.location, seen.stamp)]
        if self.on_open:
            self.on_open(seen.entries[0], model)

    def _archive(self, file: File, path: str) -> list[Entry]:
        from tb_modelview.storage.archive import ArchiveBackend, open_archive

        if isinstance(file.location.backend, ArchiveBackend):
            return []  # archives within archives stay closed
        try:
            entries = list(Discovery(open_archive(file), path, self.on_open).walk())
        except ModelViewError as error:
            is_meant = posixpath.basename(path).endswith((".zip", ".tar.gz", ".tgz", ".tar"))
            return [_failed(file.location, path, "archive", str(error))] if is_meant else []
        if len(entries) == 1:
            return [replace(entries[0], summary=grouped(replace(entries[0].summary, path=path)))]
        return entries


def _failed(location: Location, path: str, kind: str, error: str) -> Entry:
    return Entry(grouped(ModelSummary(path, kind, error)), location)
