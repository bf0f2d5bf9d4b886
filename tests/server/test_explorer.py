import numpy as np
import pytest
import tensorflow as tf

from tb_modelview import limits
from tests.graphs import constant, function, node, source, write_graph


def by_label(scene):
    return {item["label"]: item for item in scene["items"]}


def test_it_opens_on_layers_with_their_weights_between_named_ends(routes):
    scene = routes("graph", model="recurrent")
    items = by_label(scene)
    assert (
        items["ids"]["kind"],
        items["embedding"]["weights"],
        items["gru"]["open"],
    ) == (
        "input",
        ["embeddings 7×2"],
        False,
    )
    assert not {"ReadVariableOp", "Identity", "SaveV2"} & {
        op for item in items.values() for op in item["ops"]
    }
    assert "float32[?, 5, 2]" in routes("graph_shapes", model="recurrent")["edges"]


def test_the_plumbing_switch_shows_reads_and_the_saver(routes):
    def drawn(op, **view):
        hits = routes("graph_search", model="affine", search=f"/^{op}$/", **view)["hits"]
        scenes = (routes("graph", model="affine", reveal=hit["id"], **view) for hit in hits[:1])
        return any(item["ops"] == [op] for scene in scenes for item in scene["items"])

    assert (drawn("ReadVariableOp"), drawn("SaveV2", whole=1)) == (False, False)
    assert drawn("ReadVariableOp", plumbing=1)
    assert drawn("SaveV2", whole=1, plumbing=1)


def test_a_node_in_a_branch_is_found_revealed_traced_and_described(routes):
    (row,) = routes("nodes", model="branching", op="Sin")["nodes"]
    box = routes("graph_locate", model="branching", node=f"{row['name']}@{row['function']}")["box"]
    assert box == "while/body/cond/then/Sin"
    assert box in {item["id"] for item in routes("graph", model="branching", reveal=box)["items"]}
    traced = routes("graph_trace", model="branching", node=box, direction="down")["values"]
    assert ("output:y" in traced, "serving_default_x" in traced) == (True, False)
    details = routes("graph_node", model="branching", node=box, shapes="x=2,3")
    assert (details["outputs"][0]["shape"], details["op_def"]["input x"]) == ([2, 3], "T")


def test_a_long_flat_graph_comes_in_sections(tmp_path, routes_of):
    write_graph(
        tmp_path / "a.pb",
        source("n0"),
        *(node(f"n{i}", "Neg", f"n{i - 1}") for i in range(1, 5000)),
    )
    scene = routes_of(tmp_path)("graph", model="a.pb")
    assert (scene["node_count"], len(scene["items"]) < 400) == (5000 + 1, True)  # the output
    assert by_label(scene)["n1"]["parent"] == "§1/"


def test_cycles_recursion_and_missing_inputs_are_drawn(tmp_path, routes_of):
    loop = [node("a", "Add", "x", "b"), node("b", "Neg", "a"), node("y", "Add", "again", "absent")]
    write_graph(
        tmp_path / "a.pb",
        source(),
        *loop,
        node("again", "f", "b"),
        functions=[function("f", node("in", "f", "x"), returns="in:y:0")],
    )
    routes = routes_of(tmp_path)
    scene = routes("graph", model="a.pb")
    assert by_label(scene)["absent"]["kind"] == "missing"
    assert {("a", "b"), ("b", "a")} <= {(edge["source"], edge["target"]) for edge in scene["edges"]}
    assert [item["kind"] for item in routes("graph", model="a.pb", function="f")["items"]] == [
        "input",
        "node",
        "output",
    ]


def test_a_diff_is_drawn_with_removed_nodes_put_back(routes):
    statuses = [
        item["status"] for item in routes("graph", model="network/1", base="network/4")["items"]
    ]
    assert [status for status in statuses if status] == ["removed"]


def test_groups_that_mostly_hold_other_groups_open_by_themselves(routes_of, tmp_path):
    nodes, last = [source()], "x"
    for block in ("first", "second"):
        for layer in ("a", "b", "c"):
            for step in range(4):
                nodes.append(node(f"{block}/{layer}/relu{step}", "Relu", last))
                last = nodes[-1].name
    write_graph(tmp_path / "blocks.pb", *nodes)
    items = routes_of(tmp_path)("graph", model="blocks.pb")["items"]
    assert {item["id"] for item in items if item["open"]} == {"first/", "second/"}


def test_equal_blocks_are_one_card_that_opens(routes):
    (card,) = (i for i in routes("graph", model="transformer")["items"] if i["kind"] == "repeat")
    assert (card["times"], card["open"]) == (3, False)
    items = routes("graph", model="transformer", toggled=card["id"])["items"]
    inside = [item["label"] for item in items if item["parent"] == card["id"]]
    assert inside == ["encoder_0", "encoder_1", "encoder_2"]
    unfolded = routes("graph", model="transformer", fold="0")["items"]
    assert "repeat" not in {item["kind"] for item in unfolded}


def test_a_training_graph_opens_on_its_forward_pass_with_its_likely_output(routes):
    scene = routes("graph", model="training/graph.pbtxt")
    labels = {}
    for item in scene["items"]:
        labels.setdefault(item["kind"], []).append(item["label"])
    assert labels.pop("side") == ["gradients", "optimizer", "summaries", "savers", "initializers"]
    assert labels == {
        "input": ["x"],
        "group": ["hidden", "logits"],
        "node": ["loss"],
        "output": ["loss"],
    }


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("dense/kernel", "dense"),
        ("/^ReadVariableOp$/", "gru"),
        ("dense_1:0", "dense_1"),
        ("ids", "ids"),
    ],
)
def test_a_search_finds_folded_nodes_tensors_and_keys(routes, text, shown):
    hit = routes("graph_search", model="recurrent", search=text)["hits"][0]
    assert shown in routes("graph", model="recurrent", reveal=hit["id"])["revealed"]


def test_a_shape_conflict_is_at_the_card_that_has_its_node(tmp_path, routes_of):
    layer = [constant("a/w", np.ones((5, 2))), node("a/product", "MatMul", "x", "a/w")]
    rest = [node("a/relu", "Relu", "a/product"), node("y", "Neg", "a/relu")]
    write_graph(tmp_path / "a.pb", source(), *layer, *rest)
    routes = routes_of(tmp_path)
    (conflict,) = routes("graph_shapes", model="a.pb")["conflicts"]
    assert (conflict["node"], conflict["item"]) == ("a/product", "a/")
    assert routes("graph_node", model="a.pb", node="a/product")["conflict"] == conflict["message"]


def test_a_training_graph_has_its_datasets_aside(tmp_path, routes_of):
    v1 = tf.compat.v1
    with tf.Graph().as_default() as graph:
        rows = v1.data.Dataset.from_tensor_slices(np.ones((6, 3), np.float32)).batch(2)
        x = v1.data.make_initializable_iterator(rows).get_next()
        loss = tf.reduce_sum(x @ v1.get_variable("w", [3, 1]), name="loss")
        v1.train.GradientDescentOptimizer(0.1).minimize(loss)
    tf.io.write_graph(graph, str(tmp_path), "a.pbtxt")
    items = routes_of(tmp_path)("graph", model="a.pbtxt")["items"]
    forward = {op for item in items if item["kind"] != "side" for op in item["ops"]}
    assert "datasets" in [item["label"] for item in items if item["kind"] == "side"]
    assert {"IteratorGetNext", "MatMul"} <= forward
    assert [op for op in forward if "Dataset" in op] == []


def test_a_weight_of_a_training_graph_is_found_at_its_layer(routes):
    scene = routes("graph", model="training/graph.pbtxt", reveal="hidden/w")
    assert scene["revealed"] == "hidden/matmul"


@pytest.mark.parametrize("limit", ["FOLDED_BOXES", "LAYERED_BOXES"])
def test_a_very_large_graph_is_folded_on_request(zoo, routes_of, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 10)
    routes = routes_of(zoo)
    for fold, is_folded in (("1", False), ("all", True)):
        scene = routes("graph", model="transformer", fold=fold)
        has_repeat = "repeat" in {item["kind"] for item in scene["items"]}
        assert (scene["folds_repeats"], has_repeat) == (is_folded, is_folded)


@pytest.mark.parametrize(
    "odd", ["", "a/", "a/inner/", "a//", "/", "§1/", "a/§/", "(no name)", "(gradients)/"]
)
@pytest.mark.parametrize("is_there", [True, False])
def test_a_node_with_the_name_of_a_group_is_a_box_of_its_own(tmp_path, routes_of, odd, is_there):
    names = ["a/b", "a/inner/c", "a/inner/d", odd, "a/§/e", "a/§/f", *map(str, range(200))]
    chain = list(zip(["x", *names], names, strict=False))
    nodes = [node(name, "Relu", before) for before, name in chain if is_there or name != odd]
    write_graph(tmp_path / "a.pb", source(), *nodes)
    routes, toggled = routes_of(tmp_path), set()
    while True:
        scene = routes("graph", model="a.pb", toggled="\n".join(toggled))
        closed = {i["id"] for i in scene["items"] if i["node_count"] > 1 and not i["open"]}
        if not closed:
            break
        toggled |= closed
    ids = [item["id"] for item in scene["items"]]
    assert len(set(ids)) == len(ids)
    wanted = {(a or "(no name)", b or "(no name)") for a, b in chain if is_there or b != odd}
    outputs = {item["id"] for item in scene["items"] if item["kind"] == "output"}
    drawn = {(e["source"], e["target"]) for e in scene["edges"] if e["target"] not in outputs}
    assert drawn == wanted
    for item in (odd or "(no name)", "a/§/e"):
        assert routes("graph_node", model="a.pb", node=item)["id"] == item
    assert routes.response("report", {"model": "a.pb"}).status_code == 200
