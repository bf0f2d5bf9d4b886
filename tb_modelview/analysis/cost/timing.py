"""Measured time by layer and by op, from the time of each kernel that TensorFlow ran."""

import re
import statistics
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from tb_modelview.analysis.cost.by_layer import LayerCosts
from tb_modelview.analysis.layers.entries import Entry
from tb_modelview.findings import Finding
from tb_modelview.formats.dtypes import Shape
from tb_modelview.model import op_groups as groups
from tb_modelview.model.body import Node

_VERSION = re.compile(r"V\d$")
_LEADING = groups.ops("""
    Conv2D Conv3D DepthwiseConv2dNative MatMul BatchMatMul FusedBatchNorm Conv2DBackpropInput
""")
_LONGEST_FUSION = 12  # nodes, with the copies between them
_RUNNING_BODIES = re.compile(r"(Stateless)?(While|If|Case)|BatchFunction")


@dataclass(frozen=True, kw_only=True)
class Kernel:
    node: str | None  # None for one of TensorFlow's own making
    op: str
    seconds: float  # in one call


@dataclass(frozen=True, kw_only=True)
class LayerTime:
    name: str
    kind: str
    seconds: float
    share: float  # of all kernels' time
    flops: int
    complete: bool  # otherwise `flops` is a floor
    fused_into: str | None  # the layer that has some of its time, since one kernel does both
    path: str  # as the explorer names it


@dataclass(frozen=True, kw_only=True)
class OpTime:
    name: str
    seconds: float
    share: float
    kernels: tuple[str, ...]  # as TensorFlow names them, the slowest first


@dataclass(frozen=True, kw_only=True)
class Spread:
    fastest: float
    lower_quartile: float
    upper_quartile: float
    slowest: float


@dataclass(frozen=True, kw_only=True)
class Profile:
    signature: str
    input_shapes: dict[str, Shape]
    runtime: str
    threads: int | None  # None for as many as there are cores
    runs: int
    seconds: float  # the median call
    spread: Spread
    kernel_seconds: float  # in a traced call, where they take turns
    unattributed_share: float  # of that, in no layer
    layers: tuple[LayerTime, ...]
    by_op: tuple[OpTime, ...]
    by_node: dict[str, float]
    findings: tuple[Finding, ...]


def spread_of(seconds: Sequence[float]) -> Spread:
    lower, _, upper = statistics.quantiles(
        [*seconds] * (1 + (len(seconds) < 2)), method="inclusive"
    )
    return Spread(
        fastest=min(seconds), lower_quartile=lower, upper_quartile=upper, slowest=max(seconds)
    )


class Attribution:
    def __init__(self, costs: LayerCosts, kernels: Sequence[Kernel]) -> None:
        self._costs, self._body = costs, costs.tree.flow.body
        self._layers = {node.name: entry for entry in costs.rows for node in entry.nodes}
        self._ran = {kernel.node for kernel in kernels}
        self._by_layer: defaultdict[Entry, float] = defaultdict(float)
        self._by_op: dict[str, defaultdict[str, float]] = {}
        self._fused: dict[Entry, Entry] = {}
        self.by_node: dict[str, float] = {}
        own = [kernel for kernel in kernels if not self._is_counted_within(kernel)]
        self.seconds = sum(kernel.seconds for kernel in own)
        for kernel in own:
            self._add(kernel)

    def _is_counted_within(self, kernel: Kernel) -> bool:
        """The time of a loop that runs as one kernel includes that of the kernels in its body."""
        if not _RUNNING_BODIES.fullmatch(kernel.op):
            return False
        bodies = (
            branch for branch in self._costs.tree.flow.branches if branch.owner == kernel.node
        )
        return any(not self._ran.isdisjoint(branch.nodes) for branch in bodies)

    def _add(self, kernel: Kernel) -> None:
        node = self._body.nodes.get(kernel.node or "")
        members = self._fused_in(node, kernel.op) if node else []
        node = members[-1] if members else None
        self._by_op.setdefault(node.op if node else kernel.op, defaultdict(float))[kernel.op] += (
            kernel.seconds
        )
        worker = node and self._nearest_in_a_layer(node)
        if worker is None:
            return
        layer = self._layers[worker.name]
        self._by_layer[layer] += kernel.seconds
        self.by_node[worker.name] = self.by_node.get(worker.name, 0) + kernel.seconds
        others = (self._layers.get(member.name) for member in members)
        self._fused |= {other: layer for other in others if other and other is not layer}

    def _fused_in(self, last: Node, kernel: str) -> list[Node]:
        """A fused kernel is named after its last node, but the time is that of its leading one,
        such as the convolution. Gives the way from the one back to the other."""
        ways = [[last]]
        for way in ways:
            op = _VERSION.sub("", way[-1].op)
            if op in _LEADING and op in kernel:
                padding = self._body.nodes.get(way[-1].inputs[0][0]) if "Pad" in kernel else None
                return [padding, *way] if padding else way
            if len(way) < _LONGEST_FUSION and len(ways) < _LONGEST_FUSION**2 and kernel[0] == "_":
                names = (name for name, _ in way[-1].inputs if name not in self._ran)
                ways += [[*way, self._body.nodes[n]] for n in names if n in self._body.nodes]
        return [last]

    def _nearest_in_a_layer(self, node: Node) -> Node | None:
        """Reading a weight is the work of the layer that uses it."""
        if node.op in groups.PLACEHOLDERS:
            return None
        pending, met = [node], {node.name}
        for each in pending:
            if each.name in self._layers:
                return each
            if each.op in groups.WIRING:
                users = [u for u in self._body.consumers.get(each.name, ()) if u.name not in met]
                met.update(user.name for user in users)
                pending += users
        return None

    def _share(self, seconds: float) -> float:
        return seconds / self.seconds if self.seconds else 0.0

    @property
    def unattributed_share(self) -> float:
        return max(self._share(self.seconds - sum(self._by_layer.values())), 0.0)

    def layers(self, running: set[str]) -> tuple[LayerTime, ...]:
        """Those with one of these nodes: a training graph has others, which no call runs."""
        rows = [
            LayerTime(
                name=entry.name,
                kind=entry.kind,
                seconds=self._by_layer[entry],
                share=self._share(self._by_layer[entry]),
                flops=row.flops,
                complete=row.complete,
                fused_into=self._fused[entry].name if entry in self._fused else None,
                path=entry.path,
            )
            for entry, row in self._costs.rows.items()
            if any(node.name in running for node in entry.nodes)
        ]
        return tuple(sorted(rows, key=lambda row: -row.seconds))

    def by_op(self) -> tuple[OpTime, ...]:
        rows = [
            OpTime(
                name=op,
                seconds=sum(kernels.values()),
                share=self._share(sum(kernels.values())),
                kernels=tuple(sorted(kernels, key=kernels.__getitem__, reverse=True)),
            )
            for op, kernels in self._by_op.items()
        ]
        return tuple(sorted(rows, key=lambda row: -row.seconds))
