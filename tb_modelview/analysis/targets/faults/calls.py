"""What makes a signature fail whatever it is given."""

from collections.abc import Iterator

from tb_modelview.analysis.dataflow.flows import joint_inference, joints
from tb_modelview.analysis.targets.faults.fault import EXPORT_AGAIN, Fault, gathered
from tb_modelview.analysis.targets.running import running_origins
from tb_modelview.findings import Finding
from tb_modelview.formats.dtypes import compatible
from tb_modelview.model import op_groups as groups
from tb_modelview.model.graph import Graph
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.reaching import Reaching
from tb_modelview.model.refs import Tensor, parse_name, parse_tensor
from tb_modelview.model.signatures import Signature, dense_parts, tensor_names
from tb_modelview.phrases import listed, shape_text
from tb_modelview.shapes.engine import Inference
from tb_modelview.transforms.extract import Flow

MUST_BE_FED = groups.ops("Placeholder PlaceholderV2")


def signature_faults(meta: MetaGraph) -> Iterator[Finding]:
    reaching = Reaching(meta, lambda n: n.op in MUST_BE_FED and n.origin in running_origins(meta))
    for signature in meta.signatures.values():
        fed = {parse_tensor(name)[0] for name in tensor_names(signature.inputs)}
        unfed = [n.origin for n in reaching.nodes(signature) if n.function or n.name not in fed]
        if unfed:
            yield Finding(
                "unfed-placeholder",
                "error",
                f"A call needs a value for {listed(unfed)}, which is none of its inputs.",
                nodes=tuple(unfed),
                next_step="Add it to the signature, or give it a default.",
                signatures=(signature.key,),
            )
        for name, message in _end_faults(meta, signature):
            yield Finding(
                "bad-signature",
                "error",
                message,
                nodes=(name,) if name else (),
                next_step=EXPORT_AGAIN,
                signatures=(signature.key,),
            )


def _end_faults(meta: MetaGraph, signature: Signature) -> Iterator[tuple[str, str]]:
    graph, nodes = meta.graph, meta.graph.main.nodes
    fed: dict[Tensor, str] = {}
    for key, spec in dense_parts(signature.inputs).items():
        name, port = tensor = parse_tensor(spec.name or "")
        dtype = graph.output_dtype(nodes[name], port) if name in nodes else None
        if fed.setdefault(tensor, key) != key:
            yield name, f'The inputs "{fed[tensor]}" and "{key}" both feed "{spec.name}".'
        elif dtype and spec.dtype != dtype:
            stated = spec.dtype or "without a dtype"
            yield name, f'The input "{key}" is {stated}, but "{name}" takes {dtype}.'
        elif name in nodes and graph.output_count(nodes[name]) == 0:
            yield name, f'The input "{key}" is "{name}", which has no tensor to feed.'
    for key, spec in dense_parts(signature.outputs).items():
        name = parse_tensor(spec.name or "")[0]
        if name in nodes and graph.output_count(nodes[name]) == 0:
            yield name, f'The output "{key}" is "{name}", which has no tensor to fetch.'
    if not signature.outputs:
        yield "", "There is no output to fetch."


def shape_faults(meta: MetaGraph) -> Iterator[Finding]:
    """Only of a graph that is otherwise sound."""
    certain: dict[str, str] = {}
    possible: dict[str, str] = {}
    for shared in joints(meta):
        inference = joint_inference(meta, shared)[1]
        for name, text in inference.conflicts_here.items():
            found = certain if _always_runs(shared.flow, name) else possible
            found[shared.flow.body.nodes[name].origin] = text
    certain = _conflicts_on_import(meta) | certain
    yield from gathered(_as_faults(certain), "Correct the shapes, or the signature's.")
    for finding in gathered(_as_faults(possible)):
        message = f"{finding.message} A call fails if it takes that branch."
        yield Finding(finding.code, "warning", message, nodes=finding.nodes)


def _as_faults(conflicts: dict[str, str]) -> Iterator[Fault]:
    return (Fault("shape-conflict", origin, f"cannot run: {t}") for origin, t in conflicts.items())


def _always_runs(flow: Flow, name: str) -> bool:
    while branch := flow.branch_of.get(name):
        name = branch.owner
        if flow.body.nodes[name].op not in groups.LOOPS:
            return False
    return True


def _conflicts_on_import(meta: MetaGraph) -> dict[str, str]:
    """An import infers the shapes of all the main graph, into plain calls but not into branches,
    and compares them with those that are recorded."""
    graph = meta.graph
    inference = Inference(graph, is_strict=True)
    facts = inference.infer(graph.main)
    called = _plainly_called(graph) if inference.conflicts else set()
    found = {o: text for o, text in inference.conflicts.items() if parse_name(o)[1] in called}
    for node in graph.main.listed:
        for shape, fact in zip(graph.recorded_shapes(node), facts[node.name], strict=False):
            if not compatible(shape, fact.shape):
                gives = shape_text(fact.shape)
                found[node.name] = f"it gives {gives}, but {shape_text(shape)} is recorded for it"
    return found


def _plainly_called(graph: Graph) -> set[str | None]:
    pending: list[str | None] = [None]
    found = set(pending)
    for function in pending:
        fresh = {graph.callee(node) for node in graph.body(function).listed} - found
        found.update(fresh)
        pending += fresh
    return found
