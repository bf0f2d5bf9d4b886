"""Routes that execute a model, that follow such a job, and that say how to start one by hand."""

import base64
import json
import shlex
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from tb_modelview.errors import NotFound, Refused, unknown
from tb_modelview.formats import schema
from tb_modelview.plugin.call import Call, download
from tb_modelview.plugin.jobs import Forbidden, JobStatus
from tb_modelview.storage.locate import locate

_MOST_BODY_BYTES = 64 * 2**20
_COMMANDS = ("run", "freeze", "request", "cost", "convert", "check", "audit")
_ABOUT_A_SIGNATURE = ("run", "freeze", "request", "cost")


@dataclass(frozen=True)
class Execution:
    obstacle: str | None  # why the tab cannot run this model
    run_command: str
    freeze_command: str


@dataclass(frozen=True)
class SampleInputs:
    text: str  # JSON to edit, which `run` takes


def _obstacle(call: Call) -> str | None:
    from tb_modelview.operations.staging import distrust
    from tb_modelview.runtime.launcher import has_tensorflow

    missing = None if has_tensorflow() else "TensorFlow is not installed beside TensorBoard."
    return call.services.policy.obstacle(call.request) or distrust(call.meta().model) or missing


def _fetched(call: Call) -> list[str]:
    return (call.text("fetch") or "").replace(",", " ").split()


def _command(call: Call, name: str) -> str:
    """The command line that does what the tab's controls are set to."""
    from tb_modelview.analysis.requests import request_command

    meta = call.meta()
    words = request_command(meta, meta.signature(call.text("signature")), name)
    if name == "convert":  # naming a meta graph would drop the others
        return shlex.join(words[:3])
    if len(meta.model.meta_graphs) > 1 and "--tags" not in words:
        words.append(f"--meta-graph={meta.index}")
    if name not in _ABOUT_A_SIGNATURE:
        return shlex.join(word for word in words if not word.startswith("--signature="))
    # Not parsed: a slip in a shape must not hide the command.
    shapes = filter(None, map(str.strip, (call.text("shapes") or "").split(";")))
    words += [f"--input-shape={shape}" for shape in shapes]
    if name == "run":
        words += [f"--fetch={tensor}" for tensor in _fetched(call)]
        words += ["--first-nan"] if call.flag("first_nan") else []
        words += ["--inputs", inputs] if (inputs := call.text("inputs")) else []
    return shlex.join([*words, "frozen.pb"] if name == "freeze" else words)


def command(call: Call) -> dict[str, str]:
    name = call.text("name") or "run"
    if name not in _COMMANDS:
        raise unknown("command", name, "the tab", _COMMANDS)
    return {"command": _command(call, name)}


def execution(call: Call) -> Execution:
    return Execution(_obstacle(call), _command(call, "run"), _command(call, "freeze"))


def _features_of(row: Any) -> Any:
    """A serialized example, or nested lists of them, as a person would type the features."""

    def values(feature: schema.Message) -> Any:
        items = list(getattr(feature, feature.WhichOneof("kind") or "float_list").value)
        items = [
            item.decode(errors="replace") if isinstance(item, bytes) else item for item in items
        ]
        items = [round(item, 3) if isinstance(item, float) else item for item in items]
        return items[0] if len(items) == 1 else items

    if isinstance(row, list):
        return [_features_of(item) for item in row]
    message = schema.SequenceExample.FromString(base64.b64decode(row["b64"]))
    features = {key: values(feature) for key, feature in message.context.feature.items()}
    for key, steps in message.feature_lists.feature_list.items():
        features[key] = [values(step) for step in steps.feature]
    return dict(sorted(features.items()))


def sample_inputs(call: Call) -> SampleInputs:
    from tb_modelview.analysis.features import example_specs

    meta, key = call.meta(), call.text("signature")
    inputs = dict(call.model().request(key, input_shapes=call.shapes()).body["inputs"])
    examples = example_specs(meta, meta.signature(key))
    for example in examples:
        inputs[example.input] = _features_of(inputs[example.input])
    if examples and len(inputs) == 1:
        ((name, rows),) = inputs.items()
        is_one_row = isinstance(rows, list) and len(rows) == 1 and isinstance(rows[0], dict)
        # The features can stand alone, unless one's name would be taken for a wrapper.
        if is_one_row and rows[0].keys().isdisjoint({name, "inputs", "instances"}):
            inputs = rows[0]
    return SampleInputs(json.dumps(inputs, ensure_ascii=False))


def _permitted_options(call: Call) -> dict[str, Any]:
    call.services.policy.require(call.request)
    if obstacle := _obstacle(call):
        raise Forbidden(obstacle)
    return {"signature": call.text("signature"), "input_shapes": call.shapes()}


def run(call: Call) -> JobStatus:
    """The body holds the inputs as JSON, or `{}` to have them made up."""
    from tb_modelview.operations.input_files import parse_json

    options, model = _permitted_options(call), call.model()
    call.request.max_content_length = _MOST_BODY_BYTES
    inputs = parse_json(call.request.get_data() or b"{}", "The input")
    if not isinstance(inputs, dict):  # a string would be taken for a path
        raise Refused("The inputs must be a JSON object.")
    options.update(first_nan=call.flag("first_nan"), fetch=_fetched(call))
    return call.services.jobs.start(
        "outputs.npz",
        lambda out, progress: model.run(inputs or None, out=out, progress=progress, **options),
    )


def freeze(call: Call) -> JobStatus:
    options, model = _permitted_options(call), call.model()
    return call.services.jobs.start(
        "frozen.pb", lambda out, progress: model.freeze(out, progress=progress, **options)
    )


def _job(call: Call) -> JobStatus:
    return call.services.jobs.get(call.text("id") or "")


def cancel(call: Call) -> JobStatus:
    call.services.policy.require(call.request)
    _job(call).cancel.set()
    return _job(call)


def result_file(call: Call) -> Any:
    job = _job(call)
    if job.state != "done":
        raise NotFound("The job has no file.")
    return download(job.output.name, locate(job.output).open().pieces())


ROUTES: dict[str, Callable[[Call], Any]] = {
    "execution": execution,
    "command": command,
    "sample_inputs": sample_inputs,
    "run": run,
    "freeze": freeze,
    "job": _job,
    "job_cancel": cancel,
    "job_file": result_file,
}
