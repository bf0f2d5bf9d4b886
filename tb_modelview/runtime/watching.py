"""A call with taps: for the origin of a NaN, and for tensors within a loop or branch."""

import itertools
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import tensorflow as tf

from tb_modelview import limits
from tb_modelview.analysis.calling.descent.origin import Blame, blame
from tb_modelview.analysis.calling.descent.seen import Seen, seen
from tb_modelview.formats.dtypes import numpy_dtype
from tb_modelview.formats.values import Array
from tb_modelview.model import op_groups as groups
from tb_modelview.model.body import Node
from tb_modelview.model.frames import loop_frames
from tb_modelview.model.inlined import Branch
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.refs import Tensor, tensor_name
from tb_modelview.model.signatures import TensorSpec
from tb_modelview.model.tracing import passed_input
from tb_modelview.runtime.exchange import Job
from tb_modelview.runtime.session import as_array, load, without_rewriting
from tb_modelview.transforms.closing import closed
from tb_modelview.transforms.extract import Flow, signature_flow
from tb_modelview.transforms.taps import Tap, hands_on, is_write, tapped

Arrays = dict[str, Array]


class Watched:
    """`outer` are the tensors to give, with the outputs; `inner` those that cannot be fetched."""

    def __init__(
        self,
        meta: MetaGraph,
        job: Job,
        fed: list[str],
        outer: Mapping[str, Tensor],
        inner: Mapping[str, Tensor],
    ) -> None:
        self._graph, self._inner, self._keys = meta.graph, inner, list(job.outputs)
        specs = {
            k: TensorSpec(name=tensor_name(t), dtype=None, shape=None) for k, t in outer.items()
        }
        inputs = {key: job.signature.inputs[key] for key in fed}
        flow = signature_flow(meta.graph, replace(job.signature, inputs=inputs, outputs=specs))
        self._flow = flow.inlined(meta.graph, open_branches=True)
        self._record = _Record(meta, self._flow)
        self._values: dict[Tensor, list[Array]] = {}
        self._bytes = 0
        with tf.Graph().as_default() as self._keeper:  # of the function, for as long as it lives
            token = tf.compat.v1.py_func(self._on_tap, [], []).get_attr("token").decode()
        self._tapped, self._taps = tapped(
            meta.graph, self._flow, token, set(inner.values()), job.options["first_nan"]
        )
        graph = closed(meta.graph, self._tapped)
        meta.model.source.restore_tensors(graph)
        self._loaded = load(meta, job, graph, without_rewriting())

    def __call__(self, inputs: Arrays) -> Arrays:
        """A tensor of a loop has one more axis, for its rounds; one that never ran is left out."""
        self._values, self._bytes = {}, 0
        self._record.start(inputs)
        feeds = {self._flow.inputs[key]: value for key, value in inputs.items()}
        found = self._loaded.run(self._tapped.outputs, feeds)
        limits.require(self._bytes, limits.RUN_BYTES, "Bytes of fetched tensors")
        for label, tensor in self._inner.items():
            values = self._values.get(tensor, [])
            if values and not self._record.loops_around(tensor[0]):
                found[label] = values[0]
            elif len({value.shape for value in values}) == 1:
                found[label] = np.stack(values)
            else:
                found |= {f"{label}[{index}]": value for index, value in enumerate(values)}
        return found

    def why_no_value(self, label: str) -> str | None:
        if self._inner[label][0] not in self._flow.body.nodes:
            return "it is in a TF1 loop or branch, which computes only what an output needs"
        has_run = self._inner[label] in self._values
        return None if has_run else "on these inputs, its branch or loop did not run"

    def weight_read_by(self, culprit: Seen) -> str | None:
        """The variable, if the node only hands on values that were stored in it."""
        node = culprit.node
        is_reading = node.op in groups.READS or "Gather" in node.op
        source = self._flow.tracer.source_node(node.inputs[0]) if is_reading else None
        return source.name if source and source.op in groups.VARIABLES else None

    def blame(self) -> Blame | None:
        """Of the last call."""
        return blame(self._graph, (self._record.of(self._flow.outputs[k]) for k in self._keys))

    def _on_tap(self, number: Any, *given: Any) -> None:
        tap, values = self._taps[int(number)], [as_array(value) for value in given]
        if tap.kind != "fetched":
            self._record.note(tap, values)
            return
        self._bytes += values[0].nbytes
        if self._bytes <= limits.RUN_BYTES:
            dtype = numpy_dtype(self._graph.output_dtype(tap.node, tap.ports[0]) or "")
            self._values.setdefault((tap.node.name, tap.ports[0]), []).append(
                values[0].astype(dtype)
            )


class _Record:
    """What each tensor was when it was last computed. A bad one remembers what it came from."""

    def __init__(self, meta: MetaGraph, flow: Flow) -> None:
        self._graph, self._flow = meta.graph, flow
        self._frames = loop_frames(flow.body)
        self._latest: dict[Tensor, Seen | None] = {}
        self._rounds: dict[str, int] = {}  # that have begun, of each loop that is running
        self._entered: dict[str, Branch] = {}  # the last body of each If or While that is running
        self._clock = itertools.count()

    def start(self, inputs: Arrays) -> None:
        self._latest, self._rounds, self._entered = {}, {}, {}
        for key, value in inputs.items():
            name, port = self._flow.inputs[key]
            self._latest[name, port] = seen(self._flow.body.nodes[name], port, as_array(value), ())

    def of(self, tensor: Tensor) -> Seen | None:
        nodes = self._flow.body.nodes
        while tensor not in self._latest and hands_on(self._graph, self._flow, nodes[tensor[0]]):
            tensor = passed_input(nodes[tensor[0]], tensor[1]) or tensor
        return self._latest.get(tensor)

    def loops_around(self, name: str) -> list[str]:
        """From the outermost in."""
        loops = list(self._frames.get(name, ()))
        while branch := self._flow.branch_of.get(name):
            name = branch.owner
            if self._flow.body.nodes[name].op in groups.LOOPS:
                loops = [*self._frames.get(name, ()), name, *loops]
        return list(dict.fromkeys(loops))

    def note(self, tap: Tap, values: list[Array]) -> None:
        node = tap.node
        if tap.branch:
            self._enter(tap.branch, node)
        elif tap.kind == "round":
            frame = self._frames[node.name][-1]
            self._rounds[frame] = self._rounds.get(frame, 0) + 1 if values[0] else 0
        elif node.op in groups.MERGES:
            self._latest[node.name, 0] = self.of(node.inputs[int(values[0])])
        elif node.name in self._entered:
            self._leave(node)
        else:
            self._ran(node, dict(zip(tap.ports, values, strict=True)))

    def _enter(self, branch: Branch, owner: Node) -> None:
        before = self._entered.get(owner.name) if owner.op in groups.LOOPS else None
        given = branch.outer if before is None else self._handed_on(before)
        for name, value in zip(branch.arguments, [*map(self.of, given)], strict=True):
            self._latest[name, 0] = value
        self._entered[owner.name] = branch
        if branch.role == "body":
            self._rounds[owner.name] = self._rounds.get(owner.name, 0) + 1

    @staticmethod
    def _handed_on(branch: Branch) -> list[Tensor]:
        """A loop's condition leaves its variables as they are."""
        return [(name, 0) for name in branch.arguments] if branch.role == "cond" else branch.results

    def _leave(self, owner: Node) -> None:
        self._rounds.pop(owner.name, None)
        for port, tensor in enumerate(self._handed_on(self._entered.pop(owner.name))):
            self._latest[owner.name, port] = self.of(tensor)

    def _ran(self, node: Node, values: dict[int, Array]) -> None:
        variable = self._flow.tracer.source(node.inputs[0]) if node.inputs else None
        inputs, time = [self.of(tensor) for tensor in node.inputs], next(self._clock)
        if variable and (is_write(node.op) or node.op in ("ReadVariableOp", "ResourceGather")):
            inputs[0] = self._latest.get(variable)
        iterations = {
            loop.removesuffix("/while_context"): max(self._rounds.get(loop, 0) - 1, 0)
            for loop in self.loops_around(node.name)
        }
        if variable and is_write(node.op):
            is_whole = node.op in groups.ASSIGNS
            held = inputs[1] if is_whole else seen(node, 0, None, inputs, time, iterations)
            self._latest[variable] = self._latest[node.name, 0] = held
            return
        for port, (name, _) in enumerate(self._graph.output_names(node)):
            # A TensorArray's flow stands for its items.
            is_list = name.startswith("flow") or self._graph.output_dtype(node, port) == "variant"
            value = None if is_list else values.get(port)
            if value is not None or is_list:
                self._latest[node.name, port] = seen(node, port, value, inputs, time, iterations)
