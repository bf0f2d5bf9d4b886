"""Compare inferred shapes with TensorFlow's, and with a real run, on generated training graphs.

Usage: python -m benchmarks.accuracy.generated_shapes SEED COUNT
"""

import sys
from collections import Counter

import tensorflow as tf

from benchmarks.accuracy import shapes
from benchmarks.accuracy.training_graphs import Built, generated
from tb_modelview.formats import schema
from tb_modelview.formats.dtypes import compatible
from tb_modelview.model.graph import Graph
from tb_modelview.shapes.engine import Inference, fact_of

v1 = tf.compat.v1
_HANDLES = (
    tf.resource,
    tf.variant,
)  # their shapes at run time are not those that TensorFlow infers


def traced_step(built: Built):
    """Each execution of each node in one step, with nothing optimized away."""
    config = v1.ConfigProto(graph_options={"optimizer_options": {"opt_level": -1}})
    config.graph_options.rewrite_options.disable_meta_optimizer = True
    trace = v1.RunMetadata()
    with v1.Session(graph=built.graph, config=config) as session:
        session.run("init")
        fetch = built.step or built.loss
        session.run(fetch, built.feeds, v1.RunOptions(trace_level=3), trace)
    return [stats for device in trace.step_stats.dev_stats for stats in device.node_stats]


def compare_with_run(built: Built, proto, totals: Counter) -> None:
    graph = Graph(proto)
    inference = Inference(graph, use_recorded=False)
    fed = {(tensor.op.name, 0): value.shape for tensor, value in built.feeds.items()}
    facts, seen = inference.infer(graph.main, fed), set()
    totals["false conflicts"] += len(inference.conflicts)
    for stats in traced_step(built):
        for output in stats.output if stats.node_name in facts else ():
            described = output.tensor_description
            real = tuple(size.size for size in described.shape.dim)
            tensor = (stats.node_name, output.slot)
            is_scratch = "FusedBatchNorm" in graph.main.nodes[tensor[0]].op and output.slot > 2
            if (tensor, real) in seen or described.dtype in (0, *_HANDLES) or is_scratch:
                continue
            seen.add((tensor, real))
            shape = fact_of(facts, tensor).shape
            totals["computed"] += 1
            totals["computed, and known here"] += shape == real
            if not compatible(shape, real):
                totals["contradictions"] += 1
                print(f"  contradiction at {tensor}: {shape}, and {real} in a run")


def compare(seed: int, totals: Counter, missed: Counter) -> None:
    built = generated(seed, has_frames=seed % 4 != 0)
    proto = schema.GraphDef.FromString(built.graph.as_graph_def().SerializeToString())
    shapes.compare(proto, totals, missed)
    compare_with_run(built, proto, totals)


if __name__ == "__main__":
    first, count = map(int, sys.argv[1:])
    totals, missed = Counter(), Counter()
    for seed in range(first, first + count):
        compare(seed, totals, missed)
    print(dict(totals), "\nmissed:", missed.most_common(15))
