"""From a location to the one model that it means."""

import posixpath
import re

from tb_modelview.errors import Changed, NotFound, Unreadable
from tb_modelview.formats.checkpoint import Checkpoint
from tb_modelview.formats.checkpoint_files import CheckpointFiles, checkpoint_with, find_checkpoint
from tb_modelview.formats.identify import Identity, identify
from tb_modelview.formats.proto_file import ProtoFile
from tb_modelview.model.layout import graph_name
from tb_modelview.model.stored import StoredModel
from tb_modelview.phrases import listed
from tb_modelview.storage.location import File, Location, Stat

_TRIES = 3


def identified(file: File) -> tuple[File, Identity]:
    """What a file is. If it has just been written to, as a log is, it is looked at afresh."""
    for _ in range(_TRIES - 1):
        try:
            return file, identify(file)
        except Changed:
            file = file.location.file() or file
    return file, identify(file)


def read_model(file: File, identity: Identity) -> StoredModel:
    if identity.kind == "checkpoint":
        raise BareCheckpoint(file)
    model = StoredModel(ProtoFile(file, identity))
    if model.meta_graphs:
        return model
    if model.kind == "event_file":
        raise Unreadable(f"{file} is an event file that holds no graph. Open the exported model.")
    raise Unreadable(f"{file} is a SavedModel without a meta graph. Export it again.", model.kind)


def open_model(location: Location) -> StoredModel:
    """A model's file or folder, or a folder or archive that holds exactly one model."""
    stat = location.stat()
    if stat is None:
        return _open_missing(location)
    if stat.is_dir:
        return _open_folder(location)
    file, identity = identified(File(location, stat))
    if identity.kind == "archive":
        from tb_modelview.storage.archive import open_archive

        return _open_folder(open_archive(file))
    return read_model(file, identity)


def _open_missing(location: Location) -> StoredModel:
    if checkpoint := find_checkpoint(location):
        if location.with_suffix(".meta").stat():
            return open_model(location.with_suffix(".meta"))
        raise BareCheckpoint(checkpoint.tables[0])
    outer = location
    while outer.path != outer.parent.path and outer.stat() is None:
        outer = outer.parent
    stat = outer.stat()
    if stat and not stat.is_dir and identify(outer.open()).kind == "archive":
        from tb_modelview.storage.archive import open_archive

        return open_model(open_archive(outer.open()) / posixpath.relpath(location.path, outer.path))
    raise NotFound(f"{location} does not exist.")


def _open_folder(folder: Location) -> StoredModel:
    children = folder.children()
    if name := graph_name(children):
        return open_model(folder / name)
    from tb_modelview.operations.discover import discover

    found = list(discover(folder))
    if len(found) == 1:
        return found[0].open()
    if found:
        paths = listed(sorted(entry.summary.path for entry in found), 8)
        raise NotFound(f"{folder} holds {len(found):,} models. Name one of them: {paths}.")
    if checkpoint := _latest_checkpoint(folder, children):
        raise BareCheckpoint(checkpoint.tables[0])
    raise NotFound(f"{folder} holds no SavedModel, MetaGraphDef or GraphDef.")


class BareCheckpoint(Unreadable):
    def __init__(self, table: File) -> None:
        step = (
            "Run `tb-modelview weights` on it, or open the .meta file or SavedModel it belongs to."
        )
        super().__init__(f"{table} is a checkpoint: it holds weights but no graph. {step}")
        self._table = table

    def open(self) -> Checkpoint:
        return Checkpoint(checkpoint_with(self._table))


def _latest_checkpoint(folder: Location, children: dict[str, Stat]) -> CheckpointFiles | None:
    if state := (folder / "checkpoint").file():
        pattern = rb'model_checkpoint_path: "(?:[^"]*[/\\])?([^"]+)"'
        if named := re.search(pattern, state.read(0, 4096)):
            prefix = folder / named[1].decode(errors="replace")
            if checkpoint := find_checkpoint(prefix, children):
                return checkpoint
    names = [name for name in children if name.endswith(".index")]
    if not names:
        return None
    newest = max(names, key=lambda name: children[name].modified or 0)
    return find_checkpoint(folder / newest.removesuffix(".index"), children)
