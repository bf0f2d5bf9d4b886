"""A model as it lies in storage: one file of graphs, and the variables and assets beside it."""

import contextlib
from typing import NamedTuple

from tb_modelview.errors import StorageError
from tb_modelview.formats.checkpoint.files import CheckpointFiles, find_checkpoint
from tb_modelview.formats.checkpoint.tensors import Checkpoint
from tb_modelview.formats.foreign import ForeignSource
from tb_modelview.formats.source import Source
from tb_modelview.formats.stablehlo.program import Decoder
from tb_modelview.memo import once
from tb_modelview.model import layout
from tb_modelview.model.assets import asset_path, assets_of
from tb_modelview.model.payloads import Payloads
from tb_modelview.storage.location import File, Location, Stat


class _State(NamedTuple):
    files: dict[str, File]
    checkpoint: CheckpointFiles | None


class ModelFiles:
    """The files beside the graph are all noted at one moment, when the first of them is wanted.

    Every later read is checked against that note, so no answer can mix two states of the model.
    """

    def __init__(
        self,
        source: Source,
        decoder: Decoder | None = None,
        checkpoint: CheckpointFiles | None = None,
    ) -> None:
        """`checkpoint` takes the place of any that the model has."""
        self.source = source
        self.decoder = decoder
        self._given = checkpoint
        self.payloads = Payloads(decoder)
        self.file = source.file
        self.kind = source.kind
        self.encoding = source.encoding
        location = self.file.location
        self.is_foreign = isinstance(source, ForeignSource)
        is_export = location.name in layout.SAVED_MODEL_NAMES and not self.is_foreign
        self.folder = location.parent if is_export else None
        self.location = (
            source.location if isinstance(source, ForeignSource) else self.folder or location
        )
        self.opened_as = self.location  # or the training folder that it stands for

    def __str__(self) -> str:
        return str(self.location)

    @once
    def _state(self) -> _State:
        state = self._look()
        self.file.require_unchanged()
        return state

    def _look(self) -> _State:
        if isinstance(self.source, ForeignSource):
            return _State({**self.source.side_files, self.file.location.name: self.file}, None)
        if self.folder:
            files, checkpoint = self._look_in(self.folder)
        else:
            is_saver = self.kind == "meta_graph"
            checkpoint = layout.checkpoint_beside(self.location) if is_saver else None
            files = checkpoint.by_name() if checkpoint else {}
        if self._given:
            own = set(checkpoint.by_name().values()) if checkpoint else set()
            checkpoint, within = self._given, "variables/" if self.folder else ""
            files = {path: file for path, file in files.items() if file not in own}
            files |= {within + name: file for name, file in checkpoint.by_name().items()}
        declared = {asset.filename for part in self.source.parts for asset in assets_of(part.head)}
        for filename in declared:
            if (path := asset_path(filename)) not in files:
                location = self.asset_location(filename)
                if file := location and location.file():
                    files[path] = file
        return _State({**files, self.file.location.name: self.file}, checkpoint)

    @staticmethod
    def _look_in(folder: Location) -> _State:
        children: dict[str, Stat] = {}
        with contextlib.suppress(StorageError):
            children = folder.children()
        prefix = folder / "variables/variables"
        if children:
            found = layout.export_files(folder, children)
            files = {path: file for path, file in found.items() if not layout.is_clutter(path)}
            siblings = {
                path.removeprefix("variables/"): file.stat
                for path, file in files.items()
                if path.startswith("variables/")
            }
            return _State(files, find_checkpoint(prefix, siblings) if siblings else None)
        # It cannot be listed, as on a web server, so each known name is asked for.
        names = (*layout.SIDE_FILES, layout.WARMUP_FILE)
        files = {name: file for name in names if (file := (folder / name).file())}
        if checkpoint := find_checkpoint(prefix, {}):
            files.update({f"variables/{n}": file for n, file in checkpoint.by_name().items()})
        return _State(files, checkpoint)

    def is_current(self) -> bool:
        """Whether the files are still as this model knows them."""
        if not self.file.is_unchanged():
            return False
        if self.is_foreign:
            return all(file.is_unchanged() for file in self.parts.values())
        if "_state" not in vars(self):
            return True
        then, now = (
            {path: (file.size, file.stat.version) for path, file in state.files.items()}
            for state in (self._state, self._look())
        )
        return then == now

    @property
    def parts(self) -> dict[str, File]:
        """The model's own files, by path relative to the folder that its graph file lies in."""
        return self._state.files

    @once
    def files(self) -> dict[str, File]:
        """An export's parts, with whatever else is in its folder; else the graph and checkpoint."""
        if self.is_foreign:
            return self.parts
        if not self.folder:
            checkpoint = self.checkpoint_files
            return {self.location.name: self.file, **(checkpoint.by_name() if checkpoint else {})}
        others = {
            path: file
            for path, file in self.folder.files(
                skip=(*layout.PART_FOLDERS, *layout.CLUTTER_FOLDERS)
            )
            if path not in (*layout.PART_NAMES, layout.DEBUG_FILE) and not layout.is_clutter(path)
        }
        return {**self.parts, **others}

    def side_file(self, relative: str) -> File | None:
        return self.parts.get(relative) if self.folder else None

    @property
    def is_hub_module(self) -> bool:
        return self.side_file("tfhub_module.pb") is not None

    def asset_location(self, filename: str) -> Location | None:
        """None if the name, or a link, leads out of the model's folder."""
        folder = self.folder or self.location.parent
        return None if filename.startswith("/") else folder.inside(f"assets/{filename}")

    def asset(self, filename: str) -> File | None:
        return self.parts.get(asset_path(filename)) if self.asset_location(filename) else None

    @property
    def checkpoint_files(self) -> CheckpointFiles | None:
        return self._state.checkpoint

    @once
    def checkpoint(self) -> Checkpoint | None:
        return Checkpoint(self.checkpoint_files) if self.checkpoint_files else None
