"""Sparing the comparison of each signature where many share one graph.

All are compared at once, as one flow. A signature is then compared by itself only if it reaches a
difference that no earlier signature has reported.
"""

from collections.abc import Callable, Iterator, Sequence

from tb_modelview.analysis.dataflow.flows import joint_flow
from tb_modelview.analysis.diff.structure import Structure, compare_pictures
from tb_modelview.analysis.graph_view.picture import folded
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.names import OUTPUT_PREFIX
from tb_modelview.transforms.joint import Joint, compatible_groups

_FEWEST_SCREENED = 5


def signature_structures(
    old: MetaGraph, new: MetaGraph, keys: Sequence[str], compare: Callable[[str], Structure]
) -> Iterator[Structure]:
    """Between them they hold every change in these signatures, and pair all their weights."""
    if len(keys) < _FEWEST_SCREENED:
        yield from map(compare, keys)
        return
    screens = _screens(old, new, keys)
    for key in keys:
        screen = screens.get(key)
        if screen is None:
            yield compare(key)
        elif (suspects := screen.suspects(key)) or key == keys[0]:
            found = compare(key)
            # With another output, it sees as new what is a change to the signature that had it.
            if found.changes and not any(box.startswith(OUTPUT_PREFIX) for _, box in suspects):
                screen.reported |= suspects
            yield found
    yield from (Structure(holders=screen.holders) for screen in dict.fromkeys(screens.values()))


def _screens(old: MetaGraph, new: MetaGraph, keys: Sequence[str]) -> dict[str, "_Screen"]:
    screens: dict[str, _Screen] = {}
    ordered = sorted(keys)
    for in_old in compatible_groups(old.graph, [old.signatures[key] for key in ordered]):
        for in_new in compatible_groups(new.graph, [new.signatures[s.key] for s in in_old]):
            if len(in_new) >= _FEWEST_SCREENED:
                before = joint_flow(old, [old.signatures[s.key] for s in in_new])
                if before and (after := joint_flow(new, in_new)):
                    screens |= dict.fromkeys(after.ends, _Screen(old, new, before, after))
    return screens


class _Screen:
    def __init__(self, old: MetaGraph, new: MetaGraph, before: Joint, after: Joint) -> None:
        found = compare_pictures(old, new, folded(before.flow), folded(after.flow), "")
        removed = {change.node for change in found.changes if change.status == "removed"}
        others = {change.node for change in found.changes if change.status != "removed"}
        self._sides = _Side(before, removed), _Side(after, others)
        self.holders = found.holders
        self.reported: set[tuple[int, str]] = set()

    def suspects(self, key: str) -> set[tuple[int, str]]:
        """The differences that a signature reaches, and that are not yet reported."""
        reached = {(i, box) for i, side in enumerate(self._sides) for box in side.reached(key)}
        return reached - self.reported


class _Side:
    def __init__(self, joint: Joint, boxes: set[str]) -> None:
        self._joint = joint
        self._boxes = boxes
        self._find = joint.finder(lambda node: node.name in boxes)
        # A box for a dangling input has no node to reach, so it counts against every signature.
        nodes = joint.flow.body.nodes
        self._dangling = [b for b in boxes if b not in nodes and not b.startswith(OUTPUT_PREFIX)]

    def reached(self, key: str) -> list[str]:
        ends = (OUTPUT_PREFIX + end for end in self._joint.ends[key].flow_keys())
        own = [*(box for box in ends if box in self._boxes), *(key + b for b in self._dangling)]
        return [*own, *(node.name for node in self._find(key))]
