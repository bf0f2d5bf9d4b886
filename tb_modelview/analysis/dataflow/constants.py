"""What the nodes at the far end of a trace hold: constants, and the paths of assets."""

from collections.abc import Iterable

from tb_modelview.errors import Refused, Unreadable
from tb_modelview.formats import schema
from tb_modelview.formats.dtypes import dtype_name
from tb_modelview.model import op_groups as groups
from tb_modelview.model.body import Node
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.refs import parse_tensor
from tb_modelview.model.tracing import Tracer


def constant_tensor(node: Node | None) -> schema.TensorProto | None:
    value = node.proto.attr.get("value") if node and node.op in groups.CONSTANTS else None
    return None if value is None else value.tensor


def constant_strings(meta: MetaGraph, node: Node | None) -> list[str]:
    """Empty unless the node is a string constant."""
    tensor = constant_tensor(node)
    if tensor is None or dtype_name(tensor.dtype) != "string":
        return []
    tensor = meta.model.source.unskipped(tensor)
    strings: Iterable[bytes] = tensor.string_val
    if tensor.tensor_content:
        from tb_modelview.formats.values import constant_values

        try:
            strings = constant_values(tensor).whole().flat
        except (Unreadable, Refused):
            return []
    return [item.decode("utf-8", "backslashreplace") for item in strings]


def asset_holders(meta: MetaGraph, tracer: Tracer) -> dict[str, str]:
    """The nodes that hold an asset's path, with its file. TF2 passes it through a variable."""
    fed = {parse_tensor(asset.tensor)[0]: asset.filename for asset in meta.assets}
    if not fed:
        return {}
    assigned = {}
    for source, user in tracer.uses(groups.VARIABLES):
        if user.op in groups.ASSIGNS and tracer.source_node(user.inputs[0]) is source:
            value = tracer.source(user.inputs[-1])[0]
            if value in fed:
                assigned[source.name] = fed[value]
    return assigned | fed
