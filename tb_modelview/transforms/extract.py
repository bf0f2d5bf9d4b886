"""Cutting out what lies between some inputs and outputs."""

from dataclasses import KW_ONLY, dataclass, field, replace

from tb_modelview.errors import Refused
from tb_modelview.formats.dtypes import dtype_number, shape_proto
from tb_modelview.memo import once
from tb_modelview.model import op_groups as groups
from tb_modelview.model.body import Body, Node
from tb_modelview.model.fresh import Names
from tb_modelview.model.graph import Graph
from tb_modelview.model.inlined import Branch
from tb_modelview.model.programs.plumbing import mark_plumbing
from tb_modelview.model.refs import Tensor, parse_tensor
from tb_modelview.model.signatures import Signature, TensorSpec, dense_parts
from tb_modelview.model.tracing import Tracer
from tb_modelview.transforms.inline import Inlined, inline


@dataclass(frozen=True)
class Flow:
    """A body with named ends."""

    body: Body
    inputs: dict[str, Tensor]
    outputs: dict[str, Tensor]
    _: KW_ONLY
    branches: list[Branch] = field(default_factory=list)
    # Nodes that hold a value where a variable's handle was, with that variable: see `state.py`.
    state: dict[str, Node] = field(default_factory=dict)

    @property
    def holders(self) -> list[Node]:
        """Its variables and tables, with the variables that it passes as state."""
        own = (node for node in self.body.listed if node.op in groups.VARIABLES | groups.TABLES)
        return list(dict.fromkeys([*own, *self.state.values()]))

    @once
    def tracer(self) -> Tracer:
        tracer = Tracer(self.body, self.branches)
        if any(op.startswith("stablehlo.") for op in {node.op for node in self.body.listed}):
            mark_plumbing(tracer, self.branches, self.outputs.values())
        return tracer

    @once
    def branch_of(self) -> dict[str, Branch]:
        """The innermost opened body of each node that is in one."""
        return {name: branch for branch in self.branches for name in branch.nodes}

    def pruned(self) -> "Flow":
        ends = [name for name, _ in (*self.inputs.values(), *self.outputs.values())]
        return replace(self, body=self.body.pruned(ends))

    def inlined(
        self, graph: Graph, *, open_branches: bool = False, share_calls: bool = False
    ) -> "Flow":
        return self.replaced_by(
            inline(graph, self.body, open_branches=open_branches, share_calls=share_calls)
        )

    def replaced_by(self, result: Inlined) -> "Flow":
        outputs = {key: result.resolve(tensor) for key, tensor in self.outputs.items()}
        return Flow(result.body, self.inputs, outputs, branches=result.branches)


def placeholder(name: str, spec: TensorSpec) -> Node:
    dtype, shape = {"type": dtype_number(spec.dtype)}, {"shape": shape_proto(spec.shape)}
    return Node.new(name, "Placeholder", dtype=dtype, shape=shape)


def cut(graph: Graph, body: Body, signature: Signature) -> Flow:
    """Whatever the signature feeds becomes a placeholder, and all it does not need goes."""
    outputs = {key: parse_tensor(s.name or "") for key, s in dense_parts(signature.outputs).items()}
    inputs: dict[str, Tensor] = {}
    moved: dict[Tensor, Tensor] = {}
    added: dict[str, Node] = {}
    names = Names((), reserved=body.nodes)
    for key, spec in dense_parts(signature.inputs).items():
        tensor = parse_tensor(spec.name or "")
        node = body.nodes.get(tensor[0])
        if node is not None and node.op not in groups.PLACEHOLDERS and tensor not in moved:
            spec = replace(spec, dtype=spec.dtype or graph.output_dtype(node, tensor[1]))
            is_alone = graph.output_count(node) == 1
            name = node.name if is_alone else names.fresh(f"{node.name}_{tensor[1]}")
            added[name] = placeholder(name, spec)
            moved[tensor] = (name, 0)
        inputs[key] = moved.get(tensor, tensor)
    if moved:
        tensors = (moved.get(tensor, tensor) for tensor in (*inputs.values(), *outputs.values()))
        ends = [name for name, _ in tensors if name not in added]
        kept = body.in_order(body.upstream([*ends, *body.arguments], moved) | added.keys())
        nodes = {node.name: node for node in kept} | added
        body = body.with_nodes(
            node.rewired([moved.get(t, t) for t in node.inputs], node.controls)
            for node in nodes.values()
        )
    outputs = {key: moved.get(tensor, tensor) for key, tensor in outputs.items()}
    return Flow(body, inputs, outputs).pruned()


def signature_flow(graph: Graph, signature: Signature) -> Flow:
    """The signature as one graph without calls, which computes the same."""
    flow = cut(graph, graph.main, signature)
    return flow.inlined(graph).pruned() if graph.functions else flow


def require_complete(body: Body) -> None:
    for node in body.listed:
        for name in node.predecessors():
            if name not in body.nodes:
                raise Refused(f'The node "{node.name}" needs "{name}", which is not in the graph.')
    for node, name in body.cycles():
        raise Refused(f'The node "{node.name}" depends on itself, through "{name}".')
