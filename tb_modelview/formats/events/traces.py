"""The graphs that `tf.summary.trace_export` puts in a summary, each within a RunMetadata."""

from collections.abc import Iterator, Sequence

from tb_modelview.formats import schema, wire
from tb_modelview.formats.wire import Span

PLUGIN_PREFIX = b"graph_run_metadata"
_PLUGINS = (PLUGIN_PREFIX, PLUGIN_PREFIX + b"_graph")
_VERSION = b"1"  # the only one that the Graphs tab reads
_LONGEST_TEXT = 1000
# Field numbers, from the summary down to the graph.
_VALUE, _TAG, _TENSOR, _METADATA = 1, 1, 8, 9
_PLUGIN_DATA, _PLUGIN_NAME, _PLUGIN_CONTENT = 1, 1, 2
_TENSOR_CONTENT, _STRINGS = 4, 8
_FUNCTION_GRAPHS, _BEFORE_OPTIMIZATION = 4, 2


def traced_graphs(source: wire.Source, summary: Span) -> Iterator[tuple[str, list[Span]]]:
    """Each trace's tag, and where its GraphDefs lie. A profile alone has none, and is left out."""
    for value in _within(source, [summary], _VALUE):
        plugin = _within(source, _within(source, [value], _METADATA), _PLUGIN_DATA)
        name, version = (_text(source, plugin, n) for n in (_PLUGIN_NAME, _PLUGIN_CONTENT))
        if name in _PLUGINS and version == _VERSION:
            run = _first_string(source, _within(source, [value], _TENSOR))
            functions = _within(source, run, _FUNCTION_GRAPHS)
            if graphs := _within(source, functions, _BEFORE_OPTIMIZATION):
                yield _text(source, [value], _TAG).decode("utf-8", "backslashreplace"), graphs


def _within(source: wire.Source, messages: list[Span], number: int) -> list[Span]:
    found = (field for span in messages for field in wire.fields(source, *span))
    return [(f.start, f.end) for f in found if (f.number, f.wire_type) == (number, wire.LENGTH)]


def _text(source: wire.Source, messages: list[Span], number: int) -> bytes:
    spans = _within(source, messages, number)[-1:]
    return b"".join(source.read(start, min(end - start, _LONGEST_TEXT)) for start, end in spans)


def _first_string(source: wire.Source, tensor: list[Span]) -> list[Span]:
    for start, end in _within(source, tensor, _TENSOR_CONTENT)[-1:]:  # a length, then the bytes
        return [(start + wire.read_varint(source.read(start, min(end - start, 10)), 0)[1], end)]
    return _within(source, tensor, _STRINGS)[:1]


def merged(graphs: Sequence[schema.GraphDef]) -> schema.GraphDef:
    """Side by side under `graph_1/`, `graph_2/` and so on, as the Graphs tab shows them."""
    if len(graphs) == 1:
        return graphs[0]
    whole = schema.GraphDef(versions=graphs[0].versions)
    functions: dict[str, schema.FunctionDef] = {}
    for number, graph in enumerate(graphs, 1):
        for node in graph.node:
            whole.node.append(node)
            _move_into(whole.node[-1], f"graph_{number}/")
        for function in graph.library.function:
            if functions.get(function.signature.name) != function:
                functions[function.signature.name] = function
                whole.library.function.append(function)
        whole.library.gradient.extend(graph.library.gradient)
    return whole


def _move_into(node: schema.NodeDef, scope: str) -> None:
    node.name = scope + node.name
    node.input[:] = [f"^{scope}{n[1:]}" if n.startswith("^") else scope + n for n in node.input]
    if "_class" in node.attr:
        partners = node.attr["_class"].list.s
        partners[:] = [name.replace(b"loc:@", f"loc:@{scope}".encode(), 1) for name in partners]
