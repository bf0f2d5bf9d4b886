"""The ops of a program that one of its platforms compiles.

A program for several platforms takes the index of the present one first, and branches on it.
"""

from collections.abc import Sequence

from tb_modelview.formats.stablehlo.program import Block, Operation, Program

Known = int | None  # a whole scalar, where it follows from the index alone


def operations_on(program: Program, platform_index: int) -> set[Operation]:
    walk = _Walk(program)
    try:
        walk.function("main", (platform_index,))
    except RecursionError:
        return set(program.operations())
    return walk.reached


class _Walk:
    def __init__(self, program: Program) -> None:
        self._program = program
        self._known: dict[int, Known] = {}
        self._walked: dict[tuple[str, Known], list[Known]] = {}
        self.reached: set[Operation] = set()

    def function(self, name: str, arguments: Sequence[Known]) -> list[Known]:
        """Only its first argument is followed, which is where the index is passed."""
        key = (name, arguments[0] if arguments else None)
        if key not in self._walked:
            self._walked[key] = []
            body = self._program.functions[name].body
            self._known.update(zip(body.arguments[:1], key[1:], strict=False))
            self._walked[key] = self._block(body)
        return self._walked[key]

    def _block(self, block: Block) -> list[Known]:
        for operation in block.operations:
            self.reached.add(operation)
            results = self._results(operation)
            for place, value in enumerate(operation.results):
                self._known[value] = results[place] if place < len(results) else None
        return [self._known.get(value) for value in block.operations[-1].operands]

    def _results(self, operation: Operation) -> list[Known]:
        given = [self._known.get(value) for value in operation.operands]
        is_index = [self._program.types[v].text for v in operation.results] == ["tensor<i32>"]
        if operation.constant and is_index:
            return [int.from_bytes(operation.constant.data, "little", signed=True)]
        if operation.name == "stablehlo.convert" and is_index:
            return given
        if operation.name == "stablehlo.case" and given[0] is not None:
            is_listed = 0 <= given[0] < len(operation.regions)
            return self._block(operation.regions[given[0] if is_listed else -1])
        for region in operation.regions:
            self._block(region)
        is_call = operation.name == "func.call"
        called = (name for names in operation.callees.values() for name in names)
        results = [self.function(name, given if is_call else ()) for name in called]
        return results[0] if is_call and results else []
