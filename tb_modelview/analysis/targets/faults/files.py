"""The files that a loader really reads: the graph by its name, the weights, and the assets."""

import re
from collections.abc import Iterator

from google.protobuf.message import DecodeError

from tb_modelview import limits
from tb_modelview.analysis.dataflow.constants import asset_holders, constant_strings
from tb_modelview.analysis.structure.packaging import COPY_AGAIN, variable_findings
from tb_modelview.analysis.targets.faults.vocabulary import vocabulary_fault
from tb_modelview.analysis.weights.variables import load_flow, loading
from tb_modelview.errors import Unreadable
from tb_modelview.findings import Finding, Severity
from tb_modelview.formats import schema
from tb_modelview.formats.checkpoint.tensors import Checkpoint, Entry
from tb_modelview.model import op_groups as groups
from tb_modelview.model.assets import asset_path
from tb_modelview.model.body import Node
from tb_modelview.model.layout import DEBUG_FILE
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.phrases import counted, listed

_CONVERT = "Run `tb-modelview convert IN OUT`."
_READERS = {**dict.fromkeys(groups.TABLE_FILES, 1), "ReadFile": 0}  # with the path's place
_ENCODINGS = {"saved_model.pb": "binary", "saved_model.pbtxt": "text"}


def graph_file_faults(meta: MetaGraph) -> Iterator[Finding]:
    """A loader takes the first name that exists, and goes by the name alone."""
    model, folder = meta.model, meta.model.folder
    if model.encoding == "chunked":
        message = "The model is chunked (.cpb), which the TensorFlow wheels cannot read."
        if folder and (folder / "saved_model.pbtxt").file():
            message += " They load saved_model.pbtxt in its place."
            yield Finding("chunked-model", "warning", message, next_step="Check that file.")
        else:
            yield Finding("chunked-model", "error", message, next_step=_CONVERT)
        return
    if folder is None:
        return
    name = model.file.location.name
    first = (folder / "saved_model.pb").stat() if name != "saved_model.pb" else None
    if first is not None:
        what = "a folder" if first.is_dir else "another file"
        message = f"A loader reads saved_model.pb, which is {what}, and never {name}."
        yield Finding("wrong-graph-file", "error", message, next_step="Remove saved_model.pb.")
    elif model.kind != "saved_model" or _ENCODINGS.get(name) != model.encoding:
        held = model.encoding if model.kind == "saved_model" else "no SavedModel"
        message = f"{name} is {held}, and a loader goes by its name."
        yield Finding("wrong-graph-file", "error", message, next_step=_CONVERT)
    file = model.side_file(DEBUG_FILE)
    if file and file.size <= limits.KERAS_METADATA_BYTES:
        try:
            schema.GraphDebugInfo.FromString(file.read())
        except DecodeError:
            message = f"{DEBUG_FILE} is damaged, and is read on loading."
            yield Finding("bad-debug-file", "error", message, next_step="Remove it.")


def weight_faults(meta: MetaGraph) -> Iterator[Finding]:
    found = list(variable_findings(meta))
    yield from found
    model = meta.model
    if found or model.kind != "saved_model":
        return
    if model.checkpoint is None:
        if meta.object_graph.nodes:
            message = "variables/ is missing, and with it what Python's loader restores from."
            yield Finding("missing-variables", "error", message, next_step=COPY_AGAIN)
        return
    plan = loading(meta)
    others = plan.requested.keys() - plan.keys.values()  # those of variables are told by name
    for key in sorted(others):
        entry, (node, dtype) = model.checkpoint.entries.get(key), plan.requested[key]
        if entry is None or entry.dtype != dtype:
            message = f'Loading restores "{key}" as {dtype}, which the checkpoint lacks.'
            yield Finding(
                "missing-checkpoint-key", "error", message, nodes=(node,), next_step=COPY_AGAIN
            )


def lacks_a_listed_key(meta: MetaGraph) -> bool:
    """Python's loader restores what the checkpoint's own object graph lists."""
    if (checkpoint := meta.model.checkpoint) is None:
        return False
    keys = (a.checkpoint_key for node in checkpoint.object_graph.nodes for a in node.attributes)
    return any(key not in checkpoint.entries for key in keys)


def path_faults(meta: MetaGraph) -> Iterator[Finding]:
    if meta.model.checkpoint_files and re.search(r"\[.*\]", meta.model.location.resolved()):
        yield Finding(
            "pattern-in-path",
            "warning",
            "Its path has brackets, which a loader reads as a pattern: it finds no weights there.",
            next_step="Rename that folder before you load it.",
        )


def checksum_faults(meta: MetaGraph, is_wanted: bool) -> list[Finding]:
    if any(variable_findings(meta)) or (checkpoint := meta.model.checkpoint) is None:
        return []
    if not is_wanted or meta.model.location.backend.remote:
        reason = "They are on remote storage" if is_wanted else "This is a quick check"
        message = f"The weights' checksums were not verified, as a loader's are. {reason}."
        step = "Check a local copy." if is_wanted else "Check this target by itself."
        return [Finding("checksums-skipped", "warning", message, next_step=step)]

    requested = loading(meta).requested or checkpoint.entries
    entries = (entry for key, entry in checkpoint.entries.items() if key in requested)
    if not (keys := [entry.key for entry in entries if _is_corrupt(checkpoint, entry)]):
        return []
    nodes = tuple(name for name, key in loading(meta).keys.items() if key in keys)
    message = f"A failed checksum in {counted(len(keys), 'tensor')}: {listed(keys)}."
    return [Finding("checksum-failed", "error", message, nodes=nodes, next_step=COPY_AGAIN)]


def _is_corrupt(checkpoint: Checkpoint, entry: Entry) -> bool:
    try:
        return checkpoint.checksum_fails(entry)
    except Unreadable:  # the lengths of its strings make no sense
        return True


def asset_faults(meta: MetaGraph) -> Iterator[Finding]:
    if meta.model.kind != "saved_model":
        return
    if not meta.assets and _READERS.keys().isdisjoint(meta.graph.op_counts):
        return
    flow = load_flow(meta)
    holders = asset_holders(meta, flow.tracer)
    used = {holders[n.name] for n in meta.served[None] if n.name in holders}
    for source, user in flow.tracer.uses(groups.HOLDERS | groups.PLACEHOLDERS):
        filename = holders.get(source.name)
        if filename and user.op not in groups.ASSIGNS:
            used.add(filename)
        place = _READERS.get(user.op, len(user.inputs))
        if any(flow.tracer.source_node(t) is source for t in user.inputs[place : place + 1]):
            yield from _reader_faults(meta, user, source, filename)
    for filename in dict.fromkeys(asset.filename for asset in meta.assets):
        yield from _presence_faults(meta, filename, filename in used)


def _reader_faults(
    meta: MetaGraph, reader: Node, path: Node, filename: str | None
) -> Iterator[Finding]:
    if filename is None and (fixed := constant_strings(meta, path)):
        yield Finding(
            "path-outside-export",
            "error",
            f'Loading reads "{fixed[0]}", a fixed path that is no asset of the export.',
            nodes=(reader.origin,),
            next_step="Export it with that file among the assets.",
        )
    file = meta.model.asset(filename) if filename else None
    if file and reader.op in groups.TABLE_FILES and (text := vocabulary_fault(meta, reader, file)):
        message = f'The asset "{filename}" cannot fill its table: {text}.'
        yield Finding(
            "bad-vocabulary", "error", message, nodes=(reader.origin,), next_step="Correct it."
        )


def _presence_faults(meta: MetaGraph, filename: str, is_used: bool) -> Iterator[Finding]:
    model = meta.model
    if model.asset(filename):
        return
    is_plain = not filename.startswith("/") and not {"..", "\0"} & {*filename.split("/"), *filename}
    stat = (model.folder / asset_path(filename)).stat() if model.folder and is_plain else None
    if stat and stat.is_dir and model.asset_location(filename):
        return
    if model.asset_location(filename) is None and (stat or not is_plain):
        how = "is a link" if is_plain else "has a path"
        message = f'The asset "{filename}" {how} out of the export. Its content was not checked.'
        step = "It must exist there wherever the model is loaded."
        yield Finding("asset-outside-model", "warning", message, next_step=step)
    else:
        unread = "" if is_used else " Nothing reads it."
        message = f'The asset "{filename}" is missing from assets/.{unread}'
        severity: Severity = "error" if is_used else "warning"
        yield Finding("missing-asset", severity, message, next_step=COPY_AGAIN)
