"""What one call of a signature costs: FLOPs, parameters and activation bytes."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from tb_modelview import limits
from tb_modelview.analysis.cost.rules import COST_RULES, FREE
from tb_modelview.analysis.dataflow.flows import Subject, input_shapes, shown_flow
from tb_modelview.analysis.weights.rule import is_parameter
from tb_modelview.findings import Finding
from tb_modelview.formats.dtypes import Shape, element_count, item_size
from tb_modelview.model import op_groups as groups
from tb_modelview.model.body import Node
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.refs import shared_scope
from tb_modelview.phrases import counted, listed
from tb_modelview.shapes.engine import Facts, Inference, fact_of
from tb_modelview.shapes.facts import Call, Conflict, Fact, Undetermined
from tb_modelview.shapes.inputs import Overrides
from tb_modelview.transforms.extract import Flow


@dataclass(frozen=True, kw_only=True)
class CostRow:
    """A node, an op type or a scope. Totals leave out what could not be costed."""

    name: str
    ops: tuple[str, ...]
    output_dtype: str | None
    output_shape: Shape
    flops: int
    parameters: int
    activation_bytes: int
    uncosted_nodes: int
    node: str  # its last node, as the file names it
    path: str  # as the explorer names it, or its last node: one of two calls has its own


@dataclass(frozen=True, kw_only=True)
class Cost:
    signature: str
    input_shapes: dict[str, Shape]
    flops: int
    parameters: int
    activation_bytes: int
    uncosted_share: float  # of the nodes that compute something
    layers: tuple[CostRow, ...]
    by_op: tuple[CostRow, ...]
    by_node: tuple[CostRow, ...]
    findings: tuple[Finding, ...]


def cost(meta: MetaGraph, subject: Subject, wanted: Overrides = ()) -> Cost:
    return meta.memo.get(
        ("cost", subject, wanted),
        lambda: _cost(meta, subject, wanted),
        lambda found: len(found.by_node),
    )


def _cost(meta: MetaGraph, subject: Subject, wanted: Overrides) -> Cost:
    flow, inference = shown_flow(meta, subject), Inference(meta.graph)
    stated = Inference(meta.graph).infer(
        flow.body.pruned(name for name, _ in flow.inputs.values()),
        input_shapes(meta, subject, wanted),
    )
    shapes = {
        key: _batch_of_one(fact_of(stated, tensor).shape) for key, tensor in flow.inputs.items()
    }
    facts = inference.infer(flow.body, {flow.inputs[key]: shape for key, shape in shapes.items()})
    parameters = _parameters(meta, flow, facts)
    owners = {branch.owner for branch in flow.branches}
    rows = [
        _row(meta, node, facts, parameters.get(node.name, 0), node.name in owners)
        for node in flow.body.ordered
        if node.op not in groups.WIRING
        or node.name in parameters
        or _hides_work(node, node.name in owners)
    ]
    uncosted = [row for row in rows if row.uncosted_nodes]
    root = shared_scope([row.name for row in rows])
    by_op = sorted(_grouped(rows, lambda row: row.ops[0]), key=lambda row: -row.flops)
    return Cost(
        signature=meta.signature(subject.signature).key,
        input_shapes=shapes,
        flops=sum(row.flops for row in rows),
        parameters=sum(row.parameters for row in rows),
        activation_bytes=sum(row.activation_bytes for row in rows),
        uncosted_share=len(uncosted) / max(len(rows), 1),
        layers=_layers(rows, root),
        by_op=tuple(by_op),
        by_node=tuple(rows),
        findings=tuple(_findings(flow, uncosted, inference)),
    )


def _batch_of_one(shape: Shape) -> Shape:
    return (1, *shape[1:]) if shape and shape[0] < 0 else shape


def _hides_work(node: Node, is_opened: bool) -> bool:
    return not is_opened and (node.op in groups.CALLS or node.op in groups.BRANCHING)


def _parameters(meta: MetaGraph, flow: Flow, facts: Facts) -> dict[str, int]:
    """Each weight counts at the first node that computes with it."""
    counts: dict[str, int] = {}
    seen: set[str] = set()
    for holder, user in flow.tracer.uses(groups.HOLDERS):
        if holder.origin not in seen and is_parameter(meta, holder):
            fact = fact_of(facts, (holder.name, 0))
            elements = element_count((fact.inner or fact).shape) or 0
            counts[user.name] = counts.get(user.name, 0) + elements
        seen.add(holder.origin)
    return counts


def _row(meta: MetaGraph, node: Node, facts: Facts, parameters: int, is_opened: bool) -> CostRow:
    outputs, first = facts[node.name], fact_of(facts, (node.name, 0))
    flops = _flops(meta, node, facts, is_opened)
    memory = 0
    if node.op not in groups.WIRING:
        memory = sum(_bytes(fact) for fact in outputs)
    return CostRow(
        name=node.name,
        ops=(node.op,),
        output_dtype=first.dtype,
        output_shape=first.shape,
        flops=flops or 0,
        parameters=parameters,
        activation_bytes=memory,
        uncosted_nodes=int(flops is None),
        node=node.origin,
        path=node.name,
    )


def _flops(meta: MetaGraph, node: Node, facts: Facts, is_opened: bool) -> int | None:
    """None if they cannot be told."""
    rule = COST_RULES.get(node.op)
    if rule is None:
        is_free = node.op in FREE and not _hides_work(node, is_opened)
        return 0 if is_free else None
    inputs = [fact_of(facts, tensor) for tensor in node.inputs]
    try:
        return rule(Call(meta.graph, node, inputs, ()), fact_of(facts, (node.name, 0)).shape)
    except (Undetermined, Conflict):
        return None


def _bytes(fact: Fact) -> int:
    return (element_count(fact.shape) or 0) * (item_size(fact.dtype) or 0)


def _layers(rows: list[CostRow], root: str) -> tuple[CostRow, ...]:
    layers = []
    for layer in _grouped(rows, _layer_namer(rows, root)):
        scope = f"{root}{layer.name}/"
        layers.append(replace(layer, path=scope) if layer.path.startswith(scope) else layer)
    return tuple(layers)


def _layer_namer(rows: list[CostRow], root: str) -> Callable[[CostRow], str]:
    """A layer is the outermost scope below the root that does more than hold other layers."""

    def scopes(name: str) -> list[str]:
        parts = name[len(root) :].split("/", limits.NESTING)[:-1]
        return ["/".join(parts[: depth + 1]) for depth in range(len(parts))]

    weighted = {scopes(row.name)[-1] for row in rows if row.parameters and scopes(row.name)}
    layers_within = Counter(scope for name in weighted for scope in scopes(root + name))

    def layer(row: CostRow) -> str:
        own = (scope for scope in scopes(row.name) if scope in weighted or layers_within[scope] < 2)
        return next(own, row.name[len(root) :])

    return layer


def _grouped(rows: Iterable[CostRow], name_of: Callable[[CostRow], str]) -> tuple[CostRow, ...]:
    grouped: dict[str, list[CostRow]] = {}
    for row in rows:
        grouped.setdefault(name_of(row), []).append(row)
    return tuple(
        CostRow(
            name=name,
            ops=tuple(
                dict.fromkeys(row.ops[0] for row in sorted(members, key=lambda row: -row.flops))
            ),
            output_dtype=members[-1].output_dtype,
            output_shape=members[-1].output_shape,
            flops=sum(row.flops for row in members),
            parameters=sum(row.parameters for row in members),
            activation_bytes=sum(row.activation_bytes for row in members),
            uncosted_nodes=sum(row.uncosted_nodes for row in members),
            node=members[-1].node,
            path=members[-1].path,
        )
        for name, members in grouped.items()
    )


def _findings(flow: Flow, uncosted: list[CostRow], inference: Inference) -> Iterable[Finding]:
    for node, conflict in list(inference.conflicts.items())[:20]:
        step = "Set input shapes that the model can take."
        yield Finding(
            "shape-conflict", "error", f"{node}: {conflict}.", nodes=(node,), next_step=step
        )
    if uncosted:
        ops = listed(dict.fromkeys(row.ops[0] for row in uncosted), 8)
        message = (
            f"{counted(len(uncosted), 'node')} could not be costed ({ops}): the total is a floor."
        )
        step = "Set the input shapes. Some ops have no cost rule, or sizes that depend on the data."
        yield Finding(
            "uncosted-nodes",
            "info",
            message,
            nodes=tuple(row.node for row in uncosted),
            next_step=step,
        )
    flowing = groups.BRANCHING.keys() | groups.ENTERS | groups.SWITCHES
    if control := tuple(node.origin for node in flow.body.listed if node.op in flowing):
        message = "Each loop body and each branch is counted once, however often it runs."
        yield Finding("control-flow-counted-once", "info", message, nodes=control)
