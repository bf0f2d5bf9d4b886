"""All that `freeze` decides before it reads a weight, and the command that gets past a refusal."""

import base64
import contextlib
import json
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from tb_modelview import limits
from tb_modelview.analysis.dataflow.flows import with_inferred_shapes
from tb_modelview.analysis.freezing.remedies import Remediable, Remedy
from tb_modelview.analysis.freezing.resizing import (
    Shapes,
    beyond_the_batch,
    resized,
    trial_shapes,
    widened_inputs,
)
from tb_modelview.analysis.freezing.steps import prepare, unbound_settings
from tb_modelview.analysis.naming.ends import Chosen, chosen_ends, input_named, keyed_shapes
from tb_modelview.analysis.weights.variables import never_restored
from tb_modelview.errors import Changed, ModelViewError, NotFound, Refused, unknown
from tb_modelview.formats.values import Array
from tb_modelview.model import op_groups as groups
from tb_modelview.model.endpoints import tensor_spec
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.signatures import Signature, TensorSpec, dense_parts
from tb_modelview.model.stored import StoredModel
from tb_modelview.operations.checkpoints import checkpoint_at, newest_checkpoint
from tb_modelview.operations.input_formats import Inputs
from tb_modelview.operations.input_values import fitted
from tb_modelview.phrases import shell_line
from tb_modelview.shapes.inputs import Overrides
from tb_modelview.storage.locate import PathLike, locate
from tb_modelview.transforms.extract import Flow

_MOST_TRIES = 24


@dataclass(frozen=True, kw_only=True)
class FreezeOptions:
    signature: str | None = None
    inputs: Sequence[str] = ()
    outputs: Sequence[str] = ()
    shapes: Overrides = ()
    bind: Mapping[str, Any] = field(default_factory=dict)
    checkpoint: PathLike | None = None
    pass_state: bool = False
    optimize: bool = False
    verify: bool = True
    sample: Inputs | None = None
    seed: int = 0
    trust: bool = False
    imports: Sequence[str] = ()
    timeout: float = limits.JOB_SECONDS


@dataclass(frozen=True, kw_only=True)
class Plan:
    meta: MetaGraph  # with the chosen checkpoint
    inlined: str | None  # as in a Job
    declared: Signature
    signature: Signature  # with the shapes that were asked for
    shapes: Overrides  # by key
    trial_shapes: Shapes  # of the inputs that get sizes other than their stated ones
    reshaped: tuple[str, ...]  # those of them in which more than the batch changes
    bound: dict[str, Array]
    unnamed_inputs: tuple[str, ...]
    flow: Flow


def plan_for(meta: MetaGraph, out: PathLike, options: FreezeOptions) -> Plan:
    try:
        return _plan(meta, options)
    except Remediable as refusal:
        ways = [
            f"{does}: `{freeze_command(meta, out, mended)}`."
            for does, mended in _ways_out(meta, options, refusal)
        ]
        if not ways:
            raise
        advice = " Or ".join(ways)
        raise Refused(f"{refusal.cause} {advice[0].upper()}{advice[1:]}") from None


def _ways_out(
    meta: MetaGraph, options: FreezeOptions, refusal: Remediable
) -> Iterator[tuple[str, FreezeOptions]]:
    """Only those that were seen to lead to a plan, and of them only the shortest."""
    pending = [([remedy.does], _mended(options, remedy)) for remedy in refusal.remedies]
    shortest = None
    for tried, (steps, mended) in enumerate(pending):
        if tried >= _MOST_TRIES or (shortest and len(steps) > shortest):
            return
        try:
            _plan(meta, mended)
        except Remediable as further:
            for remedy in further.remedies:
                if (again := _mended(mended, remedy)) != mended:
                    pending.append(([*steps, remedy.does], again))
        except Changed:
            raise
        except ModelViewError:
            continue
        else:
            shortest = len(steps)
            yield ", and ".join(dict.fromkeys(steps)), mended


def _mended(options: FreezeOptions, remedy: Remedy) -> FreezeOptions:
    return replace(
        options,
        inputs=[*options.inputs, *remedy.inputs],
        bind={**options.bind, **remedy.bind},
        pass_state=options.pass_state or remedy.pass_state,
        checkpoint=remedy.checkpoint or options.checkpoint,
    )


def for_inference(plan: Plan, options: FreezeOptions) -> FreezeOptions:
    """With all that switches training off, and with --optimize to remove what that idles."""
    settings = unbound_settings(plan.meta.graph, plan.declared, plan.bound)
    return replace(options, bind={**options.bind, **settings}, optimize=True)


def freeze_command(meta: MetaGraph, out: PathLike, options: FreezeOptions) -> str:
    paths = (str(meta.model.opened_as), os.fspath(out))
    words = ["tb-modelview", "freeze", *(f"./{p}" if p.startswith("-") else p for p in paths)]
    shapes = ((n, ",".join("?" if s < 0 else str(s) for s in dims)) for n, dims in options.shapes)
    sample = options.sample if isinstance(options.sample, str | os.PathLike) else None
    valued = {
        "--meta-graph": [str(meta.index)] if len(meta.siblings) > 1 else [],
        "--checkpoint": [os.fspath(options.checkpoint)] if options.checkpoint else [],
        "--signature": [options.signature] if options.signature else [],
        "--inputs": [",".join(options.inputs)] if options.inputs else [],
        "--outputs": [",".join(options.outputs)] if options.outputs else [],
        "--input-shape": [f"{name}={sizes}" for name, sizes in shapes],
        "--bind": [f"{name}={_as_json(value)}" for name, value in options.bind.items()],
        "--sample": [os.fspath(sample)] if sample else [],
        "--import": list(options.imports),
    }
    for flag, values in valued.items():
        for value in values:
            words += [f"{flag}={value}"] if value.startswith("-") else [flag, value]
    switches = {
        "--pass-state": options.pass_state,
        "--optimize": options.optimize,
        "--no-verify": not options.verify,
        "--trust": options.trust,
    }
    return shell_line([*words, *(flag for flag, is_on in switches.items() if is_on)])


def _as_json(value: Any) -> str:
    def plain(item: Any) -> Any:
        if isinstance(item, bytes):
            return {"b64": base64.b64encode(item).decode()}
        return item.tolist()

    return json.dumps(value, default=plain)


def _plan(meta: MetaGraph, options: FreezeOptions) -> Plan:
    if options.checkpoint is not None:
        checkpoint = checkpoint_at(locate(options.checkpoint))
        meta = StoredModel.with_checkpoint(meta.model, checkpoint).meta_graphs[meta.index]
    chosen = chosen_ends(meta, options.signature, options.inputs, options.outputs)
    declared, bound = _with_bindings(chosen, options.bind)
    shapes = keyed_shapes(chosen.resolver, declared, options.shapes)
    if not declared.outputs:
        raise Refused(f"No output of {meta} can be told. Name some with --outputs.")
    signature = resized(declared, shapes)
    plain = replace(signature, outputs=dense_parts(signature.outputs))
    flow = prepare(chosen.meta, plain, bound, options.pass_state)
    _require_values(chosen.meta, flow)
    stated = {k: shape for k, shape in widened_inputs(declared, shapes).items() if k in flow.inputs}
    return Plan(
        meta=chosen.meta,
        inlined=None if chosen.meta is meta else chosen.resolver.key,
        declared=declared,
        signature=signature,
        shapes=shapes,
        trial_shapes=trial_shapes(chosen.meta.graph, flow, signature, stated) if stated else {},
        reshaped=tuple(beyond_the_batch(declared, shapes)),
        bound=bound,
        unnamed_inputs=chosen.unnamed_inputs,
        flow=flow,
    )


def _require_values(meta: MetaGraph, flow: Flow) -> None:
    model = meta.model
    for finding in never_restored(meta):
        if any(name in flow.body.nodes for name in finding.nodes):
            raise Refused(f"{finding.message} {finding.next_step}")
    needed = [node.name for node in flow.holders if node.op in groups.VARIABLES]
    if not needed or model.checkpoint_files or model.kind == "saved_model":
        return
    remedies, folder = [], model.location.parent
    with contextlib.suppress(ModelViewError):
        if found := newest_checkpoint(folder, folder.children()):
            does = "take the newest one beside it"
            remedies.append(Remedy(does=does, checkpoint=str(found.prefix)))
    raise Remediable(
        f'The variables are missing: "{needed[0]}" needs a checkpoint, and {model} has none.',
        remedies,
        "Name one with --checkpoint.",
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
