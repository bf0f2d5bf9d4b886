"""The child's `profile` task: time whole calls, and then trace some for the time of each kernel."""

import re
import statistics
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import tensorflow as tf

from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.refs import parse_tensor
from tb_modelview.runtime.bounds import require_small_constants
from tb_modelview.runtime.exchange import Job, load_arrays
from tb_modelview.runtime.session import Loaded, explained, load
from tb_modelview.transforms.closing import closed
from tb_modelview.transforms.extract import signature_flow
from tb_modelview.transforms.marking import marked, node_of

_WARM_UP = (3, 20, 0.3)  # the fewest calls, the most, and the seconds to stop at between those
_TIMED = (10, 1000, 2.0)
_TRACED = (5, 25, 1.5)
_KERNEL = re.compile(r" = (\w+)\(")


def profile(meta: MetaGraph, job: Job) -> dict[str, Any]:
    require_small_constants(meta, job)
    inputs, signature = load_arrays(Path("inputs")), job.signature
    signature = replace(signature, inputs={key: signature.inputs[key] for key in inputs})
    config = tf.compat.v1.ConfigProto()
    config.intra_op_parallelism_threads = job.options["threads"] or 0
    config.inter_op_parallelism_threads = job.options["threads"] or 0

    stored = load(meta, job, config=config)
    fed = {parse_tensor(signature.inputs[key].name or ""): inputs[key] for key in inputs}
    call = _call(stored, [parse_tensor(s.name or "") for s in signature.outputs.values()], fed)
    with explained("warming up"):
        _repeat(call, *_WARM_UP)
    runs = job.options["runs"]
    with explained("timing calls"):
        seconds = _repeat(call, *((runs, runs, 0) if runs else _TIMED))
    stored.session.close()

    # A copy with its calls inlined, in which every node has a name that no rewrite can disguise.
    flow = signature_flow(meta.graph, signature).inlined(meta.graph, open_branches=True)
    copy, names = marked(meta.graph, flow)
    graph = closed(meta.graph, copy)
    meta.model.source.restore_tensors(graph)
    fed = {copy.inputs[key]: value for key, value in inputs.items()}
    call = _call(load(meta, job, graph, config), list(copy.outputs.values()), fed)
    with explained("tracing calls"):
        _repeat(call, *_WARM_UP)
        traces: list[Counter[tuple[str | None, str]]] = []
        _repeat(lambda: traces.append(_traced(call, names)), *_TRACED)
    kernels = [
        {"node": node, "op": op, "seconds": statistics.median(t[node, op] for t in traces) / 1e9}
        for node, op in dict.fromkeys(key for trace in traces for key in trace)
    ]
    return {"seconds": seconds, "kernels": kernels, "runtime": f"TensorFlow {tf.__version__}"}


def _call(loaded: Loaded, outputs: list[Any], fed: dict[Any, Any]) -> Callable[..., Any]:
    fetches = [loaded.element(tensor) for tensor in outputs]
    feeds = {loaded.element(tensor): value for tensor, value in fed.items()}
    return lambda **options: loaded.session.run(fetches, feeds, **options)


def _repeat(call: Callable[[], Any], fewest: int, most: int, enough: float) -> list[float]:
    seconds: list[float] = []
    while len(seconds) < fewest or (len(seconds) < most and sum(seconds) < enough):
        started = time.perf_counter()
        call()
        seconds.append(time.perf_counter() - started)
    return seconds


def _traced(call: Callable[..., Any], names: dict[str, str]) -> Counter[tuple[str | None, str]]:
    """Nanoseconds by node and kernel. Kernels take turns, so that none counts another's time."""
    v1 = tf.compat.v1
    options = v1.RunOptions(trace_level=v1.RunOptions.SOFTWARE_TRACE, inter_op_thread_pool=-1)
    metadata = v1.RunMetadata()
    call(options=options, run_metadata=metadata)
    found: Counter[tuple[str | None, str]] = Counter()
    for device in metadata.step_stats.dev_stats:
        if "/device:CPU" in device.device:
            for step in device.node_stats:
                kernel = _KERNEL.search(step.timeline_label)
                op = kernel[1] if kernel else step.node_name
                node = None if op in ("_Arg", "_Retval") else node_of(step.node_name, names)
                found[node, op] += step.op_end_rel_nanos - step.op_start_rel_nanos
    return found
