"""Inputs made up from a signature and a seed, valid as far as the graph tells."""

import copy
import math
from collections.abc import Callable, Iterator

import numpy as np

from tb_modelview import limits
from tb_modelview.analysis.calling.drawn import Drawn
from tb_modelview.analysis.calling.features import ExampleSpec, example_specs
from tb_modelview.analysis.weights.lookup_tables import lookup_tables
from tb_modelview.errors import Refused
from tb_modelview.formats import schema
from tb_modelview.formats.dtypes import is_float, item_size, numpy_dtype
from tb_modelview.formats.values import Array, strings_array
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.signatures import Signature, TensorSpec
from tb_modelview.shapes.inputs import Overrides, with_shapes

_LENGTH, _IMAGE_SIDE = 4, 96
_PIECE = 2**16
_STEPS = 1000  # a fraction has three digits
_Pick = Callable[[np.random.Generator, int], Array]


def filled_shape(spec: TensorSpec, batch: int) -> tuple[int, ...]:
    shape = (-1,) if spec.shape is None else spec.shape
    side = _IMAGE_SIDE if len(shape) == 4 else _LENGTH
    fillers = (batch, *[side] * len(shape))
    return tuple(size if size >= 0 else fillers[axis] for axis, size in enumerate(shape))


def sample_inputs(
    meta: MetaGraph, signature: Signature, seed: int = 0, batch: int = 2, shapes: Overrides = ()
) -> dict[str, Array]:
    """Keyed as `dense_parts` keys them."""
    drawn = drawn_inputs(meta, signature, seed, batch, shapes)
    return {key: value.array() for key, value in drawn.items()}


def drawn_inputs(
    meta: MetaGraph, signature: Signature, seed: int = 0, batch: int = 2, shapes: Overrides = ()
) -> dict[str, Drawn]:
    """The same as `sample_inputs`, at no cost for the values that are not asked for."""
    maker, plain = _Maker(meta, seed), with_shapes(signature, shapes).inputs
    batch = next((shape[0] for _, shape in shapes if shape and shape[0] > 0), batch)
    examples = {spec.input: spec for spec in example_specs(meta, signature)}
    made = {}
    for key, spec in signature.inputs.items():
        if spec.components is not None:
            made.update({f"{key}/{role}": part for role, part in maker.composite(key, spec, batch)})
        elif key in examples:
            shape = filled_shape(plain[key], batch)
            limits.require(math.prod(shape), 100_000, f'Examples to make up for "{key}"')
            rows = [maker.example(examples[key]) for _ in range(math.prod(shape))]
            made[key] = Drawn.of(strings_array(rows).reshape(shape))
        else:
            made[key] = maker.drawn(key, spec.dtype, filled_shape(plain[key], batch))
    return made


class _Maker:
    def __init__(self, meta: MetaGraph, seed: int) -> None:
        self._meta = meta
        self._random = np.random.default_rng(abs(seed))
        self._words: list[bytes] = []
        self._elements = 0
        self._skipped: tuple[_Pick, int] | None = None  # what `_random` has yet to move past

    def drawn(self, key: str, dtype: str | None, shape: tuple[int, ...]) -> Drawn:
        size = math.prod(shape)
        self._elements += size
        limits.require(self._elements, limits.MADE_UP_ELEMENTS, f'Elements to make up for "{key}"')
        if dtype is None or len(shape) > 32 or not (dtype == "string" or item_size(dtype)):
            raise Refused(
                f'No value can be made up for "{key}", whose type is {dtype or "unknown"}.'
            )
        if dtype == "bool" and not shape:
            return Drawn.of(np.zeros((), bool))  # most likely a training flag
        choices, pick = self._choices(dtype)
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

    def _choices(self, dtype: str) -> tuple[Array, _Pick]:
        if is_float(dtype) or "complex" in dtype:
            return (np.arange(_STEPS + 1) / _STEPS).astype(numpy_dtype(dtype)), _pick_fractions
        if dtype == "string":
            choices = strings_array(self._vocabulary())
        else:  # 0 and 1 are the only whole numbers that fit any embedding, mask or label
            choices = np.arange(256 if dtype == "uint8" else 2).astype(numpy_dtype(dtype))
        return choices, lambda random, count: random.integers(0, len(choices), count)

    def _vocabulary(self) -> list[bytes]:
        """Words from the model's own tables, so that lookups hit as well as miss."""
        if not self._words:
            keys = (key for table in lookup_tables(self._meta) for key, _ in table.entries[:3])
            self._words = [b"1", *(key.encode() for key in keys if isinstance(key, str))]
        return self._words

    def composite(self, key: str, spec: TensorSpec, batch: int) -> Iterator[tuple[str, Drawn]]:
        """One value in each row."""
        parts = spec.components or {}
        rows, *inner = (max(size, 1) if size >= 0 else 1 for size in spec.shape or (-1, -1))
        rows = rows if spec.shape and spec.shape[0] >= 0 else batch
        if spec.composite == "sparse" and "values" in parts:
            yield "values", self.drawn(key, spec.dtype, (rows,))
            first_axis = np.eye(1, len(inner) + 1, dtype=np.int64)
            yield "indices", Drawn.of(np.arange(rows, dtype=np.int64)[:, None] * first_axis)
            yield "dense_shape", Drawn.of(np.array([rows, *inner], np.int64))
        elif spec.composite == "ragged":
            for role, part in parts.items():
                if role == "flat_values":
                    yield role, self.drawn(key, part.dtype, (rows, *filled_shape(part, rows)[1:]))
                else:
                    yield role, Drawn.of(np.arange(rows + 1).astype(part.dtype or "int64"))
        else:
            raise Refused(f'No value can be made up for "{key}", which is a {spec.composite}.')

    def example(self, spec: ExampleSpec) -> bytes:
        """Every feature is filled, the optional ones too."""
        message = schema.SequenceExample()  # with a context alone, its bytes are an Example's
        for feature in spec.features:
            count = math.prod(abs(size) for size in feature.shape or ())
            values = self.drawn(feature.key, feature.dtype, (count,)).array().tolist()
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


def _pick_fractions(random: np.random.Generator, count: int) -> Array:
    return np.rint(random.uniform(0.05, 1, count) * _STEPS).astype(np.intp)


def _pieces(random: np.random.Generator, pick: _Pick, size: int) -> Iterator[Array]:
    for start in range(0, size, _PIECE):
        yield pick(random, min(_PIECE, size - start))
