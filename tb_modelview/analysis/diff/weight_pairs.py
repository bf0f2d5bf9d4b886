"""Which weight of the old model is which of the new."""

import re
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple, TypeVar

from tb_modelview.analysis.diff.matching import stem
from tb_modelview.analysis.weights.fillers import is_computed_with
from tb_modelview.analysis.weights.listing import Weight, WeightStore
from tb_modelview.analysis.weights.rule import is_noteworthy_type
from tb_modelview.analysis.weights.store import model_weights
from tb_modelview.errors import Refused, Unreadable
from tb_modelview.formats.checkpoint.tensors import OBJECT_GRAPH_KEY
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.programs.opened import opened
from tb_modelview.model.refs import parse_name
from tb_modelview.phrases import natural_order

K = TypeVar("K")
Pair = tuple[Weight | None, Weight | None]
Identity = Callable[[Weight], Hashable]
_SAMPLED = 256  # elements
_LONGEST_ENDING = 4  # parts of a path


class Mark(NamedTuple):
    """What a weight is likely to keep when the graph around it changes."""

    name: str
    values: Hashable


def is_saved(store: WeightStore, weight: Weight) -> bool:
    return store.checkpoint is not None and weight.key in store.checkpoint.entries


def compared_weights(store: WeightStore) -> list[Weight]:
    """Without single numbers, which belong to their nodes, and copies in other functions."""

    def is_compared(constant: Weight) -> bool:
        if constant.stored_name is not None:  # its file's reader has chosen
            return constant.role != "duplicate" or bool(constant.nodes)
        is_main = store.checkpoint is None and "@" not in constant.key
        is_used = bool(constant.used_by) or is_main
        return is_used and is_noteworthy_type(constant.dtype, constant.shape)

    return [w for w in store.listing.tensors if is_saved(store, w) or is_compared(w)]


def scalar_weights(meta: MetaGraph) -> list[Weight]:
    """A frozen graph's single numbers that are computed with. A NaN elsewhere is a filler."""
    meta = opened(meta)
    store = model_weights(meta)
    scalars = (w for w in store.listing.tensors if w.shape == () and not is_saved(store, w))
    return [weight for weight in scalars if is_computed_with(meta, weight.used_by)]


def idle_seeds(meta: MetaGraph) -> set[str]:
    """The keys of random generators that no function holds. Keras 3 seeds them at each load."""
    store = model_weights(meta)
    tracked = store.checkpoint.object_graph.nodes if store.checkpoint else ()
    names = {weight.name for weight in store.listing.tensors if weight.role == "rng"}
    if not names or len(tracked) != len(meta.object_graph.nodes):
        return set()
    held = {
        i for trace in meta.object_graph.concrete_functions.values() for i in trace.bound_inputs
    }
    free = {
        a.checkpoint_key for i, node in enumerate(tracked) if i not in held for a in node.attributes
    }
    return free & {w.key for w in store.listing.tensors if w.name in names and not w.served}


def checksums(meta: MetaGraph) -> dict[str, Hashable]:
    """By key, as the checkpoint's index has them, of the tensors whose values count."""
    checkpoint, idle = model_weights(meta).checkpoint, {OBJECT_GRAPH_KEY, *idle_seeds(meta)}
    entries = checkpoint.entries.items() if checkpoint else ()
    return {key: entry.checksums for key, entry in entries if key not in idle}


def held_weights(meta: MetaGraph) -> dict[str, Weight]:
    """By the node that holds each."""

    def index() -> dict[str, Weight]:
        return {node: w for w in compared_weights(model_weights(meta)) for node in w.nodes}

    return meta.memo.only("held weights", index)


def _sample(store: WeightStore, weight: Weight) -> Hashable:
    """Its first values, which are the same in a checkpoint and in a constant."""
    try:
        values = store.readers[weight.key]()
        first = values.read(0, min(values.size, _SAMPLED))
    except (Unreadable, Refused):
        return weight.key
    return weight.shape, hash(tuple(first) if first.dtype == object else first.tobytes())


def _fingerprint(store: WeightStore, weight: Weight) -> Hashable:
    entry = store.checkpoint.entries.get(weight.key) if store.checkpoint else None
    return (weight.shape, entry.checksums) if entry and entry.checksums else _sample(store, weight)


def marks(meta: MetaGraph, is_frozen: bool) -> dict[str, Mark]:
    """By the node that holds each weight. `is_frozen` if just one of the two models is."""

    def mark_all() -> dict[str, Mark]:
        store, values = model_weights(meta), _sample if is_frozen else _fingerprint
        held = held_weights(meta).items()
        return {n: Mark(stem(_telling_name(meta, w)), values(store, w)) for n, w in held}

    return meta.memo.get(("weight marks", is_frozen), mark_all, len)


def _telling_name(meta: MetaGraph, weight: Weight) -> str:
    """A JAX export's `weights/5` is only a place in a list. Its user has the module's name."""
    is_a_place = meta.graph.programs and weight.name.rpartition("/")[2].isdecimal()
    return parse_name(weight.used_by[0])[0].node if is_a_place and weight.used_by else weight.name


def grouped_by(items: Iterable[tuple[K, Hashable]]) -> dict[Hashable, list[K]]:
    found: dict[Hashable, list[K]] = {}
    for item, identity in items:
        found.setdefault(identity, []).append(item)
    return found


def unique_pairs(old: Mapping[K, Hashable], new: Mapping[K, Hashable]) -> Iterator[tuple[K, K]]:
    """The keys whose value each side has just once."""
    after = grouped_by(new.items())
    for identity, keys in grouped_by(old.items()).items():
        if len(keys) == 1 == len(after.get(identity, ())):
            yield keys[0], after[identity][0]


class _Pairing:
    def __init__(self, old: Sequence[Weight], new: Sequence[Weight]) -> None:
        self.old = {weight.key: weight for weight in old}
        self.new = {weight.key: weight for weight in new}
        self._pairs: list[Pair] = []

    def join(self, old_key: str, key: str | None) -> None:
        if old_key in self.old and key in self.new:
            self._pairs.append((self.old.pop(old_key), self.new.pop(key or "")))

    def by(
        self, identity: Identity, of_new: Identity | None = None, *, evenly: bool = False
    ) -> None:
        """In order among those of one identity; `evenly` only where both sides have as many."""
        if not self.old or not self.new:
            return
        after = grouped_by((key, (of_new or identity)(w)) for key, w in self.new.items())
        for shared, keys in grouped_by((key, identity(w)) for key, w in self.old.items()).items():
            partners = after.get(shared, [])
            if len(keys) == len(partners) or not evenly:
                for old_key, key in zip(keys, partners, strict=False):
                    self.join(old_key, key)

    def result(self) -> list[Pair]:
        gone: list[Pair] = [(weight, None) for weight in self.old.values()]
        return [*self._pairs, *gone, *((None, weight) for weight in self.new.values())]


def pairs_by_place(
    old: Sequence[Weight], new: Sequence[Weight], by_node: Mapping[str, str]
) -> list[Pair]:
    """By place in the graph first, since names and keys shift when a layer is inserted."""
    pairing = _Pairing(old, new)
    holders = {node: weight.key for weight in new for node in weight.nodes}
    for weight in old:
        for node in weight.nodes:
            pairing.join(weight.key, holders.get(by_node.get(node, "")))
    pairing.by(lambda w: (w.key, w.name))
    pairing.by(lambda w: (w.name, w.role))
    pairing.by(lambda w: (w.key, stem(w.name)))
    pairing.by(lambda w: (stem(w.key), stem(w.name), w.shape))
    # One kind of Keras file names an optimizer's state, and another only numbers it.
    pairing.by(lambda w: w.shape if w.role == "optimizer" and w.stored_name else w, evenly=True)
    return pairing.result()


def _path(weight: Weight) -> str:
    return (weight.stored_name or weight.key).replace("/.ATTRIBUTES/VARIABLE_VALUE", "")


def _plain_name(weight: Weight) -> str:
    """A freezer names a constant after the node that read the variable."""
    return re.sub(r"(/Read(VariableOp)?(_\d+)?)*(/resource)?$", "", weight.name)


def _shared_naming(
    old: Sequence[Weight], new: Sequence[Weight]
) -> tuple[Identity, Identity] | None:
    """A way of naming in which both sides have the very same parameters."""

    def rootless(weight: Weight) -> str:
        """`tf.train.Checkpoint(model=...)` puts `model/` before the model's own paths."""
        return _path(weight).partition("/")[2] or weight.key

    def rootless_name(weight: Weight) -> str:
        return _plain_name(weight).partition("/")[2] or weight.name

    old, new = ([w for w in side if w.role == "parameter"] or side for side in (old, new))
    for whole, part in ((_path, rootless), (_plain_name, rootless_name)):
        for a, b in ((whole, whole), (part, whole), (whole, part), (part, part)):
            before, after = {*map(a, old)}, {*map(b, new)}
            if before == after and len(before) == len(old) == len(new):
                return a, b
    return None


def _endings(
    weights: Iterable[Weight], spelling: Callable[[Weight], str], length: int
) -> dict[str, Hashable]:
    """By key, the last parts of each name, if they hold no number that could have shifted."""
    found = {w.key: (w.role, w.shape, "/".join(spelling(w).split("/")[-length:])) for w in weights}
    return {
        key: ending for key, ending in found.items() if not re.search(r"(^|[/_-])\d", ending[2])
    }


def pairs_without_graph(
    before: WeightStore, old: Sequence[Weight], after: WeightStore, new: Sequence[Weight]
) -> list[Pair]:
    """By name where the two are named alike, and then by structure.

    Keys and names hold numbers, which shift when a model grows or is built a second time. So where
    the two do not have the very same, an equal value counts for more than an equal number.
    """
    pairing = _Pairing(*(sorted(side, key=lambda w: natural_order(w.name)) for side in (old, new)))
    if naming := _shared_naming(old, new):
        pairing.by(*naming)

    def layered(weight: Weight) -> Hashable:
        return weight.role, "/".join(stem(_plain_name(weight)).split("/")[-2:])

    def typed(weight: Weight) -> Hashable:
        return weight.role, weight.dtype, weight.shape

    def valued(store: WeightStore, also: Identity) -> Identity:
        return lambda weight: (also(weight), _sample(store, weight))

    for length in range(_LONGEST_ENDING, 0, -1):
        for spelling in (_plain_name, _path):
            endings = (
                _endings(side.values(), spelling, length) for side in (pairing.old, pairing.new)
            )
            for old_key, key in list(unique_pairs(*endings)):
                pairing.join(old_key, key)
    pairing.by(lambda w: (layered(w), w.shape), evenly=True)
    for identity in (_plain_name, layered):
        pairing.by(valued(before, identity), valued(after, identity))
    pairing.by(lambda w: (_plain_name(w), _path(w)))
    pairing.by(_plain_name, evenly=True)
    pairing.by(valued(before, typed), valued(after, typed))
    pairing.by(_path)
    pairing.by(layered, evenly=True)
    pairing.by(typed, evenly=True)
    return pairing.result()
