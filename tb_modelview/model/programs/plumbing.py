"""The nodes of a StableHLO program that an author never wrote, and that TensorFlow has no ops for.

    x -> get_dimension_size -> reshape -> concatenate --v
    bias -> reshape -> dynamic_broadcast_in_dim -> add

The first row works out *sizes*. The second has *views* of a weight, so the source of the `add`'s
input is `bias`. The slice that a scan takes of stacked weights in each round is a view too.
"""

from collections.abc import Iterable, Sequence

from tb_modelview.formats.dtypes import dtype_name, element_count, shape_of
from tb_modelview.model import op_groups as groups
from tb_modelview.model.body import Body, Node
from tb_modelview.model.inlined import Branch
from tb_modelview.model.payloads import OUTPUT_TYPES
from tb_modelview.model.refs import Tensor
from tb_modelview.model.tracing import Tracer

_VIEWS = groups.SPREADING | groups.stablehlo("convert dynamic_slice real_dynamic_slice")
_ARITHMETIC = groups.SPREADING | groups.stablehlo("""
    add subtract multiply divide remainder maximum minimum negate sign abs clamp compare select and
    or not convert concatenate slice
""")
_WHOLE = ("int32", "int64", "bool")
_LONGEST = 16  # elements; more are data


def mark_plumbing(tracer: Tracer, branches: Sequence[Branch], outputs: Iterable[Tensor]) -> None:
    """Fills the tracer's `sizes` and `views`."""
    body = tracer.body
    results = {tensor[0] for branch in branches for tensor in branch.results}
    given = results | {tracer.source(tensor)[0] for tensor in outputs}
    # What follows from sizes and from the number of the round, and never from the data.
    steady = _counters(body, branches)
    for node in body.ordered:
        if node.op == "AssignVariableOp" and len(set(map(tracer.source, node.inputs))) == 1:
            tracer.sizes.add(node.name)  # Keras writes back the state that a call left as it was
        if node.op != "_Arg" and not node.op.startswith("stablehlo."):
            continue
        sources = [tracer.source(tensor)[0] for tensor in node.inputs]
        computed = [name for name in sources if not _is_small_constant(body.nodes.get(name))]
        if node.op == "_Arg":
            if tracer.source((node.name, 0))[0] in tracer.sizes:
                tracer.sizes.add(node.name)
        elif _is_a_view(node, body, sources, steady):
            tracer.look_through(node)
        elif node.op in groups.MEASURING or (_is_sizing(node) and steady.issuperset(computed)):
            steady.add(node.name)
            is_size = node.op in groups.MEASURING or tracer.sizes.issuperset(computed)
            if is_size and node.name not in given:
                tracer.sizes.add(node.name)
    for node in reversed(body.ordered):
        if node.name in steady and node.name not in given and node.op != "_Arg":
            users = body.consumers.get(node.name, ())
            if all(tracer.is_plumbing(user.name) for user in users):
                tracer.sizes.add(node.name)


def _counters(body: Body, branches: Sequence[Branch]) -> set[str]:
    found = set()
    for branch in (branch for branch in branches if branch.role == "body"):
        for argument, (result, _) in zip(branch.arguments, branch.results, strict=False):
            node = body.nodes.get(result)
            is_sum = node and node.op == "stablehlo.add" and node.inputs[0] == (argument, 0)
            if node and is_sum and _is_small_constant(body.nodes.get(node.inputs[1][0])):
                found.add(argument)
    return found


def _is_a_view(node: Node, body: Body, sources: list[str], steady: set[str]) -> bool:
    holder = body.nodes.get(sources[0]) if node.op in _VIEWS else None
    if holder is None or holder.op not in groups.HOLDERS:
        return False
    if _is_small_constant(holder) and _is_sizing(node):
        return False
    return all(name in steady or _is_small_constant(body.nodes.get(name)) for name in sources[1:])


def _is_small_constant(node: Node | None) -> bool:
    return node is not None and node.op == "stablehlo.constant" and _gives_few_integers(node)


def _is_sizing(node: Node) -> bool:
    if node.op == "stablehlo.custom_call":
        return node.proto.attr["call_target_name"].s == b"shape_assertion"
    return node.op in _ARITHMETIC and _gives_few_integers(node)


def _gives_few_integers(node: Node) -> bool:
    attr = node.proto.attr
    if OUTPUT_TYPES not in attr or dtype_name(attr[OUTPUT_TYPES].list.type[0]) not in _WHOLE:
        return False
    count = element_count(shape_of(attr["_output_shapes"].list.shape[0]))
    return count is not None and count <= _LONGEST
