"""Arithmetic on shapes becomes constants, as far as the inputs' shapes tell them.

    Shape(x) -> StridedSlice -> Pack(batch, 7, 64) -> Reshape    becomes    Reshape(x, [-1, 7, 64])

Within a TF1 loop or branch nothing is changed: a constant there must be tied to its frame.
"""

import numpy as np

from tb_modelview.formats.dtypes import element_count, numpy_dtype
from tb_modelview.formats.values import Array
from tb_modelview.model import op_groups as groups
from tb_modelview.model.body import Node
from tb_modelview.shapes.engine import fact_of
from tb_modelview.shapes.facts import Fact
from tb_modelview.transforms.kernels import KERNELS
from tb_modelview.transforms.optimize.draft import MOST_SPELLED_OUT, NUMBERS, Draft

_EXACT = ("int32", "int64", "bool")
_LIKE = {"ZerosLike": 0, "OnesLike": 1}


def fold_sizes(draft: Draft) -> None:
    for node in draft.flow.body.ordered:
        if node.name in draft.framed or not node.inputs:
            continue
        if (arrays := _known(draft, node)) is not None:
            draft.make_constant(node, arrays)
        elif node.op == "Reshape" and len(node.inputs) == 2:
            _state_the_shape(draft, node)


def _known(draft: Draft, node: Node) -> list[Array] | None:
    facts = draft.facts[node.name]
    if node.op in _LIKE and facts[0].dtype in NUMBERS:
        size, dtype = element_count(facts[0].shape), numpy_dtype(facts[0].dtype or "")
        is_small = size is not None and size <= MOST_SPELLED_OUT
        return [np.full(facts[0].shape or (), _LIKE[node.op], dtype)] if is_small else None
    if node.op not in groups.MEASURING:
        given = [fact_of(draft.facts, tensor) for tensor in node.inputs]
        # What has only known inputs is left to `constants.py`, which computes as TensorFlow does.
        if node.op not in KERNELS or all(map(_is_exact, given)):
            return None
        if any(fact.dtype not in _EXACT for fact in given):
            return None
    if not facts or not all(map(_is_exact, facts)):
        return None
    return [np.array(fact.value, fact.dtype) for fact in facts]


def _is_exact(fact: Fact) -> bool:
    if fact.value is None or fact.dtype not in _EXACT:
        return False
    return all(item is not None and abs(item) < 2**31 for item in fact.value.flat)


def _state_the_shape(draft: Draft, node: Node) -> None:
    """One size may stay open."""
    shape, dtype = draft.shape((node.name, 0)), draft.dtype(node.inputs[1])
    if draft.is_constant(node.inputs[1]) or dtype not in ("int32", "int64"):
        return
    if shape is not None and shape.count(-1) <= 1 and all(0 < abs(size) < 2**31 for size in shape):
        stated = draft.new_constant(f"{node.name}/shape", np.array(shape, dtype), dtype)
        draft.put(node.rewired([node.inputs[0], stated], node.controls))
