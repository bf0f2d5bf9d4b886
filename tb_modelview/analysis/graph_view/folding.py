"""Putting each run of equal blocks in a group of its own, which is drawn as one block."""

from __future__ import annotations

import os
import re

from tb_modelview.analysis.graph_view.groups import Group, members
from tb_modelview.analysis.graph_view.picture import Box
from tb_modelview.analysis.layers.repeats import repeats_within
from tb_modelview.analysis.layers.tree import Layer, LayerTree

Item = Group | Box


def fold_repeats(tree: LayerTree, container: Layer, group: Group) -> None:
    repeats = repeats_within(tree, container)
    if not repeats:
        return
    holders = {box.id: child for child in group.children for box in members(child)}
    items_of: dict[Layer, dict[Item, None]] = {}
    layers_of: dict[Item, set[Layer]] = {}
    for layer in container.children:
        items_of[layer] = {holders[n.name]: None for n in layer.nodes if n.name in holders}
        for item in items_of[layer]:
            layers_of.setdefault(item, set()).add(layer)
    wrappers: dict[Item, Group] = {}
    for repeat in repeats:
        contents = [
            {i: None for layer in block for i in items_of[layer]} for block in repeat.blocks
        ]
        pairs = list(zip(repeat.blocks, contents, strict=True))
        # A scope may hold parts of two blocks, and then cannot be drawn within one.
        if all(items and all(layers_of[i].issubset(b) for i in items) for b, items in pairs):
            labels = [_block_label(block) for block in repeat.blocks]
            name = f"{repeat.blocks[0][0].path}§repeat/"
            wrapper = Group(name, f"{labels[0]} … {labels[-1]}", group.scope, "repeat")
            wrapper.times = len(pairs)
            for (block, items), label in zip(pairs, labels, strict=True):
                wrapper.children.append(_block(block, label, list(items), group.scope))
                wrappers.update(dict.fromkeys(items, wrapper))
    group.children = list(dict.fromkeys(wrappers.get(child, child) for child in group.children))


def _block(layers: tuple[Layer, ...], label: str, items: list[Item], scope: str) -> Item:
    if len(items) == 1:
        return items[0]
    block = Group(f"{layers[0].path}§block/", label, scope, "block")
    block.children, block.layers = items, layers
    return block


def _block_label(block: tuple[Layer, ...]) -> str:
    """What its layers' names share, such as `conv2_block3`; failing that, the first's."""
    shared = os.path.commonprefix([f"{layer.label}_" for layer in block])  # noqa: RUF071
    words = re.match(r".*\d.*(?=[_./-])", shared)
    return words[0] if words else block[0].label
