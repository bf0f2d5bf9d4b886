"""How the signatures of two meta graphs differ, in their nodes and for their callers."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from tb_modelview.analysis.diff import interface
from tb_modelview.analysis.diff.exact.comparison import Comparison
from tb_modelview.analysis.diff.exact.locating import Spot
from tb_modelview.analysis.diff.exact.parts import Part
from tb_modelview.analysis.diff.screening import signature_structures
from tb_modelview.analysis.diff.structure import (
    NodeChange,
    compared_picture,
    one_is_frozen,
    structure,
)
from tb_modelview.findings import Finding
from tb_modelview.model import op_groups as groups
from tb_modelview.model.meta_graph import MetaGraph

_REORDERED = (
    "No layer differs, but the variables are passed to the StableHLO program in another order, as "
    "they are after a module is renamed. So the two are not proved identical."
)


@dataclass(kw_only=True)
class GraphChanges:
    nodes: list[NodeChange] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    holders: dict[str, str] = field(default_factory=dict)  # old variable, constant or table to new
    frozen: int = 0  # how many variables of one are constants of the other


def signature_pairs(old: MetaGraph, new: MetaGraph) -> list[tuple[str, str]]:
    """The signatures that both have; failing any, the default of each."""
    shared = [key for key in old.signatures if key in new.signatures]
    default = new.signature().key
    shared.sort(key=lambda key: key != default)
    return [(key, key) for key in shared] or [(old.signature().key, default)]


def graph_changes(old: MetaGraph, new: MetaGraph, exact: Comparison) -> GraphChanges:
    pairs = signature_pairs(old, new)
    old_keys = {key: old_key for old_key, key in pairs}
    result = GraphChanges()
    distinct: dict[NodeChange, NodeChange] = {}
    for found in signature_structures(
        old, new, list(old_keys), lambda key: structure(old, new, old_keys[key], key)
    ):
        # Signatures often share their layers; a change is told once, under the first that has it.
        for change in found.changes:
            distinct.setdefault(replace(change, signature=""), change)
        if found.swapped:
            result.findings += interface.swapped_outputs(found.changes[0].signature, found.swapped)
        for was, now in found.holders.items():
            result.holders.setdefault(was, now)
    result.nodes = list(distinct.values())
    if one_is_frozen(old, new):
        before, after = _variables(old), _variables(new)
        result.frozen = sum((a in before) != (b in after) for a, b in result.holders.items())
    if bool(old.signatures) == bool(new.signatures):
        result.findings += interface.calling_changes(old, new)
    else:
        (old_key, key), *_ = pairs
        ends, keys = (
            (old.signature(old_key), new.signature(key)),
            structure(old, new, old_key, key).keys,
        )
        result.findings += interface.changes_across_kinds(*ends, keys)
    if result.nodes or result.frozen or exact.is_same:
        return result
    if new.graph.programs and _passes_in_another_order(old, new, pairs[0], result.holders):
        result.findings.append(Finding("graph-changed", "info", _REORDERED))
    else:
        result.nodes += _unseen_changes(old, new, exact, list(old_keys))
    return result


def _passes_in_another_order(
    old: MetaGraph, new: MetaGraph, keys: tuple[str, str], holders: dict[str, str]
) -> bool:
    """JAX passes a tree of weights sorted by name."""

    def passed(meta: MetaGraph, key: str, other: MetaGraph) -> list[str]:
        flow, programs = compared_picture(meta, key, other).flow, meta.graph.programs
        calls = (call for call in flow.body.inlined_calls if call.callee in programs.argument_keys)
        sources = (flow.tracer.source_node(tensor) for call in calls for tensor in call.inputs)
        return list(dict.fromkeys(n.origin for n in sources if n and n.op in groups.VARIABLES))

    before = [holders.get(origin) for origin in passed(old, keys[0], new)]
    after = passed(new, keys[1], old)
    return before != after and set(before) == set(after)


def _variables(meta: MetaGraph) -> set[str]:
    return {node.origin for node in meta.graph.nodes_with_op(groups.VARIABLES)}


def _unseen_changes(
    old: MetaGraph, new: MetaGraph, exact: Comparison, keys: list[str]
) -> Iterator[NodeChange]:
    """A picture leaves out some things that count, such as the order of a read and a write."""
    differing = set(exact.differing)
    key = next((key for key in keys if Part(0, "signature", key) in differing), None)
    if key is None:
        subtle = None if differing else exact.subtle_spot()
        key, spots = keys[0], [subtle] if subtle else []
    else:
        spots = exact.spots(Part(0, "signature", key))
    for spot in spots:
        if found := _drawn_at(new, key, old, spot):
            yield found


def _drawn_at(meta: MetaGraph, key: str, other: MetaGraph, spot: Spot) -> NodeChange | None:
    """At the spot's own box or, if it is folded away, at the first that reads it."""
    shown = compared_picture(meta, key, other)
    origin = spot.node and spot.node.origin
    body = shown.flow.body
    nodes = [node for node in body.listed if node.origin == origin][:1]
    seen = set(nodes)
    for node in nodes:
        if node.name in shown.boxes:
            detail = spot.change if node.origin == origin else str(spot)
            return NodeChange(
                signature=key, status="changed", node=node.name, op=node.op, details=(detail,)
            )
        nodes += [user for user in body.consumers.get(node.name, ()) if user not in seen]
        seen.update(nodes)
    return None
