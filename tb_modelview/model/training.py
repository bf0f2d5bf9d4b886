"""The backward pass of a training graph: its gradients, and the updates that apply them."""

import re
from collections.abc import Container
from typing import NamedTuple

from tb_modelview.model import op_groups as groups
from tb_modelview.model.body import Body

OPTIMIZER_OP = re.compile(r"(Resource)?(Sparse)?Apply[A-Z]\w*")
SUMMARY_OP = re.compile(r"\w*Summary(V2)?|SummaryWriter|CreateSummary\w+Writer")
_USUAL_SCOPE = re.compile(r"(^|/)(gradients(_\d+)?|gradient_tape)/")
_OF_ONE_NODE = re.compile(r"_grad(_\d+)?/")
_STEPS = groups.UPDATES - groups.ASSIGNS
_SPARSE_UPDATES = groups.ops("ScatterSub ScatterAdd ResourceScatterAdd ResourceScatterSub")
_MOST_SCOPES = 8  # around the gradients' own


class Gradients(NamedTuple):
    nodes: set[str]
    of: set[str]  # the nodes that were differentiated


def gradients_in(body: Body) -> Gradients:
    """Whatever their scope is called, it has `NAME_grad/` for each node `NAME`."""
    stems = {name[: found.start()] for name in body.nodes if (found := _OF_ONE_NODE.search(name))}
    pairs = [pair for stem in stems if (pair := _scope_and_node(stem, body.nodes))]
    scopes = tuple({scope for scope, _ in pairs})
    nodes = {name for name in body.nodes if name.startswith(scopes) or _USUAL_SCOPE.search(name)}
    return Gradients(nodes, {name for _, name in pairs} - nodes)


def _scope_and_node(stem: str, names: Container[str]) -> tuple[str, str] | None:
    """`import/backward/dense/MatMul` is `import/backward/` for `import/dense/MatMul`."""
    parts = stem.split("/")
    for end in range(1, min(len(parts), _MOST_SCOPES)):
        for start in range(end):
            if (name := "/".join(parts[:start] + parts[end:])) in names:
                return "/".join(parts[:end]) + "/", name
    return None


def is_update(op: str) -> bool:
    return op in _STEPS or op in _SPARSE_UPDATES or bool(OPTIMIZER_OP.fullmatch(op))


def trains(body: Body) -> bool:
    updates = set(filter(is_update, body.ops))
    if updates - _STEPS:
        return True
    # An optimizer may be written with plain ops.
    following = body.downstream(gradients_in(body).nodes) if updates else ()
    return any(body.nodes[name].op in _STEPS for name in following)
