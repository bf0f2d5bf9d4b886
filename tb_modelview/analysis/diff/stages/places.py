"""Kernels whose values both stages have, but in other places."""

import re
from collections.abc import Mapping

from tb_modelview.analysis.diff.stages.units import Stage, Unit
from tb_modelview.model import op_groups as groups

_ROLE = re.compile(r"(?<=/)_?(query|key|value|forward|backward)(?=[/_])")


def moved_kernels(
    old: Stage, new: Stage, pairs: Mapping[Unit, Unit], inputs: Mapping[str, str]
) -> set[Unit]:
    """Of the old stage. One that is applied several times or in a loop has no one place."""
    lone = [
        (a, b) for a, b in pairs.items() if _is_applied_once(old, a) and _is_applied_once(new, b)
    ]
    before = _ancestors(old, [a for a, _ in lone], list(inputs))
    after = _ancestors(new, [b for _, b in lone], list(inputs.values()))
    moved = {a for a, b in pairs.items() if len({_role(a), _role(b)} - {None}) > 1}
    for place, (unit, _) in enumerate(lone):
        lost, gained = before[place] & ~after[place], after[place] & ~before[place]
        # One of the two alone is usual: a Keras layer has several kernels in one node.
        if lost and gained:
            moved.add(unit)
        for other in range(min(lost.bit_length(), len(lone))):
            if lost >> other & 1 and after[other] >> place & 1:
                moved |= {unit, lone[other][0]}
    return moved


def _is_applied_once(stage: Stage, unit: Unit) -> bool:
    return len(unit.nodes) == 1 and unit.nodes[0].name not in stage.flow.branch_of


def _role(unit: Unit) -> str | None:
    """Within attention or a bidirectional layer, as the last scope of its weight tells."""
    found = _ROLE.findall("/" + "/".join(unit.kernel[0].name.split("/")[-2:]))
    return found[-1] if found else None


def _ancestors(stage: Stage, units: list[Unit], inputs: list[str]) -> list[int]:
    """For each unit, a bit for each unit and then for each input that its data has come through."""
    names = [unit.nodes[0].name for unit in units]
    own: dict[str, int] = {}
    for place, name in enumerate([*names, *(stage.flow.inputs.get(k, ("", 0))[0] for k in inputs)]):
        own[name] = own.get(name, 0) | 1 << place
    reaching: dict[str, int] = {}
    for node in stage.flow.body.ordered:
        reaching[node.name] = 0
        for name, _ in node.inputs if node.op not in groups.MEASURING else ():
            reaching[node.name] |= reaching.get(name, 0) | own.get(name, 0)
    return [reaching.get(name, 0) for name in names]
