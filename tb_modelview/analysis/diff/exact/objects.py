"""The objects that Python's loader builds, with their functions and the values that they get."""

import re
from collections.abc import Hashable, Sequence

from tb_modelview.analysis.diff.exact.keras_notes import without_layer_names
from tb_modelview.analysis.diff.exact.nodes import Nodes
from tb_modelview.analysis.diff.exact.restoring import Stored
from tb_modelview.analysis.diff.exact.vertex import Vertex
from tb_modelview.formats import schema
from tb_modelview.formats.traversal import copied
from tb_modelview.memo import once
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.objects import nested_values, object_paths, signature_holder
from tb_modelview.model.refs import parse_tensor

Tracked = Sequence[schema.TrackableObjectGraph.TrackableObject]
_FUNCTIONS = ("function", "bare_concrete_function")
_GENERATED_PATH = re.compile(r"(.*\.)?(signatures\..*|keras_api\..*|trace_\d+|_(?!_call__$).*)")
_KERAS_TRACE = "call_and_return_all_conditional_losses"


class Objects:
    def __init__(self, meta: MetaGraph, nodes: Nodes, stored: Stored, assets: list[Vertex]) -> None:
        self._meta, self._nodes, self._stored, self._assets = meta, nodes, stored, assets
        self._graph = meta.object_graph
        self._saved = list(self._graph.nodes)
        self._paths = object_paths(self._saved)
        self._signatures = {child.node_id for child in signature_holder(self._graph).children}
        self._concrete: dict[str, Vertex] = {}
        self._made: dict[int, Vertex] = {}

    @once
    def _functions(self) -> dict[str, int]:
        """By the attributes that lead to each."""
        found = (i for i in self._paths if self._saved[i].WhichOneof("kind") in _FUNCTIONS)
        return dict(sorted((self._paths[index].replace("/", "."), index) for index in found))

    def authored_functions(self) -> dict[str, int]:
        """Those that someone saved on purpose, and that no signature stands for."""
        return {path: i for path, i in self._functions.items() if self._is_authored(path)}

    def other_functions(self) -> dict[str, int]:
        return {path: i for path, i in self._functions.items() if not self._is_authored(path)}

    def _is_authored(self, path: str) -> bool:
        owner, dot, name = path.rpartition(".")
        if name in ("__call__", _KERAS_TRACE) and owner + dot + _KERAS_TRACE in self._functions:
            return False
        if _GENERATED_PATH.fullmatch(path):
            return False
        saved = self._saved[self._functions[path]]
        traces = [
            *saved.function.concrete_functions,
            saved.bare_concrete_function.concrete_function_name,
        ]
        return self._meta.served.keys().isdisjoint(traces)

    @once
    def _tracked(self) -> Tracked:
        return self._stored.checkpoint.object_graph.nodes if self._stored.checkpoint else ()

    @once
    def _in_checkpoint(self) -> dict[int, int]:
        return _in_checkpoint(self._saved, self._tracked)

    @once
    def _named(self) -> set[int]:
        return _named_for_callers(self._graph)

    def vertex(self, index: int) -> Vertex:
        if index not in self._made:
            self._made[index] = Vertex(("missing",), name=self._paths.get(index, ""))
            if 0 <= index < len(self._saved):
                self._nodes.later(self._fill, index, self._saved[index])
        return self._made[index]

    def _fill(self, index: int, saved: schema.SavedObject) -> None:
        named: list[tuple[Hashable, Vertex]] = []
        unnamed = []
        for child in sorted(saved.children, key=lambda child: child.local_name):
            if child.node_id in self._named:
                named.append((child.local_name, self.vertex(child.node_id)))
            else:
                unnamed.append(self.vertex(child.node_id))
        named += [("needs", self.vertex(child.node_id)) for child in saved.dependencies]
        for name, saveable in sorted(saved.saveable_objects.items()):
            named.append((("saves", name), self.vertex(saveable.save_function)))
            named.append((("restores", name), self.vertex(saveable.restore_function)))
        for slot in saved.slot_variables:
            ends = [
                self.vertex(slot.original_variable_node_id),
                self.vertex(slot.slot_variable_node_id),
            ]
            unnamed.append(Vertex(("slot", slot.slot_name), ends))
        if index in self._in_checkpoint:
            values = self._tracked[self._in_checkpoint[index]].attributes
            for value in sorted(values, key=lambda value: value.name):
                named.append((("value", value.name), self._stored.vertex(value.checkpoint_key)))
        rest = copied(saved)
        for field in ("children", "dependencies", "saveable_objects", "slot_variables"):
            rest.ClearField(field)
        referred = self._take_references(rest, index in self._signatures)
        vertex = self._made[index]
        own = rest.SerializeToString(deterministic=True)
        vertex.label = ("object", own, *(name for name, _ in named))
        vertex.edges, vertex.group = [*(other for _, other in named), *referred], unnamed

    def _take_references(self, saved: schema.SavedObject, is_signature: bool) -> list[Vertex]:
        """Clears every name in the object, and gives what those that refer to something mean."""
        kind = saved.WhichOneof("kind")
        found = []
        if kind == "function":
            found = [*map(self._concrete_function, saved.function.concrete_functions)]
            del saved.function.concrete_functions[:]
            _clear_spec_names(saved.function.function_spec.input_signature)
        elif kind == "bare_concrete_function":
            bare = saved.bare_concrete_function
            found = [self._concrete_function(bare.concrete_function_name)]
            bare.concrete_function_name = ""
            _clear_spec_names(bare.function_spec.input_signature)
            if bare.function_spec.HasField("fullargspec") and not is_signature:
                del bare.argument_keywords[:]  # generated: callers use the names in the spec
        elif kind == "variable":
            variable = saved.variable
            for each in (variable, *variable.experimental_distributed_variable_components):
                each.name = ""
        elif kind == "constant":
            found = [self._nodes.main.vertex(saved.constant.operation)]
            saved.constant.operation = ""
        elif kind == "asset" and 0 <= saved.asset.asset_file_def_index < len(self._assets):
            found = [self._assets[saved.asset.asset_file_def_index]]
            saved.asset.asset_file_def_index = 0
        elif kind == "captured_tensor":
            captured = saved.captured_tensor
            function, (name, port) = captured.concrete_function, parse_tensor(captured.name)
            found = [self._nodes.function(function), self._nodes.node_in(function, name)]
            captured.concrete_function, captured.name = "", str(port)
        elif kind == "user_object":
            saved.user_object.metadata = without_layer_names(saved.user_object.metadata)
        return found

    def _concrete_function(self, name: str) -> Vertex:
        if name not in self._concrete:
            saved = self._graph.concrete_functions.get(name)
            vertex = self._concrete[name] = Vertex(("trace",), [self._nodes.function(name)])
            if saved is not None:
                ends = copied(saved.canonicalized_input_signature), copied(saved.output_signature)
                for end in ends:
                    _clear_spec_names(end)
                vertex.label = ("trace", *(e.SerializeToString(deterministic=True) for e in ends))
                vertex.edges = [*vertex.edges, *map(self.vertex, saved.bound_inputs)]
        return self._concrete[name]


def _clear_spec_names(structure: schema.StructuredValue) -> None:
    """Arguments are matched by their place in the structure."""
    for value in nested_values([structure]):
        if value.HasField("tensor_spec_value"):
            value.tensor_spec_value.name = ""


def _named_for_callers(graph: schema.SavedObjectGraph) -> set[int]:
    """What leads to a function, or to a variable that is saved only to be read by its name."""
    objects = graph.nodes
    held = {index for trace in graph.concrete_functions.values() for index in trace.bound_inputs}
    parents: dict[int, list[int]] = {}
    for index, saved in enumerate(objects):
        for child in saved.children:
            parents.setdefault(child.node_id, []).append(index)
    kinds = ((index, saved.WhichOneof("kind")) for index, saved in enumerate(objects))
    pending = [
        i for i, kind in kinds if kind in _FUNCTIONS or (kind == "variable" and i not in held)
    ]
    found = set(pending)
    for index in pending:
        fresh = [parent for parent in parents.get(index, ()) if parent not in found]
        found.update(fresh)
        pending += fresh
    return found


def _in_checkpoint(objects: Sequence[schema.SavedObject], tracked: Tracked) -> dict[int, int]:
    """As the loader pairs them: from the root by attribute names, then the optimizers' slots."""
    pairs = {0: 0} if objects and tracked else {}
    pending = list(pairs)

    def pair(index: int, other: int | None) -> None:
        is_valid = other is not None and 0 <= other < len(tracked) and 0 <= index < len(objects)
        if other is not None and is_valid and index not in pairs:
            pairs[index] = other
            pending.append(index)

    for index in pending:
        children = {child.local_name: child.node_id for child in tracked[pairs[index]].children}
        for child in objects[index].children:
            pair(child.node_id, children.get(child.local_name))
    for index in list(pairs):
        slots = {
            (slot.original_variable_node_id, slot.slot_name): slot.slot_variable_node_id
            for slot in tracked[pairs[index]].slot_variables
        }
        for slot in objects[index].slot_variables:
            original = pairs.get(slot.original_variable_node_id, -1)
            pair(slot.slot_variable_node_id, slots.get((original, slot.slot_name)))
    return pairs
