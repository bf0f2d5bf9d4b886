"""Seeded graphs that use every op with a rule, mostly in ways that TensorFlow would reject."""

import random

import numpy as np

from tb_modelview.analysis.cost.rules import COST_RULES
from tb_modelview.formats import schema
from tb_modelview.formats.dtypes import shape_proto
from tb_modelview.model.registry import registered_ops
from tb_modelview.shapes.rules import RULES
from tests.graphs import constant, function, node, source

NUMBERS = [0, 0, 1, 1, 1, 2, 2, 3, 4, -1, -1, -2, 7, 2**31 - 1, -(2**31)]
FRACTIONS = [0.0, 0.5, -1.0, 2.0, 1e38, float("inf"), float("nan")]
SIZES = [-1, -1, 0, 1, 1, 2, 2, 3, 4, 8, 2**62]
TYPES = [1, 1, 3, 3, 3, 9, 2, 10, 7, 20, 0]
TEXTS = {
    "padding": ["SAME", "VALID", "EXPLICIT"],
    "data_format": ["NHWC", "NCHW", "NDHWC", "NCDHW", "NC", ""],
    "equation": ["ab,bc->ac", "...a,a...->...", "a->z", "ab", "a,a,a->,", "...ab->b", "a..b->a."],
}
FUNCTIONS = [
    function("one", node("y", "Relu", "x"), returns="y:activations:0"),
    schema.FunctionDef(signature={"name": "none"}),
    function("again", node("y", "again", "x"), returns="y:y:0"),
]
CALLING = ["If", "Case", "While", "PartitionedCall", "BatchFunction", "Merge", "one"]


class OddGraph:
    def __init__(self, seed):
        self._random = random.Random(seed)
        self.nodes = []
        for index in range(300):
            self.nodes.append(self._source(f"source{index}"))
        self._sources = [made.name for made in self.nodes]

    def add_each_op(self, times):
        for op in sorted({*RULES, *COST_RULES, *CALLING}) * times:
            self.nodes.append(self._node(op))
        return self

    def _some(self, choices, most=5):
        count = self._random.choice([*range(most + 1), 1, 2, min(4, most)])
        return self._random.choices(choices, k=count)

    def _shape(self):
        return None if self._random.random() < 0.1 else tuple(self._some(SIZES))

    def _source(self, name):
        choice = self._random.choice
        kind = choice(["int32"] * 5 + ["int64", "float32", "bool", "fed", "fed", "fed", "other"])
        if kind == "fed":
            return source(name, self._shape())
        if kind == "other" and self.nodes:
            if self._random.random() < 0.5:
                return node(name, "Shape", choice(self.nodes).name)
            shape = {"shape": shape_proto(self._shape())}
            return node(name, "VarHandleOp", dtype={"type": 1}, shape=shape)
        shape = choice([(), (), (), (1,), (1,), (2,), (2,), (3,), (4,), (0,), (2, 2), (4, 2)])
        pool = {"float32": FRACTIONS, "int64": [*NUMBERS, 2**63 - 1, -(2**63)]}.get(kind, NUMBERS)
        values = self._random.choices(pool, k=int(np.prod(shape)))
        dtype = "int32" if kind == "other" else kind
        return constant(name, np.reshape(values, shape), dtype)

    def _node(self, op):
        chance = self._random.random
        definition = registered_ops().get(op, schema.OpDef())
        attributes = {
            attr.name: self._attribute(attr)
            for attr in definition.attr
            if chance() > (0.5 if attr.HasField("default_value") else 0.05)
        }
        count = len(definition.input_arg)
        if chance() < 0.15 or any(a.number_attr or a.type_list_attr for a in definition.input_arg):
            count = self._random.randrange(count + 3)
        made = node(f"{op}{len(self.nodes)}", op, *(self._input() for _ in range(count)))
        made.ClearField("attr")
        for name, value in attributes.items():
            made.attr[name].CopyFrom(schema.AttrValue(**value))
        return made

    def _input(self):
        if self._random.random() < 0.75:
            return self._random.choice(self._sources)
        return self._random.choice(self.nodes).name + self._random.choice(["", "", "", ":1"])

    def _attribute(self, attr):
        choice = self._random.choice
        fields = {
            "int": lambda: ("i", choice(NUMBERS[:-2])),
            "bool": lambda: ("b", choice([True, False])),
            "float": lambda: ("f", choice(FRACTIONS)),
            "type": lambda: ("type", choice(TYPES)),
            "shape": lambda: ("shape", shape_proto(self._shape())),
            "string": lambda: ("s", choice(TEXTS.get(attr.name, ["", "a"])).encode()),
            "func": lambda: ("func", {"name": choice(["one", "one", "none", "again", "absent"])}),
            "tensor": lambda: ("tensor", choice(self.nodes).attr.get("value", _EMPTY).tensor),
        }
        if not attr.type.startswith("list("):
            return dict([fields[attr.type]()])
        make = fields[attr.type[len("list(") : -1]]
        items = [make()[1] for _ in self._some([None])]
        if attr.type == "list(int)" and self._random.random() < 0.5:
            items = self._random.choices([1, 2], k=choice([4, 4, 5, 8]))
        return {"list": {make()[0]: items}}


_EMPTY = schema.AttrValue()
