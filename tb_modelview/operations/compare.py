"""A diff that also runs both models on the same inputs."""

from dataclasses import replace

from tb_modelview.analysis.calling.comparison import compare_outputs
from tb_modelview.analysis.diff.models import Diff, diff
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.operations.run import RunOptions, given_or_made_up, run
from tb_modelview.operations.writing import Progress


def diff_and_run(old: MetaGraph, new: MetaGraph, options: RunOptions, progress: Progress) -> Diff:
    inputs = given_or_made_up(old, old.signature(options.signature, must_be_clear=True), options)
    arrays = [run(meta, replace(options, inputs=inputs), progress).arrays for meta in (old, new)]
    outputs, found = tuple(compare_outputs(*arrays)), diff(old, new)
    return replace(
        found, outputs=outputs, identical=found.identical and all(o.matches for o in outputs)
    )
