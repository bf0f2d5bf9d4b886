"""Routes that execute a model, and those that follow and cancel such a job."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from tb_modelview.errors import NotFound, Refused
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.phrases import shell_line
from tb_modelview.server.call import Call, download
from tb_modelview.server.command_lines import command_line, fetched
from tb_modelview.server.jobs import Forbidden, JobStatus
from tb_modelview.server.sample_text import sample_inputs
from tb_modelview.shapes.inputs import overrides
from tb_modelview.storage.locate import locate

_MOST_BODY_BYTES = 64 * 2**20


@dataclass(frozen=True, kw_only=True)
class Execution:
    obstacle: str | None  # why the tab cannot run this model
    run_command: str
    freeze_command: str
    confirm_command: str
    compare_command: str
    profile_command: str


def _obstacle(call: Call) -> str | None:
    from tb_modelview.operations.staging import distrust

    if obstacle := call.services.policy.obstacle(call.request):
        return obstacle
    meta = call.meta()
    metas = [meta, call.meta("base")] if call.text("base") else [meta]
    missing = next(filter(None, map(_missing_runtime, metas)), None)
    if target := call.text("target"):
        from tb_modelview.operations.confirm import missing_runtime

        missing = missing_runtime(meta, target)
    key = call.text("signature")
    signatures = [
        each.signature(key if each is meta or key in each.signatures else None) for each in metas
    ]
    return next(filter(None, map(distrust, metas, signatures)), missing)


def _missing_runtime(meta: MetaGraph) -> str | None:
    from tb_modelview.runtime.choosing import runtime_for

    try:
        runtime_for(meta)
    except Refused:
        runtime = "LiteRT" if meta.model.kind == "tflite" else "TensorFlow"
        return f"{runtime} is not installed beside TensorBoard."
    return None


def execution(call: Call) -> Execution:
    return Execution(
        obstacle=_obstacle(call),
        run_command=command_line(call, "run"),
        freeze_command=command_line(call, "freeze"),
        confirm_command=command_line(call, "check"),
        compare_command=command_line(call, "diff") if call.text("base") else "",
        profile_command=command_line(call, "profile"),
    )


def _permitted_options(call: Call) -> dict[str, Any]:
    call.services.policy.require(call.request)
    if obstacle := _obstacle(call):
        raise Forbidden(obstacle)
    return {"signature": call.text("signature"), "input_shapes": call.shapes()}


def _inputs(call: Call) -> dict[str, Any] | None:
    """The body holds them as JSON, or `{}` to have them made up."""
    from tb_modelview.operations.input_formats import parse_json

    call.request.max_content_length = _MOST_BODY_BYTES
    inputs = parse_json(call.request.get_data() or b"{}", "The input")
    if not isinstance(inputs, dict):  # a string would be taken for a path
        raise Refused("The inputs must be a JSON object.")
    return inputs or None


def run(call: Call) -> JobStatus:
    options, model, inputs = _permitted_options(call), call.model(), _inputs(call)
    options.update(first_nan=call.flag("first_nan"), fetch=fetched(call))
    return call.services.jobs.start(
        "outputs.npz",
        lambda out, progress: model.run(inputs, out=out, progress=progress, **options),
    )


def compare(call: Call) -> JobStatus:
    from tb_modelview.operations import compare as comparing

    given, old, new = _permitted_options(call), call.meta("base"), call.meta()
    options = comparing.CompareOptions(
        signature=given["signature"],
        shapes=overrides(given["input_shapes"]),
        run=True,
        layers=True,
        running={"inputs": _inputs(call)},
    )
    return call.services.jobs.start(
        "", lambda _, progress: comparing.compare(old, new, options, progress)
    )


def freeze(call: Call) -> JobStatus:
    options, model = _permitted_options(call), call.model()
    options.update(optimize=call.flag("optimize"), pass_state=call.flag("pass_state"))

    def work(out: Path, progress: Callable[[str], None]) -> Any:
        def to_paste(text: str) -> str:
            """A command in it must not name the job's own folder."""
            return text.replace(shell_line([str(out)]), out.name)

        try:
            frozen = model.freeze(out, progress=progress, **options)
        except Refused as refusal:
            raise Refused(to_paste(str(refusal))) from None
        findings = (replace(f, next_step=to_paste(f.next_step or "")) for f in frozen.findings)
        return replace(frozen, findings=tuple(findings))

    return call.services.jobs.start("frozen.pb", work)


def profile(call: Call) -> JobStatus:
    options, model = _permitted_options(call), call.model()
    options["threads"] = call.number("threads")
    return call.services.jobs.start(
        "", lambda _, progress: model.profile(progress=progress, **options), call.topic()
    )


def confirm(call: Call) -> JobStatus:
    options, model, target = _permitted_options(call), call.model(), call.text("target")
    options.update(device=call.text("device"), confirm=True)
    return call.services.jobs.start(
        "", lambda _, progress: model.check(target or "tf:latest", progress=progress, **options)
    )


def _job(call: Call) -> JobStatus:
    return call.services.jobs.get(call.text("id") or "")


def cancel(call: Call) -> JobStatus:
    call.services.policy.require(call.request)
    _job(call).cancel.set()
    return _job(call)


def result_file(call: Call) -> Any:
    job = _job(call)
    if job.state != "done" or not job.output.is_file():
        raise NotFound("The job has no file.")
    return download(job.output.name, locate(job.output).open().pieces())


ROUTES: dict[str, Callable[[Call], Any]] = {
    "execution": execution,
    "command": lambda call: {"command": command_line(call, call.text("name") or "run")},
    "sample_inputs": sample_inputs,
    "run": run,
    "freeze": freeze,
    "profile": profile,
    "confirm": confirm,
    "compare": compare,
    "job": _job,
    "job_cancel": cancel,
    "job_file": result_file,
}
