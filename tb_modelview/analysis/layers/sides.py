"""What a training graph has beside its forward pass: gradients, optimizer, savers and so on."""

from __future__ import annotations

import re

from tb_modelview.model import op_groups as groups
from tb_modelview.model.body import Body, Node
from tb_modelview.model.endpoints import is_initializer
from tb_modelview.model.training import OPTIMIZER_OP, SUMMARY_OP, gradients_in, trains
from tb_modelview.transforms.extract import Flow

SIDES = ("gradients", "optimizer", "summaries", "savers", "initializers", "datasets")
_GRADIENT_OF = re.compile(r".*gradients(?:_\d+)?/(.+?)_grad(?:_\d+)?/")
_CHECKS = groups.ops("VarIsInitializedOp IsVariableInitialized")


def sides(flow: Flow) -> dict[str, str]:
    """The side of each node that is on one. Empty unless there is a forward pass beside them.

    A side has its own ops, all that follows from those, and whatever only serves it.
    """
    body = flow.body
    # A forward loop is rewritten to keep what its gradient needs, under the gradient's names.
    seeds = {n: s for n, s in _seeds(body).items() if s != "gradients" or n not in flow.branch_of}
    found = _following(body, seeds)
    if not found:
        return {}
    forward = _forward(body, found)
    of_scope = _side_scopes(found, forward)
    for node in reversed(body.ordered):
        if node.name not in found and node.name not in forward:
            users = body.consumers.get(node.name, [])
            spare = [user for user in users if _is_spare_output(body, node, user)]
            served = [found.get(user.name) for user in users if user not in spare]
            served = served or [of_scope.get(_top_scope(node.name))]
            if None not in served:
                side = min(filter(None, served), key=SIDES.index)
                found.update((each.name, side) for each in (node, *spare))
    for branch in flow.branches:
        if branch.owner in found:
            found.update(dict.fromkeys(branch.nodes, found[branch.owner]))
    has_rest = any(n.name not in found and n.op not in groups.WIRING for n in body.listed)
    return found if has_rest else {}


def _is_spare_output(body: Body, node: Node, user: Node) -> bool:
    """Each output of an If or While gets an Identity, whether or not anything wants it."""
    return node.op in groups.BRANCHING and user.op == "Identity" and user.name not in body.consumers


def _top_scope(name: str) -> str:
    return name[: name.find("/") + 1]


def _side_scopes(found: dict[str, str], forward: set[str]) -> dict[str, str]:
    """Such as `training/`, where an optimizer also leaves nodes that nothing uses."""
    shared = {"", *map(_top_scope, forward)}
    pairs = {(_top_scope(name), side) for name, side in found.items()}
    # Variables and their initializers are in any scope, and an optimizer's may hold gradients.
    return {
        scope: side
        for side in ("savers", "gradients", "optimizer")
        for scope, _ in pairs
        if (scope, side) in pairs and scope not in shared
    }


def _seeds(body: Body) -> dict[str, str]:
    by_op = {op: _side_of_op(op) for op in {node.op for node in body.listed}}
    is_training = trains(body)
    if not is_training and not any(by_op.values()) and groups.ASSIGNS.isdisjoint(by_op):
        return {}  # gradients that no optimizer applies are what the model computes
    # Only where an iterator stands between them and the forward pass.
    has_pipeline = is_training and groups.DATASET_RUNNERS.isdisjoint(by_op)
    by_op |= {op: "datasets" for op in by_op if has_pipeline and groups.describes_a_dataset(op)}
    seeds, updates = {}, []
    gradients = gradients_in(body).nodes if is_training else set()
    for node in body.listed:
        if side := by_op[node.op]:
            seeds[node.name] = side
        elif is_initializer(node):
            seeds[node.name] = "initializers"
        elif node.name in gradients:
            seeds[node.name] = "gradients"
        elif is_training and node.op in groups.UPDATES and node.name not in body.consumed:
            updates.append(node.name)
    if not updates:
        return seeds
    # Such as the step counter and moving averages. A restore assigns too, but that is the saver's.
    restoring = body.downstream(name for name, side in seeds.items() if side == "savers")
    return seeds | {name: "optimizer" for name in updates if name not in restoring}


def _side_of_op(op: str) -> str | None:
    if op in groups.SAVER:
        return "savers"
    if op in _CHECKS:
        return "initializers"
    if OPTIMIZER_OP.fullmatch(op):
        return "optimizer"
    return "summaries" if SUMMARY_OP.fullmatch(op) else None


def _following(body: Body, seeds: dict[str, str]) -> dict[str, str]:
    """A value that merely waits for a side, as a loss may for a summary, is not on it."""
    found = dict(seeds)
    for node in body.ordered if seeds else ():
        if node.name in found:
            continue
        before = [found.get(name) for name, _ in node.inputs if not _is_tape(body, name)]
        if node.op == "NoOp" or (found.keys() >= set(node.controls) and node.op in groups.UPDATES):
            before += [found.get(name) for name in node.controls]
        if reached := set(filter(None, before)):
            side = max(reached, key=SIDES.index)
            found[node.name] = "optimizer" if side == "gradients" else side
    return found


def _is_tape(body: Body, name: str) -> bool:
    """The gradient gives a forward loop an empty list to fill."""
    return name in body.nodes and body.nodes[name].op == "EmptyTensorList"


def _forward(body: Body, found: dict[str, str]) -> set[str]:
    """What the gradients are of, though only sides use it. Failing that, all the data reaches."""
    rest = body.with_nodes(node for node in body.listed if node.name not in found)
    gradients = [node for node in body.listed if found.get(node.name) == "gradients"]
    read = [name for node in gradients for name, _ in node.inputs]
    named = {match[1] for node in gradients if (match := _GRADIENT_OF.match(node.name))}
    if not named.isdisjoint(rest.nodes):
        return rest.upstream([*read, *named])
    upstream = rest.upstream(read)
    sources = [n.name for n in rest.listed if n.op in groups.PLACEHOLDERS and not n.inputs]
    sources += [name for name in upstream if rest.nodes[name].op not in groups.WIRING]
    sources += [node.name for node in rest.listed if node.op in groups.DRAWS]
    return upstream | rest.downstream(sources)
