"""Deciding whether a model may run, and laying it out in a scratch folder for the child."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tb_modelview.analysis.audit.auditor import audit, call_findings
from tb_modelview.analysis.structure.op_list import op_findings
from tb_modelview.analysis.structure.packaging import variable_findings
from tb_modelview.errors import Refused
from tb_modelview.formats.elision import require_weights
from tb_modelview.model import op_groups as groups
from tb_modelview.model.files import ModelFiles
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.signatures import Signature, dense_parts
from tb_modelview.operations.writing import Progress
from tb_modelview.results import to_json
from tb_modelview.runtime.choosing import keras_module, runtime_for
from tb_modelview.runtime.exchange import Job
from tb_modelview.runtime.launcher import launch
from tb_modelview.storage.scratch import copy_to, provide


def distrust(meta: MetaGraph, signature: Signature) -> str | None:
    """Why this call should not be made, if there is a reason."""
    high = [finding for finding in call_findings(meta, signature) if finding.severity == "high"]
    if not high:
        return None
    if high[0] in audit(meta).findings:
        return f"The audit has a high finding: {high[0].message}"
    return f"This call runs more than the model itself would: {high[0].message}"


def require_trusted(meta: MetaGraph, signature: Signature, trust: bool) -> None:
    if not trust and (reason := distrust(meta, signature)):
        raise Refused(
            f"{reason} See `tb-modelview audit`, and pass --trust to run the model anyway."
        )


def require_runnable(
    meta: MetaGraph, signature: Signature, trust: bool, imports: Sequence[str]
) -> None:
    require_trusted(meta, signature, trust)
    for finding in op_findings(meta):
        if finding.code == "custom-op" and meta.model.kind == "tflite":
            continue  # the interpreter has some, and says so if it lacks one
        if finding.code in ("custom-op", "unknown-op") and not imports:
            step = f"{finding.next_step} Name its module with --import."
            raise Refused(f"{finding.message} It is used at {finding.nodes[0]}. {step}")
    require_whole(meta, signature)


def require_whole(meta: MetaGraph, signature: Signature) -> None:
    """That the weights which the signature needs are there."""
    for finding in variable_findings(meta):
        raise Refused(f"The variables are missing or unreadable. {finding.message}")
    needed = [n.name for n in meta.signature_reach(signature)[None] if n.op in groups.VARIABLES]
    if needed and not meta.model.checkpoint_files:
        raise Refused(
            f'The variables are missing: "{needed[0]}" needs a checkpoint, '
            f"and {meta.model} has none."
        )
    if meta.model.encoding == "text":
        require_weights(meta.graph.proto, meta.model)


def stage(
    task: str,
    meta: MetaGraph,
    signature: Signature,
    scratch: Path,
    *,
    imports: Sequence[str],
    inlined: str | None,
    **options: Any,
) -> Job:
    model, folder = meta.model, scratch / "model"
    if model.is_foreign:
        path = _stage_foreign(model, folder)
        return Job(
            task=task,
            runtime=runtime_for(meta),
            model_file=str(path),
            index=0,
            inlined=None,
            checkpoint=None,
            assets={},
            python_folder=str(folder if model.encoding == "folder" else path),
            key=signature.key,
            inputs={},
            outputs={},
            imports=list(imports),
            options=options | {"keras": keras_module(meta)},
        )
    # A copy, so that the graph that runs is the one that was audited.
    copy_to(model.file, folder / model.file.location.name)
    for name, file in model.parts.items():
        if file is not model.file:
            provide(file, folder / name)
    prefix = None
    if checkpoint := model.checkpoint_files:
        prefix = folder / ("variables" if model.folder else "") / checkpoint.pattern
    is_declared = meta.signatures.get(signature.key) == signature
    has_python_loader = (
        model.folder and model.encoding != "chunked" and meta.object_graph.nodes and is_declared
    )
    return Job(
        task=task,
        model_file=str(folder / model.file.location.name),
        index=meta.index,
        inlined=inlined,
        checkpoint=str(prefix) if prefix else None,
        assets={asset.tensor: str(folder / "assets" / asset.filename) for asset in meta.assets},
        python_folder=str(folder) if has_python_loader else None,
        key=signature.key,
        inputs=to_json(dense_parts(signature.inputs)),
        outputs=to_json(dense_parts(signature.outputs)),
        imports=list(imports),
        options=options,
    )


def _stage_foreign(model: ModelFiles, folder: Path) -> Path:
    """Copies, so that what runs is what was audited. Keras goes by a file's suffix."""
    name = {"zip": "model.keras", "hdf5": "model.h5"}.get(model.encoding, model.file.location.name)
    for path, file in model.parts.items():
        copy_to(file, folder / (name if file is model.file else path))
    return folder / name


def execute(meta: MetaGraph, job: Job, scratch: Path, timeout: float, progress: Progress) -> Any:
    """TensorFlow reads the variables and assets where they lie, so they are checked afterwards."""
    try:
        answer = launch(job, scratch, timeout, progress)
    except Refused:
        _require_unchanged(meta.model)  # a change explains more than TensorFlow's complaint does
        raise
    _require_unchanged(meta.model)
    return answer


def _require_unchanged(model: ModelFiles) -> None:
    for file in model.parts.values():
        if file is not model.file and not file.location.backend.remote:
            file.require_unchanged()
