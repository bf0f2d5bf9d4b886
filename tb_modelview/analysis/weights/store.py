"""The tensors that a model stores, in its checkpoint and as constants in its graph."""

from __future__ import annotations

import os
from collections.abc import Callable, Hashable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

from tb_modelview.analysis.dataflow.constants import constant_tensor
from tb_modelview.analysis.structure.packaging import checkpoint_findings, variable_findings
from tb_modelview.analysis.weights import variables
from tb_modelview.analysis.weights.fillers import is_filler
from tb_modelview.analysis.weights.listing import Weight, Weights, WeightStore, summed
from tb_modelview.analysis.weights.lookup_tables import lookup_tables
from tb_modelview.analysis.weights.roles import describe_entries
from tb_modelview.analysis.weights.rule import (
    has_variable_parameters,
    has_variables,
    is_noteworthy,
    is_parameter,
    saved_entries,
)
from tb_modelview.analysis.weights.statistics import statistics
from tb_modelview.errors import Refused, Unreadable
from tb_modelview.findings import Finding, worst_first
from tb_modelview.formats import schema
from tb_modelview.formats.checkpoint.tensors import Checkpoint
from tb_modelview.formats.dtypes import (
    dtype_name,
    element_count,
    is_float,
    item_size,
    shape_of,
)
from tb_modelview.formats.elision import stored_size
from tb_modelview.formats.values import Values, constant_values
from tb_modelview.model.body import Node
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.programs.opened import as_stored, forward_calls, opened, unread_findings
from tb_modelview.phrases import byte_size, counted, listed, natural_order

_SMALL_BYTES = 1024
_WORTH_A_THREAD = 2**16  # bytes; over smaller tensors, threads only fight for the interpreter


def checkpoint_weights(checkpoint: Checkpoint) -> WeightStore:
    tensors = list(_saved(checkpoint, None, {}))
    listing = summed(tensors, (), list(checkpoint_findings(checkpoint)), _lists_all(checkpoint))
    return WeightStore(
        listing=listing, readers=_checkpoint_readers(checkpoint), checkpoint=checkpoint
    )


def model_weights(meta: MetaGraph) -> WeightStore:
    if translation := meta.graph.translation:
        from tb_modelview.analysis.weights.translated import translated_weights

        return meta.memo.only("weights", lambda: translated_weights(meta, translation))
    meta = opened(meta)
    return meta.memo.only("weights", lambda: _model_weights(meta))


def parameter_count(meta: MetaGraph) -> int | None:
    """The same as in the listing, but without inlining anything if there is a checkpoint."""
    checkpoint = meta.model.checkpoint if has_variables(meta) else None
    if checkpoint is not None and _lists_all(checkpoint):
        described = describe_entries(checkpoint, meta)
        if keys := [key for key in described if described[key].role == "parameter"]:
            return sum(element_count(checkpoint.entries[key].shape) or 0 for key in keys)
    if has_variable_parameters(meta):
        return None
    return model_weights(meta).listing.parameter_count


def _lists_all(checkpoint: Checkpoint) -> bool:
    """In the older form, each shard lists its own tensors."""
    return not checkpoint.files.missing


def _checkpoint_readers(checkpoint: Checkpoint) -> dict[str, Callable[[], Values]]:
    return {key: partial(checkpoint.values, entry) for key, entry in checkpoint.entries.items()}


def _model_weights(meta: MetaGraph) -> WeightStore:
    findings = [*variable_findings(meta), *variables.restore_findings(meta)]
    is_unreadable = any(finding.code == "unreadable-checkpoint" for finding in findings)
    checkpoint = None if is_unreadable else meta.model.checkpoint
    users = variables.variable_users(meta)
    tensors = list(_saved(checkpoint, meta, users)) if checkpoint else []
    readers = _checkpoint_readers(checkpoint) if checkpoint else {}
    counted_once: set[Hashable] = set()
    for node in meta.graph.constants():
        tensor = constant_tensor(node)
        if tensor is None or node.origin in readers:
            continue
        if weight := _constant(meta, node, tensor, tuple(users.get(node.origin, ()))):
            tensors.append(_in_its_role(meta, node, weight, counted_once))
            readers[node.origin] = partial(constant_values, tensor, meta.model.source)
    unserved = [tensor for tensor in tensors if tensor.served is False]
    if unserved and meta.signatures:
        size_text = byte_size(sum(tensor.stored_bytes for tensor in unserved))
        roles = listed(dict.fromkeys(tensor.role for tensor in unserved))
        message = f"No signature uses {size_text} in {counted(len(unserved), 'tensor')} ({roles})."
        step = "Export without the optimizer, or freeze the model."
        findings.append(Finding("unused-weights", "info", message, next_step=step))
    is_known = _lists_all(checkpoint) if checkpoint else not has_variable_parameters(meta)
    if not has_variable_parameters(meta):  # then any weights are in the programs
        closed = unread_findings(as_stored(meta), forward_calls(meta))
        findings += closed
        is_known = is_known and not closed
    findings += _uncounted_constants(meta, tensors)
    listing = summed(tensors, lookup_tables(meta), findings, is_known)
    return WeightStore(listing=listing, readers=readers, checkpoint=checkpoint)


def _uncounted_constants(meta: MetaGraph, tensors: list[Weight]) -> list[Finding]:
    """Beside variables, or of whole numbers, one may be a frozen kernel as well as a mask."""
    if not meta.graph.programs:
        return []
    baked = {node.origin for node in meta.graph.constants() if node.op in meta.graph.programs.ops}
    apart = [t for t in tensors if t.role == "constant" and t.key in baked and t.used_by]
    count = sum(tensor.elements for tensor in apart if tensor.shape)
    if count * 100 <= sum(tensor.elements for tensor in tensors if tensor.role == "parameter"):
        return []
    message = (
        f"{count:,} values that are baked into a StableHLO program are not counted as parameters, "
        "since they are whole numbers or stand beside variables. They may be tables, or weights."
    )
    nodes = tuple(tensor.key for tensor in apart if tensor.shape)
    return [Finding("uncounted-constants", "info", message, nodes=nodes)]


def _constant(
    meta: MetaGraph, node: Node, tensor: schema.TensorProto, used_by: tuple[str, ...]
) -> Weight | None:
    """None if it is not worth a row."""
    dtype, shape = dtype_name(tensor.dtype), shape_of(tensor.tensor_shape)
    if not is_noteworthy(node) and not (is_float(dtype) and not has_variables(meta)):
        return None
    if shape == () and node.op in meta.graph.programs.ops and is_filler(meta, tensor, used_by):
        return None
    count, size = element_count(shape) or 0, stored_size(tensor)
    if not used_by and size < _SMALL_BYTES and has_variables(meta):
        return None  # mostly initial values
    return Weight(
        key=node.origin,
        name=node.name,
        role="parameter" if is_parameter(meta, node) else "constant",
        dtype=dtype,
        shape=shape,
        elements=count,
        bytes=count * (item_size(dtype) or 0) or size,
        stored_bytes=size,
        trainable=False,
        served=bool(used_by) or None,
        nodes=(node.origin,),
        used_by=used_by,
    )


def _in_its_role(meta: MetaGraph, node: Node, weight: Weight, seen: set[Hashable]) -> Weight:
    """Each program of a JAX export has its own copy of the weights that are baked into it."""
    if weight.role != "parameter" or node.op not in meta.graph.programs.ops:
        return weight
    if meta.signatures and not weight.used_by:
        return replace(weight, role="constant")
    identity = meta.graph.programs.weight_identity(node)
    is_copy = identity in seen
    seen.add(identity)
    return replace(weight, role="duplicate") if is_copy else weight


def _saved(
    checkpoint: Checkpoint, meta: MetaGraph | None, users: dict[str, list[str]]
) -> Iterator[Weight]:
    holders: dict[str, list[str]] = {}
    served = variables.served_variables(meta) if meta and meta.signatures else None
    restored = variables.loading(meta).keys if meta else {}
    for node, key in restored.items():
        holders.setdefault(key, []).append(node)
    described = saved_entries(meta) if meta else describe_entries(checkpoint, None)
    for key, about in sorted(described.items(), key=lambda item: natural_order(item[0])):
        entry, nodes = checkpoint.entries[key], holders.get(key, [])
        used_by = tuple(dict.fromkeys(user for node in nodes for user in users.get(node, ())))
        is_served = not served.isdisjoint(nodes) if served is not None and nodes else None
        count = element_count(entry.shape) or 0
        yield Weight(
            key=key,
            name=about.name,
            role=about.role,
            dtype=entry.dtype,
            shape=entry.shape,
            elements=count,
            bytes=entry.size,
            stored_bytes=entry.size,
            trainable=about.trainable,
            served=is_served,
            nodes=tuple(nodes),
            used_by=used_by,
        )


def measured_weights(meta: MetaGraph, dequantize: bool = False) -> Weights:
    return meta.memo.only(
        f"statistics {dequantize}", lambda: with_statistics(model_weights(meta), dequantize)
    )


def with_statistics(store: WeightStore, dequantize: bool = False) -> Weights:
    """Reads every value once, and checks the checksums."""
    checkpoint, corrupt = store.checkpoint, []

    def measured(tensor: Weight) -> Weight:
        try:
            entry = checkpoint.entries.get(tensor.key) if checkpoint else None
            if checkpoint and entry and checkpoint.checksum_fails(entry):
                corrupt.append(tensor)
            readers = store.real_readers if dequantize and tensor.quantization else store.readers
            stats = statistics(readers[tensor.key]())
        except (Unreadable, Refused) as error:
            return replace(tensor, error=str(error))
        return replace(tensor, **vars(stats)) if stats else tensor

    with ThreadPoolExecutor(min(4, os.cpu_count() or 1)) as threads:
        every = store.listing.tensors
        large = threads.map(measured, [t for t in every if t.stored_bytes >= _WORTH_A_THREAD])
        tensors = tuple(
            next(large) if t.stored_bytes >= _WORTH_A_THREAD else measured(t) for t in every
        )
    with_nan, with_inf = [t for t in tensors if t.nan_count], [t for t in tensors if t.inf_count]
    findings = [*store.listing.findings, *value_findings(corrupt, with_nan, with_inf)]
    findings += archive_findings(store)
    return replace(store.listing, tensors=tensors, findings=worst_first(findings))


def archive_findings(store: WeightStore) -> Iterator[Finding]:
    if member := store.failed_checksum():
        message = f"A failed checksum in {member}."
        yield Finding("checksum-failed", "error", message, next_step="Copy the file again.")


def value_findings(
    corrupt: list[Weight], with_nan: list[Weight], with_inf: list[Weight]
) -> Iterator[Finding]:
    for code, faulty, fault, step in (
        ("checksum-failed", corrupt, "A failed checksum", "The shard is corrupt: copy it again."),
        ("nan-weights", with_nan, "NaN", "Training may have diverged."),
        ("inf-weights", with_inf, "Inf", "Check that it is meant."),
    ):
        if faulty:
            names = sorted(tensor.name for tensor in faulty)
            nodes = sorted(node for tensor in faulty for node in tensor.nodes)
            message = f"{fault} in {counted(len(faulty), 'tensor')}: {listed(names)}."
            is_certain = code != "inf-weights"
            yield Finding(
                code,
                "error" if is_certain else "warning",
                message,
                nodes=tuple(nodes),
                next_step=step,
            )
