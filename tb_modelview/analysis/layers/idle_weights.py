"""Weights that a Keras layer has but does not read, as `Normalization` has its mean."""

from __future__ import annotations

from collections.abc import Sequence

from tb_modelview.analysis.layers.entries import Entry
from tb_modelview.analysis.layers.tree import LayerTree
from tb_modelview.analysis.weights.rule import saved_entries
from tb_modelview.analysis.weights.variables import loading
from tb_modelview.formats.dtypes import element_count
from tb_modelview.model import op_groups as groups


def idle_parameters(tree: LayerTree, layers: Sequence[Entry]) -> dict[Entry, int]:
    """Only for these layers. Those of another signature's layers are no part of this one."""
    meta = tree.meta
    saved = saved_entries(meta) if tree.reading.is_keras else {}
    if not saved or meta.model.checkpoint is None:
        return {}
    entries, keys = meta.model.checkpoint.entries, loading(meta).keys
    variables = (node for node in tree.flow.body.listed if node.op in groups.VARIABLES)
    read = {keys.get(node.origin) for node in variables}
    # Keras 3 may save a weight twice, and the graph reads either copy.
    copies = {(saved[k].name, entries[k].checksums) for k in read if k is not None and k in saved}
    by_path, by_label = _owners(layers)
    counts: dict[Entry, int] = {}
    for key, described in saved.items():
        if described.role != "parameter" or (described.name, entries[key].checksums) in copies:
            continue
        path = key.partition("/.ATTRIBUTES/")[0].rpartition("/")[0]
        owner = by_path.get(path) or by_label.get("".join(described.name.split("/")[-2:-1]))
        if owner:
            counts[owner] = counts.get(owner, 0) + (element_count(entries[key].shape) or 0)
    return counts


def _owners(layers: Sequence[Entry]) -> tuple[dict[str, Entry], dict[str, Entry | None]]:
    """By place in the object graph where that is known, or else by a name that only one has."""
    by_path: dict[str, Entry] = {}
    by_label: dict[str, Entry | None] = {}
    for entry in layers:
        layer = entry.calls[0] if entry.calls else None
        if layer and layer.authored:
            by_path[layer.authored.path] = entry
        elif layer and layer.scope:
            by_label[layer.label] = None if layer.label in by_label else entry
    return by_path, by_label
