"""Layers that several nested models have in common."""

from __future__ import annotations

from tb_modelview.errors import Refused, Unreadable
from tb_modelview.model.keras.config import LayerSpec, leaves
from tb_modelview.model.keras.weights import Named, Placed


def by_id(model: LayerSpec, placed: Placed) -> dict[LayerSpec, LayerSpec]:
    """Each later mention of a layer, to the one with its weights. A `.keras` file numbers them."""
    holders: dict[object, LayerSpec] = {}
    mentions = list(_identified(model, None))
    for identity, layer in mentions:
        if placed.of_layer.get(layer):
            holders.setdefault(identity, layer)
    lacking = ((identity, layer) for identity, layer in mentions if not placed.of_layer.get(layer))
    return {layer: holders[identity] for identity, layer in lacking if identity in holders}


def _identified(layer: LayerSpec, outer: object) -> list[tuple[object, LayerSpec]]:
    own = (outer, layer.name) if outer else None
    if layer.layers is None:
        return [(identity, layer) for identity in (layer.shared_id, own) if identity]
    within = layer.shared_id or own
    return [pair for inner in layer.layers for pair in _identified(inner, within)]


def by_values(model: LayerSpec, placed: Placed) -> dict[LayerSpec, LayerSpec]:
    """An `.h5` file has a copy in each model: of the same name and settings, with equal values.

    Two models that are equal throughout are copies, like two branches from one pretrained model.
    """
    firsts: dict[tuple[str, str], tuple[LayerSpec, LayerSpec]] = {}
    found: dict[LayerSpec, LayerSpec] = {}
    for top in model.layers or ():
        weighted = [layer for layer in leaves(top) if placed.of_layer.get(layer)]
        twins, homes = {}, set()
        for layer in weighted:
            first, home = firsts.setdefault((layer.name, layer.kind), (layer, top))
            is_alike = home is not top and first.config == layer.config
            if is_alike and _are_equal(placed.of_layer[first], placed.of_layer[layer]):
                twins[layer] = first
                homes.add(home)
        if top.layers is None or not any(_is_clone(top, home) for home in homes):
            found |= twins
    return found


def _is_clone(a: LayerSpec, b: LayerSpec) -> bool:
    names = ([layer.name for layer in leaves(m) if layer.kind != "InputLayer"] for m in (a, b))
    return b.layers is not None and next(names) == next(names)


def _are_equal(a: list[Named], b: list[Named]) -> bool:
    """Zeros and ones, as any new layer has them, prove nothing."""
    if [(w.dataset.dtype, w.dataset.shape) for w in a] != [
        (w.dataset.dtype, w.dataset.shape) for w in b
    ]:
        return False
    is_varied = False
    try:
        for ours, theirs in zip(a, b, strict=True):
            for x, y, _ in ours.dataset.values().aligned_runs(theirs.dataset.values()):
                if x.tobytes() != y.tobytes():
                    return False
                is_varied |= bool((x != x[:1]).any())
    except (Unreadable, Refused):
        return False
    return is_varied
