"""Running the passes until none finds anything, and counting what each removed."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

from tb_modelview.formats import schema
from tb_modelview.formats.held import Held
from tb_modelview.model.graph import Graph
from tb_modelview.transforms.extract import Flow
from tb_modelview.transforms.optimize.batch_norm import fold_batch_norm
from tb_modelview.transforms.optimize.constants import fold_constants
from tb_modelview.transforms.optimize.defaults import write_defaults
from tb_modelview.transforms.optimize.draft import Draft
from tb_modelview.transforms.optimize.dropouts import drop_dropouts
from tb_modelview.transforms.optimize.identities import drop_identities
from tb_modelview.transforms.optimize.sizes import fold_sizes
from tb_modelview.transforms.simplify import clean, without_decided_branches

_MOST_ROUNDS = 20  # each folded size can tell further shapes


@dataclass(frozen=True, kw_only=True)
class PassReport:
    name: str
    removed: dict[str, int] = field(default_factory=dict)  # nodes by op, less those that it added
    added: dict[str, int] = field(default_factory=dict)
    control_edges: int = 0  # that it removed
    attributes: int = 0  # that it wrote


def _drafting(rewrite: Callable[[Draft], None]) -> Callable[[Draft], Flow]:
    def apply(draft: Draft) -> Flow:
        rewrite(draft)
        return draft.finished() if draft.is_changed else draft.flow

    return apply


_PASSES: dict[str, Callable[[Draft], Flow]] = {
    "shapes": _drafting(fold_sizes),
    "constants": _drafting(fold_constants),
    "branches": lambda draft: without_decided_branches(draft.graph, draft.flow),
    "dropouts": _drafting(drop_dropouts),
    "batch norm": _drafting(fold_batch_norm),
    "identities": _drafting(drop_identities),
}
_EDGE = "^"  # counted beside the ops


def optimized(graph: Graph, flow: Flow, held: Held) -> tuple[Flow, tuple[PassReport, ...]]:
    """Of a flow that is frozen and clean."""
    gone = {name: Counter[str]() for name in _PASSES}
    draft = Draft(graph, flow, held)
    for _ in range(_MOST_ROUNDS):
        first = draft
        for name, apply in _PASSES.items():
            if (changed := apply(draft)) is not draft.flow:
                changed = clean(graph, changed)
                gone[name].update(_census(draft.flow))
                gone[name].subtract(_census(changed))
                draft = Draft(graph, changed, held)
        if draft is first:
            break
    return draft.flow, tuple(_report(name, counts) for name, counts in gone.items())


def with_defaults(graph: Graph, proto: schema.GraphDef) -> PassReport:
    """The last pass, which works in place on the whole graph with its functions."""
    return PassReport(name="defaults", attributes=write_defaults(graph, proto))


def _census(flow: Flow) -> Counter[str]:
    counts = Counter(node.op for node in flow.body.listed)
    counts[_EDGE] = sum(len(node.controls) for node in flow.body.listed)
    return counts


def _report(name: str, gone: Counter[str]) -> PassReport:
    edges = max(gone.pop(_EDGE, 0), 0)
    removed, added = dict((+gone).most_common()), dict((-gone).most_common())
    return PassReport(name=name, removed=removed, added=added, control_edges=edges)
