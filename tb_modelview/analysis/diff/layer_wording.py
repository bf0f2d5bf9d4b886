"""What happened to one layer, as its author would say it."""

import re
from collections.abc import Iterator, Sequence

from tb_modelview.analysis.diff.structure import NodeChange
from tb_modelview.analysis.diff.values import WeightChange
from tb_modelview.analysis.diff.wording import PLACES
from tb_modelview.phrases import listed

_GATES = {"LSTM": 4, "GRU": 3, "SimpleRNN": 1}
_IN_KERAS = {
    "Linear": "Dense",
    "Embed": "Embedding",
    "Conv": "Conv2D",
    "BatchNorm": "BatchNormalization",
    "LayerNorm": "LayerNormalization",
}
_MOST_TOLD = 2
_RESHAPED_OPERAND = re.compile(
    r"operand \d+: (variable )?\w+\[[^\]]*\] → (variable )?\w+\[[^\]]*\]"
)
_EFFECTS = {
    PLACES: "has the operands of its {} in another order",
    "its inputs are wired differently": "has its {} wired differently",
}


def layer_details(
    kind: str, nodes: Sequence[NodeChange], reshaped: Sequence[WeightChange]
) -> tuple[str, ...]:
    details = list(_sizes(kind, reshaped))
    new_ops, old_ops = (
        {node.op: None for node in nodes if node.status == status and node.op != "_Arg"}
        for status in ("added", "removed")
    )
    added = listed((op for op in new_ops if op not in old_ops), 4)
    gone = listed((op for op in old_ops if op not in new_ops), 4)
    if added and gone:
        details.append(f"has {added} in place of {gone}")
    elif added or gone:
        details.append(f"gained {added}" if added else f"lost {gone}")
    others = []
    for node in nodes:
        for detail in node.details:
            if detail in _EFFECTS:
                details.append(_EFFECTS[detail].format(node.op))
            elif not (reshaped and _RESHAPED_OPERAND.fullmatch(detail)):
                others.append(f"{node.op}, {detail}")
    if others:
        distinct = list(dict.fromkeys(others))
        more = f"; and {len(distinct) - _MOST_TOLD:,} more" * (len(distinct) > _MOST_TOLD)
        details.append(f"changed ({'; '.join(distinct[:_MOST_TOLD])}{more})")
    return tuple(dict.fromkeys(details))


def _sizes(kind: str, reshaped: Sequence[WeightChange]) -> Iterator[str]:
    if not reshaped:
        return
    largest = max(reshaped, key=lambda weight: len(weight.shapes[1] or ()))
    before, after = largest.shapes
    told = []
    if before and after and len(before) == len(after):
        told = [
            phrase.format(a, b) for phrase, a, b in _axes(kind, before, after, reshaped) if a != b
        ]
    yield from told or [f"has {largest.name} as {largest.after}, not {largest.before}"]


def _axes(
    kind: str, before: tuple[int, ...], after: tuple[int, ...], reshaped: Sequence[WeightChange]
) -> list[tuple[str, object, object]]:
    """A phrase for each size that this kind of layer has, with the old and the new one."""
    kind = _IN_KERAS.get(kind, kind)
    units, inputs = "went from {} to {} units", "takes {1} inputs, not {0}"
    channels = "takes {1} channels, not {0}"
    if kind == "Dense" and len(after) == 2:
        return [(units, before[1], after[1]), (inputs, before[0], after[0])]
    if kind == "Embedding" and len(after) == 2:
        rows, width = "went from {} to {} rows", "went from {} to {} dimensions"
        return [(rows, before[0], after[0]), (width, before[1], after[1])]
    if kind in _GATES and len(after) == 2:
        if before[1] != after[1]:
            return [(units, before[1] // _GATES[kind], after[1] // _GATES[kind])]
        return [(inputs, before[0], after[0])] if len(reshaped) == 1 else []
    if re.fullmatch(r"Conv\dD(Transpose)?", kind) and len(after) > 2:
        made, taken = (-2, -1) if kind.endswith("Transpose") else (-1, -2)
        was, now = ("x".join(map(str, shape[:-2])) for shape in (before, after))
        return [
            ("went from {} to {} filters", before[made], after[made]),
            ("went from a {} to a {} kernel", was, now),
            (channels, before[taken], after[taken]),
        ]
    if kind.endswith("Normalization") and len(after) == 1:
        return [(channels, before[0], after[0])]
    return []
