"""Which variable of the graph is restored from which key of the checkpoint."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass

from tb_modelview.analysis.dataflow.constants import constant_strings
from tb_modelview.analysis.dataflow.flows import joints
from tb_modelview.errors import Changed, ModelViewError
from tb_modelview.findings import Finding
from tb_modelview.formats.checkpoint.tensors import Checkpoint
from tb_modelview.formats.dtypes import Shape, compatible
from tb_modelview.model import op_groups as groups
from tb_modelview.model.body import Node
from tb_modelview.model.endpoints import own_shapes
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.phrases import counted, listed, shape_text, tensor_type
from tb_modelview.transforms.extract import Flow


@dataclass(frozen=True, kw_only=True)
class Loading:
    """What the restore and init ops do to the main graph's variables."""

    keys: dict[str, str]  # variable node to checkpoint key
    sliced: frozenset[str]  # variables that get only a part of their key
    touched: frozenset[str]  # every variable that loading may give a value
    requested: dict[str, tuple[str, str | None]]  # each key that is read: by what, as which dtype


def variable_type(meta: MetaGraph, node: Node) -> tuple[str | None, Shape]:
    if node.op in groups.REF_VARIABLES:
        return meta.graph.attr(node, "dtype"), next(iter(own_shapes(meta.graph, node)), None)
    shape = meta.graph.attr(node, "shape")
    return meta.graph.attr(node, "dtype"), shape if isinstance(shape, tuple) else None


def load_flow(meta: MetaGraph) -> Flow:
    """What runs when the model is loaded, inlined. Without a saver, every restore in the graph."""

    def build() -> Flow:
        main, restore = meta.graph.main, meta.head.saver_def.restore_op_name
        roots = [restore.partition(":")[0], *meta.init_nodes]
        if not restore:
            roots += main.downstream(
                node.name for node in main.listed if node.op in groups.RESTORES
            )
            roots += [node.name for node in main.listed if node.op in groups.TABLE_INITIALIZERS]
        return Flow(main.pruned(roots), {}, {}).inlined(meta.graph, open_branches=True)

    return meta.memo.only("load flow", build)


def loading(meta: MetaGraph) -> Loading:
    return meta.memo.only("loading", lambda: _loading(meta))


def _loading(meta: MetaGraph) -> Loading:
    flow = load_flow(meta)
    nodes, tracer = flow.body.nodes, flow.tracer

    @functools.cache
    def listing(restore: Node, index: int) -> list[str]:
        """Input 1 of a restore op lists its keys, and input 2 the slice of each."""
        if index >= len(restore.inputs):
            return []
        return constant_strings(meta, tracer.source_node(restore.inputs[index]))

    keys, sliced, touched = {}, set(), set()
    requested = {}
    for node in nodes.values():
        if node.op == "RestoreV2":
            for port, key in enumerate(listing(node, 1)):
                requested[key] = (node.origin, meta.graph.output_dtype(node, port))
        if node.op in groups.READS or not node.inputs:
            continue
        variable = tracer.source(node.inputs[0])[0]
        touched.add(variable)
        name, port = tracer.source(node.inputs[-1])
        if node.op in groups.ASSIGNS and name in nodes and nodes[name].op in groups.RESTORES:
            names, slices = listing(nodes[name], 1), listing(nodes[name], 2)
            if port < len(names):
                keys[variable] = names[port]
                if port < len(slices) and slices[port]:
                    sliced.add(variable)
    if not meta.head.HasField("saver_def"):  # a Hub module: variables are restored by name
        keys = {n.name: n.name for n in meta.graph.main.listed if n.op in groups.VARIABLES} | keys
    return Loading(
        keys=keys,
        sliced=frozenset(sliced),
        touched=frozenset(touched | keys.keys()),
        requested=requested,
    )


def served_variables(meta: MetaGraph) -> set[str]:
    """The variables that some signature needs."""
    return {node.name for node in meta.served[None] if node.op in groups.VARIABLES}


def variable_users(meta: MetaGraph) -> dict[str, list[str]]:
    """For each variable or constant, the nodes of the signatures that compute with it."""
    users: dict[str, dict[str, None]] = {}
    for shared in joints(meta):
        for holder, user in shared.flow.tracer.uses(groups.HOLDERS):
            users.setdefault(holder.origin, {})[user.origin] = None
    return {name: list(found) for name, found in users.items()}


def never_restored(meta: MetaGraph) -> Iterator[Finding]:
    if meta.model.kind != "saved_model" or not meta.signatures:
        return
    if names := sorted(served_variables(meta) - loading(meta).touched):
        message = (
            f"A signature reads {counted(len(names), 'variable')} that loading never restores: "
            f"{listed(names)}. TF Serving and the C++ API fail on it, even if Python does not."
        )
        step = "Export a Keras 3 model with model.export() or ExportArchive.track()."
        yield Finding(
            "variable-never-restored", "error", message, nodes=tuple(names), next_step=step
        )


def uninitialized_tables(meta: MetaGraph) -> Iterator[Finding]:
    is_export = meta.model.kind == "saved_model" and not meta.model.is_hub_module
    if is_export and meta.has_loose_table_initializers:
        message = "No init op fills the lookup tables. Python's loader does; TF Serving does not."
        step = "Export with main_op=tf.tables_initializer(), or freeze the model."
        yield Finding(
            "tables-not-initialized",
            "warning",
            message,
            nodes=tuple(meta.init_nodes),
            next_step=step,
        )


def mismatches(meta: MetaGraph, checkpoint: Checkpoint) -> Iterator[Finding]:
    plan = loading(meta)
    for name, key in plan.keys.items():
        node, entry = meta.graph.main.nodes.get(name), checkpoint.entries.get(key)
        if node is None or node.op not in groups.VARIABLES:
            continue
        dtype, shape = variable_type(meta, node)
        if entry is None and meta.head.HasField("saver_def"):
            message = f'"{name}" is restored from the key "{key}", which the checkpoint lacks.'
            yield Finding(
                "missing-checkpoint-key",
                "error",
                message,
                nodes=(name,),
                next_step="Use its own checkpoint.",
            )
        elif (
            entry
            and name not in plan.sliced
            and (dtype != entry.dtype or not compatible(shape, entry.shape))
        ):
            message = (
                f'The shape or dtype of "{name}" differs: {dtype}{shape_text(shape)} in the graph, '
                f"{tensor_type(entry.dtype, entry.shape)} in the checkpoint."
            )
            step = "Editing the graph does not resize the weights: write a checkpoint to match."
            yield Finding(
                "checkpoint-shape-mismatch", "error", message, nodes=(name,), next_step=step
            )


def restore_findings(meta: MetaGraph) -> list[Finding]:
    if groups.VARIABLES.isdisjoint(meta.graph.op_counts):
        return []
    try:
        checkpoint = meta.model.checkpoint
        return [*never_restored(meta), *(mismatches(meta, checkpoint) if checkpoint else ())]
    except Changed:
        raise
    except ModelViewError:
        return []  # an unreadable checkpoint is a finding of its own
