"""What a program's `custom_call` ops reach out to. To add a target, add it to a row."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from tb_modelview.formats.stablehlo.program import Operation, Program
from tb_modelview.model.body import Node
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.programs.opened import decoded
from tb_modelview.model.programs.platforms import operations_on

Reach = Literal["compiler", "python", "host", "tensorflow", "kernel", "program", "unknown"]

# Each with the one platform that has it, if that is so. The first row that fits counts.
_TARGETS: tuple[tuple[str, Reach, str | None], ...] = (
    (
        r"""shape_assertion | Sharding | SPMD\w+Shape | xla\.sdy\.\w+ | annotate_device_placement
        | stablehlo\.dynamic_(reduce_window | rng_bit_generator | (approx_)?top_k)
        | mhlo\.(topk | erf | a?(sin|cos|tan)h? | ragged_dot)
        | LayoutConstraint | (Approx)?TopK | AllocateBuffer
        | Eigh | Qr | ProductOfElementaryHouseholderReflectors""",
        "compiler",
        None,
    ),
    (r"xla_(ffi_)?(partitioned_)?python_\w+_callback | xla_buffer_python_\w+", "python", None),
    (r"tf\.call_tf_function", "tensorflow", None),
    (r"tpu_custom_call", "program", "TPU"),
    (r"mosaic_gpu\w* | triton_kernel_call | __gpu\$xla\.gpu\.triton", "program", "CUDA"),
    (r"LuDecomposition", "kernel", "TPU"),
    (r"(lapack|blas)_\w+ | (dynamic_)?ducc_fft | cpu_csr_\w+", "kernel", "CPU"),
    (r"cu(solver|blas|sparse|dnn|hybrid|da)?_\w+ | __cu(dnn|blas)\$.+", "kernel", "CUDA"),
    (r"(hip|roc)(solver|blas|sparse|hybrid|m)?_\w+", "kernel", "ROCM"),
)
_HOST_OPS = ("stablehlo.infeed", "stablehlo.outfeed")


class CustomCall(NamedTuple):
    target: str
    reach: Reach
    platform: str | None
    node: Node  # the XlaCallModule
    place: str  # in the program: the op's stack of names


def custom_calls(
    meta: MetaGraph, calls: Iterable[Node], platform: str | None = None
) -> Iterator[CustomCall]:
    """One for each target of each program that can be read, but for the compiler's own.

    With a platform, those in the branches of a program's other platforms are left out.
    """
    for node, program in decoded(meta, calls).items():
        if not isinstance(program, Program):
            continue
        operations, platforms = list(program.operations()), platforms_of(meta, node)
        if platform in platforms and len(platforms) > 1:
            compiled = operations_on(program, platforms.index(platform))
            operations = [operation for operation in operations if operation in compiled]
        yield from _among(node, operations)


def platforms_of(meta: MetaGraph, node: Node) -> list[str]:
    return [name.upper() for name in meta.graph.attr(node, "platforms", [])]


def _among(node: Node, operations: Iterable[Operation]) -> Iterator[CustomCall]:
    seen = set()
    for operation in operations:
        is_transfer = operation.name in _HOST_OPS or operation.attributes.get("is_host_transfer")
        if operation.name != "stablehlo.custom_call" and not is_transfer:
            continue
        target = str(operation.attributes.get("call_target_name", operation.name))
        reach, platform = _reach(target) if operation.name.endswith("call") else ("host", None)
        if reach != "compiler" and target not in seen:
            seen.add(target)
            place = operation.path.partition("[")[0]
            yield CustomCall(target[:200], reach, platform, node, place[:200])


def _reach(target: str) -> tuple[Reach, str | None]:
    rows = (row[1:] for row in _TARGETS if re.fullmatch(row[0], target, re.VERBOSE))
    return next(rows, ("unknown", None))
