"""Ops, the op list, collections and what is amiss in a graph."""

import pytest

import tb_modelview
from tests.graphs import (
    codes,
    dense_graph,
    edit_saved_model,
    function,
    function_node,
    node,
    source,
    write_graph,
)


def test_ops_in_branches_are_counted_and_the_stored_list_is_seen_to_lack_them(zoo):
    model = tb_modelview.open(zoo / "branching")
    statuses = {op.name: op.status for op in model.op_list().ops}
    assert (statuses["Sin"], statuses["Expm1"], statuses["SaveV2"]) == (
        "missing",
        "missing",
        "same",
    )
    reached = model.ops("serving_default").op_counts
    assert (reached["Sin"], "SaveV2" in reached) == (1, False)


def test_the_op_list_download_holds_tensorflows_own_definitions(tmp_path):
    from tensorflow.core.framework.op_def_pb2 import OpList
    from tensorflow.python.framework import op_def_registry

    ops = OpList.FromString(tb_modelview.open(dense_graph(tmp_path / "a.pb")).op_list_bytes()).op
    assert [op.name for op in ops] == ["Const", "MatMul", "Placeholder", "Relu"]
    assert list(ops[1].attr) == list(op_def_registry.get("MatMul").attr)


def test_an_unknown_op_is_flagged_with_its_nodes_and_stops_nothing(copy_of):
    folder = edit_saved_model(
        copy_of("logarithm"), lambda meta: setattr(function_node(meta, "Log"), "op", "Addons>Log")
    )
    model = tb_modelview.open(folder)
    (finding,) = (f for f in model.inspect().findings if f.code == "unknown-op")
    assert finding.nodes[0].startswith("culprit@")
    assert "tensorflow-addons" in finding.next_step
    assert {op.name: op.status for op in model.op_list().ops}["Log"] == "surplus"


def test_functions_count_but_only_reachable_ones_are_used(tmp_path):
    library = [
        function("f", node("a", "Neg", "x"), node("b", "f", "a:y:0"), returns="b:y:0"),
        function("idle", node("a", "Abs", "x"), returns="a:y:0"),
    ]
    meta = (
        tb_modelview.open(
            write_graph(tmp_path / "a.pb", source(), node("y", "f", "x"), functions=library)
        )
        .inspect()
        .meta_graphs[0]
    )
    assert (meta.node_count, meta.used_ops) == (5, ("Neg", "Placeholder"))
    assert meta.op_counts == {"Abs": 1, "Neg": 1, "Placeholder": 1}


def test_tables_search_sort_and_page(tmp_path):
    model = tb_modelview.open(dense_graph(tmp_path / "a.pb"))
    page = model.nodes(sort="-name", offset=1, limit=2)
    assert (page.total, [row.name for row in page.nodes]) == (4, ["x", "w"])
    assert [row.name for row in model.nodes(sources=True).nodes] == ["x", "w"]
    (product,) = model.nodes(search="/^mat.*l$/").nodes
    assert (product.inputs, product.consumers, product.output_count) == (("x:0", "w:0"), ("y",), 1)


def test_a_slow_regular_expression_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("tb_modelview.limits.REGEX_SECONDS", 0.05)
    model = tb_modelview.open(write_graph(tmp_path / "a.pb", source("a" * 60 + "!")))
    with pytest.raises(tb_modelview.ModelViewError, match="takes too long"):
        model.nodes(search="/(a|aa)+$/")


def test_collections_of_every_kind_are_decoded(zoo):
    found = {c.name: c for c in tb_modelview.open(zoo / "classic/export").collections()}
    simple = {
        name: (found[name].kind, found[name].items[0].text)
        for name in ("numbers", "fractions", "notes")
    }
    assert simple == {
        "numbers": ("int64", "7"),
        "fractions": ("float", "0.5"),
        "notes": ("bytes", "hello"),
    }
    assert found["variables"].items[0].node == "w/part_0:0"
    assert (found["packed"].kind, found["packed"].items[0].text) == ("any", 'filename: "words.txt"')


def test_a_broken_graph_is_viewable_and_says_what_is_broken(tmp_path):
    path = write_graph(
        tmp_path / "a.pb", source(), source(), node("y", "Neg", "gone"), node("z", "", "x:3")
    )
    assert codes(tb_modelview.open(path).inspect()) == {
        "dangling-input",
        "duplicate-name",
        "node-without-op",
    }
