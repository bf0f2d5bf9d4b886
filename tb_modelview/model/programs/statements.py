"""The ops that one call such as `nn.softmax(x)` made, among the modules that stand around it."""

from collections.abc import Iterator, Mapping
from itertools import groupby

from tb_modelview.formats.stablehlo.program import Frame, Operation
from tb_modelview.model.op_groups import BRANCHING, ops
from tb_modelview.model.programs.paths import usable
from tb_modelview.model.programs.stacks import module_class

Scope = tuple[str, ...]

# JAX leaves its own frames out of a stack, so its functions are known by their primitives.
_KNOWN = {
    frozenset(primitives.split()): name
    for name, primitives in (
        ("softmax", "reduce_max sub exp reduce_sum div"),
        ("softmax", "reduce_max max sub exp reduce_sum div"),
        ("gelu", "integer_pow mul add tanh"),
        ("gelu", "mul neg erfc"),
        ("gelu", "mul div erf add"),
        ("mean", "reduce_sum div"),
    )
}
# JAX writes each of these out as a polynomial, or as dozens of other ops.
_EXPANDED = ops("""
    erf erfc erf_inv lgamma digamma polygamma zeta bessel_i0e bessel_i1e asin acos atan sinh cosh
    asinh acosh atanh tan nextafter
""")
_INCIDENTAL = frozenset({"broadcast_in_dim", "reshape", "convert_element_type", "stop_gradient"})


def statements(
    scopes: Mapping[Operation, Scope], primitives: Mapping[Operation, str], is_outermost: bool
) -> Iterator[tuple[str, list[Operation]]]:
    """Each with the name of its function. Within a layer, the layer says enough."""
    containers = {scope[:depth] for scope in set(scopes.values()) for depth in range(len(scope))}
    if is_outermost:
        containers.add(())

    def place(operation: Operation) -> tuple[Scope, tuple[Frame, ...]] | None:
        scope, frames = scopes[operation], operation.frames
        return (scope, frames[: _own_depth(frames)]) if frames and scope in containers else None

    for found, run in groupby(scopes, place):
        operations = list(run)
        if found is None or any(op.name in BRANCHING for op in operations):
            continue
        name = _helper(operations[0].frames[len(found[1]) :])
        name = name or _KNOWN.get(frozenset(primitives[op] for op in operations) - _INCIDENTAL)
        if name and [op.name for op in operations] != ["func.call"]:
            yield name, operations


def expansions(primitives: Mapping[Operation, str]) -> Iterator[tuple[str, list[Operation]]]:
    for (primitive, _, _), run in groupby(
        primitives, lambda op: (primitives[op], op.path, op.frames)
    ):
        if primitive in _EXPANDED and len(operations := list(run)) > 1:
            yield primitive, operations


def _own_depth(frames: tuple[Frame, ...]) -> int:
    """Down to the frame of the innermost module."""
    depths = (depth for depth in range(len(frames), 0, -1) if module_class(frames[depth - 1]))
    return next(depths, len(frames))


def _helper(inner: tuple[Frame, ...]) -> str | None:
    """A Python function that the module called, such as Flax's `avg_pool`."""
    name = inner[0].function if inner else ""
    return usable(name) if name[:1].isalpha() and name.isidentifier() else None
