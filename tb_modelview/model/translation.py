"""What a TFLite or Keras file becomes: a graph of light nodes, and notes beside it.

A node of the file's own has that format's name for its op, says what it gives in `_output_types`,
and has its options as attributes. Around those are inputs, as Placeholders, and stored tensors.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from tb_modelview.findings import Finding
from tb_modelview.formats import schema
from tb_modelview.formats.dtypes import Shape, dtype_number, shape_proto
from tb_modelview.formats.quantization import Quantization
from tb_modelview.model import op_groups as groups
from tb_modelview.model.payloads import OUTPUT_TYPES
from tb_modelview.model.refs import Tensor
from tb_modelview.model.signatures import Signature

if TYPE_CHECKING:
    from tb_modelview.formats.dequantizing import Dequantized
    from tb_modelview.formats.values import Values

INPUT_ROLES = "_input_roles"
_UNUSABLE = re.compile(r"[:@^/\0]|[\ud800-\udfff]")
_LONGEST_NAME = 200
# What the rest of the product does with a node of these names would be wrong for a custom one.
_RESERVED = groups.WIRING.union(
    groups.MEASURING, groups.UPDATES, groups.SAVER, groups.TABLE_INITIALIZERS, groups.RANDOM
) | groups.ops("Output Result Missing func.call XlaCallModule Stack StackPop StackPopV2")


@dataclass(frozen=True, kw_only=True)
class StoredTensor:
    key: str  # its node; if it has none, its path in the file
    name: str
    stored_name: str  # as the file has it
    role: str
    dtype: str | None
    shape: Shape
    stored_bytes: int
    values: Callable[[], Values]
    trainable: bool | None = False
    has_node: bool = True
    is_sparse: bool = False
    quantization: Quantization | None = None
    real_values: Callable[[], Dequantized] | None = None


@dataclass(frozen=True, kw_only=True)
class StatedLayer:
    label: str
    kind: str
    is_container: bool


@dataclass(kw_only=True)
class Translation:
    """A tensor is named by its node's origin and its port."""

    kind: str
    graph: schema.GraphDef = field(default_factory=schema.GraphDef)
    signatures: dict[str, Signature] = field(default_factory=dict)
    op_counts: dict[str, int] = field(default_factory=dict)
    custom_ops: set[str] = field(default_factory=set)
    stored: list[StoredTensor] = field(default_factory=list)
    quantization: dict[Tensor, Quantization] = field(default_factory=dict)
    stored_names: dict[Tensor, str] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)
    layers: dict[str, StatedLayer] = field(default_factory=dict)  # by scope, if the file says
    # By origin, the format's own record of each node: an Operator, or a LayerCall.
    records: dict[str, Any] = field(default_factory=dict)
    places: dict[Tensor, tuple[int, int]] = field(default_factory=dict)  # subgraph and index
    # Of a Keras file, if the order of some layer's weights depends on how the file keeps them.
    weight_order: str | None = None
    by_position: dict[str, bool] = field(
        default_factory=dict
    )  # no caller names an "input" or "output"
    rest: bytes = b""  # a digest of all else that may change behaviour

    def count(self, op: str) -> None:
        self.op_counts[op] = self.op_counts.get(op, 0) + 1


def usable(name: str) -> str:
    """As one part of a node's name."""
    return _UNUSABLE.sub("_", name[:_LONGEST_NAME]) or "_"


def custom_op(name: str) -> str:
    name = name.encode(errors="backslashreplace").decode()[:_LONGEST_NAME]
    is_taken = name in _RESERVED or name.startswith("stablehlo.") or not name
    return f"custom {name}".strip() if is_taken else name


def set_outputs(node: schema.NodeDef, types: Sequence[tuple[str | None, Shape]]) -> None:
    node.attr[OUTPUT_TYPES].list.type.extend(dtype_number(dtype) for dtype, _ in types)
    node.attr["_output_shapes"].list.shape.extend(shape_proto(shape) for _, shape in types)


def set_placeholder(node: schema.NodeDef, dtype: str | None, shape: Shape) -> None:
    node.op = "Placeholder"
    node.attr["dtype"].type = dtype_number(dtype)
    node.attr["shape"].shape.CopyFrom(shape_proto(shape))


def set_attributes(node: schema.NodeDef, values: Mapping[str, Any]) -> None:
    """What no attribute can hold becomes text. Names that begin with `_` are our own."""
    for name, value in values.items():
        if value is None:
            continue
        attr = node.attr[usable(name).lstrip("_") or "option"]
        if isinstance(value, bool):
            attr.b = value
        elif _is_whole(value):
            attr.i = value
        elif isinstance(value, float) and (value == 0 or 1e-37 < abs(value) < 1e38):
            attr.f = value
        elif isinstance(value, list | tuple) and all(map(_is_whole, value)):
            attr.list.SetInParent()
            attr.list.i.extend(value)
        else:
            attr.s = str(value).encode(errors="backslashreplace")


def _is_whole(value: Any) -> bool:
    return type(value) is int and abs(value) < 2**63
