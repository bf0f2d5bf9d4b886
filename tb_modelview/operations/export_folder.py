"""Writing a SavedModel into a folder, in place of the one that may be there."""

import contextlib
import re
from collections.abc import Iterator

from tb_modelview.errors import Refused, Unreadable
from tb_modelview.model import layout
from tb_modelview.model.assets import asset_path
from tb_modelview.model.stored import StoredModel
from tb_modelview.operations.opening import open_model
from tb_modelview.operations.outputs import Content, FolderOutput
from tb_modelview.phrases import listed
from tb_modelview.storage.locate import PathLike, locate
from tb_modelview.storage.location import File, Location

_VARIABLES = re.compile(r"variables/variables(\.index|(\.data)?-\d+-of-\d+)?")
_FIXED_NAMES = (*layout.SIDE_FILES, layout.WARMUP_FILE, layout.DEBUG_FILE)


class ExportFolder:
    def __init__(self, out: PathLike, force: bool, source: StoredModel, graph_name: str) -> None:
        self._source = source
        self._graph_name = graph_name
        self.is_in_place = bool(source.folder) and _is_at(source.location, out)
        reading = () if self.is_in_place else source.parts.values()
        self._output = FolderOutput(out, force, reading, self._earlier_export)

    def _earlier_export(self, folder: Location) -> list[str]:
        """The graph that TensorFlow would read, and the files that it would read with it."""
        children = folder.children()
        if (graph := layout.graph_name(children)) is None:
            return []
        names = [graph, *self._other_graph(folder, graph)]
        assets = _declared_assets(folder / graph)
        for name in layout.export_files(folder, children):
            if name in _FIXED_NAMES or name in assets or _VARIABLES.fullmatch(name):
                names.append(name)
        return names

    def _other_graph(self, folder: Location, first: str) -> list[str]:
        """A second graph file may be somebody's edit. It goes only if it was the one read."""
        read = self._source.file.location.name if self.is_in_place else first
        up_to_written = layout.SAVED_MODEL_NAMES[
            : layout.SAVED_MODEL_NAMES.index(self._graph_name) + 1
        ]
        in_the_way = [name for name in up_to_written if (folder / name).stat()]
        for name in in_the_way:
            if name != read and not (name == first == self._graph_name):
                raise Refused(
                    f"{folder} has {name} as well as {read}, and it would be lost. "
                    "Move it, or choose a new folder."
                )
        return [name for name in in_the_way if name != first]

    def write(self, graph: Content, beside: dict[str, File]) -> list[str]:
        """Gives what the user should know about the files that the folder kept."""
        files = {self._graph_name: graph}
        if self.is_in_place:
            self._output.write(files, staying=beside)
            return []
        target, left_out = self._output.location, []
        is_within_source = self._source.location.contains(target)
        earlier = set(self._earlier_export(target))
        for name, file in beside.items():
            if is_within_source and target.contains(file.location):
                continue  # an earlier output
            present = None if name in earlier else (target / name).file()
            if present and present.has_bytes_of(file):
                continue
            if present and not name.startswith(("assets/", "variables/")):
                left_out.append(name)  # no loader needs it
            else:
                files[name] = file.pieces()
        self._output.write(files)
        return list(_kept(target, left_out, {*files, *beside}))


def _kept(folder: Location, left_out: list[str], written: set[str]) -> Iterator[str]:
    if left_out:
        yield f"not copied, since the folder has its own: {listed(left_out)}"
    present = layout.export_files(folder, folder.children())
    if others := [name for name in present if name not in written and not layout.is_clutter(name)]:
        yield f"kept, since they were no part of the old model: {listed(others)}"


def _is_at(location: Location, out: PathLike) -> bool:
    target = locate(out)
    return location.backend is target.backend and location.resolved() == target.resolved()


def _declared_assets(graph: Location) -> set[str]:
    with contextlib.suppress(Unreadable, Refused):
        metas = open_model(graph).meta_graphs
        return {asset_path(asset.filename) for meta in metas for asset in meta.assets}
    return set()
