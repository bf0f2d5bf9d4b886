"""A scoped name for each op of a block, such as `CNN/Conv_0/convolution` or `CNN/relu_1()`."""

import re
from collections import Counter
from collections.abc import Sequence

from tb_modelview.formats.stablehlo.program import Block, Frame, Operation, Program
from tb_modelview.model.programs.paths import scope_and_primitive, usable, with_primitive
from tb_modelview.model.programs.protos import is_one_op
from tb_modelview.model.programs.stacks import scopes_by_stack
from tb_modelview.model.programs.statements import Scope, expansions, statements

# With an open size or several platforms, `main` checks its arguments and calls the second.
ENTRIES = ("main", "_wrapped_jax_export_main")
ANONYMOUS_CALL = "call"  # inlining adds no scope for it
_GENERATED = re.compile(
    r"main|_wrapped_jax_export_main|closed_call|core_call|None|checkpoint|remat\d?"
)
_NUMBER = re.compile(r"_\d+$")


class Naming:
    def __init__(self, program: Program) -> None:
        is_wrapped = ENTRIES[1] in program.functions
        self._checking = program.functions["main"].body if is_wrapped else None
        self._scoped = {
            name
            for name, function in program.functions.items()
            if any(_stated(op, name not in ENTRIES)[0] for op in function.body.walk())
        }
        files = {
            frame.file for frames in {op.frames for op in program.operations()} for frame in frames
        }
        self._goes_by_stacks = not self._scoped or any("flax/nnx/" in file for file in files)

    def names(
        self, block: Block, is_outermost: bool, outer: Sequence[Frame]
    ) -> dict[Operation, str]:
        """They need not be distinct. Constants are left out: they take their users' scopes."""
        working = [op for op in block.operations if op.constant is None]
        stated = {op: _stated(op, not is_outermost) for op in working}
        scopes = {op: scope for op, (scope, _) in stated.items()}
        primitives = {op: primitive for op, (_, primitive) in stated.items()}
        if self._goes_by_stacks and (outer or is_outermost):
            stacked = scopes_by_stack(block, outer)
            scopes = {op: stacked.get(op) or scope for op, scope in scopes.items()}
        numbers = Counter[tuple[Scope, str]]()

        def function_label(scope: Scope, name: str) -> str:
            number = numbers[scope, name]
            numbers[scope, name] += 1
            return f"{name}_{number}()" if number else f"{name}()"

        calls = [*statements(scopes, primitives, is_outermost), *expansions(primitives)]
        if block is self._checking:
            calls = [("check_shapes", [op for op in working if op.name != "func.call"])]
        for name, operations in filter(lambda call: call[1], calls):
            scope = scopes[operations[0]]
            scopes.update(dict.fromkeys(operations, (*scope, function_label(scope, name))))
        wrappers = Counter(scopes[op] for op in working if self._calls_modules(op))
        names = {}
        for operation, scope in scopes.items():
            called = _called_name(operation)
            if called is None:
                label = _label(operation, primitives[operation])
            elif _GENERATED.fullmatch(called) or (
                self._calls_modules(operation) and wrappers[scope] == 1
            ):
                label = ANONYMOUS_CALL
            else:
                label = function_label(scope, usable(called.strip("_<>")) or "function")
            names[operation] = "/".join((*scope, label))
        return names

    def _calls_modules(self, operation: Operation) -> bool:
        """A `jit` around a whole model says nothing that the modules in it do not."""
        return not self._scoped.isdisjoint(operation.callees.get("callee", ()))


def expanded_parts(block: Block) -> dict[Operation, bool]:
    """The ops that together are one function such as `erfc`, and whether each gives its result."""
    primitives = {op: _stated(op, True)[1] for op in block.operations if op.constant is None}
    return {op: op is run[-1] for _, run in expansions(primitives) for op in run}


def _stated(operation: Operation, is_inner: bool) -> tuple[Scope, str]:
    path = operation.path
    if operation.name == "func.call":
        path = with_primitive(path, _called_name(operation) or "")
    return scope_and_primitive(path, is_inner)


def _called_name(operation: Operation) -> str | None:
    if operation.name == "func.call":
        return _NUMBER.sub("", "".join(operation.callees.get("callee", ())))
    if operation.name == "stablehlo.composite" and not is_one_op(operation.attributes.get("name")):
        return str(operation.attributes.get("name"))
    return (
        "call_tf" if operation.attributes.get("call_target_name") == "tf.call_tf_function" else None
    )


def _label(operation: Operation, primitive: str) -> str:
    own = operation.name.rpartition(".")[2]
    target = operation.attributes.get("call_target_name") or operation.attributes.get("name")
    if own in ("custom_call", "composite") and target:
        return usable(str(target).rpartition(".")[2]) or own
    # Such as `reduce_max` for `reduce`, and `reshape` for `dynamic_reshape`.
    is_plainer = primitive and (primitive.startswith(own) or own.endswith(f"_{primitive}"))
    return usable(primitive if is_plainer else own)
