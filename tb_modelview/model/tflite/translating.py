"""A TFLite model's subgraphs as a graph.

The subgraphs of signatures, and the first, are its main graph. The others are its functions.
"""

from __future__ import annotations

import hashlib
from array import array
from functools import partial

from tb_modelview.findings import Finding
from tb_modelview.formats import schema
from tb_modelview.formats.dtypes import Shape, dtype_number, is_float, shape_proto
from tb_modelview.formats.source import Source, explaining_damage
from tb_modelview.formats.tflite.contents import Operator, SignatureDef, Tensor
from tb_modelview.formats.tflite.packed import packed_files
from tb_modelview.formats.tflite.reader import TfliteSource
from tb_modelview.formats.tflite.tensors import real_values, stored_values
from tb_modelview.formats.wire import WireError
from tb_modelview.model import op_groups as groups
from tb_modelview.model import refs
from tb_modelview.model.fresh import Names
from tb_modelview.model.signatures import Signature, TensorSpec
from tb_modelview.model.tflite.ends import UNSIGNED_KEY, signature_defs
from tb_modelview.model.tflite.naming import op_scopes
from tb_modelview.model.tflite.ops import ROLES, STATEFUL, SUBGRAPH_OPTIONS
from tb_modelview.model.tflite.options import set_options
from tb_modelview.model.translation import (
    INPUT_ROLES,
    StatedLayer,
    StoredTensor,
    Translation,
    custom_op,
    set_outputs,
    set_placeholder,
    usable,
)

_INLINE_BYTES = 4096  # a constant up to this size may be a shape, which the rules then read
_INLINE_TYPES = ("int32", "int64", "bool", "float32")
# These tell where the file came from, and the runtime does not read them.
_PROVENANCE = ("min_runtime_version", "CONVERSION_METADATA", "keep_stablehlo_constant")


def translate(source: Source) -> Translation:
    assert isinstance(source, TfliteSource)
    with explaining_damage(source.file, source.kind):
        return _Model(source).run()


class _Model:
    def __init__(self, source: TfliteSource) -> None:
        self.source, self.contents = source, source.contents
        self.result = Translation(kind="tflite")
        self.first_users: dict[int, int] = {}  # the subgraph, for each buffer
        self.main_names = Names(())
        names = Names(code.name for code in self.contents.codes)
        self._functions = [
            names.fresh(usable(each.name or f"subgraph_{index}"))
            for index, each in enumerate(self.contents.subgraphs)
        ]
        self._called: set[int] = set()
        # Before that field, a scalar and a tensor of unknown rank were written alike.
        self.states_ranks = any(t.states_rank for s in self.contents.subgraphs for t in s.tensors)

    def function(self, index: int) -> str:
        if not 0 <= index < len(self._functions):
            raise WireError(f"it refers to subgraph {index:,}, but has {len(self._functions):,}")
        self._called.add(index)
        return self._functions[index]

    def run(self) -> Translation:
        signatures, subgraphs = signature_defs(self.source), self.contents.subgraphs
        roots = dict.fromkeys([*(signature.subgraph for signature in signatures), 0])
        for index in roots:
            own = [signature for signature in signatures if signature.subgraph == index]
            scope = f"{usable(own[0].key if own else UNSIGNED_KEY)}/" if len(roots) > 1 else ""
            _Subgraph(self, index, None, scope).write_root(own)
            if scope:
                self.result.layers[scope] = StatedLayer(label="", kind="", is_container=True)
        for index in range(len(subgraphs)):
            if index not in roots:
                _Subgraph(self, index, self._functions[index], "").write_function()
        for index in self._called & roots.keys():
            _Subgraph(self, index, self._functions[index], "").write_function()
        result = self.result
        for operator in (operator for subgraph in subgraphs for operator in subgraph.operators):
            result.count(op_name(operator))
            if operator.code.is_custom:
                result.custom_ops.add(op_name(operator))
        result.signatures = dict(sorted(result.signatures.items()))
        result.rest = self._rest()
        if not self.contents.signatures:
            message = (
                f'The file has no signature. "{UNSIGNED_KEY}" stands for the inputs and outputs '
                "of its first subgraph."
            )
            result.findings.append(Finding("no-signature", "info", message))
        return result

    def _rest(self) -> bytes:
        file, digest = self.source.file, hashlib.sha256()
        for name, span in sorted(self.contents.metadata.items()):
            if name not in _PROVENANCE:
                digest.update(f"{name!r} {len(span)}".encode() + file.read(span.start, len(span)))
        packed = sorted((info.filename, info.file_size, info.CRC) for info in packed_files(file))
        digest.update(ascii(packed).encode())
        for piece in file.pieces() if self.contents.has_unknown_parts else ():
            digest.update(piece)
        return digest.digest()


def op_name(operator: Operator) -> str:
    return custom_op(operator.code.name) if operator.code.is_custom else operator.code.name


class _Subgraph:
    def __init__(self, model: _Model, index: int, function: str | None, scope: str) -> None:
        self._model, self._result = model, model.result
        self._index, self._subgraph = index, model.contents.subgraphs[index]
        self._function, self._scope = function, scope
        self._names = model.main_names if function is None else Names(())
        self._nodes: list[schema.NodeDef] = []
        self._given: dict[int, refs.Tensor] = {}  # by index, the node's output that each tensor is
        self._stateful = 0

    def write_root(self, signatures: list[SignatureDef]) -> None:
        keys = {index: key for each in signatures for key, index in each.inputs.items()}
        for index in dict.fromkeys([*self._subgraph.inputs, *keys]):
            tensor = self._subgraph.tensors[index]
            node = self._add(self._scope + usable(keys.get(index) or tensor.name or "input"))
            set_placeholder(node, tensor.dtype, self._shape(tensor))
            self._note(node, [index])
        self._write_operators()
        for signature in signatures:
            self._result.signatures[signature.key] = Signature(
                key=signature.key,
                method_name=None,
                inputs={key: self._spec(index) for key, index in signature.inputs.items()},
                outputs=self._outputs(signature),
            )
        self._result.graph.node.extend(self._nodes)

    def _outputs(self, signature: SignatureDef) -> dict[str, TensorSpec]:
        """Every op runs, even one that no output needs. So the last output waits for those."""
        specs = {key: self._spec(index) for key, index in signature.outputs.items()}
        if specs and (unneeded := self._unneeded(list(signature.outputs.values()))):
            key, index = list(signature.outputs.items())[-1]
            node = self._add(f"{refs.scope_of(self._given[index][0])}finished")
            node.op = "IdentityN"
            node.input.extend([refs.input_name(self._given[index]), *(f"^{n}" for n in unneeded)])
            node.attr["T"].list.type.append(dtype_number(self._subgraph.tensors[index].dtype))
            self._result.places[node.name, 0] = (self._index, index)
            specs[key] = self._spec(index, (node.name, 0))
        return specs

    def _unneeded(self, outputs: list[int]) -> list[str]:
        needed = {refs.parse_ref(text).node for node in self._nodes for text in node.input}
        needed.update(self._tensor(index, self._scope, "output")[0] for index in outputs)
        working = (node.name for node in self._nodes if node.op not in ("Placeholder", "IdentityN"))
        return [name for name in working if name not in needed]

    def write_function(self) -> None:
        function = self._result.graph.library.function.add()
        function.signature.name = self._function or ""
        for place, index in enumerate(self._subgraph.inputs):
            tensor, name = self._subgraph.tensors[index], self._names.fresh(f"arg{place}")
            function.signature.input_arg.add(name=name, type=dtype_number(tensor.dtype))
            shapes = function.arg_attr[place].attr["_output_shapes"].list.shape
            shapes.append(shape_proto(self._shape(tensor)))
            self._note(schema.NodeDef(name=name), [index])
            if tensor.quantization:
                function.attr[f"quantization_{place}"].s = repr(tensor.quantization).encode()
        self._write_operators()
        for place, index in enumerate(self._subgraph.outputs):
            dtype = dtype_number(self._subgraph.tensors[index].dtype)
            function.signature.output_arg.add(name=f"result{place}", type=dtype)
            function.ret[f"result{place}"] = refs.input_name(self._tensor(index, "", "result"))
        for name in self._unneeded(list(self._subgraph.outputs)):
            function.control_ret[name] = name
        function.node_def.extend(self._nodes)

    def _add(self, name: str) -> schema.NodeDef:
        self._nodes.append(schema.NodeDef(name=self._names.fresh(name)))
        return self._nodes[-1]

    def _shape(self, tensor: Tensor, is_custom: bool = False) -> Shape:
        is_unknown = not tensor.shape and not tensor.states_rank and not tensor.data
        return None if is_unknown and (self._model.states_ranks or is_custom) else tensor.shape

    def _spec(self, index: int, given: refs.Tensor | None = None) -> TensorSpec:
        tensor, own = self._subgraph.tensors[index], self._tensor(index, self._scope, "output")
        operator = self._result.records.get(own[0])
        return TensorSpec(
            name=refs.tensor_name(given or own),
            dtype=tensor.dtype,
            shape=self._shape(tensor, bool(operator and operator.code.is_custom)),
            quantization=tensor.quantization,
        )

    def _note(self, node: schema.NodeDef, indices: list[int]) -> None:
        origin, texts = refs.qualified(node.name, self._function), []
        for port, index in enumerate(indices):
            tensor = self._subgraph.tensors[index]
            self._given[index] = (node.name, port)
            self._result.places[origin, port] = (self._index, index)
            if tensor.name:
                self._result.stored_names[origin, port] = tensor.name
            if tensor.quantization:
                self._result.quantization[origin, port] = tensor.quantization
                texts.append(self._quantization_text(tensor))
        if texts:
            node.attr["quantization"].s = "; ".join(texts).encode()

    def _quantization_text(self, tensor: Tensor) -> str:
        """It differs whenever the quantization does, so that a diff sees that."""
        found = tensor.quantization
        assert found is not None
        if len(found.scale) == 1:
            return f"scale {found.scale[0]:.9g}, zero point {found.zero_point[0]}"
        digest = hashlib.sha256(array("d", (*found.scale, *found.zero_point)))
        for name, value in (tensor.blocks or {}).items():
            is_tensor = name in ("scales", "zero_points") and 0 <= value < len(
                self._subgraph.tensors
            )
            span = self._subgraph.tensors[value].data if is_tensor else value
            is_span = isinstance(span, range)
            file = self._model.source.file
            digest.update(file.read(span.start, len(span)) if is_span else repr(value).encode())
        return f"{found} (digest {digest.hexdigest()[:16]})"

    def _write_operators(self) -> None:
        for operator, scope in zip(
            self._subgraph.operators, op_scopes(self._subgraph), strict=True
        ):
            self._write_operator(operator, self._scope + scope)

    def _write_operator(self, operator: Operator, scope: str) -> None:
        op, tensors, is_custom = op_name(operator), self._subgraph.tensors, operator.code.is_custom
        known = () if is_custom else ROLES.get(op, ())
        present = [(place, index) for place, index in enumerate(operator.inputs) if index >= 0]
        roles = [known[place] if place < len(known) else f"input_{place}" for place, _ in present]
        # Where no scope sets a layer apart, its weights are told by the name of its op.
        name = self._names.fresh(scope + usable(op))
        beside = scope if scope != self._scope else f"{name}."
        inputs = [
            self._tensor(i, beside, role) for (_, i), role in zip(present, roles, strict=True)
        ]
        node = schema.NodeDef(name=name, op=op, input=map(refs.input_name, inputs))
        self._nodes.append(node)
        node.attr[INPUT_ROLES].list.s.extend(role.encode() for role in roles)
        set_options(node, operator, self._model.source.file)
        for option, attribute in SUBGRAPH_OPTIONS.items():
            if isinstance(value := operator.options.get(option), int):
                node.attr[attribute].func.name = self._model.function(value)
            for each in value if isinstance(value, tuple) else ():
                node.attr[attribute].list.func.add(name=self._model.function(each))
        inner = [tensors[index].quantization for index in operator.intermediates]
        if any(inner):
            node.attr["intermediates"].s = "; ".join(map(repr, inner)).encode()
        if op in STATEFUL:
            node.attr["_turn"].i, self._stateful = self._stateful, self._stateful + 1
        outputs = [index for index in operator.outputs if index >= 0]
        set_outputs(node, [(tensors[i].dtype, self._shape(tensors[i], is_custom)) for i in outputs])
        self._note(node, outputs)
        self._result.records[refs.qualified(name, self._function)] = operator

    def _tensor(self, index: int, scope: str, role: str) -> refs.Tensor:
        """A constant is made when it is first used, beside its user."""
        if index in self._given:
            return self._given[index]
        tensor = self._subgraph.tensors[index]
        is_stored = bool(tensor.data) or tensor.is_external or 0 in tensor.stored_shape
        if not (is_stored or tensor.is_state or tensor.sparsity):
            self._given[index] = (self._names.fresh(f"tensor_{index}"), 0)  # which nothing gives
            return self._given[index]
        node = self._add(
            scope + (role if not role.startswith("input_") or "_to_" in role else "constant")
        )
        set_outputs(node, [(tensor.dtype, tensor.stored_shape)])
        self._note(node, [index])
        value = node.attr["value"].tensor
        value.dtype = dtype_number(tensor.dtype)
        value.tensor_shape.CopyFrom(shape_proto(tensor.stored_shape))
        if tensor.is_state and not tensor.data:
            node.op = groups.STORED_STATE
        else:
            self._store(node, tensor)
        return self._given[index]

    def _store(self, node: schema.NodeDef, tensor: Tensor) -> None:
        source, size = self._model.source, len(tensor.data)
        is_weight = bool(tensor.stored_shape) and (
            is_float(tensor.dtype) or bool(tensor.quantization)
        )
        node.op = groups.STORED_WEIGHT if is_weight else groups.STORED_CONSTANT
        values = partial(stored_values, tensor, source.file)
        is_plain = not (tensor.sparsity or tensor.is_external or is_weight)
        if is_plain and size <= _INLINE_BYTES and tensor.dtype in _INLINE_TYPES:
            node.attr["value"].tensor.tensor_content = source.file.read(tensor.data.start, size)
        else:
            node.attr["value"].tensor.CopyFrom(
                source.hold(tensor.dtype, tensor.stored_shape, size, values)
            )
        # Each signature has tensors of its own for the weights that they share.
        is_copy = self._model.first_users.setdefault(tensor.buffer, self._index) != self._index
        role = "duplicate" if is_copy and tensor.buffer else "parameter"
        origin = refs.qualified(node.name, self._function)
        self._result.stored.append(
            StoredTensor(
                key=origin,
                name=node.name,
                stored_name=tensor.name,
                role=role if is_weight else "constant",
                dtype=tensor.dtype,
                shape=tensor.stored_shape,
                stored_bytes=size,
                values=values,
                is_sparse=bool(tensor.sparsity),
                quantization=tensor.quantization,
                real_values=partial(real_values, tensor, self._subgraph, source.file)
                if tensor.quantization
                else None,
            )
        )
