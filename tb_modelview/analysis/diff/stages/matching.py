"""Two stages side by side: their kernels, their ends and the points between."""

from __future__ import annotations

from functools import partial

import numpy as np

from tb_modelview.analysis.diff.stages.ends import paired_ends
from tb_modelview.analysis.diff.stages.points import Point, kernel_labels, points
from tb_modelview.analysis.diff.stages.scaling import is_activated
from tb_modelview.analysis.diff.stages.unit_pairs import paired_units
from tb_modelview.analysis.diff.stages.units import Stage
from tb_modelview.analysis.weights.store import model_weights
from tb_modelview.formats.values import Array
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.programs.opened import opened
from tb_modelview.model.refs import tensor_name
from tb_modelview.model.signatures import Signature


def are_stages(old: MetaGraph, new: MetaGraph) -> bool:
    """Whether they are in different formats, or one is the other quantized."""
    if old.model.kind == new.model.kind == "tflite":
        return _number_types(old) != _number_types(new)
    if old.model.kind == new.model.kind == "keras":
        return len({_own_order(old), _own_order(new)} - {None}) > 1
    is_foreign = old.model.is_foreign or new.model.is_foreign
    return is_foreign and old.model.kind != new.model.kind


def _own_order(meta: MetaGraph) -> str | None:
    return meta.graph.translation.weight_order if meta.graph.translation else None


def _number_types(meta: MetaGraph) -> set[str | None]:
    return {w.dtype for w in model_weights(meta).listing.tensors if w.role == "parameter"}


def paired_by_format(
    metas: tuple[MetaGraph, MetaGraph], old: Signature, new: Signature
) -> tuple[dict[str, str], dict[str, str]]:
    """The inputs and the outputs."""
    listed = metas[0].model.kind == "keras", metas[1].model.kind == "keras"
    inputs = paired_ends(old.inputs, new.inputs, listed, layers_first=listed[0] != listed[1])
    return inputs, paired_ends(old.outputs, new.outputs, listed)


def _likeness(a: Array, b: Array) -> float:
    """Whatever their sizes."""
    return abs(float(np.vdot(a, b))) / max(float(np.linalg.norm(a) * np.linalg.norm(b)), 1e-30)


class Matching:
    def __init__(self, old: MetaGraph, new: MetaGraph, keys: tuple[str, str]) -> None:
        self.old, self.new = Stage(opened(old), keys[0]), Stage(opened(new), keys[1])
        self.kernels = paired_units(self.old.kernels, self.new.kernels)

    def postponed_scalings(self) -> dict[str, list[list[float]]]:
        """The scale and shift that a new tensor lacks, by its name.

        Of two products in a row, a converter puts the first's bias and normalization in the second.
        """
        found, graph = {}, self.new.meta.graph
        for ours, theirs in self.kernels.items():
            node = theirs.nodes[0]
            users = {user.op for user in self.new.tree.members.users.get(node.name, ())}
            if {node.op} == users == {"FULLY_CONNECTED"} and not is_activated(graph, node):
                (whole, shift), (matrix, bias) = next(ours.forms()), next(theirs.forms())
                if not bias.values.any():
                    forms = (form[0].values for form in ours.forms())
                    kept = max(forms, key=partial(_likeness, matrix.values))
                    scale = (whole.values * kept).sum(0) / np.maximum((kept * kept).sum(0), 1e-30)
                    found[tensor_name((node.name, 0))] = [scale.tolist(), shift.values.tolist()]
        return found

    def points(
        self, inputs: dict[str, str], outputs: dict[str, str]
    ) -> tuple[list[Point], list[Point]]:
        """In a TFLite file, a scope may hold parts of several layers. So each op of it is one."""
        labels = kernel_labels(self.old, self.new, self.kernels)
        own = ({key: key for key in inputs}, {key: key for key in outputs})
        back = ({b: a for a, b in inputs.items()}, {b: a for a, b in outputs.items()})
        is_tflite = self.new.meta.model.kind == "tflite"
        return points(self.old, labels[0], own, False), points(self.new, labels[1], back, is_tflite)
