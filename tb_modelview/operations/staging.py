"""Deciding whether a model may run, and laying it out in a scratch folder for the child."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tb_modelview.analysis.audit import audit
from tb_modelview.analysis.op_list import op_findings
from tb_modelview.analysis.packaging import variable_findings
from tb_modelview.errors import Refused
from tb_modelview.formats.elision import is_elided
from tb_modelview.formats.traversal import tensors_in
from tb_modelview.model import op_groups as groups
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.signatures import Signature, dense_parts
from tb_modelview.model.stored import StoredModel
from tb_modelview.results import to_json
from tb_modelview.runtime.exchange import Job
from tb_modelview.storage.output import provide


def distrust(model: StoredModel) -> str | None:
    """Why the model should not be run, if there is a reason."""
    high = [finding for finding in audit(model).findings if finding.severity == "high"]
    return f"The audit has a high finding: {high[0].message}" if high else None


def require_runnable(
    meta: MetaGraph, signature: Signature, trust: bool, imports: Sequence[str]
) -> None:
    if not trust and (reason := distrust(meta.model)):
        raise Refused(
            f"{reason} See `tb-modelview audit`, and pass --trust to run the model anyway."
        )
    for finding in () if imports else op_findings(meta):
        if finding.code in ("custom-op", "unknown-op"):
            step = f"{finding.next_step} Name its module with --import."
            raise Refused(f"{finding.message} It is used at {finding.nodes[0]}. {step}")
    for finding in variable_findings(meta):
        raise Refused(f"The variables are missing or unreadable. {finding.message}")
    needed = [n.name for n in meta.signature_reach(signature)[None] if n.op in groups.VARIABLES]
    if needed and not meta.model.checkpoint_index:
        raise Refused(
            f'The variables are missing: "{needed[0]}" needs a checkpoint, '
            f"and {meta.model} has none."
        )
    if meta.model.encoding == "text" and any(map(is_elided, tensors_in(meta.graph.proto))):
        raise Refused(f"{meta.model} was written with --elide-weights: its weights are gone.")


def stage(
    task: str,
    meta: MetaGraph,
    signature: Signature,
    scratch: Path,
    imports: Sequence[str],
    **options: Any,
) -> Job:
    model, folder = meta.model, scratch / "model"
    files = dict(model.files)
    for asset in meta.assets:
        if file := model.asset(asset.filename):
            files[f"assets/{asset.filename}"] = file
    for name, file in files.items():
        if not (folder / name).is_symlink():
            provide(file, folder / name)
    index = model.checkpoint_index
    prefix = index and folder / ("variables" if model.folder else "") / index.name.removesuffix(
        ".index"
    )
    is_declared = meta.signatures.get(signature.key) == signature
    has_python_loader = (
        model.folder and model.encoding != "chunked" and meta.object_graph.nodes and is_declared
    )
    return Job(
        task,
        str(folder / model.file.location.name),
        meta.index,
        str(prefix) if prefix else None,
        {asset.tensor: str(folder / "assets" / asset.filename) for asset in meta.assets},
        str(folder) if has_python_loader else None,
        signature.key,
        to_json(dense_parts(signature.inputs)),
        to_json(dense_parts(signature.outputs)),
        list(imports),
        options,
    )
