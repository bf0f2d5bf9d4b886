"""How often each node runs in one call: a loop's trips, and the dearest of several branches."""

from __future__ import annotations

from collections.abc import Mapping

from tb_modelview.analysis.cost.regions import Region
from tb_modelview.analysis.cost.trips import Trips
from tb_modelview.model import op_groups as groups
from tb_modelview.model.body import Node
from tb_modelview.model.refs import Tensor
from tb_modelview.shapes.engine import Facts, fact_of


class Runs:
    def __init__(self, trips: Trips, facts: Facts, flops: Mapping[str, int | None]) -> None:
        """`flops` is of one run of each node, and None where that is not known."""
        self.trips = trips
        self.regions = regions = trips.regions
        self._facts = facts
        self._times: dict[Region, int] = {regions.root: 1}
        self._floors: set[Region] = set()  # whose count may be too low
        self._ruled_out: set[Region] = set()
        self.open_loops: list[Node] = []  # of which the trips are not known
        self.open_choices: list[Node] = []  # which the data decides
        if len(regions.all) > 1:
            self._count(flops)

    def times(self, name: str) -> int:
        return self._times[self.regions.of(name)]

    def is_floor(self, name: str) -> bool:
        return self.regions.of(name) in self._floors

    def may_run(self, name: str) -> bool:
        """A branch that seems cheaper counts for nothing, but what it hides still matters."""
        return self.regions.of(name) not in self._ruled_out

    def _count(self, flops: Mapping[str, int | None]) -> None:
        totals = dict.fromkeys(self.regions.all, 0)
        for name, count in flops.items():
            totals[self.regions.of(name)] += count or 0
        own: dict[Region, int | None] = {}  # for each run of its parent
        for region in reversed(self.regions.all):
            rivals: dict[Tensor, list[Region]] = {}
            for child in region.children.values():
                if child.selector:
                    rivals.setdefault(child.selector, []).append(child)
                else:
                    rounds = self.trips.count(child.node) if child.node else None
                    own[child] = None if rounds is None else rounds + child.is_test
            for selector, branches in rivals.items():
                taken = self._taken(selector, branches, totals)
                own.update((branch, int(branch.choice == taken)) for branch in branches)
            for child in region.children.values():
                totals[region] += totals[child] * _at_least(own[child])
        for region in self.regions.all[1:]:
            self._pass_down(region, own[region])

    def _taken(self, selector: Tensor, branches: list[Region], totals: dict[Region, int]) -> int:
        """Two branchings on one value go the same way."""
        value = fact_of(self._facts, selector).value
        known = value.flat[0] if value is not None and value.shape == () else None
        is_case = any(b.node and b.node.op in groups.CASES for b in branches)
        if known is not None:
            last = max(branch.choice for branch in branches)
            taken = int(bool(known))
            if is_case:
                taken = int(known) if 0 <= known <= last else last
            self._ruled_out.update(branch for branch in branches if branch.choice != taken)
            return taken
        by_choice: dict[int, int] = {}
        for branch in branches:
            by_choice[branch.choice] = by_choice.get(branch.choice, 0) + totals[branch]
        return max(by_choice, key=by_choice.__getitem__)

    def _pass_down(self, region: Region, own: int | None) -> None:
        parent = region.parent or region
        self._times[region] = self._times[parent] * _at_least(own)
        if parent in self._ruled_out or (region.is_loop and own == 0):
            self._ruled_out.add(region)
        if region in self._ruled_out:
            return
        if own is None or parent in self._floors:
            self._floors.add(region)
        if region.node and own is None and not region.is_test:
            self.open_loops.append(region.node)
        elif region.node and region.selector and not own:
            self.open_choices.append(region.node)


def _at_least(rounds: int | None) -> int:
    return 1 if rounds is None else rounds
