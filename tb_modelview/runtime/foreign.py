"""What calling a TFLite and a Keras model have in common."""

import contextlib
import re
from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from tb_modelview.errors import ModelViewError, Refused
from tb_modelview.findings import Finding
from tb_modelview.formats.dtypes import is_float
from tb_modelview.formats.values import Array
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.runtime.exchange import Job
from tb_modelview.runtime.feeding import Arrays, Caller

_DECORATION = re.compile(r"\x1b\[\d+m|Full object config.*", re.DOTALL)  # of Keras's messages


class ForeignCaller(Caller):
    def __init__(self, meta: MetaGraph, job: Job) -> None:
        super().__init__(meta, job)
        assert meta.graph.translation is not None
        self._translation = meta.graph.translation
        self._loader = job.runtime.lower()
        self._findings: list[Finding] = []
        self._not_finite: set[str] = set()

    @abstractmethod
    def _outputs(self, inputs: Arrays) -> Arrays: ...

    @abstractmethod
    def _tensors(self, inputs: Arrays, wanted: Sequence[str], given: Mapping[str, Array]) -> Arrays:
        """As the runtime holds them."""

    def __call__(self, inputs: Arrays) -> Arrays:
        fetch, nodes = self._job.options["fetch"], self._meta.graph.main.nodes
        watched = [
            f"{name}:{port}"
            for name in self._job.options["watched"]
            if name in self._translation.records and nodes[name].op != "Placeholder"
            for port in range(self._meta.graph.output_count(nodes[name]) or 0)
            if self._meta.graph.output_dtype(nodes[name], port) not in ("resource", "variant")
        ]
        with self._explained(self._doing):
            outputs = self._outputs(inputs)
            wanted = list(dict.fromkeys([*fetch.values(), *watched]))
            inner = self._tensors(inputs, wanted, {}) if wanted else {}
        if lacking := [label for label, name in fetch.items() if name not in inner]:
            raise Refused(
                f'"{lacking[0]}" cannot be fetched: {self._job.runtime} does not give it.'
            )
        floats = (name for name in watched if name in inner and is_float(inner[name].dtype.name))
        self._not_finite.update(
            n.rpartition(":")[0] for n in floats if not np.isfinite(inner[n]).all()
        )
        return outputs | {label: inner[name] for label, name in fetch.items()}

    def answer(self) -> dict[str, Any]:
        first_nan = next((n for n in self._job.options["watched"] if n in self._not_finite), None)
        return {
            "loader": self._loader,
            "findings": list(dict.fromkeys(self._findings)),
            "first_nan": first_nan,
        }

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
