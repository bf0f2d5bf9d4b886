"""Input shapes that the user sets, checked against what the model allows."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from tb_modelview.errors import Refused, unknown
from tb_modelview.formats.dtypes import Shape, compatible, most_specific
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.names import input_key
from tb_modelview.model.refs import Tensor, parse_tensor
from tb_modelview.model.signatures import Signature, TensorSpec, dense_parts
from tb_modelview.phrases import shape_text

InputShapes = Mapping[str, Sequence[int | None]] | None
Overrides = tuple[tuple[str, tuple[int, ...]], ...]  # the same, hashable


def parse_input_shapes(texts: Iterable[str]) -> dict[str, list[int | None]]:
    """From texts such as `image=1,224,224,3`, where `?` or `-1` leaves a size open."""
    shapes: dict[str, list[int | None]] = {}
    for text in texts:
        name, equals, listing = text.rpartition("=")
        parts = [part.strip() for part in listing.strip(" []()").split(",") if part.strip()]
        is_size = [
            part in ("?", "-1", "None") or (part.isdecimal() and len(part) < 13) for part in parts
        ]
        if not equals or not all(is_size):
            raise Refused(f'Cannot read the shape "{text}". Write it as name=1,224,224,3.')
        shapes[name.strip()] = [int(part) if part.isdecimal() else None for part in parts]
    return shapes


def overrides(shapes: InputShapes) -> Overrides:
    return tuple(
        (name, tuple(-1 if size is None or size < 0 else int(size) for size in sizes))
        for name, sizes in sorted((shapes or {}).items())
    )


def _narrowed(specs: dict[str, TensorSpec], wanted: Overrides) -> dict[str, TensorSpec]:
    """Those of the inputs that a shape is asked for, with that shape."""
    found: dict[str, TensorSpec] = {}
    for name, shape in wanted:
        key = input_key(specs, name)
        if key is None:
            continue
        spec = found.get(key, specs[key])
        if not compatible(spec.shape, shape):
            allowed = shape_text(spec.shape)
            raise Refused(f'The input "{key}" is {allowed}; it cannot be {shape_text(shape)}.')
        found[key] = replace(spec, shape=most_specific(shape, spec.shape))
    return found


def _require_inputs(wanted: Overrides, signatures: list[Signature], where: str) -> None:
    inputs = [dense_parts(signature.inputs) for signature in signatures]
    for name, _ in wanted:
        if all(input_key(specs, name) is None for specs in inputs):
            raise unknown("input", name, where, {key for specs in inputs for key in specs})


def with_shapes(signature: Signature, wanted: Overrides) -> Signature:
    """The signature with plain tensors for inputs, in the shapes that were asked for."""
    _require_inputs(wanted, [signature], f'the signature "{signature.key}"')
    specs = dense_parts(signature.inputs)
    return replace(signature, inputs=specs | _narrowed(specs, wanted))


def given_tensors(meta: MetaGraph, wanted: Overrides) -> dict[Tensor, Shape]:
    """The shapes that were asked for, at the tensors of every signature that has such an input."""
    if not wanted:
        return {}
    signatures = list(meta.signatures.values()) or [meta.whole_signature]
    _require_inputs(wanted, signatures, str(meta))
    return {
        parse_tensor(spec.name or ""): spec.shape
        for signature in signatures
        for spec in _narrowed(dense_parts(signature.inputs), wanted).values()
    }
