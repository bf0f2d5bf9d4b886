"""Freezing a model into one GraphDef that is checked against the original.

Values that the files tell are frozen here. The child is for the others, and for verifying.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from tb_modelview.analysis.freezing.steps import Finishing, Made, PassedState, finish, made_from
from tb_modelview.analysis.freezing.stored_state import Stored, restores, stored_state
from tb_modelview.errors import Refused
from tb_modelview.findings import Finding
from tb_modelview.formats import schema
from tb_modelview.formats.held import Held
from tb_modelview.formats.values import Array
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.questions import require_answer
from tb_modelview.model.signatures import dense_parts
from tb_modelview.operations.freeze_plan import (
    FreezeOptions,
    Plan,
    for_inference,
    freeze_command,
    plan_for,
)
from tb_modelview.operations.input_formats import input_file
from tb_modelview.operations.outputs import FileOutput
from tb_modelview.operations.staging import execute, require_runnable, require_whole, stage
from tb_modelview.operations.writing import Progress, encoded, file_encoding
from tb_modelview.phrases import listed
from tb_modelview.runtime.exchange import FROZEN, save_arrays
from tb_modelview.runtime.launcher import require_tensorflow
from tb_modelview.storage.locate import PathLike, locate
from tb_modelview.storage.scratch import scratch_folder
from tb_modelview.transforms.optimize.passes import PassReport


@dataclass(frozen=True, kw_only=True)
class Frozen:
    path: str | None  # None if verification failed, in which case nothing is written
    inputs: dict[str, str]
    outputs: dict[str, str]
    verified: bool
    largest_difference: float | None
    reason: str | None  # why it is not verified
    node_count: int
    checkpoint: str | None = None  # unless it is a SavedModel's own
    verified_shapes: dict[str, tuple[int, ...]] | None = None  # of the inputs
    state: tuple[PassedState, ...] = ()
    passes: tuple[PassReport, ...] = ()
    findings: tuple[Finding, ...] = ()


def freeze(
    meta: MetaGraph, out: PathLike, options: FreezeOptions, force: bool, progress: Progress
) -> Frozen:
    require_answer(meta.model, "freeze")
    encoding = file_encoding(out)
    if encoding is None:
        raise Refused(f"A frozen graph is one file: end {out} in .pb or .pbtxt.")
    plan = plan_for(meta, out, options)
    model = plan.meta.model
    reading = [*meta.model.parts.values(), *model.parts.values(), input_file(options.sample)]
    output = FileOutput(out, force, reading)
    require_whole(plan.meta, plan.signature)
    stored = stored_state(plan.meta, plan.flow.holders)
    inputs, reason = _verification_inputs(plan, options)
    answer: dict[str, Any] = {}
    if reason and not stored.computed and _knows_every_op(plan):
        progress("freezing")
        held = Held(model.source)
        graph, made = _finished(plan, stored, held, options)
        output.write(held.graph_pieces(graph) if encoding == "binary" else _text(graph, held))
    else:
        with scratch_folder() as scratch:
            made, answer = _with_tensorflow(plan, stored, inputs, options, scratch, progress)
            if all(difference["matches"] for difference in answer.get("differences", ())):
                progress("writing")
                output.write(_copy(scratch / FROZEN, encoding))
    differences = answer.get("differences")
    wrong = [difference["key"] for difference in differences or () if not difference["matches"]]
    reason = answer.get("reason", reason)
    if wrong:
        reason = f'the output "{wrong[0]}" differs from the original.'
    largest = None
    if differences is not None:
        largest = max((float(difference["largest"]) for difference in differences), default=0.0)
    is_own = model.kind == "saved_model" and options.checkpoint is None
    return Frozen(
        path=None if wrong else str(out),
        verified=reason is None,
        largest_difference=largest,
        reason=reason,
        checkpoint=None
        if is_own or not model.checkpoint_files
        else str(model.checkpoint_files.prefix),
        verified_shapes=None if reason else {k: array.shape for k, array in (inputs or {}).items()},
        **vars(replace(made, findings=tuple(_advised(meta, out, plan, options, made.findings)))),
    )


def _advised(
    meta: MetaGraph, out: PathLike, plan: Plan, options: FreezeOptions, traces: Sequence[Finding]
) -> Iterator[Finding]:
    """`traces` are what is left of training."""
    if traces:
        step = _way_to_inference(meta, out, plan, options)
        yield from (replace(finding, next_step=step) for finding in traces)
    if plan.reshaped:
        names = listed(f'"{key}"' for key in plan.reshaped)
        message = (
            f"The model was exported for other sizes of {names}. A number that its code derived "
            "from those is a constant in the graph, and verifying cannot tell."
        )
        step = "Compare an output with the source model's, or export it again with open sizes."
        yield Finding("sizes-changed", "warning", message, next_step=step)


def _way_to_inference(meta: MetaGraph, out: PathLike, plan: Plan, options: FreezeOptions) -> str:
    better = for_inference(plan, options)
    if better.bind == options.bind and (options.optimize or not options.bind):
        return (
            "No input turns that off. If it is left from training, build the graph for inference, "
            "and freeze that one with --checkpoint."
        )
    return f"For inference: `{freeze_command(meta, out, better)} --force`."


def graph_in_memory(meta: MetaGraph, options: FreezeOptions) -> schema.GraphDef:
    """To be looked at: its large values are not in it. Nothing is run."""
    plan = plan_for(meta, "frozen.pb", options)
    require_whole(plan.meta, plan.signature)
    stored = stored_state(plan.meta, plan.flow.holders)
    if stored.computed:
        raise Refused(f'Only loading the model gives "{stored.computed[0]}" its values.')
    return _finished(plan, stored, Held(plan.meta.model.source), options)[0]


def _knows_every_op(plan: Plan) -> bool:
    return all(map(plan.meta.graph.op_def, plan.meta.graph.op_counts))


def _finishing(plan: Plan, options: FreezeOptions) -> Finishing:
    return Finishing(
        unnamed_inputs=plan.unnamed_inputs,
        optimize=options.optimize,
        is_resized=bool(plan.trial_shapes),
    )


def _finished(
    plan: Plan, stored: Stored, held: Held, options: FreezeOptions
) -> tuple[schema.GraphDef, Made]:
    how = _finishing(plan, options)
    return finish(plan.meta, plan.flow, plan.signature, stored.state, held, how)


def _text(graph: schema.GraphDef, held: Held) -> Iterator[bytes]:
    held.restore(graph)
    return encoded(graph, "text")


def _copy(path: Path, encoding: str) -> Iterator[bytes]:
    file = locate(path).open()
    if encoding == "text":
        return encoded(schema.GraphDef.FromString(file.read()), encoding)
    return file.pieces()


def _with_tensorflow(
    plan: Plan,
    stored: Stored,
    inputs: dict[str, Array] | None,
    options: FreezeOptions,
    scratch: Path,
    progress: Progress,
) -> tuple[Made, dict[str, Any]]:
    """Leaves the frozen graph in the scratch folder."""
    meta, made = plan.meta, None
    require_runnable(meta, plan.signature, options.trust, options.imports)
    if stored.computed:
        require_tensorflow(
            "`freeze`", f'Only loading the model gives "{stored.computed[0]}" its values.'
        )
    else:
        require_tensorflow("`freeze`", "Or pass --no-verify.")
        progress("freezing")
        held = Held(meta.model.source)
        graph, made = _finished(plan, stored, held, options)
        with open(scratch / FROZEN, "wb") as file:
            file.writelines(held.graph_pieces(graph))
        del held
    job = stage(
        "freeze",
        meta,
        plan.signature,
        scratch,
        imports=options.imports,
        inlined=plan.inlined,
        verify=inputs is not None,
        made=made,
        finishing=_finishing(plan, options),
        pass_state=options.pass_state,
        restores=restores(meta, stored),
    )
    save_arrays(scratch / "inputs", inputs or {})
    save_arrays(scratch / "bound", plan.bound)
    answer = execute(meta, job, scratch, options.timeout, progress)
    return made or made_from(answer["made"]), answer


def _verification_inputs(
    plan: Plan, options: FreezeOptions
) -> tuple[dict[str, Array] | None, str | None]:
    """Or why there are none."""
    if not options.verify:
        return None, "verification was turned off."
    from tb_modelview.analysis.calling.features import example_specs
    from tb_modelview.analysis.calling.sample_inputs import sample_inputs
    from tb_modelview.operations.input_files import read_inputs
    from tb_modelview.operations.intake import optional_inputs

    meta, declared = plan.meta, plan.declared
    if options.sample is not None:
        optional = optional_inputs(meta, declared) | plan.bound.keys()
        examples = example_specs(meta, declared)
        return read_inputs(options.sample, plan.signature, examples, optional), None
    if plan.trial_shapes:
        specs = dense_parts(declared.inputs)
        tried = {key: replace(specs[key], shape=shape) for key, shape in plan.trial_shapes.items()}
        declared = replace(declared, inputs=specs | tried)
    shapes = tuple((dict(plan.shapes) | plan.trial_shapes).items())
    try:
        return sample_inputs(meta, declared, options.seed, shapes=shapes), None
    except Refused as error:
        return None, f"{error} Give inputs with --sample."
