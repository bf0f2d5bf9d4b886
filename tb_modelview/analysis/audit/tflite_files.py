"""What a TFLite model could do. Built-in ops only compute, but a Flex op is one of TensorFlow's."""

from collections.abc import Iterator

from tb_modelview.analysis.audit.risky_ops import risk_of
from tb_modelview.findings import Finding
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.tflite.ends import contents_of
from tb_modelview.model.tflite.options import FLEX, is_flex
from tb_modelview.phrases import counted

LOOKED_FOR = (
    "Flex ops that reach files, the network or Python",
    "custom ops",
    "weights in other files",
)


def tflite_findings(meta: MetaGraph) -> Iterator[Finding]:
    graph = meta.graph
    custom = [op for op in graph.op_counts if graph.is_custom(op) or op == "STABLEHLO_CUSTOM_CALL"]
    for op, nodes in graph.origins_by_op(custom).items():
        if not is_flex(op):
            message = f"{op} is a custom op: what it does is up to the library that defines it."
            step = "Load only libraries that you trust."
            yield Finding("custom-op", "low", message, nodes=nodes, next_step=step)
        # The delegate runs the node in the op's options, whatever the op is called.
        for inner in sorted({_inner_op(meta, node) for node in nodes} if is_flex(op) else ()):
            if risk := risk_of(inner):
                message = f"{op} can {risk.does}, as TensorFlow's {inner} does."
                yield Finding(
                    risk.code, risk.severity, message, nodes=nodes, next_step=risk.next_step
                )
    subgraphs = contents_of(meta.model.source).subgraphs
    if count := sum(tensor.is_external for each in subgraphs for tensor in each.tensors):
        message = f"The runtime reads {counted(count, 'tensor')} from files that the model names."
        yield Finding("reads-files", "high", message, next_step="Check which files those are.")


def _inner_op(meta: MetaGraph, origin: str) -> str:
    from tb_modelview.formats.tflite.custom_options import flex_node

    assert meta.graph.translation is not None
    operator = meta.graph.translation.records[origin]
    span = operator.custom_options
    node = flex_node(meta.model.file.read(span.start, len(span)))
    return str(node.op if node else operator.code.name.removeprefix(FLEX))
