"""The most bytes of activations that are alive at once, if the nodes run one by one in order.

    x -> Conv2D (4 MB) -> Relu (4 MB) -> Reshape -> MatMul (1 MB)

peaks at 8 MB, while the Relu runs. A tensor lives until the last node that needs it has run, even
through views such as the Reshape. What a loop stacks up lives once for each of its rounds, and
what it hands to the next round lives beside what that round makes.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from itertools import accumulate

from tb_modelview.analysis.cost.loop_variables import LoopVariable
from tb_modelview.analysis.cost.order import running_order
from tb_modelview.analysis.cost.regions import Region
from tb_modelview.analysis.cost.runs import Runs
from tb_modelview.formats.dtypes import element_count, item_size
from tb_modelview.model import op_groups as groups
from tb_modelview.model.body import Node
from tb_modelview.model.refs import Tensor
from tb_modelview.shapes.engine import Facts, fact_of
from tb_modelview.shapes.facts import Fact
from tb_modelview.shapes.stores import writes_by_reader
from tb_modelview.transforms.extract import Flow

_LIST_WRITES = groups.ops("TensorListSetItem TensorListPushBack")
# Their first output refers to their first input's memory.
HOLDING = _LIST_WRITES | groups.ops("TensorListPopBack StackPush StackPushV2")


def bytes_of(fact: Fact) -> int | None:
    count, size = element_count(fact.shape), item_size(fact.dtype)
    return count * size if count is not None and size else None


def peak_bytes(flow: Flow, facts: Facts, ways: list[Runs], sizes: Mapping[Tensor, int]) -> int:
    """Of the worst way through the branches. `sizes` has each tensor that takes its own memory."""
    order = running_order(flow, ways[0].regions)
    return max(_peak(flow, facts, runs, sizes, order) for runs in ways)


def _peak(
    flow: Flow, facts: Facts, runs: Runs, sizes: Mapping[Tensor, int], order: list[Node]
) -> int:
    places = {node.name: place for place, node in enumerate(order)}
    spans = _spans(order, runs)
    views, copies = _views(flow, facts, runs)
    lives = {t: (places[t[0]], size) for t, size in sizes.items() if runs.times(t[0])}
    needs = _needs(flow, order, spans, runs)
    for variable in _changing_variables(flow, runs):
        begin, end = spans[runs.regions.of(variable.current[0])]
        needs.append((end, variable.following))
        if size := bytes_of(fact_of(facts, variable.current)):
            lives[variable.current], views[variable.current] = (begin + 1, size), []
            views.update((last, [variable.following]) for last in variable.last)
    deaths = _deaths(needs, views)
    changes = [0] * (len(order) + 2)
    for tensor, (born, size) in lives.items():
        changes[born] += size * copies.get(tensor, 1)
        changes[max(deaths.get(tensor, born), born) + 1] -= size * copies.get(tensor, 1)
    return max(accumulate(changes))


def _changing_variables(flow: Flow, runs: Runs) -> Iterator[LoopVariable]:
    """Of loops that may go round again."""
    for variable in runs.trips.variables:
        name = variable.current[0]
        repeats = runs.times(name) > 1 or runs.is_floor(name)
        if repeats and name in flow.body.nodes and flow.tracer.outer(name) is None:
            yield variable


def _spans(order: list[Node], runs: Runs) -> dict[Region, tuple[int, int]]:
    """The places before the first node of each region and of its last, with those in it."""
    spans: dict[Region, tuple[int, int]] = {}
    for place, node in enumerate(order):
        region: Region | None = runs.regions.of(node.name)
        while region:
            spans[region] = (spans[region][0] if region in spans else place - 1, place)
            region = region.parent
    return spans


def _views(
    flow: Flow, facts: Facts, runs: Runs
) -> tuple[dict[Tensor, list[Tensor]], dict[Tensor, int]]:
    """What each tensor keeps alive, and how many copies a loop keeps of a tensor."""
    views: dict[Tensor, list[Tensor]] = {}
    copies: dict[Tensor, int] = {}

    def keep(holder: Tensor, value: Tensor, writer: Node) -> None:
        views.setdefault(holder, []).append(value)
        source = flow.tracer.source(value)
        room = _list_length(facts, writer) or runs.times(writer.name)
        copies[source] = max(min(runs.times(source[0]), room), 1)

    for node in flow.body.ordered:
        for port, sources in _handed_on(node, len(facts[node.name])):
            views[node.name, port] = sources
        if node.op in _LIST_WRITES and node.inputs:
            keep((node.name, 0), node.inputs[-1], node)
    for branch in flow.branches:
        is_loop = flow.body.nodes[branch.owner].op in groups.LOOPS
        for name, outer in zip(branch.arguments, branch.outer, strict=True):
            views[name, 0] = [outer]
        for port, result in enumerate(branch.results if branch.role != "cond" else ()):
            first = branch.outer[port : port + 1] if is_loop else []
            views.setdefault((branch.owner, port), []).extend([result, *first])
    for reader, writes in writes_by_reader(flow.body).items():
        for write in writes:
            keep((reader, 0), write.value, write.node)
    return views, copies


def _list_length(facts: Facts, writer: Node) -> int | None:
    """Of a list whose items are overwritten, so that it holds no more however often it is set."""
    held = fact_of(facts, writer.inputs[0]).inner if writer.op == "TensorListSetItem" else None
    return None if held is None or held.value is None else int(held.value.item())


def _handed_on(node: Node, count: int) -> Iterator[tuple[int, list[Tensor]]]:
    if node.op in groups.MERGES:
        yield 0, list(node.inputs)
    elif node.op == "IdentityN":
        yield from ((port, [tensor]) for port, tensor in enumerate(node.inputs))
    elif node.op in HOLDING:
        yield 0, list(node.inputs[:1])
    elif node.op in groups.WIRING and node.op not in groups.BRANCHING:
        yield from ((port, list(node.inputs[:1])) for port in range(count))


def _needs(
    flow: Flow, order: list[Node], spans: dict[Region, tuple[int, int]], runs: Runs
) -> list[tuple[int, Tensor]]:
    """Each place at which a tensor must still be there."""
    needs = [(len(order), tensor) for tensor in flow.outputs.values()]
    if not flow.outputs:
        needs = [(len(order), (node.name, 0)) for node in flow.body.ends]
    for place, node in enumerate(order):
        region = runs.regions.of(node.name)
        for tensor in node.inputs if node.op not in groups.EXITS else ():  # an Exit only hands on
            # What comes from outside a loop is needed again in each round.
            home = runs.regions.of(flow.tracer.source(tensor)[0])
            is_outer = region.is_loop and home.depth < region.depth
            is_kept = is_outer and not _takes_first_value(node)
            needs.append((spans[region][1] if is_kept else place, tensor))
    return needs


def _takes_first_value(node: Node) -> bool:
    """Of a TF1 loop's variable. A constant's Enter is kept alive by the nodes that use it."""
    return node.op in groups.ENTERS or node.op in groups.MERGES


def _deaths(
    needs: list[tuple[int, Tensor]], views: dict[Tensor, list[Tensor]]
) -> dict[Tensor, int]:
    """The place of the last node that needs each tensor, or a view of it."""
    deaths: dict[Tensor, int] = {}
    for place, needed in sorted(needs, key=lambda need: -need[0]):
        pending = [needed]
        while pending:
            tensor = pending.pop()
            if tensor not in deaths:
                deaths[tensor] = place
                pending += views.get(tensor, ())
    return deaths
