"""The weights alone, where one side or both is a bare checkpoint."""

from typing import NamedTuple

from tb_modelview.analysis.diff import unread
from tb_modelview.analysis.diff.result import Diff, Figure, all_but_unchanged, breaks, counts
from tb_modelview.analysis.diff.sentences import weight_sentences
from tb_modelview.analysis.diff.values import Side, weight_changes
from tb_modelview.analysis.diff.weight_pairs import compared_weights, pairs_without_graph
from tb_modelview.analysis.weights.listing import Weight, WeightStore
from tb_modelview.analysis.weights.store import model_weights
from tb_modelview.errors import Refused
from tb_modelview.findings import worst_first
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.phrases import counted, listed


class Weighted(NamedTuple):
    name: str
    store: WeightStore
    is_model: bool


def weighted(meta: MetaGraph) -> Weighted:
    if meta.model.kind == "tflite":
        step = "Compare it with the model that those weights belong to."
        raise Refused(
            f"{meta.model} has transposed and folded weights, which takes a graph to undo. {step}"
        )
    return Weighted(str(meta.model), model_weights(meta), meta.model.kind != "keras_weights")


def diff_weights(old: Weighted, new: Weighted) -> Diff:
    before, after = Side(old.store), Side(new.store)
    pairs = pairs_without_graph(old.store, _weights(old), new.store, _weights(new))
    aside = [a for a, b in pairs if a and not b and _is_of_the_training(a, old, new)]
    aside += [b for a, b in pairs if b and not a and _is_of_the_training(b, new, old)]
    left_out = set(map(id, aside))
    weights = weight_changes(
        before, after, [(a, b) for a, b in pairs if id(a or b) not in left_out]
    )
    changed = all_but_unchanged(weights)
    old_gaps = unread.of_the("old", unread.gaps(before, None))
    new_gaps = unread.of_the("new", unread.gaps(after, None))
    faults = [*new_gaps, *unread.of_the("new", unread.bad_numbers(after))]
    summary = list(weight_sentences(changed, has_layers=False))
    if equal := len(weights) - len(changed):
        summary.append(
            f"{counted(equal, 'tensor')} {'is' if equal == 1 else 'are'} equal, bit for bit."
        )
    if aside:
        names = listed((weight.name for weight in aside), 3)
        summary.append(
            f"Left aside: {counted(len(aside), 'tensor')} that one side lacks ({names})."
        )
    is_complete = not (old_gaps or new_gaps)
    parameters = [side.store.listing.parameter_count for side in (old, new)]
    return Diff(
        old=old.name,
        new=new.name,
        compared="weights",
        identical=is_complete and not changed,
        complete=is_complete,
        breaking=breaks(faults),
        summary=tuple(summary),
        findings=worst_first([*faults, *old_gaps]),
        figures=(Figure(name="parameters", before=parameters[0], after=parameters[1]),),
        ops_added=(),
        ops_removed=(),
        op_definitions=(),
        nodes=(),
        changed_layers=(),
        weight_counts=counts(weights),
        weights=tuple(changed),
    )


def _is_of_the_training(weight: Weight, own: Weighted, other: Weighted) -> bool:
    """An export seldom has the optimizer and the counters of the training that it came from."""
    is_counter = other.is_model and weight.shape == ()
    return is_counter or ((own.is_model or other.is_model) and weight.role != "parameter")


def _weights(side: Weighted) -> list[Weight]:
    found = [w for w in compared_weights(side.store) if w.role != "duplicate"]
    if not found and not side.store.listing.findings:
        raise Refused(f"{side.name} has no weights to compare with a checkpoint's.")
    return found
