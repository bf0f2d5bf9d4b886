"""What a TFLite file holds, with every index checked, so that nothing later leads astray."""

from dataclasses import dataclass
from typing import Any

from tb_modelview import limits
from tb_modelview.formats.dtypes import Shape
from tb_modelview.formats.quantization import Quantization
from tb_modelview.formats.tflite.flatbuffer import Flatbuffer, Record, enum_name
from tb_modelview.formats.wire import Truncated, WireError
from tb_modelview.storage.location import File

_CUSTOM = 32
_ABSENT = -1
_MOST_DIMENSIONS = 32


@dataclass(frozen=True, kw_only=True)
class OpCode:
    name: str  # a built-in name, or the custom code
    version: int
    is_custom: bool


@dataclass(eq=False, kw_only=True)
class Tensor:
    name: str
    dtype: str | None
    shape: Shape  # with open sizes, where the file tells of them
    stored_shape: tuple[int, ...]  # with 1 for each open size
    states_rank: bool  # that even an empty shape is known
    buffer: int
    data: range  # in the file; empty unless it is a constant
    is_external: bool  # its data is in another file
    is_state: bool
    quantization: Quantization | None
    blocks: Record | None
    sparsity: Record | None


@dataclass(eq=False, kw_only=True)
class Operator:
    code: OpCode
    inputs: tuple[int, ...]  # -1 for an optional one that is absent
    outputs: tuple[int, ...]
    intermediates: tuple[int, ...]
    options: Record
    custom_options: range


@dataclass(eq=False, kw_only=True)
class Subgraph:
    name: str
    tensors: list[Tensor]
    inputs: tuple[int, ...]
    outputs: tuple[int, ...]
    operators: list[Operator]


@dataclass(frozen=True, kw_only=True)
class SignatureDef:
    key: str
    subgraph: int
    inputs: dict[str, int]
    outputs: dict[str, int]


class Contents:
    def __init__(self, file: File) -> None:
        self._file = file
        with Flatbuffer(file) as flatbuffer:
            model = flatbuffer.root("Model")
        self.has_unknown_parts = flatbuffer.has_unknown_parts
        self.schema_version: int = model["version"]
        self.description: str = model["description"] or ""
        self.codes = [_op_code(code) for code in model["operator_codes"] or ()]
        self._buffers = [
            self._span(each["data"], each["offset"], each["size"])
            for each in model["buffers"] or ()
        ]
        self.subgraphs = [self._subgraph(each) for each in model["subgraphs"] or ()]
        if not self.subgraphs:
            raise WireError("it has no subgraph")
        size = sum(len(each.operators) + len(each.tensors) for each in self.subgraphs)
        limits.require(size, limits.NODES, "Ops and tensors in the model")
        self.signatures = [self._signature(each) for each in model["signature_defs"] or ()]
        self.metadata = {
            entry["name"] or "": _item(self._buffers, entry["buffer"], "buffer")
            for entry in model["metadata"] or ()
        }

    def _span(self, inline: range | None, offset: int, size: int) -> range:
        """A model over 2 GB has its data past the flatbuffer. An offset of 1 stands for none."""
        if inline or offset <= 1:
            return inline or range(0)
        if offset + size > self._file.size:
            has = f"it has {self._file.size:,} bytes"
            raise Truncated(f"{has}, but its data reaches to byte {offset + size:,}")
        return range(offset, offset + size)

    def _subgraph(self, record: Record) -> Subgraph:
        tensors = [self._tensor(each) for each in record["tensors"] or ()]
        return Subgraph(
            name=record["name"] or "",
            tensors=tensors,
            inputs=_indices(record["inputs"], tensors),
            outputs=_indices(record["outputs"], tensors),
            operators=[self._operator(each, tensors) for each in record["operators"] or ()],
        )

    def _tensor(self, record: Record) -> Tensor:
        stored, signature = record["shape"] or (), record["shape_signature"]
        if len(stored) > _MOST_DIMENSIONS or min(stored, default=0) < -1:
            raise WireError("a tensor has no valid shape")
        shape = signature if signature and len(signature) == len(stored) else stored
        buffer, details = record["buffer"], (record["quantization"] or {}).get("details")
        return Tensor(
            name=record["name"] or "",
            dtype=_dtype(record["type"]),
            shape=tuple(max(size, -1) for size in shape),
            stored_shape=stored,
            states_rank=record["has_rank"],
            buffer=buffer,
            data=_item(self._buffers, buffer, "buffer") if buffer else range(0),
            is_external=record["external_buffer"] != 0,
            is_state=record["is_variable"],
            quantization=_quantization(record["quantization"], stored),
            blocks=details,
            sparsity=record["sparsity"],
        )

    def _operator(self, record: Record, tensors: list[Tensor]) -> Operator:
        large = record["large_custom_options_offset"], record["large_custom_options_size"]
        return Operator(
            code=_item(self.codes, record["opcode_index"], "op code"),
            inputs=_indices(record["inputs"], tensors, may_be_absent=True),
            outputs=_indices(record["outputs"], tensors, may_be_absent=True),
            intermediates=_indices(record["intermediates"], tensors),
            options=record["builtin_options"] or record["builtin_options2"] or {},
            custom_options=self._span(record["custom_options"], *large),
        )

    def _signature(self, record: Record) -> SignatureDef:
        tensors = _item(self.subgraphs, record["subgraph_index"], "subgraph").tensors
        inputs, outputs = (
            {each["name"] or "": each["tensor_index"] for each in record[side] or ()}
            for side in ("inputs", "outputs")
        )
        _indices((*inputs.values(), *outputs.values()), tensors)
        return SignatureDef(
            key=record["signature_key"] or "",
            subgraph=record["subgraph_index"],
            inputs=inputs,
            outputs=outputs,
        )


def _item(items: list[Any], index: int, what: str) -> Any:
    if not 0 <= index < len(items):
        raise WireError(f"it refers to {what} {index:,}, but has {len(items):,}")
    return items[index]


def _indices(
    indices: tuple[int, ...] | None, tensors: list[Tensor], may_be_absent: bool = False
) -> tuple[int, ...]:
    for index in indices or ():
        if not (may_be_absent and index == _ABSENT):
            _item(tensors, index, "tensor")
    return indices or ()


def _op_code(record: Record) -> OpCode:
    """Codes outgrew the first field, and a file may fill either or both."""
    number = max(record["deprecated_builtin_code"], record["builtin_code"])
    name = enum_name("BuiltinOperator", number) or f"BUILTIN_{number}"
    if number == _CUSTOM:
        name = record["custom_code"] or name
    return OpCode(name=name, version=record["version"], is_custom=number == _CUSTOM)


def _dtype(name: str | int) -> str | None:
    return name.lower() if isinstance(name, str) else None


def _quantization(record: Record | None, shape: tuple[int, ...]) -> Quantization | None:
    if record and record["details"]:
        return Quantization(scale=(), zero_point=(), block_size=record["details"].get("block_size"))
    if not record or not record["scale"]:
        return None  # older converters note a range even for floats
    scale, zero_point = record["scale"], record["zero_point"] or (0,)
    if len(zero_point) != len(scale):
        zero_point = zero_point[:1] * len(scale)
    if len(scale) == 1:
        return Quantization(scale=scale, zero_point=zero_point)
    # Older converters gave a bias the axis of its kernel, which today's interpreter rejects.
    fitting = [axis for axis, size in enumerate(shape) if size == len(scale)]
    stated = record["quantized_dimension"]
    if stated not in fitting and len(fitting) != 1:
        return Quantization(scale=(), zero_point=())
    axis = stated if stated in fitting else fitting[0]
    return Quantization(scale=scale, zero_point=zero_point, axis=axis)
