"""Whether each node fits its op's definition, as `ValidateNodeDef` and `MakeEdge` require."""

from collections.abc import Container, Iterator

from tb_modelview.analysis.targets.faults.fault import Fault
from tb_modelview.analysis.targets.faults.kernel_attributes import count_fault, kernel_fault
from tb_modelview.formats import schema
from tb_modelview.formats.dtypes import dtype_name, element_count, item_size, shape_of
from tb_modelview.formats.elision import is_elided
from tb_modelview.formats.skim import skipped_span
from tb_modelview.model import op_groups as groups
from tb_modelview.model.attributes import attr_text, attr_value, is_of_type
from tb_modelview.model.body import Body, Node
from tb_modelview.model.graph import Graph
from tb_modelview.phrases import counted, shape_text

# Attributes whose definition allows any text, though their kernels do not.
_WORDS = {"bad_indices_policy": (b"", b"DEFAULT", b"ERROR", b"IGNORE")}


def node_faults(graph: Graph, body: Body, running: Container[str]) -> Iterator[Fault]:
    for node in body.listed:
        definition = graph.op_def(node.op)
        if definition is None or node.op == "_Arg":
            continue
        attrs = node.proto.attr
        present = [attr for attr in definition.attr if attr.name in attrs]
        if any(attrs[attr.name].HasField("placeholder") for attr in present):
            continue  # each call of its function says what these are
        for attr in present:
            if text := _attribute_fault(attr, attrs[attr.name]):
                yield Fault("bad-attribute", node.origin, text)
                break
        else:
            # A missing attribute is told by the release that requires it.
            if all(a.name in attrs or a.HasField("default_value") for a in definition.attr):
                yield from _input_faults(graph, body, node)
                text = kernel_fault(graph, node) if node.origin in running else None
                if text := text or count_fault(graph, body, node):
                    yield Fault("bad-attribute", node.origin, text)
        if node.op in groups.CONSTANTS and (text := _constant_fault(graph, body, node, running)):
            yield Fault("bad-constant", node.origin, text)


def _attribute_fault(declared: schema.OpDef.AttrDef, value: schema.AttrValue) -> str | None:
    is_list = declared.type.startswith("list")
    is_empty_list = is_list and value.WhichOneof("value") is None
    if not is_empty_list and not is_of_type(value, declared.type):
        shown = attr_text(value) or "nothing"
        return f'has {shown} for the attribute "{declared.name}", which takes {declared.type}'
    words = _WORDS.get(declared.name)
    if words and declared.type == "string" and value.s not in words:
        return f"has {declared.name}={attr_text(value)}, which its kernel does not know"
    if declared.has_minimum:
        amount = len(attr_value(value) or ()) if is_list else value.i
        if amount < declared.minimum:
            least = counted(declared.minimum, "item") if is_list else declared.minimum
            return f"has {declared.name}={attr_text(value)}, where its op takes at least {least}"
    return None


def _input_faults(graph: Graph, body: Body, node: Node) -> Iterator[Fault]:
    count = graph.input_count(node)
    if count != len(node.inputs):
        text = f"has {counted(len(node.inputs), 'input')}, where {node.op} takes {count}"
        yield Fault("input-count", node.origin, text)
        return
    for index, (dtype, is_reference) in enumerate(graph.input_types(node)):
        name, port = node.inputs[index]
        source = body.nodes.get(name)
        given = source and graph.output_dtype(source, port)
        if source is None or given is None:
            continue
        if dtype and given != dtype:
            text = f'takes {dtype} as input {index}, but "{name}" gives {given}'
            yield Fault("edge-dtype", node.origin, text)
        elif is_reference and not graph.gives_reference(source, port):
            text = f'needs a TF1 variable as input {index}, but "{name}" is a {source.op}'
            yield Fault("edge-dtype", node.origin, text)


def _constant_fault(graph: Graph, body: Body, node: Node, running: Container[str]) -> str | None:
    value = node.proto.attr.get("value")
    if value is None:
        return "has no value"
    if not value.HasField("tensor"):
        return None
    tensor, declared = value.tensor, graph.attr(node, "dtype")
    dtype, shape = dtype_name(tensor.dtype), shape_of(tensor.tensor_shape)
    if dtype != declared and (node.origin in running or _is_read_early(graph, body, node, running)):
        return f"is declared as {declared}, but holds {dtype}"
    count = element_count(shape)
    if count is None:
        return f"has a value of the open shape {shape_text(shape)}"
    if is_elided(tensor):
        return "has had its values left out"
    size, width = len(tensor.tensor_content), item_size(dtype)
    if size and width and size != count * width and not skipped_span(tensor):
        return f"holds {size:,} bytes, where {dtype}{shape_text(shape)} has {count * width:,}"
    return None


def _is_read_early(graph: Graph, body: Body, constant: Node, running: Container[str]) -> bool:
    """By the optimizer, in a function that runs, or by an import that needs it for a shape."""
    users = body.consumers.get(constant.name, ())
    if users and body.function and any(node.origin in running for node in body.listed):
        return True
    if graph.attr(constant, "dtype") in ("int32", "int64"):
        return any(user.op != "ShardedFilename" for user in users)
    slices = [user.inputs[2:3] for user in users if user.op == "RestoreV2"]
    is_slice = any(name == constant.name for given in slices for name, _ in given)
    return is_slice or any(user.op in ("Range", "LinSpace") for user in users)
