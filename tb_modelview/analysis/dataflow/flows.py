"""The part of a meta graph that a question is about, inlined, with its shapes. Each is kept."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import TYPE_CHECKING

from tb_modelview.errors import Refused
from tb_modelview.formats.dtypes import Shape
from tb_modelview.model.endpoints import active_ends
from tb_modelview.model.frames import framed_nodes
from tb_modelview.model.graph import Graph
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.refs import Tensor, parse_tensor
from tb_modelview.model.signatures import Signature, TensorSpec, dense_parts
from tb_modelview.shapes.inputs import Overrides, given_tensors, with_shapes
from tb_modelview.transforms.extract import Flow, cut, signature_flow
from tb_modelview.transforms.joint import Joint, compatible_groups, joint

if TYPE_CHECKING:
    from tb_modelview.shapes.engine import Facts, Inference


@dataclass(frozen=True)
class Subject:
    """A signature (by default the serving one), one function, or the whole main graph."""

    signature: str | None = None
    _: KW_ONLY
    function: str | None = None
    whole: bool = False
    plumbing: bool = False  # keep the saver, initializers and variable reads
    housekeeping: bool = False  # keep the saver and initializers
    inlined: bool = True


def _size(flow: Flow) -> int:
    return len(flow.body.nodes)


def runnable_flow(meta: MetaGraph, signature: Signature) -> Flow:
    return meta.memo.get(
        ("runnable", repr(signature)), lambda: signature_flow(meta.graph, signature), _size
    )


def joint_flow(meta: MetaGraph, signatures: Sequence[Signature]) -> Joint | None:
    """Of compatible signatures of the model's own. None if they share too little to be held."""

    def build() -> Joint | None:
        try:
            return joint(meta.graph, signatures)
        except Refused:
            if len(signatures) == 1:
                raise
            return None

    key = ("joint", *(signature.key for signature in signatures))
    return meta.memo.get(key, build, lambda shared: _size(shared.flow) if shared else 0)


def joints(meta: MetaGraph) -> Iterator[Joint]:
    """Every signature, in as few flows as can hold them."""
    for group in compatible_groups(meta.graph, meta.all_signatures()):
        if together := joint_flow(meta, group):
            yield together
        else:
            yield from filter(None, (joint_flow(meta, [signature]) for signature in group))


def joint_with(meta: MetaGraph, signature: Signature) -> Joint:
    """The joint flow that has this signature, which need not be one of the model's own."""
    if meta.signatures.get(signature.key) != signature:
        return meta.memo.get(
            ("own joint", repr(signature)),
            lambda: joint(meta.graph, [signature]),
            lambda shared: _size(shared.flow),
        )

    def by_key() -> dict[str, Joint]:
        return {key: shared for shared in joints(meta) for key in shared.ends}

    return meta.memo.get(
        ("joints by key",), by_key, lambda found: sum(_size(j.flow) for j in set(found.values()))
    )[signature.key]


def joint_inference(meta: MetaGraph, shared: Joint) -> tuple[Facts, Inference]:
    from tb_modelview.shapes.engine import Inference

    def infer() -> tuple[Facts, Inference]:
        given = {tensor: shared.specs[key].shape for key, tensor in shared.flow.inputs.items()}
        inference = Inference(meta.graph, is_strict=True)
        return inference.infer(shared.flow.body, given), inference

    return meta.memo.get(("joint facts", shared), infer, lambda found: len(found[0]))


def joint_facts(meta: MetaGraph, shared: Joint) -> Facts:
    return joint_inference(meta, shared)[0]


def is_whole(meta: MetaGraph, subject: Subject) -> bool:
    return subject.function is None and (subject.whole or not meta.signature_keys)


def shown_flow(meta: MetaGraph, subject: Subject) -> Flow:
    """With the bodies of If and While laid out: for looking at, not for running."""
    return meta.memo.get(("shown", subject), lambda: _shown_flow(meta, subject), _size)


def _shown_flow(meta: MetaGraph, subject: Subject) -> Flow:
    graph = meta.graph
    if subject.function is not None:
        body = graph.body(subject.function)
        names = [arg.name for arg in graph.functions[subject.function].signature.output_arg]
        inputs = {name: (name, 0) for name in body.arguments}
        flow = Flow(body, inputs, dict(zip(names, body.results, strict=False)))
    elif is_whole(meta, subject):
        flow = _whole_flow(meta, subject)
    elif subject.inlined:
        flow = runnable_flow(meta, meta.stated_signature(subject.signature))
    else:
        flow = cut(graph, graph.main, meta.signature(subject.signature))
    return flow.inlined(graph, open_branches=True) if subject.inlined else flow


def _whole_flow(meta: MetaGraph, subject: Subject) -> Flow:
    graph = meta.graph
    meta.signature(subject.signature)  # refuses a key that the model lacks
    inputs = {} if meta.signatures else meta.whole_signature.inputs
    flow = Flow(
        graph.main, {key: parse_tensor(spec.name or "") for key, spec in inputs.items()}, {}
    )
    if subject.plumbing:
        return flow
    sinks = active_ends(graph.main) if subject.housekeeping else meta.sinks
    if len(sinks) in (0, len(graph.main.ends)):
        return flow
    ends = [node.name for node in sinks] + [name for name, _ in flow.inputs.values()]
    return replace(flow, body=graph.main.pruned(ends))


def with_calls_inlined(meta: MetaGraph, key: str) -> MetaGraph:
    """Its main graph also has the signature's inner nodes, named as in `shown_flow`."""

    def build() -> MetaGraph:
        from tb_modelview.transforms.assemble import assemble_graph
        from tb_modelview.transforms.exposing import exposed_body

        flow = shown_flow(meta, Subject(key, inlined=False))
        specs = dense_parts(meta.signature(key).inputs)
        stands_for = {flow.inputs[k]: parse_tensor(specs[k].name or "") for k in flow.inputs}
        body = exposed_body(meta.graph, flow.body, stands_for)
        return meta.with_graph(assemble_graph(meta.graph, body))

    if not meta.graph.functions:
        return meta
    return meta.memo.get(("calls inlined", key), build, lambda made: made.graph.node_count)


def running_nodes(meta: MetaGraph, signature: Signature) -> list[str]:
    """What a signature computes outside any branch or loop, in order, named as in `shown_flow`."""
    flow = shown_flow(meta, Subject(signature.key, inlined=False))
    if not flow.outputs:
        specs = dense_parts(signature.outputs)
        flow = replace(flow, outputs={key: parse_tensor(s.name or "") for key, s in specs.items()})
    body = flow.inlined(meta.graph).pruned().body
    framed = framed_nodes(body)
    return [node.name for node in body.ordered if node.name not in framed]


def input_shapes(meta: MetaGraph, subject: Subject, wanted: Overrides) -> dict[Tensor, Shape]:
    if subject.function is not None:
        return {}
    if is_whole(meta, subject):
        return given_tensors(meta, wanted)
    inputs = with_shapes(meta.signature(subject.signature), wanted).inputs
    return {tensor: inputs[key].shape for key, tensor in shown_flow(meta, subject).inputs.items()}


def flow_facts(
    meta: MetaGraph, subject: Subject, wanted: Overrides = ()
) -> tuple[Facts, Inference]:
    from tb_modelview.shapes.engine import Inference

    def infer() -> tuple[Facts, Inference]:
        inference, given = Inference(meta.graph), input_shapes(meta, subject, wanted)
        return inference.infer(shown_flow(meta, subject).body, given), inference

    return meta.memo.get(("facts", subject, wanted), infer, lambda found: len(found[0]))


def stored_facts(meta: MetaGraph, function: str | None, wanted: Overrides = ()) -> Facts:
    """For the nodes as the file has them; in a function, what holds at all its calls."""
    from tb_modelview.shapes.engine import Inference

    def infer() -> dict[str | None, Facts]:
        inference = Inference(meta.graph)
        main = inference.infer(meta.graph.main, given_tensors(meta, wanted))
        names = meta.graph.functions
        called = {
            name for function in names for name in meta.graph.called_by(names[function].node_def)
        }
        # Callers first, so that a function is only taken alone when nothing calls it.
        for name in sorted(names, key=called.__contains__):
            inference.of_function(name)
        return {name: inference.of_function(name) for name in names} | {None: main}

    found = meta.memo.get(("stored facts", wanted), infer, lambda _: meta.graph.node_count)
    return found.get(function, {})


def with_inferred_shapes(graph: Graph, signature: Signature) -> Signature:
    """Fills in the shapes that a signature made from bare tensor names lacks."""
    from tb_modelview.shapes.engine import Inference, fact_of

    specs = [*signature.inputs.values(), *signature.outputs.values()]
    open_ends = [parse_tensor(spec.name)[0] for spec in specs if spec.name and spec.shape is None]
    facts = Inference(graph).infer(graph.main.pruned(open_ends))

    def completed(spec: TensorSpec) -> TensorSpec:
        if not spec.name or spec.shape is not None:
            return spec
        return replace(spec, shape=fact_of(facts, parse_tensor(spec.name)).shape)

    inputs = {key: completed(spec) for key, spec in signature.inputs.items()}
    outputs = {key: completed(spec) for key, spec in signature.outputs.items()}
    return replace(signature, inputs=inputs, outputs=outputs)


def with_output_types(graph: Graph, signature: Signature) -> Signature:
    """Of a Keras model, whose file has the types of its inputs alone."""
    from tb_modelview.shapes.engine import Inference, fact_of

    facts, outputs = Inference(graph).infer(graph.main), {}
    for key, spec in signature.outputs.items():
        fact = fact_of(facts, parse_tensor(spec.name or ""))
        outputs[key] = replace(spec, dtype=fact.dtype, shape=fact.shape)
    return replace(signature, outputs=outputs)
