"""Whether requests can be joined into a batch and their answers cut apart again."""

from collections.abc import Iterator

from tb_modelview.analysis.dataflow.flows import joints
from tb_modelview.analysis.targets.serving.rows import BATCHES, Rows
from tb_modelview.findings import Finding
from tb_modelview.model import op_groups as groups
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.signatures import Signature
from tb_modelview.phrases import listed, shape_text
from tb_modelview.transforms.extract import Flow
from tb_modelview.transforms.joint import Joint

_OPEN_EVERY_TENSOR = "Batching needs an open first dimension on every tensor."


def batching_findings(meta: MetaGraph) -> Iterator[Finding]:
    for shared in joints(meta) if meta.signatures else ():
        trial = None
        for signature in shared.signatures:
            if reasons := _declared_obstacles(signature):
                yield _not_batchable(signature, reasons, _OPEN_EVERY_TENSOR)
            else:
                trial = trial or _Trial(meta, shared)
                yield trial.finding(signature)


def _declared_obstacles(signature: Signature) -> list[str]:
    specs = [*signature.inputs.items(), *signature.outputs.items()]
    reasons = [
        f'"{key}" is {spec.composite or shape_text(spec.shape)}'
        for key, spec in specs
        if spec.composite or (spec.shape is not None and spec.shape[:1] != (-1,))
    ]
    return reasons if signature.inputs else [*reasons, "there is no input"]


def _not_batchable(
    signature: Signature, reasons: list[str], step: str, nodes: tuple[str, ...] = ()
) -> Finding:
    message = f"Requests cannot be batched: {listed(reasons)}."
    return Finding(
        "not-batchable", "info", message, nodes=nodes, next_step=step, signatures=(signature.key,)
    )


def _unknown(signature: Signature, reason: str, nodes: tuple[str, ...] = ()) -> Finding:
    message = f"Whether requests can be batched is not known: {reason}."
    return Finding("batching-unknown", "info", message, nodes=nodes, signatures=(signature.key,))


class _Trial:
    def __init__(self, meta: MetaGraph, shared: Joint) -> None:
        self._shared = shared
        self._rows = rows = Rows(meta, shared)
        used = _giving_values(shared.flow)
        self._culprits = shared.finder(
            lambda n: n.name in rows.conflicts or (n.name in used and rows.are_mixed_by(n))
        )
        self._suspects = shared.finder(lambda n: n.name in used and rows.may_be_mixed_by(n))

    def finding(self, signature: Signature) -> Finding:
        ends, flow, rows = self._shared.ends[signature.key], self._shared.flow, self._rows
        outputs = {key: flow.outputs[end] for key, end in ends.outputs.items()}
        counts = {key: rows.counts(tensor) for key, tensor in outputs.items()}
        if wrong := [key for key, each in counts.items() if -1 not in each and each != BATCHES]:
            reasons = [f'"{key}" does not have one row for each row of input' for key in wrong]
            return _not_batchable(signature, reasons, "Keep the batch as the first dimension.")
        if wide := [key for key, tensor in outputs.items() if any(rows.axes(tensor))]:
            reasons = [f'a row of "{key}" grows with the batch' for key in wide]
            return _not_batchable(signature, reasons, "Leave batching off.")
        if culprits := self._culprits(signature.key):
            first = culprits[0]
            is_conflict = first.name in rows.conflicts
            how = "takes only some batch sizes" if is_conflict else "works across the rows"
            nodes = tuple(node.origin for node in culprits)
            return _not_batchable(signature, [f"a {first.op} {how}"], "Leave batching off.", nodes)
        if unknown := [f'"{key}"' for key, each in counts.items() if -1 in each]:
            reason = f"the rows of {listed(unknown)} do not follow from the shapes"
            return _unknown(signature, reason)
        if suspects := self._suspects(signature.key):
            reason = f"a {suspects[0].op} may let one row affect another"
            return _unknown(signature, reason, tuple(node.origin for node in suspects))
        is_ragged = any(-1 in (spec.shape or ())[1:] for spec in signature.inputs.values())
        message = f"Requests can be batched{', if they are padded' if is_ragged else ''}."
        return Finding("batchable", "info", message, signatures=(signature.key,))


def _giving_values(flow: Flow) -> set[str]:
    """The nodes whose values reach an output, and are not only checked or measured."""
    results: dict[str, list[str]] = {}
    for branch in flow.branches:
        results.setdefault(branch.owner, []).extend(name for name, _ in branch.results)
    pending = [name for name, _ in flow.outputs.values()]
    found = set(pending)
    for name in pending:
        node = flow.body.nodes.get(name)
        if node is not None and node.op not in groups.MEASURING:
            fresh = {*(source for source, _ in node.inputs), *results.get(name, ())} - found
            found.update(fresh)
            pending += fresh
    return found
