"""Writing TF Serving's warmup file."""

import os

from tb_modelview.analysis.calling.requests import warmup_record
from tb_modelview.errors import Refused
from tb_modelview.formats.events.records import framed
from tb_modelview.model.layout import WARMUP_FILE
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.questions import require_answer
from tb_modelview.operations.outputs import FileOutput
from tb_modelview.shapes.inputs import Overrides
from tb_modelview.storage.locate import PathLike, locate


def write_warmup(
    meta: MetaGraph,
    signature: str | None,
    out: PathLike | None,
    seed: int,
    shapes: Overrides,
    force: bool,
) -> str:
    """By default where TF Serving looks for it; `out` may be a file or a model's folder."""
    require_answer(meta.model, "request")
    folder = meta.model.folder
    if out is None and (folder is None or folder.backend is not locate(".").backend):
        raise Refused(f"{meta.model} is no local SavedModel folder. Name the warmup file to write.")
    target = os.fspath(out) if out is not None else str(folder)
    if (stat := locate(target).stat()) and stat.is_dir:
        if locate(target).inside(WARMUP_FILE) is None:
            raise Refused(f"A link leads {WARMUP_FILE} out of {target}. Name the file to write.")
        target = os.path.join(target, WARMUP_FILE)
    parts = meta.model.parts
    output = FileOutput(target, force, [parts[name] for name in parts if name != WARMUP_FILE])
    record = warmup_record(meta, meta.signature(signature, must_be_clear=True), seed, shapes)
    output.write(framed(record))
    return target
