"""Layers among nodes that no scope sets apart.

    x -> Conv2D(w) -> BiasAdd(b) -> Relu -> MaxPool -> Reshape(Shape -> Pack) -> MatMul(v) -> Add(c)

gives `Conv2D` with its bias and activation, `MaxPool`, `Reshape` with the sizes that it is given,
and `MatMul`. A *unit* is one node, or those of a scope that one call such as `tf.einsum` made.
"""

from __future__ import annotations

from tb_modelview.analysis.layers.families import family_of
from tb_modelview.analysis.layers.members import Members
from tb_modelview.model import op_groups as groups
from tb_modelview.model.body import Node

Unit = list[Node]
_SCALING = groups.ops("Add AddV2 BiasAdd BiasAddV1 Mul Sub") | groups.stablehlo(
    "add multiply subtract"
)


def chains(members: Members, units: list[Unit]) -> list[Unit]:
    """Each begins with the unit that it is named after."""
    units = sorted(units, key=lambda unit: members.positions[unit[-1].name])
    found: list[Unit] = []
    chain_of: dict[str, Unit] = {}
    growing: dict[str, Unit] = {}  # chains with weights, by their last node
    preparing = []
    for unit in units:
        if all(node.name in members.preparing for node in unit):
            preparing.append(unit)
            continue
        chain = growing.pop(_only_source(members, unit), None) if _follows(members, unit) else None
        if chain is None:
            found.append(chain := [])
        chain += unit
        chain_of.update((node.name, chain) for node in unit)
        if len(chain) > len(unit) or any(family_of(node.op) == "layer" for node in unit):
            growing[unit[-1].name] = chain
    for unit in reversed(preparing):
        users = members.users.get(unit[-1].name, ())
        chain = next((chain_of[user.name] for user in users if user.name in chain_of), None)
        if chain is None:
            found.append(chain := [])
        chain += unit
        chain_of.update((node.name, chain) for node in unit)
    return found


def _follows(members: Members, unit: Unit) -> bool:
    """Whether it is a bias, a normalization or an activation."""
    families = {family_of(node.op) for node in unit}
    if "layer" in families:
        return False
    is_scaling = unit[-1].op in _SCALING and unit[-1].name in members.held
    return is_scaling or not families.isdisjoint(("activation", "normalization"))


def _only_source(members: Members, unit: Unit) -> str:
    """The one node whose data it uses, if nothing else uses that; otherwise empty."""
    inside = {node.name for node in unit}
    sources = {
        name
        for node in unit
        for name, _ in node.inputs
        if name not in inside and name in members.positions and name not in members.preparing
    }
    if len(sources) != 1:
        return ""
    source = sources.pop()
    return source if all(user.name in inside for user in members.users[source]) else ""
