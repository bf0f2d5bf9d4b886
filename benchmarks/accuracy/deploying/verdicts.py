"""What `check --target opencv` predicts, beside what OpenCV does."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

import tb_modelview
from benchmarks.accuracy.deploying.in_opencv import error_of, forward
from benchmarks.accuracy.deploying.networks import ANSWERS, BY_TENSORFLOW

TOLERANCE = 2e-3


class Judged(NamedTuple):
    """Each of `truth` and `predicted` is fails, right or wrong: of the values that it gives."""

    way: str
    truth: str
    predicted: str
    detail: str


def judged(way: str, frozen: Path, inputs: np.ndarray, expected: np.ndarray) -> Judged:
    found, check = forward(frozen, inputs), tb_modelview.open(frozen).check("opencv")
    truth = "fails"
    if not isinstance(found, str):
        truth = "right" if error_of(found, expected) < TOLERANCE else "wrong"
    is_misread = any(finding.code == "opencv-misreads" for finding in check.findings)
    predicted = "fails" if check.verdict == "blocked" else "wrong" if is_misread else "right"
    said = [found] if isinstance(found, str) else []
    return Judged(way, truth, predicted, " | ".join(said + [f.message for f in check.findings[:1]]))


def of_network(folder: Path, out: Path) -> Iterator[Judged]:
    """Of one that `networks` wrote, frozen in each of the ways that people do."""
    answers, model = np.load(folder / ANSWERS), tb_modelview.open(folder)
    image, expected = answers["images"][:1], answers["outputs"][:1]
    fixed = dict.fromkeys(model.signatures().signatures[0].signature.inputs, image.shape)
    ways = {
        "optimized, batch of 1": {"optimize": True, "input_shapes": fixed},
        "optimized, open batch": {"optimize": True},
        "not optimized": {"input_shapes": fixed},
    }
    for way, options in ways.items():
        try:
            model.freeze(out, verify=False, force=True, **options)
        except tb_modelview.ModelViewError:
            continue  # it writes a variable
        yield judged(way, out, image, expected)
    if (folder / BY_TENSORFLOW).exists():
        yield judged("by TensorFlow's freezer", folder / BY_TENSORFLOW, image, expected)
