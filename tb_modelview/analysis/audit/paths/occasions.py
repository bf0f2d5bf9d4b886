"""The occasions on which nodes run, and what is fed on each.

The loaders differ. All feed the checkpoint's prefix to the restore op and the assets' paths to the
init op. TF Serving also feeds the assets to the restore op, and Python does not. None feeds
anything but the inputs to a signature. Python's TF2 loader runs no main graph at all: it calls the
object graph's functions, with captures of its own.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal

from tb_modelview.analysis.audit.paths.texts import Mark
from tb_modelview.analysis.structure.collections import variable_defs
from tb_modelview.formats import schema
from tb_modelview.model.body import Node
from tb_modelview.model.graph import Graph
from tb_modelview.model.meta_graph import INIT_COLLECTIONS, INIT_KEY, MetaGraph
from tb_modelview.model.refs import Tensor, parse_tensor
from tb_modelview.model.signatures import Signature, read_signature, tensor_names

# `spare` is whatever none of the others runs: it takes someone who asks for it by name.
Kind = Literal["restore", "init", "save", "signature", "python", "spare"]


@dataclass(eq=False, kw_only=True)
class Occasion:
    kind: Kind
    main: set[str]
    functions: set[str]
    fed: dict[Tensor, set[Mark]] = field(default_factory=dict)
    sometimes_fed: dict[Tensor, set[Mark]] = field(default_factory=dict)
    # Functions that are called from outside the graph, with their last arguments where known.
    entered: dict[str, Sequence[Mark | None]] = field(default_factory=dict)

    def runs(self, node: Node) -> bool:
        return node.name in self.main if node.function is None else node.function in self.functions


def occasions(meta: MetaGraph, called: Sequence[Signature] = ()) -> list[Occasion]:
    """`called` are signatures beside the model's own, such as one between tensors named by hand."""
    graph, saver = meta.graph, meta.head.saver_def
    assets: dict[Tensor, set[Mark]] = {}
    for asset in meta.assets:
        assets.setdefault(parse_tensor(asset.tensor), set()).add(_asset_mark(asset.filename))
    prefix = {parse_tensor(saver.filename_tensor_name): {Mark.PREFIX}}

    restore = _occasion(graph, "restore", [saver.restore_op_name])
    restore.fed, restore.sometimes_fed = prefix, assets
    init = _occasion(graph, "init", init_roots(meta))
    init.fed = assets
    save = _occasion(graph, "save", [saver.save_tensor_name])
    save.fed = prefix

    # The loader's own signatures are hidden from view, but a client can name them all the same.
    stored = [read_signature(key, proto) for key, proto in meta.head.signature_def.items()]
    signatures = [s for s in stored if s.key != INIT_KEY or s.inputs]
    signatures += [*called, *([] if meta.signatures else [meta.inferred_signature])]
    outputs = [name for s in signatures for name in tensor_names(s.outputs)]
    served = _occasion(graph, "signature", outputs, dict.fromkeys(_swapped_in(graph), ()))
    inputs = [name for s in signatures for name in tensor_names(s.inputs)]
    served.sometimes_fed = {parse_tensor(name): {Mark.ANYTHING} for name in inputs}

    found = [restore, init, save, served, _occasion(graph, "python", [], _captures(meta))]
    return [*found, _spare(graph, found, assets, prefix)]


def init_roots(meta: MetaGraph) -> list[str]:
    """What any loader may run after restoring: they do not all make the same choice."""
    roots = [name for key in INIT_COLLECTIONS for name in meta.collection(key).node_list.value]
    local = [variable.initializer_name for variable in variable_defs(meta, "local_variables")]
    return [*meta.init_nodes, *roots, *local]


def _occasion(
    graph: Graph,
    kind: Kind,
    roots: Iterable[str],
    entered: dict[str, Sequence[Mark | None]] | None = None,
) -> Occasion:
    """What lies behind a fed tensor is counted in, since a caller may leave an input out."""
    entered = entered or {}
    main = graph.main.upstream(parse_tensor(name)[0] for name in roots)
    protos = [graph.main.nodes[name].proto for name in main] if graph.functions else []
    protos += [schema.NodeDef(op=name) for name in entered]
    return Occasion(
        kind=kind, main=main, functions=set(graph.reachable_functions(protos)), entered=entered
    )


def _spare(
    graph: Graph,
    others: list[Occasion],
    assets: dict[Tensor, set[Mark]],
    prefix: dict[Tensor, set[Mark]],
) -> Occasion:
    roots = set(graph.main.nodes).difference(*(other.main for other in others))
    uncalled = set(graph.functions).difference(
        graph.used_functions, *(other.functions for other in others)
    )
    spare = _occasion(graph, "spare", roots, dict.fromkeys(uncalled, ()))
    spare.sometimes_fed = prefix
    for tensor, marks in assets.items():
        node = graph.main.nodes.get(tensor[0])
        has_default = node is None or node.op != "Placeholder"
        spare.fed[tensor] = marks | {Mark.UNFED} if has_default else marks
    return spare


def _asset_mark(filename: str) -> Mark:
    return Mark.WILD_ASSET if re.search(r"[*?\[\\]", filename) else Mark.ASSET


def _swapped_in(graph: Graph) -> list[str]:
    """Functions that TensorFlow may run though no node names them: gradients, and those that its
    optimizer takes for another implementation of a function that is called."""
    library = graph.proto.library
    names = [entry.gradient_func for entry in library.gradient]
    names += [entry.gradient_func for entry in library.registered_gradients]
    names += [name for name, f in graph.functions.items() if "api_implements" in f.attr]
    return [name for name in names if name in graph.functions]


def _captures(meta: MetaGraph) -> dict[str, Sequence[Mark | None]]:
    objects, files = meta.object_graph.nodes, meta.head.asset_file_def

    def mark(node_id: int) -> Mark | None:
        saved = objects[node_id] if 0 <= node_id < len(objects) else None
        # A registered class is built in the asset's place, and a child may replace its path.
        if saved is None or not saved.HasField("asset") or saved.registered_name or saved.children:
            return None
        index = saved.asset.asset_file_def_index
        return _asset_mark(files[index].filename) if 0 <= index < len(files) else None

    concrete = meta.object_graph.concrete_functions
    named = [saved.bare_concrete_function.concrete_function_name for saved in objects]
    named += [name for saved in objects for name in saved.function.concrete_functions]
    return {
        name: [*map(mark, concrete[name].bound_inputs)] if name in concrete else []
        for name in (*concrete, *named)
        if name in meta.graph.functions
    }
