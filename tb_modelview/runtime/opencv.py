"""A trial in OpenCV, whose outputs are set beside TensorFlow's if that is installed."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from tb_modelview.analysis.calling.comparison import largest_difference
from tb_modelview.errors import Refused
from tb_modelview.formats.values import Array
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.refs import parse_tensor
from tb_modelview.runtime.exchange import Job, Outcome, load_arrays, report
from tb_modelview.runtime.launcher import has_tensorflow

_MOST_WITHOUT_A_LAYER = 4  # nodes in a row
_TOLERANCE = 2e-3  # of an output's largest magnitude: OpenCV's fast convolutions round more


class Trial:
    runtime = f"OpenCV {cv2.__version__}"

    def __init__(self, meta: MetaGraph, job: Job) -> None:
        if not hasattr(cv2.dnn, "readNetFromTensorflow"):
            step = "Install version 4: `pip install 'opencv-python-headless<5'`."
            raise Refused(f"{self.runtime} does not read TensorFlow's graphs. {step}")
        self._meta, self._job = meta, job
        self._inputs = load_arrays(Path("inputs0"))
        self._outputs: list[Array] = []

    def run(self) -> None:
        report("loading the model")
        # As bytes, since a name that ends in .pbtxt would be read as text.
        data = np.fromfile(self._job.model_file, np.uint8)
        net = cv2.dnn.readNetFromTensorflow(data)
        for _, step in self._job.options["calls"]:
            report(step)
            for key, array in self._inputs.items():
                name = parse_tensor(self._job.signature.inputs[key].name or "")[0]
                if array.dtype != bool:  # it takes a boolean for a training flag, and drops it
                    is_moved = name in self._job.options["channels_first"]
                    blob = np.moveaxis(array, -1, 1) if is_moved else array
                    net.setInput(np.ascontiguousarray(blob, np.float32), name)
            inner = self._layers_of_outputs(set(net.getLayerNames()))
            wanted = dict.fromkeys([*net.getUnconnectedOutLayersNames(), *inner])
            self._outputs = list(net.forward(list(wanted)))

    def _layers_of_outputs(self, layers: set[str]) -> Iterator[str]:
        """An output may feed later layers too. OpenCV has no layer for a copy or a bias."""
        body = self._meta.graph.main
        for spec in self._job.signature.outputs.values():
            node = body.nodes.get(parse_tensor(spec.name or "")[0])
            for _ in range(_MOST_WITHOUT_A_LAYER):
                if node and node.name not in layers and node.inputs:
                    node = body.nodes.get(node.inputs[0][0])
            if node and node.name in layers:
                yield node.name

    def compared(self, outcome: Outcome) -> Outcome:
        if outcome.failure is not None or not self._outputs or not has_tensorflow():
            return outcome
        from tb_modelview.runtime.session import explained, load

        signature = self._job.signature
        fetches = {key: parse_tensor(spec.name or "") for key, spec in signature.outputs.items()}
        feeds = {parse_tensor(signature.inputs[k].name or ""): v for k, v in self._inputs.items()}
        try:
            with explained("comparing with TensorFlow"):
                expected = load(self._meta, self._job).run(fetches, feeds)
        except Refused:
            return outcome  # as with graphs that were written for OpenCV alone
        gaps = {
            key: self._gap(value) for key, value in expected.items() if value.dtype.kind in "fiu"
        }
        differing = {key: gap for key, gap in gaps.items() if not gap <= _TOLERANCE}
        return replace(outcome, differing=differing if gaps else None)

    def _gap(self, expected: Array) -> float:
        """OpenCV's outputs have names of their own, so each is tried, in either layout."""
        layouts: list[Any] = [expected]
        layouts += [np.moveaxis(expected, -1, 1)] if expected.ndim > 3 else []
        scale = float(np.abs(expected[np.isfinite(expected)]).max(initial=0)) or 1.0
        gaps = [
            largest_difference(found.ravel(), wanted.ravel()) / scale
            for found in self._outputs
            for wanted in layouts
            if found.size == wanted.size
        ]
        return min(gaps, default=np.inf)
