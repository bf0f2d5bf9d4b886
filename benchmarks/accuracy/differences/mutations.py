"""Single edits to a meta graph, each at one node. Whether one matters is for the judge."""

import random
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import tensorflow as tf
from tensorflow.python.framework import op_def_registry

_FAMILIES = [
    family.split()
    for family in (
        "AddV2 Sub Mul RealDiv Maximum Minimum SquaredDifference Pow",
        "Relu Relu6 Elu Selu Tanh Sigmoid Softplus Softsign Neg Abs Square Sqrt Rsqrt Exp Sin Cos",
        "Sum Mean Max Min Prod",
        "Less LessEqual Greater GreaterEqual",
        "Equal NotEqual",
        "LogicalAnd LogicalOr",
        "ArgMax ArgMin",
        "MaxPool AvgPool",
        "Softmax LogSoftmax",
        "Floor Ceil Round",
        "Cumsum Cumprod",
        "ZerosLike OnesLike",
    )
]
_WORDS = {b"SAME": b"VALID", b"VALID": b"SAME", b"REFLECT": b"SYMMETRIC", b"SYMMETRIC": b"REFLECT"}


class Site(NamedTuple):
    node: object
    siblings: object  # the nodes of its body
    function: object  # None in the main graph


def _data(node) -> list[int]:
    return [index for index, name in enumerate(node.input) if not name.startswith("^")]


def swap_operands(site: Site, chance: random.Random) -> bool:
    node, places = site.node, _data(site.node)
    if len(places) < 2:
        return False
    a, b = chance.sample(places, 2)
    node.input[a], node.input[b] = node.input[b], node.input[a]
    return node.input[a] != node.input[b]


def change_op(site: Site, chance: random.Random) -> bool:
    node = site.node
    family = next((family for family in _FAMILIES if node.op in family), None)
    if family is None:
        return False
    other = chance.choice([op for op in family if op != node.op])
    was, now = (op_def_registry.get(op).output_arg[0].name for op in (node.op, other))
    if function := site.function:  # there, outputs go by name
        for user in site.siblings:
            user.input[:] = [
                i.replace(f"{node.name}:{was}:", f"{node.name}:{now}:") for i in user.input
            ]
        for key in function.ret:
            function.ret[key] = function.ret[key].replace(
                f"{node.name}:{was}:", f"{node.name}:{now}:"
            )
    node.op = other
    return True


def changed_element(array: np.ndarray, chance: random.Random) -> np.ndarray:
    array, index = array.copy(), chance.randrange(array.size)
    value = array.flat[index]
    if array.dtype == object:
        array.flat[index] = value + b"_1"
    elif array.dtype == bool:
        array.flat[index] = not value
    else:
        array.flat[index] = value + 1 if array.dtype.kind in "iu" else value * 1.5 + 0.125
    return array


def change_constant(site: Site, chance: random.Random) -> bool:
    if site.node.op != "Const":
        return False
    tensor = site.node.attr["value"].tensor
    array = tf.make_ndarray(tensor)
    if array.size:
        tensor.CopyFrom(tf.make_tensor_proto(changed_element(array, chance), tensor.dtype))
    return bool(array.size)


def change_attribute(site: Site, chance: random.Random) -> bool:
    node = site.node
    declared = [attr for attr in op_def_registry.get(node.op).attr if attr.name != "N"]
    declared = [a for a in declared if a.type in ("bool", "int", "float", "string", "list(int)")]
    if not declared:
        return False
    attr = chance.choice(declared)
    if attr.name not in node.attr:
        node.attr[attr.name].CopyFrom(attr.default_value)
    value = node.attr[attr.name]
    if attr.type == "bool":
        value.b = not value.b
    elif attr.type == "int":
        value.i += 1
    elif attr.type == "float":
        value.f = value.f * 2 + 0.25
    elif attr.type == "string":
        value.s = _WORDS.get(value.s, value.s + b"x")
    elif len(value.list.i) > 2:
        value.list.i[1] += 1
    return True


def skip_an_input(site: Site, chance: random.Random) -> bool:
    """The node reads what its input reads."""
    node = site.node
    if not _data(node):
        return False
    place = chance.choice(_data(node))
    source = next((n for n in site.siblings if n.name == node.input[place].split(":")[0]), None)
    if source is None or not _data(source):
        return False
    node.input[place] = source.input[chance.choice(_data(source))]
    return True


def read_another(site: Site, chance: random.Random) -> bool:
    """The node reads, in place of one input, what another node of its op reads there."""
    node = site.node
    others = [n for n in site.siblings if n.op == node.op and n.name != node.name]
    if not others or not _data(node):
        return False
    other, place = chance.choice(others), chance.choice(_data(node))
    if place not in _data(other) or other.input[place] == node.input[place]:
        return False
    node.input[place] = other.input[place]
    return True


def swap_branches(site: Site, chance: random.Random) -> bool:
    attr = site.node.attr
    if "then_branch" not in attr:
        return False
    then, otherwise = attr["then_branch"].func, attr["else_branch"].func
    then.name, otherwise.name = otherwise.name, then.name
    return True


EDITS = (
    swap_operands,
    change_op,
    change_constant,
    change_attribute,
    skip_an_input,
    read_another,
    swap_branches,
)


def called(node) -> Iterator[str]:
    for value in node.attr.values():
        yield from (f.name for f in ([value.func] if value.HasField("func") else value.list.func))


def sites(meta, blocks: set[str]) -> list[tuple[Site, str]]:
    """Each node that the signature runs and that lies in one block, with that block.

    A node's block is in its name, or in that of the node that calls its function.
    """
    graph = meta.graph_def
    functions = {function.signature.name: function for function in graph.library.function}
    main = {node.name: node for node in graph.node}
    needed = [
        info.name.split(":")[0] for info in meta.signature_def["serving_default"].outputs.values()
    ]
    for name in needed:
        inputs = (text.lstrip("^").split(":")[0] for text in main[name].input)
        needed += [source for source in dict.fromkeys(inputs) if source not in needed]
    found: dict[tuple[str, str], tuple[Site, set]] = {}
    pending = [(Site(main[name], graph.node, None), None) for name in needed]
    for site, outer in pending:
        block = outer or next((p for p in site.node.name.split("/") if p in blocks), None)
        key = (site.function.signature.name if site.function else "", site.node.name)
        found.setdefault(key, (site, set()))[1].add(block)
        for function in map(functions.get, called(site.node)):
            pending += [(Site(n, function.node_def, function), block) for n in function.node_def]
    return [(site, *own) for site, own in found.values() if len(own) == 1 and None not in own]
