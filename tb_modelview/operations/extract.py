"""Cutting a subgraph out into a GraphDef of its own."""

from collections.abc import Sequence

from tb_modelview.analysis.dataflow.flows import with_inferred_shapes
from tb_modelview.errors import Refused
from tb_modelview.findings import Finding
from tb_modelview.formats import elision
from tb_modelview.formats.traversal import tensors_in, unknown_field_names
from tb_modelview.model import op_groups as groups
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.operations.convert import Conversion
from tb_modelview.operations.outputs import FileOutput
from tb_modelview.operations.writing import encoded, file_encoding
from tb_modelview.phrases import counted, listed
from tb_modelview.storage.locate import PathLike
from tb_modelview.transforms import wrap
from tb_modelview.transforms.assemble import assemble_graph
from tb_modelview.transforms.extract import cut


def extract(
    meta: MetaGraph, out: PathLike, inputs: Sequence[str], outputs: Sequence[str], force: bool
) -> Conversion:
    """Names are those of the main graph or, failing that, of the graph with its calls inlined."""
    encoding = file_encoding(out)
    if encoding is None:
        raise Refused(f"A subgraph is one file: end {out} in .pb or .pbtxt.")
    output = FileOutput(out, force, meta.model.parts.values())
    body = wrap.body_with(meta.graph, [*inputs, *outputs], meta.signature())
    signature = with_inferred_shapes(
        meta.graph, body, wrap.chosen_signature(meta, None, inputs, outputs, body)
    )
    flow = cut(meta.graph, body, signature)
    graph = assemble_graph(meta.graph, flow.body)
    meta.model.source.restore_tensors(graph)
    if encoding == "text" and (names := unknown_field_names(graph)):
        raise Refused(f"Text cannot hold fields that the schema does not know: {listed(names)}.")
    if any(map(elision.is_elided, tensors_in(graph))):
        raise Refused(f"{meta.model.file} was written with --elide-weights: its weights are gone.")
    variables = tuple(node.name for node in flow.body.listed if node.op in groups.VARIABLES)
    message = (
        f"The subgraph reads {counted(len(variables), 'variable')} without holding the values."
    )
    findings = [
        Finding("state-left-behind", "warning", message, variables, "Use `freeze`.")
    ] * bool(variables)
    change = (
        f"kept {counted(len(flow.body.nodes), 'node')}, "
        f"from {listed(flow.inputs) or 'nothing'} to {listed(flow.outputs)}"
    )
    output.write(encoded(graph, encoding))
    return Conversion(str(out), "graph_def", encoding, (change,), tuple(findings))
