"""Which signature, inputs and outputs of two models stand for each other."""

from collections.abc import Mapping
from dataclasses import replace

from tb_modelview.analysis.diff.stages.matching import paired_by_format
from tb_modelview.analysis.diff.structure import structure
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.refs import parse_tensor
from tb_modelview.model.signatures import Signature, TensorSpec, dense_parts
from tb_modelview.operations.intake import Intake


def paired_signatures(old: MetaGraph, new: MetaGraph, key: str | None) -> list[Signature]:
    """A key that both have is better than two defaults. A bare graph has no keys to choose from."""
    metas = (old, new)
    if key is not None:
        is_declared = any(key in meta.signatures for meta in metas)
        keys = [None if is_declared and not meta.names_its_signatures else key for meta in metas]
        return [meta.signature(k, must_be_clear=True) for meta, k in zip(metas, keys, strict=True)]
    defaults = [meta.signature(must_be_clear=True) for meta in metas]
    for default in defaults:
        if all(default.key in meta.signatures for meta in metas):
            return [meta.signatures[default.key] for meta in metas]
    return defaults


def paired_keys(
    old: Mapping[str, TensorSpec], new: Mapping[str, TensorSpec], by_tensor: bool
) -> dict[str, str]:
    """Old key to new key. `by_tensor` is for a bare graph, whose keys are only its nodes' names."""
    if len(old) == len(new) == 1:
        return dict(zip(old, new, strict=True))
    pairs = {key: key for key in old if key in new}
    if by_tensor:
        free = {parse_tensor(s.name): key for key, s in new.items() if s.name and key not in old}
        for key, spec in old.items():
            if key not in pairs and (tensor := parse_tensor(spec.name or "")) in free:
                pairs[key] = free.pop(tensor)
    return pairs


def paired_outputs(
    metas: tuple[MetaGraph, MetaGraph], old: Signature, new: Signature
) -> dict[str, str]:
    """As `dense_parts` keys them. A freezer names outputs anew, so the graphs may have to tell."""
    if any(meta.model.is_foreign for meta in metas):
        return paired_by_format(metas, old, new)[1]
    pairs = {}
    for a, b in paired_keys(old.outputs, new.outputs, old.inferred or new.inferred).items():
        roles, others = old.outputs[a].components, new.outputs[b].components
        if roles is None and others is None:
            pairs[a] = b
        elif roles and others:
            pairs |= {f"{a}/{role}": f"{b}/{role}" for role in roles if role in others}
    if old.inferred != new.inferred and len(pairs) < min(len(old.outputs), len(new.outputs)):
        keys = structure(*metas, old.key, new.key).keys
        pairs |= {a: b for (role, a), b in keys.items() if role == "output"}
    return pairs


def paired_inputs(
    metas: tuple[MetaGraph, MetaGraph], old: Signature, new: Signature
) -> dict[str, str]:
    if any(meta.model.is_foreign for meta in metas):
        return paired_by_format(metas, old, new)[0]
    return paired_keys(
        dense_parts(old.inputs), dense_parts(new.inputs), old.inferred or new.inferred
    )


def beside(intake: Intake, other: Intake, aliases: dict[str, str]) -> Intake:
    """So that one file can serve both, whichever of them its names were written for."""
    by_tensor = intake.signature.inferred or other.signature.inferred
    if (
        not aliases.keys() >= other.specs.keys() - other.optional
    ):  # a flag with a default is no obstacle
        needed = [
            {k: s for k, s in i.specs.items() if k not in i.optional} for i in (other, intake)
        ]
        aliases = paired_keys(needed[0], needed[1], by_tensor) | aliases
    foreign = frozenset({*other.specs, *other.composites, *other.features})
    return replace(intake, aliases=aliases, foreign=foreign)
