"""What a report holds: the answers of the tab's routes, and an atlas for each of its graphs."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from importlib import metadata
from typing import Any

from tb_modelview import limits
from tb_modelview.analysis.audit.auditor import audit
from tb_modelview.analysis.calling.usage import signatures
from tb_modelview.analysis.cost.summary import Summary, row_count, summary
from tb_modelview.analysis.dataflow.flows import Subject
from tb_modelview.analysis.diff.models import diff
from tb_modelview.analysis.diff.result import Diff
from tb_modelview.analysis.diff.side_by_side import side_by_side
from tb_modelview.analysis.diff.values import WeightChange
from tb_modelview.analysis.overview.inspection import overview, sizes
from tb_modelview.analysis.structure.op_list import op_list
from tb_modelview.analysis.targets.check import default_targets, full_name
from tb_modelview.errors import Changed, ModelViewError, Refused
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.programs.opened import forward_calls, unread_findings
from tb_modelview.model.questions import unanswered
from tb_modelview.model.stored import StoredModel
from tb_modelview.operations.checking import advised_check
from tb_modelview.operations.gate.judging import Gate
from tb_modelview.operations.listing import ModelSummary, TagSetSummary
from tb_modelview.operations.report import graphs, weights
from tb_modelview.operations.report.wording import Rewording
from tb_modelview.operations.writing import Progress
from tb_modelview.phrases import counted, listed
from tb_modelview.results import to_json

_DEPTHS = (None, 4, 3, 2, 1)


@dataclass(frozen=True, kw_only=True)
class Topic:
    model: StoredModel
    meta: MetaGraph
    base: MetaGraph | None = None
    is_picked: bool = False  # a diff then leaves out the other meta graphs
    gate: Gate | None = None
    diff_from: Callable[[MetaGraph], Diff] | None = None  # where a gate has compared already
    targets: Sequence[str] = ()  # beside the usual ones


@dataclass(frozen=True, kw_only=True)
class ReportContents:
    version: str
    model: ModelSummary
    base: ModelSummary | None
    signatures: tuple[str, ...]  # that have a summary and a graph, the default first
    targets: tuple[str, ...]
    default_target: str
    answers: dict[str, Any]  # by route, with its argument after a space
    errors: dict[str, str]  # in place of answers
    left_out: tuple[str, ...]


def contents(topic: Topic, progress: Progress) -> ReportContents:
    return _Collector(topic, progress).everything()


class _Collector:
    def __init__(self, topic: Topic, progress: Progress) -> None:
        self._topic, self._meta, self._progress = topic, topic.meta, progress
        self._answers: dict[str, Any] = {}
        self._errors: dict[str, str] = {}
        self._left_out: list[str] = []
        self._small_moves: list[WeightChange] = []

    def everything(self) -> ReportContents:
        topic, meta = self._topic, self._meta
        has_graph = "graph" not in unanswered(meta.model.kind)
        keys = self._signatures() if has_graph else []
        if others := [other.label for other in meta.siblings if other is not meta]:
            self._left_out.append(
                f"It shows the meta graph {meta.label}; --tags picks {listed(others, 4)}."
            )
        if topic.gate:
            self._answers["gate"] = to_json(topic.gate)
        if has_graph:
            self._add_structure(keys)
        targets = self._add_checks()
        self._add_weights()
        changed = self._add_diff(topic.base) if topic.base else []
        self._add_graphs(keys, [key for key in keys if key in changed])
        self._take_values_out(changed)
        return ReportContents(
            version=metadata.version("tb-modelview"),
            model=_row(meta, [key for key in keys if key in meta.signatures]),
            base=_row(topic.base, []) if topic.base else None,
            signatures=tuple(keys),
            targets=tuple(targets),
            default_target=full_name(next(iter(topic.targets), "tf")),
            answers=self._answers,
            errors=self._errors,
            left_out=tuple(self._left_out),
        )

    def _add(self, key: str, answer: Callable[[], Any]) -> Any:
        """A question that cannot be answered shows its reason, as in the tab."""
        try:
            found = answer()
        except Changed:
            raise
        except ModelViewError as error:
            self._errors[key] = str(error)
            return None
        self._answers[key] = to_json(found)
        return found

    def _signatures(self) -> list[str]:
        keys = list(dict.fromkeys([self._meta.signature().key, *self._meta.signatures]))
        if rest := keys[limits.REPORT_SIGNATURES :]:
            many = counted(len(rest), "further signature")
            self._left_out.append(f"It has no graph or summary of {many}: {listed(rest, 4)}.")
        return keys[: limits.REPORT_SIGNATURES]

    def _add_structure(self, keys: list[str]) -> None:
        meta = self._meta
        self._progress("listing signatures, layers and ops")
        self._add("inspect", lambda: overview(self._topic.model, [meta]))
        self._add("signatures", lambda: signatures(meta, None))
        self._add("op_list", lambda: op_list(meta))
        self._add("audit", lambda: audit(meta))
        closed = unread_findings(meta, forward_calls(meta))
        self._left_out += [f"{each.message} {each.next_step or ''}".strip() for each in closed]
        for key in keys:
            self._add(f"summary {key}", partial(self._summary, key))

    def _summary(self, key: str) -> Summary:
        for depth in _DEPTHS:
            if (rows := row_count(self._meta, Subject(key), depth)) <= limits.REPORT_LAYERS:
                if depth:
                    self._left_out.append(f'The summary of "{key}" goes only {depth} deep.')
                return summary(self._meta, Subject(key), (), depth)
        self._left_out.append(f'It has no summary of "{key}".')
        raise Refused(f"{rows:,} layers are too many for a report. Use `summary`.")

    def _add_checks(self) -> list[str]:
        model = self._meta.model
        if "check" in unanswered(model.kind):
            return []
        usual = default_targets() + ["opencv"] * (model.kind == "graph_def")
        targets = list(dict.fromkeys(map(full_name, [*usual, *self._topic.targets])))
        for target in targets:
            self._progress(f"checking {target}")
            self._add(f"check {target}", partial(advised_check, self._meta, target))
        return targets

    def _add_weights(self) -> None:
        self._progress("reading the weights")
        found = self._add("weights", partial(weights.statistics_of, self._meta))
        if found is None:
            return
        drawn = weights.worth_a_histogram(found)
        self._add("histograms", lambda: weights.histograms(self._meta, drawn[: limits.HISTOGRAMS]))
        if len(drawn) > limits.HISTOGRAMS:
            self._left_out.append(
                f"Only the {limits.HISTOGRAMS:,} largest tensors have histograms."
            )

    def _add_diff(self, base: MetaGraph) -> list[str]:
        """Gives the signatures whose graphs changed."""
        self._progress("comparing with the base")
        comparing = self._topic.diff_from or partial(
            diff, new=self._meta, is_picked=self._topic.is_picked
        )

        def compared() -> Diff:
            changes = comparing(base)
            self._small_moves = weights.small_moves(changes, self._meta)
            return weights.without_moves(changes, self._small_moves)

        found: Diff | None = self._add("diff", compared)
        if found is None:
            return []
        if found.compared == "models":
            self._add("diff_layers", lambda: side_by_side(base, self._meta, None))
        return [change.signature for change in found.nodes]

    def _add_graphs(self, keys: list[str], changed: list[str]) -> None:
        self._progress("laying out the graphs")
        names = list(dict.fromkeys(_linked_names(self._answers)))
        room = limits.REPORT_CARDS // max(len(keys) + len(changed), 1)
        wanted: list[tuple[str, str, MetaGraph | None]] = [
            (f"graph {key}", key, None) for key in keys
        ]
        wanted += [(f"changes {key}", key, self._topic.base) for key in changed]
        for name, key, base in wanted:
            found = self._add(name, partial(graphs.atlas_of, self._meta, key, base, room, names))
            if found and found.sealed:
                what = f'the {"changes" if base else "graph"} of "{key}"'
                sealed = counted(found.sealed, "group")
                self._left_out.append(f"In {what}, {sealed} cannot be opened.")

    def _take_values_out(self, changed: list[str]) -> None:
        """Only a comparison puts any into a sentence."""
        if self._topic.base is None:
            return
        rewording = Rewording([self._topic.base, self._meta], self._small_moves)
        for key in self._answers.keys() & {"gate", "diff", *(f"changes {k}" for k in changed)}:
            self._answers[key] = rewording.without_values(self._answers[key])


_LINKING_KEYS = frozenset({"nodes", "calls", "used_by", "node", "path", "tensor", "new"})


def _linked_names(value: Any, is_link: bool = False) -> Iterator[str]:
    """The names of nodes that the views make links of."""
    if isinstance(value, dict):
        is_tensor = "dtype" in value and "key" not in value
        for key, item in value.items():
            yield from _linked_names(item, key in _LINKING_KEYS or (is_tensor and key == "name"))
    elif isinstance(value, list):
        for item in value:
            yield from _linked_names(item, is_link)
    elif is_link and isinstance(value, str):
        yield value


def _row(meta: MetaGraph, keys: list[str]) -> ModelSummary:
    model = meta.model
    return ModelSummary(
        path=str(model),
        kind=model.kind,
        encoding=model.encoding,
        size=sizes(model).total,
        meta_graphs=(TagSetSummary(label=meta.label, tags=meta.tags, signatures=tuple(keys)),),
        group=str(model),
        unanswered=unanswered(model.kind),
    )
