"""Running two models on the same inputs, and measuring how far their outputs drift apart.

The inputs and each model's outputs pass through files in a scratch folder. So one model is in
memory at a time, and one batch of rows.
"""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from tb_modelview.analysis.calling.comparison import OutputDifference
from tb_modelview.analysis.calling.drift import Drift, Tolerance, incomparable
from tb_modelview.analysis.diff.result import LayerError
from tb_modelview.analysis.diff.stages.errors import culprit
from tb_modelview.analysis.diff.unread import of_the
from tb_modelview.errors import NotFound, Refused
from tb_modelview.findings import Finding
from tb_modelview.formats.dtypes import most_specific
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.signatures import Signature, dense_parts
from tb_modelview.operations.batching import (
    ArrayReader,
    Feed,
    Reader,
    reader_for,
    require_batch_size,
    usual_batch_size,
    write_feed,
)
from tb_modelview.operations.input_formats import RowFile, Whole
from tb_modelview.operations.intake import Intake, intake_of
from tb_modelview.operations.layer_plan import layer_plan, layer_rows
from tb_modelview.operations.pairing import beside, paired_inputs, paired_outputs, paired_signatures
from tb_modelview.operations.quantized_inputs import (
    as_given,
    quantized_keys,
    taking_reals,
    within_ranges,
)
from tb_modelview.operations.run import RunOptions, findings_in, opened_or_made_up, stage_run
from tb_modelview.operations.staging import execute, require_runnable
from tb_modelview.operations.writing import Progress
from tb_modelview.phrases import counted
from tb_modelview.runtime.batches import Batch, joined, read_batches, unjoinable
from tb_modelview.runtime.choosing import runtime_for
from tb_modelview.runtime.exchange import OUTPUTS, paced
from tb_modelview.storage.scratch import scratch_folder

_SIDES = ("old", "new")
_VALUES = ("values", "flat_values")  # the other components of a composite say where these lie
_EXACT = Tolerance(atol=0)


@dataclass(frozen=True, kw_only=True)
class BothRun:
    outputs: tuple[OutputDifference, ...]
    findings: tuple[Finding, ...] = ()
    layers: tuple[LayerError, ...] | None = None
    layer_rows: int | None = None
    culprit: str | None = None


def run_both(
    old: MetaGraph,
    new: MetaGraph,
    options: RunOptions,
    tolerance: Tolerance,
    progress: Progress,
    by_layer: bool = False,
) -> BothRun:
    """An entry for each output of either model. Two that are paired go by the old one's key."""
    _require_effect(options)
    metas, signatures = (old, new), paired_signatures(old, new, options.signature)
    for meta, signature in zip(metas, signatures, strict=True):
        require_runnable(meta, signature, options.trust, options.imports)
    if not any(signature.outputs for signature in signatures):
        raise Refused(f'The signature "{signatures[0].key}" has no outputs to compare.')
    inputs = paired_inputs(metas, signatures[0], signatures[1])
    intakes, given = _intakes_and_inputs(metas, signatures, inputs, options)
    readers = _readers(given, intakes, inputs, options)
    for meta in metas:
        runtime_for(meta)
    with scratch_folder() as scratch:
        feeds = _feeds(readers, intakes, options.batch_size, scratch, progress)
        pairs = paired_outputs(metas, signatures[0], signatures[1])
        plan = layer_plan(metas, signatures, (inputs, pairs), feeds, scratch) if by_layer else None
        answers, runs = {}, list(zip(_SIDES, metas, signatures, feeds, strict=True))
        # By layer, the old model's child reads what the new one's wrote.
        for side, meta, signature, feed in reversed(runs) if plan else runs:
            inlined = signature.key if plan and not meta.model.is_foreign else None
            layers = plan and plan | {"side": side}
            job = stage_run(
                meta,
                signature,
                scratch / side,
                feed,
                options,
                inlined=inlined,
                real_outputs=True,
                layers=layers,
            )
            try:
                answers[side] = execute(
                    meta, job, scratch / side, options.timeout, _about(side, progress)
                )
            except Refused as error:
                raise Refused(f"The {side} model: {error}") from error
        outputs = _aligned(*(read_batches(scratch / side / OUTPUTS) for side in _SIDES))
        compared = _compared(outputs, signatures[0], pairs, tolerance, progress)
    told = [side for side, meta in zip(_SIDES, metas, strict=True) if meta.model.is_foreign]
    findings = tuple(f for side in told for f in of_the(side, findings_in(answers[side])))
    if not by_layer:
        return BothRun(outputs=compared, findings=findings)
    rows = layer_rows(answers["old"])
    count = answers["old"]["layer_rows"]
    return BothRun(
        outputs=compared, findings=findings, layers=rows, layer_rows=count, culprit=culprit(rows)
    )


def _intakes_and_inputs(
    metas: tuple[MetaGraph, MetaGraph],
    signatures: list[Signature],
    pairs: dict[str, str],
    options: RunOptions,
) -> tuple[list[Intake], Whole | RowFile]:
    """Both get real numbers, unless they quantize alike and are given the numbers as stored."""
    old, new = (intake_of(meta, each) for meta, each in zip(metas, signatures, strict=True))
    quantized = {
        key: new.specs[other] for key, other in pairs.items() if other in quantized_keys(new)
    }
    quantized |= {key: old.specs[key] for key in quantized_keys(old)}
    made_for = old.signature
    if any(meta.model.is_foreign for meta in metas):
        made_for = _with_known_sizes(old.signature, new.signature, pairs)
    given = opened_or_made_up(metas[0], made_for, options)
    if isinstance(given, Whole) and given.is_made_up and quantized:
        given = replace(given, value=within_ranges(given.value, quantized, options.seed))
    if quantized and _read_alike(old, new):
        return [as_given(old, given), as_given(new, given)], given
    return [taking_reals(each, quantized_keys(each)) for each in (old, new)], given


def _with_known_sizes(old: Signature, new: Signature, pairs: dict[str, str]) -> Signature:
    """A converter may have fixed a size that the source leaves open."""
    inputs = dict(old.inputs)
    for key, other in pairs.items():
        ours, theirs = inputs[key], new.inputs[other]
        inputs[key] = replace(
            ours, dtype=ours.dtype or theirs.dtype, shape=most_specific(ours.shape, theirs.shape)
        )
    return replace(old, inputs=inputs)


def _about(side: str, progress: Progress) -> Progress:
    return lambda step: progress(f"{side} model: {step}")


def _require_effect(options: RunOptions) -> None:
    if options.inputs is not None and (options.seed or options.shapes):
        what = "A seed" if options.seed else "An input shape"
        raise Refused(f"{what} is for made-up inputs, and has no effect on those that are given.")
    if options.fetch or options.first_nan:
        raise Refused("Only the outputs of two models are compared, and no inner tensors.")


def _readers(
    given: Whole | RowFile, intakes: list[Intake], pairs: dict[str, str], options: RunOptions
) -> list[Reader]:
    aliases = {"old": {other: key for key, other in pairs.items()}, "new": pairs}
    readers: list[Reader] = []
    for side, intake, other in zip(_SIDES, intakes, reversed(intakes), strict=True):
        try:
            readers.append(reader_for(given, beside(intake, other, aliases[side])))
        except (Refused, NotFound) as error:
            if _read_alike(intake, other):
                raise
            raise type(error)(f"The inputs do not fit the {side} model. {error}") from error
    if any(isinstance(reader, ArrayReader) and reader.is_empty for reader in readers):
        raise Refused(f"{given.file or 'The input'} has no rows, so nothing would be compared.")
    require_batch_size(options.batch_size, readers)
    return readers


def _read_alike(a: Intake, b: Intake) -> bool:
    specs = [{key: replace(spec, name=None) for key, spec in i.specs.items()} for i in (a, b)]
    rest = [(i.examples, i.optional, i.composites) for i in (a, b)]
    return specs[0] == specs[1] and rest[0] == rest[1]


def _feeds(
    readers: list[Reader],
    intakes: list[Intake],
    asked: int | None,
    scratch: Path,
    progress: Progress,
) -> list[Feed]:
    """Where one model fixes the batch size, the other gets the same batches, padding included."""
    fixed = readers[0].fixed or readers[1].fixed
    size = asked or min(usual_batch_size(intake.signature) for intake in intakes)
    is_whole = any(isinstance(reader, ArrayReader) and reader.rows is None for reader in readers)
    for reader in () if is_whole else readers:
        reader.fixed = reader.fixed or fixed

    def written(index: int) -> Feed:
        path, is_asked = scratch / f"inputs{index}", asked is not None
        return write_feed(readers[index], None if is_whole else size, path, is_asked, progress)

    first = written(0)
    return [first, first if _read_alike(*intakes) else written(1)]


def _aligned(old: Iterator[Batch], new: Iterator[Batch]) -> Iterator[list[list[Batch]]]:
    """The outputs of the same rows, though the two models may have had them in other batches."""
    for first, second in itertools.zip_longest(old, new):
        if first is None or second is None:
            raise Refused("The two models do not read the inputs as the same rows.")
        sides, rows = [[first], [second]], [first.rows or 0, second.rows or 0]
        while rows[0] != rows[1]:
            behind = rows.index(min(rows))
            if (more := next((old, new)[behind], None)) is None:
                break  # they count rows differently, so the shapes have the last word
            sides[behind].append(more)
            rows[behind] += more.rows or 0
        yield sides


def _compared(
    outputs: Iterator[list[list[Batch]]],
    old: Signature,
    pairs: dict[str, str],
    tolerance: Tolerance,
    progress: Progress,
) -> tuple[OutputDifference, ...]:
    drifts = {key: Drift(key, _EXACT if _is_structure(key, old) else tolerance) for key in pairs}
    given: list[set[str]] = [set(), set()]  # an output that is an op gives no value
    done, tell = 0, paced(progress)
    for sides in outputs:
        a, b = (_as_one(batches) for batches in sides)
        given = [set(a.arrays), set(b.arrays)]
        for key, other in pairs.items():
            if key in a.arrays and other in b.arrays:
                by_row = key in a.by_row and other in b.by_row
                drifts[key].add(a.arrays[key], b.arrays[other], by_row)
        done += a.rows or 0
        tell(f"comparing the outputs: {counted(done, 'row')} done")
    if done:
        progress(f"comparing the outputs: {counted(done, 'row')} done")
    pairs = {key: other for key, other in pairs.items() if key in given[0] and other in given[1]}
    found = [
        drifts[key].result() if key in pairs else _lone(key, "old")
        for key in dense_parts(old.outputs)
        if key in given[0]
    ]
    found += [_lone(key, "new") for key in sorted(given[1] - set(pairs.values()))]
    if not found:
        raise Refused(f'The signature "{old.key}" gives no values to compare.')
    return tuple(found)


def _as_one(batches: list[Batch]) -> Batch:
    if len(batches) > 1 and (key := unjoinable(batches)) is not None:
        raise Refused(
            f'The output "{key}" cannot be compared: the two models take the rows in different '
            "batches, and it has no entry of one shape for each row."
        )
    return joined(batches)


def _is_structure(key: str, signature: Signature) -> bool:
    spec = signature.outputs.get(key.rpartition("/")[0])
    is_known = spec is not None and spec.composite in ("sparse", "ragged")
    return key not in signature.outputs and is_known and key.rpartition("/")[2] not in _VALUES


def _lone(key: str, side: str) -> OutputDifference:
    return incomparable(key, f"Only the {side} model has this output.")
