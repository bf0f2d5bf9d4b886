"""Constants and attributes, and changes to them, in a few words."""

import hashlib
import os

import numpy as np

from tb_modelview.analysis.dataflow.constants import constant_tensor
from tb_modelview.analysis.diff.contents import comparable, values_digest
from tb_modelview.analysis.diff.values import WeightChange
from tb_modelview.errors import Refused, Unreadable
from tb_modelview.formats import schema
from tb_modelview.formats.dtypes import dtype_name, shape_of
from tb_modelview.formats.stablehlo.digest import module_digest
from tb_modelview.formats.values import Values, constant_values, plain
from tb_modelview.model.attributes import attr_text
from tb_modelview.model.body import Node
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.phrases import tensor_type

PLACES = "its inputs are wired differently: the operands changed places"
UNSET = "default"
_MOST_ELEMENTS = 16
_LONGEST_SPELLED = 64  # bytes


def constant_type(node: Node) -> str:
    tensor = constant_tensor(node) or schema.TensorProto()
    return tensor_type(dtype_name(tensor.dtype), shape_of(tensor.tensor_shape))


def _values(meta: MetaGraph, node: Node) -> Values | None:
    try:
        return constant_values(constant_tensor(node) or schema.TensorProto(), meta.model.source)
    except (Unreadable, Refused):
        return None


def _is_short(values: Values) -> bool:
    if values.size > _MOST_ELEMENTS:
        return False
    return values.dtype != "string" or all(len(s) <= _LONGEST_SPELLED for s in values.whole().flat)


def values_text(values: Values) -> str:
    """Two texts are equal only if the values are."""
    typed = tensor_type(values.dtype, values.shape)
    if _is_short(values):
        return f"{typed} {plain(values.whole())}"
    return f"{typed} with checksum {values_digest(values).hex()[:8]}"


def constant_text(meta: MetaGraph, node: Node) -> str:
    values = _values(meta, node)
    return constant_type(node) if values is None else values_text(values)


def constant_change(old: MetaGraph, a: Node, new: MetaGraph, b: Node) -> str:
    before, after = _values(old, a), _values(new, b)
    is_alike = before and after and constant_type(a) == constant_type(b)
    if before and after and is_alike and not (_is_short(before) and _is_short(after)):
        return f"{constant_type(b)}, {_first_difference(before, after)}"
    return f"{constant_text(old, a)} → {constant_text(new, b)}"


def _first_difference(before: Values, after: Values) -> str:
    start = 0
    for x, y, times in before.aligned_runs(after):
        for index in np.flatnonzero(comparable(x) != comparable(y))[:1]:
            place = f"element {start + index:,}"
            if before.dtype == "string":
                byte = len(os.path.commonprefix([x[index], y[index]])) + 1  # noqa: RUF071 - no path
                return f"first changed at byte {byte:,}" + f" of {place}" * (before.size > 1)
            (was,), (now,) = plain(x[index : index + 1]), plain(y[index : index + 1])
            return f"first changed at {place}: {was} → {now}"
        start += len(x) * times
    return "stored in another way"


def attribute_text(node: schema.NodeDef, name: str) -> str:
    value = node.attr.get(name)
    if value is None:
        return UNSET
    if node.op == "XlaCallModule" and name == "module" and "program" not in node.attr:
        return f"checksum {module_digest(value.s).hex()[:8]}"
    if value.HasField("tensor") or value.ByteSize() > _LONGEST_SPELLED:
        return f"checksum {hashlib.sha256(value.SerializeToString()).hexdigest()[:8]}"
    return attr_text(value)


def attribute_change(name: str, a: Node, b: Node) -> str:
    return f"{name}: {attribute_text(a.proto, name)} → {attribute_text(b.proto, name)}"


def share_text(weight: WeightChange) -> str:
    """A bias that was all zeros has no such measure."""
    share = weight.relative_difference or 0
    return f" ({share * 100:,.3g}% of its norm)" if 0 < share < 10 else ""
