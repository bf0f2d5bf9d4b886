"""From a location to the one model that it means."""

import posixpath
import re

from tb_modelview.errors import NotFound
from tb_modelview.formats.checkpoint.files import CheckpointFiles, find_checkpoint
from tb_modelview.formats.checkpoint.reader import BareCheckpoint
from tb_modelview.formats.keras import files as keras_files
from tb_modelview.formats.others import recognize_archive
from tb_modelview.formats.readers import HEAD
from tb_modelview.model.layout import graph_name
from tb_modelview.model.stored import StoredModel
from tb_modelview.operations.reading import identified, read_model
from tb_modelview.phrases import listed
from tb_modelview.storage.location import File, Location, Stat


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
    if (file := outer.file()) and recognize_archive(file, file.read(0, HEAD)):
        from tb_modelview.storage.archive import open_archive

        return open_model(open_archive(file) / posixpath.relpath(location.path, outer.path))
    raise NotFound(f"{location} does not exist.")


def _open_folder(folder: Location) -> StoredModel:
    children = folder.children()
    if name := graph_name(children):
        return open_model(folder / name)
    if keras_files.is_folder(children):
        return open_model(folder / keras_files.CONFIG)
    from tb_modelview.operations.discover import discover

    found = list(discover(folder))
    if len(found) == 1:
        return found[0].open()
    if found:
        paths = listed(sorted(entry.summary.path for entry in found), 8)
        raise NotFound(f"{folder} holds {len(found):,} models. Name one of them: {paths}.")
    if checkpoint := _latest_checkpoint(folder, children):
        raise BareCheckpoint(checkpoint.tables[0])
    raise NotFound(f"{folder} holds no SavedModel, MetaGraphDef, GraphDef, Keras or TFLite model.")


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
