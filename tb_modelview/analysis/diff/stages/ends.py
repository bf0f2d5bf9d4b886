"""Which input or output of one stage is which of the other. Each format names them its own way."""

import re
from collections.abc import Callable, Hashable, Mapping

from tb_modelview.analysis.diff.weight_pairs import unique_pairs
from tb_modelview.model.signatures import TensorSpec

Specs = Mapping[str, TensorSpec]
# How an export names the outputs of a list, and a converter those of a file without signatures.
_NUMBERED = re.compile(
    r"output_(\d{1,6})|Identity(?:_(\d{1,6}))?|(?:Stateful)?PartitionedCall(?:_\d+)?:(\d{1,6})"
)


def _plain(key: str) -> str:
    return re.sub(r"^serving_default_|:0$", "", key)


def _places(specs: Specs, is_listed: bool) -> dict[str, Hashable]:
    """A Keras file lists its ends in order. An export numbers them, or else sorts them by key."""
    numbers = {key: _NUMBERED.fullmatch(key) for key in specs}
    if all(numbers.values()):
        order = sorted(specs, key=lambda key: int(next(filter(None, numbers[key].groups()), 0)))  # type: ignore[union-attr]
    else:
        order = list(specs) if is_listed else sorted(specs)
    return {key: place for place, key in enumerate(order)}


def paired_ends(
    old: Specs, new: Specs, are_listed: tuple[bool, bool], layers_first: bool = False
) -> dict[str, str]:
    """Old key to new key: by name, by a shape that only one has, or by number."""
    if len(old) == len(new) == 1:
        return dict(zip(old, new, strict=True))
    pairs: dict[str, str] = {}

    def join(before: Callable[[str], Hashable], after: Callable[[str], Hashable]) -> None:
        ours = {key: before(key) for key in old if key not in pairs}
        pairs.update(unique_pairs(ours, {k: after(k) for k in new if k not in pairs.values()}))

    def row_shape(specs: Specs) -> Callable[[str], Hashable]:
        return lambda key: (specs[key].shape or ())[1:]

    def by_layer(specs: Specs, is_keras: bool) -> Callable[[str], Hashable]:
        """An export may have the names of a Keras model's layers in place of its dict's keys."""
        return lambda key: re.split("[/:]", specs[key].name or "")[0] if is_keras else _plain(key)

    namings = [(_plain, _plain), (by_layer(old, are_listed[0]), by_layer(new, are_listed[1]))]
    for naming in reversed(namings) if layers_first else namings:
        join(*naming)
    join(row_shape(old), row_shape(new))
    is_numbered = any(all(map(_NUMBERED.fullmatch, specs)) for specs in (old, new))
    if len(old) == len(new) and is_numbered:
        join(_places(old, are_listed[0]).get, _places(new, are_listed[1]).get)
    return {key: pairs[key] for key in old if key in pairs}
