"""A signature between tensors that the user names, for `extract`, `freeze` and `convert`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from tb_modelview.analysis.naming.resolver import InOtherSignature, Resolver
from tb_modelview.errors import NotFound, Refused
from tb_modelview.model import op_groups as groups
from tb_modelview.model.endpoints import tensor_spec
from tb_modelview.model.graph import Graph
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.names import OUTPUT_PREFIX, input_key
from tb_modelview.model.refs import Tensor, parse_tensor
from tb_modelview.model.signatures import Signature, TensorSpec, dense_parts
from tb_modelview.shapes.inputs import Overrides
from tb_modelview.transforms.wrap import PREDICT_METHOD


@dataclass(frozen=True, kw_only=True)
class Chosen:
    meta: MetaGraph  # if a tensor is in a function, with the calls inlined that lead to it
    signature: Signature
    resolver: Resolver
    unnamed_inputs: tuple[str, ...] = ()  # added beside named ones, since the results wait for them


def chosen_ends(
    meta: MetaGraph, key: str | None, inputs: Sequence[str], outputs: Sequence[str]
) -> Chosen:
    """Each is `name` or `key=name`. Without either, it is the declared signature.

    Without a `key`, a name that only one other signature has picks that signature.
    """
    try:
        return _chosen(meta, key, inputs, outputs)
    except InOtherSignature as elsewhere:
        if key is not None:
            raise
        return _chosen(meta, elsewhere.key, inputs, outputs)


def _chosen(
    meta: MetaGraph, key: str | None, inputs: Sequence[str], outputs: Sequence[str]
) -> Chosen:
    base, resolver = meta.signature(key, must_be_clear=not outputs), Resolver(meta, key)
    if not inputs and not outputs:
        return Chosen(meta=meta, signature=base, resolver=resolver)
    fed = _named(resolver, inputs, base.inputs)
    results = _named(resolver, outputs, base.outputs)
    tensors = [end for end in (*fed.values(), *results.values()) if isinstance(end, tuple)]
    holder = resolver.holding(tensors)

    def specs(ends: dict[str, TensorSpec | Tensor]) -> dict[str, TensorSpec]:
        return {label: _spec(holder, end) for label, end in ends.items()}

    output_specs = specs(results) or base.outputs
    input_specs = specs(fed)
    for label, spec in _still_needed(holder.graph, base, input_specs, output_specs).items():
        input_specs.setdefault(label, spec)
    signature = Signature(
        key=key or "serving_default",
        method_name=PREDICT_METHOD,
        inputs=input_specs,
        outputs=output_specs,
    )
    unnamed = tuple(label for label in input_specs if fed and label not in fed)
    return Chosen(meta=holder, signature=signature, resolver=resolver, unnamed_inputs=unnamed)


def _named(
    resolver: Resolver, texts: Sequence[str], declared: dict[str, TensorSpec]
) -> dict[str, TensorSpec | Tensor]:
    """Among inputs an input's key comes before a node of that name, and so among outputs."""
    declared = dense_parts(declared) | declared
    ends: dict[str, TensorSpec | Tensor] = {}
    for text in texts:
        label, _, name = text.rpartition("=")
        label = label or (name if name in declared else _label(name))
        if label in ends:
            raise Refused(f'"{label}" is given twice.')
        ends[label] = declared.get(name) or resolver.tensor(name)
    return ends


def _label(name: str) -> str:
    """`split:1@f` is keyed `split_1`."""
    bare = name.partition("@")[0].removesuffix(":0").strip("^/")
    if not bare.removeprefix(OUTPUT_PREFIX).isdecimal():
        bare = bare.removeprefix(OUTPUT_PREFIX)
    return bare.replace(":", "_")


def _spec(meta: MetaGraph, end: TensorSpec | Tensor) -> TensorSpec:
    if isinstance(end, TensorSpec):
        return end
    node = meta.graph.main.nodes[end[0]]
    if meta.graph.output_count(node) == 0:
        raise NotFound(f'"{node.name}" in {meta} gives no tensor: {node.op} has 0 output(s).')
    return tensor_spec(meta.graph, node, end[1])


def _still_needed(
    graph: Graph, base: Signature, fed: dict[str, TensorSpec], results: dict[str, TensorSpec]
) -> dict[str, TensorSpec]:
    """Placeholders that the results need are inputs, whether or not they were named."""
    keys = {parse_tensor(s.name or ""): key for key, s in dense_parts(base.inputs).items()}
    feeds = {parse_tensor(spec.name or "") for spec in dense_parts(fed).values()}
    ends = [parse_tensor(spec.name or "") for spec in dense_parts(results).values()]
    needed = graph.main.upstream((end[0] for end in ends if end not in feeds), feeds)
    declared, found = dense_parts(base.inputs), {}
    for node in graph.main.in_order(needed):
        tensor = (node.name, 0)
        if node.op not in groups.PLACEHOLDERS or tensor in feeds:
            continue
        if tensor in keys:
            found[keys[tensor]] = declared[keys[tensor]]
        elif node.op != "PlaceholderWithDefault":
            found[node.name] = tensor_spec(graph, node, 0)
    return found


def input_named(resolver: Resolver, signature: Signature, text: str) -> str | None:
    """The key of the input that any of its names stands for."""
    specs = dense_parts(signature.inputs)
    if key := input_key(specs, text):
        return key
    try:
        name, port = resolver.tensor(text)
    except (NotFound, Refused):
        return None
    return input_key(specs, f"{name}:{port}")


def keyed_shapes(resolver: Resolver, signature: Signature, shapes: Overrides) -> Overrides:
    """A name that is no input's stays, for the error that lists the inputs."""
    return tuple((input_named(resolver, signature, name) or name, dims) for name, dims in shapes)
