"""What is broken or odd in a graph itself: the things that a hand edit can cause."""

from collections import Counter
from collections.abc import Iterator

from tb_modelview.findings import Finding
from tb_modelview.model.graph import Graph
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.op_groups import BRANCHING, CALLS
from tb_modelview.model.refs import parse_tensor, qualified
from tb_modelview.model.signatures import dense_parts
from tb_modelview.phrases import counted, listed


def graph_findings(meta: MetaGraph) -> Iterator[Finding]:
    graph = meta.graph
    dangling: dict[str, str] = {}
    duplicates, without_op = [], []
    for body in graph.bodies():
        nodes = body.nodes
        for node in body.listed:
            for name in node.predecessors():
                if name not in nodes:
                    dangling[node.origin] = name
            for name, port in node.inputs:
                if port and name in nodes and not _has_output(graph, body.function, name, port):
                    dangling[node.origin] = f"{name}:{port}"
            if not node.op:
                without_op.append(node.origin)
        for name, _ in body.results:
            if name not in nodes:
                dangling[qualified("(result)", body.function)] = name
        if len(nodes) != len(body.listed):
            counts = Counter(node.name for node in body.listed)
            duplicates += [qualified(name, body.function) for name in counts if counts[name] > 1]
    if dangling:
        pairs = listed(f'"{node}" needs "{name}"' for node, name in dangling.items())
        message = (
            f"Dangling input on {counted(len(dangling), 'node')}: {pairs}, which does not exist."
        )
        yield Finding(
            "dangling-input",
            "error",
            message,
            nodes=tuple(dangling),
            next_step="Correct the input's name.",
        )
    if duplicates:
        message = f"Duplicate node name: {listed(duplicates)}."
        yield Finding(
            "duplicate-name",
            "error",
            message,
            nodes=tuple(duplicates),
            next_step="Rename one of each.",
        )
    if without_op:
        message = f"No op is given for {listed(without_op)}."
        yield Finding(
            "node-without-op",
            "error",
            message,
            nodes=tuple(without_op),
            next_step="Give each an op.",
        )
    yield from _missing_functions(graph)
    yield from _signature_findings(meta)


def _has_output(graph: Graph, function: str | None, name: str, port: int) -> bool:
    count = graph.output_count(graph.body(function).nodes[name])
    return count is None or port < count


def _missing_functions(graph: Graph) -> Iterator[Finding]:
    missing: dict[str, list[str]] = {}
    for node in graph.nodes_with_op(CALLS.union(BRANCHING)):
        for name in graph.named_functions(node.proto):
            if name not in graph.functions and graph.op_def(name) is None:
                missing.setdefault(name, []).append(node.origin)
    for name, nodes in missing.items():
        message = f'The function "{name}" is called but is not in the library.'
        yield Finding(
            "missing-function",
            "error",
            message,
            nodes=tuple(nodes),
            next_step="Restore the function.",
        )


def _signature_findings(meta: MetaGraph) -> Iterator[Finding]:
    for signature in meta.signatures.values():
        for specs in (signature.inputs, signature.outputs):
            for key, spec in dense_parts(specs).items():
                name, port = parse_tensor(spec.name or "")
                node = meta.graph.main.nodes.get(name)
                # An op without outputs can be an output: the signature then just runs it.
                if node is None or (port and not _has_output(meta.graph, None, name, port)):
                    message = (
                        f'The signature "{signature.key}" gives "{key}" as the tensor '
                        f'"{spec.name}", which is missing from the graph.'
                    )
                    yield Finding(
                        "signature-tensor-missing", "error", message, next_step="Correct the name."
                    )
