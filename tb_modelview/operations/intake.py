"""What a signature takes from a caller."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from tb_modelview.analysis.calling.features import ExampleSpec, example_specs
from tb_modelview.analysis.calling.groups import InputGroup, input_groups
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.names import input_key
from tb_modelview.model.refs import parse_tensor
from tb_modelview.model.signatures import Signature, TensorSpec, dense_parts


@dataclass(frozen=True, kw_only=True)
class Intake:
    signature: Signature
    examples: tuple[ExampleSpec, ...]  # the inputs that hold `tf.Example`s
    optional: frozenset[str] = frozenset()
    groups: tuple[InputGroup, ...] = ()  # sparse and ragged inputs that are signed as their parts
    # Where a second model gets the same inputs: its names for ours, and all the names it reads.
    aliases: Mapping[str, str] = field(default_factory=dict)
    foreign: frozenset[str] = frozenset()

    @cached_property
    def specs(self) -> dict[str, TensorSpec]:
        return dense_parts(self.signature.inputs)

    @cached_property
    def composites(self) -> dict[str, InputGroup]:
        """Each sparse or ragged input, by the name that a person would give it."""
        found = {next(iter(group.inputs.values())): group for group in self.groups}
        for key, spec in self.signature.inputs.items():
            if spec.components is not None:
                parts = {role: f"{key}/{role}" for role in spec.components}
                kind = spec.composite or ""
                found[key] = InputGroup(kind=kind, dtype=spec.dtype, shape=spec.shape, inputs=parts)
        return found

    @cached_property
    def features(self) -> frozenset[str]:
        return frozenset(f.key for example in self.examples for f in example.features)

    def key_of(self, name: str) -> str | None:
        return input_key(self.specs, name) or self.aliases.get(name)


def optional_inputs(meta: MetaGraph, signature: Signature) -> frozenset[str]:
    """Inputs that the graph can do without: they have a default, or other inputs lead to them."""
    nodes = meta.graph.main.nodes
    specs = dense_parts(signature.inputs).items()
    fed = {key: nodes.get(parse_tensor(spec.name or "")[0]) for key, spec in specs}
    return frozenset(key for key, node in fed.items() if node and node.inputs)


def intake_of(meta: MetaGraph, signature: Signature) -> Intake:
    return Intake(
        signature=signature,
        examples=example_specs(meta, signature) or _unseen_examples(meta, signature),
        optional=optional_inputs(meta, signature),
        groups=input_groups(meta, signature),
    )


def _unseen_examples(meta: MetaGraph, signature: Signature) -> tuple[ExampleSpec, ...]:
    """A parser within a loop hides its features, but a sole string input must be what it reads."""
    specs = dense_parts(signature.inputs)
    if [spec.dtype for spec in specs.values()] != ["string"]:
        return ()
    ops = {node.op for nodes in meta.signature_reach(signature).values() for node in nodes}
    if not any(op.startswith("Parse") and "Example" in op for op in ops):
        return ()
    return (ExampleSpec(input=next(iter(specs)), message="Example", features=()),)
