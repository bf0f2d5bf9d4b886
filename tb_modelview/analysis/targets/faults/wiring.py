"""What stops a body from becoming a graph, in `GraphConstructor` or `InstantiateFunction`."""

import re
from collections.abc import Iterator, Sequence

from tb_modelview.analysis.targets.faults.fault import Fault
from tb_modelview.formats import schema
from tb_modelview.formats.dtypes import dtype_name
from tb_modelview.model import op_groups as groups
from tb_modelview.model.body import Body, Node
from tb_modelview.model.graph import Graph
from tb_modelview.model.refs import qualified
from tb_modelview.phrases import listed

_NAME = re.compile(r"[A-Za-z0-9._][A-Za-z0-9_./>\-]*")
_COLOCATION = b"loc:@"
_Types = Sequence[str | None]


def wiring_faults(graph: Graph, body: Body) -> Iterator[Fault]:
    yield from _cycles(body)
    if body.function is None and not groups.ENTERS.isdisjoint(graph.op_counts):
        yield from _frame_faults(graph, body)
    for node in body.listed:
        if node.op == "_Arg":
            continue
        if text := _spelling_fault(body, node):
            yield Fault("bad-name", node.origin, text)
        if body.function is None and "_class" in node.proto.attr:
            yield from _colocation_faults(body, node)
        if node.op in groups.CALLS or node.op in groups.BRANCHING:
            yield from _call_faults(graph, node)
    if body.function is not None:
        yield from _result_faults(graph, body, graph.functions[body.function])


def _cycles(body: Body) -> Iterator[Fault]:
    for node, name in body.cycles():
        yield Fault("cycle", node.origin, f'depends on itself, through "{name}"')


def _frame_faults(graph: Graph, body: Body) -> Iterator[Fault]:
    """All inputs of a node come from one turn of one TF1 loop."""
    frames: dict[str, tuple[str, ...]] = {}
    for node in body.ordered:
        given = {frames[name] for name in node.predecessors() if name in frames}
        if len(given) > 1:
            yield Fault("frame-mismatch", node.origin, "has inputs from within different loops")
            return
        frame = next(iter(given), ())
        if node.op in groups.ENTERS:
            frame = (*frame, str(graph.attr(node, "frame_name")))
        frames[node.name] = frame[:-1] if node.op in groups.EXITS else frame


def _spelling_fault(body: Body, node: Node) -> str | None:
    if not _NAME.fullmatch(node.name):
        return "has characters that no node's name may have"
    texts = node.proto.input[:]
    if node.controls and any(text.startswith("^") for text in texts[: len(node.inputs)]):
        return "lists a control input before a data input"
    for text, (name, _) in zip(texts, node.inputs, strict=False):
        source = body.nodes.get(name)
        names_its_output = text.count(":") == 2 or not text.rpartition(":")[2].isdecimal()
        names_its_output &= ":" in text
        if source is None or source.op == "_Arg":
            continue
        if names_its_output != (body.function is not None):
            form = "node:output:index in a function" if body.function else "node:index"
            return f'has the input "{text}", which must be spelled {form}'
    return None


def _colocation_faults(body: Body, node: Node) -> Iterator[Fault]:
    for group in node.proto.attr["_class"].list.s:
        name = group.removeprefix(_COLOCATION).decode(errors="replace")
        if group.startswith(_COLOCATION) and name not in body.nodes:
            text = f'must be placed with "{name}", which does not exist'
            yield Fault("colocation-missing", node.origin, text)


def _call_faults(graph: Graph, node: Node) -> Iterator[Fault]:
    called = [("f", name) for name in [graph.callee(node)] if name] or graph.branches(node)
    leading = groups.BRANCHING[node.op][1] if node.op in groups.BRANCHING else 0
    if not called or graph.input_count(node) != len(node.inputs):
        return
    given = [dtype for dtype, _ in graph.input_types(node)][leading:]
    for role, name in called:
        signature = graph.functions[name].signature
        if signature.attr:
            continue
        takes, gives = _types(signature.input_arg), _types(signature.output_arg)
        expected = graph.output_dtypes(node) or []
        if takes != given:
            text = f'passes {_listed(given)} to "{name}", which takes {_listed(takes)}'
            yield Fault("call-mismatch", node.origin, text)
        elif len(gives) != 1 if role == "cond" else gives != expected:
            wanted = "one value" if role == "cond" else _listed(expected)
            text = f'expects {wanted} from "{name}", which gives {_listed(gives)}'
            yield Fault("call-mismatch", node.origin, text)


def _types(arguments: Sequence[schema.OpDef.ArgDef]) -> list[str | None]:
    return [dtype_name(argument.type) for argument in arguments]


def _listed(dtypes: _Types) -> str:
    return f"({listed(map(str, dtypes), 6)})"


def _result_faults(graph: Graph, body: Body, function: schema.FunctionDef) -> Iterator[Fault]:
    origin = qualified("(result)", body.function)
    for declared, (name, port) in zip(function.signature.output_arg, body.results, strict=False):
        source, dtype = body.nodes.get(name), dtype_name(declared.type)
        count = graph.output_count(source) if source else None
        given = source and graph.output_dtype(source, port)
        if source and count is not None and port >= count:
            yield Fault("call-mismatch", source.origin, f'has no output for "{declared.name}"')
        elif source and dtype and given and given != dtype:
            text = f"gives {given} as a result that its function declares as {dtype}"
            yield Fault("call-mismatch", source.origin, text)
    for name in body.effects:
        if name not in body.nodes:
            yield Fault("call-mismatch", origin, f'waits for "{name}", which does not exist')
    for node in body.listed:
        if node.op == body.function:
            yield Fault("cycle", node.origin, "calls its own function")
