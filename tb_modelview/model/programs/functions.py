"""One program as functions of a graph.

- Each of its functions becomes one, and so does each region. What a region uses from around it
  becomes further arguments, which a loop hands on unchanged, as in TensorFlow.
- `while`, `case` and `if` name their bodies as While, Case and If do.
- MLIR merges equal constants, such as all the zeros of a model that is not trained. So a weight of
  one repeated value is a node of its own at each use.
- The coefficients of a polynomial such as `erfc`'s have the shape of its input. They become
  scalars, and so are no weights.
"""

from __future__ import annotations

import zlib
from collections.abc import Hashable, Sequence

from tb_modelview.formats import schema
from tb_modelview.formats.dtypes import dtype_number, is_float, shape_proto
from tb_modelview.formats.stablehlo.program import Block, Operation, Program, ValueType
from tb_modelview.model import op_groups as groups
from tb_modelview.model.fresh import Names
from tb_modelview.model.program_notes import ProgramNotes
from tb_modelview.model.programs.boundary import Boundary
from tb_modelview.model.programs.naming import ENTRIES, Naming, expanded_parts
from tb_modelview.model.programs.paths import usable
from tb_modelview.model.programs.protos import bare_node, called_index, set_functions, set_value
from tb_modelview.model.programs.stacks import label_keys
from tb_modelview.model.refs import qualified, scope_of

_WITH_EFFECTS = groups.stablehlo("send recv infeed outfeed rng")
_MAY_HOLD_EFFECTS = groups.stablehlo("while case if composite") | {"func.call"}


class Translation:
    def __init__(
        self,
        program: Program,
        boundary: Boundary,
        prefix: str,
        library: schema.FunctionDefLibrary,
        notes: ProgramNotes,
    ) -> None:
        self.program, self.boundary, self.notes = program, boundary, notes
        self.naming = Naming(program)
        self._library = library
        self._names = Names(())
        self.functions = {name: self.fresh(prefix + usable(name)) for name in program.functions}
        self.constants = {op.results[0]: op for op in program.operations() if op.constant}
        self._templates: dict[Hashable, schema.NodeDef] = {}
        self._free: dict[Operation, list[int]] = {}
        self._callers: dict[str, Operation] = {}
        for operation in program.operations():
            for name in (name for names in operation.callees.values() for name in names):
                self._callers.setdefault(name, operation)
        main = {*program.functions["main"].body.operations}
        self.has_inner_effects = any(
            _has_effect(op) and op not in main for op in program.operations()
        )

    def fresh(self, name: str) -> str:
        return self._names.fresh(name)

    def run(self) -> list[str]:
        """Gives `main`, and then the functions that no op is seen to call."""
        for name, (body, told) in self.program.functions.items():
            caller, is_entry = self._callers.get(name), name in ENTRIES
            writer = self.writer(self.functions[name], body, is_entry, caller)
            # The index of the platform and tokens come first, and are not TensorFlow's to pass.
            is_main = name == "main"
            writer.take(
                body.arguments, len(body.arguments) - self.boundary.inputs if is_main else 0
            )
            results = writer.translate()
            writer.give(results, len(results) - self.boundary.outputs if is_main else 0)
            writer.function.attr["_notes"].s = told.encode()
            keys = ["".join(label_keys(label)[-1:]) for label in body.labels]
            self.notes.argument_keys[self.functions[name]] = keys[-len(writer.arguments) :]
        unseen = (name for name in self.functions if name not in self._callers and name != "main")
        return [self.functions[name] for name in ("main", *unseen)]

    def writer(self, name: str, block: Block, is_entry: bool, caller: Operation | None) -> _Writer:
        function = self._library.function.add()
        function.signature.name = name
        outer = caller.frames if caller and not is_entry else ()
        return _Writer(self, function, block, self.naming.names(block, is_entry, outer))

    def template(self, operation: Operation, values: Sequence[int]) -> schema.NodeDef:
        """Most nodes are like many others, but for their names and inputs."""
        types = [self.program.types[value] for value in values]
        key = (operation.name, id(operation.attributes), *map(id, types))
        if key not in self._templates:
            self._templates[key] = bare_node(operation.name, operation.attributes, types)
        return self._templates[key]

    def is_repeated(self, value: int) -> bool:
        operation = self.constants.get(value)
        return bool(operation and operation.constant and operation.constant.is_splat)

    def captured(self, operation: Operation) -> list[int]:
        """What its regions use from around it. A repeated constant is made again within."""
        if operation not in self._free:
            used: dict[int, None] = {}
            for region in operation.regions:
                own = {*region.arguments, *(v for op in region.operations for v in op.results)}
                for inner in region.operations:
                    values = [*inner.operands, *(self.captured(inner) if inner.regions else ())]
                    used.update((v, None) for v in values if v not in own)
            self._free[operation] = [value for value in used if not self.is_repeated(value)]
        return self._free[operation]


class _Writer:
    """Of one function."""

    def __init__(
        self,
        translation: Translation,
        function: schema.FunctionDef,
        block: Block,
        names: dict[Operation, str],
    ) -> None:
        self._translation = translation
        self._types = translation.program.types
        self.function = function
        self._name = function.signature.name
        self._block = block
        self._wanted = names
        self._expanded = expanded_parts(block)
        self._names = Names(())
        self._tensors: dict[int, str] = {}
        self.arguments: list[str] = []

    def take(self, values: Sequence[int], implied: int = 0) -> None:
        """The first `implied` are no arguments, but come from nowhere."""
        for value in values[:implied]:
            kind = self._types[value]
            source = bare_node("stablehlo.create_token", {}, [kind])
            if kind.dtype != "variant":
                source = _placeholder(kind)
            label = "token" if kind.dtype == "variant" else "platform_index"
            self._tensors[value] = self._add(source, label).name
        for index, value in enumerate(values[implied:]):
            kind, name = self._types[value], self._names.fresh(f"arg{index}")
            self.function.signature.input_arg.add(name=name, type=dtype_number(kind.dtype))
            shapes = self.function.arg_attr[index].attr["_output_shapes"].list.shape
            shapes.append(shape_proto(kind.shape))
            self._tensors[value] = name
            self.arguments.append(name)
        self.function.attr["_type"].s = ", ".join(self._types[v].text for v in values).encode()

    def translate(self) -> list[int]:
        """Gives the values that the block returns."""
        *working, end = self._block.operations
        notes = self._translation.notes
        for operation in (op for op in working if op.constant is None):
            origin = qualified(self._operation(operation), self._name)
            if operation.frames:
                notes.frames[origin] = operation.frames
            if operation in self._expanded:
                notes.expanded[origin] = self._expanded[operation]
        return end.operands

    def give(self, values: Sequence[int], implied: int = 0) -> None:
        tensors = [self._tensor(value, "", None, place) for place, value in enumerate(values)]
        for tensor in tensors[:implied]:
            self._keep(tensor.partition(":")[0])
        for index, (value, tensor) in enumerate(
            zip(values[implied:], tensors[implied:], strict=True)
        ):
            dtype = dtype_number(self._types[value].dtype)
            self.function.signature.output_arg.add(name=f"result{index}", type=dtype)
            self.function.ret[f"result{index}"] = tensor
        *working, end = self._block.operations
        if end.name != "func.return":
            self._add(self._translation.template(end, ()), "return").input.extend(tensors)
        for operation in working:
            if operation.constant and not self._translation.is_repeated(operation.results[0]):
                self._tensor(operation.results[0], "", None, 0)

    def _add(self, template: schema.NodeDef, name: str) -> schema.NodeDef:
        node = self.function.node_def.add()
        node.CopyFrom(template)
        node.name = self._names.fresh(name)
        return node

    def _keep(self, name: str) -> None:
        self.function.control_ret[name] = name

    def _operation(self, operation: Operation) -> str:
        translation, wanted = self._translation, self._wanted[operation]
        captured = translation.captured(operation) if operation.regions else []
        inputs = [
            self._tensor(value, scope_of(wanted), operation, place)
            for place, value in enumerate([*operation.operands, *captured])
        ]
        handed_on = captured if operation.name in groups.LOOPS else []
        node = self._add(translation.template(operation, [*operation.results, *handed_on]), wanted)
        node.input.extend(inputs)
        name = node.name
        for port, value in enumerate(operation.results):
            self._tensors[value] = f"{name}:{port}" if port else name
        for attribute, called in operation.callees.items():
            set_functions(node, attribute, [translation.functions[each] for each in called])
        if (index := called_index(operation)) is not None:
            set_functions(node, "function", translation.boundary.functions[index : index + 1])
        if operation.regions:
            self._regions(operation, node, captured)
        may_hold = translation.has_inner_effects and operation.name in _MAY_HOLD_EFFECTS
        if may_hold or _has_effect(operation):
            self._keep(name)
        return name

    def _regions(self, operation: Operation, node: schema.NodeDef, captured: list[int]) -> None:
        translation, own = self._translation, operation.name.rpartition(".")[2]
        roles = groups.BRANCHING.get(operation.name, (("computation",), 0))[0]
        made: dict[str, list[str]] = {}
        for index, region in enumerate(operation.regions):
            role = roles[min(index, len(roles) - 1)]
            name = translation.fresh(f"{self._name}.{own}.{role}")
            writer = translation.writer(name, region, False, operation)
            writer.take([*region.arguments, *captured])
            writer.give([*writer.translate(), *(captured if role == "body" else ())])
            made.setdefault(role, []).append(name)
        for role, names in made.items():
            set_functions(node, role, names)
        if "computation" in made:
            applied = [op.name for op in operation.regions[-1].operations[:-1]]
            node.attr["applies"].s = ", ".join(a.rpartition(".")[2] for a in applied).encode()

    def _tensor(self, value: int, scope: str, user: Operation | None, place: int) -> str:
        """A constant is made when it is first used, in the scope of its user."""
        if value in self._tensors:
            return self._tensors[value]
        translation, kind = self._translation, self._types[value]
        operation = translation.constants[value]
        assert operation.constant is not None
        node = self._add(translation.template(operation, [value]), f"{scope}constant")
        if operation.constant.is_splat and kind.shape and user in self._expanded:
            set_value(node, operation.constant, kind._replace(shape=()))
            return node.name
        set_value(node, operation.constant, kind)
        is_weight = bool(kind.shape) and is_float(kind.dtype)
        is_merged = is_weight and operation.constant.is_splat
        if is_weight:
            origin = qualified(node.name, self._name)
            # A module that is called twice uses its weight twice, from the same line.
            use = (scope, user.frames[-1], place) if user and user.frames and scope else origin
            content = (kind.text, zlib.crc32(operation.constant.data))
            translation.notes.weights[origin] = (content, use) if is_merged else content
        if not is_merged:
            self._tensors[value] = node.name
        return node.name


def _placeholder(kind: ValueType) -> schema.NodeDef:
    node = schema.NodeDef(op="Placeholder")
    node.attr["dtype"].type = dtype_number(kind.dtype)
    node.attr["shape"].shape.CopyFrom(shape_proto(kind.shape))
    return node


def _has_effect(operation: Operation) -> bool:
    return operation.name in _WITH_EFFECTS or operation.attributes.get("has_side_effect") is True
