"""A whole model: its files, and the meta graphs to choose among."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from tb_modelview.errors import NotFound
from tb_modelview.formats.checkpoint.files import CheckpointFiles
from tb_modelview.formats.foreign import ForeignSource
from tb_modelview.formats.source import Source
from tb_modelview.formats.stablehlo.program import Decoder
from tb_modelview.model.files import ModelFiles
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.phrases import listed

if TYPE_CHECKING:
    from tb_modelview.model.foreign import Completer

Tags = str | Iterable[str] | None


def tag_set(tags: str | Iterable[str]) -> set[str]:
    return {tag.strip() for tag in (tags.split(",") if isinstance(tags, str) else tags)} - {""}


class StoredModel(ModelFiles):
    def __init__(
        self,
        source: Source,
        decoder: Decoder | None = None,
        complete: Completer | None = None,
        checkpoint: CheckpointFiles | None = None,
    ) -> None:
        super().__init__(source, decoder, checkpoint)
        self.meta_graphs: list[MetaGraph] = []
        if isinstance(source, ForeignSource):
            from tb_modelview.model.foreign import ForeignMetaGraph

            self.meta_graphs.append(ForeignMetaGraph(self, self.meta_graphs, complete))
        for index, part in enumerate(source.parts):
            self.meta_graphs.append(MetaGraph(self, part, index, self.meta_graphs))

    @staticmethod
    def with_checkpoint(model: ModelFiles, checkpoint: CheckpointFiles) -> StoredModel:
        return StoredModel(model.source, model.decoder, checkpoint=checkpoint)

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
                # As in the Graphs tab, a trace is the default only if there is nothing else.
                return max(metas, key=lambda meta: (not meta.part.is_trace, meta.index))
            return min(metas, key=lambda meta: (meta.tags != ("serve",), "serve" not in meta.tags))
        wanted = tag_set(tags)
        for meta in metas:
            if set(meta.tags) == wanted:
                return meta
        choices = listed(dict.fromkeys(f'"{",".join(meta.tags)}"' for meta in metas), 20)
        raise NotFound(f'No tag set "{",".join(sorted(wanted))}" in {self}. It has: {choices}.')
