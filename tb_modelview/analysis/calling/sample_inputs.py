"""Inputs made up from a signature and a seed, valid as far as the graph tells."""

import copy
import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from tb_modelview import limits
from tb_modelview.analysis.calling.contents import fitting_numbers, fitting_strings
from tb_modelview.analysis.calling.drawn import Drawn
from tb_modelview.analysis.calling.features import ExampleSpec, example_specs
from tb_modelview.analysis.calling.groups import InputGroup, input_groups
from tb_modelview.analysis.calling.sizes import filled_shape, fitted_sizes
from tb_modelview.analysis.calling.uses import Use, input_use, tensor_use
from tb_modelview.analysis.weights.lookup_tables import lookup_tables
from tb_modelview.errors import Refused
from tb_modelview.formats import schema
from tb_modelview.formats.dtypes import is_float, item_size, numpy_dtype
from tb_modelview.formats.values import Array, strings_array
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.signatures import Signature, dense_parts
from tb_modelview.shapes.inputs import Overrides, with_shapes

_PIECE = 2**16
_STEPS = 1000  # a fraction has three digits
_EXACT_IN_FLOATS = {"float16": 2**11, "bfloat16": 2**8, "float32": 2**24, "float64": 2**53}
_Pick = Callable[[np.random.Generator, int], Array]


class MadeUp(NamedTuple):
    inputs: dict[str, Drawn]  # keyed as `dense_parts` keys them
    doubt: str | None  # why they may not get through the graph


def sample_inputs(
    meta: MetaGraph, signature: Signature, seed: int = 0, batch: int = 2, shapes: Overrides = ()
) -> dict[str, Array]:
    drawn = made_up(meta, signature, seed, batch, shapes, fits_batch=True).inputs
    return {key: value.array() for key, value in drawn.items()}


def made_up(
    meta: MetaGraph,
    signature: Signature,
    seed: int = 0,
    batch: int = 2,
    shapes: Overrides = (),
    fits_batch: bool = False,
) -> MadeUp:
    """At no cost for the values that are not asked for. Where only the batch is open, the graph is
    asked about it only with `fits_batch`."""
    maker, plain = _Maker(meta, signature, seed), with_shapes(signature, shapes).inputs
    batch = next((shape[0] for _, shape in shapes if shape and shape[0] > 0), batch)
    made = dict(_composite_parts(meta, signature, maker, batch))
    dense = {key: spec.shape for key, spec in plain.items() if key not in made}
    sizes, conflict = {key: filled_shape(shape, batch) for key, shape in dense.items()}, None
    if any(shape is None or -1 in shape[0 if fits_batch else 1 :] for shape in dense.values()):
        sizes, conflict = fitted_sizes(meta, signature, dense, batch)
    examples = {spec.input: spec for spec in example_specs(meta, signature)}
    for key, shape in sizes.items():
        if key in examples:
            limits.require(math.prod(shape), 100_000, f'Examples to make up for "{key}"')
            rows = [maker.example(examples[key]) for _ in range(math.prod(shape))]
            made[key] = Drawn.of(strings_array(rows).reshape(shape))
        else:
            made[key] = maker.drawn(key, plain[key].dtype, shape, input_use(meta, signature, key))
    doubt = conflict and (
        f'The open sizes are a guess, which "{conflict.origin}" does not take ({conflict.text}). '
        "Set them with --input-shape."
    )
    return MadeUp({key: made[key] for key in plain}, doubt)


def _composite_parts(
    meta: MetaGraph, signature: Signature, maker: "_Maker", batch: int
) -> Iterator[tuple[str, Drawn]]:
    groups = list(input_groups(meta, signature))
    for key, spec in signature.inputs.items():
        if spec.components is not None:
            keys = {role: f"{key}/{role}" for role in spec.components}
            kind = spec.composite or ""
            groups.append(InputGroup(kind=kind, dtype=spec.dtype, shape=spec.shape, inputs=keys))
    for group in groups:
        yield from ((group.inputs[role], part) for role, part in maker.composite(group, batch))


class _Maker:
    def __init__(self, meta: MetaGraph, signature: Signature, seed: int) -> None:
        self._meta = meta
        self._signature = signature
        self._random = np.random.default_rng(abs(seed))
        self._words: list[bytes] = []
        self._elements = 0
        self._skipped: tuple[_Pick, int] | None = None  # what `_random` has yet to move past

    def drawn(self, key: str, dtype: str | None, shape: tuple[int, ...], use: Use) -> Drawn:
        size = math.prod(shape)
        self._elements += size
        limits.require(self._elements, limits.MADE_UP_ELEMENTS, f'Elements to make up for "{key}"')
        if dtype is None or len(shape) > 32 or not (dtype == "string" or item_size(dtype)):
            raise Refused(
                f'No value can be made up for "{key}", whose type is {dtype or "unknown"}.'
            )
        if dtype == "bool" and not shape:
            return Drawn.of(np.zeros((), bool))  # most likely a training flag
        choices, pick = self._choices(dtype, use)
        if self._skipped:
            for _ in _pieces(self._random, *self._skipped):
                pass
            self._skipped = None
        if size <= _PIECE:
            picks = pick(self._random, size)
            return Drawn(shape=shape, choices=choices, picks=lambda: iter([picks]))
        start, self._skipped = copy.deepcopy(self._random), (pick, size)
        return Drawn(
            shape=shape, choices=choices, picks=lambda: _pieces(copy.deepcopy(start), pick, size)
        )

    def _choices(self, dtype: str, use: Use) -> tuple[Array, _Pick]:
        if dtype == "string":
            choices = strings_array(fitting_strings(self._meta, use) or self._vocabulary())
        elif numbers := fitting_numbers(use, _largest(dtype)):
            choices = np.array(numbers).astype(numpy_dtype(dtype))
        elif is_float(dtype) or "complex" in dtype:
            return (np.arange(_STEPS + 1) / _STEPS).astype(numpy_dtype(dtype)), _pick_fractions
        else:  # 0 and 1 are the only whole numbers that fit any embedding, mask or label
            choices = np.arange(256 if dtype == "uint8" else 2).astype(numpy_dtype(dtype))
        return choices, lambda random, count: random.integers(0, len(choices), count)

    def _vocabulary(self) -> list[bytes]:
        """Words from the model's own tables, so that lookups hit as well as miss."""
        if not self._words:
            keys = (key for table in lookup_tables(self._meta) for key, _ in table.entries[:3])
            self._words = [b"1", *(key.encode() for key in keys if isinstance(key, str))]
        return self._words

    def composite(self, group: InputGroup, batch: int) -> Iterator[tuple[str, Drawn]]:
        """One value in each row."""
        specs = dense_parts(self._signature.inputs)
        rows, *inner = (max(size, 1) for size in group.shape or (-1, -1))
        rows = rows if group.shape and group.shape[0] >= 0 else batch
        limits.require(rows, limits.MADE_UP_ELEMENTS, "Rows to make up")
        if group.kind not in ("sparse", "ragged") or (
            group.kind == "sparse" and "values" not in group.inputs
        ):
            first = next(iter(group.inputs.values()), "").partition("/")[0]
            raise Refused(f'No value can be made up for "{first}", which is a {group.kind}.')
        for role, key in group.inputs.items():
            if role in ("values", "flat_values"):
                shape = (rows, *filled_shape(specs[key].shape, rows)[1:])
                use = input_use(self._meta, self._signature, key)
                yield role, self.drawn(key, specs[key].dtype, shape, use)
            elif role == "indices":
                first_axis = np.eye(1, len(inner) + 1, dtype=np.int64)
                yield role, Drawn.of(np.arange(rows, dtype=np.int64)[:, None] * first_axis)
            elif role == "dense_shape":
                yield role, Drawn.of(np.array([rows, *inner], np.int64))
            else:
                yield role, Drawn.of(np.arange(rows + 1).astype(specs[key].dtype or "int64"))

    def example(self, spec: ExampleSpec) -> bytes:
        """Every feature is filled, the optional ones too."""
        message = schema.SequenceExample()  # with a context alone, its bytes are an Example's
        for feature in spec.features:
            count = math.prod(abs(size) for size in feature.shape or ())
            use = tensor_use(self._meta, self._signature, feature.values)
            values = self.drawn(feature.key, feature.dtype, (count,), use).array().tolist()
            if feature.in_feature_list:
                slot = message.feature_lists.feature_list[feature.key].feature.add()
            else:
                slot = message.context.feature[feature.key]
            if feature.dtype == "string":
                slot.bytes_list.value.extend(values)
            elif feature.dtype == "int64":
                slot.int64_list.value.extend(values)
            else:
                slot.float_list.value.extend(values)
        return bytes(message.SerializeToString(deterministic=True))


def _largest(dtype: str) -> int:
    """Of the whole numbers that it holds exactly."""
    if is_float(dtype):
        return _EXACT_IN_FLOATS.get(dtype, 1)
    kind = numpy_dtype(dtype)
    return int(np.iinfo(kind).max) if kind.kind in "iu" else 1


def _pick_fractions(random: np.random.Generator, count: int) -> Array:
    return np.rint(random.uniform(0.05, 1, count) * _STEPS).astype(np.intp)


def _pieces(random: np.random.Generator, pick: _Pick, size: int) -> Iterator[Array]:
    for start in range(0, size, _PIECE):
        yield pick(random, min(_PIECE, size - start))
