"""Compare inferred shapes with TensorFlow's, with the shapes that files record removed from both.

Usage: python -m benchmarks.accuracy.shapes ROOT...
"""

from collections import Counter

import tensorflow as tf

from benchmarks.accuracy.corpus import models
from tb_modelview.formats.dtypes import compatible
from tb_modelview.formats.traversal import copied
from tb_modelview.model.graph import Graph
from tb_modelview.operations.opening import open_model
from tb_modelview.shapes.engine import Inference, fact_of
from tb_modelview.storage.locate import locate
from tb_modelview.transforms.assemble import assemble_graph
from tb_modelview.transforms.attributes import all_nodes
from tb_modelview.transforms.extract import signature_flow


def compare(proto, totals: Counter, missed: Counter) -> None:
    for node in all_nodes(proto):
        node.attr.pop("_output_shapes", None)
    with tf.Graph().as_default() as theirs:
        tf.import_graph_def(tf.compat.v1.GraphDef.FromString(proto.SerializeToString()), name="")
    graph = Graph(proto)
    facts = Inference(graph, use_recorded=False).infer(graph.main)
    for op in theirs.get_operations():
        for port, tensor in enumerate(op.outputs):
            fact = fact_of(facts, (op.name, port))
            shape = (
                None
                if tensor.shape.rank is None
                else tuple(-1 if d is None else d for d in tensor.shape)
            )
            totals["tensors"] += 1
            if not compatible(fact.shape, shape) or fact.dtype != tensor.dtype.base_dtype.name:
                totals["contradictions"] += 1
                print(f"  contradiction at {op.type} {tensor.name}: {fact[:2]} and {shape}")
            if tensor.shape.is_fully_defined():
                totals["known to TensorFlow"] += 1
                totals["known here too"] += fact.shape == shape
                if fact.shape != shape:
                    missed[op.type] += 1


def main() -> None:
    totals, missed = Counter(), Counter()
    for name, path in models("saved_model", "meta_graph", "graph_def"):
        meta = open_model(locate(path)).select()
        protos = [copied(meta.graph.proto)]
        if meta.signatures and meta.graph.functions:  # inlined, so that function bodies count
            protos.append(
                assemble_graph(meta.graph, signature_flow(meta.graph, meta.signature()).body)
            )
        try:
            for proto in protos:
                meta.model.source.restore_tensors(proto)
                compare(proto, totals, missed)
            totals["models"] += 1
        except (ValueError, tf.errors.OpError) as error:
            print(f"TensorFlow cannot import {name}: {str(error)[:80]!r}")
    print(dict(totals), f"{totals['known here too'] / totals['known to TensorFlow']:.2%}")
    print("missed:", missed.most_common(15))


if __name__ == "__main__":
    main()
