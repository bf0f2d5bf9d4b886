"""A rule says why it cannot tell a shape. Any other exception is a bug, and reaches the tests."""

import os

import pytest

import tb_modelview
from tb_modelview.analysis.cost.rules import COST_RULES
from tb_modelview.shapes.rules import RULES
from tests.graphs import dense_graph, write_graph
from tests.shapes.odd_graphs import FUNCTIONS, OddGraph

SEEDS = int(os.environ.get("FUZZ_EXAMPLES", 60)) // 20


@pytest.mark.parametrize("seed", range(SEEDS))
def test_no_malformed_node_makes_a_rule_fail(seed, tmp_path):
    nodes = OddGraph(seed).add_each_op(times=10).nodes
    model = tb_modelview.open(write_graph(tmp_path / "odd.pb", *nodes, functions=FUNCTIONS))
    shapes = [tensor.shape for tensor in model.tensors().tensors if tensor.shape is not None]
    assert len(shapes) > len(nodes) / 4
    assert all(type(size) is int and size >= -1 for shape in shapes for size in shape)
    assert model.cost().uncosted_share > 0


@pytest.mark.parametrize("rules", [RULES, COST_RULES], ids=["shape", "cost"])
@pytest.mark.parametrize("bug", [IndexError, TypeError, ValueError, AttributeError, KeyError])
def test_a_bug_in_a_rule_is_not_passed_off_as_unknown(rules, bug, tmp_path, monkeypatch):
    def broken(*_):
        raise bug

    monkeypatch.setitem(rules, "Relu", broken)
    with pytest.raises(bug):
        tb_modelview.open(dense_graph(tmp_path / "dense.pb")).cost()
