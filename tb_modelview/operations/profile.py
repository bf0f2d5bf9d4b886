"""Measuring the time of a call, and of each layer in it, in the child process."""

import statistics
from collections.abc import Iterator

from tb_modelview import limits
from tb_modelview.analysis.cost.by_layer import layer_costs
from tb_modelview.analysis.cost.timing import Attribution, Kernel, Profile, spread_of
from tb_modelview.analysis.dataflow.flows import Subject, runnable_flow
from tb_modelview.analysis.targets.kernels import must_compile
from tb_modelview.errors import Refused
from tb_modelview.findings import Finding
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.payloads import CALL
from tb_modelview.model.programs.opened import opened
from tb_modelview.model.questions import require_answer
from tb_modelview.model.signatures import Signature
from tb_modelview.operations.run import RunOptions, given_or_made_up
from tb_modelview.operations.staging import execute, require_runnable, stage
from tb_modelview.operations.writing import Progress
from tb_modelview.runtime.exchange import save_arrays
from tb_modelview.runtime.launcher import require_tensorflow
from tb_modelview.storage.scratch import scratch_folder


def profile(
    meta: MetaGraph, options: RunOptions, threads: int | None, runs: int | None, progress: Progress
) -> Profile:
    require_answer(meta.model, "profile")
    for count, most, what in ((threads, limits.THREADS, "threads"), (runs, limits.RUNS, "runs")):
        if count is not None and not 1 <= count <= most:
            raise Refused(f"The number of {what} must be from 1 to {most:,}.")
    if options.inputs is not None and options.shapes:
        raise Refused("The inputs have shapes of their own. Leave out --input-shape.")
    signature = meta.signature(options.signature, must_be_clear=True)
    require_runnable(meta, signature, options.trust, options.imports)
    inputs = given_or_made_up(meta, signature, options, batch=1)  # as `cost` counts an open one
    require_tensorflow("`profile`")
    with scratch_folder() as scratch:
        job = stage(
            "profile",
            meta,
            signature,
            scratch,
            imports=options.imports,
            inlined=None,
            threads=threads,
            runs=runs,
        )
        save_arrays(scratch / "inputs", inputs)
        answer = execute(meta, job, scratch, options.timeout, progress)
    shapes = {key: array.shape for key, array in inputs.items()}
    costs = layer_costs(opened(meta), Subject(signature.key), tuple(sorted(shapes.items())))
    times = Attribution(costs, [Kernel(**kernel) for kernel in answer["kernels"]])
    flow = runnable_flow(meta, signature).inlined(meta.graph, open_branches=True)
    return Profile(
        signature=signature.key,
        input_shapes=dict(shapes),
        runtime=answer["runtime"],
        threads=threads,
        runs=len(answer["seconds"]),
        seconds=statistics.median(answer["seconds"]),
        spread=spread_of(answer["seconds"]),
        kernel_seconds=times.seconds,
        unattributed_share=times.unattributed_share,
        layers=times.layers(set(flow.body.nodes)),
        by_op=times.by_op(),
        by_node=times.by_node,
        findings=tuple(_compiled(meta, signature)),
    )


def _compiled(meta: MetaGraph, signature: Signature) -> Iterator[Finding]:
    nodes = [node for part in meta.signature_reach(signature).values() for node in part]
    if programs := tuple(node.origin for node in nodes if node.op == CALL):
        message = "A StableHLO program runs as one kernel, so its layers have no times."
        yield Finding("compiled-by-xla", "warning", message, nodes=programs)
    elif calls := tuple(node.origin for node in nodes if must_compile(node)):
        message = (
            "XLA compiles a part of the signature. The time of a call is with XLA, "
            "but the layers were timed without it."
        )
        yield Finding("compiled-by-xla", "warning", message, nodes=calls)
