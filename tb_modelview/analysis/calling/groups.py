"""The inputs that are one sparse or ragged tensor. TF2 signs `x` as `x`, `x_1` and `x_2`."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from tb_modelview.formats import schema
from tb_modelview.formats.dtypes import Shape
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.objects import type_specs
from tb_modelview.model.signatures import (
    Signature,
    TensorSpec,
    component_roles,
    describe_type_spec,
)


@dataclass(frozen=True, kw_only=True)
class InputGroup:
    kind: str  # sparse or ragged
    dtype: str | None
    shape: Shape
    inputs: dict[str, str]  # the key of each component, such as `indices`


def input_groups(meta: MetaGraph, signature: Signature) -> tuple[InputGroup, ...]:
    found, free = [], set(signature.inputs)
    for key in sorted(signature.inputs, key=_numbered):
        # The parts of a second tensor of the same name go on counting: x_3, x_4, x_5.
        for stem, number in dict.fromkeys([(key, 0), _numbered(key)]):
            if key not in free or f"{stem}_{number + 1}" not in free:
                continue
            for kind, dtype, shape, count in _declared(meta):
                keys = [key, *(f"{stem}_{number + index}" for index in range(1, count))]
                if free.issuperset(keys) and (group := _group(signature, keys, kind, dtype, shape)):
                    found.append(group)
                    free.difference_update(keys)
    return tuple(found)


def _numbered(key: str) -> tuple[str, int]:
    found = re.fullmatch(r"(.+)_(\d{1,9})", key)
    return (found[1], int(found[2])) if found else (key, 0)


def _group(
    signature: Signature, keys: list[str], kind: str, dtype: str | None, shape: Shape
) -> InputGroup | None:
    parts = [signature.inputs[name] for name in keys]
    fits = _is_sparse if kind == "sparse" else _is_ragged
    if not fits(parts, dtype, shape):
        return None
    inputs = dict(zip(component_roles(kind, len(keys)), keys, strict=True))
    return InputGroup(kind=kind, dtype=dtype, shape=shape, inputs=inputs)


def _is_sparse(parts: list[TensorSpec], dtype: str | None, shape: Shape) -> bool:
    rank = -1 if shape is None else len(shape)
    expected = [("int64", (-1, rank)), (dtype, (-1,)), ("int64", (rank,))]
    return [(part.dtype, part.shape) for part in parts] == expected


def _is_ragged(parts: list[TensorSpec], dtype: str | None, shape: Shape) -> bool:
    values, *splits = parts
    inner = None if shape is None else (-1, *shape[len(parts) :])
    are_splits = all(
        part.dtype in ("int32", "int64") and len(part.shape or ()) == 1 for part in splits
    )
    return (values.dtype, values.shape) == (dtype, inner) and are_splits


def _declared(meta: MetaGraph) -> list[tuple[str, str | None, Shape, int]]:
    """The composite arguments of the model's functions, each with its number of components."""

    def find() -> Iterator[tuple[str, str | None, Shape, int]]:
        functions = meta.object_graph.concrete_functions
        for name in sorted(functions):
            for spec in type_specs([functions[name].canonicalized_input_signature]):
                kind, dtype, shape = describe_type_spec(spec)
                if 1 < (count := _component_count(kind, spec)) < 34:
                    yield kind, dtype, shape, count

    return meta.memo.only("composite arguments", lambda: list(dict.fromkeys(find())))


def _component_count(kind: str, spec: schema.TypeSpecProto) -> int:
    """From the state, since older releases do not store the count."""
    state = spec.type_state.tuple_value.values
    ragged_ranks = [value.int64_value for value in state if value.HasField("int64_value")]
    if kind == "ragged" and ragged_ranks:
        return ragged_ranks[0] + 1
    return 3 if kind == "sparse" else 0
