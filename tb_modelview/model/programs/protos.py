"""An op's attributes, types and values as TensorFlow's messages, with nothing lost."""

import hashlib
import re
from collections.abc import Sequence
from typing import Any

from tb_modelview.formats import schema
from tb_modelview.formats.dtypes import dtype_number, shape_proto
from tb_modelview.formats.stablehlo.program import Constant, Operation, ValueType
from tb_modelview.formats.values import repeated_tensor
from tb_modelview.model.payloads import OUTPUT_TYPES

_CALLED_INDEX = re.compile(r"called_index = (\d{1,9})\b")


def bare_node(op: str, attributes: dict[str, Any], types: Sequence[ValueType]) -> schema.NodeDef:
    """Without its name and inputs. `_type` has what a dtype and a shape cannot say."""
    node = schema.NodeDef(op=op)
    for name, value in attributes.items():
        if isinstance(value, bool):
            node.attr[name].b = value
        elif isinstance(value, int):
            node.attr[name].i = value
        elif isinstance(value, list):
            node.attr[name].list.SetInParent()
            node.attr[name].list.i.extend(value)
        else:
            node.attr[name].s = value.encode()
    node.attr["_type"].s = ", ".join(kind.text for kind in types).encode()
    node.attr[OUTPUT_TYPES].list.type.extend(dtype_number(kind.dtype) for kind in types)
    node.attr["_output_shapes"].list.shape.extend(shape_proto(kind.shape) for kind in types)
    return node


def set_functions(node: schema.NodeDef, attribute: str, functions: Sequence[str]) -> None:
    if len(functions) == 1 and attribute not in ("branches", "called_computations"):
        node.attr[attribute].func.name = functions[0]
    else:
        node.attr[attribute].list.func.extend(schema.NameAttrList(name=name) for name in functions)


def set_value(node: schema.NodeDef, constant: Constant, kind: ValueType) -> None:
    if kind.dtype is None or kind.shape is None:
        node.attr["checksum"].s = hashlib.sha256(constant.data).hexdigest().encode()
    elif constant.is_splat:
        repeated = repeated_tensor(bytes(constant.data), kind.dtype, kind.shape)
        node.attr["value"].tensor.CopyFrom(repeated)
    else:
        tensor = node.attr["value"].tensor
        tensor.dtype, tensor.tensor_content = dtype_number(kind.dtype), bytes(constant.data)
        tensor.tensor_shape.CopyFrom(shape_proto(kind.shape))


def called_index(operation: Operation) -> int | None:
    """For a call back into TensorFlow: its place in the `function_list` of the XlaCallModule."""
    if operation.attributes.get("call_target_name") != "tf.call_tf_function":
        return None
    found = _CALLED_INDEX.search(str(operation.attributes.get("tf.backend_config")))
    return int(found[1]) if found else None


def is_one_op(composite_name: object) -> bool:
    """`chlo.erf`, say, is one op, which comes with a polynomial for runtimes that lack it."""
    return str(composite_name).startswith("chlo.")
