"""The stored tensor that a name means: its key, its own name, or any name of its node."""

from __future__ import annotations

from tb_modelview.analysis.naming.resolver import Resolver
from tb_modelview.analysis.weights.store import model_weights
from tb_modelview.analysis.weights.variables import loading
from tb_modelview.errors import NotFound, Refused
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.programs.opened import opened


def weight_key(meta: MetaGraph, name: str) -> str:
    meta = opened(meta)
    store = model_weights(meta)
    if store.listed_as(name) or meta.model.kind == "keras_weights":
        return store.find(name).key
    try:
        node = Resolver(meta).stored_node(name)
    except NotFound:
        return store.find(name).key  # its error names the nearest weights, not the nearest nodes
    holders = [weight for weight in store.listing.tensors if node.origin in weight.nodes]
    if holders and len(holders[0].nodes) > 1 and node.origin in loading(meta).sliced:
        raise Refused(f'"{name}" is one part of a weight. Name the whole: {holders[0].key}.')
    if holders:
        return holders[0].key
    operands = [weight.name for weight in store.listing.tensors if node.origin in weight.used_by]
    hint = f" It uses: {', '.join(operands)}." if operands else ""
    raise Refused(f'"{name}" ({node.op}) is none of the listed weights.{hint}')
