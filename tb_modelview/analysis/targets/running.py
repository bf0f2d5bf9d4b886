"""Which nodes really run, on loading or in a call. A function is pruned as the main graph is."""

from collections.abc import Iterable

from tb_modelview.model import op_groups as groups
from tb_modelview.model.body import Node
from tb_modelview.model.meta_graph import MetaGraph


def loading_nodes(meta: MetaGraph) -> list[Node]:
    def find() -> list[Node]:
        saver, feeds = meta.head.saver_def, [asset.tensor for asset in meta.assets]
        roots = list(meta.init_nodes)
        if meta.model.checkpoint_files and saver.restore_op_name:
            roots.append(saver.restore_op_name)
            feeds.append(saver.filename_tensor_name)
        return _live(meta, meta.reach(roots, feeds).values())

    return meta.memo.only("loading nodes", find)


def running_origins(meta: MetaGraph) -> set[str]:
    def find() -> set[str]:
        return {node.origin for node in (*loading_nodes(meta), *_live(meta, meta.served.values()))}

    return meta.memo.only("running origins", find)


def reads_the_checkpoint(meta: MetaGraph) -> bool:
    return any(node.op in groups.RESTORES for node in loading_nodes(meta))


def _live(meta: MetaGraph, bodies: Iterable[list[Node]]) -> list[Node]:
    found = []
    for nodes in filter(None, bodies):
        if nodes[0].function is None:
            found += nodes
        else:
            body = meta.graph.body(nodes[0].function)
            found += body.in_order(body.upstream([*(n for n, _ in body.results), *body.effects]))
    return found
