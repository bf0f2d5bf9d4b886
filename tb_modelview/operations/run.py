"""Calling a signature, in the child process."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from tb_modelview import limits
from tb_modelview.analysis.calling.features import example_specs
from tb_modelview.analysis.calling.sample_inputs import sample_inputs
from tb_modelview.analysis.dataflow.flows import running_nodes, with_calls_inlined
from tb_modelview.analysis.naming.resolver import Resolver
from tb_modelview.analysis.weights.statistics import Statistics, statistics
from tb_modelview.analysis.weights.tensor_values import npy_pieces
from tb_modelview.analysis.weights.variables import uninitialized_tables
from tb_modelview.errors import NotFound
from tb_modelview.findings import Finding
from tb_modelview.formats.values import Array, ListedValues, Values, plain
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.refs import Tensor, parse_tensor, tensor_name
from tb_modelview.model.signatures import Signature, TensorSpec, dense_parts
from tb_modelview.operations.input_files import Inputs, input_file, read_inputs
from tb_modelview.operations.outputs import FileOutput
from tb_modelview.operations.staging import execute, require_runnable, stage
from tb_modelview.operations.writing import Progress
from tb_modelview.runtime.exchange import dtype_of, load_arrays, save_arrays
from tb_modelview.runtime.launcher import require_tensorflow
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


@dataclass(frozen=True, kw_only=True)
class Run:
    signature: str
    loader: str  # session, or python if only that one works
    outputs: dict[str, Output]
    first_nan: str | None
    findings: tuple[Finding, ...]
    arrays: dict[str, Array] = field(repr=False, compare=False)  # the whole outputs; not in JSON


def optional_inputs(meta: MetaGraph, signature: Signature) -> frozenset[str]:
    """Inputs that the graph can do without: they have a default, or other inputs lead to them."""
    nodes = meta.graph.main.nodes
    specs = dense_parts(signature.inputs).items()
    fed = {key: nodes.get(parse_tensor(spec.name or "")[0]) for key, spec in specs}
    return frozenset(key for key, node in fed.items() if node and node.inputs)


def given_or_made_up(
    meta: MetaGraph, signature: Signature, options: RunOptions
) -> dict[str, Array]:
    if options.inputs is None:
        return sample_inputs(meta, signature, options.seed, shapes=options.shapes)
    examples = example_specs(meta, signature)
    return read_inputs(options.inputs, signature, examples, optional_inputs(meta, signature))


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
    running = resolver.holding(list(fetch.values()))
    if options.first_nan:
        running = with_calls_inlined(meta, signature.key)
    fetched = {
        f"fetched {name}": TensorSpec(name=tensor_name(t), dtype=None, shape=None)
        for name, t in fetch.items()
    }
    called = replace(signature, outputs=signature.outputs | fetched)
    require_runnable(running, called, options.trust, options.imports)
    inputs = given_or_made_up(meta, signature, options)
    require_tensorflow("run")
    with scratch_folder() as scratch:
        job = stage(
            "run",
            meta,
            signature,
            scratch,
            imports=options.imports,
            inlined=None if running is meta else signature.key,
            fetch={name: tensor_name(tensor) for name, tensor in fetch.items()},
            watched=running_nodes(meta, signature) if options.first_nan else [],
        )
        save_arrays(scratch / "inputs", inputs)
        answer = execute(meta, job, scratch, options.timeout, progress)
        arrays = load_arrays(scratch / "outputs")
    if output:
        output.write(_npz_pieces(arrays))
    findings = tuple(
        Finding(**{**found, "nodes": tuple(found["nodes"])}) for found in answer["findings"]
    )
    findings += tuple(uninitialized_tables(meta))
    outputs = {key: _summary(array) for key, array in arrays.items()}
    return Run(
        signature=signature.key,
        loader=answer["loader"],
        outputs=outputs,
        first_nan=answer["first_nan"],
        findings=findings,
        arrays=arrays,
    )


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
    tensor = resolver.tensor(name)
    graph = resolver.holding([tensor]).graph
    node = graph.main.nodes[tensor[0]]
    dtypes = graph.output_dtypes(node)
    if dtypes == [] or graph.output_dtype(node, tensor[1]) in ("resource", "variant"):
        raise NotFound(
            f'"{name}" has no value to fetch: the outputs of that {node.op} are {dtypes}.'
        )
    return tensor


def _values(array: Array) -> Values:
    return ListedValues(dtype_of(array), array.shape, lambda _: array.reshape(-1))


def _summary(array: Array) -> Output:
    shown = tuple(plain(array.reshape(-1)[:_SHOWN]))
    return Output(
        dtype=dtype_of(array),
        shape=array.shape,
        values=shown,
        statistics=statistics(_values(array)),
    )


def _npz_pieces(arrays: Mapping[str, Array]) -> Iterator[bytes]:
    """Not `np.savez`, whose own parameter names would clash with keys such as `file`."""
    return zip_pieces((f"{key}.npy", npy_pieces(_values(array))) for key, array in arrays.items())
