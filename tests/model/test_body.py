"""The main graph is indexed by a shortcut, which must not show."""

import random

import pytest
import tensorflow as tf

from tb_modelview.formats import schema
from tb_modelview.model.graph import Graph
from tests.graphs import FLOAT, node, source


def random_nodes(pick):
    nodes = [source("n0", (3, 2)), node("n1", "Unpack", "n0", T=FLOAT, num={"i": 2}, axis={"i": 1})]
    tensors = ["n1", "n1:0", "n1:1"]
    for index in range(2, 12):
        controls = [f"^n{pick.randrange(index)}"] * (pick.random() < 0.2)
        nodes.append(node(f"n{index}", "AddV2", *pick.choices(tensors, k=2), *controls))
        tensors.append(f"n{index}")
    return nodes


@pytest.mark.parametrize("seed", range(20))
def test_edges_are_tensorflows_and_inputs_come_first_however_nodes_are_stored(seed):
    pick = random.Random(seed)
    nodes = random_nodes(pick)
    if seed % 2:
        nodes.insert(pick.randrange(len(nodes)), nodes.pop(pick.randrange(len(nodes))))
    proto = schema.GraphDef(node=nodes)
    with tf.Graph().as_default() as theirs:
        tf.import_graph_def(tf.compat.v1.GraphDef.FromString(proto.SerializeToString()), name="")
    done = set()
    for ours in Graph(proto).main.ordered:
        op = theirs.get_operation_by_name(ours.name)
        assert ours.inputs == [(tensor.op.name, tensor.value_index) for tensor in op.inputs]
        assert list(ours.controls) == [control.name for control in op.control_inputs]
        assert done.issuperset(ours.predecessors())
        done.add(ours.name)
    assert len(done) == len(nodes)


def test_a_node_that_is_named_like_a_tensor_does_not_take_its_place():
    nodes = [source("x"), source("x:1"), source("^x"), node("y", "Relu", "x:1", "^x")]
    found = Graph(schema.GraphDef(node=nodes)).main.nodes["y"]
    assert (found.inputs, found.controls) == ([("x", 1)], ["x"])
