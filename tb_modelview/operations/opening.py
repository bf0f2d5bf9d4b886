"""From a location to the one model that it means."""

import posixpath
import re
from collections.abc import Iterable

from tb_modelview.analysis.structure.paging import natural
from tb_modelview.errors import NotFound
from tb_modelview.formats.checkpoint.files import CheckpointFiles, find_checkpoint
from tb_modelview.formats.checkpoint.reader import BareCheckpoint
from tb_modelview.formats.keras import files as keras_files
from tb_modelview.formats.others import recognize_archive
from tb_modelview.formats.readers import HEAD
from tb_modelview.model.layout import graph_name
from tb_modelview.model.stored import StoredModel
from tb_modelview.operations.checkpoints import newest_checkpoint
from tb_modelview.operations.reading import identified, read_model
from tb_modelview.phrases import listed
from tb_modelview.storage.location import File, Location

_TRAINING_GRAPHS = ("graph.pbtxt", "graph.pb")


def open_model(location: Location) -> StoredModel:
    """A model's file or folder, a training folder, or a folder or archive with just one model."""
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
    checkpoint = newest_checkpoint(folder, children)
    if checkpoint and (model := _open_training(folder, children, checkpoint)):
        return model
    from tb_modelview.operations.discover import discover

    found = list(discover(folder))
    if len(found) == 1:
        return found[0].open()
    if found:
        paths = listed(sorted(entry.summary.path for entry in found), 8)
        raise NotFound(f"{folder} holds {len(found):,} models. Name one of them: {paths}.")
    if checkpoint:
        raise BareCheckpoint(checkpoint.tables[0])
    raise NotFound(f"{folder} holds no SavedModel, MetaGraphDef, GraphDef, Keras or TFLite model.")


def _open_training(
    folder: Location, children: Iterable[str], checkpoint: CheckpointFiles
) -> StoredModel | None:
    """The graph that was saved with the checkpoint, for the whole run, or with an earlier one."""
    own = f"{checkpoint.prefix.name}.meta"
    series = re.escape(checkpoint.prefix.name.rpartition("-")[0]) + r"-\d+\.meta"
    earlier = sorted((name for name in children if re.fullmatch(series, name)), key=natural)
    for name in (own, *_TRAINING_GRAPHS, *earlier[-1:]):
        if file := (folder / name).file():
            model = read_model(*identified(file))
            if name != own:
                model = StoredModel.with_checkpoint(model, checkpoint)
            model.opened_as = folder
            return model
    return None
