"""Writing a report to a file."""

from dataclasses import dataclass

from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.operations.gate.judging import Gate, gate
from tb_modelview.operations.gate.policy import Policy
from tb_modelview.operations.gate.steps import Release
from tb_modelview.operations.outputs import FileOutput, Reading
from tb_modelview.operations.report.contents import Topic, contents
from tb_modelview.operations.report.page import page
from tb_modelview.operations.writing import Progress
from tb_modelview.storage.locate import PathLike, locate


@dataclass(frozen=True, kw_only=True)
class Report:
    path: str
    size: int
    left_out: tuple[str, ...]  # for want of room, in sentences


class ReportFile:
    """Made before the work, so that a refusal comes at once."""

    def __init__(
        self, out: PathLike, force: bool, metas: list[MetaGraph | None], reading: Reading = ()
    ) -> None:
        parts = [part for meta in metas if meta for part in meta.model.parts.values()]
        self._out, self._output = out, FileOutput(out, force, [*parts, *reading])

    def write(self, topic: Topic, progress: Progress) -> Report:
        found = contents(topic, progress)
        data = page(found).encode()
        self._output.write([data])
        return Report(path=str(self._out), size=len(data), left_out=found.left_out)


def reported_gate(
    release: Release,
    policy: Policy,
    policy_file: PathLike | None,
    out: PathLike,
    force: bool,
    progress: Progress,
) -> Gate:
    reading = [locate(path) for path in (policy_file, policy.inputs) if path]
    file = ReportFile(out, force, [release.meta, release.base], reading)
    verdict = gate(release, policy, progress)
    topic = Topic(
        model=release.model,
        meta=release.meta,
        base=release.base,
        is_picked=release.is_picked,
        gate=verdict,
        diff_from=release.diff_from,
        targets=policy.targets,
    )
    file.write(topic, progress)
    return verdict
