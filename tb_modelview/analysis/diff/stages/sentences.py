"""The difference between two stages in a few sentences."""

from collections.abc import Iterator, Sequence

from tb_modelview.analysis.diff.result import LayerMatch
from tb_modelview.analysis.diff.stages.weights import WeightComparison
from tb_modelview.analysis.diff.values import WeightChange
from tb_modelview.analysis.diff.wording import share_text
from tb_modelview.phrases import counted, listed

NOT_COMPARED = (
    "Vocabularies and settings such as strides are not compared. Running both shows them."
)


def _largest(changes: Sequence[WeightChange]) -> str:
    """A kernel says more than a bias, whose norm may be near zero."""
    most = max(changes, key=lambda c: ("," in (c.before or ""), c.relative_difference or 0))
    text = (most.old_name or most.name) + share_text(most)
    return f"such as {text}" if len(changes) > 1 else text


def weight_sentences(weights: WeightComparison) -> Iterator[str]:
    by_status: dict[str, list[WeightChange]] = {}
    for change in weights.changes:
        by_status.setdefault(change.status, []).append(change)
    if changed := by_status.get("changed"):
        count = counted(len(changed), "weight")
        yield f"{count} changed by more than conversion explains, {_largest(changed)}."
    if moved := by_status.get("moved"):
        names = listed(weight.old_name or weight.name for weight in moved)
        yield f"{counted(len(moved), 'weight')} kept the values but changed place: {names}."
    if unmatched := by_status.get("unmatched"):
        names = listed(weight.name for weight in unmatched)
        yield f"{counted(len(unmatched), 'weight')} could not be matched: {names}."
    if rounded := by_status.get("rounded"):
        count = counted(len(rounded), "weight")
        yield f"{count} moved only by rounding to a smaller type, {_largest(rounded)}."
    if equal := by_status.get("unchanged"):
        yield f"{counted(len(equal), 'weight')} stayed the same."
    if weights.folded_count:
        count = counted(weights.folded_count, "kernel")
        yield f"Batch normalization or other scaling is folded into {count}."


def layer_sentences(layers: Sequence[LayerMatch], other_signatures: list[str]) -> Iterator[str]:
    for which, names in (
        ("old", [match.old[0] for match in layers if not match.new]),
        ("new", [match.new[0] for match in layers if not match.old]),
    ):
        if names:
            count = counted(len(names), "layer")
            yield f"No counterpart was found for {count} of the {which} model: {listed(names)}."
    if others := listed(dict.fromkeys(other_signatures)):
        yield f"One signature is compared, and not {others}."
    yield NOT_COMPARED
