"""Freezing a model into one GraphDef that is checked against the original."""

import contextlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from tb_modelview import limits
from tb_modelview.analysis.calling.features import example_specs
from tb_modelview.analysis.calling.sample_inputs import sample_inputs
from tb_modelview.analysis.dataflow.flows import with_inferred_shapes
from tb_modelview.analysis.freezing.steps import prepare
from tb_modelview.analysis.naming.ends import Chosen, chosen_ends, input_named, keyed_shapes
from tb_modelview.analysis.weights.variables import never_restored
from tb_modelview.errors import NotFound, Refused, unknown
from tb_modelview.formats import schema
from tb_modelview.formats.values import Array
from tb_modelview.model import op_groups as groups
from tb_modelview.model.endpoints import tensor_spec
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.questions import require_answer
from tb_modelview.model.signatures import Signature, TensorSpec, dense_parts
from tb_modelview.operations.input_files import read_inputs
from tb_modelview.operations.input_formats import Inputs, input_file
from tb_modelview.operations.input_values import fitted
from tb_modelview.operations.intake import optional_inputs
from tb_modelview.operations.outputs import FileOutput
from tb_modelview.operations.staging import execute, require_runnable, stage
from tb_modelview.operations.writing import Progress, encoded, file_encoding
from tb_modelview.runtime.exchange import FROZEN, save_arrays
from tb_modelview.runtime.launcher import require_tensorflow
from tb_modelview.shapes.inputs import Overrides, with_shapes
from tb_modelview.storage.locate import PathLike, locate
from tb_modelview.storage.scratch import scratch_folder


@dataclass(frozen=True, kw_only=True)
class FreezeOptions:
    signature: str | None = None
    inputs: Sequence[str] = ()
    outputs: Sequence[str] = ()
    shapes: Overrides = ()
    bind: Mapping[str, Any] = field(default_factory=dict)
    verify: bool = True
    sample: Inputs | None = None
    seed: int = 0
    trust: bool = False
    imports: Sequence[str] = ()
    timeout: float = limits.JOB_SECONDS


@dataclass(frozen=True, kw_only=True)
class Frozen:
    path: str | None  # None if verification failed, in which case nothing is written
    inputs: dict[str, str]
    outputs: dict[str, str]
    verified: bool
    largest_difference: float | None
    reason: str | None  # why it is not verified
    node_count: int


def freeze(
    meta: MetaGraph, out: PathLike, options: FreezeOptions, force: bool, progress: Progress
) -> Frozen:
    require_answer(meta.model, "freeze")
    encoding = file_encoding(out)
    if encoding is None:
        raise Refused(f"A frozen graph is one file: end {out} in .pb or .pbtxt.")
    output = FileOutput(out, force, [*meta.model.parts.values(), input_file(options.sample)])
    chosen = chosen_ends(meta, options.signature, options.inputs, options.outputs)
    inlined = None if chosen.meta is meta else chosen.resolver.key
    meta = chosen.meta
    declared, bound = _with_bindings(chosen, options.bind)
    options = replace(options, shapes=keyed_shapes(chosen.resolver, declared, options.shapes))
    if not declared.outputs:
        raise Refused(f"No output of {meta} can be told. Name some with --outputs.")
    signature = with_shapes(declared, options.shapes)
    require_runnable(meta, signature, options.trust, options.imports)
    flow = prepare(meta, replace(signature, outputs=dense_parts(signature.outputs)), bound)
    for finding in never_restored(meta):
        if any(name in flow.body.nodes for name in finding.nodes):
            raise Refused(f"{finding.message} {finding.next_step}")
    inputs, reason = _verification_inputs(meta, declared, bound, options)
    require_tensorflow("freeze")
    with scratch_folder() as scratch:
        job = stage(
            "freeze",
            meta,
            signature,
            scratch,
            imports=options.imports,
            inlined=inlined,
            verify=reason is None,
            unnamed_inputs=chosen.unnamed_inputs,
        )
        save_arrays(scratch / "inputs", inputs)
        save_arrays(scratch / "bound", bound)
        answer = execute(meta, job, scratch, options.timeout, progress)
        differences = answer.get("differences")
        wrong = [difference["key"] for difference in differences or () if not difference["matches"]]
        reason = answer.get("reason", reason)
        if wrong:
            reason = f'the output "{wrong[0]}" differs from the original.'
        if not wrong:
            progress("writing")
            file = locate(scratch / FROZEN).open()
            if encoding == "text":
                output.write(encoded(schema.GraphDef.FromString(file.read()), encoding))
            else:
                output.write(file.pieces())
    largest = None
    if differences is not None:
        largest = max((float(difference["largest"]) for difference in differences), default=0.0)
    return Frozen(
        path=None if wrong else str(out),
        inputs=answer["inputs"],
        outputs=answer["outputs"],
        verified=reason is None,
        largest_difference=largest,
        reason=reason,
        node_count=answer["node_count"],
    )


def _with_bindings(chosen: Chosen, bind: Mapping[str, Any]) -> tuple[Signature, dict[str, Array]]:
    """A bound name is an input of the signature, or any placeholder."""
    meta, signature = chosen.meta, chosen.signature
    inputs, bound = dict(signature.inputs), {}
    for name, value in bind.items():
        key = input_named(chosen.resolver, signature, name)
        if key not in inputs:
            key, inputs[name] = name, _placeholder(chosen, name)
        bound[key] = fitted(key, value, inputs[key])
    signature = replace(signature, inputs=inputs)
    declared = meta.signatures.get(signature.key)
    if declared is None or (inputs, signature.outputs) != (declared.inputs, declared.outputs):
        signature = with_inferred_shapes(meta.graph, signature)
    return signature, bound


def _placeholder(chosen: Chosen, name: str) -> TensorSpec:
    meta, nodes = chosen.meta, chosen.meta.graph.main.nodes
    placeholders = {name for name, node in nodes.items() if node.op in groups.PLACEHOLDERS}
    with contextlib.suppress(NotFound, Refused):
        found, port = chosen.resolver.tensor(name)
        if found in placeholders:
            return tensor_spec(meta.graph, nodes[found], port)
    choices = {*chosen.signature.inputs, *placeholders} - set(meta.housekeeping_nodes())
    raise unknown("input", name, str(meta), choices)


def _verification_inputs(
    meta: MetaGraph, signature: Signature, bound: dict[str, Array], options: FreezeOptions
) -> tuple[dict[str, Array], str | None]:
    if not options.verify:
        return {}, "verification was turned off."
    if options.sample is not None:
        optional = optional_inputs(meta, signature) | bound.keys()
        shaped, examples = with_shapes(signature, options.shapes), example_specs(meta, signature)
        return read_inputs(options.sample, shaped, examples, optional), None
    try:
        return sample_inputs(meta, signature, options.seed, shapes=options.shapes), None
    except Refused as error:
        return {}, f"{error} Give inputs with --sample."
