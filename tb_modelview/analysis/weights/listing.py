"""The rows of a list of weights, and the way to their values."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from tb_modelview.analysis.weights.lookup_tables import LookupTable
from tb_modelview.analysis.weights.roles import Role
from tb_modelview.analysis.weights.tensor_values import (
    StoredValues,
    TensorValues,
    tensor_values,
    values_at,
)
from tb_modelview.errors import Refused, unknown
from tb_modelview.findings import Finding, worst_first
from tb_modelview.formats.checkpoint.tensors import Checkpoint
from tb_modelview.formats.dequantizing import Dequantized
from tb_modelview.formats.dtypes import (
    Shape,
)
from tb_modelview.formats.quantization import Quantization
from tb_modelview.formats.values import Values
from tb_modelview.phrases import listed
from tb_modelview.results import OPTIONAL


@dataclass(frozen=True, kw_only=True)
class Weight:
    key: str  # as in the checkpoint; for a constant, its node
    name: str
    role: Role
    dtype: str | None
    shape: Shape
    elements: int
    bytes: int  # in memory
    stored_bytes: int
    trainable: bool | None
    served: bool | None  # whether any signature needs it
    nodes: tuple[str, ...]  # the nodes that hold it
    used_by: tuple[str, ...]
    # Of a TFLite or Keras file.
    stored_name: str | None = field(default=None, metadata=OPTIONAL)
    quantization: Quantization | None = field(default=None, metadata=OPTIONAL)
    is_sparse: bool | None = field(default=None, metadata=OPTIONAL)
    # Filled in when statistics are asked for.
    min: float | None = field(default=None, metadata=OPTIONAL)
    max: float | None = None
    mean: float | None = field(default=None, metadata=OPTIONAL)
    std: float | None = field(default=None, metadata=OPTIONAL)
    zero_count: int | None = field(default=None, metadata=OPTIONAL)
    nan_count: int | None = None
    inf_count: int | None = field(default=None, metadata=OPTIONAL)
    error: str | None = field(default=None, metadata=OPTIONAL)


@dataclass(frozen=True, kw_only=True)
class Weights:
    parameter_count: int | None  # None if the list of tensors is missing, or part of it
    elements_by_role: dict[str, int]
    bytes_by_role: dict[str, int]
    tensors: tuple[Weight, ...]
    lookup_tables: tuple[LookupTable, ...]
    findings: tuple[Finding, ...]


@dataclass(frozen=True, kw_only=True)
class WeightStore:
    """The listing, and a way to each tensor's values."""

    listing: Weights
    readers: dict[str, Callable[[], Values]]
    checkpoint: Checkpoint | None
    real_readers: dict[str, Callable[[], Dequantized]] = field(default_factory=dict)
    failed_checksum: Callable[[], str | None] = lambda: (
        None
    )  # the part of a zip whose checksum fails

    def listed_as(self, name: str) -> list[Weight]:
        """By key, or else by readable name."""
        tensors = self.listing.tensors
        found = [t for t in tensors if t.key == name] or [t for t in tensors if t.name == name]
        found = found or [t for t in tensors if name and t.stored_name == name]
        return [tensor for tensor in found if tensor.role != "duplicate"] or found

    def find(self, name: str) -> Weight:
        found = self.listed_as(name)
        if not found:
            raise unknown("tensor", name, "the weights", {t.name for t in self.listing.tensors})
        if len(found) > 1:
            raise Refused(
                f'Several tensors are named "{name}". Give a key: {listed(t.key for t in found)}.'
            )
        return found[0]

    def values(self, name: str, dequantize: bool = False) -> Values:
        """`dequantize` leaves a tensor that is not quantized as it is."""
        weight = self.find(name)
        readers = self.real_readers if dequantize and weight.quantization else self.readers
        return StoredValues(readers[weight.key](), weight.stored_bytes)


def close_up(
    store: WeightStore, name: str, index: Sequence[int], count: int, stats: bool, dequantize: bool
) -> TensorValues:
    quantization = store.find(name).quantization
    found = tensor_values(store.values(name, dequantize), index, count, stats)
    if quantization is None or dequantize or not (quantization.scale or quantization.block_size):
        return replace(found, quantization=quantization)
    real = values_at(store.values(name, dequantize=True), index, count)[1]
    return replace(found, quantization=quantization, real_values=tuple(real))


def summed(
    tensors: list[Weight], tables: tuple[LookupTable, ...], findings: list[Finding], is_known: bool
) -> Weights:
    elements: dict[str, int] = {}
    sizes: dict[str, int] = {}
    for tensor in tensors:
        elements[tensor.role] = elements.get(tensor.role, 0) + tensor.elements
        sizes[tensor.role] = sizes.get(tensor.role, 0) + tensor.bytes
    count = elements.get("parameter", 0) if is_known else None
    return Weights(
        parameter_count=count,
        elements_by_role=elements,
        bytes_by_role=sizes,
        tensors=tuple(tensors),
        lookup_tables=tables,
        findings=worst_first(findings),
    )
