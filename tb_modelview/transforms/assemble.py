"""Bodies back into GraphDefs and FunctionDefs."""

from collections.abc import Iterable

from tb_modelview.formats import schema
from tb_modelview.formats.dtypes import dtype_number
from tb_modelview.model.body import Body, Node
from tb_modelview.model.graph import Graph
from tb_modelview.model.refs import Tensor, input_name

_COLOCATION = "_class"


def _write_node(proto: schema.NodeDef, node: Node, inputs: Iterable[str], body: Body) -> None:
    proto.CopyFrom(node.proto)
    proto.name, proto.op = node.name, node.op
    proto.input[:] = [*inputs, *(f"^{name}" for name in dict.fromkeys(node.controls))]
    if _COLOCATION in proto.attr:
        partners = [
            s.decode(errors="replace")[len("loc:@") :] for s in proto.attr[_COLOCATION].list.s
        ]
        if node.function != body.function or not all(name in body.nodes for name in partners):
            del proto.attr[_COLOCATION]


def assemble_graph(graph: Graph, body: Body) -> schema.GraphDef:
    """With the versions of `graph`, and those of its functions that the body still needs."""
    proto = schema.GraphDef(versions=graph.proto.versions)
    for node in body.nodes.values():
        _write_node(proto.node.add(), node, map(input_name, node.inputs), body)
    needed = graph.reachable_functions(proto.node) if graph.functions else []
    gradients = [g for g in graph.proto.library.gradient if g.function_name in needed]
    if gradients:
        calls = [schema.NodeDef(op=gradient.gradient_func) for gradient in gradients]
        needed = graph.reachable_functions([*proto.node, *calls])
        proto.library.gradient.extend(gradients)
    if needed:
        proto.library.function.extend(graph.functions[name] for name in needed)
    return proto


def assemble_function(graph: Graph, body: Body, name: str) -> schema.FunctionDef:
    """A changed function body under a new name, with types taken from its nodes."""
    old = graph.functions[body.function or ""].signature
    function = schema.FunctionDef(signature=schema.OpDef(name=name, is_stateful=old.is_stateful))

    def spelled(tensor: Tensor) -> str:
        node = body.nodes[tensor[0]]
        if node.op == "_Arg":
            return node.name
        output_name, index = graph.output_names(node)[tensor[1]]
        return f"{node.name}:{output_name}:{index}"

    def type_of(tensor: Tensor) -> int:
        return dtype_number(graph.output_dtype(body.nodes[tensor[0]], tensor[1]))

    for argument in body.arguments:
        function.signature.input_arg.add(name=argument, type=type_of((argument, 0)))
    for result, tensor in zip(old.output_arg, body.results, strict=True):
        function.signature.output_arg.add(name=result.name, type=type_of(tensor))
        function.ret[result.name] = spelled(tensor)
    for index, effect in enumerate(dict.fromkeys(body.effects)):
        function.signature.control_output.append(f"effect_{index}")
        function.control_ret[f"effect_{index}"] = effect
    for node in body.nodes.values():
        if node.op != "_Arg":
            _write_node(function.node_def.add(), node, map(spelled, node.inputs), body)
    return function
