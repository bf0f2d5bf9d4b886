"""Changes to signatures, each classed as breaking or compatible for a caller."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from tb_modelview.analysis.calling.features import ExampleSpec, Feature, example_specs
from tb_modelview.findings import Finding
from tb_modelview.formats.dtypes import Shape, compatible, most_general
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.signatures import Signature, TensorSpec, dense_parts
from tb_modelview.phrases import listed, tensor_type


def _change(code: str, is_breaking: bool, message: str) -> Finding:
    step = "Update the callers before deploying." if is_breaking else None
    return Finding(code, "breaking" if is_breaking else "info", message, next_step=step)


def _covers(wide: Shape, narrow: Shape) -> bool:
    return most_general(wide, narrow) == wide


def spelled_type(spec: TensorSpec) -> str:
    text = f"{spec.composite or ''} {tensor_type(spec.dtype, spec.shape)}".strip()
    return f"{text} ({spec.quantization})" if spec.quantization else text


def interface_changes(old: MetaGraph, new: MetaGraph) -> Iterator[Finding]:
    yield from tag_set_changes(old, new)
    yield from calling_changes(old, new)


def tag_set_changes(old: MetaGraph, new: MetaGraph) -> Iterator[Finding]:
    if old.model.kind == new.model.kind == "saved_model":
        before, after = ({meta.tags for meta in side.siblings} for side in (old, new))
        for tags in sorted(before ^ after):
            named = f'The tag set "{",".join(tags)}"'
            if tags in before:
                yield Finding("tag-set-removed", "breaking", f"{named} is gone.")
            else:
                yield Finding("tag-set-added", "info", f"{named} is new.")


def calling_changes(old: MetaGraph, new: MetaGraph) -> Iterator[Finding]:
    before, after = ({s.key: s for s in meta.all_signatures() if s.outputs} for meta in (old, new))
    if old.model.kind == new.model.kind == "keras":
        yield from _reorderings(old.signature(), new.signature())
        after = {key: _keyed_like(new, each, old) for key, each in after.items()}
    yield from _signature_changes(before, after)
    for key in sorted(before.keys() & after.keys()):
        yield from _feature_changes(
            key, example_specs(old, before[key]), example_specs(new, after[key])
        )


def _reorderings(old: Signature, new: Signature) -> Iterator[Finding]:
    """Of a Keras model, which takes and gives lists."""
    for side, a, b in (("input", old.inputs, new.inputs), ("output", old.outputs, new.outputs)):
        if a.keys() == b.keys() and list(a) != list(b):
            message = f"{new.key}: the {side}s were {listed(a)}, and are now {listed(b)}."
            yield _change("outputs-swapped" if side == "output" else "input-changed", True, message)


def _keyed_like(meta: MetaGraph, signature: Signature, other: MetaGraph) -> Signature:
    """Keras numbers its layers anew each time that a model is built, and callers go by position."""
    ours, theirs, like = meta.graph.translation, other.graph.translation, other.signature()
    assert ours and theirs
    ends = {"input": (signature.inputs, like.inputs), "output": (signature.outputs, like.outputs)}
    keyed = {}
    for side, (specs, wanted) in ends.items():
        is_free = ours.by_position[side] and theirs.by_position[side] and len(specs) == len(wanted)
        keyed[side] = dict(zip(wanted, specs.values(), strict=True)) if is_free else specs
    return replace(signature, inputs=keyed["input"], outputs=keyed["output"])


def changes_across_kinds(
    old: Signature, new: Signature, keys: Mapping[tuple[str, str], str]
) -> Iterator[Finding]:
    """One is of a bare graph, which has tensor names for keys. `keys` says which is which."""
    key = new.key if old.inferred else old.key
    for side, before, after in (
        ("input", old.inputs, new.inputs),
        ("output", old.outputs, new.outputs),
    ):
        now, was = dense_parts(after), {}
        for name, spec in dense_parts(before).items():
            renamed = keys.get((side, name), name)
            partner = now.get(renamed)
            # A bare graph seldom records all that a signature says of a shape.
            is_alike = partner and compatible(spec.shape, partner.shape) and side == "output"
            was[renamed] = replace(spec, shape=partner.shape) if partner and is_alike else spec
        yield from _tensor_changes(key, side, was, now)


def swapped_outputs(signature: str, swapped: Mapping[str, str]) -> Iterator[Finding]:
    if swapped:
        *others, last = (f'"{key}"' for key in sorted(swapped))
        message = f"{signature}: the outputs {listed(others)} and {last} changed places."
        yield _change("outputs-swapped", True, message)


def _signature_changes(old: dict[str, Signature], new: dict[str, Signature]) -> Iterator[Finding]:
    for key in sorted(old.keys() | new.keys()):
        if key not in new:
            yield _change("signature-removed", True, f'The signature "{key}" is gone.')
        elif key not in old:
            yield _change("signature-added", False, f'The signature "{key}" is new.')
        else:
            a, b = old[key], new[key]
            if a.method_name != b.method_name:
                # Predict works whatever the method; Classify and Regress need their own.
                is_breaking = a.method_name is not None and not a.method_name.endswith("predict")
                yield _change(
                    "method-changed",
                    is_breaking,
                    f"{key}: the method {a.method_name} is now {b.method_name}.",
                )
            yield from _tensor_changes(key, "input", a.inputs, b.inputs)
            yield from _tensor_changes(key, "output", a.outputs, b.outputs)


def _tensor_changes(
    signature: str, side: str, old: dict[str, TensorSpec], new: dict[str, TensorSpec]
) -> Iterator[Finding]:
    """An input may widen and an output may narrow; the reverse breaks callers."""
    for key in sorted(old.keys() | new.keys()):
        named, a, b = f'{signature}: the {side} "{key}"', old.get(key), new.get(key)
        if a is None and b is not None:
            yield _change(f"{side}-added", side == "input", f"{named}, {spelled_type(b)}, is new.")
        elif b is None or a is None:
            yield _change(f"{side}-removed", True, f"{named} is gone.")
        elif spelled_type(a) != spelled_type(b):
            fits = _covers(b.shape, a.shape) if side == "input" else _covers(a.shape, b.shape)
            is_retyped = (a.dtype, a.composite) != (b.dtype, b.composite)
            is_breaking = not fits or is_retyped or a.quantization != b.quantization
            yield _change(
                f"{side}-changed",
                is_breaking,
                f"{named} was {spelled_type(a)} and is {spelled_type(b)}.",
            )


def _feature_changes(
    signature: str, old: tuple[ExampleSpec, ...], new: tuple[ExampleSpec, ...]
) -> Iterator[Finding]:
    before, after = ({f.key: f for spec in specs for f in spec.features} for specs in (old, new))

    def spelled(feature: Feature) -> str:
        if feature.required:
            need = "required"
        elif feature.default:
            need = f"default {list(feature.default)}"
        else:
            need = "optional"
        return f"{feature.kind} {tensor_type(feature.dtype, feature.shape)} ({need})"

    for key in sorted(before.keys() | after.keys()):
        named, a, b = f'{signature}: the feature "{key}"', before.get(key), after.get(key)
        if b is None:
            yield _change("feature-removed", False, f"{named} is no longer read.")
        elif a is None:
            yield _change("feature-added", bool(b.required), f"{named}, {spelled(b)}, is new.")
        elif a != b:
            is_stricter = bool(b.required and not a.required) or not _covers(b.shape, a.shape)
            is_breaking = a.dtype != b.dtype or (b.kind == "dense" and is_stricter)
            yield _change(
                "feature-changed", is_breaking, f"{named} was {spelled(a)} and is {spelled(b)}."
            )
