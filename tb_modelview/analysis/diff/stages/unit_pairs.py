"""Which unit of one stage is which of the other: by its values, or else by its place.

Names are not used. A TFLite file may have none, and those that it has may be another layer's.
"""

from collections.abc import Sequence
from difflib import SequenceMatcher

import numpy as np

from tb_modelview.analysis.diff.stages.units import Unit
from tb_modelview.formats.values import Array

_ALIKE = 0.9  # as a cosine. Rounding to four bits leaves more.
_MARGIN = 1e-3
_FEWEST_TELLING = 6  # values; fewer may be alike by chance


def _by_shape(units: Sequence[Unit]) -> dict[tuple[int, ...], list[Unit]]:
    found: dict[tuple[int, ...], list[Unit]] = {}
    for unit in units:
        found.setdefault(unit.shape, []).append(unit)
    return found


def _directions(units: Sequence[Unit]) -> Array:
    samples = np.nan_to_num(np.stack([unit.sample for unit in units]).astype(np.float64))
    samples -= samples.mean(1, keepdims=True)
    return np.asarray(samples / np.maximum(np.linalg.norm(samples, axis=1, keepdims=True), 1e-30))


def by_values(old: Sequence[Unit], new: Sequence[Unit]) -> dict[Unit, Unit]:
    """Each is the other's closest, by a margin."""
    pairs, after = {}, _by_shape(new)
    for shape, ours in _by_shape(old).items():
        if shape not in after or ours[0].sample.size < _FEWEST_TELLING:
            continue
        likeness = _directions(ours) @ _directions(after[shape]).T
        for row, column in enumerate(likeness.argmax(1)):
            least = likeness[row, column] - _MARGIN
            is_alone = (likeness[row] > least).sum() == (likeness[:, column] > least).sum() == 1
            if is_alone and likeness[row, column] > _ALIKE:
                pairs[ours[row]] = after[shape][column]
    return pairs


def paired_units(old: Sequence[Unit], new: Sequence[Unit]) -> dict[Unit, Unit]:
    pairs = by_values(old, new)

    def left() -> tuple[list[Unit], list[Unit]]:
        taken = set(pairs.values())
        return [u for u in old if u not in pairs], [u for u in new if u not in taken]

    before, after = map(_by_shape, left())
    for shape, ours in before.items():
        if len(ours) == len(after.get(shape, ())):
            pairs.update(zip(ours, after[shape], strict=True))
    ours, theirs = left()
    matcher = SequenceMatcher(
        None, [u.shape for u in ours], [u.shape for u in theirs], autojunk=False
    )
    for a, b, count in matcher.get_matching_blocks():
        pairs.update(zip(ours[a : a + count], theirs[b : b + count], strict=True))
    return {unit: pairs[unit] for unit in old if unit in pairs}
