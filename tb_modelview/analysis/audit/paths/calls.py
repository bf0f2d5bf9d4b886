"""Who calls each function, and which calls pass their tensors on one for one."""

from tb_modelview.memo import once
from tb_modelview.model import op_groups as groups
from tb_modelview.model.body import Node
from tb_modelview.model.graph import Graph


def has_plain_inputs(node: Node) -> bool:
    """In a function, `a:out` stands for a whole list, which shifts the inputs after it."""
    return node.function is None or all(text.count(":") != 1 for text in node.proto.input)


def first_passed(node: Node) -> int:
    """The input that becomes the first argument."""
    return groups.BRANCHING[node.op][1] if node.op in groups.BRANCHING else 0


class Calls:
    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._plain: dict[Node, list[str]] = {}

    @once
    def callers(self) -> dict[str, list[Node]]:
        graph = self._graph
        found: dict[str, list[Node]] = {}
        for function in (None, *graph.functions):
            for proto in graph.node_protos(function):
                for callee in dict.fromkeys(graph.named_functions(proto)):
                    found.setdefault(callee, []).append(graph.body(function).nodes[proto.name])
        return found

    def plain_callees(self, node: Node) -> list[str]:
        """The functions of a call, If, Case or While (its condition, then its body).

        Empty for any other node, and wherever input N may not be argument N.
        """
        if node not in self._plain:
            graph, callee = self._graph, self._graph.callee(node)
            names = [callee] if callee else [name for _, name in graph.branches(node)]
            is_plain = (
                names
                and node.op != "BatchFunction"  # it mixes the inputs of several calls
                and len(names) == len(graph.named_functions(node.proto))
                and has_plain_inputs(node)
                and all(self._fits(name, len(node.inputs) - first_passed(node)) for name in names)
            )
            self._plain[node] = names if is_plain else []
        return self._plain[node]

    def _fits(self, name: str, count: int) -> bool:
        function = self._graph.functions[name]
        arguments, results = function.signature.input_arg, function.signature.output_arg
        has_lists = any(arg.number_attr or arg.type_list_attr for arg in (*arguments, *results))
        return len(arguments) == count and not has_lists and "api_implements" not in function.attr
