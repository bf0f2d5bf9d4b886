"""What could not be read of one side, and what is wrong with the values that could."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from tb_modelview.analysis.diff.values import Side
from tb_modelview.analysis.structure.packaging import COPY_AGAIN, asset_findings
from tb_modelview.analysis.weights.store import archive_findings, value_findings
from tb_modelview.errors import Refused, Unreadable
from tb_modelview.findings import Finding
from tb_modelview.formats.checkpoint.tensors import OBJECT_GRAPH_KEY, Checkpoint
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.programs.opened import as_stored, program_calls, unread_findings
from tb_modelview.phrases import counted, listed

_OF_THE = "In the {} model: "
_WITHOUT_VALUES = ("missing-variables", "unreadable-checkpoint")
_DAMAGE = (
    *_WITHOUT_VALUES,
    "missing-shard",
    "truncated-shard",
    "missing-weights",
    "hdf5-link",
    "missing-checkpoint-key",
    "checkpoint-shape-mismatch",
)


def lacks_its_checkpoint(side: Side) -> bool:
    return any(finding.code in _WITHOUT_VALUES for finding in side.store.listing.findings)


def gaps(side: Side, meta: MetaGraph | None, unread_constants: str | None = None) -> list[Finding]:
    """Each leaves an answer incomplete. The side's weights must have been read."""
    found = [finding for finding in side.store.listing.findings if finding.code in _DAMAGE]
    if side.unread and not found:
        name, reason = next(iter(side.unread.items()))
        tensors = f"{counted(len(side.unread), 'tensor')} cannot be read: {listed(side.unread)}"
        found.append(Finding("unread-values", "error", f"{tensors}. Of {name}: {reason}"))
    elif unread_constants:
        found.append(
            Finding("unread-values", "error", f"Constants cannot be read. {unread_constants}")
        )
    found += value_findings(side.corrupt, [], [])
    found += archive_findings(side.store)
    if not found and side.store.checkpoint and _has_a_corrupt_object_graph(side.store.checkpoint):
        message = "A failed checksum in the checkpoint's list of objects."
        found.append(Finding("checksum-failed", "error", message, next_step=COPY_AGAIN))
    return found + [*(asset_findings(meta) if meta else ())]


def _has_a_corrupt_object_graph(checkpoint: Checkpoint) -> bool:
    entry = checkpoint.entries.get(OBJECT_GRAPH_KEY)
    try:
        return entry is not None and checkpoint.checksum_fails(entry)
    except (Unreadable, Refused):
        return True


def bad_numbers(side: Side) -> Iterator[Finding]:
    return value_findings([], side.with_nan, side.with_inf)


def of_the(which: str, findings: Iterable[Finding]) -> list[Finding]:
    """The old model's nodes are not in the model that a reader would look them up in."""
    return [
        replace(f, message=_OF_THE.format(which) + f.message, nodes=f.nodes * (which == "new"))
        for f in findings
    ]


def is_of_the_new(finding: Finding) -> bool:
    return finding.message.startswith(_OF_THE.format("new"))


def closed_programs(old: MetaGraph, new: MetaGraph) -> list[Finding]:
    """These were compared by their bytes, less locations, which tells no more than "changed"."""
    return [
        finding
        for which, meta in (("old", old), ("new", new))
        for finding in of_the(which, unread_findings(as_stored(meta), program_calls(meta)))
    ]
