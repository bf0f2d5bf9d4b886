"""Whether each warmup record is a request that the server takes. One that fails stops the load."""

from collections.abc import Iterator

from google.protobuf.message import DecodeError

from tb_modelview.analysis.calling.fitting import misfit
from tb_modelview.analysis.calling.warmup_records import BadRecord, warmup_calls
from tb_modelview.findings import Finding
from tb_modelview.formats import wire
from tb_modelview.model.layout import WARMUP_FILE
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.phrases import counted


def warmup_findings(meta: MetaGraph) -> Iterator[Finding]:
    if (file := meta.model.side_file(WARMUP_FILE)) is None:
        return
    count = 0
    try:
        for call in warmup_calls(meta, file):
            count += 1
            if reason := misfit(meta, call.signature, call.inputs):
                raise BadRecord(f"in record {call.record}, {reason}")
    except (BadRecord, wire.WireError, DecodeError) as error:
        yield Finding(
            "bad-warmup",
            "blocker",
            f"The warmup file would stop the model from loading: {error}.",
            next_step="Write a new one with `tb-modelview request --warmup`.",
        )
    else:
        calls = counted(count, "call")
        message = f"The warmup file fits the signatures ({calls}), as far as shows without a run."
        yield Finding("warmup-valid", "info", message)
