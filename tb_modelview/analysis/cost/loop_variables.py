"""The values that a loop hands from round to round, in an opened While or in a TF1 frame."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from tb_modelview.analysis.cost.regions import Regions
from tb_modelview.model import op_groups as groups
from tb_modelview.model.body import Body, Node
from tb_modelview.model.refs import Tensor
from tb_modelview.transforms.extract import Flow


class LoopVariable(NamedTuple):
    loop: Node
    first: Tensor
    current: Tensor  # as a round begins
    following: Tensor  # for the next round
    last: list[Tensor]  # what gives it to the rest of the graph
    tested: list[Tensor]  # as a While's condition has it


def loop_variables(flow: Flow, regions: Regions) -> list[LoopVariable]:
    return [*_of_opened_loops(flow), *_of_frames(flow.body, regions)]


def _of_opened_loops(flow: Flow) -> Iterator[LoopVariable]:
    conditions = {branch.owner: branch for branch in flow.branches if branch.role == "cond"}
    for body in (branch for branch in flow.branches if branch.role == "body"):
        tested = conditions[body.owner].arguments if body.owner in conditions else []
        for port, (name, result) in enumerate(zip(body.arguments, body.results, strict=False)):
            yield LoopVariable(
                loop=flow.body.nodes[body.owner],
                first=body.outer[port],
                current=(name, 0),
                following=result,
                last=[(body.owner, port)],
                tested=[(argument, 0) for argument in tested[port : port + 1]],
            )


def _of_frames(body: Body, regions: Regions) -> Iterator[LoopVariable]:
    for merge in body.listed:
        loop = regions.of(merge.name).node
        if merge.op not in groups.MERGES or len(merge.inputs) != 2 or loop is None:
            continue
        for first, following in (merge.inputs, merge.inputs[::-1]):
            if following[0] in body.nodes and body.nodes[following[0]].op in groups.BACK_EDGES:
                yield LoopVariable(
                    loop=loop,
                    first=first,
                    current=(merge.name, 0),
                    following=following,
                    last=_exits(body, merge),
                    tested=[],
                )


def _exits(body: Body, merge: Node) -> list[Tensor]:
    switches = [user for user in body.consumers.get(merge.name, ()) if user.op in groups.SWITCHES]
    after = [user for switch in switches for user in body.consumers.get(switch.name, ())]
    return [(user.name, 0) for user in after if user.op in groups.EXITS]
