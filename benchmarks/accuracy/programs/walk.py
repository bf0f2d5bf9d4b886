"""The ops of a model's programs, counted with TensorFlow's protos and jaxlib's own walk."""

from collections import Counter
from pathlib import Path

from jaxlib.mlir import ir
from jaxlib.mlir.dialects import sdy, stablehlo
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel


def walked_ops(folder: Path) -> dict[str, int]:
    graph = SavedModel.FromString((folder / "saved_model.pb").read_bytes()).meta_graphs[0].graph_def
    nodes = [*graph.node, *(node for f in graph.library.function for node in f.node_def)]
    counts = Counter()

    def count(operation):
        counts[operation.name] += 1
        return ir.WalkResult.ADVANCE

    for node in nodes:
        if node.op == "XlaCallModule":
            context = ir.Context()
            sdy.register_dialect(context)
            module = stablehlo.deserialize_portable_artifact(context, node.attr["module"].s)
            module.operation.walk(count)
    return {op: n for op, n in counts.items() if not op.startswith(("func.", "builtin."))}
