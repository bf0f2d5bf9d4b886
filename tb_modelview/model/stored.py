"""A model as it lies in storage: one file of graphs, and the variables and assets beside it."""

from collections.abc import Iterable

from tb_modelview.errors import NotFound
from tb_modelview.formats.checkpoint import Checkpoint, find_checkpoint
from tb_modelview.formats.proto_file import ProtoFile
from tb_modelview.memo import once
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.phrases import listed
from tb_modelview.storage.location import File, Location

# In the order in which TensorFlow's loader looks for them.
SAVED_MODEL_NAMES = ("saved_model.pb", "saved_model.cpb", "saved_model.pbtxt")
Tags = str | Iterable[str] | None


def tag_set(tags: str | Iterable[str]) -> set[str]:
    return {tag.strip() for tag in (tags.split(",") if isinstance(tags, str) else tags)} - {""}


class StoredModel:
    def __init__(self, source: ProtoFile) -> None:
        self.source = source
        self.file = source.file
        self.kind = source.kind
        self.encoding = source.encoding
        location = self.file.location
        self.folder = location.parent if location.name in SAVED_MODEL_NAMES else None
        self.location = self.folder or location
        self.meta_graphs = [MetaGraph(self, part, index) for index, part in enumerate(source.parts)]

    def __str__(self) -> str:
        return str(self.location)

    def side_file(self, relative: str) -> File | None:
        location = self.folder and self.folder / relative
        stat = location and location.stat()
        return File(location, stat) if location and stat and not stat.is_dir else None

    @once
    def is_hub_module(self) -> bool:
        return self.side_file("tfhub_module.pb") is not None

    def asset_location(self, filename: str) -> Location | None:
        """None if the name, or a link, leads out of the model's folder."""
        folder = self.folder or self.location.parent
        return None if filename.startswith("/") else folder.inside(f"assets/{filename}")

    def asset(self, filename: str) -> File | None:
        location = self.asset_location(filename)
        stat = location and location.stat()
        return File(location, stat) if location and stat and not stat.is_dir else None

    @once
    def checkpoint_index(self) -> Location | None:
        if self.folder:
            return find_checkpoint(self.folder / "variables" / "variables")
        stem, _, suffix = self.location.name.rpartition(".")
        if self.kind != "meta_graph" or not stem:
            return None
        index = find_checkpoint(self.location.parent / stem)
        return index if index and (suffix == "meta" or index.name.endswith(".index")) else None

    @once
    def checkpoint(self) -> Checkpoint | None:
        return Checkpoint(self.checkpoint_index.open()) if self.checkpoint_index else None

    @once
    def files(self) -> dict[str, File]:
        """Everything that belongs to the model, by path relative to its folder."""
        if self.folder:
            return dict(self.folder.files())
        found = {self.location.name: self.file}
        if index := self.checkpoint_index:
            shards = index.name.removesuffix(".index") + ".data-"
            for name, stat in index.parent.children().items():
                if (name == index.name or name.startswith(shards)) and not stat.leads_outside:
                    found[name] = File(index.parent / name, stat)
        return found

    def select(self, tags: Tags = None, index: int | None = None) -> MetaGraph:
        """By position, by tags, or else the one for serving; of an event file, the last."""
        metas = self.meta_graphs
        if index is not None:
            if not 0 <= index < len(metas):
                choices = listed((f"{meta.index} ({meta.label})" for meta in metas), 20)
                raise NotFound(f"No meta graph {index} in {self}. It has: {choices}.")
            return metas[index]
        if tags is None:
            if self.kind == "event_file":
                return metas[-1]
            return min(metas, key=lambda meta: (meta.tags != ("serve",), "serve" not in meta.tags))
        wanted = tag_set(tags)
        for meta in metas:
            if set(meta.tags) == wanted:
                return meta
        choices = listed(dict.fromkeys(f'"{",".join(meta.tags)}"' for meta in metas), 20)
        raise NotFound(f'No tag set "{",".join(sorted(wanted))}" in {self}. It has: {choices}.')
