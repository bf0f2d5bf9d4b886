"""The public face. Methods import what they need: start-up is most of a command's time."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from tb_modelview import limits
from tb_modelview.analysis.structure.paging import Query
from tb_modelview.errors import ModelViewError
from tb_modelview.model.questions import require_answer
from tb_modelview.model.stored import StoredModel, Tags
from tb_modelview.operations.opening import open_model
from tb_modelview.operations.writing import Progress, silent
from tb_modelview.results import to_json
from tb_modelview.shapes.inputs import InputShapes, Overrides, overrides
from tb_modelview.storage.locate import PathLike, locate

if TYPE_CHECKING:
    from tb_modelview.analysis.audit.auditor import Audit
    from tb_modelview.analysis.calling.requests import Request
    from tb_modelview.analysis.calling.usage import Signatures
    from tb_modelview.analysis.cost.summary import Summary
    from tb_modelview.analysis.cost.timing import Profile
    from tb_modelview.analysis.cost.totals import Cost
    from tb_modelview.analysis.diff.result import Diff
    from tb_modelview.analysis.overview.inspection import Overview
    from tb_modelview.analysis.structure.collections import Collection
    from tb_modelview.analysis.structure.op_list import OpList
    from tb_modelview.analysis.structure.ops import NodeTable, OpCounts, TensorTable
    from tb_modelview.analysis.targets.check import Check
    from tb_modelview.analysis.weights.listing import Weights, WeightStore
    from tb_modelview.formats.values import Array
    from tb_modelview.operations.convert import Conversion
    from tb_modelview.operations.freeze import Frozen
    from tb_modelview.operations.gate.judging import Gate
    from tb_modelview.operations.input_formats import Inputs
    from tb_modelview.operations.listing import Listing
    from tb_modelview.operations.report.writing import Report
    from tb_modelview.operations.run import Run
    from tb_modelview.operations.scan import ScanRow
    from tb_modelview.operations.to_events import EventFiles

__all__ = ["Model", "ModelViewError", "diff", "gate", "ls", "open", "scan", "to_json", "weights"]


def open(path: PathLike, tags: Tags = None, *, meta_graph: int | None = None) -> Model:
    """Opens a model's file, folder, archive or URL. `tags` or a position picks a meta graph."""
    return Model(open_model(locate(path)), tags, meta_graph)


def ls(root: PathLike) -> Listing:
    """Every model under `root`, with a reason for each that cannot be opened."""
    from tb_modelview.operations.discover import list_models

    return list_models(locate(root))


def scan(
    root: PathLike,
    *,
    scheduler: str | None = None,
    on_found: Callable[[int], None] = lambda count: None,
    wait: float = 20,
    progress: Progress = silent,
) -> Iterator[ScanRow]:
    """One row for each model under `root`, from all cores or from a Dask cluster.

    A cluster that has no worker for `wait` seconds is refused.
    """
    from tb_modelview.operations.scan import scan

    return scan(root, scheduler, on_found, wait, progress)


def weight_store(path: PathLike, tags: Tags = None, meta_graph: int | None = None) -> WeightStore:
    from tb_modelview.operations.saving import open_weights

    return open_weights(locate(path), tags, meta_graph).store


def weights(path: PathLike, *, stats: bool = False, dequantize: bool = False) -> Weights:
    """Like `Model.weights`, but a bare checkpoint is accepted too."""
    from tb_modelview.analysis.weights.store import with_statistics

    store = weight_store(path)
    return with_statistics(store, dequantize) if stats else store.listing


def diff(
    old: Model | PathLike,
    new: Model | PathLike,
    *,
    run: bool = False,
    layers: bool = False,
    atol: float | None = None,
    rtol: float | None = None,
    progress: Progress = silent,
    **run_options: Any,
) -> Diff:
    """What changed. Either may be a bare checkpoint, and then the weights are compared.

    With `run`, both also run on the same inputs; see `Model.run` for the options. `layers` then
    gives the error after each layer.
    """
    from tb_modelview.operations.compare import CompareOptions, compare, opened_side

    signature, shapes = run_options.pop("signature", None), run_options.pop("input_shapes", None)
    options = CompareOptions(
        is_picked=all(isinstance(side, Model) and side._is_picked for side in (old, new)),
        signature=signature,
        shapes=overrides(shapes),
        run=run,
        layers=layers,
        atol=atol,
        rtol=rtol,
        running=run_options,
    )
    a, b = (s._meta if isinstance(s, Model) else opened_side(locate(s)) for s in (old, new))
    return compare(a, b, options, progress)


def gate(
    new: Model | PathLike,
    *,
    base: Model | PathLike | None = None,
    policy: PathLike | None = None,
    report: PathLike | None = None,
    force: bool = False,
    trust: bool = False,
    imports: Sequence[str] = (),
    timeout: float = limits.JOB_SECONDS,
    progress: Progress = silent,
) -> Gate:
    """One verdict on a release. `policy` is a TOML file; `trust` and the rest are for its inputs.

    `report` is an HTML file to write, as `Model.report` does, with the verdict on top.
    """
    from tb_modelview.operations.gate.judging import gate
    from tb_modelview.operations.gate.policy import Policy, read_policy
    from tb_modelview.operations.gate.steps import Release

    rules = Policy() if policy is None else read_policy(locate(policy))
    model = _opened(new)
    release = Release(
        model=model._stored,
        meta=model._meta,
        metas=model._metas,
        base=None if base is None else _opened(base)._meta,
        is_picked=model._is_picked,
        running={"trust": trust, "imports": imports, "timeout": timeout},
    )
    if report is None:
        return gate(release, rules, progress)
    from tb_modelview.operations.report.writing import reported_gate

    return reported_gate(release, rules, policy, report, force, progress)


def _opened(model: Model | PathLike) -> Model:
    return model if isinstance(model, Model) else open(model)


class Model:
    """One model, made by `open`. Results are frozen dataclasses; `to_json` gives their JSON."""

    def __init__(self, stored: StoredModel, tags: Tags = None, index: int | None = None) -> None:
        self._choice: dict[str, Any] = {"tags": tags, "index": index}
        self._load(stored)

    def _load(self, stored: StoredModel) -> None:
        self._stored = stored
        self._meta = stored.select(**self._choice)
        self._is_picked = any(choice is not None for choice in self._choice.values())
        self._metas = [self._meta] if self._is_picked else stored.meta_graphs

    def _shapes(self, signature: str | None, shapes: InputShapes) -> Overrides:
        from tb_modelview.analysis.naming.ends import keyed_shapes
        from tb_modelview.analysis.naming.resolver import Resolver

        if not shapes:
            return ()
        resolver = Resolver(self._meta, signature)
        return keyed_shapes(resolver, self._meta.signature(signature), overrides(shapes))

    def __repr__(self) -> str:
        return f"<Model {self._stored} ({self._stored.kind}, {self._meta.label})>"

    def _repr_html_(self) -> str:
        """The table is for viewers that run no scripts, such as GitHub's."""
        from tb_modelview.analysis.overview.notebook import summary_html
        from tb_modelview.operations.report.contents import Topic, contents
        from tb_modelview.operations.report.page import framed

        topic = Topic(model=self._stored, meta=self._meta)
        return summary_html(self.inspect()) + framed(contents(topic, silent))

    def report(
        self,
        out: PathLike,
        *,
        base: Model | PathLike | None = None,
        force: bool = False,
        progress: Progress = silent,
    ) -> Report:
        """Writes the tab's views of this model, and its changes since `base`, as one HTML file."""
        from tb_modelview.operations.report.contents import Topic
        from tb_modelview.operations.report.writing import ReportFile

        old = None if base is None else _opened(base)._meta
        topic = Topic(model=self._stored, meta=self._meta, base=old, is_picked=self._is_picked)
        return ReportFile(out, force, [self._meta, old]).write(topic, progress)

    def inspect(self) -> Overview:
        """Kind, sizes, findings and every meta graph, or the one that was picked."""
        from tb_modelview.analysis.overview.inspection import overview

        name = "overview" if len(self._metas) == 1 else "overview of all"
        return self._meta.memo.only(name, lambda: overview(self._stored, self._metas))

    def signatures(self, signature: str | None = None) -> Signatures:
        """Inputs, outputs, `tf.Example` features and code to call each signature."""
        from tb_modelview.analysis.calling.usage import signatures

        return signatures(self._meta, signature)

    def ops(self, signature: str | None = None) -> OpCounts:
        """The number of nodes of each op, in the whole graph or in what a signature reaches."""
        from tb_modelview.analysis.structure.ops import op_counts

        return op_counts(self._meta, signature)

    def nodes(
        self,
        signature: str | None = None,
        *,
        op: str | None = None,
        sources: bool = False,
        **query: Any,
    ) -> NodeTable:
        """`query` takes `search`, `sort`, `offset` and `limit`. Sources have no inputs."""
        from tb_modelview.analysis.structure.ops import node_table

        return node_table(self._meta, Query(**query), signature, op, sources)

    def tensors(
        self, signature: str | None = None, *, input_shapes: InputShapes = None, **query: Any
    ) -> TensorTable:
        """The dtype and inferred shape of every tensor. `query` is as for `nodes`."""
        from tb_modelview.analysis.structure.ops import tensor_table

        return tensor_table(
            self._meta, Query(**query), signature, self._shapes(signature, input_shapes)
        )

    def text(
        self, node: str | None = None, *, function: str | None = None, signature: str | None = None
    ) -> str:
        """A node, by any of its names, or a function as protobuf text, without weights."""
        from tb_modelview.analysis.naming.source_text import source_text

        return source_text(self._meta, node, function, signature).text

    def op_list(self) -> OpList:
        """The stripped op list as computed, beside the stored one."""
        from tb_modelview.analysis.structure.op_list import op_list

        return op_list(self._meta)

    def op_list_bytes(self, *, text: bool = False) -> bytes:
        """The computed stripped op list as an OpList message."""
        from tb_modelview.operations.writing import encoded
        from tb_modelview.transforms.wrap import stripped_op_list

        require_answer(self._stored, "op_list_file")
        return b"".join(encoded(stripped_op_list(self._meta.graph), "text" if text else "binary"))

    def write_op_list(self, out: PathLike, *, force: bool = False) -> None:
        """Writes the computed stripped op list: binary if `out` ends in `.pb`, else text."""
        from tb_modelview.operations.saving import save_op_list

        save_op_list(self._meta, out, force)

    def collections(self) -> tuple[Collection, ...]:
        """Every collection, with variables, savers and assets decoded."""
        from tb_modelview.analysis.structure.collections import collections

        return collections(self._meta)

    def weights(self, *, stats: bool = False, dequantize: bool = False) -> Weights:
        """Stored tensors and lookup tables. `stats` reads every value and checks the checksums."""
        from tb_modelview.analysis.weights.store import measured_weights, model_weights

        if stats:
            return measured_weights(self._meta, dequantize)
        return model_weights(self._meta).listing

    def weight(self, name: str, *, dequantize: bool = False) -> Array:
        """The values of one stored tensor, by its key or name, or by any name of its node."""
        from tb_modelview.analysis.naming.tensors import weight_key
        from tb_modelview.analysis.weights.store import model_weights

        return model_weights(self._meta).values(weight_key(self._meta, name), dequantize).whole()

    def summary(
        self,
        signature: str | None = None,
        *,
        depth: int | None = None,
        input_shapes: InputShapes = None,
    ) -> Summary:
        """The layers as their author wrote them. One that lies `depth` deep is a single row."""
        from tb_modelview.analysis.cost.summary import summary
        from tb_modelview.analysis.dataflow.flows import Subject

        subject = Subject(self._meta.signature(signature).key)
        return summary(self._meta, subject, self._shapes(signature, input_shapes), depth)

    def cost(self, signature: str | None = None, *, input_shapes: InputShapes = None) -> Cost:
        """FLOPs, parameters and activation bytes of one call. An open batch size counts as 1."""
        from tb_modelview.analysis.cost.totals import cost
        from tb_modelview.analysis.dataflow.flows import Subject

        return cost(
            self._meta,
            Subject(self._meta.signature(signature).key),
            self._shapes(signature, input_shapes),
        )

    def check(
        self,
        target: str = "tf:latest",
        *,
        device: str | None = None,
        confirm: bool = False,
        inputs: Inputs | None = None,
        signature: str | None = None,
        input_shapes: InputShapes = None,
        seed: int = 0,
        trust: bool = False,
        imports: Sequence[str] = (),
        timeout: float = limits.JOB_SECONDS,
        progress: Progress = silent,
    ) -> Check:
        """Whether it will load on a target, such as `tf:1.15`, `serving:2.15` or `tflite`.

        With `confirm` the real runtime decides, in a child process; the options after it are for
        that, and as in `run`.
        """
        from tb_modelview.operations.checking import advised_check

        if not confirm:
            return advised_check(self._meta, target, device)
        from tb_modelview.operations import confirm as trials
        from tb_modelview.operations.run import RunOptions

        options = RunOptions(
            signature=signature,
            inputs=inputs,
            shapes=self._shapes(signature, input_shapes),
            seed=seed,
            trust=trust,
            imports=imports,
            timeout=timeout,
        )
        return trials.confirm(self._meta, target, device, options, progress)

    def audit(self) -> Audit:
        """What the model could do to the machine that loads it."""
        from tb_modelview.analysis.audit.auditor import audit

        return audit(self._meta)

    def request(
        self, signature: str | None = None, *, input_shapes: InputShapes = None, seed: int = 0
    ) -> Request:
        """A valid TF Serving request."""
        from tb_modelview.analysis.calling.requests import request

        return request(
            self._meta,
            self._meta.signature(signature, must_be_clear=True),
            seed,
            self._shapes(signature, input_shapes),
        )

    def write_warmup(
        self,
        out: PathLike | None = None,
        *,
        signature: str | None = None,
        input_shapes: InputShapes = None,
        seed: int = 0,
        force: bool = False,
    ) -> str:
        """Writes TF Serving's warmup file, by default into the model, and returns its path."""
        from tb_modelview.operations.warmup import write_warmup

        path = write_warmup(
            self._meta, signature, out, seed, self._shapes(signature, input_shapes), force
        )
        if self._stored.folder and self._stored.folder.contains(locate(path)):
            self._load(open_model(self._stored.file.location))  # it has one file more
        return path

    def convert(
        self, out: PathLike, *, force: bool = False, progress: Progress = silent, **options: Any
    ) -> Conversion:
        """Writes the model in another kind or encoding. docs/api.md lists the options."""
        from tb_modelview.operations.convert import convert
        from tb_modelview.operations.converted import ConvertOptions

        return convert(
            self._stored, out, ConvertOptions(**{**self._choice, **options}), force, progress
        )

    def extract(
        self,
        out: PathLike,
        *,
        signature: str | None = None,
        inputs: Sequence[str] = (),
        outputs: Sequence[str] = (),
        force: bool = False,
    ) -> Conversion:
        """Writes what lies between some tensors as a GraphDef."""
        from tb_modelview.operations.extract import extract

        return extract(
            self._meta, out, signature=signature, inputs=inputs, outputs=outputs, force=force
        )

    def to_events(self, out: PathLike, *, force: bool = False) -> EventFiles:
        """Writes the graphs as event files, for a TensorBoard without this plugin."""
        from tb_modelview.operations.to_events import to_events

        return to_events(self._stored, self._metas, out, force)

    def freeze(
        self,
        out: PathLike,
        *,
        signature: str | None = None,
        inputs: Sequence[str] = (),
        outputs: Sequence[str] = (),
        input_shapes: InputShapes = None,
        bind: Mapping[str, Any] | None = None,
        checkpoint: PathLike | None = None,
        pass_state: bool = False,
        optimize: bool = False,
        verify: bool = True,
        sample: Inputs | None = None,
        seed: int = 0,
        trust: bool = False,
        imports: Sequence[str] = (),
        timeout: float = limits.JOB_SECONDS,
        force: bool = False,
        progress: Progress = silent,
    ) -> Frozen:
        """Writes one GraphDef with the variables as constants, and verifies it."""
        from tb_modelview.operations.freeze import freeze
        from tb_modelview.operations.freeze_plan import FreezeOptions

        options = FreezeOptions(
            signature=signature,
            inputs=inputs,
            outputs=outputs,
            shapes=overrides(input_shapes),
            bind=bind or {},
            checkpoint=checkpoint,
            pass_state=pass_state,
            optimize=optimize,
            verify=verify,
            sample=sample,
            seed=seed,
            trust=trust,
            imports=imports,
            timeout=timeout,
        )
        return freeze(self._meta, out, options, force, progress)

    def run(
        self,
        inputs: Inputs | None = None,
        *,
        signature: str | None = None,
        input_shapes: InputShapes = None,
        seed: int = 0,
        batch_size: int | None = None,
        fetch: Sequence[str] = (),
        first_nan: bool = False,
        trust: bool = False,
        imports: Sequence[str] = (),
        timeout: float = limits.JOB_SECONDS,
        out: PathLike | None = None,
        force: bool = False,
        progress: Progress = silent,
    ) -> Run:
        """Calls a signature in a child process. The result's `arrays` holds the outputs."""
        from tb_modelview.operations.run import RunOptions, run

        options = RunOptions(
            signature=signature,
            inputs=inputs,
            shapes=self._shapes(signature, input_shapes),
            seed=seed,
            batch_size=batch_size,
            fetch=fetch,
            first_nan=first_nan,
            trust=trust,
            imports=imports,
            timeout=timeout,
        )
        return run(self._meta, options, progress, out, force)

    def profile(
        self,
        inputs: Inputs | None = None,
        *,
        signature: str | None = None,
        input_shapes: InputShapes = None,
        threads: int | None = None,
        runs: int | None = None,
        seed: int = 0,
        trust: bool = False,
        imports: Sequence[str] = (),
        timeout: float = limits.JOB_SECONDS,
        progress: Progress = silent,
    ) -> Profile:
        """The measured time of one call, by layer and by op. An open batch size is made 1."""
        from tb_modelview.operations.profile import profile
        from tb_modelview.operations.run import RunOptions

        options = RunOptions(
            signature=signature,
            inputs=inputs,
            shapes=self._shapes(signature, input_shapes),
            seed=seed,
            trust=trust,
            imports=imports,
            timeout=timeout,
        )
        return profile(self._meta, options, threads, runs, progress)
