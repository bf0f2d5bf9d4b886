"""MLIR attributes as numbers, lists and text. Two that differ never become equal."""

import hashlib
import re
from collections.abc import Container
from typing import Any

from jaxlib.mlir import ir
from jaxlib.mlir.dialects import stablehlo

from tb_modelview.errors import Refused

_LONGEST = 4096  # characters or numbers
_WRAPPED = re.compile(r"#stablehlo(?:<\w+ (\w+)>|\.(conv|dot|gather|scatter)<(.*)>)")
# The parts that the shape and cost rules read.
_STRUCTURES = {
    "conv": (
        stablehlo.ConvDimensionNumbers,
        """input_batch_dimension input_spatial_dimensions kernel_input_feature_dimension
        kernel_output_feature_dimension kernel_spatial_dimensions output_batch_dimension
        output_feature_dimension output_spatial_dimensions""",
    ),
    "dot": (
        stablehlo.DotDimensionNumbers,
        """lhs_batching_dimensions rhs_batching_dimensions lhs_contracting_dimensions
        rhs_contracting_dimensions""",
    ),
    "gather": (
        stablehlo.GatherDimensionNumbers,
        "offset_dims collapsed_slice_dims operand_batching_dims index_vector_dim",
    ),
}
# A function's name, its type, which its values tell, and the Python names of those.
_ONLY_NAMES = frozenset(
    {"sym_name", "sym_visibility", "function_type"}
    | {"jax.arg_info", "jax.result_info", "jax.global_constant"}
)


def named_attributes(operation: Any, left_out: str = "") -> list[tuple[str, Any]]:
    """Names go by position, since what iterating gives differs between releases of jaxlib.
    Values go by name, since by position a complex one aborts the process."""
    held = operation.attributes
    names = (held[place].name for place in range(len(held)))
    return [(name, held[name]) for name in names if name != left_out]


def callees(attribute: Any, functions: Container[str]) -> list[str]:
    items = list(attribute) if isinstance(attribute, ir.ArrayAttr) else [attribute]
    names = [item.value for item in items if isinstance(item, ir.FlatSymbolRefAttr)]
    return names if len(names) == len(items) and all(n in functions for n in names) else []


def attribute_fields(name: str, attribute: Any) -> dict[str, Any]:
    """Its value. A structure also has a field for each part, whose name begins with `_`."""
    value = _value(attribute)
    wrapped = _WRAPPED.fullmatch(value) if isinstance(value, str) else None
    if wrapped is None or isinstance(attribute, ir.StringAttr):
        return {name: value}
    fields = {name: wrapped[1] or wrapped[3]}
    if wrapped[2] in _STRUCTURES:
        kind, parts = _STRUCTURES[wrapped[2]]
        fields |= {f"_{part}": getattr(kind(attribute), part) for part in parts.split()}
    return fields


def _value(attribute: Any) -> Any:
    if isinstance(attribute, ir.BoolAttr):
        return attribute.value
    if isinstance(attribute, ir.IntegerAttr) and abs(attribute.value) < 2**63:
        return attribute.value
    if isinstance(attribute, ir.StringAttr):
        return _shortened(repr(attribute.value_bytes)[2:-1])
    is_list = isinstance(attribute, ir.DenseI64ArrayAttr) or (
        isinstance(attribute, ir.DenseIntElementsAttr)
        and str(ir.ShapedType(attribute.type).element_type) in ("i64", "index")
    )
    if is_list and len(attribute) <= _LONGEST:
        return [int(number) for number in attribute]
    return _shortened(_text(attribute))


def _text(attribute: Any) -> str:
    text = str(attribute)
    if "dense_resource<" in text:
        raise Refused("it keeps values outside its ops")
    return text


def _shortened(text: str) -> str:
    if len(text) <= _LONGEST:
        return text
    return f"{text[:_LONGEST]}… with checksum {hashlib.sha256(text.encode()).hexdigest()}"


def notes(operation: Any) -> str:
    """The attributes of a function or module, but for names."""
    found = []
    for name, value in sorted(named_attributes(operation), key=lambda pair: pair[0]):
        if name in ("arg_attrs", "res_attrs"):
            held = ((place, item) for place, items in enumerate(value) for item in items)
            found += [
                f"{name}[{place}].{item.name} = {_text(item.attr)}"
                for place, item in held
                if item.name not in _ONLY_NAMES
            ]
        elif name not in _ONLY_NAMES:
            found.append(f"{name} = {_text(value)}")
    return ", ".join(found)
