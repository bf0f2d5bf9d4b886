"""Following a tensor back to where its value comes from."""

from collections.abc import Callable

from tb_modelview.errors import Refused, Unreadable
from tb_modelview.formats import schema
from tb_modelview.formats.dtypes import dtype_name
from tb_modelview.model import op_groups as groups
from tb_modelview.model.body import Node
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.refs import Tensor
from tb_modelview.transforms.extract import Flow

_PASSING = groups.READS | groups.ENTERS | groups.SWITCHES


def unchanged_arguments(flow: Flow) -> dict[str, Tensor]:
    """The arguments of opened bodies that always equal a tensor outside."""
    changing = {
        (branch.owner, index)
        for branch in flow.branches
        if branch.role == "body"
        for index, (name, result) in enumerate(zip(branch.arguments, branch.results, strict=False))
        if flow.body.through(result, groups.IDENTITIES) != (name, 0)
    }
    return {
        name: tensor
        for branch in flow.branches
        for index, (name, tensor) in enumerate(zip(branch.arguments, branch.outer, strict=True))
        if (branch.owner, index) not in changing
    }


def origins(flow: Flow) -> Callable[[Tensor], Tensor]:
    """Looks through identities, variable reads and the arguments of opened bodies."""
    outer = unchanged_arguments(flow)

    def origin(tensor: Tensor) -> Tensor:
        for _ in range(len(outer) + 1):
            tensor = flow.body.through(tensor, _PASSING)
            if tensor[0] not in outer:
                break
            tensor = outer[tensor[0]]
        return tensor

    return origin


def constant_tensor(node: Node | None) -> schema.TensorProto | None:
    value = node.proto.attr.get("value") if node and node.op in groups.CONSTANTS else None
    return None if value is None else value.tensor


def constant_strings(meta: MetaGraph, node: Node | None) -> list[str]:
    """Empty unless the node is a string constant."""
    tensor = constant_tensor(node)
    if tensor is None or dtype_name(tensor.dtype) != "string":
        return []
    tensor = meta.model.source.unskipped(tensor)
    strings = tensor.string_val
    if tensor.tensor_content:
        from tb_modelview.formats.values import constant_values

        try:
            strings = constant_values(tensor).whole().flat
        except (Unreadable, Refused):
            return []
    return [item.decode("utf-8", "backslashreplace") for item in strings]
