"""Where a graph without signatures begins and ends, and which of its nodes are housekeeping."""

import re
from collections.abc import Iterable

from tb_modelview.formats.dtypes import Shape, shape_of
from tb_modelview.model import op_groups as groups
from tb_modelview.model.body import Body, Node
from tb_modelview.model.frames import framed_nodes
from tb_modelview.model.graph import Graph
from tb_modelview.model.pipelines import drawn_tensors
from tb_modelview.model.refs import Tensor, input_name
from tb_modelview.model.signatures import Signature, TensorSpec
from tb_modelview.model.tracing import Tracer
from tb_modelview.model.training import SUMMARY_OP, gradients_in, trains

INFERRED_KEY = "inferred"
_SETUP = groups.TABLE_INITIALIZERS | groups.ops("VarIsInitializedOp IsVariableInitialized")
_SETUP_OR_ASSIGNS = _SETUP | groups.ASSIGNS
NOT_RESULTS = groups.PLACEHOLDERS | groups.ops("""
    NoOp Const Assert _Retval MergeSummary ScalarSummary HistogramSummary ImageSummary Switch Merge
    Assign AssignAdd AssignSub ControlTrigger
""")
# A traced function's graph has arguments and return values for its ends.
_INPUTS = groups.PLACEHOLDERS | groups.ops("_Arg _DeviceArg")
_RETURNS = groups.ops("_Retval _DeviceRetval")
_STATING_SHAPES = groups.CONSTANTS | groups.PLACEHOLDERS | groups.REF_VARIABLES
_PIPELINE_OP = re.compile(
    r"Queue(Enqueue|Close|Size|IsClosed)\w*|MakeIterator|IteratorToStringHandle"
)
_SAVER_FUNCTION = re.compile(r"__inference__traced_(save|restore)_\d+")
_MOST_OUTPUTS_PER_NODE = 64
_SCALAR_SHAPE_MEANT_UNKNOWN = 21  # the last GraphDef version in which it did


def own_shapes(graph: Graph, node: Node) -> list[Shape]:
    """The output shapes that the file states for a node, without any inference."""
    if node.op in groups.CONSTANTS and (value := node.proto.attr.get("value")) is not None:
        return [shape_of(value.tensor.tensor_shape)]
    if node.op in groups.PLACEHOLDERS or node.op in groups.REF_VARIABLES:
        shape = graph.attr(node, "shape")
        was_ambiguous = node.op == "Variable" or (
            node.op == "Placeholder"
            and graph.proto.versions.producer <= _SCALAR_SHAPE_MEANT_UNKNOWN
        )
        if isinstance(shape, tuple) and (shape or not was_ambiguous):
            return [shape]
    return graph.recorded_shapes(node)


def own_shape(graph: Graph, node: Node, port: int) -> Shape:
    """One of `own_shapes`, at a cost that does not depend on how many there are."""
    if node.op not in _STATING_SHAPES:
        return graph.recorded_shape(node, port)
    shapes = own_shapes(graph, node)
    return shapes[port] if port < len(shapes) else None


def tensor_spec(graph: Graph, node: Node, port: int) -> TensorSpec:
    dtype, shape = graph.output_dtype(node, port), own_shape(graph, node, port)
    return TensorSpec(name=f"{node.name}:{port}", dtype=dtype, shape=shape)


def _housekeeping(body: Body, known: Iterable[str]) -> set[str]:
    """Nodes that save, restore or initialize, and what merely follows from them."""
    saver = [node.name for node in body.with_op(groups.SAVER)]
    found = {name for name in known if name in body.nodes} | body.downstream(saver)
    candidates = body.with_op(_SETUP_OR_ASSIGNS)
    setup = [node for node in candidates if node.op in _SETUP or is_initializer(node)]
    found.update(node.name for node in setup)
    if not setup:
        return found
    for node in body.ordered:
        waits_for_setup = node.op == "NoOp" and found.issuperset(node.controls)
        if waits_for_setup or any(name in found for name, _ in node.inputs):
            found.add(node.name)
    return found


def saver_calls(graph: Graph) -> list[str]:
    """A TF2 export saves and restores in functions, and its bare graph has no SaverDef."""
    savers = {
        name
        for name in graph.functions
        if _SAVER_FUNCTION.fullmatch(name)
        and any(proto.op in groups.SAVER for proto in graph.node_protos(name))
    }
    calls = graph.main.with_op(groups.CALLS) if savers else []
    return [node.name for node in calls if graph.callee(node) in savers]


def is_initializer(node: Node) -> bool:
    return node.op in groups.ASSIGNS and any(node.name == f"{v}/Assign" for v, _ in node.inputs[:1])


def useful_sinks(body: Body, known_housekeeping: Iterable[str] = ()) -> list[Node]:
    """Nodes that nothing consumes, other than housekeeping and bare reads of variables."""
    housekeeping = _housekeeping(body, known_housekeeping)
    return [node for node in active_ends(body) if node.name not in housekeeping]


def active_ends(body: Body) -> list[Node]:
    """Nodes that nothing consumes, other than bare reads of variables."""
    tracer = Tracer(body)

    def is_idle(node: Node) -> bool:
        source = tracer.source_node((node.name, 0)) or node
        if source.op in groups.VARIABLES or (node.op == "NoOp" and not node.controls):
            return True
        # A saver leaves one beside each read, and nothing waits for it.
        return node.op == "DisableCopyOnRead"

    return [node for node in body.ends if not is_idle(node)]


def infer_signature(graph: Graph, sinks: list[Node]) -> Signature:
    """Inputs are placeholders, and what an iterator or queue gives. Outputs are the sinks, and if
    possible those that use an input; of a training graph, its predictions."""
    body = graph.main
    results = [n for n in sinks if n.op not in NOT_RESULTS and not is_branch_marker(n, body)]
    if any(node.op in groups.EXITS for node in results):
        idle = _idle_exits(body)
        results = [node for node in results if node.name not in idle] or results
    results = [node for node in results if not _is_spare(node, body)] or results
    results = _without_training(graph, results)
    results = results or [node for node in sinks if node.op in groups.MERGES]
    results = results or [node for node in sinks if node.op in groups.CONSTANTS]
    results += [body.nodes[n.inputs[0][0]] for n in sinks if _returns(n, body)]
    fed = [node for node in body.nodes.values() if node.op in _INPUTS]
    drawn = drawn_tensors(body, (node.name for node in results))
    if len(results) != 1 or len(fed) > 1 or drawn:
        driven = body.downstream([name for name, _ in drawn] or (node.name for node in fed))
        driven |= _fed_beside(body, fed, drawn)
        results = [node for node in results if node.name in driven] or results
        drawn = drawn and drawn_tensors(body, (node.name for node in results))
        needed = body.upstream((node.name for node in results), set(drawn))
        fed = [node for node in fed if node.name in needed]
    outputs = {}
    for node in results:
        count = 1 if node.op in groups.MERGES else graph.output_count(node)
        for port in range(min(1 if count is None else count, _MOST_OUTPUTS_PER_NODE)):
            outputs[input_name((node.name, port))] = tensor_spec(graph, node, port)
    inputs = {node.name: tensor_spec(graph, node, 0) for node in fed}
    inputs |= {input_name(t): tensor_spec(graph, body.nodes[t[0]], t[1]) for t in drawn}
    return Signature(
        key=INFERRED_KEY, method_name=None, inputs=inputs, outputs=outputs, inferred=True
    )


def _is_spare(node: Node, body: Body) -> bool:
    """An If or While gets an Identity for each output, wanted or not. Here another is wanted."""
    giver = body.nodes.get(node.inputs[0][0]) if node.op == "Identity" and node.inputs else None
    if giver is None or giver.op not in groups.BRANCHING or not node.name.startswith(giver.name):
        return False
    return any(user.name in body.consumed for user in body.consumers[giver.name])


def _without_training(graph: Graph, results: list[Node]) -> list[Node]:
    body = graph.main
    results = [node for node in results if not _is_a_chore(node)] or results
    if not trains(body):
        return results
    from tb_modelview.model.predictions import predictions

    gradients = gradients_in(body)
    backward = body.downstream(gradients.nodes)
    forward = [node for node in results if node.name not in backward]
    return (predictions(graph, gradients, results) if gradients.of else []) or forward or results


def _is_a_chore(node: Node) -> bool:
    return bool(SUMMARY_OP.fullmatch(node.op) or _PIPELINE_OP.fullmatch(node.op))


def _fed_beside(body: Body, fed: list[Node], drawn: list[Tensor]) -> set[str]:
    """What depends on the placeholders that do not fill a pipeline."""
    if not drawn:
        return set()
    filling = body.upstream(node.name for node in body.listed if _PIPELINE_OP.fullmatch(node.op))
    return body.downstream(node.name for node in fed if node.name not in filling)


def _idle_exits(body: Body) -> set[str]:
    """Those of an inner loop, which ends many times, and of a loop whose result is used."""
    exits = [node for node in body.listed if node.op in groups.EXITS and node.inputs]
    switches = {node.name: body.nodes.get(node.inputs[0][0]) for node in exits}
    conditions = {name: tuple(s.inputs[1:]) if s else () for name, s in switches.items()}
    used = {conditions[name] for name in conditions if name in body.consumed}
    framed = framed_nodes(body)
    return {name for name, condition in conditions.items() if name in framed or condition in used}


def is_branch_marker(node: Node, body: Body) -> bool:
    """TF1's `cond` leaves a `switch_t` and a `switch_f`, which only copy its condition."""
    source = body.nodes.get(node.inputs[0][0]) if node.op == "Identity" and node.inputs else None
    return source is not None and source.op in groups.SWITCHES and len(set(source.inputs)) == 1


def step_inputs(graph: Graph, sinks: list[Node], signature: Signature) -> dict[str, TensorSpec]:
    """The placeholders that no output needs, but a training step or a summary does."""
    body = graph.main
    others = [n for n in body.listed if n.op == "Placeholder" and n.name not in signature.inputs]
    if not others:
        return {}
    # Keras gives each weight a placeholder, to set it through.
    needed = body.upstream(sink.name for sink in sinks if sink.controls or not _sets(sink, body))
    return {node.name: tensor_spec(graph, node, 0) for node in others if node.name in needed}


def _sets(node: Node, body: Body) -> bool:
    values = [body.nodes.get(name) for name, _ in node.inputs[1:]]
    return node.op in groups.ASSIGNS and any(v and v.op == "Placeholder" for v in values)


def _returns(node: Node, body: Body) -> bool:
    return node.op in _RETURNS and bool(node.inputs) and node.inputs[0][0] in body.nodes
