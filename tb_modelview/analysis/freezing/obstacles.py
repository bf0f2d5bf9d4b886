"""What keeps a flow from being frozen, each with its way out."""

from collections.abc import Callable, Iterator

from tb_modelview.analysis.dataflow.constants import asset_holders
from tb_modelview.analysis.freezing.remedies import Remediable, Remedy
from tb_modelview.errors import Refused
from tb_modelview.formats import schema
from tb_modelview.formats.dtypes import dtype_number
from tb_modelview.model import op_groups as groups
from tb_modelview.model.body import Node
from tb_modelview.model.endpoints import own_shape
from tb_modelview.model.fresh import Names
from tb_modelview.model.graph import Graph
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.pipelines import drawn_tensors
from tb_modelview.model.refs import tensor_name
from tb_modelview.model.tracing import Tracer
from tb_modelview.phrases import listed
from tb_modelview.transforms.extract import Flow
from tb_modelview.transforms.freeze import Freezer, Written

_TABLE_READERS = groups.ops("LookupTableFindV2 LookupTableSizeV2 LookupTableExportV2")
_OLD_QUEUES = groups.ops("FIFOQueue RandomShuffleQueue PaddingFIFOQueue PriorityQueue")
Settings = Callable[[], dict[str, int]]  # for inference, of the placeholders that are not bound


def require_freezable(meta: MetaGraph, flow: Flow, settings: Settings) -> None:
    graph = meta.graph
    _require_values(meta, flow)
    _require_no_pipeline(flow)
    _require_fed(graph, flow, settings)
    _require_plain_state(graph, flow)
    _require_no_write(graph, flow, settings)


def _require_values(meta: MetaGraph, flow: Flow) -> None:
    graph, nodes = meta.graph, flow.body.nodes
    for key, (name, port) in flow.outputs.items():
        if name not in nodes:
            raise Refused(f'The output "{key}" is the node "{name}", which is not in the graph.')
        if graph.output_dtype(nodes[name], port) == "resource":
            raise Refused(
                f'The output "{key}" is the handle of a variable or table, not a value. '
                "Name a node that reads it."
            )
    for name, filename in asset_holders(meta, Tracer(graph.main)).items():
        if name in nodes:
            raise Refused(
                f'The signature reads the asset "{filename}", which a GraphDef cannot carry.'
            )


def _require_no_pipeline(flow: Flow) -> None:
    drawn = drawn_tensors(flow.body, (name for name, _ in flow.outputs.values()))
    if not drawn:
        return
    draw = flow.body.nodes[drawn[0][0]]
    source = (flow.tracer.source_node(draw.inputs[0]) if draw.inputs else None) or draw
    keys = Names(flow.inputs)
    inputs = [f"{keys.fresh('x')}={tensor_name(tensor)}" for tensor in drawn]
    raise Remediable(
        f'The outputs take their data from "{source.name}" ({source.op}), '
        "which a frozen graph cannot carry.",
        [Remedy(does="feed what it gives instead", inputs=inputs)],
    )


def _require_fed(graph: Graph, flow: Flow, settings: Settings) -> None:
    fed = {name for name, _ in flow.inputs.values()}
    unfed = [n for n in flow.body.listed if n.op in groups.PLACEHOLDERS and n.name not in fed]
    if not unfed:
        return
    name, remedies = unfed[0].name, []
    otherwise = "Add it with --inputs."
    if name in (values := settings()):
        remedies.append(Remedy(does="fix it for inference", bind=values))
    if own_shape(graph, unfed[0], 0) == () and not remedies:
        otherwise = "Add it with --inputs, or give it a value with --bind."
    remedies.append(Remedy(does="make it an input", inputs=[name]))
    raise Remediable(f'The outputs need the placeholder "{name}".', remedies, otherwise)


def _require_plain_state(graph: Graph, flow: Flow) -> None:
    nodes, opened = flow.body.nodes, flow.inlined(graph, open_branches=True)
    for node in opened.body.listed:
        if node.op in groups.TABLES and not node.op.endswith("V2"):
            raise Refused(
                f'The lookup table "{node.name}" is of the old kind {node.op}, '
                "which cannot be frozen."
            )
        if node.op in groups.TABLES | groups.VARIABLES and node.name not in nodes:
            raise Refused(
                f'"{node.name}" ({node.op}) is declared in the body of an If or While, '
                "where it cannot be frozen."
            )
        if node.op in groups.PYTHON_CALLBACKS:
            raise Refused(
                f'"{node.name}" ({node.op}) calls Python code, which is not in the export.'
            )
    for table, user in opened.tracer.uses(groups.TABLES):
        if user.op not in _TABLE_READERS:
            raise Refused(
                f'The signature changes the lookup table "{table.name}" ({user.op}), '
                "so it cannot be frozen."
            )
    for node in _other_state(graph, flow):
        raise Refused(
            f'The signature uses "{node.name}" ({node.op}), whose state a GraphDef cannot carry.'
        )


def _other_state(graph: Graph, flow: Flow) -> Iterator[Node]:
    for node in flow.body.listed:
        if node.inputs or node.op in groups.VARIABLES | groups.TABLES:
            continue
        if node.op in _OLD_QUEUES or graph.output_dtypes(node) == ["resource"]:
            yield node


def _require_no_write(graph: Graph, flow: Flow, settings: Settings) -> None:
    blanks = {
        node.name: schema.TensorProto(dtype=dtype_number(graph.attr(node, "dtype")))
        for node in flow.body.listed
        if node.op in groups.VARIABLES
    }
    try:
        Freezer(Graph(graph.proto, graph.stored_ops.values())).freeze(flow.body, blanks, flow.state)
    except Written as written:
        opened = flow.inlined(graph, open_branches=True)
        uses = opened.tracer.uses(groups.VARIABLES)
        names = [written.variable, *(held.name for held, user in uses if user.op in groups.UPDATES)]
        quoted = [f'"{name}"' for name in dict.fromkeys(names)]
        noun = "variable" if len(quoted) == 1 else "variables"
        remedies = [Remedy(does="turn training off", bind=values)] if (values := settings()) else []
        does = "pass it as inputs and outputs, if that is a stateful layer's state"
        raise Remediable(
            f"The signature writes the {noun} {listed(quoted, 8)} ({written.place}). "
            "State that changes from call to call cannot become a constant.",
            [*remedies, Remedy(does=does, pass_state=True)],
            "--pass-state takes only whole assignments outside loops and branches. "
            "Serve the SavedModel, or freeze outputs that only read.",
        ) from None
