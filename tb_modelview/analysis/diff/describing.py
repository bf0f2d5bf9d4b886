"""What each box of a picture is, in terms that the other model's boxes can be compared with."""

from collections.abc import Hashable
from dataclasses import dataclass

from tb_modelview.analysis.dataflow.constants import constant_tensor
from tb_modelview.analysis.diff.contents import Contents
from tb_modelview.analysis.diff.exact import ignored
from tb_modelview.analysis.diff.exact.colours import Colours
from tb_modelview.analysis.diff.exact.nodes import Nodes
from tb_modelview.analysis.diff.exact.vertex import Vertex
from tb_modelview.analysis.diff.weight_pairs import held_weights
from tb_modelview.analysis.diff.wording import (
    attribute_text,
    constant_text,
    constant_type,
    values_text,
)
from tb_modelview.analysis.graph_view.picture import Box, Link, Picture
from tb_modelview.analysis.weights.rule import is_noteworthy_type
from tb_modelview.analysis.weights.store import model_weights
from tb_modelview.analysis.weights.variables import variable_type
from tb_modelview.errors import Refused, Unreadable
from tb_modelview.formats.dtypes import Shape
from tb_modelview.memo import once
from tb_modelview.model import op_groups as groups
from tb_modelview.model.body import Node
from tb_modelview.model.inlined import Branch
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.refs import Tensor
from tb_modelview.phrases import tensor_type
from tb_modelview.shapes.engine import Facts, Inference, fact_of

# These follow from the operands, or are left to the exact comparison.
_UNTOLD = ignored.SHARED_NAMES | {"config_proto"}
_FROM_OPERANDS = frozenset({"T", "Tin", "Tout", "output_shapes", "index"})
# What a freezer puts in place of the ops that take a variable.
_FROZEN_OPS = {
    "ResourceGather": "GatherV2",
    "ResourceGatherNd": "GatherNd",
    "VariableShape": "Shape",
    "If": "StatelessIf",
    "Case": "StatelessCase",
    "While": "StatelessWhile",
}
_OF_THE_VARIABLE = frozenset({"T", "dtype", "Tparams", "Taxis", "validate_indices"})


@dataclass(frozen=True, kw_only=True)
class Description:
    parts: dict[str, str]
    operands: list[Link | Node]  # a node is a variable or constant
    functions: list[Vertex]  # that it runs, and that are not laid out

    @property
    def op(self) -> str:
        return self.parts["op"]


class Describer:
    def __init__(self, meta: MetaGraph, shown: Picture, *, is_frozen: bool, has_keys: bool) -> None:
        """`is_frozen` if just one of the two models is; `has_keys` if both have signatures."""
        self.meta, self.shown = meta, shown
        self.is_frozen, self.has_keys = is_frozen, has_keys
        self.weights = held_weights(meta)
        self.colours = Colours()
        self._branches: dict[str, list[Branch]] = {}
        self._outer: dict[str, Tensor] = {}
        for branch in shown.flow.branches:
            self._branches.setdefault(branch.owner, []).append(branch)
            self._outer.update(zip(branch.arguments, branch.outer, strict=True))
        self._texts: dict[Node, str] = {}
        self.boxes = {name: self._describe(box) for name, box in shown.boxes.items()}

    @once
    def _exact(self) -> Nodes:
        return Nodes(self.meta, (), Contents(self.meta.model.source))

    @once
    def running(self) -> set[str]:
        return {node.origin for node in self.shown.flow.body.listed}

    @once
    def _facts(self) -> Facts:
        return Inference(self.meta.graph).infer(self.shown.flow.body)

    def sizing(self, name: str) -> tuple[list[Shape], str] | None:
        """Of a StableHLO op, whose sizes are in its type and in operands that have no box: the
        shapes that it takes, and what it makes of them."""
        node = self.shown.boxes[name].node
        if node.op not in self.meta.graph.programs.ops or node.op in groups.BRANCHING:
            return None
        facts, sizes = self._facts, self.shown.flow.tracer.sizes
        given = (fact_of(facts, tensor).value for tensor in node.inputs if tensor[0] in sizes)
        texts = [str(value.tolist()).replace("None", "?") for value in given if value is not None]
        made = ", ".join(tensor_type(fact.dtype, fact.shape) for fact in facts[name])
        taken = [fact_of(facts, tensor).shape for tensor in node.inputs]
        return taken, made + f" by {', '.join(texts)}" * bool(texts)

    def label(self, name: str) -> Hashable:
        described = self.boxes[name]
        return frozenset(described.parts.items()), *map(self.colours.of, described.functions)

    def _describe(self, box: Box) -> Description:
        node, graph = box.node, self.meta.graph
        op = "call" if node.op in graph.functions else node.op
        parts = {"op": _FROZEN_OPS.get(op, op) if self.is_frozen else op}
        operands, functions = self._operands(box), []
        if box.key:
            parts = {"op": box.role, box.role: box.key if self.has_keys else ""}
        elif op in groups.HOLDERS:
            parts["value"] = self.text(node)
        else:
            parts |= self._attributes(node, parts["op"])
            if node.name in self._branches:
                parts |= self._moved_results(node)
            elif names := graph.named_functions(node.proto):
                functions = [*map(self._exact.function, names)]
                self._exact.finish()
        for index, operand in enumerate(operands):
            if isinstance(operand, Node):
                # An assertion's words quote generated names.
                if op != "Assert" or not index:
                    parts[f"operand {index + 1}"] = self.text(operand)
            elif operand.port:
                parts[f"operand {index + 1}"] = f"output {operand.port}"
        if self.is_frozen and op == "ResourceGather":
            parts["operand 3"] = f"int32[] [{graph.attr(node, 'batch_dims', 0)}]"
        elif self.is_frozen and op == "GatherV2" and "operand 3" in parts:
            parts["operand 3"] = parts["operand 3"].replace("int64", "int32")
        return Description(parts=parts, operands=operands, functions=functions)

    def _attributes(self, node: Node, op: str) -> dict[str, str]:
        definition = self.meta.graph.op_def(node.op)
        defaults = {a.name: a.default_value for a in definition.attr} if definition else {}
        untold = _UNTOLD
        if node.op in groups.BRANCHING or node.op == "_Arg":
            untold |= _FROM_OPERANDS
        elif self.is_frozen and op in _FROZEN_OPS.values():
            untold |= _OF_THE_VARIABLE
        found = {"device": node.proto.device} if node.proto.device else {}
        for name, value in sorted(node.proto.attr.items()):  # a map has no fixed order
            if name[:1] == "_" or name in untold or ignored.is_ignored(op, name):
                continue
            if not (value.HasField("func") or value.list.func or defaults.get(name) == value):
                found[name] = attribute_text(node.proto, name)
        return found

    def _operands(self, box: Box) -> list[Link | Node]:
        """As the picture has them, but with the variables and constants in their places."""
        node, shown = box.node, self.shown
        tensors = [self._outer[node.name]] if node.name in self._outer else node.inputs
        if box.role != "output" and node.name in self._branches:
            results = (t for branch in self._branches[node.name] for t in branch.results)
            tensors = [*tensors[: groups.BRANCHING[node.op][1]], *results]
        elif box.role == "output":
            tensors = node.inputs
        found: list[Link | Node] = []
        for tensor in tensors:
            name, port = shown.folded.get(tensor, tensor)
            source = shown.flow.body.nodes.get(name)
            if name in shown.boxes:
                found.append(Link(name, port))
            elif source and source.op in groups.HOLDERS and not self._only_passes(node, source):
                found.append(source)
        return found

    def _only_passes(self, node: Node, holder: Node) -> bool:
        """A loop hands back the weights that it was given."""
        return node.name in self._branches and holder.origin in self.weights

    def _moved_results(self, owner: Node) -> dict[str, str]:
        """The loop variables that get the value of another."""
        body = self._branches[owner.name][-1]
        if owner.op not in groups.LOOPS or body.role != "body":
            return {}
        places = {(name, 0): index for index, name in enumerate(body.arguments)}
        sources = (places.get(self.shown.folded.get(t, t)) for t in body.results)
        return {
            f"result {index + 1}": f"argument {source + 1}"
            for index, source in enumerate(sources)
            if source is not None and source != index
        }

    def text(self, holder: Node) -> str:
        if holder not in self._texts:
            self._texts[holder] = self._text(holder)
        return self._texts[holder]

    def _text(self, holder: Node) -> str:
        """The values of a weight belong to the weights' diff."""
        weight = self.weights.get(holder.origin)
        if constant_tensor(holder) is not None:
            return constant_type(holder) if weight else constant_text(self.meta, holder)
        typed = tensor_type(*variable_type(self.meta, holder))
        if not self.is_frozen:
            return f"variable {typed}"
        if weight and not is_noteworthy_type(weight.dtype, weight.shape):
            try:
                return values_text(model_weights(self.meta).readers[weight.key]())
            except (Unreadable, Refused):
                pass  # the weights' diff tells why
        return typed
