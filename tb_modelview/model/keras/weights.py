"""Which datasets are the weights of which layer.

Keras 3 keeps them by class and order: `layers/dense_10/vars/0` is the first weight of the eleventh
Dense, whatever that is called. An `.h5` model keeps them by name, with one list for a nested model.
"""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

from tb_modelview.formats.hdf5.index import Dataset, Index
from tb_modelview.model.keras import classes
from tb_modelview.model.keras.config import LayerSpec, field_of, leaves
from tb_modelview.phrases import natural_order

_LAYER_FOLDERS = ("layers", "_layer_checkpoint_dependencies", "_pipeline_layers")
_ROLES = {
    "optimizer": re.compile(r"(^|/)(\w*optimizer\w*)/"),
    "metric": re.compile(r"(^|/)(_?(compiled?_)?metrics|\w*_tracker|\w+_metric)/"),
    "rng": re.compile(r"seed_generator|StateVar|_random_generator"),
}
_NUMBER = re.compile(r"_\d+$")
_PARTS = {
    "Bidirectional": ("forward", "backward"),
    "attention": ("query", "key", "value", "output"),
}
_Class = tuple[str, dict[str, Any] | None]


@dataclass(eq=False)
class Named:
    name: str  # within its layer
    dataset: Dataset
    role: str = "parameter"

    def __post_init__(self) -> None:
        if self.dataset.dtype == "string":
            self.role = "state"
        elif self.name.endswith("copy_of_kernel"):
            self.role = "duplicate"


@dataclass(kw_only=True)
class Placed:
    of_layer: dict[LayerSpec, list[Named]] = field(default_factory=dict)
    apart: list[Named] = field(default_factory=list)  # named in full
    missing: list[str] = field(default_factory=list)  # that the file lists, but does not have
    own_order: str | None = None  # "name" or "class", if the other way would give another order


def place_weights(model: LayerSpec | None, index: Index) -> Placed:
    root = "model_weights" if "model_weights" in index.groups else ""
    is_by_name = any(key.startswith("layer_names") for key in index.groups.get(root, {}))
    placed = _ByName(index, root).run(model) if is_by_name else _ByClass(index).run(model)
    for layer, weights in placed.of_layer.items():
        if not _put_in_order(layer, weights):
            placed.own_order = "name" if is_by_name else "class"
    taken = {n.dataset for named in (*placed.of_layer.values(), placed.apart) for n in named}
    for path in sorted(index.datasets, key=natural_order):
        if (dataset := index.datasets[path]) not in taken:
            name = path.replace("/vars/", "/").removesuffix(":0")
            placed.apart.append(Named(name, dataset, _role(path)))
    return placed


def _put_in_order(layer: LayerSpec, weights: list[Named]) -> bool:
    """As Keras lists them in memory. False if the file does not tell how that is."""
    if not classes.is_built_in(layer):
        return len(weights) < 2
    scopes = {weight.name.rpartition("/")[0] for weight in weights}
    parts = _PARTS.get("attention" if layer.kind in classes.ATTENTION else layer.kind, ())
    ranks = {s: next((n for n, part in enumerate(parts) if part in s), -1) for s in scopes}
    weights.sort(key=lambda weight: ranks[weight.name.rpartition("/")[0]])
    return len(set(ranks.values())) == len(scopes)


def _role(path: str) -> str:
    return next((role for role, pattern in _ROLES.items() if pattern.search(path)), "parameter")


class _ByClass:
    def __init__(self, index: Index) -> None:
        self._index = index
        self._placed = Placed()
        self._own: dict[str, list[Dataset]] = {}  # by the folder of the object that has them
        self._within: dict[str, list[str]] = {}  # those folders, by each that they are in
        for path in sorted(index.datasets, key=natural_order):
            folder = path.rpartition("/")[0].removesuffix("vars").rstrip("/")
            if folder not in self._own:
                parts = folder.split("/")
                for end in range(len(parts) + 1):
                    self._within.setdefault("/".join(parts[:end]), []).append(folder)
            self._own.setdefault(folder, []).append(index.datasets[path])

    def run(self, model: LayerSpec | None) -> Placed:
        if model is not None:
            self._layer(model, "")
        else:
            self._placed.apart = self._named("", None)
        return self._placed

    def _layer(self, layer: LayerSpec, folder: str) -> None:
        if layer.layers is None:
            self._placed.of_layer[layer] = self._named(folder, layer)
            return
        places = (f"{folder}/{name}".lstrip("/") for name in _LAYER_FOLDERS)
        start = next((place for place in places if place in self._within), f"{folder}/layers")
        counts = Counter[str]()
        for inner in (each for each in layer.layers if not each.is_operation):
            name = classes.folder_name(inner.kind)
            self._layer(inner, f"{start}/{name}" + (f"_{counts[name]}" if counts[name] else ""))
            counts[name] += 1

    def _named(self, top: str, layer: LayerSpec | None) -> list[Named]:
        found = []
        for folder in dict.fromkeys(self._within.get(top, ())):
            if _role(f"{folder}/"[len(top) :]) != "parameter":
                continue
            parts, datasets = [*filter(None, folder[len(top) :].split("/"))], self._own[folder]
            kind, config = _class_at(layer, parts)
            names = classes.weight_names(kind, config, len(datasets))
            names = names or [dataset.path.rpartition("/")[2] for dataset in datasets]
            scope = "".join(f"{label}/" for label in self._labels(top, parts, layer))
            found += [Named(scope + n, dataset) for n, dataset in zip(names, datasets, strict=True)]
        return found

    def _labels(self, top: str, parts: list[str], layer: LayerSpec | None) -> list[str]:
        """Where no configuration names the layers, newer files do."""
        labels = []
        for end, part in enumerate(parts, 1):
            if part not in (*_LAYER_FOLDERS, "cell"):
                about = self._index.groups.get("/".join([top, *parts[:end], "vars"]).lstrip("/"))
                is_in_a_list = end > 1 and parts[end - 2] in _LAYER_FOLDERS
                stated = field_of(about, "name", str) if is_in_a_list else None
                labels.append(stated or part.lstrip("_"))
        return labels


def _class_at(layer: LayerSpec | None, parts: list[str]) -> _Class:
    """Of the object at this path within a layer, with its settings if the file has them."""
    found: _Class = (
        (layer.kind, layer.config) if layer and classes.is_built_in(layer) else ("", None)
    )
    for before, part in pairwise(["", *parts]):
        found = _class_within(*found, before, part)
    return found


def _class_within(kind: str, config: dict[str, Any] | None, before: str, part: str) -> _Class:
    is_direction = part in ("forward_layer", "backward_layer")
    for key in (part, "layer") if is_direction else (part,):
        if inner := classes.wrapped(config or {}, key):
            return inner
    if kind in classes.ATTENTION and part.endswith("_dense"):
        return "EinsumDense", None
    if before in (*_LAYER_FOLDERS, "cells"):
        return classes.KINDS_BY_FOLDER.get(_NUMBER.sub("", part), ""), None
    if part == "cell" and kind in classes.RECURRENT:
        return kind, config
    if part == "cell" and kind == "Bidirectional":
        return "LSTMCell", None  # every cell of Keras's own names its weights so
    return (kind if is_direction else ""), None


class _ByName:
    def __init__(self, index: Index, root: str) -> None:
        self._index, self._root = index, root
        self._placed = Placed()

    def run(self, model: LayerSpec | None) -> Placed:
        layers = {layer.name: layer for layer in (model and model.layers) or ()}
        for name in dict.fromkeys(self._index.names(self._root, "layer_names")):
            weights = self._listed(f"{self._root}/{name}".lstrip("/"))
            if name in layers:
                self._give(layers[name], weights)
            elif model is not None and model.layers is None:
                self._placed.of_layer.setdefault(model, []).extend(weights)
            else:
                self._placed.apart += [
                    _renamed(w, f"{name}/{_inside(w.name, name)}") for w in weights
                ]
        for weight in self._listed("optimizer_weights"):
            self._placed.apart.append(
                Named(f"optimizer/{weight.name}", weight.dataset, "optimizer")
            )
        return self._placed

    def _listed(self, group: str) -> list[Named]:
        found = []
        for name in dict.fromkeys(self._index.names(group, "weight_names")):
            if dataset := self._index.datasets.get(f"{group}/{name}"):
                role = "rng" if _role(name) == "rng" else "parameter"
                found.append(Named(name.removesuffix(":0"), dataset, role))
            else:
                self._placed.missing.append(f"{group}/{name}")
        return found

    def _give(self, layer: LayerSpec, weights: list[Named]) -> None:
        if layer.layers is None:
            self._placed.of_layer[layer] = [
                _renamed(w, _inside(w.name, layer.name)) for w in weights
            ]
            return
        shares = _shares_by_name(layer, weights) or _shares_by_order(layer, weights)
        if shares is None:
            self._placed.apart += [_renamed(w, f"{layer.name}/{w.name}") for w in weights]
        for inner, own in (shares or {}).items():
            self._give(inner, own)


def _renamed(weight: Named, name: str) -> Named:
    return Named(name, weight.dataset, weight.role)


def _inside(path: str, layer: str) -> str:
    """Without the layer's name, or the one that it had when its weights were made."""
    _, found, rest = f"/{path}".partition(f"/{layer}/")
    return rest if found else path.split("/", 1)[-1]


Shares = dict[LayerSpec, list[Named]]


def _shares_by_name(model: LayerSpec, weights: list[Named]) -> Shares | None:
    """If each weight has the name of just one layer in its path."""
    layers: dict[str, list[LayerSpec]] = {}
    for layer in leaves(model):
        layers.setdefault(layer.name, []).append(layer)
    shares: Shares = {}
    for weight in weights:
        parts = weight.name.split("/")[-9:-1]
        spans = ("/".join(parts[a:b]) for a in range(len(parts)) for b in range(len(parts), a, -1))
        owners = next((layers[span] for span in spans if span in layers), [])
        if len(owners) != 1:
            return None
        shares.setdefault(owners[0], []).append(weight)
    return shares if all(_fits(layer, shares.get(layer, [])) for layer in leaves(model)) else None


def _expected(layer: LayerSpec) -> list[str] | None:
    """The names of its weights, if its class tells them."""
    if not classes.is_built_in(layer):
        return None
    found = (classes.weight_names(layer.kind, layer.config, count) for count in range(4, 0, -1))
    return next(filter(None, found), None)


def _fits(layer: LayerSpec, weights: list[Named]) -> bool:
    is_plain = layer.kind.startswith(("Dense", "Conv", "BatchNorm")) and classes.is_built_in(layer)
    return not is_plain or bool(classes.weight_names(layer.kind, layer.config, len(weights)))


def _shares_by_order(model: LayerSpec, weights: list[Named]) -> Shares | None:
    """As Keras loads them: what each layer trains, and then what each does not."""
    wanted = [(layer, name) for layer in leaves(model) for name in _expected(layer) or ()]
    wanted.sort(
        key=lambda pair: pair[1] in classes.UNTRAINED or pair[0].config.get("trainable") is False
    )
    stored = [_NUMBER.sub("", weight.name.rpartition("/")[2]) for weight in weights]
    if len(stored) != len(wanted) or not all(
        w.endswith(s) for (_, w), s in zip(wanted, stored, strict=True)
    ):
        return None
    shares: Shares = {}
    for (layer, name), weight in zip(wanted, weights, strict=True):
        shares.setdefault(layer, []).append(_renamed(weight, f"{layer.name}/{name}"))
    return shares
