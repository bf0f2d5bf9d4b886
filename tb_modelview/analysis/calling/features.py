"""What a serialized `tf.Example` input must hold, recovered from the ops that parse it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

from tb_modelview.analysis.dataflow.constants import constant_strings, constant_tensor
from tb_modelview.analysis.dataflow.flows import joint_with
from tb_modelview.errors import Refused, Unreadable
from tb_modelview.formats.dtypes import Shape
from tb_modelview.model.body import Node
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.refs import Tensor
from tb_modelview.model.signatures import Signature, dense_parts
from tb_modelview.model.tracing import Tracer
from tb_modelview.transforms.joint import Joint

Kind = Literal["dense", "sparse", "ragged"]
_SEQUENCE_PARSERS = ("ParseSequenceExample", "ParseSequenceExampleV2", "ParseSingleSequenceExample")
_PARSERS = ("ParseExample", "ParseExampleV2", "ParseSingleExample", *_SEQUENCE_PARSERS)
_TYPE_ATTRIBUTES: dict[Kind, tuple[str, ...]] = {
    "dense": ("T{}dense", "{}dense_types"),
    "sparse": ("{}sparse_types",),
    "ragged": ("{}ragged_value_types",),
}


@dataclass(frozen=True, kw_only=True)
class Feature:
    key: str
    kind: Kind
    dtype: str | None
    shape: Shape  # of one example
    required: bool | None
    default: tuple[Any, ...] | None
    in_feature_list: bool  # of a SequenceExample
    values: Tensor = field(default=("", 0), repr=False, compare=False)  # in the joint flow


@dataclass(frozen=True, kw_only=True)
class ExampleSpec:
    input: str
    message: Literal["Example", "SequenceExample"]
    features: tuple[Feature, ...]


_SpecsByKey = dict[str, tuple[ExampleSpec, ...]]


def example_specs(meta: MetaGraph, signature: Signature) -> tuple[ExampleSpec, ...]:
    if not _string_inputs(signature) or not any(op in meta.graph.op_counts for op in _PARSERS):
        return ()
    shared = joint_with(meta, signature)
    found = meta.memo.get(("example specs", shared), lambda: _specs_by_signature(meta, shared), len)
    return found[signature.key]


def _string_inputs(signature: Signature) -> list[str]:
    return [key for key, spec in dense_parts(signature.inputs).items() if spec.dtype == "string"]


def _specs_by_signature(meta: MetaGraph, shared: Joint) -> _SpecsByKey:
    parsers = shared.finder(lambda node: node.op in _PARSERS and bool(node.inputs))
    tracer = Tracer(shared.flow.body, shared.flow.branches, also=["Reshape"])
    found = {}
    for signature in shared.signatures:
        fed = {key: shared.input_tensor(signature.key, key) for key in _string_inputs(signature)}
        found[signature.key] = _parsed(meta, tracer, parsers(signature.key), fed)
    return found


def _parsed(
    meta: MetaGraph, tracer: Tracer, parsers: list[Node], strings: dict[str, Tensor]
) -> tuple[ExampleSpec, ...]:
    features: dict[str, dict[str, Feature]] = {}
    sequences = set()
    for node in parsers:
        upstream = tracer.body.upstream([node.inputs[0][0]])
        is_sequence = node.op in _SEQUENCE_PARSERS
        for key in (key for key, (name, _) in strings.items() if name in upstream):
            if is_sequence:
                sequences.add(key)
            for prefix in ("context_", "feature_list_") if is_sequence else ("",):
                for feature in _features(meta, node, prefix, tracer.source_node):
                    known = features.setdefault(key, {})
                    if feature.key not in known or feature.required:
                        known[feature.key] = feature
    return tuple(
        ExampleSpec(
            input=key,
            message="SequenceExample" if key in sequences else "Example",
            features=tuple(found[k] for k in sorted(found)),
        )
        for key, found in features.items()
    )


def _features(
    meta: MetaGraph, node: Node, prefix: str, source: Callable[[Tensor], Node | None]
) -> Iterator[Feature]:
    graph, inputs = meta.graph, meta.graph.named_inputs(node)
    is_list = prefix == "feature_list_"
    ports = {name: port for port, name in enumerate(graph.output_names(node))}
    for kind, attributes in _TYPE_ATTRIBUTES.items():
        name = f"{prefix}{kind}_keys"
        keys = graph.attr(node, name) or [
            k for t in inputs.get(name, ()) for k in constant_strings(meta, source(t))
        ]
        dtypes: list[str] = next(
            filter(None, (graph.attr(node, a.format(prefix)) for a in attributes)), []
        )
        shapes = graph.attr(node, f"{prefix}dense_shapes", [])
        defaults = inputs.get(f"{prefix}dense_defaults", [])
        for index, (key, dtype) in enumerate(zip(keys, dtypes, strict=False)):
            values = (node.name, ports.get((f"{prefix}{kind}_values", index), len(ports)))
            if kind != "dense":
                yield Feature(
                    key=key,
                    kind=kind,
                    dtype=dtype,
                    shape=(-1,),
                    required=False,
                    default=None,
                    in_feature_list=is_list,
                    values=values,
                )
                continue
            shape = shapes[index] if index < len(shapes) else None
            default = _default(meta, source(defaults[index])) if index < len(defaults) else None
            is_padded = shape is not None and shape[:1] == (-1,)
            required = None if default is None else not default
            if is_padded:
                required = False
            yield Feature(
                key=key,
                kind=kind,
                dtype=dtype,
                shape=shape,
                required=required,
                default=default or None,
                in_feature_list=is_list,
                values=values,
            )


def _default(meta: MetaGraph, node: Node | None) -> tuple[Any, ...] | None:
    """Empty if the feature has no default, and None if that cannot be told."""
    from tb_modelview.formats.values import constant_values, plain

    if (tensor := constant_tensor(node)) is None:
        return None
    try:
        values = constant_values(tensor, meta.model.source)
        return tuple(plain(values.read(0, min(values.size, 16))))
    except (Unreadable, Refused):
        return None
