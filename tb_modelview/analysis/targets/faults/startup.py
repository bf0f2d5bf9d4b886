"""What goes wrong when a loader restores the variables and runs the init op (`loader.cc`)."""

from collections.abc import Iterator

from tb_modelview.analysis.targets.faults.calls import MUST_BE_FED
from tb_modelview.analysis.targets.faults.fault import EXPORT_AGAIN
from tb_modelview.analysis.targets.running import loading_nodes
from tb_modelview.analysis.weights.lookup_tables import table_identity
from tb_modelview.analysis.weights.variables import (
    load_flow,
    served_variables,
    uninitialized_tables,
)
from tb_modelview.findings import Finding
from tb_modelview.model import op_groups as groups
from tb_modelview.model.meta_graph import INIT_COLLECTIONS, INIT_KEY, MetaGraph
from tb_modelview.model.refs import parse_tensor
from tb_modelview.phrases import counted, listed

_READ_ONLY_TABLES = groups.ops("HashTable HashTableV2")


def startup_faults(meta: MetaGraph) -> Iterator[Finding]:
    if meta.model.kind != "saved_model" or meta.model.is_hub_module:
        return
    for message in _init_op_faults(meta):
        yield Finding("bad-init-op", "error", message, next_step=EXPORT_AGAIN)
    for message in _saver_faults(meta):
        yield Finding("bad-saver", "error", message, next_step=EXPORT_AGAIN)
    yield from _unfed(meta)
    yield from list(uninitialized_tables(meta)) or _empty_tables(meta)


def _init_op_faults(meta: MetaGraph) -> Iterator[str]:
    head, names = meta.head, meta.init_nodes
    collection = next((name for name in INIT_COLLECTIONS[:2] if name in head.collection_def), None)
    if INIT_KEY in head.signature_def:
        if INIT_KEY not in head.signature_def[INIT_KEY].outputs:
            yield f'The signature "{INIT_KEY}" names no init op.'
    elif collection and (count := len(meta.collection(collection).node_list.value)) != 1:
        yield f'The collection "{collection}" has {counted(count, "op")}; a loader wants one.'
    for name in names:
        if name not in meta.graph.main.nodes:
            yield f'The init op "{name}" is not in the graph.'
    for asset in meta.assets:
        if not _takes_a_path(meta, asset.tensor):
            yield f'The asset "{asset.filename}" is fed to "{asset.tensor}", which is no string.'


def _takes_a_path(meta: MetaGraph, text: str) -> bool:
    name, port = parse_tensor(text)
    node = meta.graph.main.nodes.get(name)
    return node is not None and meta.graph.output_dtype(node, port) == "string"


def _saver_faults(meta: MetaGraph) -> Iterator[str]:
    saver = meta.head.saver_def
    if meta.model.checkpoint_files is None:
        return
    if not meta.head.HasField("saver_def"):
        if served_variables(meta):
            yield "A signature reads variables, but the meta graph has no saver to restore them."
    elif parse_tensor(saver.restore_op_name)[0] not in meta.graph.main.nodes:
        yield f'The restore op "{saver.restore_op_name}" is not in the graph.'
    elif not _takes_a_path(meta, saver.filename_tensor_name):
        yield f'The saver\'s path is fed to "{saver.filename_tensor_name}", which is no string.'


def _unfed(meta: MetaGraph) -> Iterator[Finding]:
    feeds = [meta.head.saver_def.filename_tensor_name, *(asset.tensor for asset in meta.assets)]
    fed = {parse_tensor(name)[0] for name in feeds}
    needed = [node.origin for node in loading_nodes(meta) if node.op in MUST_BE_FED]
    if unfed := tuple(origin for origin in needed if origin not in fed):
        message = f"Loading needs a value for {listed(unfed)}, which no loader gives."
        yield Finding("unfed-placeholder", "error", message, nodes=unfed, next_step=EXPORT_AGAIN)


def _empty_tables(meta: MetaGraph) -> Iterator[Finding]:
    if not meta.signatures or _READ_ONLY_TABLES.isdisjoint(meta.graph.op_counts):
        return
    flow, served = load_flow(meta), [node for nodes in meta.served.values() for node in nodes]
    if any(node.op in groups.TABLE_INITIALIZERS for node in served):
        return  # a call fills its own
    filled, run = set(), {node.origin for node in loading_nodes(meta)}
    for node in flow.body.listed:
        if node.op in groups.TABLE_INITIALIZERS and node.inputs and node.origin in run:
            table = flow.tracer.source_node(node.inputs[0])
            if table is None or table.op not in groups.TABLES:
                return
            filled.add(table_identity(meta, table))
    tables = [node for node in served if node.op in _READ_ONLY_TABLES]
    if empty := [table.origin for table in tables if table_identity(meta, table) not in filled]:
        yield Finding(
            "table-never-filled",
            "error",
            f"A signature looks into {listed(empty)}, which the init op does not fill.",
            nodes=tuple(empty),
            next_step="Export with an init op that includes tf.tables_initializer().",
        )
