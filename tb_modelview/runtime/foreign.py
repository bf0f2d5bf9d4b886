"""What calling a TFLite and a Keras model have in common."""

import contextlib
import re
from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from tb_modelview.analysis.calling.descent.origin import Blame, blame, worse
from tb_modelview.analysis.calling.descent.seen import Seen, seen
from tb_modelview.analysis.dataflow.flows import runnable_flow
from tb_modelview.errors import ModelViewError, Refused
from tb_modelview.findings import Finding
from tb_modelview.formats.values import Array
from tb_modelview.memo import once
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.refs import Tensor, parse_tensor
from tb_modelview.runtime.exchange import Job
from tb_modelview.runtime.feeding import Arrays, Caller
from tb_modelview.transforms.extract import Flow

_DECORATION = re.compile(r"\x1b\[\d+m|Full object config.*", re.DOTALL)  # of Keras's messages


class ForeignCaller(Caller):
    def __init__(self, meta: MetaGraph, job: Job) -> None:
        super().__init__(meta, job)
        assert meta.graph.translation is not None
        self._translation = meta.graph.translation
        self._loader = job.runtime.lower()
        self._findings: list[Finding] = []

    @abstractmethod
    def _outputs(self, inputs: Arrays) -> Arrays: ...

    @abstractmethod
    def _tensors(self, inputs: Arrays, wanted: Sequence[str], given: Mapping[str, Array]) -> Arrays:
        """As the runtime holds them."""

    def __call__(self, inputs: Arrays) -> Arrays:
        fetch = self._job.options["fetch"]
        watched = self._watched() if self._job.options["first_nan"] else []
        with self._explained(self._doing):
            outputs = self._outputs(inputs)
            wanted = list(dict.fromkeys([*fetch.values(), *watched]))
            inner = self._tensors(inputs, wanted, {}) if wanted else {}
        if lacking := [label for label, name in fetch.items() if name not in inner]:
            raise Refused(
                f'"{lacking[0]}" cannot be fetched: {self._job.runtime} does not give it.'
            )
        if self._job.options["first_nan"]:
            self._blamed = worse(self._blamed, self._blame_among(inner, inputs, outputs))
        return outputs | {label: inner[name] for label, name in fetch.items()}

    @once
    def _flow(self) -> Flow:
        return runnable_flow(self._meta, self._meta.stated_signature(self._job.key))

    def _watched(self) -> list[str]:
        graph, nodes = self._meta.graph, self._meta.graph.main.nodes
        return [
            f"{name}:{port}"
            for name in self._flow.body.nodes
            if name in self._translation.records and nodes[name].op != "Placeholder"
            for port in range(graph.output_count(nodes[name]) or 0)
            if graph.output_dtype(nodes[name], port) not in ("resource", "variant")
        ]

    def _blame_among(self, inner: Arrays, inputs: Arrays, outputs: Arrays) -> Blame | None:
        """A node that the runtime tells nothing of is as bad as its inputs."""
        flow, graph, latest = self._flow, self._meta.graph, dict[Tensor, Seen]()
        values = {parse_tensor(name): value for name, value in inner.items()}
        for ends, given in ((flow.inputs, inputs), (flow.outputs, outputs)):
            values |= {tensor: given[key] for key, tensor in ends.items() if key in given}
        for time, node in enumerate(flow.body.ordered):
            before = [latest.get(tensor) for tensor in node.inputs]
            for port in range(graph.output_count(node) or 1):
                latest[node.name, port] = seen(
                    node, port, values.get((node.name, port)), before, time
                )
        return blame(graph, map(latest.get, flow.outputs.values()))

    def answer(self) -> dict[str, Any]:
        findings = list(dict.fromkeys(self._findings))
        return {"loader": self._loader, "findings": findings, **self._blame()}

    @contextlib.contextmanager
    def _explained(self, doing: str) -> Iterator[None]:
        try:
            yield
        except (ModelViewError, MemoryError):
            raise
        except Exception as error:  # a runtime, and a custom layer in it, may raise anything
            text = " ".join(_DECORATION.sub("", str(error)).split())
            raise Refused(
                f"{self._job.runtime} failed while {doing}: {text[:700] or type(error).__name__}"
            ) from error
