"""Calling a signature, in the child process."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from tb_modelview import limits
from tb_modelview.analysis.calling.sample_inputs import sample_inputs
from tb_modelview.analysis.naming.resolver import Resolver
from tb_modelview.analysis.weights.statistics import Statistics, statistics
from tb_modelview.analysis.weights.tensor_values import npy_pieces
from tb_modelview.analysis.weights.variables import uninitialized_tables
from tb_modelview.errors import NotFound, Refused
from tb_modelview.findings import Finding, finding_from
from tb_modelview.formats.quantization import Quantization
from tb_modelview.formats.values import Array, Values, array_values, plain
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.refs import Tensor, parse_tensor, tensor_name
from tb_modelview.model.signatures import Signature, TensorSpec, dense_parts
from tb_modelview.operations.batching import (
    ArrayReader,
    Feed,
    Reader,
    reader_for,
    require_batch_size,
    usual_batch_size,
    write_feed,
)
from tb_modelview.operations.input_files import one_call
from tb_modelview.operations.input_formats import Inputs, RowFile, Whole, input_file, open_inputs
from tb_modelview.operations.intake import intake_of
from tb_modelview.operations.outputs import FileOutput
from tb_modelview.operations.quantized_inputs import as_given, quantized_keys, within_ranges
from tb_modelview.operations.staging import execute, require_runnable, stage
from tb_modelview.operations.writing import Progress
from tb_modelview.results import OPTIONAL
from tb_modelview.runtime.batches import joined, read_batches, unjoinable
from tb_modelview.runtime.choosing import runtime_for
from tb_modelview.runtime.exchange import OUTPUTS, Job, dtype_of
from tb_modelview.shapes.inputs import Overrides
from tb_modelview.storage.locate import PathLike
from tb_modelview.storage.scratch import scratch_folder
from tb_modelview.storage.zipping import zip_pieces

_SHOWN = 12


@dataclass(frozen=True, kw_only=True)
class RunOptions:
    signature: str | None = None
    inputs: Inputs | None = None  # by default made up from the seed
    shapes: Overrides = ()
    seed: int = 0
    batch_size: int | None = None  # rows in a call
    fetch: Sequence[str] = ()
    first_nan: bool = False
    trust: bool = False
    imports: Sequence[str] = ()
    timeout: float = limits.JOB_SECONDS


@dataclass(frozen=True, kw_only=True)
class Output:
    dtype: str
    shape: tuple[int, ...]
    values: tuple[Any, ...]  # the first few
    statistics: Statistics | None
    quantization: Quantization | None = field(default=None, metadata=OPTIONAL)


@dataclass(frozen=True, kw_only=True)
class Run:
    signature: str
    loader: str  # session, or python if only that one works; of another format, its runtime
    outputs: dict[str, Output]
    first_nan: str | None  # the node from which a NaN or Inf in an output descends
    first_nan_iterations: dict[str, int] = field(default_factory=dict)  # by loop, from 0
    first_nan_weight: str | None = None  # the variable that holds it, if that node only reads
    findings: tuple[Finding, ...]
    arrays: dict[str, Array] = field(repr=False, compare=False)  # the whole outputs; not in JSON


def given_or_made_up(
    meta: MetaGraph, signature: Signature, options: RunOptions, batch: int = 2
) -> dict[str, Array]:
    """For one call."""
    if options.inputs is None:
        return sample_inputs(meta, signature, options.seed, batch, options.shapes)
    return one_call(options.inputs, intake_of(meta, signature))


def opened_or_made_up(
    meta: MetaGraph, signature: Signature, options: RunOptions
) -> Whole | RowFile:
    if options.inputs is not None:
        return open_inputs(options.inputs)
    if options.batch_size is not None:
        raise Refused("Made-up inputs are not split. Give inputs, or leave out --batch-size.")
    return Whole(value=given_or_made_up(meta, signature, options), is_made_up=True)


def stage_run(
    meta: MetaGraph,
    signature: Signature,
    scratch: Path,
    feed: Feed,
    options: RunOptions,
    *,
    inlined: str | None = None,
    fetch: Mapping[str, Tensor] | None = None,
    is_kept: bool = False,
    real_outputs: bool = False,
    layers: dict[str, Any] | None = None,
) -> Job:
    """`is_kept` is for outputs that are held whole, and compared with those of Python's loader."""
    fetched = {name: tensor_name(tensor) for name, tensor in (fetch or {}).items()}
    return stage(
        "run",
        meta,
        signature,
        scratch,
        imports=options.imports,
        inlined=inlined,
        feed=feed,
        first_sizes=_first_sizes(signature) | dict.fromkeys(fetched, -1),
        fetch=fetched,
        first_nan=options.first_nan,
        is_kept=is_kept,
        real_outputs=real_outputs,
        layers=layers,
        trust=options.trust,
    )


def _first_sizes(signature: Signature) -> dict[str, int]:
    """Of the outputs that are plain tensors; -1 where it is open, or there is no such axis."""
    plain = {key: spec for key, spec in signature.outputs.items() if spec.components is None}
    return {key: (spec.shape or (-1,))[0] for key, spec in plain.items()}


def _batch_size(reader: Reader, called: Signature, options: RunOptions) -> int | None:
    """Unasked, only a file of rows is cut, and only if the outputs seem to be by row."""
    if options.batch_size or isinstance(reader, ArrayReader) or options.fetch:
        return options.batch_size
    sizes = _first_sizes(called)
    outputs = called.outputs.items()
    may_join = all(sizes.get(key) == -1 and spec.shape != () for key, spec in outputs)
    return usual_batch_size(called) if may_join else None


def _whole_outputs(path: Path) -> dict[str, Array]:
    batches = list(read_batches(path))
    if len(batches) > 1 and (key := unjoinable(batches)) is not None:
        raise Refused(
            f'The rows took {len(batches):,} calls, whose results for "{key}" cannot be joined: '
            "it has no entry of one shape for each row. Give rows that fit in one call, or a "
            "larger --batch-size."
        )
    return joined(batches).arrays


def run(
    meta: MetaGraph,
    options: RunOptions,
    progress: Progress,
    out: PathLike | None = None,
    force: bool = False,
) -> Run:
    signature = meta.signature(options.signature, must_be_clear=True)
    reading = [*meta.model.parts.values(), input_file(options.inputs)]
    output = None if out is None else FileOutput(out, force, reading)
    resolver = Resolver(meta, signature.key)
    fetch = _labelled(signature, {name: _fetchable(resolver, name) for name in options.fetch})
    if meta.model.is_foreign and any(
        name not in meta.graph.main.nodes for name, _ in fetch.values()
    ):
        raise Refused("A tensor within a composite op cannot be fetched. Name its output instead.")
    outer = {name: tensor for name, tensor in fetch.items() if not resolver.is_in_a_body(tensor)}
    running = resolver.holding(list(outer.values()))
    fetched = {
        f"fetched {name}": TensorSpec(name=tensor_name(t), dtype=None, shape=None)
        for name, t in outer.items()
    }
    called = replace(signature, outputs=signature.outputs | fetched)
    require_runnable(running, called, options.trust, options.imports)
    given, intake = opened_or_made_up(meta, signature, options), intake_of(meta, signature)
    if isinstance(given, Whole) and given.is_made_up and (keys := quantized_keys(intake)):
        specs = {key: signature.inputs[key] for key in keys}
        given = replace(given, value=within_ranges(given.value, specs, options.seed))
    reader = reader_for(given, as_given(intake, given))
    require_batch_size(options.batch_size, [reader])
    runtime_for(meta)
    with scratch_folder() as scratch:
        size, is_asked = _batch_size(reader, signature, options), options.batch_size is not None
        feed = write_feed(reader, size, scratch / "inputs", is_asked, progress)
        inlined = None if running is meta else signature.key
        job = stage_run(
            meta, signature, scratch, feed, options, inlined=inlined, fetch=fetch, is_kept=True
        )
        answer = execute(meta, job, scratch, options.timeout, progress)
        arrays = _whole_outputs(scratch / OUTPUTS)
    if output:
        output.write(_npz_pieces(arrays))
    findings = (*findings_in(answer), *uninitialized_tables(meta))
    noted = meta.graph.translation.quantization if meta.graph.translation else {}
    scales = {key: spec.quantization for key, spec in signature.outputs.items()}
    scales |= {label: noted.get(tensor) for label, tensor in fetch.items()}
    outputs = {key: _summary(array, scales.get(key)) for key, array in arrays.items()}
    return Run(
        signature=signature.key,
        loader=answer["loader"],
        outputs=outputs,
        first_nan=answer["first_nan"],
        first_nan_iterations=answer["iterations"] or {},
        first_nan_weight=answer["weight"],
        findings=findings,
        arrays=arrays,
    )


def findings_in(answer: dict[str, Any]) -> list[Finding]:
    return list(map(finding_from, answer["findings"]))


def _labelled(signature: Signature, fetched: dict[str, Tensor]) -> dict[str, Tensor]:
    """A node may have the name of an output's key, and must not take that output's place."""
    outputs = {key: parse_tensor(s.name or "") for key, s in dense_parts(signature.outputs).items()}
    labelled = {}
    for label, tensor in fetched.items():
        while outputs.get(label, tensor) != tensor:
            label += ":0"
        labelled[label] = tensor
    return labelled


def _fetchable(resolver: Resolver, name: str) -> Tensor:
    tensor = resolver.tensor(name, in_bodies=True)
    graph, node = resolver.giver(tensor)
    dtypes = graph.output_dtypes(node)
    if dtypes == [] or graph.output_dtype(node, tensor[1]) in ("resource", "variant"):
        raise NotFound(
            f'"{name}" has no value to fetch: the outputs of that {node.op} are {dtypes}.'
        )
    return tensor


def _values(array: Array) -> Values:
    return array_values(array, dtype_of(array))


def _summary(array: Array, quantization: Quantization | None) -> Output:
    shown = tuple(plain(array.reshape(-1)[:_SHOWN]))
    return Output(
        dtype=dtype_of(array),
        shape=array.shape,
        values=shown,
        statistics=statistics(_values(array)),
        quantization=quantization,
    )


def _npz_pieces(arrays: Mapping[str, Array]) -> Iterator[bytes]:
    """Not `np.savez`, whose own parameter names would clash with keys such as `file`."""
    return zip_pieces((f"{key}.npy", npy_pieces(_values(array))) for key, array in arrays.items())
