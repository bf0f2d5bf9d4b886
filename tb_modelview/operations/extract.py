"""Cutting a subgraph out into a GraphDef of its own."""

from collections.abc import Sequence

from tb_modelview.analysis.dataflow.flows import with_inferred_shapes
from tb_modelview.analysis.naming.ends import chosen_ends
from tb_modelview.errors import Refused
from tb_modelview.findings import Finding
from tb_modelview.formats import elision
from tb_modelview.formats.traversal import unknown_field_names
from tb_modelview.model import op_groups as groups
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.questions import require_answer
from tb_modelview.model.refs import Tensor, input_name, parse_tensor
from tb_modelview.model.signatures import TensorSpec, dense_parts
from tb_modelview.operations.convert import Conversion
from tb_modelview.operations.freeze_plan import FreezeOptions, freeze_command
from tb_modelview.operations.outputs import FileOutput
from tb_modelview.operations.writing import encoded, file_encoding
from tb_modelview.phrases import counted, listed
from tb_modelview.storage.locate import PathLike
from tb_modelview.transforms.assemble import assemble_graph
from tb_modelview.transforms.extract import cut


def extract(
    meta: MetaGraph,
    out: PathLike,
    *,
    signature: str | None,
    inputs: Sequence[str],
    outputs: Sequence[str],
    force: bool,
) -> Conversion:
    require_answer(meta.model, "extract")
    encoding = file_encoding(out)
    if encoding is None:
        raise Refused(f"A subgraph is one file: end {out} in .pb or .pbtxt.")
    output = FileOutput(out, force, meta.model.parts.values())
    chosen = chosen_ends(meta, signature, inputs, outputs)
    source = chosen.meta.graph
    ends = with_inferred_shapes(source, chosen.signature)
    flow = cut(source, source.main, ends)
    graph = assemble_graph(source, flow.body)
    meta.model.source.restore_tensors(graph)
    if encoding == "text" and (names := unknown_field_names(graph)):
        raise Refused(f"Text cannot hold fields that the schema does not know: {listed(names)}.")
    elision.require_weights(graph, meta.model.file)
    findings = []
    if variables := tuple(node.name for node in flow.body.listed if node.op in groups.VARIABLES):
        count = counted(len(variables), "variable")
        message = f"The subgraph reads {count} without holding the values."
        same = FreezeOptions(signature=signature, inputs=inputs, outputs=outputs)
        step = f"For one that holds them: `{freeze_command(meta, 'frozen.pb', same)}`."
        if meta.model.checkpoint_files is None:
            step += " Add --checkpoint to that."
        findings.append(
            Finding("state-left-behind", "warning", message, nodes=variables, next_step=step)
        )
    fed = _spelled(dense_parts(ends.inputs), flow.inputs) or "nothing"
    given = _spelled(dense_parts(ends.outputs), flow.outputs)
    change = f"kept {counted(len(flow.body.nodes), 'node')}, from {fed} to {given}"
    output.write(encoded(graph, encoding))
    return Conversion(
        path=str(out),
        kind="graph_def",
        encoding=encoding,
        changes=(change,),
        findings=tuple(findings),
    )


def _spelled(specs: dict[str, TensorSpec], tensors: dict[str, Tensor]) -> str:
    """By tensor, since a GraphDef has no keys. One that became a placeholder may be renamed."""
    names = []
    for key, tensor in tensors.items():
        before = parse_tensor(specs[key].name or "")
        name = input_name(before)
        names.append(name if tensor == before else f"{name} (now {input_name(tensor)})")
    return listed(names)
