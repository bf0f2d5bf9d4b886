"""What the launcher and the child tell each other, through files in a scratch folder.

Nothing is pickled: the child runs an untrusted model, so its answers are only ever data.
"""

import errno
import json
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tb_modelview.formats import schema
from tb_modelview.formats.values import Array, constant_values, tensor_proto
from tb_modelview.model.signatures import Signature, TensorSpec
from tb_modelview.phrases import visible

JOB, ANSWER, PROGRESS, FROZEN = "job.json", "answer.json", "progress.txt", "frozen.pb"
OUTPUTS = "outputs"
NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)  # the child exits with these as its status
_PACE_SECONDS = 1.0


@dataclass(frozen=True, kw_only=True)
class Job:
    task: str  # run, freeze, confirm or profile
    runtime: str = "TensorFlow"
    model_file: str
    index: int
    inlined: str | None  # the signature whose calls are inlined first, to reach inner tensors
    checkpoint: str | None
    assets: dict[str, str]  # tensor to path
    python_folder: str | None  # for Python's loader, if it can load the model
    key: str
    inputs: dict[str, Any]  # key to the fields of a TensorSpec
    outputs: dict[str, Any]
    imports: list[str]
    options: dict[str, Any] = field(default_factory=dict)

    @property
    def signature(self) -> Signature:
        def specs(side: dict[str, Any]) -> dict[str, TensorSpec]:
            return {
                key: TensorSpec(
                    name=s["name"],
                    dtype=s["dtype"],
                    shape=None if s["shape"] is None else tuple(s["shape"]),
                )
                for key, s in side.items()
            }

        return Signature(
            key=self.key, method_name=None, inputs=specs(self.inputs), outputs=specs(self.outputs)
        )


@dataclass(frozen=True, kw_only=True)
class Outcome:
    """Of a trial."""

    runtime: str
    step: str  # the last that was begun
    failure: str | None
    fallback: str | None = None  # why a conversion needed more than the built-in ops
    # The outputs that are not TensorFlow's, each with its relative gap; None if none was compared.
    differing: dict[str, float] | None = None


def report(step: str) -> None:
    with open(PROGRESS, "a") as file:
        file.write("\n" + visible(step))


def paced(tell: Callable[[str], None]) -> Callable[[str], None]:
    """Passes on the first step, and then one a second, since each may become a line on screen."""
    due = 0.0

    def sometimes(step: str) -> None:
        nonlocal due
        if (now := time.monotonic()) >= due:
            due = now + _PACE_SECONDS
            tell(step)

    return sometimes


def step_now(scratch: Path = Path()) -> str:
    return (scratch / PROGRESS).read_text().splitlines()[-1]


def dtype_of(array: Array) -> str:
    if array.dtype.names:  # how NumPy holds a quantized type
        return str(array.dtype.names[0])
    return "string" if array.dtype.kind in "OSU" else array.dtype.name


def save_arrays(folder: Path, arrays: Mapping[str, Array]) -> None:
    """As TensorProtos, since `.npz` loses the zero bytes at the end of a string."""
    folder.mkdir()
    (folder / "keys.json").write_text(json.dumps(list(arrays)))
    for index, array in enumerate(arrays.values()):
        (folder / str(index)).write_bytes(tensor_proto(array, dtype_of(array)).SerializeToString())


def load_arrays(folder: Path) -> dict[str, Array]:
    keys = json.loads((folder / "keys.json").read_text()) if folder.exists() else []
    tensors = (
        schema.TensorProto.FromString((folder / str(i)).read_bytes()) for i in range(len(keys))
    )
    return {key: constant_values(tensor).whole() for key, tensor in zip(keys, tensors, strict=True)}
