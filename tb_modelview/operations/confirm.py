"""Putting a prediction to the real runtime, in the child process."""

import importlib.util
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from google.protobuf.message import DecodeError

from tb_modelview.analysis.calling.warmup_records import BadRecord, warmup_calls
from tb_modelview.analysis.structure.providers import module_of
from tb_modelview.analysis.targets import trial
from tb_modelview.analysis.targets.check import Check
from tb_modelview.analysis.targets.opencv.importing import imported
from tb_modelview.analysis.targets.opencv.verdict import is_frozen_file
from tb_modelview.analysis.targets.serving.stock import linked_library
from tb_modelview.errors import Refused
from tb_modelview.findings import Finding
from tb_modelview.formats import wire
from tb_modelview.formats.values import Array
from tb_modelview.model.assets import asset_path
from tb_modelview.model.layout import WARMUP_FILE
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.registry import registered_ops
from tb_modelview.model.releases import release_named
from tb_modelview.operations.checking import advised_check
from tb_modelview.operations.run import RunOptions, given_or_made_up
from tb_modelview.operations.staging import execute, require_trusted, stage
from tb_modelview.operations.writing import Progress
from tb_modelview.phrases import counted
from tb_modelview.runtime.exchange import Outcome, save_arrays
from tb_modelview.runtime.launcher import Crashed, has_tensorflow
from tb_modelview.storage.scratch import provide, scratch_folder

_RUNTIMES = {
    "serving": "the C++ loader",
    "tf": "TensorFlow",
    "tflite": "TFLite",
    "onnx": "tf2onnx",
    "opencv": "OpenCV",
}
_RULES = "TF Serving's rules, before its loader has a say"
_Call = tuple[str, str, dict[str, Array]]  # a signature, what to call the step, and inputs


def missing_runtime(meta: MetaGraph, target: str) -> str | None:
    family, _, release = target.partition(":")
    if family not in _RUNTIMES:
        return f"There is no trial for {family}. There is one for: {', '.join(_RUNTIMES)}."
    if family == "opencv":
        step = "Install it with `pip install 'opencv-python-headless<5'`."
        return None if importlib.util.find_spec("cv2") else f"This trial needs OpenCV 4. {step}"
    if not has_tensorflow():
        wheel = f"'tensorflow=={release_named(release).name}.*'" if release else "tensorflow"
        return f"A trial needs TensorFlow. Install it with `pip install {wheel}`."
    needed = {"tf2onnx": "tf2onnx"} if family == "onnx" else _server_libraries(meta, target)
    for package, module in needed.items():
        if importlib.util.find_spec(module) is None:
            return f"This trial needs {package}. Install it with `pip install {package}`."
    return None


def _server_libraries(meta: MetaGraph, target: str) -> dict[str, str]:
    """The packages that stand in for what the server links in, each with its module."""
    family, _, name = target.partition(":")
    if family != "serving":
        return {}
    custom = [op for op in meta.graph.op_counts if op not in registered_ops()]
    pairs = ((linked_library(op, release_named(name or "latest")), module_of(op)) for op in custom)
    return {package: module for package, module in pairs if package and module}


def confirm(
    meta: MetaGraph, target: str, device: str | None, options: RunOptions, progress: Progress
) -> Check:
    predicted = advised_check(meta, target, device)
    if reason := missing_runtime(meta, predicted.target):
        raise Refused(reason)
    require_trusted(meta, meta.signature(), options.trust)
    family, _, release = predicted.target.partition(":")
    if refusal := _refusal_by_the_server(predicted):
        return trial.failed(predicted, meta, _RULES, "reading the export", refusal)
    if family == "opencv" and not is_frozen_file(meta):
        rules, why = "OpenCV's rules, before it has a say", predicted.findings[0].message
        return trial.failed(predicted, meta, rules, "reading the file", why)
    batch = 1 if family == "opencv" else 2  # some of OpenCV's layers take no other
    is_called = family in ("serving", "tf", "opencv")
    calls, skipped = _signature_calls(meta, options, batch) if is_called else ([], [])
    try:
        calls = [*_warmup_calls(meta), *calls] if family == "serving" else calls
    except (BadRecord, wire.WireError, DecodeError) as error:
        return trial.failed(predicted, meta, _RULES, "reading the warmup file", str(error))
    predicted = replace(predicted, findings=(*predicted.findings, *skipped))
    with scratch_folder() as scratch:
        job = stage(
            "confirm",
            meta,
            meta.signature(),
            scratch,
            imports=[*options.imports, *_server_libraries(meta, predicted.target).values()],
            inlined=None,
            family=family,
            release=release,
            tags=meta.tags if any(m.tags == ("serve",) for m in meta.siblings) else ["serve"],
            calls=[call[:2] for call in calls],
            channels_first=sorted(imported(meta.graph).first_inputs) if family == "opencv" else [],
        )
        job = replace(job, runtime="OpenCV") if family == "opencv" else job
        _stage_oddities(meta, scratch / "model")
        for index, (_, _, inputs) in enumerate(calls):
            save_arrays(scratch / f"inputs{index}", inputs)
        try:
            outcome = Outcome(**execute(meta, job, scratch, options.timeout, progress))
        except Crashed as crash:
            outcome = Outcome(runtime=_RUNTIMES[family], step=crash.step, failure=str(crash))
    if outcome.failure is not None:
        return trial.failed(predicted, meta, outcome.runtime, outcome.step, outcome.failure)
    done = trial.passed(predicted, meta, outcome.runtime, _done(family, calls), outcome.fallback)
    if outcome.differing is None:
        return done
    return trial.with_values_compared(done, {k: float(v) for k, v in outcome.differing.items()})


def _refusal_by_the_server(predicted: Check) -> str | None:
    """What the server refuses by itself, so that its loader has no say."""
    codes = ("not-a-saved-model", "no-signature")
    found = (finding.message for finding in predicted.findings if finding.code in codes)
    return next(found, None) if predicted.target.startswith("serving") else None


def _signature_calls(
    meta: MetaGraph, options: RunOptions, batch: int
) -> tuple[list[_Call], list[Finding]]:
    """Given inputs and shapes are for the chosen signature."""
    calls, skipped, chosen = [], [], meta.signature(options.signature)
    has_none = meta.model.kind == "saved_model" and not meta.signatures
    for signature in [] if has_none else meta.all_signatures():
        own = options if signature is chosen else replace(options, inputs=None, shapes=())
        try:
            inputs = given_or_made_up(meta, signature, own, batch)
        except Refused as refusal:
            if own.inputs is not None:
                raise
            message = f'The trial did not call "{signature.key}". {refusal}'
            step = "Give inputs: `tb-modelview check --confirm --inputs FILE`."
            skipped.append(Finding("signature-not-tried", "warning", message, next_step=step))
        else:
            source = trial.MADE_UP if own.inputs is None else "the given inputs"
            calls.append((signature.key, f'calling "{signature.key}" on {source}', inputs))
    return calls, skipped


def _warmup_calls(meta: MetaGraph) -> Iterator[_Call]:
    if file := meta.model.side_file(WARMUP_FILE):
        for call in warmup_calls(meta, file):
            yield call.signature.key, f"running warmup record {call.record}", call.inputs


def _stage_oddities(meta: MetaGraph, copy: Path) -> None:
    """What is no part of the model here, but a loader meets all the same."""
    model, folder = meta.model, meta.model.folder
    if folder is None:
        return
    if (first := (folder / "saved_model.pb").stat()) and first.is_dir:
        (copy / "saved_model.pb").mkdir(exist_ok=True)
    for path in {asset_path(asset.filename) for asset in meta.assets} - model.parts.keys():
        if path.startswith("assets/") and (file := (folder / path).file()):
            provide(file, copy / path)


def _done(family: str, calls: list[_Call]) -> str:
    if family in ("tflite", "onnx"):
        return "converts"
    if family == "opencv":
        return "loads and runs" if calls else "loads"
    warmups = sum("warmup" in step for _, step, _ in calls)
    parts = [counted(len(calls) - warmups, "signature")]
    parts += [counted(warmups, "warmup request")] if warmups else []
    return f"loads, and runs {' and '.join(parts)}"
