"""The main graph with an inlined signature beside it, so that inner tensors can be fetched."""

from collections.abc import Iterator
from dataclasses import dataclass

from tb_modelview.errors import NotFound, Refused, unknown
from tb_modelview.model.body import Body, Node
from tb_modelview.model.frames import framed_nodes
from tb_modelview.model.graph import Graph
from tb_modelview.model.refs import Tensor, parse_tensor, split_qualified
from tb_modelview.model.signatures import Signature
from tb_modelview.transforms.extract import Flow, signature_flow
from tb_modelview.transforms.inline import Names


@dataclass(frozen=True)
class Probed:
    graph: Graph
    flow: Flow  # named as the explorer names it
    body: Body
    renamed: dict[str, str]

    def _moved(self, tensor: Tensor) -> Tensor:
        return self.renamed.get(tensor[0], tensor[0]), tensor[1]

    @property
    def inputs(self) -> dict[str, Tensor]:
        return {key: self._moved(tensor) for key, tensor in self.flow.inputs.items()}

    @property
    def outputs(self) -> dict[str, Tensor]:
        return {key: self._moved(tensor) for key, tensor in self.flow.outputs.items()}

    def find(self, text: str) -> Tensor:
        """`node:1` as the explorer or the main graph names it, or `node:1@function`."""
        reference, function = split_qualified(text)
        name, port = parse_tensor(reference)
        nodes = self.flow.body.nodes
        if function is not None:
            found = [n for n in nodes.values() if (n.proto.name, n.function) == (name, function)]
        else:
            found = [n for n in (nodes.get(name), self.graph.main.nodes.get(name)) if n]
        if not found:
            shown = self.flow.inlined(self.graph, open_branches=True).body
            if name in shown.nodes or any(
                (n.proto.name, n.function) == (name, function) for n in shown.listed
            ):
                raise Refused(
                    f'"{text}" is in the body of an If or While. '
                    "Fetch that node's outputs instead."
                )
            raise unknown("node", text, "the signature", nodes)
        dtypes = self.graph.output_dtypes(found[0])
        if dtypes is not None and (port >= len(dtypes) or dtypes[port] in ("resource", "variant")):
            raise NotFound(
                f'"{text}" has no value to fetch: the outputs of that {found[0].op} are {dtypes}.'
            )
        return (
            self._moved((found[0].name, port))
            if nodes.get(found[0].name) is found[0]
            else (name, port)
        )

    def fetchable(self) -> Iterator[tuple[str, Node]]:
        """In order, leaving out what lies within a TF1 branch or loop."""
        framed = framed_nodes(self.flow.body)
        for node in self.flow.body.ordered:
            if node.name not in framed:
                yield node.name, self.body.nodes[self.renamed.get(node.name, node.name)]


def probed(graph: Graph, signature: Signature) -> Probed:
    """Variables, tables and inputs are shared with the main graph, so loading it fills them."""
    flow, main = signature_flow(graph, signature), graph.main
    new = [node.name for node in flow.body.listed if node.function or node.name not in main.nodes]
    calls = {name for name, node in main.nodes.items() if graph.callee(node)}
    new += [
        name
        for name in flow.body.nodes
        if name in main.nodes and calls & set(main.nodes[name].predecessors())
    ]
    names = Names(main.nodes)
    renamed = {name: names.fresh(f"inlined/{name}") for name in sorted(flow.body.downstream(new))}
    copies = [
        node.rewired(
            [(renamed.get(name, name), port) for name, port in node.inputs],
            [renamed.get(name, name) for name in node.controls],
            renamed[node.name],
        )
        for node in flow.body.listed
        if node.name in renamed
    ]
    return Probed(graph, flow, main.with_nodes([*main.nodes.values(), *copies]), renamed)
