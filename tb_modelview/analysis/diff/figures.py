"""Size, parameters, FLOPs and oldest TensorFlow, before and after."""

from collections.abc import Sequence
from typing import Any

from tb_modelview.analysis.cost.nodes import node_costs
from tb_modelview.analysis.dataflow.flows import Subject
from tb_modelview.analysis.diff.exact.comparison import Comparison
from tb_modelview.analysis.diff.result import Figure
from tb_modelview.analysis.diff.values import WeightChange
from tb_modelview.analysis.overview.inspection import sizes
from tb_modelview.analysis.targets.tensorflow import oldest_release
from tb_modelview.analysis.weights.store import model_weights
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.programs.opened import as_stored
from tb_modelview.shapes.inputs import Overrides


def figures(
    metas: tuple[MetaGraph, MetaGraph],
    keys: tuple[str, str],
    shapes: Overrides,
    exact: Comparison,
    changed: Sequence[WeightChange],
) -> tuple[Figure, ...]:
    """What follows from the graph is worked out once where both have the same."""
    old, new = metas
    # A constant may give a size, and a variable never does.
    has_same_sizes = exact.is_same and all(weight.is_saved for weight in changed)
    flops = node_costs(new, Subject(keys[1]), shapes).flops
    old_flops = flops if has_same_sizes else node_costs(old, Subject(keys[0]), shapes).flops
    values: dict[str, list[Any]] = {
        "size": [sizes(meta.model).total for meta in metas],
        "parameters": [model_weights(meta).listing.parameter_count for meta in metas],
        "flops": [old_flops, flops],
    }
    if not new.model.is_foreign:
        sides = (new if exact.is_copy else old, new)
        values["oldest_tensorflow"] = [oldest_release(as_stored(meta)).release for meta in sides]
    return tuple(Figure(name=name, before=a, after=b) for name, (a, b) in values.items())
