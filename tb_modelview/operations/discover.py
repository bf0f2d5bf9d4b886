"""Finding the models under a root: each once, under its real name.

Real folders are walked first and links after them. So with `prod -> svc/2`, the model is `svc/2`,
and `prod` is noted as a link to it. A link that leads to something new is walked as a folder is.
"""

import heapq
import posixpath
import re
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from tb_modelview.errors import ModelViewError, StorageError
from tb_modelview.formats.keras import files as keras_files
from tb_modelview.formats.kinds import MODEL_SUFFIXES
from tb_modelview.model import layout
from tb_modelview.operations.entries import Entry, Lender, Sighting, failed, sight, unkept, unread
from tb_modelview.operations.listing import Listing, in_versions
from tb_modelview.storage.hub_cache import bookkeeping_in
from tb_modelview.storage.location import File, Location, Stat

_DATA_SHARD = re.compile(r".*\.data-\d+-of-\d+")
_ARCHIVE_SUFFIXES = (".zip", ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tbz2", ".tar.xz", ".txz")
_COMPRESSED_SUFFIXES = (".gz", ".bz2", ".xz")


def discover(root: Location) -> Iterator[Entry]:
    return Discovery(root=root).walk()


def list_models(root: Location) -> Listing:
    root.require()
    discovery = Discovery(root=root)
    rows = in_versions(entry.summary for entry in discovery.walk())
    return Listing(complete=True, models=rows, links=discovery.links)


class _Item(NamedTuple):
    location: Location
    path: str
    stat: Stat
    siblings: Mapping[str, Stat] | None = None


class _Unpacked(NamedTuple):
    stamp: Hashable
    entries: list[Entry]
    links: dict[str, str]


@dataclass(kw_only=True)
class Discovery:
    """Each `walk` gives all models as they are now."""

    root: Location
    prefix: str = ""  # put before each path
    lend: Lender = unkept
    links: dict[str, str] = field(default_factory=dict)  # of the last walk
    sightings: dict[str, Sighting] = field(default_factory=dict)
    archives: dict[str, _Unpacked] = field(default_factory=dict)

    def walk(self) -> Iterator[Entry]:
        walk = _Walk(self)
        yield from walk.entries()
        self.links, self.sightings, self.archives = walk.links(), walk.sightings, walk.archives


class _Walk:
    def __init__(self, last: Discovery) -> None:
        self._last = last
        self.sightings: dict[str, Sighting] = {}
        self.archives: dict[str, _Unpacked] = {}
        self._pending: list[_Item] = []
        self._deferred: list[tuple[str, str, _Item]] = []  # links, by where they lead
        self._packed: list[tuple[File, str]] = []
        self._names: dict[Hashable, str] = {}  # from what was visited to the path that it has
        self._links: dict[str, str] = {}
        self._listed: list[str] = []

    def entries(self) -> Iterator[Entry]:
        for entry in self._all():
            self._listed.append(entry.summary.path)
            yield entry

    def links(self) -> dict[str, str]:
        """Those that lead to a model, or to a folder of them."""
        if not self._links:
            return {}
        holding = {"."}
        for path in self._listed:
            while path and path not in holding:
                holding.add(path)
                path = path.rpartition("/")[0]
        return {link: real for link, real in sorted(self._links.items()) if real in holding}

    def _all(self) -> Iterator[Entry]:
        root, prefix = self._last.root, self._last.prefix
        if (stat := root.stat()) is None:
            return
        if not stat.is_dir and root.name in layout.SAVED_MODEL_NAMES:
            yield from self._named_export(File(root, stat), prefix or ".")
            return
        self._pending.append(_Item(root, prefix or ("." if stat.is_dir else root.name), stat))
        while self._pending or self._deferred:
            # Outer targets sort first, so that a link to one version does not hide it in another.
            item = self._pending.pop() if self._pending else heapq.heappop(self._deferred)[2]
            try:
                yield from self._visit(item)
            except StorageError as error:
                yield unread(item.location, item.path, "unknown", error)
        # Last, since even listing a tar.gz means unpacking all of it.
        for file, path in self._packed:
            yield from self._archive(file, path)

    def _visit(self, item: _Item) -> Iterator[Entry]:
        if item.stat.leads_outside:
            yield _link_outside(item.location, item.path)
        elif not item.stat.is_dir:
            yield from self._lone_file(item)
        elif self._is_first(real := item.location.resolved(), item.path):
            yield from self._folder(item.location, item.path, real)

    def _is_first(self, identity: Hashable, path: str) -> bool:
        first = self._names.setdefault(identity, path)
        if first != path:
            self._links[path] = first
        return first == path

    def _folder(self, folder: Location, path: str, real: str) -> Iterator[Entry]:
        children = folder.children()
        skipped = bookkeeping_in(real)
        graph = layout.graph_name(children)
        if graph and children[graph].leads_outside:
            skipped += layout.PART_NAMES
            yield _link_outside(folder / graph, _joined(path, graph))
        elif graph:
            skipped += layout.PART_NAMES
            # A link such as `latest.pb -> 3/saved_model.pb` is another name of the export.
            self._names[(posixpath.join(real, graph),)] = path
            yield from self._export(File(folder / graph, children[graph]), path, children)
        elif keras_files.is_folder(children) and not children[keras_files.CONFIG].leads_outside:
            config = File(folder / keras_files.CONFIG, children[keras_files.CONFIG])
            others = keras_files.companions(config.location, children)
            skipped += (keras_files.CONFIG, *others)
            if entry := self._sight(config, path, [config, *others.values()]).entry:
                yield entry
        elif "variables" in children and _holds_variables(folder / "variables"):
            cause = "has variables but no saved_model.pb. The export is unfinished or has failed."
            yield failed(folder, path, "saved_model", f"{folder} {cause}")
        for name, stat in reversed(children.items()):
            if name in skipped or layout.is_clutter(name) or _DATA_SHARD.fullmatch(name):
                continue
            if keras_files.map_of_shard(name) in children:
                continue
            item = _Item(folder / name, _joined(path, name), stat, children)
            if stat.is_link:
                heapq.heappush(self._deferred, (item.location.resolved(), item.path, item))
            else:
                self._pending.append(item)

    def _named_export(self, graph: File, path: str) -> Iterator[Entry]:
        try:
            yield from self._export(graph, path, graph.location.parent.children())
        except StorageError:  # the folder may be closed to listing, and its files still open
            yield from self._export(graph, path, {})

    def _export(self, graph: File, path: str, children: Mapping[str, Stat]) -> Iterator[Entry]:
        found = {**layout.export_files(graph.location.parent, children), graph.location.name: graph}
        parts = [file for name, file in found.items() if not layout.is_clutter(name)]
        if entry := self._sight(graph, path, parts).entry:
            yield entry

    def _lone_file(self, item: _Item) -> Iterator[Entry]:
        file = File(item.location, item.stat)
        checkpoint = layout.checkpoint_beside(item.location, item.siblings)
        parts = [file, *(checkpoint.by_name().values() if checkpoint else ())]
        parts += keras_files.companions(item.location, item.siblings or {}).values()
        sighting = self._sight(file, item.path, parts)
        if sighting.entry is None and not sighting.is_archive:
            return
        identity = tuple(part.location.resolved() for part in parts)
        if not self._is_first(identity, item.path):
            return
        self._names.setdefault(identity[:1], item.path)  # for a link to the graph file alone
        if sighting.entry:
            yield sighting.entry
        else:
            self._packed.append((file, item.path))

    def _sight(self, file: File, path: str, parts: list[File]) -> Sighting:
        before = self._last.sightings.get(path)
        self.sightings[path] = sight(file, path, parts, before, self._last.lend)
        return self.sightings[path]

    def _archive(self, file: File, path: str) -> list[Entry]:
        stamp, unpacked = self.sightings[path].stamp, self._last.archives.get(path)
        try:
            if unpacked is None or unpacked.stamp != stamp:
                unpacked = self._unpack(file, path, stamp)
        except StorageError as error:
            return [unread(file.location, path, "archive", error)]
        self.archives[path] = unpacked
        self._links.update(unpacked.links)
        return unpacked.entries

    def _unpack(self, file: File, path: str, stamp: Hashable) -> _Unpacked:
        from tb_modelview.storage.archive import open_archive

        try:
            inner = Discovery(root=open_archive(file), prefix=path, lend=self._last.lend)
            entries = list(inner.walk())
        except StorageError:
            raise
        except ModelViewError as error:
            return _Unpacked(stamp, _closed_archive(file, path, error), {})
        if any(sighting.stamp is None for sighting in inner.sightings.values()):
            stamp = None  # a member could not be read this time
        if len(entries) == 1:
            only = entries[0]
            return _Unpacked(stamp, [replace(only, summary=replace(only.summary, path=path))], {})
        return _Unpacked(stamp, entries, inner.links)


def _joined(path: str, name: str) -> str:
    return name if path == "." else f"{path}/{name}"


def _holds_variables(folder: Location) -> bool:
    return any(name.startswith("variables") for name in folder.children())


def _link_outside(location: Location, path: str) -> Entry:
    if location.backend.url(location.path) is None:
        return failed(location, path, "link", f"{path} is a link out of its archive.")
    step = "Start TensorBoard with --modelview_follow_links to follow it."
    return failed(location, path, "link", f"{path} is a link out of the logdir. {step}")


def _closed_archive(file: File, path: str, error: ModelViewError) -> list[Entry]:
    """A row, if the name says that the file was meant to hold models."""
    name = file.location.name
    if name.endswith(_ARCHIVE_SUFFIXES):
        return [failed(file.location, path, "archive", str(error))]
    if name.endswith(_COMPRESSED_SUFFIXES) and name.rpartition(".")[0].endswith(MODEL_SUFFIXES):
        return [failed(file.location, path, "archive", f"{file} is compressed. Unpack it first.")]
    return []
