"""An order in which a flow's nodes could run one by one, with each loop's body in one piece."""

from tb_modelview.analysis.cost.regions import Region, Regions
from tb_modelview.model import op_groups as groups
from tb_modelview.model.body import Body, Node
from tb_modelview.transforms.extract import Flow


def running_order(flow: Flow, regions: Regions) -> list[Node]:
    """The bodies of an If or While run where it does."""
    members: dict[str | None, list[Node]] = {}
    for node in _with_exits_last(flow.body, regions):
        branch = flow.branch_of.get(node.name)
        members.setdefault(branch.owner if branch else None, []).append(node)
    order, pending = [], members.get(None, [])[::-1]
    while pending:
        order.append(node := pending.pop())
        pending += reversed(members.get(node.name, ()))
    return order


def _with_exits_last(body: Body, regions: Regions) -> list[Node]:
    """No edge says that a TF1 loop's Exit comes after its body."""
    round_ends: dict[Region, list[str]] = {}
    for node in body.listed:
        if node.op in groups.BACK_EDGES:
            round_ends.setdefault(regions.of(node.name), []).append(node.name)
    if not round_ends:
        return body.ordered

    def before(node: Node) -> list[Node]:
        names = [name for name, _ in node.inputs] + list(node.controls)
        found = [body.nodes[name] for name in names if name in body.nodes]
        found = [source for source in found if source.op not in groups.BACK_EDGES]
        if node.op in groups.EXITS:
            found += [body.nodes[name] for name in round_ends.get(regions.of(node.name), ())]
        return found

    order: list[Node] = []
    seen: set[str] = set()
    pending = [(node, False) for node in reversed(body.ordered)]
    while pending:
        node, is_ready = pending.pop()
        if is_ready:
            order.append(node)
        elif node.name not in seen:
            seen.add(node.name)
            pending += [(node, True), *((source, False) for source in reversed(before(node)))]
    return order
