from tests.graphs import function, node, source, write_graph


def by_label(scene):
    return {item["label"]: item for item in scene["items"]}


def test_it_opens_on_layers_with_their_weights_between_named_ends(routes):
    scene = routes("graph", model="recurrent")
    items = by_label(scene)
    assert (
        items["ids"]["kind"],
        items["embedding/embedding_lookup"]["weights"],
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
    def found(op, **view):
        return routes("graph_search", model="affine", search=op, **view)["total"]

    assert (found("/^ReadVariableOp$/"), found("/^SaveV2$/", whole=1)) == (0, 0)
    assert found("/^ReadVariableOp$/", plumbing=1) > 0
    assert found("/^SaveV2$/", whole=1, plumbing=1) == 1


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
    assert (scene["node_count"], len(scene["items"]) < 400) == (5000, True)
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
