"""Two models' canonical forms, side by side."""

from collections import Counter
from collections.abc import Sequence

from tb_modelview.analysis.diff.exact.colours import Colours
from tb_modelview.analysis.diff.exact.locating import Locator, Spot, shapes_spot, sharing_spot
from tb_modelview.analysis.diff.exact.order import Order, first_mismatch
from tb_modelview.analysis.diff.exact.parts import Form, Part
from tb_modelview.analysis.diff.exact.vertex import Vertex
from tb_modelview.analysis.diff.weight_pairs import checksums, compared_weights, is_saved
from tb_modelview.analysis.weights.lookup_tables import lookup_tables
from tb_modelview.analysis.weights.store import model_weights
from tb_modelview.memo import once
from tb_modelview.model import op_groups as groups
from tb_modelview.model.meta_graph import MetaGraph


class Comparison:
    """Of pairs of meta graphs. The first pair's weights are left to the weights' diff."""

    def __init__(self, metas: Sequence[tuple[MetaGraph, MetaGraph]]) -> None:
        self._metas = metas
        self._colours = Colours(), Colours()
        self._checksums = [checksums(meta) for meta in metas[0]]
        before, after = (Counter(sums.values()) for sums in self._checksums)
        # Where the checksums show a difference, the thousands of traces that Keras adds are spared.
        self.is_whole = before == after or not all(any(sums) for sums in (before, after))

    def _form(self, side: int) -> Form:
        metas = [pair[side] for pair in self._metas]
        store = model_weights(metas[0])
        constants = {w.key for w in compared_weights(store) if not is_saved(store, w)}
        return Form(metas, store.checkpoint, constants, is_whole=self.is_whole)

    @once
    def old(self) -> Form:
        return self._form(0)

    @once
    def new(self) -> Form:
        return self._form(1)

    @once
    def is_copy(self) -> bool:
        """The forms would be made from the same bytes."""
        return all(a.index == b.index for a, b in self._metas) and _is_copy(*self._metas[0])

    @once
    def _orders(self) -> tuple[Order, Order]:
        shared = [part for part in self.old.parts if part in self.new.parts]
        old, new = ([form.parts[part] for part in shared] for form in (self.old, self.new))
        # Values choose among tensors that nothing else tells apart, unless the values have changed.
        before, after = self._checksums if self.is_whole else ({}, {})
        return Order(old, before), Order(new, after)

    @once
    def _pairs(self) -> list[tuple[Vertex, Vertex]]:
        old, new = self._orders
        return list(zip(old.vertices, new.vertices, strict=False))

    @once
    def _contradiction(self) -> Spot | None:
        spots = (shapes_spot(a, b) for a, b in self._pairs if self.is_whole)
        return next(filter(None, spots), None)

    @once
    def is_same(self) -> bool:
        """But for the values of weights and, unless `is_whole`, for what no author wrote."""
        if self.is_copy:
            return True
        has_same_parts = self.old.parts.keys() == self.new.parts.keys()
        return has_same_parts and not first_mismatch(*self._orders) and not self._contradiction

    def weight_keys(self) -> list[tuple[str, str]]:
        """Which weight is which, if the two are the same."""
        if self.is_copy:
            return [(w.key, w.key) for w in compared_weights(model_weights(self._metas[0][0]))]
        return [(a.weight, b.weight) for a, b in self._pairs if a.weight and b.weight]

    def tables(self) -> dict[str, str]:
        """Which lookup table is which, if the two are the same."""
        if self.is_copy:
            return {table.node: table.node for table in lookup_tables(self._metas[0][0])}
        nodes = ((a.node, b.node) for a, b in self._pairs)
        return {a.origin: b.origin for a, b in nodes if a and b and a.op in groups.TABLES}

    def unread_constants(self) -> tuple[str | None, str | None]:
        """For each side, why some could not be read."""
        if self.is_copy:
            return None, None
        return self.old.contents.failure, self.new.contents.failure

    @once
    def differing(self) -> list[Part]:
        """Those that both have. They may be none, even if the two are not the same."""
        before, after = self._colours
        return [
            part
            for part, vertex in self.old.parts.items()
            if part in self.new.parts and before.of(vertex) != after.of(self.new.parts[part])
        ]

    def spots(self, part: Part) -> list[Spot]:
        locator = Locator(*self._metas[part.meta], *self._colours)
        return locator.spots(self.old.parts[part], self.new.parts[part])

    def subtle_spot(self) -> Spot | None:
        """Where the two differ although no part does."""
        return sharing_spot(*self._orders) or self._contradiction


def _is_copy(old: MetaGraph, new: MetaGraph) -> bool:
    def layout(meta: MetaGraph) -> object:
        checkpoint = model_weights(meta).checkpoint
        if checkpoint is None:
            return None
        return {
            k: (e.dtype, e.shape) for k, e in checkpoint.entries.items()
        }, checkpoint.object_graph

    if old.model.is_foreign:
        return False  # its other files may differ, and its constants may be unreadable
    a, b = (meta.model.side_file("keras_metadata.pb") for meta in (old, new))
    has_same_notes = a.has_bytes_of(b) if a and b else a is b
    return (
        has_same_notes
        and old.model.file.has_bytes_of(new.model.file)
        and layout(old) == layout(new)
    )
