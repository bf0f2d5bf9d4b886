"""Everything that is particular to TF Serving."""

import posixpath
from collections.abc import Iterator
from functools import partial

from tb_modelview.analysis.dataflow.flows import joint_facts, joints
from tb_modelview.analysis.structure.normalizations import Normalizations
from tb_modelview.analysis.targets.devices import pinned_findings
from tb_modelview.analysis.targets.serving.batching import batching_findings
from tb_modelview.analysis.targets.serving.stock import xla_switched_off
from tb_modelview.analysis.targets.serving.warmup import warmup_findings
from tb_modelview.findings import Finding
from tb_modelview.formats.kinds import KIND_NAMES
from tb_modelview.model import op_groups as groups
from tb_modelview.model.body import Node
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.reaching import Reaching
from tb_modelview.model.signatures import Signature
from tb_modelview.phrases import listed

_NOTABLE = groups.PYTHON_CALLBACKS | groups.RANDOM


def serving_findings(meta: MetaGraph, *, on_cpu: bool, is_sound: bool) -> Iterator[Finding]:
    """What rests on shapes is told only of a graph that `is_sound`."""
    yield from _layout(meta)
    yield from pinned_findings(meta, on_cpu)
    yield from xla_switched_off(meta)
    reaching = Reaching(meta, lambda node: node.op in _NOTABLE)
    for signature in meta.signatures.values():
        yield from _signature_findings(signature, reaching.nodes(signature))
    if is_sound:
        yield from _training_findings(meta)
        yield from batching_findings(meta)
        yield from warmup_findings(meta)


def _layout(meta: MetaGraph) -> Iterator[Finding]:
    model = meta.model
    if model.kind != "saved_model" or not model.folder:
        message = f"TF Serving loads a SavedModel folder; this is a lone {KIND_NAMES[model.kind]}."
        yield Finding(
            "not-a-saved-model",
            "blocker",
            message,
            next_step="Run `tb-modelview convert IN OUT/1`.",
        )
        return
    if not any(other.tags == ("serve",) for other in meta.siblings):
        message = (
            f'TF Serving loads the tag set "serve" by default; this is "{",".join(meta.tags)}".'
        )
        yield Finding(
            "no-serve-tag",
            "blocker",
            message,
            next_step="Export with it, or pass --saved_model_tags.",
        )
    if not meta.signatures:
        yield Finding(
            "no-signature",
            "blocker",
            "There is no signature to call.",
            next_step="Export with `signatures=`.",
        )
    elif "serving_default" not in meta.signatures:
        message = (
            "There is no serving_default, so each request must name one of: "
            f"{listed(meta.signatures)}."
        )
        yield Finding(
            "no-default-signature", "info", message, next_step="Convert with --rename-signature."
        )
    # The server goes by the name in the listing, even of a link.
    name = model.folder.name
    name = posixpath.basename(model.folder.resolved()) if name in ("", ".", "..") else name
    if not (name.isascii() and name.isdecimal()):
        message = (
            "The folder's name is not a version number, so TF Serving will not find the model."
        )
        yield Finding("no-version-folder", "warning", message, next_step="Deploy it as NAME/1/.")


def _signature_findings(signature: Signature, nodes: list[Node]) -> Iterator[Finding]:
    if callbacks := tuple(node.origin for node in nodes if node.op in groups.PYTHON_CALLBACKS):
        yield Finding(
            "python-callback",
            "blocker",
            "A call runs Python code, which is not in the export.",
            nodes=callbacks,
            next_step="Rewrite it with TensorFlow ops.",
            signatures=(signature.key,),
        )
    if random := [node for node in nodes if node.op in groups.RANDOM]:
        ops = listed(sorted({node.op for node in random}))
        yield Finding(
            "random-op",
            "warning",
            f"A call reaches random ops ({ops}), so equal requests may differ.",
            nodes=tuple(node.origin for node in random),
            next_step="If it is dropout, export with training=False.",
            signatures=(signature.key,),
        )
    specs = [*signature.inputs.items(), *signature.outputs.items()]
    if composite := [key for key, spec in specs if spec.components is not None]:
        yield Finding(
            "composite-tensor",
            "warning",
            f"Predict cannot carry sparse or ragged tensors ({listed(composite)}).",
            next_step="Take and return their components instead.",
            signatures=(signature.key,),
        )


def _training_findings(meta: MetaGraph) -> Iterator[Finding]:
    for shared in joints(meta) if meta.signatures else ():
        infer = partial(joint_facts, meta, shared)
        found = shared.finder(Normalizations(meta.graph, shared.flow, infer).is_training)
        for signature in shared.signatures:
            if nodes := found(signature.key):
                yield Finding(
                    "training-mode",
                    "warning",
                    "Batch normalization runs in training mode, so results depend on the batch.",
                    nodes=tuple(node.origin for node in nodes),
                    next_step="Export with training=False.",
                    signatures=(signature.key,),
                )
