"""Open models, kept within a memory budget."""

import gc
import threading
from collections import OrderedDict

from tb_modelview.memo import Memo
from tb_modelview.model.stored import StoredModel
from tb_modelview.operations.discover import Entry

# Measured on the benchmark models: what a parsed byte, and a node in one derived view, hold.
_PER_PARSED_BYTE, _PER_NODE_AND_VIEW, _PER_MODEL = 8, 500, 200_000


def footprint(model: StoredModel) -> int:
    size = _PER_MODEL + model.source.parsed_bytes * (
        _PER_PARSED_BYTE if model.encoding == "binary" else 2
    )
    for meta in model.meta_graphs:
        if graph := vars(meta).get("graph"):
            size += graph.node_count * _PER_NODE_AND_VIEW * (1 + len(meta.memo.values()))
    return size


class ModelCache:
    """Simultaneous requests for one model share one parse. The latest model always stays."""

    def __init__(self, budget: int) -> None:
        self._budget = budget
        self._dropped = 0  # bytes let go of since the last collection
        self._lock = threading.Lock()
        self._slots: OrderedDict[str, tuple[Entry, Memo]] = OrderedDict()

    def _slot(self, entry: Entry) -> Memo:
        with self._lock:
            held = self._slots.get(entry.summary.path)
            if held is None or (held[0].stamp, held[0].location) != (entry.stamp, entry.location):
                self._dropped += sum(map(footprint, held[1].values())) if held else 0
                held = self._slots[entry.summary.path] = (entry, Memo(1))
            self._slots.move_to_end(entry.summary.path)
            return held[1]

    def get(self, entry: Entry) -> StoredModel:
        return self._slot(entry).get(None, entry.open)

    def offer(self, entry: Entry, model: StoredModel) -> None:
        """Keeps a model that listing had to parse whole, so that it is not parsed again."""
        if model.source.parsed_bytes:
            self._slot(entry).get(None, lambda: model)
            self.trim()

    def trim(self) -> None:
        with self._lock:
            sizes = {
                path: sum(map(footprint, memo.values())) for path, (_, memo) in self._slots.items()
            }
            total, freed = sum(sizes.values()), 0
            for path in list(sizes)[:-1]:
                if total - freed > self._budget:
                    freed += sizes[path]
                    del self._slots[path]
            self._dropped += freed
            if is_due := self._dropped > self._budget // 8:
                self._dropped = 0
        if is_due:
            gc.collect()  # a model and its meta graphs refer to one another
